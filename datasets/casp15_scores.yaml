title: CASP15's QA groups on 40 assemblies
description: >-
  Each group's SCORE and QSCORE, with the official TM-score, GDT_TS, QS-best and DockQ-wave. They are the work of
  CASP's participants and organisers, as the authors of EGG collected them.
licence: none stated
citation: >-
  Siciliano, Zhao, Liu and Wang, EGG: Accuracy Estimation of Individual Multimeric Protein Models using Deep
  Energy-Based Models and Graph Neural Networks
target_count: 40
model_count: 10472
size_mb: 4.0
truth: tm_score
target_aliases: {H1171: H1171v1, H1172: H1172v1} # Their labels are against the first of several natives.
sources:
  egg:
    repository: https://github.com/zwang-bioinformatics/EGG
    commit: cac9ab1afe22286d2a34446a5b7eb1b5320f9d45 # A later commit deletes the table.
layouts:
  - kind: scores
    path: egg/global_df.csv
    columns: {trg: target, mdl: model, gdtts: gdt_ts}
    labels: [tm_score, gdt_ts, qs_best, dockq_wave]
    scores: "{method}_SCORE"
    interface_scores: "{method}_QSCORE"
    method_names_file: egg/group_mappings.json
    method_names: {AC: assessors_consensus}
