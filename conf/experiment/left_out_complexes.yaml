# @package _global_
# The estimated DockQ of each model, with each source of complexes left out of training in turn.
defaults:
  - /method@method.interface_quality: interface_quality
  - override /dataset: benchmarks
dataset:
  names: ['bm55:same_chain_count', elixir_homodimers]
methods: [interface_quality]
method:
  interface_quality: {weights: cross_validate}
train:
  folds: sources
evaluate:
  truth: dockq
  interface_truth: dockq
