title: Rosetta decoys of five helical membrane proteins
description: >-
  About half of two decoy sets, one of low resolution and one refined near the native: the files whose number ends in 0
  to 4. A training set of qdistance_plus.
licence: MIT
citation: Rebecca Alford, https://github.com/rfalford12/Implicit-Membrane-Energy-Function-Benchmark
target_count: 5
model_count: 760
size_mb: 79
truth: gdt_ts
defaults:
  methods: [consensus]
sources:
  decoys:
    repository: https://github.com/rfalford12/Implicit-Membrane-Energy-Function-Benchmark
    commit: ff22410fa3a34bced4e78eab5f8c822c303f7ff1 # A later commit deletes the refined decoys.
layouts:
  - kind: structures
    native: decoys/targets/structure/D6_decoy_discrimination/hires/{target}/{target}_native.pdb
    models:
      hires: decoys/targets/structure/D6_decoy_discrimination/hires/{target}/decoy.*[0-4].pdb
      lowres: decoys/targets/structure/D6_decoy_discrimination/lowres/{target}/a*[0-4].pdb
