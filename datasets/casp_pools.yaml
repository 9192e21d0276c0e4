title: Six pools of CASP10 to CASP13 server models
description: >-
  The models and natives are the work of CASP's participants and organisers, gathered from the examples of several
  programs. T0953s1 and T0980s1 come with predicted distances, and T0865 and T0967 with an alignment. The side chains of
  T0953s1, T0967 and T0980s1 were repacked after CASP. The shipped weights were fitted on the split `training`.
licence: GPL-3.0 (QDeep, DeepDist); the others state none
citation: CASP10, CASP12 and CASP13, as collected in the repositories under `sources`
target_count: 6
model_count: 967
size_mb: 71
truth: gdt_ts
defaults:
  methods: [qdistance, consensus]
splits:
  training: [T0644, T0865]
  test: [T0951, T0953s1, T0967, T0980s1]
# A repository appears twice where no one commit has all the files.
sources:
  pcons:
    repository: https://github.com/bjornwallner/Pcons
    commit: 95dfc16ddfed9f4f592c39ca67b85e1bfd7bc7bc
  mqap:
    repository: https://github.com/gokceneraslan/MQAP
    commit: 6f63fe6a9cd9d8b74b460d11f87fb7a5bc5df420
  qdeep:
    repository: https://github.com/Bhattacharya-Lab/QDeep
    commit: 8e4ddc42f6485d682278910a6c23e0a591ed5f75
  qdeep_msa:
    repository: https://github.com/Bhattacharya-Lab/QDeep
    commit: f7c2f3f33b2d550d47c62bd5242ca12c80b64612
  multicom_human:
    repository: https://github.com/jianlin-cheng/MULTICOM_Human_CASP14
    commit: a11d39888092e1dd2078fe1fa4b90f29e61a0a49
  multicom:
    repository: https://github.com/multicom-toolbox/multicom
    commit: eb9b87006f0611697ff927aca388ef09f0057e20
  multicom_msa:
    repository: https://github.com/multicom-toolbox/multicom
    commit: 5b76b260cbf61327cc957b90602510e16eeb9ca1
  deeprank:
    repository: https://github.com/jianlin-cheng/DeepRank
    commit: ef85084907ee8e690e5d51d694f06437f4cfd68d
  amh:
    repository: https://github.com/anirudhgha/AMH
    commit: 71a877d0a045501b17cbd01045a434020a6f5a5f
  deepdist:
    repository: https://github.com/multicom-toolbox/deepdist
    commit: 536316e8e3b9d521708cee1c91bd6145ebafbc48
layouts:
  - kind: structures
    target: T0644
    native: mqap/tests/T0644_target.pdb
    models: pcons/large_set/*_TS?
  - kind: structures
    target: T0865
    native: qdeep/example/T0865/T0865.pdb
    models: qdeep/example/T0865/*_TS?.pdb
    sequence: qdeep/example/T0865.fasta
    msa: qdeep_msa/example/QDeep_deep/T0865.aln
    profiles: qdeep_msa/example/QDeep_deep/T0865.spd33
  - kind: structures
    target: T0951
    native: multicom/examples/T0951.pdb
    models: multicom_human/examples/T0951/*
    sequence: multicom/examples/T0951.fasta
  - kind: structures
    target: T0953s1
    native: amh/GPU/data/proteins/T0953s1/T0953s1-D1.pdb
    models: deeprank/examples/T0953s1.tar.gz
    sequence: deeprank/examples/T0953s1.fasta
    distances: amh/CPU_trRosetta2/proteins/T0953s1/seq.npz
  - kind: structures
    target: T0967
    native: multicom/examples/T0967.pdb
    models: deeprank/examples/T0967.tar.gz
    sequence: deeprank/examples/T0967.fasta
    msa: multicom_msa/examples/T0967.aln
    profiles:
      - multicom_msa/installation/test_out/T0967-dncon2-2019-May-24/psipred/T0967.ss2
      - multicom_msa/installation/test_out/T0967-dncon2-2019-May-24/ss_sa/T0967.acc
  - kind: structures
    target: T0980s1
    native: deepdist/data/CASP13/pdb/T0980s1-D1.pdb
    models: deeprank/examples/T0980s1.tar.gz
    sequence: deeprank/examples/T0980s1.fasta
    distances: deepdist/example/CASP13_results/real_dist/T0980s1.txt
