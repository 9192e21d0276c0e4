# @package _global_
defaults: [casp13@dataset, _self_]
dataset:
  edition: 15
  stage: all
  unit: [domains, assemblies] # as CASP assessed them; `targets` are the whole chains
  bfactor: auto
evaluate:
  truth: tm_score
