"""Comparison of structure predictors: the top-ranked, best and mean model of each, by every true score."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd

from harness.errors import check_choice
from harness.evaluation import comparisons, summaries
from harness.evaluation.accuracy import compute_accuracy_tables
from harness.evaluation.judged_items import JudgedItems, collect_judged_items
from harness.evaluation.measures import build_predictor_measures
from harness.evaluation.per_target import PerTargetResults, add_families
from harness.evaluation.predictors_by_type import compute_model_success, compute_tables_by_type
from harness.evaluation.protocol import Protocol
from harness.evaluation.queries import QueryRunner
from harness.evaluation.statistics import round_table
from harness.io.target_lists import INTERFACE
from harness.metrics.base import MODEL
from harness.progress import log
from harness.store.scores import read_scores

PREDICTOR_TABLES = ("predictors", "accuracy", "stability")
"""The name prefixes of the predictors' tables."""
# A target without models is included if `counts_unpredicted` is set.
_TARGETS_QUERY = """
    select target from rank_models('models', 'labels')
    union select target from targets where counts_unpredicted and status <> 'ok' order by all
"""
MAX_PREDICTOR_COUNT = 500
"""The tests take cubic time in it. More arise only where each model's name counts as a predictor, as for decoys."""
_BREAKDOWN_MEASURES = ("lddt_top", "tm_score_top", "gdt_ts_top", "dockq_top")
_CONFIDENCE_TRUTHS = {
    "plddt": "lddt_ca",
    "error": "gdt_ts",
    "ptm": "tm_score",
    "ranking_score": "lddt",
    **dict.fromkeys(["iptm", "ipsae", "pdockq", "pdockq2", "lis"], "dockq"),
}
"""The true score that each kind of self-reported confidence estimates."""


def compute_predictor_tables(
    database: duckdb.DuckDBPyConnection, protocol: Protocol, skip_breakdowns: bool = False
) -> dict[str, pd.DataFrame]:
    """Compute the tables of the structure predictors, by name. Empty tables are omitted."""
    runner = QueryRunner(database, protocol, "predictors", "chains", "target_groups")
    models = runner.fetch_frame("rank_models('models', 'labels')")
    if models.empty:
        return {}
    if (predictor_count := models["predictor"].nunique()) > MAX_PREDICTOR_COUNT:
        log.warning(
            f"note: the models' names give {predictor_count:,} predictors, over the limit of {MAX_PREDICTOR_COUNT}, "
            "so there are no tables of predictors"
        )
        return {}
    judged = collect_judged_items(runner, models, runner.fetch_column(_TARGETS_QUERY))
    results = _measure_predictors(runner, models, judged)
    leaderboard = summaries.summarise_methods(results, protocol)
    comparison = comparisons.compare_methods(results, leaderboard, protocol)
    choices = [protocol.predictors_rank_by, "lddt_top", "tm_score_top", "gdt_ts_top", *results.measures]
    rank_by = next(name for name in choices if name in results.measures)
    leaderboard, tests = (
        comparisons.sort_leaderboard(comparisons.add_significance_marks(leaderboard, comparison), comparison, rank_by),
        comparison.tests,
    )
    tables = {
        "predictors": _add_p_values_against_first(leaderboard, tests, rank_by).assign(
            families=results.families.max() + 1
        ),
        "predictors_tests": tests,
        "predictors_by_target": results.by_target.astype({"models": int}).drop(columns="answered"),
        "predictors_confidence": _measure_confidence(runner),
        **compute_tables_by_type(runner, judged, models),
    }
    if judged.items or runner.fetch_column("select exists (from target_selections)")[0]:
        tables["predictors_left_out"] = judged.left_out
    if not skip_breakdowns:
        groups = runner.fetch_frame(
            "list_target_groups('labels', 'residue_labels', 'targets', 'target_facts', 'alignments')"
        )
        main_measures = {
            name: measure for name, measure in results.measures.items() if name in (rank_by, *_BREAKDOWN_MEASURES)
        }
        tables["predictors_breakdown"] = summaries.compute_breakdown(
            replace(results, measures=main_measures), groups, protocol
        )
    renamed_tables = {
        name: round_table(table).rename(columns={"method": "predictor"}) for name, table in tables.items() if len(table)
    }
    return renamed_tables | compute_accuracy_tables(runner)


