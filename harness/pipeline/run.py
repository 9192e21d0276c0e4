"""Execution of the stages in order."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from harness.errors import InputError
from harness.io.outputs import lock_directory
from harness.parallel import set_workers
from harness.pipeline import outputs, summary
from harness.pipeline.executors import map_in_order
from harness.pipeline.plan import Plan
from harness.pipeline.steps.distances import store_distances
from harness.pipeline.steps.evaluate import evaluate_run, open_steps
from harness.pipeline.steps.features import store_features
from harness.pipeline.steps.ingest import ingest_target
from harness.pipeline.steps.ingest_frozen import ingest_frozen
from harness.pipeline.steps.ingest_records import ingest_records
from harness.pipeline.steps.ingest_tables import apply_protocol, get_imported_methods, ingest_tables
from harness.pipeline.steps.label import label_unit
from harness.pipeline.steps.predict import NamedMethod, predict_unit
from harness.pipeline.steps.report import write_figures, write_report
from harness.pipeline.steps.results import STAGES, ParallelMap, UnitResults
from harness.pipeline.steps.select import apply_selection, store_selection_inputs
from harness.pipeline.steps.stored import StoredUnit
from harness.pipeline.steps.train import attach_weights
from harness.pretrained.caching import CachedPredictor
from harness.progress import log, track_progress
from harness.report.layout import MAIN_TABLES
from harness.report.page import REPORT_FILE
from harness.sources.base import FrozenPart, Problem, ProteinNetRecords, ScoreTables, Unit
from harness.store.cache import Store
from harness.store.catalogue import read_catalogue
from harness.store.database import set_memory_limit
from harness.store.rows import Rows
from harness.store.scores import encode_scores
from harness.target.files import TargetFiles
from harness.target.loading import ModelFiles, TargetSettings, load_target


@dataclass(frozen=True)
class RunSummary:
    """The tables, diagnostics and status of a finished run."""

    tables: dict[str, pd.DataFrame]  # the leaderboards and the tables behind them
    problems: pd.DataFrame
    notes: pd.DataFrame
    provenance: dict[str, Any]
    counts: dict[str, int]  # valid targets and models; results computed and reused
    failure: str  # why the run has no leaderboard; empty on success
    is_recorded: bool  # False if it failed, and so left a previous run's catalogue and tables unchanged


@dataclass(frozen=True)
class PreparedUnit:
    """A unit as it is sent between the workers and the main process. Contains no coordinates."""

    results: UnitResults
    source: TargetFiles | None

    def open_unit(self, settings: TargetSettings, predictor: CachedPredictor) -> StoredUnit:
        return StoredUnit(self.results, self.source, settings, predictor)


def run_stages(plan: Plan, last_stage: str = "report", minimal_output: bool = False) -> RunSummary:
    """Run every uncached stage up to `last_stage`. `minimal_output`, for a sweep's variants, writes only CSV."""
    with start_workers(plan) as parallel_map:
        return _execute_stages(plan, STAGES[: STAGES.index(last_stage) + 1], parallel_map, minimal_output)


@contextmanager
def start_workers(plan: Plan) -> Iterator[ParallelMap]:
    """Apply the plan's limits on cores and memory, and yield a `map` that runs on its executor."""
    set_workers(plan.workers)
    set_memory_limit(plan.memory)
    # The last digits of a matrix product depend on the thread count, which must not differ between workers or machines.
    with (
        threadpool_limits(1 if plan.is_built_in else None, "blas"),
        plan.executor.start_workers() as (submit, max_pending),
    ):
        yield partial(map_in_order, submit, max_pending)


def _execute_stages(plan: Plan, stages: Sequence[str], parallel_map: ParallelMap, minimal_output: bool) -> RunSummary:
    initial_catalogue = read_catalogue(plan.out)
    run_results = UnitResults(Store(plan.store), "")
    prepared_units, methods = _run_through_predict(plan, stages, run_results, parallel_map)
    units = [unit.results for unit in prepared_units]
    if failures := [failure for unit in units for failure in unit.failures]:
        run_results.run_step("ingest", "failures", _encode_failures, failures)
    if plan.selection:
        store_selection_inputs(run_results, plan.selection, [unit.name for unit in units])
    if "label" in stages and (custom_scores := plan.metrics.selection.custom_scores):
        run_results.run_step("label", "definitions", encode_scores, custom_scores)

    with open_steps([step for unit in [*units, run_results] for step in unit.get_steps()]) as database:
        tables = evaluate_run(run_results, units, plan.protocol, minimal_output) if "evaluate" in stages else {}
        problems, notes = (
            database.sql(f"select distinct * from {name} order by all").df() for name in ("problems", "notes")
        )
        provenance = summary.build_provenance(database, plan, problems, tables.get("left_out"))
        counts = summary.count_valid_inputs(database)
        summary.warn_about_unlabelled_models(database)
        has_leaderboard = any(summary.has_measures(name, tables[name]) for name in MAIN_TABLES if name in tables)
        failure = "" if counts["targets"] else "no target could be used"
        if not failure and "evaluate" in stages and not has_leaderboard:
            failure = f"no leaderboard: {summary.explain_missing_leaderboard(database, plan.protocol)}"

        with lock_directory(plan.out):
            previous_catalogue = read_catalogue(plan.out)
            is_recorded = not (failure and previous_catalogue and outputs.has_tables(plan.out))
            # Without a native there is no leaderboard, but the estimates can still select a model.
            has_report = "report" in stages and is_recorded and (not failure or summary.can_select_models(database))
            if is_recorded:
                writer = outputs.open_run_output(plan, previous_catalogue, [unit.source for unit in prepared_units])
                published_tables = None if "evaluate" not in stages or failure else tables
                outputs.write_results(
                    writer, plan, stages, [*units, run_results], methods, published_tables, provenance, minimal_output
                )
                if previous_catalogue != initial_catalogue and previous_catalogue != read_catalogue(plan.out):
                    log.warning(
                        f"note: another run finished in {plan.out} during this one, whose tables replace that run's; "
                        "its results stay in the store, so repeating it with another out= and the same store= is quick"
                    )
                if has_report:
                    report_tables = published_tables or {}
                    write_figures(writer, run_results, outputs.select_written_tables(plan, report_tables), provenance)
                    write_report(writer, units, database, report_tables, provenance, parallel_map)
    if failure and has_report:
        failure += f"; {plan.out / REPORT_FILE} says which models to take"
    computed_flags = [step.is_computed for unit in [*units, run_results] for step in unit.get_steps()]
    counts |= {"computed": sum(computed_flags), "reused": len(computed_flags) - sum(computed_flags)}
    return RunSummary(tables, problems, notes, provenance, counts, failure, is_recorded)


