"""Comparisons between methods: paired tests, significance marks and ranks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.evaluation import statistics
from harness.evaluation.confidence_set import Sample, compute_corrected_p_values
from harness.evaluation.measures import MEASURES, Measure
from harness.evaluation.per_target import PerTargetResults
from harness.evaluation.protocol import Protocol
from harness.evaluation.summaries import compute_pseudo_values

BEST, TIED, BEHIND = "best", "tied", "behind"
MAX_METHODS_IN_ALL_PAIRS = 30
"""With more ranked methods, the table of tests lists only the pairs with the best. The procedure is the same."""
_MAX_DIFFERENCES = 500_000
"""Per call of a test, which needs about 100 bytes to rank each difference."""
_TEST_COLUMNS = ["measure", "method", "other", "targets", "difference", "p_value", "p_corrected", "significant"]


@dataclass(frozen=True)
class _MethodMatrix:
    methods: list[str]
    values: np.ndarray  # (methods, methods)

    def select_cells(self, row_methods: Iterable[str], column_methods: Iterable[str]) -> np.ndarray:
        rows, columns = (list(map(self.methods.index, names)) for names in (row_methods, column_methods))
        return self.values[np.ix_(rows, columns)]


@dataclass(frozen=True)
class Comparison:
    """The paired tests of a leaderboard."""

    tests: pd.DataFrame
    is_worse: Mapping[str, _MethodMatrix]  # by measure: whether the column's method is worse than the row's
    measures: Mapping[str, Measure]


@dataclass(frozen=True)
class _MeasureSample:
    """One measure of the ranked methods that have it."""

    name: str
    methods: np.ndarray  # (methods,) names
    is_best: np.ndarray  # (methods,)
    sample: Sample  # negated where lower is better
    pairs: tuple[np.ndarray, np.ndarray]  # the method indices of each row in the table of tests


def _get_oriented_values(
    leaderboard: pd.DataFrame, names: Sequence[str], measures: Mapping[str, Measure]
) -> dict[str, np.ndarray]:
    """Get the (methods,) values of each of `names`, negated where lower is better. NaN for an unranked method."""
    values = leaderboard[list(names)].to_numpy(float, na_value=np.nan).round(9)
    values[~leaderboard["ranked"].to_numpy(bool)] = np.nan
    return {
        name: -column if measures[name].lower_is_better else column
        for name, column in zip(names, values.T, strict=True)
    }


def compare_methods(results: PerTargetResults, leaderboard: pd.DataFrame, protocol: Protocol) -> Comparison:
    """Test the ranked methods on each measure, corrected within the measure.

    `leaderboard` is the result of `summarise_methods`.
    """
    oriented_values = {
        name: values
        for name, values in _get_oriented_values(leaderboard, list(results.measures), results.measures).items()
        if np.count_nonzero(~np.isnan(values)) > 1
    }
    has_pooled = any(results.measures[name].is_pooled for name in oriented_values)
    pseudo_values = compute_pseudo_values(results, leaderboard, protocol) if has_pooled else {}
    samples = [
        _build_measure_sample(results, name, values, pseudo_values.get(name))
        for name, values in oriented_values.items()
    ]
    uncorrected = _compute_uncorrected_p_values(
        [entry for entry in samples if entry.name not in pseudo_values], protocol.test
    )
    uncorrected |= _compute_uncorrected_p_values([entry for entry in samples if entry.name in pseudo_values], "t")
    parts, is_worse = [], {}
    for entry in samples:
        (first, second), p_values = entry.pairs, uncorrected[entry.name]
        corrected = compute_corrected_p_values(entry.sample, entry.is_best, protocol.seed)
        for cells in ((first, second), (second, first)):
            corrected[cells] = np.maximum(corrected[cells], p_values)
        is_worse[entry.name] = _MethodMatrix(entry.methods.tolist(), corrected < protocol.significance)
        two_sided = np.minimum(corrected[first, second], corrected[second, first])
        parts.append(
            _describe_pairs(results, entry)
            | {"p_value": p_values, "p_corrected": two_sided, "significant": two_sided < protocol.significance}
        )
    tests = pd.DataFrame(columns=_TEST_COLUMNS)
    if parts:
        tests = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in _TEST_COLUMNS})
        tests = tests[tests["targets"] > 0].reset_index(drop=True)
    return Comparison(tests, is_worse, {**MEASURES, **results.measures})


def _build_measure_sample(
    results: PerTargetResults, name: str, oriented_values: np.ndarray, pseudo_values: np.ndarray | None
) -> _MeasureSample:
    measure, indices = results.measures[name], np.flatnonzero(~np.isnan(oriented_values))
    sign = -1 if measure.lower_is_better else 1
    if pseudo_values is None:
        weights = results.get_matrix(measure.weight_column)[:, indices] if measure.weight_column else 1.0
        sample = Sample.from_matrix(sign * results.get_matrix(name)[:, indices], results.families, weights)
    else:
        sample = Sample.from_matrix(sign * pseudo_values[:, indices], np.arange(len(pseudo_values)))
    is_best = oriented_values[indices] == oriented_values[indices].max()
    if len(indices) <= MAX_METHODS_IN_ALL_PAIRS:
        first, second = np.triu_indices(len(indices), 1)
    else:
        best = next(index for index in sample.sort_methods() if is_best[index])
        first, second = np.full(len(indices) - 1, best), np.delete(np.arange(len(indices)), best)
    return _MeasureSample(name, results.methods.to_numpy()[indices], is_best, sample, (first, second))


def _compute_uncorrected_p_values(samples: Sequence[_MeasureSample], test: str) -> dict[str, np.ndarray]:
    """Test each listed pair, several measures per batch, since the overhead per call dominates."""
    max_size = max((len(entry.pairs[0]) * len(entry.sample.families) for entry in samples), default=1)
    batch_size, p_values = max(1, _MAX_DIFFERENCES // max_size), dict[str, np.ndarray]()
    for start in range(0, len(samples), batch_size):
        differences = {}
        for entry in samples[start : start + batch_size]:
            is_shared = entry.sample.sum_by_family(entry.sample.compute_pair_weights(*entry.pairs)) > 0
            differences[entry.name] = np.where(is_shared, entry.sample.compute_pair_differences(*entry.pairs), np.nan).T
        batch = statistics.compute_paired_p_values(np.concatenate(list(differences.values())), test)
        p_values |= zip(differences, np.split(batch, np.cumsum(list(map(len, differences.values())))[:-1]), strict=True)
    return p_values


def _describe_pairs(results: PerTargetResults, entry: _MeasureSample) -> dict[str, np.ndarray]:
    """Tabulate each listed pair's shared targets and difference, with the measure's target weights."""
    measure, (first, second) = results.measures[entry.name], entry.pairs
    weights = entry.sample.compute_pair_weights(first, second)
    total = entry.sample.compute_pair_differences(first, second).sum(axis=0)
    difference = total if measure.is_sum else total / np.maximum(weights.sum(axis=0), 1e-30)
    return {
        "measure": np.full(len(first), entry.name, object),
        "method": entry.methods[first],
        "other": entry.methods[second],
        "targets": np.where(measure.is_pooled, len(results.targets), np.count_nonzero(weights, axis=0)),
        "difference": (-difference if measure.lower_is_better else difference) + 0.0,
    }


def add_significance_marks(leaderboard: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """Add `MEASURE_mark` for each ranked method: best, tied with it, or behind it. Without a test, only the best."""
    marks, methods = {}, leaderboard["method"].to_numpy()
    names = [name for name in leaderboard if name in comparison.measures]
    for name, values in _get_oriented_values(leaderboard, names, comparison.measures).items():
        is_included, is_best = ~np.isnan(values), values == np.fmax.reduce(values, initial=np.nan)
        column = marks[f"{name}_mark"] = np.full(len(methods), None)
        if name in comparison.is_worse:
            is_worse = comparison.is_worse[name].select_cells(methods[is_best], methods[is_included])
            column[is_included] = np.where(is_worse.all(axis=0), BEHIND, TIED)
        column[is_best] = BEST
    return pd.concat([leaderboard, pd.DataFrame(marks, leaderboard.index, dtype="str")], axis=1)


def compute_ranks(leaderboard: pd.DataFrame, name: str, measures: Mapping[str, Measure] = MEASURES) -> pd.Series:
    """Rank the ranked methods by the measure `name`. Equal values share the lowest rank."""
    values = pd.Series(_get_oriented_values(leaderboard, [name], measures)[name], leaderboard.index)
    return values.rank(method="min", ascending=False).astype("Int64")


def compute_mean_ranks(table: pd.DataFrame) -> pd.Series:
    """Average the columns of ranks that every method has, so that the means are comparable."""
    return table[select_common_columns(table)].astype(float).mean(axis=1)


def select_common_columns(table: pd.DataFrame) -> list[str]:
    """Select the columns that have a value in every row that has any."""
    return list(table.dropna(how="all").dropna(axis=1).columns)


def compute_target_ranks(results: PerTargetResults, names: Sequence[str]) -> np.ndarray:
    """Compute each ranked method's mean rank by the measures `names` on each target, as (targets, methods)."""
    total, count = np.zeros((2, len(results.targets), len(results.methods)))
    for name in names:
        values = pd.DataFrame(np.where(results.eligibility["ranked"], results.get_matrix(name), np.nan))
        ranks = values.rank(axis=1, ascending=MEASURES[name].lower_is_better).to_numpy()
        total, count = total + np.nan_to_num(ranks), count + np.isfinite(ranks)
    return total / np.where(count > 0, count, np.nan)


