_target_: harness.pipeline.executors.Local
processes: auto  # true: worker processes from the first target on; false: only threads
