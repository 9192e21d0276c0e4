"""Recording the files that a user's code reads, so that a cached result can depend on them.

An audit hook sees each `open` and directory listing of this process; `subprocess_files` covers its subprocesses.
"""

import hashlib
import os
import re
import stat
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from types import FrameType
from typing import Any

from harness.io.files import DiskFile, is_hidden, is_library_path
from harness.io.subprocess_files import SubprocessLog, find_named_files, get_modification_time
from harness.resources import PACKAGE_DIRECTORY

type Fingerprints = dict[str, str]
"""The result of `compute_fingerprint` by absolute path."""

_MISSING, _CHANGED = "missing", "changed while it was read"
_MAX_HASHED_BYTES = 100_000_000
_TIMESTAMP_RESOLUTION_NS = 2 * 10**9
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_LISTING_EVENTS = ("os.listdir", "os.scandir")
_EVENTS = frozenset({"open", "sqlite3.connect", "subprocess.Popen", "os.system", *_LISTING_EVENTS})
_IGNORED_DIRECTORIES = ("/dev/", "/proc/", "/sys/", f"{PACKAGE_DIRECTORY}{os.sep}")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_LIBRARY_CODE = re.compile(r"\.(py|pyc|pyi|so|pyd|pth)$|\.(dist|egg)-info")
_PIPELINE_MODULES = ("harness.pipeline.",)

_current_recording: ContextVar[Recording | None] = ContextVar("current_recording", default=None)
_is_in_hook: ContextVar[bool] = ContextVar("is_in_hook", default=False)
_lock = threading.Lock()
_active_recordings: list[Recording] = []
_original_python_path: str | None = None
_earlier_reads: dict[str, dict[str, Fingerprints]] = {}
"""By scope and path pattern. Code may keep a file's content in memory, so later calls depend on that file too."""


def compute_fingerprint(path: str) -> str:
    """Hash a file's content or a directory's names. Over 100 MB, use the size and modification time."""
    try:
        status = Path(path).stat()
        if stat.S_ISDIR(status.st_mode):
            names = sorted(name for name in os.listdir(path) if not is_hidden(name) and name != "__pycache__")  # noqa: PTH208
            return hashlib.sha256(repr(names).encode()).hexdigest()
    except OSError, ValueError:
        return _MISSING
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_HASHED_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}"
    # A second edit within one tick of the file system's clock would leave the same times.
    is_recent = time.time_ns() - status.st_ctime_ns < _TIMESTAMP_RESOLUTION_NS
    identity = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (_hash_file.__wrapped__ if is_recent else _hash_file)(path, identity)


@lru_cache(maxsize=65_536)
def _hash_file(path: str, identity: tuple[int, ...]) -> str:
    return DiskFile(Path(path)).compute_checksum()


class Recording:
    """The files that one call reads. A file that the call writes or deletes is no input of it."""

    def __init__(self, packages: frozenset[str], target: str, scope: str) -> None:
        self.packages, self.process_id = packages, os.getpid()
        self.scopes = {f"{scope} {package}" for package in packages}
        self.inputs: Fingerprints = {}
        """Set when the recording ends."""
        self._target_name = re.compile(rf"(?<![^\W_]){re.escape(target)}(?![^\W_])") if target else None
        self._reads: Fingerprints = {}
        self._writes = set[str]()
        self._named_files: dict[str, int | None] = {}

    def add_access(self, path: str, flags: int) -> None:
        """Record that the absolute `path` is about to be opened with the `flags` of `os.open`."""
        if not (dependency := _resolve_dependency(path)):
            return
        if flags & _WRITE_FLAGS:
            if dependency == path:
                self._writes.add(path)
        elif dependency not in self._reads:
            self._reads[dependency] = compute_fingerprint(dependency)

    def add_logged_accesses(self, log: SubprocessLog, offset: int = 0) -> None:
        """Record the accesses of subprocesses, from the byte `offset` of their log on."""
        for path, flags, modification_time in log.read(offset):
            current_modification_time = get_modification_time(path)
            if modification_time is not None and current_modification_time is None:
                continue
            self.add_access(path, flags)
            if modification_time != current_modification_time and path in self._reads and Path(path).is_file():
                self._reads[path] = _CHANGED

    def add_named_files(self, paths: set[str]) -> None:
        """Record files that a program may read. Those that change before the recording ends are its outputs."""
        for path in paths:
            self._named_files.setdefault(path, get_modification_time(path))

    def group_reads(self) -> dict[str, Fingerprints]:
        """Group the reads so far by pattern: the path, cut after the target's name if it has that."""
        groups: dict[str, Fingerprints] = {}
        for path, fingerprint in self._reads.copy().items():
            if path not in self._writes and (fingerprint == _MISSING or os.path.lexists(path)):
                match = self._target_name and self._target_name.search(path)
                groups.setdefault(path[: match.start()] + "\0" if match else path, {})[path] = fingerprint
        return groups

    def finish(self) -> None:
        """Set `inputs`. This target's files replace those of the same pattern that other targets read."""
        for path, modification_time in self._named_files.items():
            if get_modification_time(path) == modification_time:
                self.add_access(path, os.O_RDONLY)
        reads = self.group_reads()
        with _lock:
            groups: dict[str, Fingerprints] = {}
            for scope in self.scopes:
                groups |= _earlier_reads.setdefault(scope, {})
                _earlier_reads[scope] |= reads
            for other in _active_recordings:
                if other is not self and other.scopes & self.scopes:
                    groups |= other.group_reads()
        self.inputs = {
            path: fingerprint
            for group in (groups | reads).values()
            for path, fingerprint in group.items()
            if path not in self._writes
        }


