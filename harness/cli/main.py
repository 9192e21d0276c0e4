"""The entry point. Heavy modules load only once the command is known."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from harness.cli.arguments import parse_arguments
from harness.errors import InputError
from harness.progress import configure_logging, log

EXIT_USAGE_ERROR, EXIT_FAILURE, EXIT_INTERRUPTED = 2, 1, 128 + signal.SIGINT


def run_command_line(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    configure_logging(logging.INFO)
    try:
        namespace = parse_arguments(arguments)
        # `datasets` runs no kernel, and importing numba would take most of its time.
        with nullcontext() if namespace.module == "datasets" else import_module("harness.kernels").log_compilation():
            status = int(getattr(import_module(f"harness.cli.{namespace.module}"), namespace.function)(namespace))
        sys.stdout.flush()
        return status
    except InputError as error:
        log.error(f"harness: {error}")
        return EXIT_USAGE_ERROR
    except BrokenPipeError:
        _discard_stdout()
        return 0
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            error.filename = error.filename or "standard output"
            _discard_stdout()
        log.error(f"harness: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        return EXIT_FAILURE
    except _get_database_io_errors() as error:
        log.error(f"harness: {error}")
        return EXIT_FAILURE


def _discard_stdout() -> None:
    """Redirect standard output to the null device, so that the flush at exit cannot fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _get_database_io_errors() -> tuple[type[Exception], ...]:
    """Return DuckDB's I/O error, as for a full spill directory, without importing DuckDB."""
    return (sys.modules["duckdb"].IOException,) if "duckdb" in sys.modules else ()


def _handle_interrupt(signal_number: int, frame: object) -> None:
    """Raise `KeyboardInterrupt`, and make a second Ctrl-C exit at once without raising inside the cleanup."""
    signal.signal(signal.SIGINT, lambda *_: os._exit(EXIT_INTERRUPTED))
    raise KeyboardInterrupt


def main() -> None:
    """Configure the process, run `sys.argv`, and exit."""
    # Custom methods in the working directory can be named as a _target_.
    sys.path.append(os.curdir)
    # Redirected output on Windows has a code page that lacks Å, ω and most users' names.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Imports make a million objects that stay alive. Garbage collection over them takes a quarter of a short command.
    gc.set_threshold(200_000)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A background job ignores it.
        signal.signal(signal.SIGINT, _handle_interrupt)
    try:
        status = run_command_line(sys.argv[1:])
        gc.freeze()
        sys.exit(status)
    except KeyboardInterrupt:
        show_cursor = "\033[?25h" if sys.stderr.isatty() else ""
        print(f"{show_cursor}harness: interrupted; what was finished is kept", file=sys.stderr)
        # Remove temporary files and locks, but do not wait for the workers: every write is atomic.
        atexit._run_exitfuncs()
        os._exit(EXIT_INTERRUPTED)
