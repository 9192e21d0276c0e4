# @package _global_
# A regression on the similarity to all models and to those of the highest pLDDT,
# for casp15_inhouse_features and casp15_community_features.
defaults:
  - /method@method.regressor: regressor
  - /method@method.consensus_alone: regressor
methods: [regressor, consensus_alone]
method:
  regressor:
    groups: []
    columns: [consensus_tm_centred, top_plddt_tm_centred, consensus_tm_pool_mean]
    estimates: tm_score
  consensus_alone: {groups: [], columns: [consensus_tm], estimates: tm_score}
evaluate:
  rank_by: pearson
