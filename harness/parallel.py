"""One thread pool for all kernels, which run without the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from harness.errors import InputError
from harness.progress import track_progress

_THREAD_NAME_PREFIX = "kernel"
_busy_threads: set[int] = set()
_worker_count: int | None = None


def set_workers(workers: int | None) -> None:
    """Use this many cores from now on; None means all that the process may use."""
    global _worker_count
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers must be an integer >= 1, got {workers!r}")
    _worker_count = workers


def get_worker_count() -> int:
    """Return the value of `set_workers`, or by default the number of cores available to the process."""
    return _worker_count or os.process_cpu_count() or 1


def run_concurrent_task[T](function: Callable[[Any], T], item: Any) -> T:
    """Call `function(item)` as one of several concurrent tasks. While they occupy all cores, chunks run inline."""
    _busy_threads.add(threading.get_ident())
    try:
        return function(item)
    finally:
        _busy_threads.discard(threading.get_ident())


@cache
def _get_thread_pool(workers: int, process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool without its threads.
    return ThreadPoolExecutor(workers, thread_name_prefix=_THREAD_NAME_PREFIX)


def run_in_parallel(function: Callable[[int, int], object], total: int, chunk_size: int, description: str) -> None:
    """Call `function(start, stop)` for each chunk of `range(total)`, on all workers."""
    starts = range(0, total, chunk_size)
    if len(starts) <= 1:
        function(0, total)
        return

    def iterate_results() -> Iterator[object]:
        # More threads than cores only contend for the GIL. A pool thread must not wait for the pool (deadlock).
        is_nested, pending = threading.current_thread().name.startswith(_THREAD_NAME_PREFIX), deque(starts)
        while pending and (is_nested or max(len(_busy_threads), 1) >= get_worker_count()):
            yield process_chunk(pending.popleft())
        yield from _get_thread_pool(get_worker_count(), os.getpid()).map(process_chunk, pending)

    def process_chunk(start: int) -> object:
        return function(start, min(start + chunk_size, total))

    for _ in track_progress(iterate_results(), description, len(starts)):
        pass
