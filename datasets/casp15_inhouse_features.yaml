title: Features of one lab's AlphaFold models of CASP15's assemblies
description: >-
  The features of casp15_community_features, for the AlphaFold-Multimer models of GATE's authors. A training set. The
  targets of our test sets with coordinates, and their homologs, are excluded.
licence: none stated
citation: >-
  Liu, Neupane and Cheng, Estimating protein complex model accuracy using graph transformers and pairwise similarity
  graphs, Bioinformatics Advances, https://doi.org/10.1093/bioadv/vbaf180
target_count: 26
model_count: 6385
size_mb: 15
truth: tm_score
sources:
  gate:
    repository: https://github.com/BioinfoMachineLearning/gate
    commit: cf4a519ebb6268b38696aa454b4078c57a990326 # A later commit deletes the tables.
layouts:
  - kind: scores
    path: gate/dataset/CASP15_inhouse_full/label/{target}.csv
    columns: {tmscore: tm_score}
    labels: [tm_score]
    excluded_targets: [H1106, H1111, H1171, H1172, T1109o, T1110o, T1123o, T1187o]
  - kind: features
    path: gate/dataset/CASP15_inhouse_full/alphafold/{target}.csv
    features: {plddt: plddt}
    minimums: {plddt: 0.15} # Lower B-factors are not a pLDDT.
    similarities:
      tm: gate/dataset/CASP15_inhouse_full/pairwise_usalign/{target}.csv
