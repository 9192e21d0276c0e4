"""The model confidence set (Hansen, Lunde and Nason, 2011), calibrated by max-T over sign flips.

The method with the largest test statistic is eliminated, and the rest are tested again. Each step's null
distribution is that of the maximum over all remaining methods, so it allows for the selection of the best.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

MAX_BLOCKS = 256
"""More families are merged into this many blocks, which bounds time and memory at almost no cost in power."""
_MAX_EXACT_BLOCKS = 11
_FLIP_COUNT = 2 ** (_MAX_EXACT_BLOCKS - 1)
_MIN_NORM = 1e-9
_ROUNDING_MARGIN = 1 - 1e-5
"""Scales an observed statistic down, so that a flip that equals it counts despite float32 rounding."""


@dataclass(frozen=True)
class Sample:
    """One measure of several methods on each target."""

    values: np.ndarray  # (targets, methods); 0 where undefined
    weights: np.ndarray  # (targets, methods); 0 where undefined
    families: np.ndarray  # (targets,) family indices from 0

    @classmethod
    def from_matrix(cls, values: np.ndarray, families: np.ndarray, weights: np.ndarray | float = 1.0) -> Sample:
        """Build a sample from (targets, methods) `values` that are NaN where undefined."""
        is_defined = np.isfinite(values)
        return cls(np.where(is_defined, values, 0), np.where(is_defined, weights, 0), families)

    @cached_property
    def _membership(self) -> sparse.csr_array:
        target_count = len(self.families)
        return sparse.csr_array((np.ones(target_count), (self.families, np.arange(target_count))))

    def sum_by_family(self, values: np.ndarray) -> np.ndarray:
        """Sum (targets, columns) `values` to (families, columns)."""
        return self._membership @ values

    def compute_pair_weights(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Compute the (targets, pairs) weights of pairs of method indices; 0 where either value is undefined."""
        left, right = self.weights[:, first], self.weights[:, second]
        return (left + right) / 2 * ((left > 0) & (right > 0))

    def compute_pair_differences(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Compute the (families, pairs) weighted sums of `first` − `second`."""
        differences = self.values[:, first] - self.values[:, second]
        return self.sum_by_family(differences * self.compute_pair_weights(first, second))

    def sort_methods(self) -> np.ndarray:
        """Sort the method indices by their data, so that no tie is broken by name or by input order."""
        keys = [column.tobytes() for column in np.vstack([self.values + 0.0, self.weights]).T]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))


def compute_corrected_p_values(sample: Sample, is_best: np.ndarray, seed: int) -> np.ndarray:
    """Compute (methods, methods) corrected p-values for "the column's method is worse than the row's".

    Higher `sample.values` are better. In the rows of `is_best`, (methods,), an entry is the level at which the column's
    method leaves the confidence set. Other rows are also corrected for all pairs. An entry is 1 where the paired
    difference does not favour the row's method.
    """
    order = sample.sort_methods()
    blocks = _merge_into_blocks(sample, order)
    if blocks.count < 2:
        return np.ones((len(order), len(order)))
    signs, methods = _draw_signs(blocks.count, seed), np.arange(len(order))
    pair_statistics = np.array([blocks.compute_pair_contrasts(int(method), methods).sum(axis=0) for method in methods])
    eliminated, neg_log_p, mean_maxima = _eliminate_methods(blocks, pair_statistics, signs)

    # In reverse each step adds one method to the set, so that every pair is flipped only once.
    step_p_values, pair_maxima = np.ones(len(order)), np.zeros(len(signs))
    for step in reversed(range(len(order) - 1)):
        contrasts = blocks.compute_pair_contrasts(eliminated[step], eliminated[step + 1 :])
        pair_maxima = np.maximum(pair_maxima, _compute_flipped_maxima(contrasts, signs))
        null_neg_log_p = np.maximum(
            _to_neg_log_p(pair_maxima, blocks.count) - np.log(len(order) - step - 1),
            _to_neg_log_p(mean_maxima[step], blocks.count),
        )
        step_p_values[step] = np.mean(null_neg_log_p >= neg_log_p[step])
    method_p_values = np.maximum.accumulate(step_p_values)[np.argsort(eliminated)]

    all_pairs = 1 - np.searchsorted(np.sort(pair_maxima), pair_statistics * _ROUNDING_MARGIN) / len(signs)
    p_values = np.maximum(method_p_values, np.where(is_best[order, None], 0, all_pairs))
    # Below the resolution of the flips, Hoeffding's bound on a self-normalised sum holds, summed over ordered pairs.
    tail_bound = len(order) * (len(order) - 1) * np.exp(-(pair_statistics**2) / 2)
    p_values = np.where(p_values <= 1 / len(signs), np.minimum(p_values, tail_bound), p_values)
    inverse = np.argsort(order)
    return np.where(pair_statistics > _MIN_NORM, p_values, 1)[np.ix_(inverse, inverse)]


@dataclass(frozen=True)
class _Blocks:
    """Contrasts between methods, as (blocks, columns) with a norm of at most 1: a column's sum is its statistic."""

    sample: Sample  # its families are the blocks
    count: int
    is_summed: bool  # `sample.values` holds one weighted sum for each block

    def compute_pair_contrasts(self, method: int, others: np.ndarray) -> np.ndarray:
        """Compute `method` minus each of `others`."""
        if self.is_summed:
            differences = self.sample.values[:, [method]] - self.sample.values[:, others]
        else:
            differences = self.sample.compute_pair_differences(np.array([method]), others)
        return _normalise_columns(differences, np.vecdot(differences.T, differences.T))

    def compute_mean_contrasts(self, methods: np.ndarray) -> np.ndarray:
        """Compute each of `methods` minus their mean."""
        values = self.sample.values[:, methods]
        if self.is_summed:
            differences = values - values.mean(axis=1, keepdims=True)
        else:
            weights = self.sample.weights[:, methods]
            means = values.sum(axis=1) / np.maximum(np.count_nonzero(weights, axis=1), 1)
            differences = self.sample.sum_by_family((values - means[:, None]) * weights)
        # A skewed measure underestimates the variance of a method without rare values, such as one with no success.
        squares = np.vecdot(differences.T, differences.T)
        return _normalise_columns(differences, np.maximum(squares, squares.mean()))


def _normalise_columns(differences: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return differences / np.where(squares > _MIN_NORM**2, np.sqrt(squares), np.inf)


def _merge_into_blocks(sample: Sample, order: np.ndarray) -> _Blocks:
    """Drop the targets that no pair shares, put the methods in `order`, and assign each family to a block."""
    is_shared = np.count_nonzero(sample.weights, axis=1) > 1
    families, family_indices = np.unique(sample.families[is_shared], return_inverse=True)
    cells, count = np.ix_(is_shared, order), min(len(families), MAX_BLOCKS)
    merged = Sample(sample.values[cells], sample.weights[cells], family_indices % MAX_BLOCKS)
    if count and (merged.weights == merged.weights[:, :1]).all():
        sums = merged.sum_by_family(merged.values * merged.weights)
        return _Blocks(Sample.from_matrix(sums, np.arange(count)), count, is_summed=True)
    return _Blocks(merged, count, is_summed=False)


@lru_cache(maxsize=4)
def _draw_signs(block_count: int, seed: int) -> np.ndarray:
    """Draw (flips, blocks) signs whose first row flips nothing. For few blocks, list all, up to a common sign."""
    if block_count <= _MAX_EXACT_BLOCKS:
        bits = np.arange(2 ** (block_count - 1))[:, None] >> np.arange(block_count) & 1
    else:
        bits = np.random.default_rng(seed).integers(2, size=(_FLIP_COUNT, block_count))
        bits[0] = 0
    return (1 - 2 * bits).astype(np.float32)


def _compute_flipped_maxima(contrasts: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Compute the largest absolute statistic under each flip, as (flips,)."""
    flipped = contrasts.T.astype(np.float32) @ signs.T
    return np.maximum(flipped.max(axis=0), -flipped.min(axis=0)).astype(float)


def _to_neg_log_p(statistics: np.ndarray, block_count: int) -> np.ndarray:
    """Convert self-normalised sums to about −log p of Student's t, on which a factor of multiplicity is a shift."""
    unexplained = 1 - np.maximum(statistics, 0) ** 2 / block_count
    return -(block_count - 1) / 2 * np.log(np.maximum(unexplained, 1e-12))


def _eliminate_methods(
    blocks: _Blocks, pair_statistics: np.ndarray, signs: np.ndarray
) -> tuple[np.ndarray, list[float], list[np.ndarray]]:
    """Return the elimination order and, per step, the observed −log p and the flipped maxima of the mean contrasts.

    A method's statistic is the largest of three: it is worse than some other method, corrected for the selection of
    that method; it is worse than the mean; it is worse than a method that is better than the mean.
    """
    pair_neg_log_p = _to_neg_log_p(pair_statistics * _ROUNDING_MARGIN, blocks.count)
    remaining, eliminated, step_neg_log_p, mean_maxima = np.arange(len(pair_statistics)), [], [], []
    while len(remaining) > 1:
        contrasts = blocks.compute_mean_contrasts(remaining)
        mean_statistics = contrasts.sum(axis=0) * _ROUNDING_MARGIN
        pairs, best = pair_neg_log_p[remaining][:, remaining], mean_statistics.argmax()
        neg_log_p = np.maximum.reduce(
            [
                pairs.max(axis=0) - np.log(len(remaining) - 1),
                _to_neg_log_p(-mean_statistics, blocks.count),
                np.minimum(pairs[best], _to_neg_log_p(mean_statistics[best], blocks.count)),
            ]
        )
        # The third statistic can tie for many methods; of those, the one furthest below the mean is eliminated.
        worst = np.lexsort((mean_statistics, -neg_log_p))[0]
        eliminated.append(remaining[worst])
        step_neg_log_p.append(neg_log_p[worst])
        mean_maxima.append(_compute_flipped_maxima(contrasts, signs))
        remaining = np.delete(remaining, worst)
    return np.array([*eliminated, *remaining]), step_neg_log_p, mean_maxima
