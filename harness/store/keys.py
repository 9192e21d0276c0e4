"""Cache keys: the content of a result's inputs, its settings and its code."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import Any

import numpy as np

from harness import limits
from harness.errors import prefix_errors
from harness.io.files import DiskFile, is_hidden, list_files_recursively
from harness.io.outputs import OUTPUT_MANIFEST
from harness.store.code import compute_code_version, compute_script_version, get_target_version


def compute_cache_key(*parts: Any) -> str:
    """Hash plain data, files by content, dataclasses by their `compare=True` fields, and any `get_cache_key()`."""
    return hashlib.sha256(json.dumps(_to_json_value(parts), sort_keys=True).encode()).hexdigest()[:32]


def _to_json_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes | np.ndarray | np.generic):
        return hashlib.sha256(value if isinstance(value, bytes) else value.tobytes()).hexdigest()
    if isinstance(value, Path):
        return [file.compute_checksum() for file in list_files_recursively(value)]
    if hasattr(value, "get_cache_key"):
        return _to_json_value(value.get_cache_key())
    if callable(getattr(value, "compute_checksum", None)):
        return [value.name, value.compute_checksum()]
    if dataclasses.is_dataclass(value):
        return {
            field.name: _to_json_value(getattr(value, field.name))
            for field in dataclasses.fields(value)
            if field.compare
        }
    if isinstance(value, Mapping):
        return {str(name): _to_json_value(entry) for name, entry in value.items()}
    return [_to_json_value(entry) for entry in (sorted(value) if isinstance(value, set | frozenset) else value)]


def compute_settings_key(settings: Any) -> str:
    """Hash settings or an object built from them, with each file that they name and the code of each class."""
    return compute_cache_key(_expand_dependencies(settings))


def _get_public_attributes(instance: object) -> dict[str, Any]:
    return {name: value for name, value in vars(instance).items() if not name.startswith("_")}


def _expand_dependencies(value: Any) -> Any:
    if isinstance(value, str | Path):
        # A command's argument may be --option=FILE.
        return [str(value), *map(_fingerprint_path, dict.fromkeys([str(value), str(value).partition("=")[2]]))]
    if isinstance(value, Mapping):
        entries = {name: _expand_dependencies(entry) for name, entry in value.items()}
        if isinstance(target := value.get("_target_"), str):
            entries["_target_"] = [target, get_target_version(target)]
        return entries
    if isinstance(value, list | tuple):
        return [_expand_dependencies(entry) for entry in value]
    if value is None or isinstance(value, int | float | bytes | set | frozenset | np.ndarray | np.generic):
        return value
    is_plain = dataclasses.is_dataclass(value) or hasattr(value, "needs")
    return [
        compute_class_version(type(value)),
        _expand_dependencies(_get_public_attributes(value)) if is_plain else None,
    ]


def _fingerprint_path(text: str) -> object:
    """Fingerprint a file by its content. A directory may be large, so use the sizes and mtimes of its files."""
    path = os.path.expanduser(text)  # noqa: PTH111 - Path raises on text that is no path
    if os.path.isfile(path):  # noqa: PTH113
        return compute_script_version(Path(path)) if path.endswith(".py") else DiskFile(Path(path)).compute_checksum()
    if not os.path.isdir(path):  # noqa: PTH112
        return None
    stats = list(islice(_iter_file_stats(path), limits.DIRECTORY_FILES.maximum + 1))
    with prefix_errors(text):
        limits.DIRECTORY_FILES.check_value(len(stats))
    return compute_cache_key(json.dumps(sorted(stats)))


def _iter_file_stats(root: str) -> Iterator[tuple[str, int, int]]:
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = sorted(name for name in subdirectories if not is_hidden(name) and name != "__pycache__")
        # Skip output directories and stores, which would change the key on every run.
        if {OUTPUT_MANIFEST, "format.json"} & set(names):
            subdirectories.clear()
            continue
        prefix = Path(directory).relative_to(root).as_posix()
        for name in names:
            with suppress(FileNotFoundError):  # A broken link has no content.
                if not is_hidden(name) and S_ISREG((status := Path(directory, name).stat()).st_mode):
                    yield f"{prefix}/{name}", status.st_size, status.st_mtime_ns


def compute_class_version(cls: type) -> list[str]:
    """Return the name of `cls`, and a hash of the code that it and its bases can run."""
    modules = dict.fromkeys(base.__module__ for base in cls.__mro__ if base.__module__ not in ("abc", "builtins"))
    return [cls.__qualname__, compute_code_version(*modules)]
