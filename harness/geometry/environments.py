"""Residue environment features from a CA trace, which is independent of how a predictor relaxed its model."""

import numpy as np

from harness.geometry.torsions import cross, dot, normalize_vector, subtract_points
from harness.kernels import helper, kernel
from harness.protein.chemistry import UNKNOWN
from harness.protein.structure import MAX_CA_STEP

NEIGHBOUR_COUNT = 16
_SHELL_COUNT, _MAX_OFFSET, _RADII = 8, 4, (6.0, 8.0, 10.0, 13.0, 16.0)
_DISTANCE_COLUMN, _OFFSET_COLUMN = 12, 12 + _SHELL_COUNT
_TYPE_COLUMN = _OFFSET_COLUMN + 2 * _MAX_OFFSET + 1
PAIR_FEATURE_COUNT = _TYPE_COLUMN + UNKNOWN + 1
RESIDUE_FEATURE_COUNT = len(_RADII) + 1 + 3 * 2 * _MAX_OFFSET
_MAX_DISTANCE = 14.0


@helper
def _compute_frames(trace: np.ndarray, is_bonded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute (L, 3, 3) local axes and (L, 3) side-chain centres. A terminal residue has zero axes, and its CA."""
    axes, centres = np.zeros((len(trace), 3, 3), np.float32), trace.copy()
    for i in range(1, len(trace) - 1):
        if is_bonded[i - 1] and is_bonded[i]:
            a, b = (
                normalize_vector(subtract_points(trace, i - 1, i)),
                normalize_vector(subtract_points(trace, i + 1, i)),
            )
            outward, normal = normalize_vector((a[0] + b[0], a[1] + b[1], a[2] + b[2])), normalize_vector(cross(a, b))
            tangent = cross(outward, normal)
            for axis in range(3):
                axes[i, 0, axis], axes[i, 1, axis], axes[i, 2, axis] = outward[axis], normal[axis], tangent[axis]
                centres[i, axis] += 1.7 * outward[axis] + 1.3 * normal[axis]
    return axes, centres


@helper(forceinline=True)
def _get_axis(axes: np.ndarray, residue: int, row: int) -> tuple[float, float, float]:
    return axes[residue, row, 0], axes[residue, row, 1], axes[residue, row, 2]


@helper(fastmath={"reassoc"})
def _fill_squared_distances(columns: np.ndarray, i: int, squares: np.ndarray) -> None:
    x, y, z = columns[0, i], columns[1, i], columns[2, i]
    for j in range(len(squares)):
        dx, dy, dz = columns[0, j] - x, columns[1, j] - y, columns[2, j] - z
        squares[j] = dx * dx + dy * dy + dz * dz


@kernel
def compute_environments(trace: np.ndarray, types: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Compute features from an (L, 3) float32 trace in Å, NaN where absent. They exclude the residue's type.

    Returns (L, RESIDUE_FEATURE_COUNT) features of packing density and local backbone; (L, NEIGHBOUR_COUNT,
    PAIR_FEATURE_COUNT) features of the nearest residues; their weights, which decay with distance; and their indices.
    """
    length = len(trace)
    is_bonded = np.zeros(length, np.bool_)
    for i in range(length - 1):
        is_bonded[i] = dot(subtract_points(trace, i, i + 1), subtract_points(trace, i, i + 1)) < MAX_CA_STEP**2
    axes, centres = _compute_frames(trace, is_bonded)
    segment_ids = np.zeros(length, np.int64)
    for i in range(1, length):
        segment_ids[i] = segment_ids[i - 1] + (not is_bonded[i - 1])
    residue_features = np.zeros((length, RESIDUE_FEATURE_COUNT), np.float32)
    pair_features = np.zeros((length, NEIGHBOUR_COUNT, PAIR_FEATURE_COUNT), np.float32)
    weights, nearest = np.zeros((length, NEIGHBOUR_COUNT), np.float32), np.zeros((length, NEIGHBOUR_COUNT), np.int64)
    columns, squares = centres.T.copy(), np.empty(length, np.float32)
    nearest_squares = np.empty(NEIGHBOUR_COUNT + 1, np.float32)
    for i in range(length):
        _fill_squared_distances(columns, i, squares)
        nearest_squares[:] = _MAX_DISTANCE**2
        for j in range(length):
            if j != i and squares[j] < _RADII[-1] ** 2:
                distance = np.sqrt(squares[j])
                for shell, radius in enumerate(_RADII):
                    residue_features[i, shell] += min(max(radius - distance, 0), 2) * 25 / radius**3
                residue_features[i, len(_RADII)] += (
                    (distance < 13) * dot(subtract_points(centres, i, j), _get_axis(axes, i, 0)) / 100
                )
                if squares[j] < nearest_squares[NEIGHBOUR_COUNT - 1]:
                    rank = NEIGHBOUR_COUNT - 1
                    while rank and squares[j] < nearest_squares[rank - 1]:
                        nearest_squares[rank], nearest[i, rank] = nearest_squares[rank - 1], nearest[i, rank - 1]
                        rank -= 1
                    nearest_squares[rank], nearest[i, rank] = squares[j], j
        column = len(_RADII) + 1
        for j in range(i - _MAX_OFFSET, i + _MAX_OFFSET + 1):
            if j != i:
                if 0 <= j < length and segment_ids[j] == segment_ids[i]:
                    for row in range(3):
                        residue_features[i, column + row] = (
                            dot(subtract_points(trace, i, j), _get_axis(axes, i, row)) / 4
                        )
                column += 3
        for rank in range(NEIGHBOUR_COUNT):
            j, distance, features = nearest[i, rank], np.sqrt(nearest_squares[rank]), pair_features[i, rank]
            if distance < _MAX_DISTANCE:
                weights[i, rank] = min(1, (_MAX_DISTANCE - distance) / 6) / 4
                for row in range(3):
                    features[row] = dot(subtract_points(centres, i, j), _get_axis(axes, i, row)) / 4
                    for other_row in range(3):
                        features[3 + 3 * row + other_row] = dot(_get_axis(axes, i, row), _get_axis(axes, j, other_row))
                for shell in range(_SHELL_COUNT):
                    features[_DISTANCE_COLUMN + shell] = max(0, 1 - abs(max(distance, 3) - 3 - 1.25 * shell) / 1.25)
                is_close = abs(j - i) <= _MAX_OFFSET and segment_ids[j] == segment_ids[i]
                features[_OFFSET_COLUMN + _MAX_OFFSET + (j - i) * is_close] = features[
                    _TYPE_COLUMN + min(types[j], UNKNOWN)
                ] = 1
    return residue_features, pair_features, weights, nearest
