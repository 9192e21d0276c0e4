"""Every table of an evaluation of QA methods."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd

from harness.errors import InputError, suggest_choice
from harness.evaluation import comparisons, summaries, z_scores
from harness.evaluation.measures import RANKINGS
from harness.evaluation.per_target import (
    PerTargetResults,
    ResidueCache,
    compute_uncached,
    measure_global,
    measure_interface_residues,
    measure_local,
)
from harness.evaluation.protocol import Protocol
from harness.evaluation.queries import QueryRunner
from harness.evaluation.selections import measure_selections
from harness.evaluation.statistics import round_table
from harness.sources.score_tables.columns import normalize_score_name
from harness.store.schemas import SCHEMAS

KINDS = ("global", "interface", "local", "interface_residues", "selection")
"""What is evaluated: model scores, interface scores, residues, interface residues, and selections of five models."""
_MODEL_KINDS = KINDS[:2]
_MAIN_MEASURES = {
    "global": ("loss", "diff", "pearson"),
    "interface": ("loss", "diff", "pearson"),
    "local": ("ase", "auc_r"),
    "interface_residues": ("pcc_t", "auc_t"),
    "selection": ("top5_diff", "first_diff", "ranking_error"),
}
_METHOD_NOTES_QUERY = """(
    select method, min(estimates) || if(min(estimates) < max(estimates), ' or ' || max(estimates), '') as estimates,
        string_agg(basis || ' (' || targets || ')', '; ' order by targets desc, basis) as basis
    from (
        select method, nullif(basis, '') as basis, estimates, count(distinct target) as targets
        from predictions semi join labels using (target) group by all
    )
    group by all
)"""
_HARD_TARGETS_QUERY = "select target from labels group by all having max(gdt_ts) < getvariable('z_least_best')"
_HARD_TARGETS = """
    select target from (select target, columns(lambda name: name = getvariable('truth')) as truth from labels)
    group by all having getvariable('truth_is_fraction') and max(truth) < getvariable('least_best') order by all"""


@dataclass(frozen=True)
class _Leaderboard:
    results: PerTargetResults
    table: pd.DataFrame
    tests: pd.DataFrame


def compute_leaderboards(
    database: duckdb.DuckDBPyConnection,
    protocol: Protocol,
    kinds: Collection[str] = KINDS,
    skip_breakdowns: bool = False,
    get_or_compute: ResidueCache = compute_uncached,
) -> dict[str, pd.DataFrame]:
    """Compute the leaderboards of `kinds` and their supporting tables, by name. Empty tables are omitted.

    Callers can skip the breakdowns, which are the slowest tables, and cache each method's residue measures.
    """
    runner = QueryRunner(database, protocol, "eligibility", "global", "target_groups")
    _check_method_names(runner)
    tables: dict[str, pd.DataFrame] = {}
    exclusions = []
    for kind in kinds:
        if leaderboard := _build_leaderboard(runner, kind, get_or_compute):
            tables |= _build_tables(runner, kind, leaderboard, skip_breakdowns)
            exclusions += [
                (kind, target, "not every ranked method covers it") for target in leaderboard.results.excluded_targets
            ]
            if kind in _MODEL_KINDS and protocol.least_best:
                hard_targets = runner.fetch_column(_HARD_TARGETS)
                exclusions += [(kind, target, f"no model reaches {protocol.least_best}") for target in hard_targets]
    tables["left_out"] = pd.DataFrame(exclusions, columns=["leaderboard", "target", "reason"])
    tables["ranks"] = _build_rank_table(tables)
    if protocol.by_predictor:
        tables |= _evaluate_by_predictor(runner, kinds)
    return {name: round_table(table) for name, table in tables.items() if len(table)}


def _check_method_names(runner: QueryRunner) -> None:
    protocol = runner.protocol
    if protocol.methods is None and not protocol.lower_is_better and not protocol.unbounded:
        return
    method_names = runner.fetch_column(
        " union ".join(f"select method from {name}" for name in SCHEMAS if name.endswith("predictions"))
    )
    if unknown_names := sorted(set(protocol.methods or ()) - set(method_names)):
        raise InputError(
            f"evaluate.methods: there is no method {unknown_names[0]}; {suggest_choice(unknown_names[0], method_names)}"
        )
    if runner.fetch_column("select exists (from problems where starts_with(reason, 'submission rejected'))")[0]:
        return  # The settings below may name the rejected method.
    lowercase_names = {name.lower() for name in [*method_names, *runner.database.table("labels").columns]}
    for setting in ("lower_is_better", "unbounded"):
        for name in getattr(protocol, setting):
            if lowercase_names.isdisjoint({name.lower(), normalize_score_name(name)}):
                raise InputError(f"{setting}: there is no method {name}; {suggest_choice(name, method_names)}")


def _build_leaderboard(
    runner: QueryRunner, kind: str, get_or_compute: ResidueCache = compute_uncached
) -> _Leaderboard | None:
    protocol, second_results = runner.protocol, None
    if kind == "local":
        results, rank_by = measure_local(runner, get_or_compute=get_or_compute), protocol.local_rank_by
        truth = runner.fetch_column("select getvariable('residue_truth')")[0]
    elif kind == "selection":
        results, rank_by, truth = measure_selections(runner), "top5_diff", protocol.truth
    elif kind == "interface_residues":
        results, rank_by, truth = measure_interface_residues(runner), "pcc_t", protocol.interface_residue_truth
    else:
        estimate_column, truth, second_truth = {
            "global": ("score", protocol.truth, protocol.second_truth),
            "interface": ("interface_score", protocol.interface_truth, protocol.second_interface_truth),
        }[kind]
        rank_by = protocol.rank_by
        second_results = (
            measure_global(runner, second_truth, estimate_column) if second_truth and rank_by == "casp_score" else None
        )
        results = measure_global(runner, truth, estimate_column)
    if not results:
        return None

    default_measure = "diff" if kind != "local" else "ase" if _is_defined_for_all_ranked(results, "ase") else "auc_t"
    rank_by = default_measure if rank_by == "auto" else rank_by
    z_measure = rank_by if rank_by in results.by_target else default_measure
    z_measure = z_measure if kind not in _MODEL_KINDS or protocol.z_of == "auto" else protocol.z_of
    z_matrix = z_scores.compute_z_scores(results, z_measure, protocol.z_floor, runner.fetch_column(_HARD_TARGETS_QUERY))
    # A ranking in `overall_rankings` has no value per target, so `test_results` gets its counterpart on each target.
    results, overall_rankings = results.add_measure("z_sum", RANKINGS["z_sum"], z_matrix), {}
    test_results = results
    if rank_by == "casp_score":
        results_by_truth = [results, *filter(None, [second_results])]
        scores = z_scores.compute_casp15_scores(results_by_truth, per_target=True)
        test_results = results.add_measure(rank_by, RANKINGS[rank_by], scores)
        if protocol.casp_z == "per_target":
            results = test_results
        else:
            overall_rankings[rank_by] = z_scores.compute_casp15_scores(results_by_truth, per_target=False)[0]

    table = summaries.summarise_methods(results, protocol)
    ranks = pd.DataFrame({name: comparisons.compute_ranks(table, name) for name in _MAIN_MEASURES[kind]})
    overall_rankings["mean_rank"] = comparisons.compute_mean_ranks(ranks).to_numpy()
    for name, values in overall_rankings.items():
        table.insert(table.columns.get_loc("ranked"), name, values)
    averaged_measures = ["auc_t" if name == "auc_r" else name for name in comparisons.select_common_columns(ranks)]
    target_ranks = comparisons.compute_target_ranks(results, averaged_measures)
    test_results = test_results.add_measure("mean_rank", RANKINGS["mean_rank"], target_ranks)
    comparison = comparisons.compare_methods(test_results, table, protocol)
    table = comparisons.sort_leaderboard(comparisons.add_significance_marks(table, comparison), comparison, rank_by)
    notes = runner.fetch_frame(_METHOD_NOTES_QUERY).astype("str").set_index("method")
    family_count = len(np.unique(results.families))
    table = table.assign(z_of=z_measure, truth=truth, families=family_count).join(notes, on="method")
    return _Leaderboard(results, table, comparison.tests)


def _is_defined_for_all_ranked(results: PerTargetResults, name: str) -> bool:
    is_defined, is_ranked = np.isfinite(results.get_matrix(name)).any(axis=0), results.eligibility["ranked"].to_numpy()
    return bool((is_defined[is_ranked] if is_ranked.any() else is_defined).all())


def _build_tables(
    runner: QueryRunner, kind: str, leaderboard: _Leaderboard, skip_breakdowns: bool
) -> dict[str, pd.DataFrame]:
    results = leaderboard.results
    weight_columns = [measure.weight_column for measure in results.measures.values() if measure.weight_column]
    columns = [name for name in (*results.measures, *weight_columns, "answered", "family") if name in results.by_target]
    by_target = results.by_target[["method", "target", "models", *columns]].reset_index(drop=True)
    tables = {
        kind: leaderboard.table,
        f"{kind}_tests": leaderboard.tests,
        f"{kind}_by_target": by_target.astype(dict.fromkeys(["models", *weight_columns], int)),
        f"{kind}_roc": summaries.compute_roc_curves(results),
    }
    if not skip_breakdowns:
        groups = runner.fetch_frame(
            "list_target_groups('labels', 'residue_labels', 'targets', 'target_facts', 'alignments')"
        )
        measure_results = replace(
            results, measures={name: measure for name, measure in results.measures.items() if name not in RANKINGS}
        )
        tables[f"{kind}_breakdown"] = summaries.compute_breakdown(measure_results, groups, runner.protocol)
    return tables


def _build_rank_table(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Tabulate each ranked method's rank by each main measure, as in the QDistance paper's Table 3."""
    leaderboards = {kind: tables[kind].set_index("method") for kind in ("global", "local") if kind in tables}
    ranks = {
        f"{name}_rank": comparisons.compute_ranks(leaderboard, name)
        for kind, leaderboard in leaderboards.items()
        for name in _MAIN_MEASURES[kind]
    }
    table = pd.DataFrame(ranks).dropna(axis=1, how="all").dropna(how="all")
    table = table.assign(mean_rank=comparisons.compute_mean_ranks(table)).rename_axis("method").reset_index()
    return table.sort_values(["mean_rank", "method"], ignore_index=True)


def _evaluate_by_predictor(runner: QueryRunner, kinds: Collection[str]) -> dict[str, pd.DataFrame]:
    """Evaluate the methods on each predictor's models separately."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for predictor in runner.fetch_column(
        "select distinct predictor from models semi join labels using (target, model) order by all"
    ):
        runner.set_variables(predictor=predictor)
        for kind in kinds:
            if leaderboard := _build_leaderboard(runner, kind):
                leaderboard.table.insert(0, "predictor", predictor)
                parts.setdefault(f"{kind}_by_predictor", []).append(leaderboard.table)
    runner.set_variables(predictor=None)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
