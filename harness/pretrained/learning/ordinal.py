"""Cumulative logit regression: the whole distribution of a bounded score, from one linear predictor."""

from typing import Any

import numpy as np

QUANTILE_LEVELS = (np.arange(200) + 0.5) / 200


def fit_ordinal(
    terms: np.ndarray, values: np.ndarray, row_weights: np.ndarray, thresholds: np.ndarray, ridge: float
) -> dict[str, Any]:
    """Fit P(value >= threshold k) = sigmoid(terms @ coefficients + intercept k), with coefficients >= 0.

    `terms` is (rows, T), and `thresholds` rises. The ridge penalty applies to the coefficients of standardised terms.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    row_weights = row_weights / row_weights.sum()
    means = row_weights @ terms
    scales = np.sqrt(row_weights @ (terms - means) ** 2).clip(1e-6)
    standardised, outcomes, term_count = (terms - means) / scales, values[:, None] >= thresholds, terms.shape[1]

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, intercepts = np.split(parameters, [term_count])
        logits = (standardised @ coefficients)[:, None] + intercepts
        loss = row_weights @ (np.logaddexp(0, logits) - outcomes * logits).mean(axis=1)
        residuals = row_weights[:, None] * (expit(logits) - outcomes) / len(thresholds)
        gradient = standardised.T @ residuals.sum(axis=1) + 2 * ridge * coefficients
        return loss + ridge * coefficients @ coefficients, np.append(gradient, residuals.sum(axis=0))

    bounds = [(0, None)] * term_count + [(-12, 12)] * len(thresholds)
    solution = minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-10).x
    coefficients = solution[:term_count] / scales
    intercepts = np.minimum.accumulate(solution[term_count:]) - means @ coefficients
    return {"coefficients": coefficients.round(6).tolist(), "intercepts": intercepts.round(6).tolist()}


def predict_log_odds(weights: dict[str, Any], terms: np.ndarray) -> np.ndarray:
    """Predict the (rows, thresholds) log-odds that the value reaches each threshold, from (rows, T) `terms`."""
    return ((terms @ weights["coefficients"])[:, None] + weights["intercepts"]).clip(-30, 30)


def compute_quantiles(survival: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Compute (rows, `QUANTILE_LEVELS`) quantiles of a score from 0 to 1, uniform between the thresholds.

    `survival` is the (rows, thresholds) probability that the score reaches each threshold.
    """
    quantiles = [np.interp(QUANTILE_LEVELS, [0, *row, 1], [0, *thresholds, 1]) for row in 1 - survival]
    return np.array(quantiles).reshape(len(survival), len(QUANTILE_LEVELS))
