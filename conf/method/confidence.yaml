_target_: harness.methods.confidence.Confidence
