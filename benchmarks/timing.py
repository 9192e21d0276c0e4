"""Measurement of time and memory."""

import resource
import subprocess
import time
import timeit
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil


def measure_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum wall time of `repeats` calls, so that compilation in the first call is excluded."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def measure_cpu_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum CPU time of `repeats` calls, with that of their child processes."""

    def read_clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    return min(timeit.repeat(function, "import gc; gc.enable()", read_clock, repeats, number=1))


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def measure_usage(*command: object, cores: Sequence[int] | None = None) -> Usage:
    """Measure the wall time, CPU time and peak resident memory of `command`."""
    affinity_prefix = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    # Through GNU time, because a child forked from this process would start with this one's peak.
    arguments = ["/usr/bin/time", "-f", "%U %S %M", *affinity_prefix, *map(str, command)]
    started = time.perf_counter()
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    stderr, peak_total_bytes = None, 0
    while stderr is None:
        try:
            stderr = process.communicate(timeout=0.5)[1]
        except subprocess.TimeoutExpired:
            # GNU time knows only the largest process, and a run may have workers.
            with suppress(psutil.Error):
                peak_total_bytes = max(
                    peak_total_bytes, sum(child.memory_info().rss for child in process.children(recursive=True))
                )
    if process.returncode:
        raise RuntimeError(stderr[-2000:])
    user_seconds, system_seconds, peak_kilobytes = map(float, stderr.split()[-3:])
    gigabytes = max(peak_kilobytes / 1e6, peak_total_bytes / 1e9)
    return Usage(time.perf_counter() - started, gigabytes, user_seconds + system_seconds)


def run_benchmarks(benchmarks: dict[str, Callable[[], None]], selected_names: Sequence[str]) -> None:
    for name in selected_names or benchmarks:
        print(f"## {name}", flush=True)
        benchmarks[name]()
