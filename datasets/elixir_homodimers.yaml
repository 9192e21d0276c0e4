title: AlphaFold-Multimer on the physiological homodimers of the Elixir 3D-BioInfo benchmark
description: >-
  One unrelaxed AlphaFold-Multimer model of each homodimer that the benchmark classes as physiological. With one model
  per target it tests estimates across targets, and not the choice among a target's models. Families are Pfam's.
note: Each model is the best of its target's five by DockQ, so the set overstates AlphaFold-Multimer's accuracy.
licence: CC BY 4.0
citation: >-
  H. Schweke et al., Discriminating physiological from non-physiological interfaces in structures of protein complexes:
  a community-wide study, 2023, https://doi.org/10.22541/au.167569565.51141128/v1
target_count: 835
model_count: 835
size_mb: 282
truth: dockq
defaults:
  methods: [confidence]
  dataset: {bfactor: plddt}
  evaluate: {rank_by: loss} # With one model per target, Diff is always 0.
sources:
  elixir:
    repository: https://github.com/vibbits/Elixir-3DBioInfo-Benchmark-Protein-Interfaces
    commit: 30ab243fab9c34be8d81e65f631722a0739bbb86
layouts:
  - kind: structures
    native: elixir/benchmark/benchmark_pdb_format/{target}.pdb.gz
    models:
      AlphaFold-Multimer: elixir/AlphaFold_models/collected_models_top_DockQ/{target}.pdb
    tables:
      - path: elixir/AlphaFold_models/collected_models_top_DockQ.csv
        target: "{pdb_id}"
        where: {is_physio: "True"}
        confidence: {iptm: iptm}
      - path: elixir/benchmark/benchmark_annotated.csv
        target: ["{ID}", "{ID}_{InterfaceID}"]
        family: pfam
