"""Confidence intervals and paired tests over targets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from harness.evaluation.ranks import Groups

CONFIDENCE_LEVEL = 0.95
_MAX_EXACT_SAMPLE_SIZE = 50
_MAX_DRAWS_PER_BATCH = 5_000_000
_RESAMPLES_PER_BLOCK = 64
_MIN_P_VALUE = 1e-300
_MIN_WIDTH = 1e-10


def draw_bootstrap_counts(target_count: int, resample_count: int, seed: int) -> np.ndarray:
    """Draw (resamples, targets) counts of how often each target is sampled. The same arguments give the same draws."""
    draws = np.random.default_rng(seed).integers(target_count, size=(resample_count, target_count))
    draws += target_count * np.arange(resample_count)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float32)


def iterate_bootstrap_counts(families: np.ndarray, resample_count: int, seed: int) -> Iterator[np.ndarray]:
    """Yield (resamples, targets) counts: first one row of ones, then a cluster bootstrap of the (targets,) `families`.

    The counts come in batches, since a ProteinNet set has 100,000 targets.
    """
    unique_families, family_indices = np.unique(families, return_inverse=True)
    yield np.ones((1, len(family_indices)), np.float32)
    batch_size = max(1, _MAX_DRAWS_PER_BATCH // len(family_indices))
    for start in range(0, resample_count, batch_size):
        yield draw_bootstrap_counts(len(unique_families), min(batch_size, resample_count - start), seed + start)[
            :, family_indices
        ]


def index_families(names: pd.Series) -> np.ndarray:
    """Convert (targets,) family names to indices from 0. A target without a family gets a separate index."""
    codes = pd.factorize(names)[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def sum_by_family(values: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Sum (targets, columns) `values` to (families, columns)."""
    order = np.argsort(families, kind="stable")
    return np.add.reduceat(values[order].astype(float), np.unique(families[order], return_index=True)[1])


def compute_percentile_interval(replicates: np.ndarray, sample_sizes: np.ndarray) -> np.ndarray:
    """Compute (2, columns) confidence limits from (resamples, columns) `replicates` and (columns,) `sample_sizes`.

    It is the expanded percentile interval (Hesterberg, 2015), since plain percentiles are too narrow for few targets.
    It is NaN where the replicates do not vary: equal values on every target do not show that the variance is 0.
    """
    sorted_values, count = np.sort(np.ascontiguousarray(replicates.T)), np.isfinite(replicates).sum(axis=0)
    if not sorted_values.size:
        return np.full((2, len(sorted_values)), np.nan)
    degrees_of_freedom = np.maximum(sample_sizes - 1, 1)
    tail = special.ndtr(
        np.sqrt((degrees_of_freedom + 1) / degrees_of_freedom)
        * special.stdtrit(degrees_of_freedom, (1 - CONFIDENCE_LEVEL) / 2)
    )
    # NaN sorts last, so each column's quantiles lie among its first `count` values.
    positions, columns = np.array([tail, 1 - tail]) * np.maximum(count - 1, 0), np.arange(len(sorted_values))
    below, above = (sorted_values[columns, round_index(positions).astype(int)] for round_index in (np.floor, np.ceil))
    bounds = below + (above - below) * (positions % 1)
    return np.where((sample_sizes >= 2) & (bounds[1] - bounds[0] > _MIN_WIDTH), bounds, np.nan)


