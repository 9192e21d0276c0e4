title: Features of all groups' models of CASP15's assemblies
description: >-
  Each model's pLDDT and TM-score to every other model, as GATE's authors computed them with US-align.
  The models are the work of CASP's participants. A test set: fit nothing on it.
licence: none stated
citation: >-
  Liu, Neupane and Cheng, Estimating protein complex model accuracy using graph transformers and pairwise similarity
  graphs, Bioinformatics Advances, https://doi.org/10.1093/bioadv/vbaf180
target_count: 41
model_count: 11122
size_mb: 26
truth: tm_score
sources:
  gate:
    repository: https://github.com/BioinfoMachineLearning/gate
    commit: cf4a519ebb6268b38696aa454b4078c57a990326 # A later commit deletes the tables.
layouts:
  - kind: scores
    path: gate/dataset/CASP15_scores/label/{target}.csv
    columns: {tmscore: tm_score}
    labels: [tm_score]
  - kind: features
    path: gate/dataset/CASP15_scores/alphafold/{target}.csv
    features: {plddt: plddt}
    minimums: {plddt: 0.15} # Lower B-factors are not a pLDDT.
    similarities:
      tm: gate/dataset/CASP15_scores/pairwise_usalign/{target}.csv
