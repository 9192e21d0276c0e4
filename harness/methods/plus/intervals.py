"""The 95% prediction interval of a single chain's score.

The errors of confident models are small but have a long lower tail, so their lower bound is a separate quantile
regression, and their upper bound is 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.methods.plus.signals import ResiduePredictions
from harness.methods.plus.steps import Agreement, compute_confident_weight, compute_shape_terms, stack_terms
from harness.pretrained.learning.refinement import (
    RankingGroup,
    RefinementStep,
    compute_logit,
    fit_intervals,
    predict_interval,
)

_WIDTH_FACTOR, _POOL_WIDTH_FACTOR = 1.05, 1.25
"""Ratios of the errors on a source outside the training set to those on the training sources."""
_CONFIDENT_LOW_STEP = RefinementStep([-1, 0, 0, 0], 2e-4, quantile=0.045, smoothing=0.01)
_MIN_CONFIDENT_TARGETS = 30


@dataclass(frozen=True)
class ScoredPool:
    """The (N,) scores of one pool, with what their intervals depend on."""

    predictions: ResiduePredictions
    single_model_score: np.ndarray
    score: np.ndarray
    agreement: Agreement | None

    @property
    def confident_weight(self) -> np.ndarray:
        return compute_confident_weight(self.predictions, self.single_model_score)

    def compute_width_terms(self) -> np.ndarray:
        """Compute the (N, terms) regressors of the width of each score's interval."""
        score, agreement, predictions = self.score, self.agreement, self.predictions
        # One other model adds little information, so the interval narrows gradually with the pool's size.
        pool_terms = (
            (agreement.size_factor**0.5, agreement.size_factor, abs(score - self.single_model_score))
            if agreement
            else (0, 0, 0)
        )
        features = predictions.signals.model_features
        model_terms = predictions.plddt_weight, predictions.error_weight, features["size"], features["spread"].clip(0)
        return stack_terms(np.log(score + 0.03), np.log(1.03 - score), *model_terms, *pool_terms, self.confident_weight)

    def compute_bound_terms(self) -> np.ndarray:
        """Compute the (N, terms) regressors of the lower bound of a confident model."""
        return stack_terms(1, compute_logit(self.score) - 2, *compute_shape_terms(self.predictions))


def fit_score_intervals(samples: Sequence[tuple[ScoredPool, np.ndarray, float]]) -> dict[str, Any]:
    """Fit the intervals on scored pools, each with its (N,) true scores and its weight."""
    groups, confident_groups = [], []
    for pool, truth, weight in samples:
        groups.append(RankingGroup(pool.score, pool.compute_width_terms(), truth, weight))
        if pool.agreement is None and (mask := pool.confident_weight > 0.5).any():
            terms = pool.compute_bound_terms()
            confident_groups.append(RankingGroup(pool.score[mask], terms[mask], truth[mask], weight * mask.mean()))
    has_enough_targets = len(confident_groups) >= _MIN_CONFIDENT_TARGETS
    return {
        "intervals": fit_intervals(groups),
        "confident_low": _CONFIDENT_LOW_STEP.fit(confident_groups, 0) if has_enough_targets else None,
        "pool_width_factor": _POOL_WIDTH_FACTOR,
    }


def predict_score_bounds(pool: ScoredPool, weights: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Predict the (N,) `score_low` and `score_high`; neither if `weights` have no intervals."""
    if not weights["intervals"]:
        return {}
    width_factor = weights["pool_width_factor"] if pool.agreement else _WIDTH_FACTOR
    low, high = predict_interval(weights["intervals"], pool.score, pool.compute_width_terms(), width_factor)
    if weights["confident_low"]:
        confident_low = _CONFIDENT_LOW_STEP.apply(weights["confident_low"], pool.score, pool.compute_bound_terms())
        # Agreement may lower a confident model's score below the range that the bound was fitted on.
        share = replace(pool, single_model_score=np.minimum(pool.score, pool.single_model_score)).confident_weight
        low = np.minimum(low + share * (confident_low.clip(0, 1) - low), pool.score)
        high = high + share * (1 - high)
    return {"score_low": low, "score_high": high}