def sort_leaderboard(leaderboard: pd.DataFrame, comparison: Comparison, rank_by: str) -> pd.DataFrame:
    """Sort best first, and add the columns `place` and `rank`.

    In `rank`, a method that is not significantly worse than the first of its group shares that method's `place`.
    """
    ascending = [False, comparison.measures[rank_by].lower_is_better, True]
    leaderboard = leaderboard.round({rank_by: 9}).sort_values(
        ["ranked", rank_by, "method"], ascending=ascending, ignore_index=True
    )
    strict_rank = compute_ranks(leaderboard, rank_by, comparison.measures)
    rank = strict_rank.copy()
    if rank_by in comparison.is_worse:
        strict_ranks = strict_rank.dropna().to_numpy(int)
        methods, group_rank = leaderboard["method"][strict_rank.notna()], 1
        is_worse = comparison.is_worse[rank_by].select_cells(methods, methods)
        ranks = strict_ranks.copy()
        for current_rank in np.unique(strict_ranks):
            if is_worse[np.ix_(strict_ranks == group_rank, strict_ranks == current_rank)].all():
                group_rank = current_rank
            ranks[strict_ranks == current_rank] = group_rank
        rank[strict_rank.notna()] = ranks
    column_index = leaderboard.columns.get_loc("ranked")
    leaderboard.insert(column_index, "place", strict_rank)
    leaderboard.insert(column_index, "rank", rank)
    return leaderboard.assign(ranked_by=rank_by)
