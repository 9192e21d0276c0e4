# @package evaluate
# Release 0.1.0: only the predictions that all ranked methods share. A method can gain by skipping targets.
name: harness-1
missing: common
