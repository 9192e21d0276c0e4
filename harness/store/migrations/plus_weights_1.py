"""Applies the `qdistance_plus` weights that users trained with release 0.1.0. This format is no longer written.

Their network has other inputs than today's, and other steps follow it, so they cannot be converted. The feature names
here are part of the stored format, and must not follow a change in `methods.plus`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.geometry import references
from harness.protein.confidence import compute_s_score, invert_s_score
from harness.protein.pool import Estimates, Pool

_RESIDUE_FEATURES = {
    "trace": ("terminal", "neighbours"),
    "backbone": ("ss_agreement", "coil", "strand"),
    "side chains": ("energy", "energy_wide", "exposure", "burial_agreement"),
    "distances": (
        "expected_lddt",
        "expected_long_lddt",
        "log_odds",
        "contacts_met",
        "predicted_confidence",
        "predicted_contacts",
    ),
}
_MODEL_FEATURES = {
    "trace": ("rf_cb_srs_od_refit",),
    "backbone": ("cen_hb_refit", "ss_pair_refit"),
    "side chains": ("dope_refit",),
    "distances": ("s1_mode",),
    "contacts": ("contact_recall_probability",),
}
# Averaged over a model, these identify the target and not its quality, so a network would overfit on them.
_UNAVERAGED_FEATURES = {"terminal", "coil", "strand", "predicted_confidence", "predicted_contacts"}
_AVERAGED_FEATURES = {
    kind: [name for name in names if name not in _UNAVERAGED_FEATURES] for kind, names in _RESIDUE_FEATURES.items()
}
_INPUT_KINDS = np.array(
    [
        kind
        for kind, names in (*_RESIDUE_FEATURES.items(), *_AVERAGED_FEATURES.items(), *_MODEL_FEATURES.items())
        for _ in names
    ]
)
_INDICATOR_COLUMNS = [int(np.flatnonzero(kind == _INPUT_KINDS)[-1]) for kind in _MODEL_FEATURES if kind != "trace"]
_NEAR_DUPLICATE_SIMILARITY, _MIN_REFERENCE_WEIGHT, _MAX_REFERENCE_COUNT = 0.8, 1e-3, 40
_REFERENCE_MIX_WEIGHT, _MEDIAN_SCALE, _S_SCORE_RANGE = 0.7, 1.25, (0.02, 0.99)
D0 = 5.0
GDT, S_SCORE, LDDT = range(3)


type Weights = Mapping[str, Any]
type NetworkFunction = Callable[[Weights, np.ndarray], np.ndarray]


def is_format_1(weights: Weights) -> bool:
    """Check whether one fold's `qdistance_plus` weights are of format 1."""
    return "residues" in weights


