"""The refinement steps from the network's outputs to the estimates.

Each step adds one kind of input, and has no effect if that input is missing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.methods.plus.network import D0, GDT, LDDT, S_SCORE, compute_row_means
from harness.methods.plus.signals import ResiduePredictions
from harness.methods.plus.similarity import Similarities
from harness.pretrained.learning.refinement import RefinementStep, compute_logit
from harness.protein.confidence import compute_s_score

TermFunction = Callable[[ResiduePredictions, np.ndarray], np.ndarray]
"""Computes a step's (N, terms) regressors from the (N,) scores of the previous step."""
StepCoefficients = Mapping[str, Sequence[float]]
_TYPICAL_FIT, _TOP_FRACTION = 0.3, 0.2
_HALF_SATURATION_POOL_SIZE, _CONSENSUS_WEIGHT = 15, 0.6


def stack_terms(*terms: Any) -> np.ndarray:
    """Broadcast `terms` and stack them along a new last axis, with 0 for NaN."""
    return np.nan_to_num(np.stack(np.broadcast_arrays(*terms), axis=-1, dtype=float), copy=False)


def compute_mean_output(outputs: np.ndarray, predictions: ResiduePredictions, truth: str = "gdt_ts") -> np.ndarray:
    """Average the (N, R, 3) `outputs` for `truth` into (N,) scores. A missing residue counts as 0."""
    return (
        np.nan_to_num(compute_row_means(outputs[..., LDDT if truth == "lddt" else GDT])) * predictions.signals.coverage
    )


def _compute_geometry_terms(predictions: ResiduePredictions, previous: np.ndarray) -> np.ndarray:
    features, coverage = predictions.signals.model_features, predictions.signals.coverage
    return stack_terms(
        1,
        compute_logit(previous),
        coverage * (features["fit"] - _TYPICAL_FIT),
        features["size"],
        features["spread"].clip(0),
    )


def _compute_distance_terms(predictions: ResiduePredictions, previous: np.ndarray) -> np.ndarray:
    features = predictions.signals.model_features
    normalized_lddt = 0.8 * features["expected_lddt"] / features["predicted_confidence"].clip(1e-3)
    estimates = (
        compute_mean_output(predictions.distance_outputs, predictions),
        normalized_lddt,
        features["contacts_met"],
    )
    terms = stack_terms(
        1,
        *(compute_logit(estimate) - compute_logit(previous) for estimate in estimates),
        features["predicted_confidence"] - 0.6,
    )
    return terms * (predictions.distance_weight * predictions.signals.has_distances)[:, None]


def _compute_contact_terms(predictions: ResiduePredictions, previous: np.ndarray) -> np.ndarray:
    features = predictions.signals.model_features
    contact_weight = np.nan_to_num(features["likely_contacts"]).clip(0, 1) * (not predictions.signals.has_distances)
    return (
        stack_terms(1, compute_logit(features["likely_contacts_met"]) - compute_logit(previous))
        * (predictions.distance_weight * contact_weight)[:, None]
    )


def _compute_global_confidence_terms(predictions: ResiduePredictions, previous: np.ndarray) -> np.ndarray:
    """Omit an intercept per unit: it would learn the one source that has that unit, and misrank a mixed pool."""
    difference = compute_logit(predictions.signals.self_reported_score) - compute_logit(previous)
    return stack_terms(predictions.plddt_weight * difference, predictions.error_weight * difference)


def compute_confident_weight(predictions: ResiduePredictions, score: np.ndarray) -> np.ndarray:
    """Compute (N,) from 0 to 1: how far each model has both a high pLDDT and a high `score`."""
    mean_plddt = np.nan_to_num(predictions.signals.self_reported_score)
    return predictions.plddt_weight * np.interp(mean_plddt, (0.7, 0.85), (0, 1)) * np.interp(score, (0.5, 0.7), (0, 1))


def compute_shape_terms(predictions: ResiduePredictions) -> tuple[np.ndarray, np.ndarray]:
    """Compute how far each chain is (N,) long and (N,) extended. pLDDT does not detect a hinge in such a chain."""
    features = predictions.signals.model_features
    return features["size"].clip(0), features["spread"].clip(0)


def _compute_confident_terms(predictions: ResiduePredictions, previous: np.ndarray) -> np.ndarray:
    return stack_terms(1, *compute_shape_terms(predictions)) * compute_confident_weight(predictions, previous)[:, None]


