"""The Dask executor: local worker processes, a running scheduler, or Slurm jobs."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from harness.errors import InputError
from harness.parallel import get_worker_count, set_workers
from harness.pipeline.executors import Executor, SubmitFunction
from harness.pipeline.slurm import SlurmJobs, SupervisedFuture, start_scheduler

_LOOPBACK = "127.0.0.1"


@dataclass
class Dask(Executor):
    """Runs tasks on Dask. The workers must have the inputs and the store under the same paths."""

    scheduler: str | None = None
    slurm: Mapping[str, Any] | None = None
    jobs: int = 4
    timeout: float = 30

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise InputError(f"jobs must be >= 1, got {self.jobs}")
        if not find_spec("distributed") or (self.slurm and not find_spec("dask_jobqueue")):
            raise InputError("this needs the cluster extra; in the project directory, run: pip install '.[cluster]'")

    def _create_cluster(self) -> Any:
        if self.slurm:
            return start_scheduler(self.slurm, {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"})
        from distributed import LocalCluster

        quiet_options = {
            "dashboard_address": f"{_LOOPBACK}:0",
            "scheduler_kwargs": {"dashboard": False},
            "silence_logs": 50,
        }
        return LocalCluster(
            host=_LOOPBACK, n_workers=get_worker_count(), threads_per_worker=1, memory_limit=None, **quiet_options
        )

    @contextmanager
    def start_workers(self) -> Iterator[tuple[SubmitFunction, int]]:
        from distributed import Client, KilledWorker

        with ExitStack() as stack:
            cluster, jobs = self.scheduler or stack.enter_context(self._create_cluster()), None
            if self.slurm and not self.scheduler:
                jobs = SlurmJobs(cluster, self.jobs)
                stack.callback(jobs.cancel_jobs)
                jobs.submit_missing_jobs()
            try:
                client = stack.enter_context(Client(cluster, timeout=self.timeout, set_as_default=False))
            except OSError, ValueError:
                raise InputError(f"executor.scheduler: cannot connect to {self.scheduler}") from None
            thread_count = sum(client.nthreads().values()) + (
                self.jobs * self.slurm.get("cores", 1) if self.slurm else 0
            )

            def submit(function: Callable[[Any], Any], item: Any) -> Any:
                future = client.submit(_Task(function, item, os.getcwd()), pure=False)  # noqa: PTH109
                return SupervisedFuture(future, jobs) if jobs else future

            try:
                yield submit, 4 * max(thread_count, 4)
            except KilledWorker:
                raise InputError(
                    "a task killed several workers, possibly for lack of memory; completed results are cached"
                ) from None


class _Task:
    """An opaque callable, so that Dask does not search its arguments for Dask collections."""

    def __init__(self, function: Callable[[Any], Any], item: Any, working_directory: str) -> None:
        self._function, self._item, self._working_directory = function, item, working_directory

    def __call__(self) -> Any:
        # Paths may be relative, and Dask already runs one task per core.
        os.chdir(self._working_directory)
        set_workers(1)
        return self._function(self._item)
