"""The single-model inputs of `qdistance_plus`, and the network's predictions from them."""

from dataclasses import dataclass, replace

import numpy as np

from harness.methods.plus import network
from harness.methods.plus.network import GDT, compute_row_means
from harness.pretrained.learning.networks import Network
from harness.protein.confidence import compute_s_score, estimate_from_bfactors
from harness.protein.pool import Pool

_MODEL_FEATURES = (
    *("residue_fit", "residue_spread", "residue_size"),
    *("expected_lddt", "contacts_met", "residue_predicted_confidence", "likely_contacts_met", "likely_contacts"),
)
_MIN_CONFIDENT_PLDDT, _PAE_SCALE = 0.7, 12


@dataclass(frozen=True)
class ModelSignals:
    """The inputs for N models and R residues. For training, the residues may be a sample."""

    inputs: np.ndarray  # (N, R, the network's inputs)
    model_features: dict[str, np.ndarray]  # each (N,), or NaN
    coverage: np.ndarray  # (N,)
    plddt: np.ndarray  # (N, R) 0 to 1, or NaN
    error: np.ndarray  # (N, R) Å, or NaN
    self_reported_score: np.ndarray  # (N,): the global score that its B-factors imply, or NaN
    is_of_known_program: np.ndarray  # (N,): a known program wrote it, so its B-factors are confidence values

    @classmethod
    def from_pool(
        cls, pool: Pool, residues: np.ndarray | slice = slice(None), with_confidence: bool = True
    ) -> ModelSignals:
        """Collect the signals of `pool` at `residues`. Without `with_confidence`, B-factors are ignored."""
        missing_values = np.full(len(pool.names), np.nan)
        units = pool.bfactor_units if with_confidence and pool.bfactor_units else ["none"] * len(missing_values)
        confidence = estimate_from_bfactors(pool.names, pool.bfactors, units, "")
        assert confidence.lddt is not None and confidence.distance is not None
        features = {name: pool.features.get(name, missing_values) for name in _MODEL_FEATURES}
        return cls(
            network.build_inputs(pool, residues),
            {
                name.removeprefix("residue_"): values if values.ndim == 1 else compute_row_means(values)
                for name, values in features.items()
            },
            pool.present.mean(axis=1),
            confidence.lddt[:, residues],
            confidence.distance[:, residues],
            confidence.score * [_compute_rigid_fraction(pool, model, row) for model, row in enumerate(confidence.lddt)],
            np.array(pool.has_known_predictor or [False] * len(missing_values)),
        )

    @property
    def has_distances(self) -> bool:
        return bool(np.isfinite(self.model_features["expected_lddt"]).any())

    def mask_distances(self, with_contacts: bool = False) -> ModelSignals:
        """Return a copy with NaN for all that needs predicted distances. `with_contacts` keeps the contacts."""
        masked_names = [
            name
            for name in self.model_features
            if name not in ("fit", "spread", "size") and not (with_contacts and "likely" in name)
        ]
        model_features = self.model_features | dict.fromkeys(masked_names, np.full(len(self.coverage), np.nan))
        return replace(self, inputs=network.mask_distances(self.inputs), model_features=model_features)


def _compute_rigid_fraction(pool: Pool, model: int, plddt: np.ndarray) -> float:
    """Compute the fraction of confident residues that the PAE puts in one rigid body.

    pLDDT does not detect a misplaced domain. This heuristic is not fitted, since no training set has a PAE.
    """
    is_confident = plddt >= _MIN_CONFIDENT_PLDDT
    pae = pool.pae(model) if is_confident.any() and not pool.layout.is_assembly else None
    if pae is None:
        return 1.0
    return float(
        np.nan_to_num(1 / (1 + (pae[np.ix_(is_confident, is_confident)] / _PAE_SCALE) ** 4)).mean(axis=1).max()
    )


@dataclass(frozen=True)
class ResiduePredictions:
    """The network's per-residue outputs, with the signals and the weight of each further input."""

    signals: ModelSignals
    geometry_outputs: np.ndarray  # (N, R, 3)
    distance_outputs: np.ndarray  # equal to `geometry_outputs` without predicted distances
    distance_weight: np.ndarray  # (N,) 0 to 1
    plddt_weight: np.ndarray  # (N,) 0 to 1
    error_weight: np.ndarray  # (N,) 0 to 1

    @classmethod
    def from_signals(cls, signals: ModelSignals, weights: Network) -> ResiduePredictions:
        """Apply the network with and without predicted distances, and weight the further inputs."""
        geometry_outputs = network.apply_residue_network(weights, signals.inputs, with_distances=False)
        distance_outputs = (
            network.apply_residue_network(weights, signals.inputs) if signals.has_distances else geometry_outputs
        )
        sequence_fit = signals.model_features["fit"]
        # Predicted distances have errors too, so they count less for a model with a native-like sequence fit.
        distance_weight = np.nan_to_num((0.85 - sequence_fit) / 0.4).clip(0.25, 1)
        # Older servers write arbitrary B-factors. A real confidence correlates with the network's output along the
        # chain, and is not high in a fold that the sequence does not fit.
        correlations = _correlate_rows(
            np.fmax(signals.plddt, compute_s_score(signals.error)), geometry_outputs[..., GDT]
        )
        confidence_weight = np.where(
            signals.is_of_known_program,
            1,
            ((correlations + 0.05) / 0.25).clip(0, 1) * np.nan_to_num(sequence_fit / 0.25).clip(0, 1),
        )
        has_plddt, has_error = (np.isfinite(values).any(axis=1) for values in (signals.plddt, signals.error))
        return cls(
            signals,
            geometry_outputs,
            distance_outputs,
            distance_weight,
            confidence_weight * has_plddt,
            confidence_weight * has_error,
        )

    @property
    def outputs(self) -> np.ndarray:
        """(N, R, 3) outputs with and without distances, mixed by `distance_weight`."""
        return self.geometry_outputs + self.distance_weight[:, None, None] * (
            self.distance_outputs - self.geometry_outputs
        )


def _correlate_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute the Pearson correlation of each pair of rows; 0 where it is undefined."""
    x, y = first + 0 * second, second + 0 * first
    x, y = x - compute_row_means(x)[:, None], y - compute_row_means(y)[:, None]
    return np.nansum(x * y, axis=1) / np.sqrt(np.nansum(x * x, axis=1) * np.nansum(y * y, axis=1) + 1e-12)
