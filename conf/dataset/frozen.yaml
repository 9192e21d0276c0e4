# @package _global_
# The benchmark's own protocol and folds are the starting point of the run.
methods: []
dataset:
  _target_: harness.sources.frozen.Frozen
  path: null # a file from `harness freeze`
  predictions: null # your estimates: a long or wide table, a CASP QA file, or a folder of them
  wide_scores: fold # or interface: what the methods in a wide table estimate
  method_columns: [] # those of a wide table that are methods, though named like a true score
  lddt_methods: [] # those among them whose score estimates lDDT
  lower_is_better: [] # those of which less is better, such as energies
  unbounded: [] # those of which more is better, on a scale that only looks like 0 to 1 or 0 to 100
  targets: null # a list or a file of names
  note: '' # a sentence to print under every table
