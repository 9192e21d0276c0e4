"""Compiling with numba: `kernel` for what Python calls, and `helper` for what only kernels call.

The cache classes extend private parts of numba, so pyproject.toml bounds its version.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from harness.progress import log

_PACKAGE = Path(__file__).parent
PRECOMPILED_DIRECTORY = _PACKAGE / "precompiled"
"""The kernels that the build compiled for its processor. On another one their file names do not match."""
_IMPORT = re.compile(r"^from harness([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` on first use, cache it on disk, and run it without the GIL. `options` go to numba."""
    if function is None:
        return partial(kernel, **options)
    dispatcher = njit(function, nogil=True, no_cfunc_wrapper=True, **options)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` into the kernels that call it, which is faster than a kernel. Python can still call it."""
    register = register_jitable(no_cfunc_wrapper=True, **options)
    return register if function is None else register(function)


def compile_to_file(dispatcher: Any, signature: tuple[Any, ...]) -> Path:
    """Compile a kernel for the numba types `signature` unless it is cached, and return the file that holds it."""
    dispatcher.compile(signature)
    kernel_cache = dispatcher._cache
    return Path(kernel_cache._cache_file.find_file(kernel_cache._index_key(signature, dispatcher.targetctx.codegen())))


class _VersionedCacheFile(IndexDataCacheFile):
    """One cache file per kernel version. Numba's shared index has a race when two processes compile at once."""

    source_path: Path

    def _compute_file_name(self, key: object) -> str:
        # Numba checks only the kernel's source file, and would run stale code after a change to a helper or a constant.
        version = repr((key, self._version, _hash_sources(self.source_path)))
        return str(self._data_name(int.from_bytes(hashlib.sha256(version.encode()).digest()[:8])))

    def find_file(self, key: object) -> Path:
        name = self._compute_file_name(key)
        return path if (path := PRECOMPILED_DIRECTORY / name).exists() else Path(self._data_path(name))

    def load(self, key: object) -> Any:
        with suppress(OSError):
            return self._load_data(self.find_file(key))

    def save(self, key: object, data: object) -> None:
        name = self._compute_file_name(key)
        try:
            self._save_data(name, data)
        except OSError as error:
            error.filename = error.filename or self._data_path(name)
            raise


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _VersionedCacheFile
        self._cache_file.source_path = Path(function.__code__.co_filename)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base method first imports numba's compiler and SciPy, which takes a third of a short command.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _hash_sources(path: Path) -> str:
    """Hash the module at `path` and the modules of this package that it imports, at any depth."""
    paths = [path]
    for importer in paths:
        paths += [imported_path for imported_path in _find_imported_paths(importer) if imported_path not in paths]
    return hashlib.sha256(b"".join(source.read_bytes() for source in paths)).hexdigest()


@cache
def _find_imported_paths(path: Path) -> list[Path]:
    """Find the files behind the top-level `from harness... import` statements. Parsing would slow every start."""
    paths = []
    for module, names in _IMPORT.findall(path.read_text(encoding="utf-8")):
        base = _PACKAGE.joinpath(*module.split("."))
        paths += (
            [base / f"{name}.py" for name in re.findall(r"\w+", names)] if base.is_dir() else [base.with_suffix(".py")]
        )
    return [path for path in dict.fromkeys(paths) if path.is_file()]


class _CompilationListener(event.Listener):
    has_logged = False

    def on_start(self, start_event: Any) -> None:
        if not self.has_logged:
            self.has_logged = True
            log.info("compiling kernels for this processor; this takes under a minute, and only the first time")

    def on_end(self, end_event: Any) -> None:
        pass


def log_compilation() -> AbstractContextManager[Any]:
    """Return a context manager that logs the first compilation, to explain why the first run is slow."""
    return event.install_listener("numba:compile", _CompilationListener())
