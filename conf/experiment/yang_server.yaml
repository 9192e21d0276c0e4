# @package _global_
# References ranked by the regression, against references ranked by mean pairwise TM-score (section 3.4).
defaults:
  - /method@method.yang_server: qdistance
methods: [qdistance, yang_server, consensus]
method:
  yang_server: {weights: none}
