"""Group D, not in QDistance: the per-residue fit of a model's distances to the predicted distributions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.geometry.lddt import RADIUS, TOLERANCES
from harness.kernels import kernel
from harness.methods.features.base import FeatureGroup, compute_model_features, compute_moving_average
from harness.protein.distogram import CONTACT_THRESHOLD, Distogram
from harness.protein.pool import Pool
from harness.protein.structure import compute_beta_carbons

_GRID_STEP = 0.5
_GRID = np.arange(0.25, 24, _GRID_STEP)
_MIN_NEAR_PROBABILITY, _LONG_RANGE_SEPARATION = 0.05, 12
_PSEUDOCOUNT, _MIN_CONTACT_PROBABILITY = 0.005, 0.3


@dataclass
class DistributionFeatures(FeatureGroup):
    """Expected lDDT, log-odds and contact recovery under the distogram."""

    needs = frozenset({"distogram"})

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        if pool.distogram is None:
            return {}
        contact_features = _compute_contact_features(pool, pool.distogram)
        if not pool.distogram.has_distances:
            return contact_features
        pairs, table, totals = _build_score_tables(pool.distogram)
        features = compute_model_features(
            pool, partial(_compute_features, pool.sequence, pairs, table, totals), "distribution features"
        )
        # The predictor's confidence: the score of a model that has the best distance for every pair.
        confidence = _sum_by_residue(pairs, table[..., 0].max(axis=1), len(pool.sequence)) / totals[:, 0]
        for name, values in (
            ("confidence", compute_moving_average(confidence, 2)),
            ("contacts", np.log1p(compute_moving_average(totals[:, 3], 3))),
        ):
            features[f"residue_predicted_{name}"] = np.where(pool.present, values, np.nan)
        return features | contact_features


def _compute_contact_features(pool: Pool, distogram: Distogram) -> dict[str, np.ndarray]:
    """Compute the number of predicted non-local contacts per residue, and the fraction that each model has."""
    probabilities = np.triu(distogram.compute_probability_below(CONTACT_THRESHOLD), _LONG_RANGE_SEPARATION // 2)
    first, second = np.nonzero(probabilities > _MIN_CONTACT_PROBABILITY)
    points, weights = compute_beta_carbons(pool.sequence, pool.coordinates), probabilities[first, second]
    recovered = [
        (np.linalg.norm(model_points[first] - model_points[second], axis=1) < CONTACT_THRESHOLD + 1) @ weights
        for model_points in points
    ]
    contacts_per_residue = np.full(len(points), weights.sum() / len(distogram))
    return {
        "likely_contacts_met": np.array(recovered) / max(weights.sum(), 1e-6),
        "likely_contacts": contacts_per_residue,
    }


def _sum_by_residue(pairs: np.ndarray, values: np.ndarray, length: int) -> np.ndarray:
    return np.bincount(pairs.ravel(), np.repeat(values, 2), length)


def _build_score_tables(distogram: Distogram) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Build the (P, 2) pairs that may be near, their (P, grid, 4) scores by distance, and the (L, 4) denominators."""
    length, near_probabilities = len(distogram), distogram.compute_probability_below(RADIUS)
    first, second = np.nonzero(np.triu(near_probabilities >= _MIN_NEAR_PROBABILITY, 1))
    probabilities, centres = distogram.probabilities[first, second], distogram.centres
    is_long_range = (second - first >= _LONG_RANGE_SEPARATION)[:, None]

    tolerance_fractions = np.mean(
        [np.abs(_GRID - centres[:, None]) < tolerance + 0.1 for tolerance in TOLERANCES], axis=0
    )
    expected = probabilities[:, :-1] @ (tolerance_fractions * (centres < RADIUS)[:, None]).astype(np.float32)
    # The background is the mean distogram at the same sequence separation.
    means = np.array([distogram.probabilities.diagonal(separation).mean(axis=1) for separation in range(length)])
    bins = np.searchsorted(distogram.edges[1:], _GRID)
    log_odds = np.log((probabilities + _PSEUDOCOUNT) / (means[second - first] + _PSEUDOCOUNT))[:, bins]
    contact = distogram.compute_probability_below(CONTACT_THRESHOLD)[first, second, None] * is_long_range
    table = np.stack(
        [expected, expected * is_long_range, log_odds, contact / (1 + np.exp(_GRID - CONTACT_THRESHOLD - 1))], axis=2
    )

    pairs, pair_probabilities = np.column_stack([first, second]), near_probabilities[first, second]
    pair_weights = (pair_probabilities, pair_probabilities * is_long_range[:, 0], np.ones(len(pairs)), contact[:, 0])
    totals = np.column_stack([_sum_by_residue(pairs, values, length) for values in pair_weights])
    return pairs, table.astype(np.float32), totals + np.array([1e-3, 1, 1e-3, 0.3])


def _compute_features(
    sequence: str, pairs: np.ndarray, table: np.ndarray, totals: np.ndarray, model: np.ndarray
) -> dict[str, np.ndarray]:
    scores = _sum_pair_scores(np.array(compute_beta_carbons(sequence, model), np.float32), pairs, table)
    features = {}
    for column, name in enumerate(("expected_lddt", "expected_long_lddt", "log_odds", "contacts_met")):
        features[name] = scores[:, column].sum() / totals[:, column].sum()
        features[f"residue_{name}"] = compute_moving_average(scores[:, column], 2) / compute_moving_average(
            totals[:, column], 2
        )
    return features


@kernel
def _sum_pair_scores(points: np.ndarray, pairs: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Sum the (L, 4) scores of each residue's pairs. A missing pair counts as the largest distance."""
    scores = np.zeros((len(points), table.shape[2]))
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        dx, dy, dz = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
        grid_position = np.sqrt(dx * dx + dy * dy + dz * dz) / _GRID_STEP
        row = int(grid_position) if grid_position < table.shape[1] else table.shape[1] - 1
        for column in range(table.shape[2]):
            scores[i, column] += table[pair, row, column]
            scores[j, column] += table[pair, row, column]
    return scores
