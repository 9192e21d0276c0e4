"""Per-residue estimates by comparison with reference models."""

from collections.abc import Iterable, Iterator

import numpy as np

from harness.geometry.lddt import Lddt, LddtReference
from harness.geometry.pairs import compute_pair_deviations
from harness.geometry.superposition import FAST_SEARCH, compute_model_deviations, superpose_models
from harness.protein.chemistry import CA
from harness.protein.pool import Pool
from harness.protein.structure import compute_beta_carbons, has_side_chains


class RunningMean:
    """The weighted mean of arrays of one shape, which skips undefined elements."""

    def __init__(self) -> None:
        self._total, self._total_weight = np.zeros(()), np.zeros(())

    def add_values(self, values: np.ndarray, weight: float = 1) -> None:
        """Add one array."""
        is_defined = np.isfinite(values)
        self._total = self._total + weight * np.where(is_defined, values, 0)
        self._total_weight = self._total_weight + weight * is_defined

    def compute_mean(self) -> np.ndarray:
        """Compute the mean, which is NaN where every array was undefined."""
        return self._total / np.where(self._total_weight > 0, self._total_weight, np.nan)


def compute_weighted_mean(comparisons: Iterable[np.ndarray], weights: Iterable[float]) -> np.ndarray:
    """Compute the `RunningMean` of (N, L) arrays."""
    mean = RunningMean()
    for values, weight in zip(comparisons, weights, strict=True):
        mean.add_values(values, weight)
    return mean.compute_mean()


def iter_pool_distances(pool: Pool, references: Iterable[int]) -> Iterator[np.ndarray]:
    """Yield the (N, L) CA distances in Å to each model indexed by `references`; NaN for that model itself."""
    for reference in references:
        distances = compute_pair_deviations(pool, reference)
        distances[reference] = np.nan
        yield distances


def iter_pool_lddts(pool: Pool, references: Iterable[int]) -> Iterator[np.ndarray]:
    """Yield the (N, L) lDDT against each model indexed by `references`; NaN for that model itself."""
    for reference in references:
        scores = compute_residue_lddt(pool, pool.coordinates[reference])
        scores[reference] = np.nan
        yield scores


def iter_pool_cb_lddts(pool: Pool, references: Iterable[int]) -> Iterator[np.ndarray]:
    """Yield the (N, L) lDDT of the CB atoms against each model indexed by `references`, with the chains mapped."""
    assert pool.pairs
    layout, points = pool.layout, compute_beta_carbons(pool.sequence, pool.coordinates)
    # lDDT reads the CA slot, so that is where the CB atoms go.
    models, is_missing = np.stack([points, points], axis=2), ~pool.present
    for reference in references:
        lddt_reference = LddtReference(pool.sequence, models[reference], ca_only=True)
        if layout.copy_counts.max() == 1:
            scores = lddt_reference.score_models(models).per_residue
        else:
            residue_orders = layout.get_residue_permutation(pool.pairs.get_chain_orders(reference))
            rows = (residue_orders + np.arange(0, is_missing.size, len(pool.sequence))[:, None]).ravel()
            reordered_models = models.reshape(-1, 2, 3).take(rows, axis=0).reshape(models.shape)
            scores = np.empty(residue_orders.shape)
            scores.ravel()[rows] = lddt_reference.score_models(reordered_models).per_residue.ravel()
        scores[is_missing] = scores[reference] = np.nan
        yield scores


def compute_reference_distances(pool: Pool, reference: np.ndarray) -> np.ndarray:
    """Compute the (N, L) CA distances in Å to the (L, 14, 3) `reference`, after superposition."""
    traces = pool.traces
    return compute_model_deviations(
        reference[:, CA], traces, superpose_models(reference[:, CA], traces, FAST_SEARCH).poses
    )


def compute_residue_lddt(pool: Pool, reference: np.ndarray) -> np.ndarray:
    """Compute the (N, L) lDDT against the (L, 14, 3) `reference`; on CA atoms if it has no side chains."""
    return np.where(pool.present, _compute_lddt(pool, reference).per_residue, np.nan)


def compute_global_lddt(pool: Pool, reference: np.ndarray) -> np.ndarray:
    """Compute the (N,) lDDT against the (L, 14, 3) `reference`; 0 where it is undefined."""
    return np.nan_to_num(_compute_lddt(pool, reference).score)


def _compute_lddt(pool: Pool, reference: np.ndarray) -> Lddt:
    ca_only = not has_side_chains(pool.sequence, reference)
    return LddtReference(pool.sequence, reference, ca_only).score_models(pool.coordinates)