@contextmanager
def record_opened_files(packages: frozenset[str], target: str = "", scope: str = "") -> Iterator[Recording]:
    """Record what the user's code reads inside the block; with no `packages`, only what `trace_program` reports.

    `packages` are the top-level packages of that code, and `target` is the name that per-target files may have in their
    paths. The inputs include what earlier recordings of the same `scope` and package read in this process.
    """
    recording = Recording(packages, target, scope)
    with _activate_recording(recording):
        log_offset = _get_shared_log().path.stat().st_size if packages else 0
        token = _current_recording.set(recording)
        try:
            yield recording
        finally:
            _current_recording.reset(token)
            with _suspend_hook():
                if packages:
                    recording.add_logged_accesses(_get_shared_log(), log_offset)
                recording.finish()


@contextmanager
def trace_program(
    command_arguments: Sequence[str], working_directory: Path, variables: Mapping[str, str]
) -> Iterator[Mapping[str, str]]:
    """Add what a program reads inside the block to the current recording.

    Yields the environment to run it with: the inherited one, updated with `variables`.
    """
    recording = _current_recording.get()
    if recording is None:
        yield {**os.environ, **variables}
        return
    with _suspend_hook():
        # The arguments themselves are settings, whose files are in the cache key already.
        argument_paths = {str((working_directory / word).absolute()) for word in command_arguments}
        recording.add_named_files(find_named_files(command_arguments, working_directory) - argument_paths)
        log = SubprocessLog()
    with _lock:
        python_path = _original_python_path if _active_recordings else os.environ.get("PYTHONPATH")
        environment = {**os.environ, **variables}
        environment["PYTHONPATH"] = log.extend_python_path(variables.get("PYTHONPATH", python_path))
    try:
        yield environment
    finally:
        with _suspend_hook(), log.directory:
            recording.add_logged_accesses(log)


@contextmanager
def _activate_recording(recording: Recording) -> Iterator[None]:
    """Make a recording of user code visible to other threads, and trace new Python subprocesses."""
    global _original_python_path
    if not recording.packages:
        yield
        return
    with _lock:
        _install_hook()
        if not _active_recordings:
            _original_python_path = os.environ.get("PYTHONPATH")
            os.environ["PYTHONPATH"] = _get_shared_log().extend_python_path(_original_python_path)
        _active_recordings.append(recording)
    try:
        yield
    finally:
        with _lock:
            _active_recordings.remove(recording)
            if not _active_recordings:
                os.environ.pop("PYTHONPATH", None)
                if _original_python_path is not None:
                    os.environ["PYTHONPATH"] = _original_python_path


_get_shared_log = cache(SubprocessLog)


@cache
def _install_hook() -> None:
    sys.addaudithook(_handle_audit_event)


@contextmanager
def _suspend_hook() -> Iterator[None]:
    token = _is_in_hook.set(True)
    try:
        yield
    finally:
        _is_in_hook.reset(token)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _active_recordings or _is_in_hook.get() or isinstance(arguments[0], int):
        return
    caller = sys._getframe().f_back
    if event in _LISTING_EVENTS and caller and "importlib" in caller.f_globals.get("__name__", ""):
        return
    # A thread that the user's code started has no context, so it counts for every recording.
    current = _current_recording.get()
    recordings = [current] if current else _active_recordings.copy()
    if not _is_user_call(caller, {package for recording in recordings for package in recording.packages}):
        return
    # An argument of a wrong type fails in the audited call itself, with the right message.
    with _suspend_hook(), suppress(TypeError):
        for recording in recordings:
            _record_event(recording, event, arguments)


def _record_event(recording: Recording, event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("subprocess.Popen", "os.system"):
        command, directory = (arguments[1], arguments[2]) if event == "subprocess.Popen" else (arguments[0], None)
        command_arguments = list(map(os.fsdecode, [command] if isinstance(command, str | bytes) else command))
        recording.add_named_files(find_named_files(command_arguments, Path(os.fsdecode(directory or os.curdir))))
        return
    path = os.path.abspath(os.fsdecode(arguments[0] or os.curdir))  # noqa: PTH100 - resolving would hide a new link
    flags = arguments[2] if event == "open" else os.O_RDONLY
    if recording.process_id == os.getpid():
        recording.add_access(path, flags)
    else:  # A forked child.
        _get_shared_log().append((path, flags, get_modification_time(path)))


def _is_user_call(frame: FrameType | None, packages: set[str]) -> bool:
    """Check whether the stack has user code inside the pipeline's frames, or has no frame of this package."""
    has_harness_frame = False
    while frame:
        module, file = frame.f_globals.get("__name__") or "", frame.f_code.co_filename
        if module.startswith(_PIPELINE_MODULES):
            return False
        package = module.partition(".")[0]
        if package == "harness":
            has_harness_frame = True
        elif package in packages or not (package in sys.stdlib_module_names or is_library_path(Path(file))):
            return True
        frame = frame.f_back
    return not has_harness_frame


def _resolve_dependency(path: str) -> str | None:
    """Return the file that an access to `path` depends on; None for devices and for library code."""
    file = Path(path)
    if is_library_path(file):
        if _LIBRARY_CODE.search(path) or not file.suffix:
            return None
    elif path.startswith(_STANDARD_LIBRARY):
        return None
    if path.startswith(_IGNORED_DIRECTORIES):
        return None
    if file.parent.name == "__pycache__":
        return str(file.parents[1] / f"{file.name.partition('.')[0]}.py") if file.suffix == ".pyc" else None
    return path
