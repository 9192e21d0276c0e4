# @package _global_
# QDistance's Supplementary Figure S2: local accuracy against the number of references in equation 6.
methods: [qdistance]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method.qdistance.local_references: 2,5,10,15,20,30,50
