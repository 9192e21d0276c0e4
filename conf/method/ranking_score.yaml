_target_: harness.methods.confidence.OwnScore
score: ranking_score
