"""The coverage of given methods on each leaderboard, with no measure of their accuracy."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import duckdb
import pandas as pd

from harness.evaluation.per_target import PerTargetResults, measure_global, measure_interface_residues, measure_local
from harness.evaluation.protocol import Protocol
from harness.evaluation.queries import QueryRunner
from harness.evaluation.selections import measure_selections
from harness.store.database import quote_identifier

COVERAGE_COLUMNS = [
    *("method", "leaderboard", "coverage", "required", "ranked"),
    *("missing_targets", "missing_models"),
]
# The second list has the models of the targets that are not missing altogether.
_MISSING_QUERY = """
    with submitted as (select distinct target, model from {estimates} and method = $method),
        expected as (select distinct target, model from {labels})
    select
        (select list(distinct target order by target) from expected anti join submitted using (target)),
        (select list(target || ' ' || model order by target, model)
            from expected anti join submitted using (target, model) semi join submitted using (target))
"""
_PLACEHOLDER_LABELS_QUERY = """
    create view labels as select target, model, {columns}
    from models left join (select target, count(*) > 1 as is_assembly from chains group by all) using (target)
    where status = 'ok'
"""


@dataclass(frozen=True)
class _LeaderboardInputs:
    estimates: str  # a table with a WHERE clause
    labels: str
    measure: Callable[[QueryRunner], PerTargetResults | None]


def _list_leaderboard_inputs(protocol: Protocol) -> dict[str, _LeaderboardInputs]:
    labels, interface_labels = (
        f"labels where isfinite({quote_identifier(truth)})" for truth in (protocol.truth, protocol.interface_truth)
    )
    return {
        "global": _LeaderboardInputs(
            "predictions where isfinite(score)", labels, lambda runner: measure_global(runner, protocol.truth)
        ),
        "interface": _LeaderboardInputs(
            "predictions where isfinite(interface_score)",
            interface_labels,
            lambda runner: measure_global(runner, protocol.interface_truth, "interface_score"),
        ),
        "local": _LeaderboardInputs("residue_predictions where true", "residue_labels", measure_local),
        "interface_residues": _LeaderboardInputs(
            "interface_residue_predictions where true", "interface_residue_labels", measure_interface_residues
        ),
        "selection": _LeaderboardInputs("selection_predictions where true", labels, measure_selections),
    }


def list_entered_methods(database: duckdb.DuckDBPyConnection, protocol: Protocol) -> dict[str, set[str]]:
    """List the methods that have estimates for each kind of leaderboard."""
    return {
        kind: {method for (method,) in database.sql(f"select distinct method from {inputs.estimates}").fetchall()}
        for kind, inputs in _list_leaderboard_inputs(protocol).items()
    }


def define_placeholder_labels(database: duckdb.DuckDBPyConnection, protocol: Protocol) -> None:
    """Replace the empty table `labels` with a constant label for every usable model."""
    expressions = {"lddt_pli": "null"}  # `measure_global` reads it with the truth ligand_rmsd.
    expressions |= {protocol.interface_truth: "if(is_assembly is false, null, 1)", protocol.truth: "1"}
    columns = ", ".join(f"({value})::double as {quote_identifier(name)}" for name, value in expressions.items())
    database.execute("drop view labels")
    database.execute(_PLACEHOLDER_LABELS_QUERY.format(columns=columns))


def compute_coverage(
    database: duckdb.DuckDBPyConnection, protocol: Protocol, methods_by_kind: Mapping[str, Collection[str]]
) -> pd.DataFrame:
    """Compute `COVERAGE_COLUMNS` for each method and kind of leaderboard, as the evaluate stage does.

    `coverage` is NaN where there are no labels of that kind. The last two columns hold lists of names.
    """
    rows: list[tuple[object, ...]] = []
    for kind, inputs in _list_leaderboard_inputs(protocol).items():
        if not (methods := sorted(methods_by_kind[kind])):
            continue
        runner = QueryRunner(database, replace(protocol, methods=methods), "eligibility", "global")
        results = inputs.measure(runner)
        for method in methods:
            if not results:
                rows.append((method, kind, float("nan"), protocol.target_share, False, [], []))
                continue
            eligibility = results.eligibility[results.eligibility["method"] == method]
            query = _MISSING_QUERY.format(estimates=inputs.estimates, labels=inputs.labels)
            targets, models = database.execute(query, {"method": method}).fetchall()[0]
            coverage, is_ranked = float(eligibility["coverage"].sum()), bool(eligibility["ranked"].any())
            # A selection is not meant to name every model.
            models = [] if kind == "selection" else models
            rows.append((method, kind, coverage, protocol.target_share, is_ranked, targets or [], models or []))
    return pd.DataFrame(rows, columns=COVERAGE_COLUMNS)
