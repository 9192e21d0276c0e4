"""Bin indices of the residue-level potentials. Fitting counts these bins, and scoring looks them up."""

from typing import Any

import numpy as np

from harness.geometry import torsions
from harness.geometry.neighbours import find_neighbours
from harness.geometry.torsions import compute_norms, cross, dot, subtract_points
from harness.kernels import helper, kernel
from harness.protein.chemistry import ALPHABET, ATOM_NAMES, CA, CB, UNKNOWN, C, N, O

Bins = tuple[np.ndarray, ...]
"""An index into a table, with one array for each axis."""

TYPE_COUNT = UNKNOWN + 1
DIRECTION_BIN_COUNT, TWIST_BIN_COUNT = 27, 4
RF_SHAPE = (TYPE_COUNT, TYPE_COUNT, 3, 12)
# A side chain's rigid end is taken to be its last three atoms, including main-chain atoms if it is short.
_SIDE_FRAME = np.array(
    [
        [N, CA, C] if len(names) < 5 else [N, CA, CB, *range(5, len(names))][-3:]
        for names in map(ATOM_NAMES.__getitem__, ALPHABET)
    ]
)


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale (..., 3) `vectors` to unit length."""
    return vectors / np.maximum(compute_norms(vectors)[..., None], 1e-9)


def compute_dot_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute the dot products of (..., 3) vectors."""
    return np.einsum("...i,...i->...", first, second)


def compute_cross_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute the cross products of (n, 3) vectors, without the per-call overhead of `numpy.cross`."""
    return np.stack(cross(first.T, second.T), axis=1)


def find_close_pairs(points: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Find the index pairs i < j of the finite (n, 3) `points` within `radius` Å."""
    starts, partners, _ = find_neighbours(points, np.arange(len(points)), radius)
    return np.repeat(np.arange(len(points)), np.diff(starts.astype(int))), partners.astype(int)


def compute_centroids(model: np.ndarray) -> np.ndarray:
    """Compute the (L, 3) side-chain centroids of an (L, 14, 3) model; CA where there is no side chain."""
    side_chains = model[:, CB:]
    atom_counts = np.isfinite(side_chains[..., 0]).sum(axis=1, keepdims=True)
    sums = np.einsum("rsi->ri", np.where(np.isfinite(side_chains), side_chains, 0))
    return np.where(atom_counts > 0, sums / np.maximum(atom_counts, 1), model[:, CA])


def compute_block_frames(types: np.ndarray, model: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute the (2L,) types, (2L, 3) origins and (2L, 3, 3) axes of alternating main-chain and side-chain blocks."""
    slots = np.stack([np.tile([CA, C, O], (len(types), 1)), _SIDE_FRAME[types]], axis=1)
    first, middle, last = model[np.arange(len(types))[:, None, None], slots].reshape(-1, 3, 3).transpose(1, 0, 2)
    x = normalize_vectors(last - middle)
    z = normalize_vectors(compute_cross_products(x, first - middle))
    block_types = np.column_stack([np.full(len(types), UNKNOWN), types]).ravel()
    return block_types, middle, np.stack([x, compute_cross_products(z, x), z], axis=1)


def compute_orientation_bins(
    frames: tuple[np.ndarray, ...], first: np.ndarray, second: np.ndarray
) -> tuple[Bins, Bins]:
    """Bin each block's direction in its partner's frame (a cube's 26 neighbours), and their twist (4 quadrants).

    The published potentials bin both directions and the twist jointly, which needs a much larger training corpus.
    """
    block_types, origins, axes = frames
    is_complete = np.isfinite(axes).all(axis=(1, 2))
    has_both = is_complete[first] & is_complete[second]
    first, second = first[has_both], second[has_both]
    source_blocks, target_blocks = np.concatenate([first, second]), np.concatenate([second, first])
    directions, twists = _bin_orientations(origins.astype(float), axes.astype(float), source_blocks, target_blocks)
    return (block_types[source_blocks], block_types[target_blocks], directions), (
        block_types[source_blocks],
        block_types[target_blocks],
        twists,
    )


@kernel
def _bin_orientations(
    origins: np.ndarray, axes: np.ndarray, source_blocks: np.ndarray, target_blocks: np.ndarray
) -> np.ndarray:
    bins = np.empty((2, len(source_blocks)), np.int64)
    for pair in range(len(source_blocks)):
        i, j = source_blocks[pair], target_blocks[pair]
        direction = torsions.normalize_vector(subtract_points(origins, i, j))
        bins[0, pair] = compute_direction_bin(
            dot(axes[i, 0], direction), dot(axes[i, 1], direction), dot(axes[i, 2], direction)
        )
        first_normal, second_normal = cross(direction, axes[i, 0]), cross(direction, axes[j, 0])
        sine, cosine = dot(cross(first_normal, second_normal), direction), dot(first_normal, second_normal)
        bins[1, pair] = 2 * (cosine < 0) if abs(cosine) >= abs(sine) else 1 + 2 * (sine < 0)
    return bins


@helper
def compute_direction_bin(x: Any, y: Any, z: Any) -> Any:
    """Bin a direction, given as scalars or arrays, by its class along each axis: negative, near zero or positive."""
    threshold = np.maximum(np.maximum(abs(x), abs(y)), abs(z)) / 2.4
    return (
        9 * (x > threshold)
        - 9 * (x < -threshold)
        + 3 * (y > threshold)
        - 3 * (y < -threshold)
        + 1 * (z > threshold)
        - (z < -threshold)
        + 13
    )


def find_side_chain_neighbours(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find RWplus's pairs, as indices of side-chain blocks, from the (L, 3) side-chain centroids."""
    first, second = find_close_pairs(centres, 10)
    return 2 * first + 1, 2 * second + 1


def compute_rf_bins(types: np.ndarray, model: np.ndarray, betas: np.ndarray) -> Bins:
    """Bin pairs for RF_CB_SRS_OD: residue types; parallel, facing or turned away; and CB distance from 4 to 16 Å."""
    first, second = find_close_pairs(betas, 15.999)
    is_apart = second - first > 1
    return bin_rf_pairs(types, model, betas, first[is_apart], second[is_apart])


def bin_rf_pairs(
    types: np.ndarray, model: np.ndarray, betas: np.ndarray, first: np.ndarray, second: np.ndarray
) -> Bins:
    """Bin the pairs with the residue indices `first` and `second`, as `compute_rf_bins` does."""
    side_chain_vectors, offsets = betas - model[:, CA], betas.take(second, 0) - betas.take(first, 0)
    first_vectors, second_vectors = side_chain_vectors.take(first, 0), side_chain_vectors.take(second, 0)
    classes = np.where(
        compute_dot_products(first_vectors, second_vectors) >= 0,
        0,
        np.where(compute_dot_products(first_vectors - second_vectors, offsets) > 0, 1, 2),
    )
    return types[first], types[second], classes, (compute_norms(offsets) - 4).clip(0, 11).astype(int)


def compute_radius_of_gyration(points: np.ndarray) -> float:
    """Compute Rosetta's rg in Å of (L, 3) `points`, which divides by one less than the number of residues."""
    points = points[np.isfinite(points[:, 0])]
    return float(np.sqrt(((points - points.mean(axis=0)) ** 2).sum() / max(len(points) - 1, 1)))


def compute_contact_order(points: np.ndarray) -> float:
    """Compute Rosetta's co of (L, 3) `points`: the mean separation of pairs within 8 Å and at least three apart."""
    first, second = find_close_pairs(points, 8)
    separations = (second - first)[second - first >= 3]
    return float(separations.mean()) if len(separations) else 0.0
