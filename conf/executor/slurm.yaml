_target_: harness.pipeline.clusters.Dask
jobs: 4
slurm: # arguments of dask_jobqueue.SLURMCluster
  queue: null
  account: null
  cores: 4
  processes: ${.cores}
  memory: 32GB # shared by the processes; ESM-2 needs about 5GB in each
  walltime: "04:00:00"
