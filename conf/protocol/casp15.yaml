# @package evaluate
# CASP15's assessment of assemblies: SCORE against TM-score and GDT_TS, QSCORE against QS-best and DockQ-wave.
# The ranking follows others' reimplementations, and was not checked against CASP's own code.
name: casp15-unofficial-1
truth: tm_score
second_truth: gdt_ts
interface_truth: qs_best
second_interface_truth: dockq_wave
missing: own
model_share: 0.8
target_share: 0 # The score is a sum over targets, so a skipped target earns nothing.
least_best: 0.6
auc_floor: 0.5
casp_z: per_target # Sources disagree; of_means standardises the means over targets.
shown: [diff, pearson, spearman, auc]
rank_by: casp_score
