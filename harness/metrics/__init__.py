"""True scores: a module per `Metric`, and `compute_metrics`."""
