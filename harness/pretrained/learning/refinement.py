"""Refinement of an estimate by a weighted sum of terms, and prediction intervals for the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_MARGIN = 0.03
"""Keeps the logit of 0 and of 1 finite."""
_INTERVAL_QUANTILES, _ROWS_PER_BIN, _MAX_BIN_COUNT = (0.025, 0.975), 1000, 4


def compute_logit(fraction: Any) -> np.ndarray:
    """Compute the logit of `fraction` (0 to 1), with a margin that keeps it finite."""
    fraction = np.clip(fraction, 0, 1)
    return np.log((fraction + _MARGIN) / (1 + _MARGIN - fraction))


def _from_logit(values: np.ndarray) -> np.ndarray:
    return (1 + 2 * _MARGIN) / (1 + np.exp(-values.clip(-30, 30))) - _MARGIN


@dataclass(frozen=True)
class RefinementStep:
    """A linear correction of an estimate. It has no effect where all terms are 0, as when their inputs are missing."""

    prior: Sequence[float]  # the weights that the ridge penalty shrinks towards
    ridge: float
    nonnegative_terms: Sequence[int] = ()  # the terms whose weights may not be negative
    uses_logits: bool = True
    quantile: float = 0.5  # of the truth, which the corrected estimate is fitted to
    smoothing: float = 0.03  # errors below this have a nearly quadratic loss

    def apply(self, weights: Sequence[float], baseline: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Correct (...) `baseline` estimates by (..., terms) `terms` and (terms,) `weights`."""
        correction = terms @ np.asarray(weights)
        return _from_logit(compute_logit(baseline) + correction) if self.uses_logits else baseline + correction

    def fit(self, groups: Sequence[RankingGroup], ranking_weight: float) -> list[float]:
        """Fit the weights. The loss is the absolute error, plus `ranking_weight` times the within-group error."""
        from scipy.optimize import minimize

        groups = [group.drop_undefined() for group in groups]
        groups, prior = (
            [group for group in groups if len(group.truth) and group.terms.any()],
            np.array(self.prior, float),
        )
        if not groups:
            return prior.tolist()
        baseline, terms, truth = (
            np.concatenate([getattr(group, name) for group in groups]) for name in ("baseline", "terms", "truth")
        )
        sizes = np.array([len(group.truth) for group in groups])
        group_indices = np.repeat(np.arange(len(groups)), sizes)
        row_weights = (np.array([group.weight for group in groups]) / sizes)[group_indices]
        row_weights /= row_weights.sum()

        def centre_by_group(values: np.ndarray) -> np.ndarray:
            return values - (np.bincount(group_indices, values) / sizes)[group_indices]

        def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            estimates = self.apply(weights.tolist(), baseline, terms)
            errors, centred_errors = estimates - truth, centre_by_group(estimates - truth)
            absolute_errors, absolute_centred_errors = (
                np.hypot(errors, self.smoothing),
                np.hypot(centred_errors, self.smoothing),
            )
            slope = 1 - 2 * self.quantile
            gradients = row_weights * (errors / absolute_errors + slope) + ranking_weight * centre_by_group(
                row_weights * centred_errors / absolute_centred_errors
            )
            if self.uses_logits:
                gradients *= (estimates + _MARGIN) * (1 + _MARGIN - estimates) / (1 + 2 * _MARGIN)
            penalty = self.ridge * (weights - prior)
            return row_weights @ (
                absolute_errors + slope * errors + ranking_weight * absolute_centred_errors
            ) + penalty @ (weights - prior), gradients @ terms + 2 * penalty

        bounds = [(0 if term in self.nonnegative_terms else None, None) for term in range(len(prior))]
        return (
            minimize(compute_loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 150})
            .x.round(4)
            .tolist()
        )


@dataclass(frozen=True)
class RankingGroup:
    """Rows that are ranked against each other, such as one target's models."""

    baseline: np.ndarray
    terms: np.ndarray
    truth: np.ndarray
    weight: float

    def drop_undefined(self) -> RankingGroup:
        """Drop the rows whose `baseline` or `truth` is not finite."""
        mask = np.isfinite(self.baseline + self.truth)
        return RankingGroup(self.baseline[mask], self.terms[mask], self.truth[mask], self.weight)


def fit_intervals(groups: Sequence[RankingGroup]) -> dict[str, Any] | None:
    """Fit 95% prediction intervals for the `baseline` of `groups`. Returns None if they have no rows.

    The error's scale is regressed on the terms. Its quantiles, which are skewed near 0 and 1, are fitted per bin.
    """
    from sklearn.linear_model import GammaRegressor

    groups = [group for group in map(RankingGroup.drop_undefined, groups) if len(group.truth)]
    if not groups:
        return None
    estimates, terms, truth = (
        np.concatenate([getattr(group, name) for group in groups]) for name in ("baseline", "terms", "truth")
    )
    row_weights = np.concatenate([np.full(len(group.truth), group.weight / len(group.truth)) for group in groups])
    scale_model = GammaRegressor(alpha=0.05, max_iter=300).fit(terms, np.abs(truth - estimates) + 0.005, row_weights)
    scaled_errors = (truth - estimates) / scale_model.predict(terms)
    bins = np.array_split(np.argsort(estimates), np.clip(len(truth) // _ROWS_PER_BIN, 1, _MAX_BIN_COUNT))
    return {
        "size": [scale_model.intercept_, *scale_model.coef_],
        "centres": [estimates[bin_rows].mean() for bin_rows in bins],
        "ends": [
            np.quantile(
                scaled_errors[bin_rows], _INTERVAL_QUANTILES, weights=row_weights[bin_rows], method="inverted_cdf"
            ).tolist()
            for bin_rows in bins
        ],
    }


def predict_interval(
    parameters: dict[str, Any], estimates: np.ndarray, terms: np.ndarray, width_factor: float
) -> list[np.ndarray]:
    """Predict the (N,) lower and upper bounds of (N,) `estimates`, from (N, terms) `terms`."""
    scale = width_factor * np.exp(parameters["size"][0] + terms @ parameters["size"][1:])
    lower_offsets, upper_offsets = (
        scale * np.interp(estimates, parameters["centres"], quantiles) for quantiles in np.transpose(parameters["ends"])
    )
    return [(estimates + lower_offsets.clip(max=0)).clip(0, 1), (estimates + upper_offsets.clip(min=0)).clip(0, 1)]
