"""CASP's rankings, which standardise a measure over the methods that are ranked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.evaluation.measures import MEASURES
from harness.evaluation.per_target import PerTargetResults

_CASP15_WEIGHTS = {"pearson": 0.5, "spearman": 0.5, "auc": 1, "diff": 1}
_OUTLIER_Z_SCORE = -2


def _get_oriented_values(results: PerTargetResults, name: str) -> pd.DataFrame:
    """Get the ranked methods' (targets, methods) values, negated where lower is better."""
    values = np.where(results.eligibility["ranked"], results.get_matrix(name), np.nan)
    return pd.DataFrame(-values if MEASURES[name].lower_is_better else values, results.targets, results.methods)


def _standardise_rows(values: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Standardise each row by the mean and standard deviation of that row of `reference`.

    If that row is constant, a lower value becomes minus infinity.
    """
    centred = values.sub(reference.mean(axis=1), axis=0).round(9)
    return centred.div(reference.std(axis=1, ddof=0).round(12), axis=0).mask(centred == 0, 0)


def compute_z_scores(results: PerTargetResults, name: str, floor: float, hard_targets: Sequence[str]) -> np.ndarray:
    """Compute (targets, methods) Z-scores in two passes; the second excludes the low outliers of the first."""
    values = _get_oriented_values(results, name)
    values.loc[values.index.isin(hard_targets)] = np.nan
    inliers = values.where(_standardise_rows(values, values) >= _OUTLIER_Z_SCORE)
    return _standardise_rows(values, inliers).clip(lower=floor).to_numpy()


def compute_casp15_scores(results_by_truth: Sequence[PerTargetResults], per_target: bool) -> np.ndarray:
    """Compute (targets, methods) scores on the axes of `results_by_truth[0]`, or (1, methods) from the means.

    Negative and missing Z-scores count as 0.
    """
    first, total = results_by_truth[0], pd.DataFrame(dtype=float)
    for results in results_by_truth:
        for name, weight in _CASP15_WEIGHTS.items():
            values = (
                _get_oriented_values(results, name)
                if per_target
                else _get_oriented_values(results, name).mean().to_frame().T
            )
            total = total.add(weight * _standardise_rows(values, values).clip(lower=0), fill_value=0)
    total = total.reindex(first.targets if per_target else [0], columns=first.methods).fillna(0)
    return np.where(first.eligibility["ranked"], total, np.nan)
