"""Ramachandran regions for MolProbity's six classes of residue."""

import numpy as np

from harness.protein.chemistry import ALPHABET, GLYCINE
from harness.resources import load_packaged_arrays

CLASSES = ("general", "glycine", "cis-proline", "trans-proline", "pre-proline", "isoleucine-valine")
REGIONS = ("outlier", "allowed", "favoured")
FAVOURED_LEVEL = 0.02
ALLOWED_LEVELS = np.array([0.0005, 0.001, 0.002, 0.001, 0.001, 0.001])
"""Contour level by class: the minimum fraction of reference residues at lower density."""
GRID_SIZE = 180
CIS_THRESHOLD = np.radians(30)

_PROLINE = ALPHABET.index("P")
_CLASS_OF_TYPE = np.array([{"G": 1, "P": 3, "I": 5, "V": 5}.get(letter, 0) for letter in ALPHABET])


def classify_residues(types: np.ndarray, torsions: np.ndarray) -> np.ndarray:
    """Compute (..., L) indices into `CLASSES` from (..., L, 3) `torsions` in radians."""
    before_proline = np.append(types[1:] == _PROLINE, False) & (types != _PROLINE) & (types != GLYCINE)
    classes = np.where(before_proline, 4, _CLASS_OF_TYPE[types])
    return np.where((types == _PROLINE) & (np.abs(torsions[..., 2]) <= CIS_THRESHOLD), 2, classes)


def _interpolate_contours(grids: np.ndarray, classes: np.ndarray, torsions: np.ndarray) -> np.ndarray:
    """Interpolate the periodic (classes, size, size) `grids` bilinearly between bin centres. NaN if φ or ψ is NaN."""
    grid_coordinates = (torsions[..., :2] + np.pi) * (GRID_SIZE / (2 * np.pi)) - 0.5
    corners = np.floor(np.nan_to_num(grid_coordinates))
    phi, psi = corners[..., 0].astype(int), corners[..., 1].astype(int)
    u, v = grid_coordinates[..., 0] - corners[..., 0], grid_coordinates[..., 1] - corners[..., 1]
    low = grids[classes, phi, psi] * (1 - v) + grids[classes, phi, (psi + 1) % GRID_SIZE] * v
    high = (
        grids[classes, (phi + 1) % GRID_SIZE, psi] * (1 - v)
        + grids[classes, (phi + 1) % GRID_SIZE, (psi + 1) % GRID_SIZE] * v
    )
    return low * (1 - u) + high * u


def assign_regions(types: np.ndarray, torsions: np.ndarray, grids: np.ndarray | None = None) -> np.ndarray:
    """Compute (..., L) indices into `REGIONS`, or -1 where φ or ψ is undefined. Default `grids`: the packaged fit."""
    classes = classify_residues(types, torsions)
    values = _interpolate_contours(
        load_packaged_arrays("ramachandran")["grids"] if grids is None else grids, classes, torsions
    )
    return np.where(np.isnan(values), -1, (values >= ALLOWED_LEVELS[classes]).astype(int) + (values >= FAVOURED_LEVEL))
