# @package _global_
# QDistance's Supplementary Table S5: accuracy by the depth (Neff) of each target's alignment.
methods: [qdistance, qdistance_single]
distances:
  fold: false
evaluate:
  queries:
    msa_depth: |
      select subset as neff, method, targets, diff, loss, pearson
      from leaderboard_global_breakdown where breakdown = 'msa_depth' order by all
