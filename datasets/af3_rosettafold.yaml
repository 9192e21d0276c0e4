title: AlphaFold 3 and RoseTTAFold on single chains of 2024
description: >-
  Five AlphaFold Server models and five Robetta models of the longest chain of each of 90 PDB entries. The predictors
  were given only the residues that the native has, so a sequence omits the native's unresolved loops.
licence: none stated; the AlphaFold Server Output Terms of Use apply, which allow only non-commercial use
citation: >-
  M. Warning, F. Vögele, T. Kumarasekara and V. Patel, Benchmarking protein structures predicted by AlphaFold and
  RosettaFold, University of Tübingen, 2024
target_count: 90
model_count: 885
size_mb: 242
truth: gdt_ts
defaults:
  methods: [consensus, confidence]
sources:
  study:
    repository: https://github.com/mawa00006/Benchmarking-protein-structures-predicted-by-AlphaFold-and-RosettaFold
    commit: 56f3bdca7ac4968c95eb7bc0040ffee31e0a1c14
layouts:
  - kind: structures
    native: study/data/cif_files_longest_chain/{target}.cif
    sequence: study/data/fasta_files/{target}.fasta
    models:
      AlphaFold3: study/data/alphafold/fold_{target:lower}*.zip
      RoseTTAFold: study/data/rosetta/robetta_models_{target}.pdb
# Connected groups of homologous sequences, by the test that cross-validation uses.
families:
  8KEU: [8KEU, 8QXY, 8QXZ, 8QY0, 8QY1]
  8Q23: [8Q23, 8Q3D, 8Q3S]
  8QN9: [8QN9, 8S8Y, 9EM3, 9EM4, 9EM5]
  8QVG: [8QVG, 8QVK, 8QWI]
  8TK5: [8TK5, 8TK6]
  8TLE: [8TLE, 8TLF, 8TLG, 8TLH]
  8TQJ: [8TQJ, 8TQT, 8VDJ]
  8TTT: [8TTT, 8TTV]
  8V5C: [8V5C, 8V5E]
  8VJU: [8VJU, 8VJV]
  8Y2U: [8Y2U, 9FSB]
  8YFL: [8YFL, 8YFN]
  9CYP: [9CYP, 9CYQ, 9CYR]
  9ENI: [9ENI, 9ENJ, 9ENK]
  9EYU: [9EYU, 9EYV]
  9FCE: [9FCE, 9FCX, 9FD3]
  9J23: [9J23, 9J26]
