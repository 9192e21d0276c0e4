# @package _global_
# QDistance's Supplementary Figure S1: the mean size of the regression's weights, by group and within group A.
methods: [qdistance]
evaluate:
  queries:
    regression_weights: |
      select feature_group, coalesce(part, 'all') as part, count(*) as features,
          avg(abs(coefficient)) as mean_weight, avg(abs(standardised)) as mean_weight_per_deviation
      from (select *, if(feature_group = 'A', split_part(feature, '_', 1), 'none') as part from coefficients)
      group by grouping sets ((feature_group), (feature_group, part))
      having part is distinct from 'none'
      order by all
