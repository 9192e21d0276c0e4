# @package _global_
# The single-model regression on side chains as given, rebuilt by FASPR, and then minimised by OpenMM.
defaults:
  - /method@method.as_given: qdistance_single
  - /method@method.repacked: qdistance_single
  - /method@method.minimised: qdistance_single
methods: [as_given, repacked, minimised]
method:
  repacked: {features: {B: {side_chains: faspr}}}
  minimised: {features: {B: {side_chains: faspr, minimise: true}}}
distances:
  fold: false
