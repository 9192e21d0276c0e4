title: PSBench, labelled models of protein complexes
description: >-
  Data sets of CASP15, CASP16 and recent PDB entries, with labels and without natives. The counts are those of the
  published estimates of the default data set, whose archive has no models.
licence: MIT for the repository; see the DOI for the data
citation: >-
  Neupane, Liu and Cheng, PSBench: a Large-Scale Benchmark for Estimating the Accuracy of Protein Complex Structural
  Models, NeurIPS 2025
target_count: 36
model_count: 9686
size_mb: 1.7
truth: tm_score # its column tmscore_mmalign
protocol: psbench
defaults:
  dataset:
    _target_: harness.sources.benchmarks.psbench.PSBench
    subset: null
    mirror: https://dataverse.harvard.edu
    refresh: false
sources:
  psbench:
    repository: https://github.com/BioinfoMachineLearning/PSBench
    commit: 2e03dfbd6ba204da7feefacd774180da51ca9aec
layouts:
  - kind: psbench
    doi: doi:10.7910/DVN/75SZ1U
    default_subset: CASP16_inhouse_TOP5_dataset
    published_subsets: {CASP16_inhouse_TOP5_dataset: 1.3, CASP16_community_dataset: 2.1}
