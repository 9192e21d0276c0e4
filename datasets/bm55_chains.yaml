title: Single chains of Boltz-1's models of Docking Benchmark 5.5
description: >-
  Chain A of Boltz-1's first model of each complex of bm55, scored against that chain of the native. They are confident
  models, and most are nearly exact. A training set of qdistance_plus.
note: The predictions are not blind, since the complexes are old PDB entries.
licence: none stated
citation: dreamlessx, Protein_Ideal, https://github.com/dreamlessx/Protein_Ideal
target_count: 246
model_count: 246
size_mb: 190
truth: gdt_ts
defaults:
  methods: [confidence]
  dataset: {bfactor: plddt}
  evaluate: {rank_by: loss} # With one model per target, Diff is always 0.
sources:
  ideal:
    repository: https://github.com/dreamlessx/Protein_Ideal
    commit: 8e6d405d2588ce82c7708d0698c343e12117f4fd
layouts:
  - kind: structures
    native: ideal/cleaned/{entry}.pdb
    target: "{entry}_A"
    models:
      Boltz-1: ideal/data/{entry}/boltz_out/boltz_input_model_0.pdb
    model_chain: A
