title: AlphaFold2's blind models of 36 CASP14 domains
description: >-
  Its first model of each domain, with the estimated error in Å as the B-factor. They are the work of DeepMind and of
  CASP's organisers. A native may be longer than its domain. A training set of qdistance_plus.
licence: none stated
citation: CASP14, as collected in https://github.com/alirezanoro0ozii/AF_presentatiion
target_count: 36
model_count: 36
size_mb: 8
truth: gdt_ts
defaults:
  methods: [confidence]
sources:
  casp14:
    repository: https://github.com/alirezanoro0ozii/AF_presentatiion
    commit: 2e509d44037bfbb8cac8a750649698e57bd9d932
layouts:
  - kind: structures
    native: casp14/CASP/casp14_targets_domain/{target}.pdb
    models:
      AlphaFold2: casp14/pdbs/AF2_paper/{target}.pdb
  - kind: structures # The targets of one domain have only the whole native.
    native: casp14/CASP/casp14_targets/{protein}.pdb
    target: "{protein}-D1"
    models:
      AlphaFold2: casp14/pdbs/AF2_paper/{protein}-D1.pdb
    targets: [
      T1026-D1, T1027-D1, T1029-D1, T1031-D1, T1032-D1, T1033-D1, T1035-D1, T1037-D1, T1039-D1, T1040-D1, T1041-D1,
      T1042-D1, T1043-D1, T1046s1-D1, T1046s2-D1, T1049-D1, T1054-D1, T1056-D1, T1064-D1, T1067-D1, T1073-D1, T1074-D1,
      T1079-D1, T1080-D1, T1082-D1, T1090-D1, T1099-D1]
