"""Solvent-accessible area (Shrake and Rupley, 1973), with DSSP's radii. Each SIMD lane holds one sphere point."""

import numpy as np

from harness.geometry.neighbours import find_neighbours
from harness.geometry.simd import WIDTH, broadcast, load, to_bitmask
from harness.kernels import kernel
from harness.protein.chemistry import PROTEIN_SLOT_COUNT

_PROBE_RADIUS = 1.4
_RADII = np.array([1.65, 1.87, 1.76, 1.4, *[1.8] * (PROTEIN_SLOT_COUNT - 4)], np.float32) + np.float32(_PROBE_RADIUS)
_GROUP_COUNT = 6
_POINT_COUNT = _GROUP_COUNT * WIDTH


def _generate_sphere_points() -> np.ndarray:
    """Generate (groups, 3, WIDTH) evenly distributed unit vectors."""
    steps = np.arange(_POINT_COUNT) + 0.5
    z, azimuth = 1 - 2 * steps / _POINT_COUNT, np.pi * (1 + 5**0.5) * steps
    points = np.array([np.sqrt(1 - z * z) * np.cos(azimuth), np.sqrt(1 - z * z) * np.sin(azimuth), z], np.float32)
    return np.ascontiguousarray(points.reshape(3, -1, WIDTH).transpose(1, 0, 2))


_SPHERE = _generate_sphere_points()


def compute_residue_areas(model: np.ndarray) -> np.ndarray:
    """Compute the (L,) accessible areas in Å² of an (L, slots, 3) `model`, with 0 for an absent residue."""
    residues, slots = np.nonzero(np.isfinite(model[..., 0]))
    points, radii = np.ascontiguousarray(model[residues, slots], np.float32), _RADII.take(slots, mode="clip")
    starts, partners, _ = find_neighbours(points, np.arange(len(points)), 2 * _RADII.max())
    buried_counts = np.bitwise_count(_find_buried_points(points, radii, starts, partners, _SPHERE)).sum(axis=1)
    return np.bincount(residues, 4 * np.pi * radii**2 * (1 - buried_counts / _POINT_COUNT), len(model))


@kernel(error_model="numpy")
def _find_buried_points(
    points: np.ndarray, radii: np.ndarray, starts: np.ndarray, partners: np.ndarray, sphere: np.ndarray
) -> np.ndarray:
    """Find (atoms, groups) bit masks of the sphere points that lie inside another atom."""
    buried = np.zeros((len(points), _GROUP_COUNT), np.uint16)
    for i in range(len(points)):
        for pair in range(starts[i], starts[i + 1]):
            j = np.uint64(partners[pair])
            dx, dy, dz = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]
            squared, squared_radius_difference = dx * dx + dy * dy + dz * dz, radii[i] ** 2 - radii[j] ** 2
            # A sphere buries the cap of the other that lies past the plane where they meet.
            plane_i = broadcast((squared + squared_radius_difference) / (2 * radii[i]))
            plane_j = broadcast((squared_radius_difference - squared) / (2 * radii[j]))
            for group in range(_GROUP_COUNT):
                projection = (
                    load(sphere, 3 * group) * dx + load(sphere, 3 * group + 1) * dy + load(sphere, 3 * group + 2) * dz
                )
                buried[i, group] |= to_bitmask(projection > plane_i)
                buried[j, group] |= to_bitmask(projection < plane_j)
    return buried
