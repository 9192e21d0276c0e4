"""The evaluate stage: the leaderboards, and the tables behind them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from harness.evaluation import leaderboards
from harness.evaluation.custom_queries import run_custom_queries
from harness.evaluation.dockq_accuracy import compute_dockq_tables
from harness.evaluation.per_target import Tables
from harness.evaluation.predictors import compute_predictor_tables
from harness.evaluation.protocol import Protocol
from harness.parallel import get_worker_count
from harness.pipeline.steps.results import UnitResults
from harness.store.cache import StoredStep, read_table
from harness.store.catalogue import group_files_by_table, open_tables
from harness.store.schemas import SCHEMAS

_SHARED_TABLES = ("targets", "target_facts", "models", "alignments", "labels", "score_definitions")
_METHOD_TABLES = (
    *_SHARED_TABLES,
    *("residue_labels", "interface_residue_labels", "problems"),
    *(name for name in SCHEMAS if name.endswith("predictions")),
)
_PREDICTOR_TABLES = (
    *_SHARED_TABLES,
    *("residue_labels", "geometry", "calibration", "chains", "ligands", "reference_selections", "native_chains"),
    *("chain_labels", "interface_labels", "ligand_labels", "target_selections", "listed_items", "training_homologs"),
)
_PREDICTOR_SETTINGS = ("resamples", "seed", "target_share", "test", "significance", "predictors_rank_by", "missing")
_STORED_PREFIX = "leaderboard_"


@dataclass(frozen=True)
class _ResidueCache:
    """Caches each method's residue measures, which are slow and do not depend on the other methods."""

    units: Sequence[UnitResults] = field(compare=False)

    def __call__(self, method: str, settings: object, compute_measures: Callable[[], Tables]) -> Tables:
        estimates = [
            step.select_tables(["residue_predictions"])
            for unit in self.units
            for (stage, name), step in unit.steps.items()
            if "residue_predictions" in step.checksums and (stage != "predict" or name == method)
        ]
        inputs = _MeasurementInputs(
            estimates, _select_tables(self.units, ["residue_labels"]), settings, compute_measures
        )
        # These are not tables of the run, so they are not added to its results.
        return _read_tables(
            UnitResults(self.units[-1].store, "").run_step("evaluate", "residues", _compute_residue_measures, inputs)
        )


@dataclass(frozen=True)
class _MeasurementInputs:
    estimates: Sequence[StoredStep]
    labels: Sequence[StoredStep]
    settings: object
    compute_measures: Callable[[], Tables] = field(compare=False)


def evaluate_run(
    run_results: UnitResults, units: Sequence[UnitResults], protocol: Protocol, skip_breakdowns: bool
) -> Tables:
    """Compute the run's tables. `skip_breakdowns` is ignored if there are custom queries, which may read them."""
    results, skip_breakdowns = [*units, run_results], skip_breakdowns and not protocol.queries
    steps = _select_tables(results, _METHOD_TABLES)
    inputs = steps, replace(protocol, queries={}), skip_breakdowns, _ResidueCache(results)
    tables = _read_tables(run_results.run_step("evaluate", "methods", _evaluate_methods, *inputs))
    settings = {name: getattr(protocol, name) for name in _PREDICTOR_SETTINGS}
    steps = _select_tables(results, _PREDICTOR_TABLES)
    tables |= _read_tables(
        run_results.run_step("evaluate", "predictors", _evaluate_predictors, steps, settings, skip_breakdowns)
    )
    if steps := _select_tables(results, ["dockq_estimates"]):
        inputs_of_dockq = steps + _select_tables(results, _SHARED_TABLES), protocol.resamples, protocol.seed
        tables |= _read_tables(run_results.run_step("evaluate", "dockq", _evaluate_dockq, *inputs_of_dockq))
    if steps := _select_tables(results, ["submissions"]):
        submissions = read_table("submissions", steps).drop_columns("target").to_pandas()
        tables["submissions"] = submissions.sort_values(["status", "date", "submission"], ignore_index=True)
    if protocol.queries:
        steps = _select_tables(results, [*SCHEMAS, *(_STORED_PREFIX + name for name in tables)])
        tables |= _read_tables(run_results.run_step("evaluate", "queries", _run_queries, steps, protocol.queries))
    return tables


def open_steps(steps: Sequence[StoredStep]) -> duckdb.DuckDBPyConnection:
    """Open a database with a view of each table of `steps`."""
    database = open_tables(group_files_by_table(steps))
    database.execute(f"set threads = {get_worker_count()}")
    return database


def _select_tables(units: Sequence[UnitResults], names: Sequence[str]) -> list[StoredStep]:
    return [step for unit in units for step in unit.select_tables(*names)]


def _evaluate_methods(
    steps: Sequence[StoredStep], protocol: Protocol, skip_breakdowns: bool, cache: _ResidueCache
) -> dict[str, pa.Table]:
    with open_steps(steps) as database:
        return _encode_tables(
            leaderboards.compute_leaderboards(database, protocol, skip_breakdowns=skip_breakdowns, get_or_compute=cache)
        )


def _evaluate_predictors(
    steps: Sequence[StoredStep], settings: Mapping[str, Any], skip_breakdowns: bool
) -> dict[str, pa.Table]:
    with open_steps(steps) as database:
        return _encode_tables(compute_predictor_tables(database, Protocol(**settings), skip_breakdowns))


def _evaluate_dockq(steps: Sequence[StoredStep], resample_count: int, seed: int) -> dict[str, pa.Table]:
    with open_steps(steps) as database:
        return _encode_tables(compute_dockq_tables(database, resample_count, seed))


def _run_queries(steps: Sequence[StoredStep], queries: Mapping[str, str]) -> dict[str, pa.Table]:
    files = group_files_by_table(steps)
    paths = [path for table_paths in files.values() for path in table_paths]
    return _encode_tables(run_custom_queries(open_tables(files), paths, queries))


def _compute_residue_measures(inputs: _MeasurementInputs) -> dict[str, pa.Table]:
    return _encode_tables(inputs.compute_measures())


def _encode_tables(tables: Tables) -> dict[str, pa.Table]:
    return {_STORED_PREFIX + name: pa.Table.from_pandas(table, preserve_index=False) for name, table in tables.items()}


def _read_tables(step: StoredStep) -> Tables:
    return {
        name.removeprefix(_STORED_PREFIX): pq.ParquetFile(step.get_table_path(name)).read().to_pandas()
        for name in step.checksums
    }
