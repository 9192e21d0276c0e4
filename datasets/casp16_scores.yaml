title: CASP16's QA groups on 37 assemblies
description: >-
  Each group's SCORE, the work of CASP's participants, with the true scores of PSBench's CASP16_community_dataset.
note: Two targets and five models that no group scored are left out.
licence: none stated
citation: >-
  Neupane, Liu and Cheng, PSBench: a Large-Scale Benchmark for Estimating the Accuracy of Protein Complex Structural
  Models, NeurIPS 2025
target_count: 37
model_count: 12294
size_mb: 3.2
truth: tmscore_mmalign
sources:
  casp16:
    repository: https://github.com/jayyoonakajaeha/CASP16_EMA
    commit: 315b4da21eec6c601d6ecf05244976d94123584c
layouts:
  - kind: scores
    path: casp16/data/Quality_Scores/{target}_quality_scores.csv
    columns: {model_name: model}
    labels: [tmscore_mmalign, tmscore_usalign, tmscore_usalign_aligned, rmsd, lddt, qs_global, qs_best, dockq_wave,
      ics, ics_precision, ics_recall, ips]
    excluded_targets: [H1217, H1227]
    excluded_models: [T1201TS489_1o.pdb, T1201TS489_2o.pdb, T1201TS489_3o.pdb, T1201TS489_4o.pdb, T1201TS489_5o.pdb]
  - kind: scores
    path: casp16/data/Predictions/{target}.csv
    scores: "{method}"