@dataclass
class Format1Predictor:
    """The prediction step of `qdistance_plus` in release 0.1.0."""

    apply_network: NetworkFunction
    estimates: str
    temperature: float = 0.03

    def predict_with(self, pool: Pool, weights: Weights) -> Estimates:
        """Estimate the quality of each model with weights of format 1."""
        if not pool.layout.is_protein_monomer:
            raise InputError("weights of release 0.1.0 assess single protein chains only")
        has_distances = "expected_lddt" in pool.features
        variant = "with distances" if has_distances else "without distances"
        if not weights[f"{self.estimates} {variant}"]["alone"]:
            raise InputError("there are no weights, and no other labelled target to fit them on")
        calibrations = weights[f"{self.estimates} {variant}"]
        outputs = _apply_residue_network(self.apply_network, weights["residues"], _build_inputs(pool))
        score, low, high = _calibrate_scores(
            calibrations["alone"], _compute_single_model_terms(outputs, len(pool.sequence))
        )
        has_contacts = not has_distances and "contact_recall_probability" in pool.features
        basis = f"network {'with contacts only' if has_contacts else variant}"

        comparisons: Iterable[np.ndarray] = ()
        reference_weights = np.empty(0)
        if pool.references is not None:
            comparisons = (references.compute_reference_distances(pool, reference) for reference in pool.references)
            reference_weights = np.ones(len(pool.references))
            basis += f"; {len(reference_weights)} references"
        if pool.pairs and len(score) > 1 and calibrations["together"]:
            similarity = pool.pairs.matrix("gdt_ts")
            score, low, high = _calibrate_scores(
                calibrations["together"], self._compute_multi_model_terms(score, similarity)
            )
            if pool.references is None:
                reference_weights = self._compute_reference_weights(score, similarity)
                top_indices = np.argsort(-reference_weights, kind="stable")[
                    : np.clip((reference_weights > _MIN_REFERENCE_WEIGHT).sum(), 2, _MAX_REFERENCE_COUNT)
                ]
                comparisons, reference_weights = (
                    references.iter_pool_distances(pool, top_indices),
                    reference_weights[top_indices],
                )
        distance = self._estimate_distances(outputs[..., S_SCORE], comparisons, reference_weights)
        return Estimates(score, distance, outputs[..., LDDT], basis, extras={"score_low": low, "score_high": high})

    def _compute_reference_weights(self, score: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        """Compute each model's (N,) weight as a reference. Near duplicates share one weight."""
        reference_weights = np.exp((score - score.max()) / self.temperature) + 1e-12
        norms = np.sqrt(similarity.diagonal())
        reference_weights /= (
            ((similarity / norms / norms[:, None] - _NEAR_DUPLICATE_SIMILARITY) / (1 - _NEAR_DUPLICATE_SIMILARITY))
            .clip(0, 1)
            .sum(axis=1)
        )
        return reference_weights / reference_weights.sum()

    def _compute_multi_model_terms(self, score: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        reference_weights = self._compute_reference_weights(score, similarity)
        other_weights = np.where(np.eye(len(score), dtype=bool), 0, reference_weights.astype(np.float32))
        agreement = np.einsum("ij,ij->i", other_weights, similarity) / other_weights.sum(axis=1)
        top_score = np.full(len(score), reference_weights @ score)
        top_agreement = np.full(len(score), reference_weights @ agreement)
        return np.column_stack(
            [score, agreement, agreement * top_score, top_agreement, top_score, score * top_agreement]
        )

    def _estimate_distances(
        self, s_scores: np.ndarray, comparisons: Iterable[np.ndarray], reference_weights: np.ndarray
    ) -> np.ndarray:
        reference_mean = references.compute_weighted_mean(
            (compute_s_score(distances, D0) for distances in comparisons), reference_weights
        )
        mean = np.where(
            np.isnan(reference_mean),
            s_scores,
            _REFERENCE_MIX_WEIGHT * reference_mean + (1 - _REFERENCE_MIX_WEIGHT) * s_scores,
        )
        # ASE is an absolute error, for which the median is best. It lies further from the middle than the mean.
        return invert_s_score((0.5 + _MEDIAN_SCALE * (mean - 0.5)).clip(*_S_SCORE_RANGE), D0)


def _compute_single_model_terms(outputs: np.ndarray, length: int) -> np.ndarray:
    """Compute the calibration terms. A missing residue counts as 0; `length` is a proxy for misplaced domains."""
    means, size = np.nan_to_num(outputs).mean(axis=1, dtype=float), np.log(np.clip(length, 50, 1000) / 150)
    return np.column_stack([means, means[:, GDT] * size, np.full(len(means), size)])


def _build_inputs(pool: Pool) -> np.ndarray:
    """Build (N, L, inputs) inputs: the per-residue features, their means over the model, and the global features."""
    missing_values = np.full(pool.bfactors.shape, np.nan, np.float32)
    residue_columns, columns_to_average = (
        [pool.features.get(f"residue_{name}", missing_values) for names in kinds.values() for name in names]
        for kinds in (_RESIDUE_FEATURES, _AVERAGED_FEATURES)
    )
    global_columns = [
        np.nansum(values, axis=1) / np.where(counts := np.isfinite(values).sum(axis=1), counts, np.nan)
        for values in columns_to_average
    ]
    global_columns += [
        pool.features.get(name, missing_values[:, 0]) for names in _MODEL_FEATURES.values() for name in names
    ]
    columns = np.broadcast_arrays(*residue_columns, *(values[:, None] for values in global_columns))
    return np.stack(columns, axis=2, dtype=np.float32, casting="same_kind")


def _impute_inputs(inputs: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.hstack([np.where(np.isnan(inputs), means, inputs), np.isnan(inputs[:, _INDICATOR_COLUMNS])])


def _apply_residue_network(apply_network: NetworkFunction, weights: Weights, inputs: np.ndarray) -> np.ndarray:
    """Compute (..., 3) outputs from 0 to 1; NaN for a missing residue."""
    rows = np.where(weights["seen"], inputs.reshape(-1, inputs.shape[-1]), np.nan)
    outputs = apply_network(weights["network"], _impute_inputs(rows, np.array(weights["means"], np.float32))).clip(0, 1)
    return np.where(np.isnan(inputs[..., :1]), np.nan, outputs.reshape(*inputs.shape[:-1], 3))


def _calibrate_scores(calibration: dict[str, Any], terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (N,) estimates, and the bounds of their 95% intervals."""
    raw = terms @ calibration["coefficients"] + calibration["intercept"]
    # Soft clipping preserves the order of the best models.
    estimates = np.where(raw > 0.95, 0.95 + 0.05 * np.tanh((raw - 0.95) / 0.05), raw)
    estimates = np.where(raw < 0.05, 0.05 + 0.05 * np.tanh((raw - 0.05) / 0.05), estimates)
    lower_offset, upper_offset = (
        np.interp(estimates, calibration["band_centres"], residuals)
        for residuals in np.transpose(calibration["band_residuals"])
    )
    return (
        estimates,
        (estimates + lower_offset.clip(max=0)).clip(0, 1),
        (estimates + upper_offset.clip(min=0)).clip(0, 1),
    )
