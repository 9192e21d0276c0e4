# @package evaluate
# The P3CMQA paper's tables of CASP11 to CASP13, in which two models of T0828 count with a GDT_TS of -1.
name: p3cmqa-paper-1
failed_labels: keep
shown: [pearson, spearman, diff, top_z]
rank_by: pearson
