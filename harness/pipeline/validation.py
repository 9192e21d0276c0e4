"""Checking a submission: a run's ingest step, without it and with it, and the coverage that a run would compute."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pandas as pd

from harness.errors import InputError, format_name_list
from harness.evaluation.coverage import compute_coverage, define_placeholder_labels, list_entered_methods
from harness.evaluation.protocol import Protocol
from harness.pipeline.plan import Plan
from harness.pipeline.run import prepare_units, start_workers
from harness.pipeline.steps.evaluate import open_steps
from harness.pipeline.steps.ingest_tables import ingest_tables
from harness.pipeline.steps.results import UnitResults
from harness.sources.base import ScoreTables
from harness.sources.score_tables.submission_directories import REJECTED
from harness.store.cache import Store

ERROR, WARNING, INFO = "error", "warning", "info"
_MAX_EXAMPLES = 5
_RESIDUE_KINDS = ("local", "interface_residues")
_UNLABELLED_MESSAGE = (
    "it has no labels, so the coverage assumes that every model gets one; the coverage of residues and the names of "
    "the organiser's methods are not checked"
)
type _Finding = tuple[str, str, str]


@dataclass(frozen=True)
class Validation:
    """What a run would do with a submission. It has no measure of accuracy."""

    findings: pd.DataFrame  # level (error, warning or info), item, message
    coverage: pd.DataFrame  # method, leaderboard, coverage, required, ranked, missing_targets, missing_models

    @property
    def is_valid(self) -> bool:
        """Whether there is no error: a run would use every file, and rank every method on some leaderboard."""
        return not (self.findings["level"] == ERROR).any()

    def __bool__(self) -> bool:
        return self.is_valid


def validate_submission(plan: Plan, submission: Path) -> Validation:
    """Check the file or directory `submission`, which the plan's `dataset.predictions` must include."""
    method_names = [named_method.name for named_method in plan.methods]
    with start_workers(plan) as parallel_map, TemporaryDirectory() as temp_directory:
        prepared_units, score_tables = prepare_units(plan, ("ingest", "label"), parallel_map)
        units, store = [unit.results for unit in prepared_units], Store(Path(temp_directory))

        def open_database(sources: Sequence[ScoreTables]) -> duckdb.DuckDBPyConnection:
            table_units = [UnitResults(store, source.name) for source in sources]
            for results, source in zip(table_units, sources, strict=True):
                ingest_tables(results, source, units, method_names)
            return open_steps([step for unit in [*units, *table_units] for step in unit.get_steps()])

        with (
            open_database([_remove_submission(source, submission) for source in score_tables]) as baseline,
            open_database(score_tables) as database,
        ):
            # The run's own methods are not run here. They score every model.
            protocol = replace(plan.protocol, models="labelled") if plan.methods else plan.protocol
            return _compare_databases(baseline, database, protocol, submission)


def _remove_submission(source: ScoreTables, submission: Path) -> ScoreTables:
    root = submission.absolute()

    def is_submitted(path: Path) -> bool:
        return path.absolute().is_relative_to(root) or path.resolve().is_relative_to(root.resolve())

    entries = tuple(tuple(path for path in entry if not is_submitted(path)) for entry in source.submissions)
    return replace(source, submissions=entries)


def _compare_databases(
    baseline: duckdb.DuckDBPyConnection, database: duckdb.DuckDBPyConnection, protocol: Protocol, submission: Path
) -> Validation:
    def fetch_new_rows(query: str) -> list[Any]:
        baseline_rows = set(baseline.sql(query).fetchall())
        return [row for row in database.sql(f"{query} order by all").fetchall() if row not in baseline_rows]

    if not baseline.sql("select exists (from models where status = 'ok') or exists (from residue_labels)").fetchall()[
        0
    ][0]:
        raise InputError("the benchmark has no usable model")
    findings = [
        # A problem of one target in a CASP QA file leaves the rest of that file in use.
        (WARNING if target else ERROR, item, reason.removeprefix(f"{REJECTED}: "))
        for target, item, reason in fetch_new_rows("select distinct target, item, reason from problems")
    ]
    findings += [(WARNING, item, note) for item, note in fetch_new_rows("select distinct item, note from notes")]
    details_query = "select name, concat_ws('; ', date, authors, link) from submissions where status = 'accepted'"
    findings += [(INFO, name, details) for name, details in fetch_new_rows(details_query)]

    baseline_methods = list_entered_methods(baseline, protocol)
    methods = {kind: names - baseline_methods[kind] for kind, names in list_entered_methods(database, protocol).items()}
    is_labelled = database.sql("select exists (from labels) or exists (from residue_labels)").fetchall()[0][0]
    if not is_labelled:
        define_placeholder_labels(database, protocol)
        findings.append((INFO, "the benchmark", _UNLABELLED_MESSAGE))
    coverage = compute_coverage(database, protocol, methods)
    has_coverage = ~coverage["leaderboard"].isin(() if is_labelled else _RESIDUE_KINDS)
    for method, rows in coverage[has_coverage].groupby("method"):
        level = WARNING if rows["ranked"].any() else ERROR
        findings += [finding for row in rows.to_dict("records") for finding in _describe_coverage(row, level, protocol)]
        if protocol.methods is not None and method not in protocol.methods:
            findings.append((ERROR, str(method), "it would not be evaluated, since evaluate.methods does not list it"))
    if coverage.empty and not any(level == ERROR for level, _, _ in findings):
        findings.append((ERROR, str(submission), "it has no estimates for any leaderboard"))
    findings.sort(key=lambda finding: (ERROR, WARNING, INFO).index(finding[0]))
    return Validation(
        pd.DataFrame(findings, columns=["level", "item", "message"]), coverage[has_coverage].reset_index(drop=True)
    )


def _describe_coverage(row: Mapping[Any, Any], unranked_level: str, protocol: Protocol) -> Iterator[_Finding]:
    item = f"{row['method']} ({row['leaderboard']})"
    if math.isnan(row["coverage"]):
        yield unranked_level, item, "not evaluated: the benchmark has no labels for this leaderboard"
        return
    # Rounded down, so that a coverage under the threshold never prints as the threshold.
    summary = f"coverage is {int(row['coverage'] * 1000 + 1e-6) / 10:g}%, and a rank needs {row['required'] * 100:g}%"
    if not protocol.fills_missing and row["leaderboard"] != "selection":
        summary += f" (of the targets, each with {protocol.model_share * 100:g}% of its models)"
    yield (INFO, item, f"ranked: {summary}") if row["ranked"] else (unranked_level, item, f"not ranked: {summary}")
    for column, noun in (("missing_targets", "target(s)"), ("missing_models", "model(s) of submitted targets")):
        if names := row[column]:
            yield WARNING, item, f"no estimate for {len(names)} {noun}: {format_name_list(names, _MAX_EXAMPLES)}"
