# @package _global_
# The learnt methods beside the baselines, with each source left out of training in turn.
defaults: [training_sets, _self_]
methods: [qdistance_plus, qdistance_plus_single, qdistance, consensus, confidence]
method:
  qdistance: {weights: cross_validate}
  qdistance_plus: {weights: cross_validate}
  qdistance_plus_single: {weights: cross_validate}
train:
  folds: sources
evaluate:
  rank_by: loss
  queries:
    sources: |
      select subset as source, method, targets, diff, diff_low, diff_high, loss, loss_low, loss_high,
          pearson, pearson_low, pearson_high
      from leaderboard_global_breakdown where breakdown = 'source'
          and (method, subset) in (select (method, split) from predictions join targets using (target) where score is not null)
      order by all
    single_models: |
      select split as source, count(*) as models, corr(score, gdt_ts) as pearson_over_all_models
      from predictions join labels using (target, model) join targets using (target)
      where method = 'qdistance_plus_single' group by all order by all
    confident_chains: |
      with chains as (
          select split as source, target, count(*) as models, avg(abs(score - gdt_ts)) as error,
              avg(abs(plddt - gdt_ts)) as plddt_error, avg((gdt_ts between score_low and score_high)::integer) as covered,
              avg(score_high - score_low) as width
          from predictions join labels using (target, model) join models using (target, model) join targets using (target)
          where method = 'qdistance_plus_single' and plddt >= 0.85 and score + gdt_ts is not null group by all),
      means as (
          select source, count(*) as targets, sum(models)::integer as models, avg(error) as mean_error,
              avg(plddt_error) as error_of_plddt, avg(error - plddt_error) as difference,
              2 * stddev(error - plddt_error) / sqrt(count(*)) as margin, avg(covered) as covered, avg(width) as mean_width
          from chains group by all having count(*) >= 10)
      select * exclude (margin), difference - margin as difference_low, difference + margin as difference_high
      from means order by source
    interval_coverage: |
      select split as source, method, count(*) as models,
          avg((gdt_ts between score_low and score_high)::integer) as covered, avg(score_high - score_low) as mean_width
      from predictions join labels using (target, model) join targets using (target)
      where score_low is not null group by all order by all
