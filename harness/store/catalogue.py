"""The catalogue of a run: the stored files of each table, and the run's settings."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from harness.errors import InputError
from harness.store.cache import FORMAT_VERSION, StoredStep, check_version
from harness.store.database import connect_database, quote_identifier, quote_literal, quote_path
from harness.store.migrations import format_1
from harness.store.migrations.class_paths import migrate_class_paths
from harness.store.schemas import SCHEMAS

CATALOGUE_FILE = "catalogue.json"
Files = Mapping[str, Sequence[Path]]
"""Each table's Parquet files."""


@dataclass(frozen=True)
class Catalogue:
    """The content of a run's catalogue.json."""

    out: Path
    version: int
    stages: dict[str, dict[str, list[str]]]  # stage: table: its files, relative to `out`
    settings: dict[str, Any]
    working_directory: str  # the run's working directory, which its relative paths start from

    @property
    def provenance(self) -> dict[str, Any]:
        """The run's provenance.json; empty if it is absent or damaged."""
        try:
            return dict(json.loads((self.out / "leaderboards" / "provenance.json").read_bytes()))
        except OSError, ValueError, TypeError:
            return {}

    @property
    def files(self) -> Files:
        files: dict[str, list[Path]] = {}
        for tables in self.stages.values():
            for table, paths in tables.items():
                files.setdefault(table, []).extend(self.out / path for path in paths)
        return files


def group_files_by_table(steps: Iterable[StoredStep]) -> Files:
    """Group the Parquet files of `steps` by table, without the table `files`."""
    files: dict[str, list[Path]] = {}
    for step in steps:
        for table in step.checksums:
            if table != "files":
                files.setdefault(table, []).append(step.get_table_path(table))
    return files


def read_catalogue(out: Path) -> Catalogue | None:
    """Read the catalogue in the output directory `out`; None if there is none."""
    if not out.is_dir() or not (version := check_version(out / CATALOGUE_FILE)):
        return None
    content = json.loads((out / CATALOGUE_FILE).read_bytes())
    if not isinstance(content.get("stages"), dict):
        raise InputError(
            f"{out / CATALOGUE_FILE} is damaged, or is not this program's; move it, or choose another directory"
        )
    settings = content.get("settings", {}) if version > 1 else format_1.recover_settings(out, content["stages"])
    return Catalogue(out, version, content["stages"], migrate_class_paths(settings), content.get("folder", os.curdir))


def serialize_catalogue(out: Path, stages: Mapping[str, Sequence[StoredStep]], settings: Mapping[str, Any]) -> str:
    """Serialize the catalogue of `stages`. An earlier run's other stages are retained if these are unchanged."""
    root = out.resolve()
    stage_files = {
        stage: {
            table: [_get_relative_path(root, path) for path in paths]
            for table, paths in group_files_by_table(steps).items()
        }
        for stage, steps in stages.items()
    }
    previous = read_catalogue(out)
    if previous and all(previous.stages.get(stage) == tables for stage, tables in stage_files.items()):
        stage_files = previous.stages
    content = {"format": FORMAT_VERSION, "settings": settings, "folder": str(Path.cwd()), "stages": stage_files}
    return json.dumps(content, indent=1)


def _get_relative_path(root: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path, root)).as_posix()
    except ValueError:  # On Windows no relative path leads to another drive.
        return path.as_posix()


def open_run(out: Path, targets: Sequence[str] | None = None) -> duckdb.DuckDBPyConnection:
    """Open a database with a view for each table of the run in `out`, restricted to `targets` if given."""
    catalogue = read_catalogue(out)
    if catalogue is None:
        raise InputError(f"{out} is not the output directory of a run: it has no {CATALOGUE_FILE}")
    try:
        # DuckDB opens only a table's first file until a query reads it.
        for paths in catalogue.files.values():
            for path in paths:
                path.stat()
        return open_tables(catalogue.files, targets, catalogue.version)
    except (duckdb.Error, OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"a stored file of {out} is missing or damaged; running the command again rebuilds it"
        ) from None


def open_tables(
    files: Files, targets: Sequence[str] | None = None, version: int = FORMAT_VERSION
) -> duckdb.DuckDBPyConnection:
    """Open a database with a view for each table in `files`, and an empty table for each other schema."""
    database = connect_database()
    for table, paths in files.items():
        path_list = ", ".join(map(quote_path, paths))
        may_lack_columns = version == 1 or table in (
            "domains",
            "structures",
            "labels",
            "natives",
            "other_natives",
            "interface_labels",
            "interface_residue_labels",
        )
        added_sql = format_1.build_missing_columns_sql(table, paths[0]) if may_lack_columns else ""
        scan = f"select *{added_sql} from read_parquet([{path_list}], hive_partitioning = false)"
        if targets and table in SCHEMAS and "target" in SCHEMAS[table].names:
            scan += f" where target in ({', '.join(map(quote_literal, targets))})"
        database.execute(f"create view {quote_identifier(table)} as {scan}")
    derived_tables = {
        name: query for name, query in format_1.DERIVED_TABLES.items() if version == 1 and name not in files
    }
    for table in SCHEMAS.keys() - files.keys() - derived_tables.keys():
        database.register(table, SCHEMAS[table].empty_table())
    for table, query in derived_tables.items():
        database.execute(f"create view {table} as {query}")
    return database
