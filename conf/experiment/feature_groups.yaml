# @package _global_
# QDistance's Table 1: the regression alone, on each group of features.
defaults:
  - /method@method.A: qdistance_single
  - /method@method.B: qdistance_single
  - /method@method.C: qdistance_single
  - /method@method.B_C: qdistance_single
  - /method@method.A_B_C: qdistance_single
methods: [A, B, C, B_C, A_B_C]
method:
  A: {groups: [A]}
  B: {groups: [B]}
  C: {groups: [C]}
  B_C: {groups: [B, C]}
distances:
  fold: false