SINGLE_MODEL_STEPS: dict[str, tuple[RefinementStep, TermFunction]] = {
    "geometry": (RefinementStep([0] * 5, 1e-3, nonnegative_terms=[1, 2]), _compute_geometry_terms),
    "distances": (RefinementStep([0, 0.3, 0.3, 0, 0], 3e-3, nonnegative_terms=[1, 2, 3]), _compute_distance_terms),
    "contacts": (RefinementStep([0, 0.2], 3e-3, nonnegative_terms=[1]), _compute_contact_terms),
    "confidence": (RefinementStep([0.7, 0.5], 2e-2, nonnegative_terms=[0, 1]), _compute_global_confidence_terms),
    "confident": (RefinementStep([0] * 3, 3e-4, nonnegative_terms=[0], smoothing=0.01), _compute_confident_terms),
}


def compute_single_model_scores(
    predictions: ResiduePredictions, truth: str, coefficients: StepCoefficients
) -> np.ndarray:
    """Compute the (N,) single-model scores, with those steps that `coefficients` has."""
    score = compute_mean_output(predictions.geometry_outputs, predictions, truth)
    for name, (step, compute_terms) in SINGLE_MODEL_STEPS.items():
        if name in coefficients:
            score = step.apply(coefficients[name], score, compute_terms(predictions, score))
    return clip_softly(score)


def clip_softly(score: np.ndarray) -> np.ndarray:
    """Map `score` into the range 0 to 1 with tanh tails, which preserves the order of the best and worst models."""
    score = np.where(score > 0.97, 0.97 + 0.03 * np.tanh((score - 0.97) / 0.03), score)
    return np.where(score < 0.03, 0.03 + 0.03 * np.tanh((score - 0.03) / 0.03), score)


def compute_reference_weights(score: np.ndarray, temperature: float) -> np.ndarray:
    """Compute each model's (N,) weight as a reference from its `score`. The weights sum to 1."""
    weights = np.exp((score - score.max()) / temperature) + 1e-9
    return weights / weights.sum()


@dataclass(frozen=True)
class Agreement:
    """Agreement of each model with the best ones, which are selected by single-model score and consensus."""

    reference_weights: np.ndarray  # (N,)
    consensus: np.ndarray  # (N,): mean similarity to the other models
    size_factor: float  # 0 for two models, and near 1 for hundreds
    terms: np.ndarray
    similarities: Similarities

    @classmethod
    def from_scores(cls, score: np.ndarray, similarities: Similarities, temperature: float) -> Agreement:
        """Build it from the (N,) scores and the similarities of at least two distinct models."""
        size_factor = (len(score) - 2) / (len(score) - 2 + _HALF_SATURATION_POOL_SIZE)

        def sum_over_others(weights: np.ndarray) -> np.ndarray:
            # A partial model says nothing about the residues that it lacks, so the other model's score fills in.
            return similarities.sum_over_others(weights) + score * similarities.sum_uncovered_fractions(weights)

        def average_over_others(weights: np.ndarray) -> np.ndarray:
            # Subtracting a model's own weight from the total would cancel, where that model has nearly all of it.
            earlier_weights, later_weights = weights[:-1].cumsum(), weights[:0:-1].cumsum()[::-1]
            return sum_over_others(weights) / (np.append(0, earlier_weights) + np.append(later_weights, 0))

        consensus = average_over_others(np.ones(len(score)))
        ranking_score = score + _CONSENSUS_WEIGHT * size_factor * (consensus - score)
        reference_weights = compute_reference_weights(ranking_score, temperature)
        reference_similarity = average_over_others(reference_weights)
        reference_score = reference_weights @ score
        excess_similarity = reference_weights @ (reference_similarity - score)
        terms = stack_terms(
            # If the native resembles a reference, a model's score is that reference's times their similarity.
            reference_score * (sum_over_others(reference_weights) + reference_weights * similarities.coverage) - score,
            *(reference_similarity - score, consensus - score, 1, score, excess_similarity, (consensus - score).mean()),
            *(reference_similarity * (reference_score - 0.5), reference_similarity * excess_similarity),
        )
        return cls(reference_weights, consensus, size_factor, np.hstack([terms, size_factor * terms]), similarities)

    def compute_top_similarity(self, score: np.ndarray) -> np.ndarray:
        """Compute QDistance's equation 5: the (N,) mean similarity to the top 20% by `score`, weighted by it."""
        similarities = self.similarities
        weights = np.where(score >= np.quantile(score, 1 - _TOP_FRACTION), score.clip(1e-3), 0)
        sums = similarities.sum_over_others(weights) + score * similarities.sum_uncovered_fractions(weights)
        return (sums + weights * similarities.coverage) / weights.sum()


