"""Models that have the same CA trace, apart from rigid motion, the order of identical chains and rounding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from harness.geometry.rigid_motion import fit_rigid_motion
from harness.protein.layout import Layout

MAX_RMSD, MAX_DEVIATION = 0.08, 0.25
"""Å. Two copies that are both rounded to one decimal are 0.07 Å apart on average, and at most 0.18 Å."""
_SIGNATURE_LENGTH = 32


class Alignment(NamedTuple):
    """The transformation of a model onto another: `coordinates[residue_order] @ rotation + translation`."""

    residue_order: np.ndarray  # (L,) permutes the copies of an entity
    rotation: np.ndarray  # (3, 3)
    translation: np.ndarray  # (3,)

    def apply(self, coordinates: np.ndarray) -> np.ndarray:
        """Reorder and move (L, ..., 3) coordinates."""
        return coordinates[self.residue_order] @ self.rotation + self.translation


def find_duplicates(traces: np.ndarray, layout: Layout) -> np.ndarray:
    """Find, for each of (N, L, 3) CA traces in Å, the lowest index among its duplicates and itself: shape (N,).

    Only models whose distances to their centroid agree are superposed, so the cost is close to linear in N.
    """
    radii, signatures = map(np.array, zip(*(_compute_signature(trace, layout) for trace in traces), strict=True))
    # In this order, unlike the caller's, the groups do not depend on the models' names.
    order = np.argsort(radii, kind="stable")
    radii, signatures = radii[order], signatures[order].astype(np.float32)
    window_ends = np.searchsorted(radii, radii + MAX_RMSD, "right")
    first_indices = np.full(len(traces), -1)
    for position, model in enumerate(order):
        if first_indices[model] >= 0:
            continue
        candidates = np.arange(position + 1, window_ends[position])
        for column in range(0, signatures.shape[1], 4):
            if len(candidates):
                differences = signatures[candidates, column : column + 4] - signatures[position, column : column + 4]
                candidates = candidates[(np.abs(differences) <= MAX_DEVIATION).all(axis=1)]
        unassigned = (other for other in order[candidates] if first_indices[other] < 0)
        group = [model, *(other for other in unassigned if align_duplicate(traces[model], traces[other], layout))]
        first_indices[group] = min(group)
    return first_indices


def _compute_signature(trace: np.ndarray, layout: Layout) -> tuple[float, np.ndarray]:
    """Compute the mean distance of the residues to their centroid, and a sample of those distances.

    The sample is averaged over the copies of an entity, so their order does not change it.
    """
    present = np.isfinite(trace[:, 0])
    if not present.any():
        return 0.0, np.zeros(_SIGNATURE_LENGTH)
    # Reductions over (3, L) are several times as fast as over (L, 3).
    points = trace.T.astype(float, order="C")
    points -= points.mean(axis=1, where=present, keepdims=True)
    distances = np.where(present, np.sqrt((points * points).sum(axis=0)), 0)
    totals = [np.zeros(len(entity)) for entity in layout.entities]
    for chain, entity in enumerate(layout.entity_of_chain):
        totals[entity] += distances[layout.get_residue_slice(chain)] / layout.copy_counts[entity]
    means = np.concatenate(totals)
    sample_indices = np.arange(_SIGNATURE_LENGTH) * (len(means) - 1) // (_SIGNATURE_LENGTH - 1)
    return float(distances[present].mean()), means[sample_indices]


def align_duplicate(
    fixed: np.ndarray,
    moving: np.ndarray,
    layout: Layout,
    max_rmsd: float = MAX_RMSD,
    max_deviation: float = MAX_DEVIATION,
) -> Alignment | None:
    """Align the (L, 3) trace `moving` with `fixed`. Returns None unless it is a duplicate within the limits, in Å."""
    present = np.isfinite(fixed[:, 0])
    if np.array_equal(fixed, moving, equal_nan=True):
        return Alignment(np.arange(len(fixed)), np.eye(3), np.zeros(3))
    for residue_order in _propose_residue_orders(fixed, moving, layout):
        if present.any() and np.array_equal(present, np.isfinite(moving[residue_order, 0])):
            alignment = Alignment(residue_order, *fit_rigid_motion(fixed[present], moving[residue_order][present]))
            squares = ((alignment.apply(moving) - fixed)[present] ** 2).sum(axis=1)
            if squares.mean() <= max_rmsd**2 and squares.max() <= max_deviation**2:
                return alignment
    return None


def _propose_residue_orders(fixed: np.ndarray, moving: np.ndarray, layout: Layout) -> Iterator[np.ndarray]:
    """Yield the identity order, then one per copy in `moving` that may match the most complete chain of `fixed`."""
    yield np.arange(len(fixed))
    if layout.copy_counts.max() == 1:
        return
    fixed_chains, moving_chains = (np.split(trace, layout.starts[1:-1]) for trace in (fixed, moving))
    anchor = int(np.argmax([np.isfinite(chain).sum() for chain in fixed_chains]))
    present, entities = np.isfinite(fixed_chains[anchor][:, 0]), np.array(layout.entity_of_chain)
    for copy in np.flatnonzero(entities == entities[anchor]):
        if not present.any() or not np.array_equal(present, np.isfinite(moving_chains[copy][:, 0])):
            continue
        rotation, translation = fit_rigid_motion(fixed_chains[anchor][present], moving_chains[copy][present])
        fixed_points, moving_points = (
            _sample_chain_points(trace, layout) for trace in (fixed, moving @ rotation + translation)
        )
        distances = np.linalg.norm(fixed_points[:, None] - moving_points, axis=2)
        distances[entities[:, None] != entities] = np.inf
        chain_order = np.empty(len(entities), int)
        for chain, row in enumerate(distances):
            chain_order[chain] = row.argmin()
            distances[:, chain_order[chain]] = np.inf
        yield layout.get_residue_permutation(chain_order)


def _sample_chain_points(trace: np.ndarray, layout: Layout) -> np.ndarray:
    """Return (chains, 9): the first, middle and last CA atom that each chain has, or zeros for an absent chain."""
    points = np.zeros((len(layout.chains), 9))
    for row, chain in zip(points, np.split(trace, layout.starts[1:-1]), strict=True):
        if len(present := np.flatnonzero(np.isfinite(chain[:, 0]))):
            row[:] = chain[present[[0, len(present) // 2, -1]]].ravel()
    return points
