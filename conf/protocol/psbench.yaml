# @package evaluate
# PSBench: plain means over targets. One missing estimate gives the target the worst value of each measure.
name: psbench-1
truth: tm_score # In its own tables, the column tmscore_mmalign.
failed_labels: keep
missing: worst
models: answered
auc_floor: 0.5
shown: [pearson, spearman, diff, auc]
rank_by: pearson
