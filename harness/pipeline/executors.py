"""Executors, which run the stage functions in threads or worker processes."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from harness.errors import check_choice
from harness.parallel import get_worker_count, run_concurrent_task
from harness.pipeline.processes import ProcessPool, get_max_process_count

SubmitFunction = Callable[..., Any]
_MIN_QUEUE_LENGTH, _MIN_BUSY_SECONDS = 8, 2
_MAX_LOCAL_TASKS = 4
"""More tasks than this in one process would only contend for the GIL. Their kernels already use all the cores."""


class Executor(ABC):
    """Base class of the `executor` setting."""

    @abstractmethod
    def start_workers(self) -> AbstractContextManager[tuple[SubmitFunction, int]]:
        """Start the workers. Yields a submit function that returns futures, and the maximum number of pending tasks."""


@dataclass
class Local(Executor):
    """Runs tasks in threads, which start immediately, and moves a long queue of targets to worker processes."""

    processes: bool | str = "auto"

    def __post_init__(self) -> None:
        check_choice("processes", self.processes, ["auto", True, False])

    @contextmanager
    def start_workers(self) -> Iterator[tuple[SubmitFunction, int]]:
        thread_pool = ThreadPoolExecutor(get_worker_count(), thread_name_prefix="target")
        is_single_process = self.processes == "auto" and get_max_process_count() == 1
        executor = _AdaptiveExecutor(thread_pool, False if is_single_process else self.processes)
        try:
            yield executor.submit, get_worker_count() + max(get_worker_count(), _MIN_QUEUE_LENGTH)
        finally:
            thread_pool.shutdown(wait=False, cancel_futures=True)
            executor.stop_workers()


class _AdaptiveExecutor:
    """Runs tasks in this process until a function has run for `_MIN_BUSY_SECONDS` and the queue is still long."""

    def __init__(self, thread_pool: ThreadPoolExecutor, processes: bool | str) -> None:
        self._thread_pool = thread_pool
        self._forces_processes, self._can_start_pool = processes is True, processes == "auto"
        self._process_pool = ProcessPool() if self._forces_processes else None
        self._function: object = None
        self._start_time, self._queue_length = 0.0, 0
        self._lock = threading.Lock()
        self._local_semaphore = threading.Semaphore(_MAX_LOCAL_TASKS if processes else get_worker_count())

    def submit[T](self, function: Callable[[Any], T], item: Any) -> Future[T]:
        with self._lock:
            if function is not self._function:
                self._function, self._start_time = function, time.monotonic()
            self._queue_length += 1
        return self._thread_pool.submit(self._run_task, function, item)

    def _run_task(self, function: Callable[[Any], Any], item: Any) -> Any:
        with self._local_semaphore:
            with self._lock:
                has_backlog = (
                    self._queue_length >= _MIN_QUEUE_LENGTH and time.monotonic() - self._start_time > _MIN_BUSY_SECONDS
                )
                if has_backlog and self._can_start_pool:
                    self._can_start_pool = False
                    with suppress(OSError, NotImplementedError):  # Some containers allow only threads.
                        self._process_pool = ProcessPool()
                self._queue_length -= 1
            if not (self._process_pool and (self._forces_processes or self._process_pool.is_ready)):
                return run_concurrent_task(function, item)
        return self._process_pool.run_task(function, item)

    def stop_workers(self) -> None:
        with self._lock:
            self._can_start_pool = False
            if self._process_pool:
                self._process_pool.stop_workers()


def map_in_order[T](
    submit: SubmitFunction, max_pending: int, function: Callable[[Any], T], items: Iterable[Any]
) -> Iterator[T]:
    """Yield `function(item)` in order. At most `max_pending` items are consumed in advance, which bounds memory."""
    futures: deque[Any] = deque()
    for item in items:
        futures.append(submit(function, item))
        if len(futures) >= max_pending:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()
