# @package _global_
defaults: [casp15, _self_]
dataset:
  edition: 16
  phase: null # 0, 1 or 2; by default each target once, from phase 1 where it has one
