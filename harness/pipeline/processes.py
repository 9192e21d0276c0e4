"""Local worker processes, for tasks that are mostly Python code and so do not scale with threads."""

import gc
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from importlib import import_module
from multiprocessing import current_process
from typing import Any

import psutil

from harness.errors import InputError
from harness.parallel import get_worker_count, set_workers
from harness.progress import configure_logging, log

_MAX_PROCESSES = 16
"""The kernels of each process still use all the cores."""
_BYTES_PER_PROCESS = 10**9
"""0.3 GB for an idle worker, plus the memory for one target."""


def get_max_process_count() -> int:
    """Return the maximum number of worker processes that the cores and the available memory allow."""
    if current_process().daemon:  # A worker of multiprocessing.Pool may not start processes.
        return 1
    return int(max(1, min(get_worker_count(), _MAX_PROCESSES, psutil.virtual_memory().available // _BYTES_PER_PROCESS)))


class ProcessPool:
    """A pool of worker processes. They start in the background, which takes a second or two."""

    def __init__(self) -> None:
        if current_process().daemon:
            raise InputError("executor.processes=true cannot start processes from a worker of multiprocessing.Pool")
        # Unlike the standard library's workers, loky's do not import the caller's main script.
        from loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(
            get_max_process_count(),
            initializer=_initialize_worker,
            initargs=(os.getpid(), get_worker_count(), log.getEffectiveLevel()),
            # Loky would treat a large target as a memory leak, restart the worker and warn.
            env={"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},
        )
        self._startup_future = self._pool.submit(os.getpid)

    @property
    def is_ready(self) -> bool:
        return bool(self._startup_future.done() and not self._startup_future.exception())

    def run_task(self, function: Callable[[Any], Any], item: Any) -> Any:
        """Run `function(item)` in a worker process, and wait for the result."""
        try:
            return self._pool.submit(function, item).result()
        except BrokenExecutor:
            raise InputError(
                "a worker process was killed, possibly for lack of memory; completed results are cached"
            ) from None

    def stop_workers(self) -> None:
        """Kill the worker processes."""
        self._pool.shutdown(kill_workers=True)


def _initialize_worker(parent_pid: int, thread_count: int, log_level: int) -> None:
    # Ctrl-C signals the entire process group, and the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    set_workers(thread_count)
    configure_logging(log_level)
    gc.set_threshold(200_000)
    import_module("harness.pipeline.run")
    gc.freeze()


def _exit_with_parent(parent_pid: int) -> None:
    try:
        psutil.Process(parent_pid).wait()
    finally:
        os._exit(1)
