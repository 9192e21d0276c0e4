# @package evaluate
# The QDistance paper's tables. That they compare on common predictions is our reading; the paper does not say.
name: qdistance-paper-1
missing: common
failed_labels: keep
shown: [diff, loss, pearson]
