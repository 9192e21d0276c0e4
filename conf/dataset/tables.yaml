# @package _global_
methods: []
method: # The shipped weights are for our own features.
  qdistance: {weights: cross_validate}
  qdistance_single: {weights: cross_validate}
dataset:
  _target_: harness.sources.tables.Tables
  path: null # a wide table, a list of tables, or a folder of them
  predictions: null # more estimates: a long or wide table, a CASP QA file, or a folder of them
  wide_scores: fold # or interface: what the methods in a wide table estimate
  label_columns: [] # those of a wide table that are true scores, besides the ones named like ours
  method_columns: [] # those of a wide table that are methods, though named like a true score
  lddt_methods: [] # the methods whose score estimates lDDT
  lower_is_better: [] # those among them of which less is better, such as energies
  unbounded: [] # those of which more is better, on a scale that only looks like 0 to 1 or 0 to 100
  targets: null # a list or a file of names
  note: '' # a sentence to print under every table
