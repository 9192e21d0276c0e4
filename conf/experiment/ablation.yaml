# @package _global_
# qdistance_plus with one kind of evidence or one idea taken out at a time, on sources left out of training in turn.
defaults:
  - training_sets
  - /method@method.whole: qdistance_plus
  - /method@method.no_distances: qdistance_plus
  - /method@method.no_confidence: qdistance_plus
  - /method@method.no_agreement: qdistance_plus
  - /method@method.equal_references: qdistance_plus
  - _self_
methods: [whole, no_distances, no_confidence, no_agreement, equal_references]
method:
  whole: {weights: cross_validate}
  no_distances: {weights: cross_validate, features: {D: null}}
  no_confidence: {weights: cross_validate, confidence: false}
  no_agreement: {weights: cross_validate, single: true}
  equal_references: {weights: cross_validate, temperature: 100}
train:
  folds: sources
evaluate:
  queries:
    ablation: |
      select method as variant, g.diff, g.diff_low, g.diff_high, g.loss, g.loss_low, g.loss_high,
          g.pearson, g.pearson_low, g.pearson_high, l.ase, l.ase_low, l.ase_high, l.auc_m, l.auc_m_low, l.auc_m_high
      from leaderboard_global g join leaderboard_local l using (method) order by variant
