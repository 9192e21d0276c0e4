"""The report in headless Chromium: python -m benchmarks.report [PART...]"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import harness
from benchmarks import simulated
from benchmarks.scale import WORK_DIRECTORY, measure_cold_run
from benchmarks.timing import run_benchmarks
from tests.support.browser import Report, launch_browser
from tests.support.data import SHARED

_BROWSER_STARTUP_MS = 3000
_NAVIGATION_SCRIPT = "changes => { location.hash = new URLSearchParams(changes); }"
_OPENING_SCRIPT = """[
    performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd,
    performance.getEntriesByName("preloaded")[0].startTime,
]"""
_STAGES_SCRIPT = '["mounted", "visible", "rendered"].map(name => performance.getEntriesByName(name).at(-1).duration)'


def _measure_action(report: Report, action: Callable[[], object]) -> tuple[float, float]:
    """Measure in ms the page's longest task and all its tasks, in CPU time."""
    browser = report.page.context.browser
    browser.start_tracing(page=report.page, categories=["toplevel"])
    action()
    report.wait_until_rendered()
    events = json.loads(browser.stop_tracing())["traceEvents"]
    threads = {(event["pid"], event["tid"]) for event in events if event["args"].get("name") == "CrRendererMain"}
    durations = [
        event.get("tdur", 0) / 1000
        for event in events
        if event["name"] == "ThreadControllerImpl::RunTask" and (event["pid"], event["tid"]) in threads
    ]
    return max(durations), sum(durations)


def print_view_latencies(page: Path, views: list[str]) -> None:
    """Time the opening of `page`, and each view for two models of each of the first targets."""
    query = "select target, model from labels qualify row_number() over (partition by target order by model) < 3"
    selections = harness.sql(page.parent, f"{query} order by all limit 12").to_dict("records")
    with launch_browser() as report:

        def open_page() -> None:
            report.open(page)
            report.page.wait_for_selector("body[data-preloaded]")

        # A new browser keeps both cores busy for a moment, which is no part of opening the page.
        report.page.wait_for_timeout(_BROWSER_STARTUP_MS)
        _, cpu_time = _measure_action(report, open_page)
        first_table, preloaded = report.page.evaluate(_OPENING_SCRIPT)
        print(
            f"first table after {first_table:.0f} ms; libraries after {preloaded:.0f} ms, with {cpu_time:.0f} ms of CPU"
        )
        print(
            "median and maximum in ms. CPU time: the longest task, all tasks. Wall time: tables, viewport, whole page"
        )

        def measure_selection(changes: dict[str, str]) -> list[float]:
            cpu_times = _measure_action(report, lambda: report.page.evaluate(_NAVIGATION_SCRIPT, changes))
            return [*cpu_times, *report.page.evaluate(_STAGES_SCRIPT)]

        for view in views:
            times = np.array([measure_selection({"view": view, **selection}) for selection in selections])
            print(f"  {view:12}", *(f"{np.median(column):6.0f}{column.max():6.0f}" for column in times.T), sep=" |")


def benchmark_assemblies() -> None:
    measure_cold_run("report", "run", "dataset=folder", f"dataset.path={SHARED / 'casp15-assemblies'}")
    views = ["leaderboards", "methods", "models", "interfaces", "difference", "stability"]
    print_view_latencies(WORK_DIRECTORY / "runs/report/report.html", views)


def benchmark_chains() -> None:
    """Time the report of 1,000 simulated predictions."""
    directory = simulated.write_proteinnet_chains(WORK_DIRECTORY / "chains1000", 1000)
    measure_cold_run(
        "page", "run", "dataset=proteinnet", f"dataset.path={directory}/testing", f"dataset.predictions={directory}/rgn"
    )
    print_view_latencies(WORK_DIRECTORY / "runs/page/report.html", ["accuracy", "difference", "stability"])


if __name__ == "__main__":
    BENCHMARKS = {"assemblies": benchmark_assemblies, "chains": benchmark_chains}
    run_benchmarks(BENCHMARKS, sys.argv[1:])
