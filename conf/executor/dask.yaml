_target_: harness.pipeline.clusters.Dask
scheduler: null # the address of a running scheduler; null starts one worker process per core here
timeout: 30 # seconds to wait for the scheduler
