"""Dask workers in Slurm jobs.

dask-jobqueue writes, submits and cancels the jobs. It does not notice that a job of several processes has ended, and
only logs a failed submission, so its own scaling would leave a run waiting forever.
"""

import itertools
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from shutil import which
from tempfile import TemporaryDirectory
from typing import Any

from harness.errors import InputError, format_name_list
from harness.pipeline import tls
from harness.progress import log
from harness.resources import get_cache_directory

_LIST_JOBS_COMMAND = ("squeue", "--me", "--all", "--noheader", "--format=%i")
_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 2, 60
_MAX_ATTEMPTS = 3
"""How often each job may end while the run waits for one task."""


@contextmanager
def start_scheduler(settings: Mapping[str, Any], scheduler_options: Mapping[str, Any]) -> Iterator[Any]:
    """Start a `SLURMCluster` with no jobs. `settings` are its arguments, and extend `scheduler_options`."""
    import dask.config
    from dask_jobqueue import SLURMCluster

    if not which("sbatch"):
        raise InputError("executor=slurm needs sbatch on PATH; run it on the cluster's login node")
    # Dask executes any code sent to its port, so a scheduler on the network needs TLS certificates.
    # The workers read their key from a private directory on the shared file system.
    get_cache_directory().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="keys-", dir=get_cache_directory()) as key_directory:
        options = {"shared_temp_directory": key_directory, "security": True, **settings}
        options["scheduler_options"] = {**scheduler_options, **settings.get("scheduler_options", {})}
        worker_arguments = dask.config.get(
            "jobqueue.slurm.worker-extra-args", override_with=settings.get("worker_extra_args")
        )
        options["worker_extra_args"] = ["--preload", tls.__name__, *(worker_arguments or ())]
        tls.dask_setup()
        try:
            cluster = SLURMCluster(**options)
        except ValueError as error:
            raise InputError(f"executor.slurm: {str(error).splitlines()[0].partition(' Very likely')[0]}") from None
        with cluster:
            yield cluster


class SlurmJobs:
    """Keeps `job_count` jobs of `cluster` in Slurm's queue while the run waits for a task."""

    def __init__(self, cluster: Any, job_count: int) -> None:
        self._cluster, self._job_count = cluster, job_count
        self._jobs: list[Any] = []
        self._job_numbers = itertools.count()
        self._poll_seconds, self._last_poll_time = _MIN_POLL_SECONDS, time.monotonic()

    def submit_missing_jobs(self) -> None:
        """Submit jobs until there are `job_count`."""
        scheduler, spec = self._cluster.scheduler, self._cluster.new_spec
        while len(self._jobs) < self._job_count:
            name = f"harness-{next(self._job_numbers)}"
            job = spec["cls"](scheduler.contact_address or scheduler.address, name=name, **spec["options"])
            try:
                self._cluster.sync(job.start)
            except RuntimeError as error:
                reason = " ".join(str(error).rpartition("stderr:")[2].split())
                raise InputError(f"executor.slurm: a job was rejected: {reason}") from None
            self._jobs.append(job)

    def cancel_jobs(self) -> None:
        """Cancel all jobs, whether pending or running."""
        while self._jobs:
            self._cluster.sync(self._jobs.pop().close)

    def wait_for_result(self, future: Any) -> Any:
        """Return the result of a Dask `future`. Jobs that end meanwhile, as at their time limit, are replaced."""
        ended_job_ids: list[str] = []
        while not future.done():
            if time.monotonic() - self._last_poll_time >= self._poll_seconds:
                ended_job_ids += self._remove_ended_jobs()
                if len(ended_job_ids) >= _MAX_ATTEMPTS * self._job_count:
                    raise InputError(
                        f"Slurm jobs {format_name_list(ended_job_ids, 4)} ended before the next task was complete; "
                        "check their logs (slurm-ID.out by default), and executor.slurm's walltime and memory"
                    )
                self.submit_missing_jobs()
            with suppress(TimeoutError):
                future.exception(timeout=_MIN_POLL_SECONDS)
        return future.result()

    def _remove_ended_jobs(self) -> list[str]:
        """Remove the jobs that have left the queue, and return their ids. Polling backs off while none has."""
        try:
            queued_ids = subprocess.check_output(_LIST_JOBS_COMMAND, text=True).split()
            ended_jobs = [job for job in self._jobs if job.job_id not in queued_ids]
        except (OSError, subprocess.CalledProcessError) as error:
            # A busy controller times out, which says nothing about the jobs.
            log.warning(f"cannot list Slurm's jobs, so none is replaced until the next attempt: {error}")
            ended_jobs = []
        for job in ended_jobs:
            self._jobs.remove(job)
            log.info(f"Slurm job {job.job_id} ended")
        self._poll_seconds = _MIN_POLL_SECONDS if ended_jobs else min(2 * self._poll_seconds, _MAX_POLL_SECONDS)
        self._last_poll_time = time.monotonic()
        return [job.job_id for job in ended_jobs]


@dataclass(frozen=True)
class SupervisedFuture:
    """A Dask future whose jobs are supervised while its result is awaited."""

    future: Any
    jobs: SlurmJobs

    def result(self) -> Any:
        return self.jobs.wait_for_result(self.future)
