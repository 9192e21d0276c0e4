title: DBM55-AF2, AlphaFold-Multimer models of antibody-antigen complexes
description: >-
  A test set of DProQA, from its Zenodo record 6569837, as kugendran-naidoo/QTopoQA holds it. The labels are the
  published DockQ, since its natives lack the light chains.
licence: CC BY 4.0
citation: >-
  Chen, Morehead, Liu and Cheng, A gated graph transformer for protein complex structure quality assessment and its
  performance in CASP15, Bioinformatics, 2023
target_count: 15
model_count: 449
size_mb: 172
truth: dockq
defaults:
  methods: [consensus]
sources:
  dproqa:
    repository: https://github.com/kugendran-naidoo/QTopoQA
    commit: 556e413612c1ecc4815d9d276738659287865305
layouts:
  - kind: structures
    models: dproqa/datasets/evaluation/BM55-AF2/decoy/{target}/*.pdb
  - kind: scores
    path: dproqa/datasets/evaluation/BM55-AF2/label_info.csv
    columns: {Target: target, Model: model, DockQ: dockq}
    model_suffix: _tidy
    labels: [dockq]
