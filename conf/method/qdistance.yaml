_target_: harness.methods.qdistance.QDistance
features:
  A:
    _target_: harness.methods.features.distance.DistanceFeatures
    pairs: predicted # or all
  B:
    _target_: harness.methods.features.potentials.Potentials
    dope_table: null # the original tables, in place of our refits
    dfire2_table: null
    side_chains: keep # or faspr
    minimise: false
  C:
    _target_: harness.methods.features.one_dimensional.OneDimensionalFeatures
  originals:
    _target_: harness.methods.features.originals.Originals
    table: null
    programs: {}
    scaled: false
weights: shipped # or cross_validate, none (the Yang-Server variant), or a file from `harness train`
estimates: gdt_ts # or lddt
single: false
top_fraction: 0.2 # the references of equation 5
local_fraction: 0.1 # the references of equation 6
local_references: null # their number, in place of a fraction
local: distance # or lddt (the paper's CAMEO mode), or both
ridge: 0.0
groups: null # such as [B, C]: regress on only these
columns: null # or on only these features
