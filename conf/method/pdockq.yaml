_target_: harness.methods.confidence.OwnScore
score: pdockq
