"""Weighted sums of a pool's similarities, in time linear in the number of models.

A large pool is compared with a bounded set of representatives only. Every other model is written as a linear
combination of them: soft cluster weights, corrected to reproduce its known similarities to the representatives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.progress import track_progress

_BATCH_SIZE, _SAMPLED_BATCH_COUNT, _TOP_BATCH_COUNT = 8, 11, 3
_CLUSTER_TEMPERATURE, _RIDGE = 0.05, 0.04
_GOLDEN_RATIO = (1 + 5**0.5) / 2

type ColumnFunction = Callable[[int], np.ndarray]
"""Returns the (N,) similarities of all models to the model at an index."""


@dataclass(frozen=True)
class Similarities:
    """The similarity of each of N distinct models to R representatives. With R = N, every sum is exact."""

    columns: np.ndarray  # (N, R)
    representatives: np.ndarray  # (R,) model indices
    coverage: np.ndarray  # (N,): each model's similarity to itself

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Similarities:
        """Wrap all (N, N) similarities."""
        return cls(matrix, np.arange(len(matrix)), matrix.diagonal())

    @cached_property
    def _combinations(self) -> np.ndarray:
        """(R, N): the coefficient of each representative's column in each model's column."""
        columns, known = self.columns.T.astype(float), self.columns[self.representatives].astype(float)
        cluster_weights = np.exp((columns - columns.max(axis=0)) / _CLUSTER_TEMPERATURE)
        cluster_weights /= cluster_weights.sum(axis=0)
        normal_matrix = known.T @ known + _RIDGE * np.eye(len(known))
        return cluster_weights + np.linalg.solve(normal_matrix, known.T) @ (columns - known @ cluster_weights)

    def sum_over_others(self, weights: np.ndarray) -> np.ndarray:
        """Compute (N,): each model's sum of similarities to the other models, which have (N,) `weights`."""
        is_other = np.arange(len(weights))[:, None] != self.representatives
        sums = (self.columns * is_other) @ weights[self.representatives]
        if len(self.representatives) == len(weights):
            return sums
        remaining_weights = weights.copy()
        remaining_weights[self.representatives] = 0
        self_terms = np.einsum("ir,ri->i", self.columns, self._combinations) * remaining_weights
        remaining_sums = self.columns @ (self._combinations @ remaining_weights) - self_terms
        remaining_sums[self.representatives] = remaining_weights @ self.columns
        return sums + remaining_sums

    def sum_uncovered_fractions(self, weights: np.ndarray) -> np.ndarray:
        """Compute (N,): each model's weighted sum of the fractions of its residues that a smaller model must lack."""
        levels, level_indices = np.unique(self.coverage.astype(float), return_inverse=True)
        weights_below = np.bincount(level_indices, weights).cumsum()[:-1]
        shortfalls = np.append(0, (np.diff(levels) * weights_below).cumsum())
        return (shortfalls / levels.clip(1e-9))[level_indices]


def sample_similarities(
    get_column: ColumnFunction,
    coverage: np.ndarray,
    scores: np.ndarray,
    weigh_models: Callable[[Similarities | None], np.ndarray],
) -> Similarities:
    """Select 112 representatives in batches, and compare all models with them.

    `weigh_models` returns the (N,) weight of each model as a reference, given the similarities so far. The first
    batches favour models that weigh much and resemble no representative. The last are the heaviest models.
    """
    # A low-discrepancy sequence over the ranks of `scores` replaces random numbers, so the models' order has no effect.
    draws = -np.log((scores.argsort(kind="stable").argsort() + 1) * _GOLDEN_RATIO % 1)
    similarities, columns = None, dict[int, np.ndarray]()
    for batch in track_progress(range(_SAMPLED_BATCH_COUNT + _TOP_BATCH_COUNT), "comparing with representatives"):
        weights = weigh_models(similarities)
        nearest = similarities.columns.max(axis=1) if similarities else np.zeros(len(scores))
        for _ in range(_BATCH_SIZE):
            priorities = weights.copy()
            if batch < _SAMPLED_BATCH_COUNT:
                priorities = (weights + 0.5 / len(weights)) * (coverage - nearest).clip(1e-3) / draws
            priorities[list(columns)] = -1
            index = int(priorities.argmax())
            columns[index] = get_column(index)
            nearest = np.maximum(nearest, columns[index])
        similarities = Similarities(np.column_stack(list(columns.values())), np.array(list(columns)), coverage)
    assert similarities
    return similarities
