title: AlphaFold-Multimer and Boltz-1 on Docking Benchmark 5.5
description: >-
  Five unrelaxed AlphaFold-Multimer 2.3 models and five Boltz-1 models of each complex, from the project Protein_Ideal.
  The natives are the bound complexes of the Weng lab's Docking Benchmark 5.5. AlphaFold was given one copy of each
  sequence, and Boltz-1 often the whole asymmetric unit. In the split same_chain_count, all ten models have as many
  chains as the native. In other_chain_count, a missing chain counts against a model and an extra one is not scored.
note: The predictions are not blind, since the complexes are old PDB entries and AlphaFold had templates of any date.
licence: none stated
citation: dreamlessx, Protein_Ideal, https://github.com/dreamlessx/Protein_Ideal
target_count: 246
model_count: 2460
size_mb: 988
truth: dockq
defaults:
  methods: [consensus, confidence]
  dataset: {bfactor: plddt}
sources:
  ideal:
    repository: https://github.com/dreamlessx/Protein_Ideal
    commit: 8e6d405d2588ce82c7708d0698c343e12117f4fd
layouts:
  - kind: structures
    native: ideal/cleaned/{target}.pdb
    models:
      # The files ranked_N.pdb are relaxed copies of the same five models.
      AlphaFold-Multimer:
        - ideal/data/{target}/af_out/unrelaxed_model_*.pdb
        - ideal/data/{target}/af_out/ranking_debug.json
      Boltz-1: ideal/data/{target}/boltz_out/*.pdb
# The cases of a family are different interfaces in one PDB entry.
families:
  1OYV: [1OYV, BOYV]
  3AAD: [3AAD, BAAD]
  3P57: [3P57, BP57, CP57]
splits:
  same_chain_count: [
    1ACB, 1ATN, 1AVX, 1AY7, 1AZS, 1BKD, 1BUH, 1BVN, 1CGI, 1CLV, 1D6R, 1DFJ, 1DQJ, 1E6J, "1E96", 1F34, 1FC2, 1FLE,
    1FQ1, 1GLA, 1GP2, 1GRN, 1H1V, 1HE8, 1IJK, 1IRA, 1J2J, 1JIW, 1JMO, 1JPS, 1JTD, 1KAC, 1KTZ, 1KXP, 1M10, 1M27, 1MAH,
    1NW9, 1OC0, 1OPH, 1PPE, 1R0R, 1R8S, 1RKE, 1T6B, 1TMQ, 1UDI, 1US7, 1VFB, 1WEJ, 1WQ1, 1Y64, 1YVB, 1Z5Y, 1ZHH, 1ZHI,
    1ZLI, 2A1A, 2A5T, 2A9K, 2AYO, 2B42, 2BTF, 2C0L, 2DD8, 2FJU, 2G77, 2GAF, 2HLE, 2HRK, 2I25, 2NZ8, 2O3B, 2O8V, 2OOB,
    2OT3, 2OUL, 2OZA, 2SIC, 2SNI, 2UUY, 2VDB, 2VIS, 2VXT, 2W9E, 2Z0E, 3AAA, 3BX7, 3CPH, 3DAW, 3F1P, 3FN1, 3G6D, 3H11,
    3HMX, 3K75, 3MJ9, 3MXW, 3RJQ, 3RVW, 3SE8, 3SGQ, 3U7Y, 4DN4, 4DW2, 4FZA, 4G6J, 4G6M, 4H03, 4M3K, 4M5Z, 4M76, 4POU,
    5GRJ, 5WHK, 5WK3, 6A0Z, 6A77, 6AL0, 6B0S, 7CEI, BAAD, BOYV, BP57, CP57
  ]
  other_chain_count: [
    1A2K, 1AHW, 1AK4, 1AKJ, 1B6C, 1E4K, 1E6E, 1EAW, 1EER, 1EFN, 1EWY, 1EXB, 1EZU, 1F51, 1F6M, 1FAK, 1FCC, 1FFW, 1FQJ,
    1GCQ, 1GHQ, 1GL1, 1GPW, 1H9D, 1HCF, 1HE1, 1HIA, 1I2M, 1I4D, 1IB1, 1IBR, 1JK9, 1JTG, 1JWH, 1JZD, 1K74, 1KKL, 1KLU,
    1LFD, 1ML0, 1MLC, 1MQ8, 1OFU, 1OYV, 1PVH, 1PXV, 1QA9, 1R6Q, 1RLB, 1RV6, 1S1Q, 1S78, 1SBB, 1SYX, 1XD3, 1XQS, 1XU1,
    1Z0K, 2ABZ, 2AJF, 2B4J, 2CFH, 2FD6, 2FJG, 2GTP, 2H7V, 2HQS, 2I9B, 2IDO, 2J0T, 2J7P, 2MTA, 2OOR, 2PCC, 2X9A, 2YVJ,
    3A4S, 3AAD, 3BP8, 3D5S, 3EOA, 3H2V, 3HI6, 3L5W, 3LVK, 3P57, 3PC8, 3R9A, 3S9D, 3SZK, 3V6Z, 3VLB, 3WD5, 4CPA, 4ETQ,
    4FP8, 4FQI, 4GAM, 4HX3, 4IZ7, 4JCV, 4LW4, 4Y7M, 5C7X, 5CBA, 5E5M, 5HGG, 5HYS, 5JMO, 5KOV, 5O14, 5O1R, 5SV3, 5VNW,
    5WUX, 5X0T, 5Y9J, 6BPC, 6CWG, 6DBG, 6OC3
  ]
