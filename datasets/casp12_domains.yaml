title: CASP12's stage 1 models of 23 domains
description: >-
  Up to 20 server models of each domain, most of them poor. They are the work of CASP's participants and organisers, as
  the authors of KORP collected them. A training set of qdistance and qdistance_plus.
licence: none stated
citation: López-Blanco and Chacón, KORP, Bioinformatics, 2019
target_count: 23
model_count: 447
size_mb: 59
truth: gdt_ts
defaults:
  methods: [consensus]
sources:
  korp:
    repository: https://github.com/chaconlab/Korp
    commit: 1a7d38992a4a6bf61ad4435676e6eca2e7cb1c88
layouts:
  - kind: structures
    native: korp/CASP12DCsel20/{protein}D{domain}.pdb
    target: "{protein}-D{domain}"
    models: korp/CASP12DCsel20/{protein}D{domain}_s*.pdb
