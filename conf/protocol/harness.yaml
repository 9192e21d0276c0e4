# @package evaluate
# Every method on every labelled model. A missing prediction is a constant that the method could have given itself.
name: harness-2