def compute_proportion_interval(outcomes: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Compute (2, columns) confidence limits from (targets, columns) outcomes that are 0, 1 or NaN.

    They are Clopper and Pearson's, at Korn and Graubard's effective sample size. That is the number of targets if
    each is its own family. It falls with the correlation within families, which counts as 1 if no outcome differs.

    >>> compute_proportion_interval(np.ones((7, 1)), np.arange(7)).round(2).ravel().tolist()
    [0.59, 1.0]
    """
    successes, sizes = sum_by_family(np.nan_to_num(outcomes), families), sum_by_family(np.isfinite(outcomes), families)
    target_count, family_count, tail = sizes.sum(axis=0), np.count_nonzero(sizes, axis=0), (1 - CONFIDENCE_LEVEL) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        proportion = successes.sum(axis=0) / target_count
        family_size = (sizes**2).sum(axis=0) / target_count
        # A rare outcome shows little of the correlation, so both sums get a prior of one fully correlated family.
        observed = ((successes - proportion * sizes) ** 2).sum(axis=0) + family_size**2 / 4
        binomial = target_count * proportion * (1 - proportion) + family_size / 4
        t_ratio = special.stdtrit(target_count - 1, tail) / special.stdtrit(family_count - 1, tail)
        size = target_count / np.clip(observed / binomial / t_ratio**2, 1, family_size)
    low = np.where(proportion > 0, special.betaincinv(size * proportion, size * (1 - proportion) + 1, tail), 0)
    high = np.where(proportion < 1, special.betaincinv(size * proportion + 1, size * (1 - proportion), 1 - tail), 1)
    return np.where(family_count >= 2, [low, high], np.nan)


def compute_weighted_means(counts: np.ndarray, values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Compute (resamples, columns) means of the finite (targets, columns) `values`, for each row of `counts`."""
    weights = np.where(np.isfinite(values), weights, 0)
    with np.errstate(invalid="ignore"):
        return counts @ (np.nan_to_num(values) * weights) / (counts @ weights)


def compute_pooled_correlations(counts: np.ndarray, moments: np.ndarray, constant_value: float) -> np.ndarray:
    """Compute Pearson's r over all residues for each row of the (resamples, targets) `counts`.

    `moments` is (targets, 6): the residue count, two means and three centred sums of products. The result is
    `constant_value` where the truth varies and the estimate does not.
    """
    n_residues, x, y, sxx, syy, sxy = np.nan_to_num(moments).T
    raw_moments = [
        n_residues,
        n_residues * x,
        n_residues * y,
        sxx + n_residues * x * x,
        syy + n_residues * y * y,
        sxy + n_residues * x * y,
    ]
    n, sx, sy, xx, yy, xy = (counts @ np.column_stack(raw_moments)).T
    with np.errstate(invalid="ignore", divide="ignore"):
        sums_of_squares = np.array([xx - sx * sx / n, yy - sy * sy / n])
        estimate_varies, truth_varies = sums_of_squares > 1e-12 * n
        correlations = np.where(
            estimate_varies, (xy - sx * sy / n) / np.sqrt(sums_of_squares.prod(axis=0)), constant_value
        )
    return np.where(truth_varies, correlations, np.nan)


def compute_pooled_areas(counts: np.ndarray, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the ROC and precision-recall areas for each row of the (resamples, targets) `counts`.

    `histogram` is (targets, 2, bins): the counts of positive (good) and negative residues, by increasing quality.
    """
    positives, negatives = histogram[:, 0, ::-1].astype(float), histogram[:, 1, ::-1].astype(float)
    cumulative_positives, cumulative_totals = positives.cumsum(axis=1), (positives + negatives).cumsum(axis=1)
    roc, precision = np.empty((2, len(counts)))
    for start in range(0, len(counts), _RESAMPLES_PER_BLOCK):
        rows = slice(start, start + _RESAMPLES_PER_BLOCK)
        bin_positives, bin_negatives, hits, totals = (
            counts[rows] @ values for values in (positives, negatives, cumulative_positives, cumulative_totals)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            roc[rows] = np.vecdot(bin_negatives, hits - bin_positives / 2) / (
                hits[:, -1] * (totals[:, -1] - hits[:, -1])
            )
            precision[rows] = np.vecdot(bin_positives, hits / np.maximum(totals, 1)) / hits[:, -1]
    return roc, np.where(np.isfinite(roc), precision, np.nan)


def compute_paired_p_values(differences: np.ndarray, test: str) -> np.ndarray:
    """Compute two-sided p-values for (pairs, targets) `differences`, by Wilcoxon's or Student's test. Ignores NaN."""
    differences, p_values = differences.round(10), np.ones(len(differences))
    is_counted = np.isfinite(differences) & ((differences != 0) | (test == "t"))
    counts = np.where(np.nan_to_num(differences).any(axis=1), is_counted.sum(axis=1), 0)
    for count in np.unique(counts[counts >= 2]):
        rows = np.flatnonzero(counts == count)
        values = differences[rows][is_counted[rows]].reshape(len(rows), count)
        p_values[rows] = _compute_t_p_values(values) if test == "t" else _compute_wilcoxon_p_values(values)
    return np.maximum(p_values, _MIN_P_VALUE)


# These two equal scipy.stats' tests, whose import would take a tenth of a small run.
def _compute_t_p_values(values: np.ndarray) -> np.ndarray:
    count = values.shape[1]
    with np.errstate(divide="ignore"):  # Differences that are all equal have no variance.
        statistics = values.mean(axis=1) / np.sqrt(values.var(axis=1, ddof=1) / count)
    return 2 * special.stdtr(count - 1, -np.abs(statistics))


def _compute_wilcoxon_p_values(values: np.ndarray) -> np.ndarray:
    """Compute the signed-rank test's p-value for each row of the non-zero (pairs, targets) `values`."""
    pair_count, count = values.shape
    values = np.take_along_axis(values, np.argsort(np.abs(values), axis=1), axis=1)
    ranks = Groups(np.repeat(np.arange(pair_count), count)).rank_sorted(np.abs(values).ravel())[1].reshape(values.shape)
    smaller_sums = np.minimum(ranks.sum(axis=1, where=values > 0), ranks.sum(axis=1, where=values < 0))
    if count > _MAX_EXACT_SAMPLE_SIZE:
        return 2 * special.ndtr((smaller_sums - count * (count + 1) / 4) / np.sqrt((ranks**2).sum(axis=1) / 4))
    # The exact distribution is that without ties. A sum that ties made fractional is rounded to the higher p-value.
    probabilities = np.ones(1)
    for rank in range(1, count + 1):
        probabilities = (np.append(probabilities, np.zeros(rank)) + np.append(np.zeros(rank), probabilities)) / 2
    return np.minimum(2 * probabilities.cumsum()[np.ceil(smaller_sums).astype(int)], 1)


def round_table(table: pd.DataFrame) -> pd.DataFrame:
    """Round `table`, so that it does not depend on the order of summation. P-values keep nine significant digits."""
    p_values = {name: table[name].map("{:.9g}".format).astype(float) for name in table if name.startswith("p_")}
    return table.round(9).assign(**p_values)
