title: AlphaFold2's models of antigens
description: >-
  One model, with its pLDDT, of the antigen of each antibody complex in a docking study. The native is the bound antigen.
  Many are the same few viral proteins, so there are far fewer homology groups than targets. A training set of
  qdistance_plus.
licence: Apache-2.0
citation: haddocking/ai-antibodies, Bioinformatics, 2024, https://doi.org/10.1093/bioinformatics/btae583
target_count: 76
model_count: 76
size_mb: 35
truth: gdt_ts
defaults:
  methods: [confidence]
  dataset: {bfactor: plddt}
  evaluate: {rank_by: loss} # With one model per target, Diff is always 0.
sources:
  antibodies:
    repository: https://github.com/haddocking/ai-antibodies
    commit: 938d61ff2fe133462b9abd542a3ef96d3e96c599
layouts:
  - kind: structures
    native: antibodies/benchmark_haddock_27_July_2024/*/{target}_antigen.pdb
    models:
      AlphaFold2: antibodies/benchmark_haddock_27_July_2024/{target}/{target}_AF2_antigen_model.pdb
    excluded_targets:
      7k7h_H0-L0: the antigen has several chains
      7kf0_H0-L0: the antigen has several chains
      7l0l_H0-L0: the antigen has several chains
      7l7e_C0-D0: the antigen has several chains
      7r89_C0-D0: the antigen has several chains
      7rk2_C0-C1: the antigen has several chains
      7s13_H0-L0: the antigen has several chains
