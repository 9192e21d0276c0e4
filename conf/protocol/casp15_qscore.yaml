# @package evaluate
# As casp15, for a table whose columns hold each group's QSCORE.
name: casp15-qscore-unofficial-1
truth: qs_best
second_truth: dockq_wave
missing: own
model_share: 0.8
target_share: 0
least_best: 0.6
auc_floor: 0.5
casp_z: per_target
shown: [diff, pearson, spearman, auc]
rank_by: casp_score
