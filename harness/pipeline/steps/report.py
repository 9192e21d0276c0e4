"""The report stage: the leaderboards' figures, and report.html."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import duckdb
import pandas as pd
import pyarrow.parquet as pq

from harness.io.outputs import OutputDirectory
from harness.pipeline.steps.results import ParallelMap, UnitResults
from harness.progress import track_progress
from harness.protein.confidence import BfactorUnits
from harness.report import details, figures, page, summary
from harness.store.cache import Content, StoredStep, encode_files, read_files
from harness.store.catalogue import group_files_by_table

_MAX_DETAILED_TARGETS = 5000


@dataclass(frozen=True)
class _Leaderboards:
    steps: Sequence[StoredStep]
    table_names: Sequence[str]
    tables: Mapping[str, pd.DataFrame] = field(compare=False)  # decoded from `steps`


def write_figures(
    writer: OutputDirectory, run_results: UnitResults, tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any]
) -> None:
    """Write the figures of `tables`, which are results of the run's evaluate stage."""
    leaderboards = _Leaderboards(run_results.get_steps("evaluate"), sorted(tables), tables)
    figure_step = run_results.run_step("report", "figures", _draw_figures, leaderboards, provenance)
    writer.write({f"leaderboards/{name}": content for name, content in read_files([figure_step])})


def write_report(
    writer: OutputDirectory,
    units: Sequence[UnitResults],
    database: duckdb.DuckDBPyConnection,
    tables: Mapping[str, pd.DataFrame],
    provenance: Mapping[str, Any],
    parallel_map: ParallelMap,
) -> None:
    """Write report.html."""
    # Estimates from a table may refer to any unit's targets. These are copies, since the units change below.
    shared_units = [
        replace(unit, steps=dict(unit.steps))
        for unit in units
        if unit.has_rows("residue_predictions") and not unit.select_tables("targets", "folds")
    ]
    detailed_units, steps, target_count = list(filter(_has_details, units)), [], 0
    detail_steps = parallel_map(partial(_store_details, shared_units, provenance["bfactor"]), detailed_units)
    for unit, step in zip(
        detailed_units, track_progress(detail_steps, "writing the report", len(detailed_units)), strict=True
    ):
        unit.steps["report", "details"] = step
        steps.append(step)
        if (
            target_count := target_count + pq.read_metadata(step.get_table_path("files")).num_rows
        ) >= _MAX_DETAILED_TARGETS:
            break
    total_bytes = sum(step.get_table_path("files").stat().st_size for step in steps)
    page.write_page(writer, summary.build_run_summary(database, tables, provenance), read_files(steps), total_bytes)


def _draw_figures(leaderboards: _Leaderboards, provenance: Mapping[str, Any]) -> Mapping[str, Content]:
    return encode_files(figures.draw_figures(leaderboards.tables, provenance).items())


def _has_details(unit: UnitResults) -> bool:
    """Check whether `unit` has residue labels, or is unlabelled and has estimates for model selection."""
    is_unlabelled = unit.has_rows("structures") and unit.has_rows("predictions") and not unit.has_rows("labels")
    return unit.has_rows("residue_labels") or is_unlabelled


def _store_details(shared_units: Sequence[UnitResults], bfactor: BfactorUnits, unit: UnitResults) -> StoredStep:
    other_units = [other for other in shared_units if other.get_steps("ingest") != unit.get_steps("ingest")]
    estimates = [step for other in other_units for step in other.select_tables("residue_predictions")]
    return unit.run_step("report", "details", _encode_details, unit.select_tables(*details.TABLES) + estimates, bfactor)


def _encode_details(steps: Sequence[StoredStep], bfactor: BfactorUnits) -> Mapping[str, Content]:
    return encode_files(details.iterate_target_details(group_files_by_table(steps), bfactor))
