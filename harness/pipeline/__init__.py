"""The pipeline: configuration, stages, executors and sweeps."""
