"""Least squares regression on any subset of the features.

The stored weights are the sums of products of features and true scores, separately for each set of columns that occurs
in training. They give the exact fit on any subset, so a target without distances or a model without side chains is
scored by a regression without those features, and nothing is imputed.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Moments = list[dict[str, Any]]
"""For each set of columns: their names, and the sums of products of (1, *columns)."""

_ROWS_PER_FEATURE = 3


@dataclass(frozen=True)
class LinearFit:
    """A linear regression, with the standard deviation of each feature."""

    features: tuple[str, ...]
    coefficients: np.ndarray
    intercept: float
    deviations: np.ndarray


def _group_by_missing_pattern(table: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Yield each distinct mask of defined columns, with the mask of the rows that have it."""
    is_defined = np.isfinite(table)
    packed = np.ascontiguousarray(np.packbits(is_defined, axis=1))
    _, first_rows, pattern_indices = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    return ((is_defined[first_row], pattern_indices == index) for index, first_row in enumerate(first_rows))


def compute_moments(columns: Mapping[str, np.ndarray]) -> Moments:
    """Compute the moments of `columns`, which have equal shapes, for each pattern of missing values."""
    names = sorted(columns)
    table = np.column_stack([np.ravel(columns[name]) for name in names]).astype(float)
    moments = []
    for is_defined, rows in _group_by_missing_pattern(table):
        values = np.column_stack([np.ones(rows.sum()), table[rows][:, is_defined]])
        moments.append({"columns": np.array(names)[is_defined].tolist(), "sums": values.T @ values})
    return moments


def concatenate_feature_columns(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Concatenate the columns of several targets, with NaN where a target lacks a column."""
    sizes = [len(next(iter(part.values()))) for part in parts]
    return {
        name: np.concatenate([part.get(name, np.full(size, np.nan)) for part, size in zip(parts, sizes, strict=True)])
        for name in sorted({name for part in parts for name in part})
    }


def merge_moments(parts: Iterable[Moments]) -> Moments:
    """Sum the moments that have the same set of columns."""
    totals: dict[tuple[str, ...], np.ndarray] = {}
    for block in (block for part in parts for block in part):
        columns = tuple(block["columns"])
        totals[columns] = totals.get(columns, 0) + np.asarray(block["sums"])
    return [{"columns": list(columns), "sums": sums.tolist()} for columns, sums in sorted(totals.items())]


def solve_regression(moments: Moments, available: Iterable[str], truth: str, ridge: float = 0) -> LinearFit | None:
    """Fit `truth` on the largest subset of `available` that occurs together in training. Returns None if none does."""
    blocks, available = [block for block in moments if truth in block["columns"]], set(available) - {truth}
    candidates = {tuple(name for name in block["columns"] if name in available) for block in blocks} - {()}
    for features in sorted(candidates, key=lambda names: (-len(names), names)):
        sums = sum(
            _select_sums(block, [*features, truth]) for block in blocks if set(features) <= set(block["columns"])
        )
        assert isinstance(sums, np.ndarray)
        if sums[0, 0] < _ROWS_PER_FEATURE * len(features):
            continue
        means = sums[0, 1:] / sums[0, 0]
        covariance = sums[1:, 1:] / sums[0, 0] - np.outer(means, means)
        variances = covariance.diagonal()[:-1]
        has_variance = variances > 1e-12 * np.maximum(means[:-1] ** 2, 1e-12)
        deviations = np.sqrt(np.where(has_variance, variances, np.inf))
        correlation = covariance[:-1, :-1] / np.outer(deviations, deviations) + ridge * np.eye(len(features))
        coefficients = np.linalg.lstsq(correlation, covariance[:-1, -1] / deviations, rcond=1e-10)[0] / deviations
        return LinearFit(
            features, coefficients, means[-1] - means[:-1] @ coefficients, np.where(has_variance, deviations, 0)
        )
    return None


def _select_sums(block: Mapping[str, Any], names: Sequence[str]) -> np.ndarray:
    indices = [0, *(1 + block["columns"].index(name) for name in names)]
    return np.asarray(block["sums"])[np.ix_(indices, indices)]


def predict_from_moments(
    moments: Moments, columns: Mapping[str, np.ndarray], truth: str, ridge: float = 0
) -> tuple[np.ndarray | None, set[str]]:
    """Predict `truth` (0 to 1) in the shape of the columns; NaN without a feature. Also returns the features used."""
    if not columns:
        return None, set()
    names = sorted(columns)
    table = np.column_stack([np.ravel(columns[name]) for name in names])
    estimates, used_features = np.full(len(table), np.nan), set[str]()
    for is_defined, rows in _group_by_missing_pattern(table):
        if fit := solve_regression(moments, np.array(names)[is_defined].tolist(), truth, ridge):
            estimates[rows] = table[rows][:, [names.index(name) for name in fit.features]] @ fit.coefficients
            estimates[rows] += fit.intercept
            used_features.update(fit.features)
    return estimates.clip(0, 1).reshape(columns[names[0]].shape) if used_features else None, used_features
