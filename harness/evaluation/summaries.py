"""Aggregates measures per target into each method's means and confidence intervals."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from harness.evaluation import statistics
from harness.evaluation.confidence_set import MAX_BLOCKS
from harness.evaluation.measures import Measure
from harness.evaluation.per_target import PerTargetResults
from harness.evaluation.protocol import Protocol

_MOMENTS = ["residues", "mean_x", "mean_y", "sxx", "syy", "sxy"]


def summarise_methods(
    results: PerTargetResults, protocol: Protocol, targets: Collection[str] | None = None
) -> pd.DataFrame:
    """Build a leaderboard with a row for each method, over all its targets or only over `targets`."""
    is_evaluated = np.isfinite(results.get_matrix("models"))
    if targets is not None:
        is_evaluated &= results.targets.isin(targets)[:, None]
    names = [f"{name}{suffix}" for name in results.measures for suffix in ("", "_low", "_high")]
    summary = {name: np.full(len(results.methods), np.nan) for name in names}
    # Methods on the same targets get the same draws, and are computed together.
    for target_mask in np.unique(is_evaluated[:, is_evaluated.any(axis=0)], axis=1).T:
        methods, rows = np.flatnonzero((target_mask == is_evaluated.T).all(axis=1)), np.flatnonzero(target_mask)
        for name, draws in _resample_measures(results, protocol, rows, methods).items():
            measure, families = results.measures[name], results.families[rows]
            values = results.get_matrix("models" if measure.is_pooled else name)[np.ix_(rows, methods)]
            summary[name][methods] = draws[0]
            interval = compute_interval(measure, values, families, draws[1:])
            summary[f"{name}_low"][methods], summary[f"{name}_high"][methods] = interval

    def sum_column(column: str) -> np.ndarray:
        return np.nansum(results.get_matrix(column), axis=0, where=is_evaluated).astype(int)

    def count_defined(column: str) -> np.ndarray:
        return (np.isfinite(results.get_matrix(column)) & is_evaluated).sum(axis=0)

    counts = {"models": sum_column("models")}
    if results.pooled_areas:
        counts |= {"auc_m_models": sum_column("auc_m_models"), "auc_t_targets": count_defined("auc_t")}
    elif "pearson" in results.measures:
        counts["pearson_targets"] = count_defined("pearson")
    eligibility = results.eligibility.reset_index(drop=True)
    columns = {"method": eligibility["method"], "targets": count_defined("models"), "coverage": eligibility["coverage"]}
    columns |= {name: summary.pop(name) for name in results.measures}
    return pd.DataFrame(columns | {"ranked": eligibility["ranked"]} | counts | summary)


def compute_interval(measure: Measure, values: np.ndarray, families: np.ndarray, replicates: np.ndarray) -> np.ndarray:
    """Compute (2, methods) confidence limits from (targets, methods) `values` and (resamples, methods) `replicates`."""
    if measure.is_proportion and len(replicates):
        return statistics.compute_proportion_interval(values, families)
    family_counts = np.count_nonzero(statistics.sum_by_family(np.isfinite(values), families), axis=0)
    return statistics.compute_percentile_interval(replicates, family_counts)


def compute_pseudo_values(
    results: PerTargetResults, leaderboard: pd.DataFrame, protocol: Protocol
) -> dict[str, np.ndarray]:
    """Compute jackknife pseudo-values of the measures over all residues, as (blocks of families, methods).

    They take the role of values per target in a paired test. Their mean is the method's value in `leaderboard`.
    """
    blocks = results.families % MAX_BLOCKS
    block_count, rows, methods = blocks.max() + 1, np.arange(len(blocks)), np.arange(len(results.methods))
    counts = (blocks != np.arange(block_count)[:, None]).astype(float)
    pseudo_values = {}
    for name, values in _compute_pooled_measures(results, protocol, counts, rows, methods).items():
        estimates = pd.DataFrame(values)
        pseudo_values[name] = (
            leaderboard[name].to_numpy() + (block_count - 1) * (estimates.mean() - estimates).to_numpy()
        )
    return pseudo_values


def _resample_measures(
    results: PerTargetResults, protocol: Protocol, rows: np.ndarray, methods: np.ndarray
) -> dict[str, np.ndarray]:
    """Compute each measure as (1 + resamples, methods) over the targets in `rows`. Row 0 is the point estimate."""
    batches = statistics.iterate_bootstrap_counts(results.families[rows], protocol.resamples, protocol.seed)
    parts = [_compute_measures(counts.astype(float), results, protocol, rows, methods) for counts in batches]
    draws = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if not results.pooled_areas:
        return draws
    for column, method in enumerate(results.methods[methods]):
        # Binning biases every draw equally, so they are centred on the exact value.
        if results.histograms[method][rows].sum(dtype=float) == results.histograms[method].sum(dtype=float):
            for name, exact_value in results.pooled_areas[method].items():
                draws[name][:, column] = (draws[name][:, column] + exact_value - draws[name][0, column]).clip(0, 1)
    return draws


def _compute_measures(
    counts: np.ndarray, results: PerTargetResults, protocol: Protocol, rows: np.ndarray, methods: np.ndarray
) -> dict[str, np.ndarray]:
    cells, draws = np.ix_(rows, methods), {}
    for name, measure in results.measures.items():
        if not measure.is_pooled:
            values = results.get_matrix(name)[cells]
            means = statistics.compute_weighted_means(
                counts, values, results.get_matrix(measure.weight_column)[cells] if measure.weight_column else 1
            )
            draws[name] = means * np.isfinite(values).sum(axis=0) if measure.is_sum else means
    return draws | (_compute_pooled_measures(results, protocol, counts, rows, methods) if results.pooled_areas else {})


def _compute_pooled_measures(
    results: PerTargetResults, protocol: Protocol, counts: np.ndarray, rows: np.ndarray, methods: np.ndarray
) -> dict[str, np.ndarray]:
    draws = {name: np.empty((len(counts), len(methods))) for name in ("pcc_r", "auc_r", "pr_area")}
    moments = np.stack([results.get_matrix(name)[rows] for name in _MOMENTS], axis=-1)
    constant_value = np.nan if protocol.missing == "common" else 0
    for column, method in enumerate(methods):
        draws["pcc_r"][:, column] = statistics.compute_pooled_correlations(counts, moments[:, method], constant_value)
        histogram = results.histograms[results.methods[method]][rows]
        draws["auc_r"][:, column], draws["pr_area"][:, column] = statistics.compute_pooled_areas(counts, histogram)
    return draws


def compute_breakdown(results: PerTargetResults, groups: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Summarise the methods on each subset of targets in `groups`.

    Not every target has a class or a known length, so each row also counts the targets that its breakdown covers.
    """
    parts, groups = [], groups[groups["target"].isin(results.targets)]
    target_counts, tables = groups.groupby("breakdown").size(), dict[frozenset[str], pd.DataFrame]()
    for (kind, subset), members in groups.groupby(["breakdown", "subset"]):
        # Several breakdowns often select the same targets, such as all of them.
        if (targets := frozenset(members["target"])) not in tables:
            table = summarise_methods(results, protocol, targets)
            tables[targets] = table[table["targets"] > 0]
        table = tables[targets].copy()
        table.insert(0, "subset", subset)
        table.insert(0, "breakdown", kind)
        parts.append(table.assign(breakdown_targets=target_counts[kind], all_targets=len(results.targets)))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def compute_roc_curves(results: PerTargetResults) -> pd.DataFrame:
    """Compute each method's ROC curve over all residues."""
    curves = []
    for method, histogram in results.histograms.items():
        positives, negatives = np.pad(histogram.sum(axis=0, dtype=float)[:, ::-1].cumsum(axis=1), ((0, 0), (1, 0)))
        if positives[-1] and negatives[-1]:
            rates = {"false_positive_rate": negatives / negatives[-1], "true_positive_rate": positives / positives[-1]}
            curves.append(pd.DataFrame({"method": method, **rates}).drop_duplicates())
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()
