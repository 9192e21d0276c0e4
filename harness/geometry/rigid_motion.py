"""Least-squares superposition of a few points."""

import numpy as np


def fit_rigid_motion(fixed: np.ndarray, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit (n, 3) `moving` on `fixed` by least squares (Kabsch), in double precision.

    Returns the rotation and translation, which apply as `points @ rotation + translation`.
    """
    fixed_centroid, moving_centroid = fixed.mean(axis=0, dtype=float), moving.mean(axis=0, dtype=float)
    left, _, right = np.linalg.svd((moving - moving_centroid).T @ (fixed - fixed_centroid))
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    rotation = left @ right
    return rotation, fixed_centroid - moving_centroid @ rotation
