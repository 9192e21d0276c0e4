# @package _global_
methods: []
dataset:
  _target_: harness.sources.predictions.Predictions
  path: null # a folder or archive for each predictor, as [v1,v2] or {name: folder}
  natives: null # a folder of PDB or mmCIF files, each named after its target
  predictions: null # QA methods' estimates of the models
  wide_scores: fold # or interface: what the methods in a wide table estimate
  lddt_methods: []
  lower_is_better: []
  unbounded: []
  bfactor: auto # or plddt, fraction, error, none; or a mapping from patterns of model names to these
  targets: null # a list or a file of names
  note: '' # a sentence to print under every table
