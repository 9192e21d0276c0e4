# @package _global_
# Both methods in both forms, with no target scored by weights that saw it.
methods: [qdistance_plus, qdistance, qdistance_plus_single, qdistance_single, consensus]
method:
  qdistance: {weights: cross_validate}
  qdistance_single: {weights: cross_validate}
  qdistance_plus: {weights: cross_validate}
  qdistance_plus_single: {weights: cross_validate}
distances:
  fold: false
evaluate:
  queries:
    interval_coverage: |
      select method, count(*) as models, avg((gdt_ts between score_low and score_high)::integer) as covered,
          avg(score_high - score_low) as mean_width
      from predictions join labels using (target, model) where score_low is not null group by all order by all