MULTI_MODEL_STEP = RefinementStep([0.5, 0.1, 0.1, *[0] * 15], 2e-4, uses_logits=False)
_SIMILAR_POOL_RANGE, _BASELINE_WEIGHT = (0.65, 0.8), 0.75
_LARGE_POOL_RANGE, _IDENTICAL_POOL_RANGE = (30, 100), (0.85, 0.95)
LARGE_POOL_KEY, LARGE_POOL_WEIGHT = "large_pools", 0.75
"""The share of equation 5 in a large pool's scores. It is not fitted, since few training pools are large."""


def compute_multi_model_scores(
    predictions: ResiduePredictions, score: np.ndarray, agreement: Agreement, coefficients: StepCoefficients
) -> np.ndarray:
    """Compute the (N,) multi-model scores: the fitted step, blended with the mean of consensus and confidence.

    Geometry cannot rank models that are all similar, and adds little to a pool in which every model has a pLDDT.
    """
    fitted_score = MULTI_MODEL_STEP.apply(coefficients["together"], score, agreement.terms)
    confidence_weight = np.interp((predictions.plddt_weight + predictions.error_weight).mean(), (0.75, 0.9), (0, 1)) * (
        predictions.plddt_weight.max() > 0.5
    )
    self_reported_score = np.where(
        np.isnan(predictions.signals.self_reported_score), score, predictions.signals.self_reported_score
    )
    difference = (
        agreement.consensus + confidence_weight * (self_reported_score - agreement.consensus) / 2 - fitted_score
    )
    mean_weight = _BASELINE_WEIGHT * confidence_weight
    ranking_weight = max(mean_weight, np.interp(agreement.consensus.mean(), _SIMILAR_POOL_RANGE, (0, 0.9)))
    score = fitted_score + mean_weight * difference.mean() + ranking_weight * (difference - difference.mean())
    # The samples of one confident predictor, or near copies of one model, agree whether or not they are right.
    top_weight = (
        coefficients.get(LARGE_POOL_KEY, [0])[0]
        * np.interp(len(score), _LARGE_POOL_RANGE, (0, 1))
        * np.interp(agreement.consensus.mean(), _IDENTICAL_POOL_RANGE, (1, 0))
        * (1 - confidence_weight)
    )
    if top_weight:
        score = score + top_weight * (agreement.compute_top_similarity(score) - score)
    return clip_softly(score)


REFERENCE_STEP = RefinementStep([0, 0, 0, 0.3, 0.3, 0], 1e-3, nonnegative_terms=[3])
CONFIDENCE_STEP = RefinementStep([0.8, 0.5, 0, 0], 5e-3, nonnegative_terms=[0, 1])
RESIDUE_OUTPUTS = {"s_score": S_SCORE, "lddt": LDDT}


def compute_reference_terms(
    previous: np.ndarray, reference_mean: np.ndarray, logit_gain: np.ndarray, size_factor: float
) -> np.ndarray:
    """Compute the (N, R, terms) regressors of `REFERENCE_STEP`.

    `reference_mean` is the (N, R) agreement with the references; `logit_gain` is the (N,) change of the global score
    since the network's.
    """
    difference = compute_logit(reference_mean) - compute_logit(previous)
    return stack_terms(
        1, compute_logit(previous), logit_gain[:, None], difference, size_factor * difference, np.isfinite(difference)
    )


def compute_confidence_terms(predictions: ResiduePredictions, previous: np.ndarray, output: str) -> np.ndarray:
    """Compute the (N, R, terms) regressors of `CONFIDENCE_STEP` for `output`, which is s_score or lddt."""
    plddt, error = predictions.signals.plddt, predictions.signals.error
    # An lDDT of 0.7 corresponds to an error of about 1.5 Å, which grows by a factor of 1.5 per 0.1 less.
    if output == "lddt":
        reported_values = plddt, 0.7 - np.log(error.clip(0.1) / 1.5) / 4
    else:
        reported_values = compute_s_score(1.5 * np.exp(4 * (0.7 - plddt)), D0), compute_s_score(error, D0)
    weights = [
        model_weights[:, None] * np.isfinite(values)
        for model_weights, values in zip(
            (predictions.plddt_weight, predictions.error_weight), reported_values, strict=True
        )
    ]
    return stack_terms(
        *(
            weight * (compute_logit(values) - compute_logit(previous))
            for weight, values in zip(weights, reported_values, strict=True)
        ),
        *weights,
    )