def prepare_units(
    plan: Plan, stages: Sequence[str], parallel_map: ParallelMap
) -> tuple[list[PreparedUnit], list[ScoreTables]]:
    """Run those of `stages` that depend on one unit only. The score tables are returned without being ingested."""
    score_tables: list[ScoreTables] = []

    def defer_score_tables(units: Iterable[Unit]) -> Iterator[Unit]:
        """Set score tables aside: their names are normalized to those of the other units."""
        for unit in units:
            if plan.selection and _lacks_native_files(plan, unit):
                raise InputError("select needs a data set with natives as files; for this one, use dataset.targets")
            if isinstance(unit, ScoreTables):
                score_tables.append(apply_protocol(unit, plan.protocol))
            else:
                yield unit

    unit_iterator = parallel_map(partial(_prepare_unit, plan, stages), defer_score_tables(plan.source.iter_units()))
    return list(track_progress(unit_iterator, "preparing targets")), score_tables


def _lacks_native_files(plan: Plan, unit: Unit) -> bool:
    has_label_table = plan.source.provides_labels or (isinstance(unit, TargetFiles) and unit.has_label_table)
    return has_label_table or isinstance(unit, ProteinNetRecords | FrozenPart)


def _run_through_predict(
    plan: Plan, stages: Sequence[str], run_results: UnitResults, parallel_map: ParallelMap
) -> tuple[list[PreparedUnit], list[NamedMethod]]:
    methods = list(plan.methods)
    prepared_units, score_tables = prepare_units(plan, stages, parallel_map)
    other_results = [unit.results for unit in prepared_units]
    for tables in score_tables:
        prepared_units.append(PreparedUnit(UnitResults(run_results.store, tables.name), None))
        ingest_tables(
            prepared_units[-1].results, tables, other_results, [named_method.name for named_method in methods]
        )
    if "train" in stages:

        def open_units() -> Iterator[StoredUnit]:
            return (unit.open_unit(plan.target_settings, plan.predictor) for unit in prepared_units)

        methods = [
            attach_weights(run_results, open_units, named_method, plan.training, stages[-1] == "train")
            for named_method in methods
        ]
    if "predict" in stages and methods:
        unit_iterator = parallel_map(
            partial(_run_predict_stage, plan.target_settings, plan.predictor, methods), prepared_units
        )
        prepared_units = list(track_progress(unit_iterator, "assessing targets", len(prepared_units)))
    return prepared_units, methods


def _prepare_unit(plan: Plan, stages: Sequence[str], unit: Unit) -> PreparedUnit:
    """Run every stage that depends only on `unit`."""
    results, files = UnitResults(Store(plan.store), unit.name), unit if isinstance(unit, TargetFiles) else None
    settings, method_names = plan.target_settings, {named_method.name for named_method in plan.methods}
    needs = {need for named_method in plan.methods for need in named_method.method.all_needs}
    if files and plan.selection:
        files, settings = apply_selection(results, files, settings, plan.selection)
        unit = files
    target = load_target(files or TargetFiles(""), settings)
    match unit:
        case TargetFiles():
            ingest_target(results, unit, target, method_names)
        case ProteinNetRecords():
            ingest_records(results, unit, settings.scoring.rules)
        case FrozenPart():
            ingest_frozen(results, unit)
            if name_conflicts := sorted(get_imported_methods([results]) & method_names):
                raise InputError(
                    f"the frozen benchmark has a method named {name_conflicts[0]} already; rename your method"
                )
        case Problem():
            results.failures.append((None, unit.name, unit.reason))
    assert isinstance(target.model_source, ModelFiles)
    # Only the PAE is read from the parsed models again. Otherwise their memory is released here.
    model_files, natives = target.model_source if "pae" in needs else replace(target.model_source), target.natives
    del target
    stored_unit = StoredUnit(results, files, settings, plan.predictor)
    if "label" in stages and not isinstance(unit, FrozenPart):
        label_unit(stored_unit, natives, plan.metrics)
    if "distances" in stages and files:
        store_distances(stored_unit, model_files, needs)
    if "features" in stages:
        store_features(stored_unit, plan.methods)
    return PreparedUnit(
        results, files and replace(files, models=(), outputs=(), submissions=(), estimates=(), named_models=())
    )


def _run_predict_stage(
    settings: TargetSettings, predictor: CachedPredictor, methods: Sequence[NamedMethod], unit: PreparedUnit
) -> PreparedUnit:
    predict_unit(unit.open_unit(settings, predictor), methods)
    return unit


def _encode_failures(failures: Sequence[tuple[str | None, str, str]]) -> Rows:
    rows = Rows()
    for failure in failures:
        rows.add_problem(*failure)
    return rows
