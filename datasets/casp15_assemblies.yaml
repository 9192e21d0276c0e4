title: CASP15's models of four assemblies, with its QA groups
description: >-
  The submitted models of H1106, T1109o, T1187o and H1171v1 with their natives, and each QA group's SCORE and QSCORE
  from casp15_scores. They are the work of CASP's participants and organisers. The labels are computed from the
  coordinates.
note: Four targets are too few for a difference between methods to be significant.
licence: none stated
citation: >-
  CASP15. Coordinates from https://github.com/KaptajnBimse/Detection-of-topological-changes-in-multimer-protein-structures;
  scores from Siciliano, Zhao, Liu and Wang, EGG, https://github.com/zwang-bioinformatics/EGG
target_count: 4
model_count: 1089
size_mb: 492
truth: tm_score
defaults:
  methods: [consensus]
target_aliases: {H1171: H1171v1}
sources:
  topology:
    repository: https://github.com/KaptajnBimse/Detection-of-topological-changes-in-multimer-protein-structures
    commit: b3a9682e0ba18ca4117c5c6bfa1c52c56b172fa7
  egg:
    repository: https://github.com/zwang-bioinformatics/EGG
    commit: cac9ab1afe22286d2a34446a5b7eb1b5320f9d45
layouts:
  - kind: structures
    native: topology/Multimer/examples/Multimer PDB/CASP15Target/{target}.pdb
    models:
      - topology/Multimer/examples/Multimer PDB/{target}/*
      - topology/Multimer/examples/Multimer PDB/CASP15{target:upper}/*
    # These 35 models have two of the seven chains, and the table has no QA group's score of them.
    excluded_files:
      - "**/H1171TS011_?"
      - "**/H1171TS097_?"
      - "**/H1171TS133_?"
      - "**/H1171TS227_?"
      - "**/H1171TS333_?"
      - "**/H1171TS368_?"
      - "**/H1171TS434_?"
  - kind: scores
    path: egg/global_df.csv
    columns: {trg: target, mdl: model}
    scores: "{method}_SCORE"
    interface_scores: "{method}_QSCORE"
    method_names_file: egg/group_mappings.json
    method_names: {AC: assessors_consensus}
