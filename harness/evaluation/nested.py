"""The nested estimate of a sweep: the performance of its best variant on targets held out from the selection."""

import numpy as np

from harness.evaluation.confidence_set import Sample
from harness.evaluation.per_target import PerTargetResults


def compute_nested_estimate(results: PerTargetResults, name: str, variants: np.ndarray) -> float:
    """Hold out each family, choose the best of `variants` on the others, and average the held-out values.

    `variants` are method indices, and `name` a measure with a value per target. Only targets on which every variant
    has a value count, and variants that tie count by their mean. Returns NaN for fewer than two families.
    """
    measure, values = results.measures[name], results.get_matrix(name)[:, variants]
    is_shared = np.isfinite(values).all(axis=1)
    families, family_indices = np.unique(results.families[is_shared], return_inverse=True)
    if len(families) < 2:
        return np.nan
    weights = results.get_matrix(measure.weight_column)[np.ix_(is_shared, variants)] if measure.weight_column else 1.0
    sample = Sample.from_matrix(values[is_shared], family_indices, weights)
    sums, totals = sample.sum_by_family(sample.values * sample.weights), sample.sum_by_family(sample.weights)
    inner_means = ((sums.sum(axis=0) - sums) / (totals.sum(axis=0) - totals)).round(9)
    oriented_means = -inner_means if measure.lower_is_better else inner_means
    is_selected = oriented_means == oriented_means.max(axis=1, keepdims=True)
    return float(sums.mean(axis=1, where=is_selected).sum() / totals.mean(axis=1, where=is_selected).sum())
