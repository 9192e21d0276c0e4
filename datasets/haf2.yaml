title: HAF2, AlphaFold models of heterodimers
description: >-
  A test set of DProQA, from its Zenodo record 6569837, as kugendran-naidoo/QTopoQA holds it.
licence: CC BY 4.0
citation: >-
  Chen, Morehead, Liu and Cheng, A gated graph transformer for protein complex structure quality assessment and its
  performance in CASP15, Bioinformatics, 2023
target_count: 13
model_count: 1370
size_mb: 646
truth: dockq
defaults:
  methods: [consensus]
sources:
  dproqa:
    repository: https://github.com/kugendran-naidoo/QTopoQA
    commit: 556e413612c1ecc4815d9d276738659287865305
layouts:
  - kind: structures
    native: dproqa/datasets/evaluation/HAF2/native/{target}.pdb
    models: dproqa/datasets/evaluation/HAF2/decoy/{target}/*.pdb
