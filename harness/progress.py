"""Messages and progress bars, on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from functools import cache
from multiprocessing import parent_process
from typing import Any

log = logging.getLogger("harness")
_DISPLAY_DELAY_SECONDS = 0.5
_display_lock = threading.Lock()


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar replaces the stream while it is drawn.
        print("".join(c if c.isprintable() else " " for c in record.getMessage()), file=sys.stderr)


def configure_logging(level: int) -> None:
    """Send log messages of at least `level` to standard error."""
    log.handlers, log.propagate = [_StderrHandler()], False
    log.setLevel(level)


@cache
def _get_display() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def show_progress_bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a progress bar, which appears on a terminal after half a second."""
    start_time, completed_steps, task = time.monotonic(), 0.0, None
    is_terminal = sys.stderr.isatty() and not parent_process()  # Only one process may draw.

    def advance_bar(steps: float) -> None:
        nonlocal completed_steps, task
        completed_steps += steps
        if task is not None:
            _get_display().update(task, completed=completed_steps)
        elif is_terminal and time.monotonic() - start_time > _DISPLAY_DELAY_SECONDS:
            with _display_lock:
                task = _get_display().add_task(description, total=total, completed=completed_steps)
                _get_display().start()

    try:
        yield advance_bar
    finally:
        if task is not None:
            with _display_lock:
                _get_display().remove_task(task)
                if not _get_display().tasks:
                    _get_display().stop()


def track_progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` while showing a progress bar. `total` is used if `items` has no length."""
    with show_progress_bar(description, len(items) if isinstance(items, Sized) else total) as advance_bar:
        for item in items:
            yield item
            advance_bar(1)