def _measure_confidence(runner: QueryRunner) -> pd.DataFrame:
    runner.set_variables(
        confidence_truths=[{"confidence": name, "truth": truth} for name, truth in _CONFIDENCE_TRUTHS.items()]
    )
    runner.set_variables(
        confidence_columns=list(_CONFIDENCE_TRUTHS), truth_columns=sorted(set(_CONFIDENCE_TRUTHS.values()))
    )
    return runner.fetch_frame("evaluate_self_reported_confidence('models', 'labels', 'calibration')")


def _measure_predictors(runner: QueryRunner, models: pd.DataFrame, judged: JudgedItems) -> PerTargetResults:
    scores = {name: score for name, score in read_scores(runner.database).items() if MODEL in score.levels}
    measures = build_predictor_measures(scores.values())
    check_choice("evaluate.predictors_rank_by", runner.protocol.predictors_rank_by, measures)
    names = [name for name in scores if name in models and models[name].notna().any()]
    models = models.rename(columns={"predictor": "method"}).sort_values(["target", "model"])
    pools = models.groupby(["method", "target"])
    # Models that their predictor did not rank are tied for first: `top` is then the expected score of a random pick.
    top_models = models[models["predictor_rank"] == 1]
    top_keys = [top_models["method"], top_models["target"]]
    index = pd.MultiIndex.from_product(
        [sorted(set(models["method"])), runner.fetch_column(_TARGETS_QUERY)], names=pools.size().index.names
    )
    model_counts = pools.size().reindex(index, fill_value=0)
    targets, columns = index.get_level_values("target"), {"models": model_counts, "answered": (model_counts > 0) * 1.0}
    top, lowest, highest, mean = (
        aggregate.reindex(index)
        for aggregate in (
            top_models.groupby(top_keys)[names].mean(),
            *(pools[names].agg(function) for function in ("min", "max", "mean")),
        )
    )
    for name in names:
        score = scores[name]
        # A missing prediction scores the worst end of the range; if that is infinite, the target's worst score.
        worst_values = (
            models.groupby("target")[name].agg("max" if score.lower_is_better else "min").reindex(targets).to_numpy()
        )
        if np.isfinite(bound := score.range[score.lower_is_better]):
            is_defined = np.isfinite(worst_values) | (~targets.isin(models["target"]) & (not score.needs_interface))
            worst_values = np.where(is_defined, bound, np.nan)
        for kind, values in (("top", top), ("best", lowest if score.lower_is_better else highest), ("mean", mean)):
            columns[f"{name}_{kind}"] = values[name].fillna(pd.Series(worst_values, index))
    if len(successes := compute_model_success(runner, judged)):
        docked_targets = {item.target for item in judged.items if item.level == INTERFACE}
        is_docked = targets.isin(docked_targets | set(successes.index.get_level_values("target")))
        rows = models[["method", "target", "model", "predictor_rank"]].join(successes, ["target", "model"]).fillna(0)
        for level in successes:
            rates = {
                "top": rows[rows["predictor_rank"] == 1].groupby(["method", "target"])[level].mean(),
                "best": rows.groupby(["method", "target"])[level].max(),
            }
            for kind, rate in rates.items():
                columns[f"dockq_{level}_{kind}"] = rate.reindex(index, fill_value=0).where(is_docked)
    by_target = add_families(runner, pd.DataFrame(columns).reset_index())
    coverage = by_target.groupby("method", as_index=False).agg(coverage=("answered", "mean"))
    return PerTargetResults(
        {name: measure for name, measure in measures.items() if name in columns},
        coverage.assign(ranked=True),
        by_target,
    )


def _add_p_values_against_first(leaderboard: pd.DataFrame, tests: pd.DataFrame, rank_by: str) -> pd.DataFrame:
    measure_tests, first = tests[tests["measure"] == rank_by], leaderboard["method"][0]
    p_values = {
        row.other if row.method == first else row.method: row.p_corrected
        for row in measure_tests.itertuples()
        if first in (row.method, row.other)
    }
    return leaderboard.assign(p_against_first=leaderboard["method"].map(p_values).astype(float)).drop(columns="ranked")
