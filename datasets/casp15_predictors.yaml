title: Four predictors on CASP15's domains
description: >-
  One model each by AlphaFold2, ESMFold, OmegaFold and RoseTTAFold of the whole target, scored on each domain.
  RoseTTAFold's files hold no confidence. The natives are the work of CASP's organisers and the PDB's depositors. A
  training set of qdistance_plus.
licence: GPL-3.0 (models), MIT (natives)
citation: >-
  Moussad, Roche and Bhattacharya, PNAS, 2023, doi:10.1073/pnas.2303499120. Natives from
  https://github.com/richardshuai/fampnn
target_count: 32
model_count: 128
size_mb: 35
truth: gdt_ts
defaults:
  methods: [consensus, confidence]
sources:
  models:
    repository: https://github.com/Bhattacharya-Lab/CASP15
    commit: 96687bc0f6e117240015766bb7c4d8b11ec796cd
  fampnn:
    repository: https://github.com/richardshuai/fampnn
    commit: aaf788b1502ad95d5c5a84455cfc53f2544f3b45
layouts:
  - kind: structures
    native: fampnn/data/casp15/pdbs/{protein}-D{domain}.pdb
    target: "{protein}-D{domain}"
    models:
      AlphaFold2: models/AlphaFold2/{protein}.pdb
      ESMFold: models/ESMFold/{protein}.pdb
      OmegaFold: models/OmegaFold/{protein}.pdb
      RoseTTAFold: models/RoseTTAFold/{protein}.pdb
    targets: [
      T1104-D1, T1106s2-D1, T1109-D1, T1120-D1, T1120-D2, T1121-D1, T1121-D2, T1124-D1, T1129s2-D1, T1137s1-D1,
      T1137s1-D2, T1137s2-D1, T1137s2-D2, T1137s4-D1, T1137s4-D2, T1137s4-D3, T1137s5-D1, T1137s5-D2, T1137s7-D1,
      T1137s8-D1, T1139-D1, T1145-D1, T1145-D2, T1157s1-D1, T1157s1-D2, T1157s1-D3, T1157s2-D1, T1157s2-D2, T1157s2-D3,
      T1180-D1, T1187-D1, T1194-D1]
