"""Group C: the seven 1D structural features of DeepQA (Cao et al., 2016), as its scripts compute them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from harness.geometry.secondary import COIL, HELIX, STRAND, assign_secondary_structure
from harness.geometry.surface import compute_residue_areas
from harness.geometry.torsions import dot, subtract_points
from harness.kernels import kernel
from harness.methods.features.base import FeatureGroup, compute_model_features, compute_moving_average
from harness.pretrained.profile.network import complete_profile
from harness.protein.chemistry import ALPHABET, CA, MASSES, MAX_AREAS, encode_sequence
from harness.protein.pool import BURIAL_THRESHOLD, Pool
from harness.protein.structure import has_side_chains

_NONPOLAR = np.array([letter in "ACFGILMPVW" for letter in ALPHABET])


@dataclass
class OneDimensionalFeatures(FeatureGroup):
    """Compactness, surface exposure, and agreement with the predicted secondary structure and burial."""

    needs = frozenset({"profile"})

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        describe = partial(_compute_features, pool.sequence, *complete_profile(pool.profile, pool.sequence))
        return compute_model_features(pool, describe, "1D features")


def _compute_features(
    sequence: str, expected_states: np.ndarray, expected_buried: np.ndarray, model: np.ndarray
) -> dict[str, Any]:
    types, present = encode_sequence(sequence), np.isfinite(model[:, CA, 0])
    length = len(sequence)
    terminus_distances = np.minimum(np.arange(length), np.arange(length)[::-1])
    features: dict[str, Any] = {
        "euclidean_compact": compute_euclidean_compactness(types[present], model[present, CA]),
        "residue_terminal": np.exp(-terminus_distances / 8),
    }
    states = assign_secondary_structure(types, model)
    if (is_assigned := states >= 0).sum() > present.sum() / 2:
        is_match = states == expected_states
        mismatch_count = sum(
            ((states == state) != (expected_states == state))[is_assigned].sum() for state in (HELIX, STRAND)
        )
        features |= {
            "ss_similarity": is_match.sum() / length,
            "ss_penalty": (is_assigned.sum() - mismatch_count / 2) / length,
            "residue_ss_agreement": compute_moving_average(np.where(present, is_match, np.nan), 4),
            "residue_coil": compute_moving_average(np.where(present, states <= COIL, np.nan), 2),
            "residue_strand": compute_moving_average(np.where(present, states == STRAND, np.nan), 2),
        }
    if has_side_chains(sequence, model):
        max_areas = MAX_AREAS[types]
        relative_areas = compute_residue_areas(model) / max_areas
        is_match = present & ((relative_areas < BURIAL_THRESHOLD) == expected_buried)
        # DeepQA's scripts use these integer percentages as areas, and its published features depend on that.
        exposure = np.minimum(100, np.round(100 * relative_areas))
        features |= {
            "surface_score": 1 - exposure[_NONPOLAR[types]].sum() / max(exposure.sum(), 1),
            "exposed_surface": 1 - exposure.sum() / max_areas[present].sum(),
            "exposed_mass": 1 - exposure @ MASSES[types] / (max_areas * MASSES[types])[present].sum(),
            "solvent_accessibility": is_match.sum() / length,
            "residue_exposure": compute_moving_average(np.where(present, relative_areas, np.nan), 2),
            "residue_burial_agreement": compute_moving_average(np.where(present, is_match, np.nan), 5),
        }
    return features


def compute_euclidean_compactness(types: np.ndarray, trace: np.ndarray) -> float:
    """Compute 1 - CA distance / extended distance for an (L, 3) trace in Å, both averaged by residue type pair."""
    counts, distances, extended_distances = _sum_distances_by_type(
        np.array(types, np.int64), np.array(trace, np.float64)
    )
    is_observed = counts > 0
    return (
        1
        - (distances[is_observed] / counts[is_observed]).sum()
        / (extended_distances[is_observed] / counts[is_observed]).sum()
        if is_observed.any()
        else np.nan
    )


@kernel
def _sum_distances_by_type(types: np.ndarray, trace: np.ndarray) -> np.ndarray:
    sums = np.zeros((3, len(ALPHABET), len(ALPHABET)))
    for i in range(len(trace)):
        for j in range(i + 1, len(trace)):
            offset = subtract_points(trace, i, j)
            sums[0, types[i], types[j]] += 1
            sums[1, types[i], types[j]] += np.sqrt(dot(offset, offset))
            sums[2, types[i], types[j]] += 3.8 * (j - i)
    return sums
