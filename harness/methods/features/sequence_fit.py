"""Group F, not in QDistance: how well each amino acid fits its structural environment in the model.

A small network, trained on experimental chains only, predicts the amino acid from a residue's environment.
In a correct fold the true amino acid is far more probable than its background frequency; in a wrong fold it is not.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from harness.geometry.environments import compute_environments
from harness.methods.features.base import FeatureGroup, compute_model_features, compute_moving_average
from harness.pretrained.sequence_fit.network import compute_logits
from harness.protein.chemistry import CA, UNKNOWN, encode_sequence, is_nucleotide
from harness.protein.pool import Pool
from harness.resources import load_packaged_arrays

_SELF_WEIGHT, _MAX_LOCAL_SEPARATION, _WIDE_SHELL_COLUMN = 0.25, 5, 3


@cache
def _load_layers() -> dict[str, np.ndarray]:
    return {name: values.astype(np.float32) for name, values in load_packaged_arrays("sequence_fit").items()}


@dataclass
class SequenceFit(FeatureGroup):
    """Per-residue log-odds of the sequence given the CA trace, with descriptors of the chain."""

    needs = frozenset()
    assemblies = True
    retry_failures = False

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        types = encode_sequence(pool.sequence).astype(np.int64)
        features = compute_model_features(
            pool, partial(_compute_fit_features, types), "sequence fit"
        ) | _compute_chain_features(pool)
        return {
            name: np.where(pool.present & ~is_nucleotide(types), values, np.nan) for name, values in features.items()
        }


def _compute_chain_features(pool: Pool) -> dict[str, np.ndarray]:
    """Compute (N, L) features: proximity to a terminus, chain length, and radius relative to a compact globule."""
    end, size, spread = np.zeros((3, *pool.bfactors.shape))
    for rows in map(pool.layout.get_residue_slice, range(len(pool.layout.chains))):
        positions, traces = np.arange(rows.stop - rows.start), np.ma.masked_invalid(pool.traces[:, rows])
        radius = np.sqrt(traces.var(axis=1).sum(axis=1).filled(0)) + 1
        end[:, rows], size[:, rows] = (
            np.exp(-np.minimum(positions, positions[::-1]) / 8),
            np.log(np.clip(len(positions), 50, 800) / 150),
        )
        spread[:, rows] = np.log(radius / (1 + 2.2 * pool.present[:, rows].sum(axis=1) ** 0.38))[:, None]
    return {"residue_end": end, "residue_size": size, "residue_spread": spread}


def _compute_fit_features(types: np.ndarray, model: np.ndarray) -> dict[str, np.ndarray]:
    residue_inputs, pair_inputs, weights, neighbour_indices = compute_environments(
        np.array(model[:, CA], np.float32), types
    )
    logits = compute_logits(_load_layers(), residue_inputs, pair_inputs, weights)
    probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    log_odds = np.log(probabilities / _load_layers()["frequencies"] + 0.02)
    fit = np.where(types < UNKNOWN, log_odds[np.arange(len(types)), types.clip(max=UNKNOWN - 1)], 0)
    is_present = np.isfinite(model[:, CA, 0])

    def average_neighbours(values: np.ndarray) -> np.ndarray:
        return ((weights * values[neighbour_indices]).sum(axis=1) + values * _SELF_WEIGHT) / (
            weights.sum(axis=1) + _SELF_WEIGHT
        )

    def average_window(values: np.ndarray, radius: int) -> np.ndarray:
        return compute_moving_average(np.where(is_present, values, np.nan), radius)

    nonlocal_weights = (
        weights * (np.abs(neighbour_indices - np.arange(len(types))[:, None]) > _MAX_LOCAL_SEPARATION)
    ).sum(axis=1)
    return {
        "residue_fit": average_window(fit, 2),
        "residue_fit_wide": average_window(fit, 10),
        "residue_fit_near": average_neighbours(fit),
        "residue_fit_region": average_neighbours(average_neighbours(average_neighbours(fit))),
        "residue_expected_fit": average_window((probabilities * log_odds).sum(axis=1), 2),
        "residue_crowding": average_window(residue_inputs[:, _WIDE_SHELL_COLUMN], 1),
        "residue_tertiary": average_window(nonlocal_weights, 7),
    }
