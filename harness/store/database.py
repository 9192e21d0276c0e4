"""DuckDB connections, and SQL quoting of user input."""

import os
import re
import uuid
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from harness.errors import InputError

_settings: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def validate_memory_limit(limit: object) -> str | None:
    """Validate the setting `memory`, and return it as text; None if it is not set."""
    if limit is not None and not re.fullmatch(r"\d+(\.\d+)? ?[KMGT]i?B", str(limit), re.IGNORECASE):
        raise InputError(f"memory must be a size with its unit, such as 8GB, got {limit!r}")
    return None if limit is None else str(limit)


def set_memory_limit(limit: str | None) -> None:
    """Set the memory limit of later connections, above which they spill to disk. None is DuckDB's default, 80%."""
    _settings.pop("memory_limit", None)
    _settings.update({"memory_limit": limit} if limit else {})


@cache
def get_spill_directory(process_id: int) -> TemporaryDirectory[str]:
    """Get the temporary directory of the process `process_id`, which is created on first use."""
    return TemporaryDirectory(prefix="harness-")


def connect_database() -> duckdb.DuckDBPyConnection:
    """Open an in-memory database that loads no extensions from the network, and spills to a temporary directory."""
    spill_directory = Path(get_spill_directory(os.getpid()).name, uuid.uuid4().hex)
    return duckdb.connect(config=_settings | {"temp_directory": str(spill_directory)})


def quote_identifier(name: str) -> str:
    """Quote `name` as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def quote_literal(text: object) -> str:
    """Quote `text` as an SQL string, for statements that take no parameters, such as CREATE VIEW."""
    return "'" + str(text).replace("'", "''") + "'"


def quote_path(path: Path) -> str:
    """Quote `path` with its wildcards escaped. DuckDB reads any path as a glob, and a glob's backslash as a slash."""
    escaped, wildcard_count = re.subn(r"[\[*?]", r"[\g<0>]", path.resolve().as_posix())
    if wildcard_count and "\\" in escaped:
        raise InputError(f"{path}: DuckDB cannot read a path with both a backslash and one of [ * ?; rename it")
    return quote_literal(escaped)


def summarize_error(error: Exception) -> str:
    """Return the first paragraph of the message of `error` as one line of at most 400 characters."""
    return " ".join(str(error).split("\n\n")[0].split())[:400]
