title: Template-based models of 211 E. coli proteins
description: >-
  An I-TASSER and a SUNPRO model of each protein, from the structural proteome of the metabolic model iML1515. The
  targets were selected for having a poor model, and a native may have been a template. A training set of qdistance_plus.
licence: none stated
citation: Systems Biology Research Group, UC San Diego, https://github.com/SBRG/iML1515_GP
target_count: 211
model_count: 422
size_mb: 114
truth: gdt_ts
defaults:
  methods: [consensus]
sources:
  proteome:
    repository: https://github.com/SBRG/iML1515_GP
    commit: b009a5ae36a92edbde128dbbe8691651b11b5053
layouts:
  - kind: structures
    native: proteome/iML1515_GP/genes/{target}/*/structures/[1-9]???-?_clean.pdb
    sequence: proteome/iML1515_GP/genes/{target}/*/sequences/*.fasta
    models:
      I-TASSER: proteome/iML1515_GP/genes/{target}/*/structures/*_ECOLI_model1_clean.pdb
      SUNPRO: proteome/iML1515_GP/genes/{target}/*/structures/E[0-9]????_clean.pdb
    excluded_files: ["**/6ohc-A_clean.pdb"] # A second native of b2883.
    targets: [
      b0010, b0038, b0088, b0096, b0099, b0103, b0121, b0133, b0152, b0158, b0159, b0171, b0173, b0182, b0198, b0199,
      b0238, b0261, b0343, b0414, b0425, b0432, b0463, b0474, b0516, b0517, b0522, b0543, b0578, b0592, b0596, b0638,
      b0696, b0720, b0774, b0822, b0828, b0837, b0839, b0842, b0870, b0875, b0910, b0918, b0928, b0935, b0937, b1010,
      b1012, b1059, b1064, b1091, b1092, b1094, b1103, b1136, b1185, b1192, b1215, b1260, b1278, b1281, b1319, b1325,
      b1380, b1393, b1394, b1396, b1430, b1478, b1535, b1539, b1584, b1622, b1636, b1654, b1661, b1682, b1709, b1711,
      b1723, b1727, b1738, b1740, b1744, b1761, b1764, b1767, b1819, b1832, b1850, b1857, b1870, b2010, b2052, b2091,
      b2131, b2150, b2165, b2215, b2221, b2232, b2245, b2261, b2262, b2263, b2290, b2291, b2303, b2309, b2316, b2366,
      b2371, b2458, b2500, b2521, b2523, b2528, b2563, b2601, b2747, b2762, b2788, b2799, b2801, b2810, b2813, b2817,
      b2871, b2883, b2905, b2906, b2918, b2919, b2924, b2963, b3006, b3008, b3012, b3028, b3041, b3126, b3177, b3187,
      b3189, b3201, b3222, b3225, b3248, b3281, b3390, b3397, b3412, b3430, b3433, b3453, b3458, b3575, b3607, b3617,
      b3619, b3631, b3634, b3640, b3648, b3670, b3713, b3731, b3733, b3735, b3736, b3737, b3786, b3788, b3791, b3821,
      b3831, b3844, b3880, b3885, b3925, b3959, b3974, b3996, b3997, b4005, b4013, b4024, b4035, b4053, b4084, b4085,
      b4088, b4092, b4098, b4099, b4100, b4101, b4115, b4161, b4173, b4197, b4209, b4245, b4261, b4262, b4267, b4322,
      b4386, b4477, b4513]
