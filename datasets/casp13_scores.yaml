title: Eight single-model methods on 66 targets of CASP13
description: >-
  The scores of P3CMQA, Sato-3DCNN, ProQ2, ProQ2D, ProQ3, ProQ3D, SBROD and VoroMQA for the servers' models, as the
  authors of P3CMQA published them, with GDT_TS. The models are the work of CASP's participants.
licence: MIT
citation: >-
  Takei and Ishida, P3CMQA: Single-Model Quality Assessment Using 3DCNN with Profile-Based Features, Bioengineering
  8(3), 2021, doi:10.3390/bioengineering8030040
target_count: 66
model_count: 9894
size_mb: 1.3
truth: gdt_ts
protocol: p3cmqa
defaults:
  dataset: {unbounded: [SBROD]}
sources:
  p3cmqa:
    repository: https://github.com/yutake27/P3CMQA
    commit: f31059f0566f954bd3a0390f4d55a74388b56328
layouts:
  - kind: scores
    path: p3cmqa/result/casp13.csv
    columns: {"": model, GDT_TS: gdt_ts}
    labels: [gdt_ts]
    scores: "{method}"
    method_names: {Proposed: P3CMQA}
  - kind: targets
    path: p3cmqa/result/casp/casp13_category.csv
    columns: {Target: target, Classification: class}
