title: Eight single-model methods on 61 targets of CASP11
description: >-
  The scores of P3CMQA, Sato-3DCNN, ProQ2, ProQ2D, ProQ3, ProQ3D, SBROD and VoroMQA for the servers' models, as the
  authors of P3CMQA published them, with GDT_TS. The models are the work of CASP's participants.
licence: MIT
citation: >-
  Takei and Ishida, P3CMQA: Single-Model Quality Assessment Using 3DCNN with Profile-Based Features, Bioengineering
  8(3), 2021, doi:10.3390/bioengineering8030040
target_count: 61
model_count: 9132
size_mb: 1.2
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
    path: p3cmqa/result/casp11.csv
    columns: {"": model, GDT_TS: gdt_ts}
    labels: [gdt_ts]
    scores: "{method}"
    method_names: {Proposed: P3CMQA}
