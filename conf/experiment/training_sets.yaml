# @package _global_
# The nine benchmarks that `make weights` fits qdistance_plus on, without the homologs of any test target.
defaults:
  - override /dataset: benchmarks
  - override /distances: esm
dataset:
  names:
    - casp12_domains
    - cameo_2017
    - casp15_predictors
    - membrane_decoys
    - ecoli_templates
    - casp14_alphafold2
    - casp_pools:training
    - antigen_chains
    - bm55_chains
distances:
  # Those of the first three, and the seven large pools.
  targets: ['T0[89]??-D*', '2017*', 'T11??*-D*', T0644, T0865, brd7, fmr5, ltpa, rhod, vatp]
  replace_given: true
  fold: false
train:
  exclude: [af3_rosettafold, casp15_assemblies, casp13_scores, 'casp_pools:test']
