title: Three servers' models of CAMEO targets of 2017
description: >-
  Up to five models each by MULTICOM, CONFOLD2 and DeepSF, which are all from one lab. The targets are the work of CAMEO's
  organisers and the PDB's depositors. A training set of qdistance and qdistance_plus.
licence: none stated
citation: Jianlin Cheng's lab, https://github.com/jianlin-cheng/CASP13_dashboard
target_count: 76
model_count: 726
size_mb: 155
truth: gdt_ts
defaults:
  methods: [consensus]
sources:
  dashboard:
    repository: https://github.com/jianlin-cheng/CASP13_dashboard
    commit: a0c2b385ebe2e0ff1b3cf7fad9d8d7c6a83931b4 # A later commit deletes the natives.
# Each server's directory has a copy of the native. One layout per server reads each native once.
layouts:
  - kind: structures
    native: dashboard/MULTICOM_Methods/multicom/*/{target}_native.pdb
    sequence: dashboard/MULTICOM_Methods/multicom/*/{target}_??.fasta
    models: &models
      CONFOLD2: dashboard/MULTICOM_Methods/confold2/{target}_??/*_model?.pdb
      DeepSF: dashboard/MULTICOM_Methods/deepsf/{target}_??/*_model?.pdb
      MULTICOM: dashboard/MULTICOM_Methods/multicom/{target}_??/*_model?.pdb
    targets: [
      2017-10-21_00000002_1, 2017-10-21_00000020_1, 2017-10-21_00000023_1, 2017-10-21_00000026_1, 2017-10-21_00000031_1,
      2017-10-21_00000032_1, 2017-10-21_00000033_1, 2017-10-21_00000034_1, 2017-10-21_00000059_1, 2017-10-28_00000001_1,
      2017-10-28_00000041_1, 2017-10-28_00000044_1, 2017-10-28_00000052_1, 2017-10-28_00000061_1, 2017-10-28_00000065_3,
      2017-10-28_00000067_1, 2017-10-28_00000068_1, 2017-10-28_00000074_1, 2017-10-28_00000109_1, 2017-10-28_00000119_1,
      2017-10-28_00000126_1, 2017-10-28_00000134_1, 2017-11-04_00000009_1, 2017-11-04_00000013_1, 2017-11-04_00000019_2,
      2017-11-04_00000021_2, 2017-11-04_00000023_2, 2017-11-04_00000034_1, 2017-11-04_00000042_1, 2017-11-04_00000045_2,
      2017-11-04_00000048_1, 2017-11-04_00000049_1, 2017-11-04_00000055_2, 2017-11-04_00000068_1, 2017-11-04_00000076_1,
      2017-11-04_00000080_1, 2017-11-11_00000010_1, 2017-11-11_00000016_2, 2017-11-11_00000020_1, 2017-11-11_00000024_2,
      2017-11-11_00000026_2, 2017-11-11_00000027_2, 2017-11-11_00000036_1, 2017-11-11_00000050_1, 2017-11-11_00000054_1,
      2017-11-11_00000057_1, 2017-11-11_00000058_1, 2017-11-11_00000070_1, 2017-11-11_00000086_1, 2017-11-11_00000092_1,
      2017-11-11_00000093_1, 2017-11-18_00000000_1, 2017-11-18_00000003_1, 2017-11-18_00000004_1, 2017-11-18_00000021_1,
      2017-11-18_00000023_1, 2017-11-18_00000025_1, 2017-11-18_00000068_1, 2017-11-18_00000073_1]
  - kind: structures
    native: dashboard/MULTICOM_Methods/confold2/*/{target}_native.pdb
    sequence: dashboard/MULTICOM_Methods/confold2/*/{target}_??.fasta
    models: *models
    targets: [
      2017-10-07_00000000_2, 2017-10-07_00000043_1, 2017-10-28_00000027_2, 2017-11-04_00000006_1, 2017-11-04_00000032_1,
      2017-11-18_00000005_1, 2017-11-18_00000009_1, 2017-11-18_00000080_1]
  - kind: structures
    native: dashboard/MULTICOM_Methods/deepsf/*/{target}_native.pdb
    sequence: dashboard/MULTICOM_Methods/deepsf/*/{target}_??.fasta
    models: *models
    targets: [
      2017-10-14_00000012_2, 2017-10-14_00000030_2, 2017-10-14_00000032_1, 2017-10-14_00000046_1, 2017-10-14_00000053_2,
      2017-10-14_00000061_1, 2017-10-14_00000062_1, 2017-10-14_00000086_1, 2017-10-28_00000021_1]
