"""The ingest stage for tables of precomputed scores."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from harness.errors import InputError
from harness.evaluation.protocol import Protocol
from harness.io.files import DiskFile
from harness.metrics.selection import BUILT_IN_SCORES
from harness.pipeline.steps.results import UnitResults
from harness.sources.base import ANY_SCORES, ScoreTables
from harness.sources.score_tables.importing import KNOWN_COLUMNS, import_scores
from harness.store import encoding
from harness.store.cache import StoredStep, read_table
from harness.store.rows import Rows
from harness.store.schemas import SCHEMAS

_METHOD_TABLES = [name for name in SCHEMAS if name.endswith("predictions")]


def ingest_tables(
    results: UnitResults, source: ScoreTables, other_units: Sequence[UnitResults], method_names: Collection[str]
) -> None:
    """Store score tables, with their target and model names normalized to those of `other_units`."""
    if method_names and not other_units and [role for role, _ in source.files] == [ANY_SCORES]:
        # Without structures, a method can only use the table's columns as features.
        source = replace(source, files=(("features", source.files[0][1]),))
    paths = [*(path for _, path in source.files), *(path for entry in source.submissions for path in entry)]
    reserved_methods = {*method_names, *get_imported_methods(other_units, _METHOD_TABLES)}
    steps = [step for unit in other_units for step in unit.get_steps()]
    # A frozen benchmark's custom labels must not be imported as methods. All its parts have the same columns.
    if labels_path := next((step.get_table_path("labels") for step in steps if "labels" in step.checksums), None):
        custom_labels = [name for name in pq.read_schema(labels_path).names if name not in SCHEMAS["labels"].names]
        source = replace(source, label_columns=(*source.label_columns, *custom_labels))

    known_tables = (
        [step for unit in other_units for step in unit.select_tables(*KNOWN_COLUMNS)] if other_units else None
    )
    # A table's path may name its method or target, so the paths are an input besides the contents.
    results.run_step("ingest", "tables", _import_tables, source, list(map(str, paths)), known_tables, reserved_methods)
    if name_conflicts := sorted(get_imported_methods([results]) & reserved_methods):
        raise InputError(f"the tables and the run both have a method named {name_conflicts[0]}; rename or remove one")


def _import_tables(
    source: ScoreTables, paths: Sequence[str], steps: Sequence[StoredStep] | None, reserved_methods: set[str]
) -> dict[str, Any]:
    rows = Rows()
    encoding.add_inputs(rows, None, (DiskFile(Path(path)) for path in paths))
    known_tables = (
        None if steps is None else {name: read_table(name, steps, columns) for name, columns in KNOWN_COLUMNS.items()}
    )
    return import_scores(source, known=known_tables, reserved_methods=reserved_methods) | rows.to_tables()


def apply_protocol(source: ScoreTables, protocol: Protocol) -> ScoreTables:
    """Mark the protocol's custom truths as label columns, and its scores with a declared direction as unbounded."""
    truths = protocol.truth, protocol.interface_truth, protocol.second_truth, protocol.second_interface_truth
    custom_truths = [name for name in truths if name and name not in BUILT_IN_SCORES]
    unbounded = *protocol.lower_is_better, *protocol.unbounded
    return replace(
        source,
        label_columns=(*source.label_columns, *custom_truths),
        unbounded=unbounded,
        keeps_failed_labels=protocol.failed_labels == "keep",
    )


def get_imported_methods(units: Sequence[UnitResults], table_names: Sequence[str] = ("predictions",)) -> set[str]:
    """Return the names of the methods whose estimates came with the data set."""
    tables = (unit.read_rows(name, ["method"]) for unit in units for name in table_names if unit.has_rows(name))
    return {method for table in tables for method in table["method"].unique().to_pylist()}
