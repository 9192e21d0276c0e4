"""Copying a run's tables into a frozen benchmark, and reading them back."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import limits
from harness.errors import InputError
from harness.store.cache import write_table
from harness.store.database import connect_database, quote_identifier, quote_literal, quote_path, summarize_error
from harness.store.schemas import ARRAY, BYTES, LABEL_TABLES, SCHEMAS, get_sql_type

AUXILIARY_TABLES = ("distograms", "alignments", "profiles", "reference_models", "aligned_errors")
INPUT_TABLES = (
    *("targets", "target_facts", "folds", "chains", "domains"),
    *("models", "model_chains", "model_sequences", "structures", "extra_atoms", "ligands", "pair_confidence"),
    *AUXILIARY_TABLES,
)
"""The inputs of a method. `blinding.BLIND_COLUMNS` lists the part of them that a blind benchmark holds."""
RESULT_TABLES = (
    *("natives", "labels", "chain_labels", "interface_labels", "residue_labels"),
    *("native_ligands", "ligand_labels"),
    *("native_chains", "target_selections", "listed_items", "training_homologs"),
    *("superpositions", "geometry", "differences", "segments", "calibration"),
    *(
        "other_natives",
        "reference_selections",
        "score_definitions",
        "submissions",
        "interface_residue_labels",
        "interface_residue_predictions",
    ),
    *("predictions", "residue_predictions", "selection_predictions", "dockq_estimates", "inputs", "problems", "notes"),
)
_RESIDUES_PER_PART = 50_000
_COLUMNS_WITH_PATHS = ("file", "native", "item", "status", "reason", "note", "basis")
_ABSOLUTE_DIRECTORY = r"""(^|[\s'"(\[=])(?:[A-Za-z]:)?[/\\]+(?:(?:[^/\\\s.:]+ +)*[^/\\\s]+[/\\]+)+"""
"""An absolute path up to its last separator, after a delimiter in group 1. A space after `.` or `:` ends it."""


def remove_directories(text: str) -> str:
    """Shorten each absolute path in `text` to its file name.

    >>> remove_directories("both /home/a b/x.pdb and C:/data/y.pdb predict T1/m1")
    'both x.pdb and y.pdb predict T1/m1'
    """
    return re.sub(_ABSOLUTE_DIRECTORY, r"\1", text)


def copy_table(database: duckdb.DuckDBPyConnection, table: str, query: str, path: Path) -> str:
    """Write the rows of `query` as the Parquet file of `table`, without absolute paths. Returns the file's checksum."""
    has_arrays = any(field.type in (ARRAY, BYTES) for field in SCHEMAS[table])
    cells = [
        f"regexp_replace({name}, {quote_literal(_ABSOLUTE_DIRECTORY)}, '\\1', 'g') as {name}"
        for name in _COLUMNS_WITH_PATHS
        if name in SCHEMAS[table].names
    ]
    if table == "models":
        # The predictors' tables read CAMEO's model number from this part of the path.
        query = rf"select * replace (regexp_replace(file, '^.*(/model-\d+\.[\w.]+/)', '.\1') as file) from ({query})"
    if cells:
        query = f"select * replace ({', '.join(cells)}) from ({query})"
    return write_table(path, database.sql(query).to_arrow_reader(256 if has_arrays else 500_000))


def partition_targets(database: duckdb.DuckDBPyConnection) -> list[list[str]]:
    """Partition the targets into [first, last] ranges: a large pool alone, and small pools by the hundred."""
    sizes_query = """
        select target, sum(residue_count) from (
            select target, len(bfactors) as residue_count from structures
            union all select target, 0 from (select target from targets union select target from models)
        ) where target is not null group by all order by all"""
    parts, part_size = list[list[str]](), np.inf
    for target, residue_count in database.sql(sizes_query).fetchall():
        if part_size >= _RESIDUES_PER_PART:
            parts, part_size = [*parts, [target, target]], 0
        parts[-1][1], part_size = target, part_size + residue_count
    return parts


@contextmanager
def open_frozen_tables(files: Mapping[str, Path]) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open each stored table as a view with the columns and types of `SCHEMAS`, whatever those of `files` are."""
    try:
        with connect_database() as database:
            for table, schema in SCHEMAS.items():
                database.register(f"empty_{table}", schema.empty_table())
                rows = _build_conforming_query(table, files[table]) if table in files else f"from empty_{table}"
                database.execute(f"create view {table} as {rows}")
            yield database
    except (duckdb.Error, pa.ArrowException) as error:
        raise InputError(f"a table of the frozen file cannot be read: {summarize_error(error)}") from None


def _build_conforming_query(table: str, path: Path) -> str:
    file = pq.ParquetFile(path)
    limits.ARCHIVE_BYTES.check_value(
        sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    )
    stored_columns = file.schema_arrow.names
    cells = [
        f"{field.name if field.name in stored_columns else 'null'}::{get_sql_type(field)} as {field.name}"
        for field in SCHEMAS[table]
    ]
    custom_labels = [
        quote_identifier(name)
        for name in stored_columns
        if table in LABEL_TABLES.values() and name not in SCHEMAS[table].names
    ]
    cells += [f"{name}::double as {name}" for name in custom_labels]
    return f"select {', '.join(cells)} from read_parquet({quote_path(path)}, hive_partitioning = false)"


def read_target_range(
    files: Mapping[str, Path],
    tables: Collection[str],
    target_range: tuple[str, str],
    include_null_target: bool,
    requested_targets: Collection[str] | None,
) -> dict[str, pa.Table]:
    """Read the rows of the targets in the inclusive `target_range`, and optionally those whose target is NULL."""
    condition = "target between $first and $last"
    condition += " and ($requested is null or list_contains($requested::varchar[], target))"
    parameters = {
        "first": target_range[0],
        "last": target_range[1],
        "requested": None if requested_targets is None else list(requested_targets),
    }
    null_condition = " or target is null" if include_null_target else ""
    with open_frozen_tables(files) as database:
        rows_by_table = {
            table: database.sql(f"from {table} where ({condition}){null_condition}", params=parameters).to_arrow_table()
            for table in tables
            if table in files
        }
    return {table: _cast_to_schema(table, rows) for table, rows in rows_by_table.items() if len(rows)}


def _cast_to_schema(table: str, rows: pa.Table) -> pa.Table:
    return rows.cast(pa.schema([*SCHEMAS[table], *list(rows.schema)[len(SCHEMAS[table]) :]]))
