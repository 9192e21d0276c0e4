"""Ramachandran densities, refitted in the manner of MolProbity's (Lovell et al., 2003)."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from harness.geometry.ramachandran import CLASSES, GRID_SIZE, REGIONS, assign_regions, classify_residues
from harness.geometry.torsions import compute_backbone_torsions
from harness.pretrained.corpus import CorpusEntry
from harness.protein.chemistry import UNKNOWN, encode_sequence
from harness.protein.structure import Structure

_MAX_BFACTOR, _MIN_FAVOURED_FRACTION = 30, 0.95
_KERNEL_WIDTHS = np.array([2, 3, 4.5, 6, 8, 11])  # degrees
_NEIGHBOUR_COUNT = 30
"""A residue's kernel is the narrowest that covers about this many other residues."""


def fit_parameters(corpus: Sequence[CorpusEntry]) -> dict[str, np.ndarray]:
    """Fit the density grids twice. The second fit excludes the chains that are poorly refined under the first."""
    structures = [entry.structure for entry in corpus]
    initial_grids = _fit_grids(structures)

    def is_well_refined(structure: Structure) -> bool:
        region_indices = assign_regions(
            encode_sequence(structure.sequence), compute_backbone_torsions(structure.coordinates), initial_grids
        )
        return (region_indices == REGIONS.index("favoured")).sum() >= _MIN_FAVOURED_FRACTION * (
            region_indices >= 0
        ).sum()

    return {"grids": _fit_grids(list(filter(is_well_refined, structures)))}


def _fit_grids(structures: Sequence[Structure]) -> np.ndarray:
    points, classes = [], []
    for structure in structures:
        types, torsions = encode_sequence(structure.sequence), compute_backbone_torsions(structure.coordinates)
        mask = np.isfinite(torsions[:, :2]).all(axis=1) & (types != UNKNOWN) & ~(structure.bfactors > _MAX_BFACTOR)
        points.append(torsions[mask, :2])
        classes.append(classify_residues(types, torsions)[mask])
    all_points, class_indices = np.concatenate(points), np.concatenate(classes)
    grids = [
        _compute_percentiles(all_points[class_indices == index], name == "glycine")
        for index, name in enumerate(CLASSES)
    ]
    return np.array(grids, np.float16).astype(np.float32)


def _compute_percentiles(points: np.ndarray, is_symmetric: bool) -> np.ndarray:
    """Compute for each bin the fraction of residues that lie at a lower density."""
    points = np.concatenate([points, -points]) if is_symmetric else points
    counts = np.histogram2d(points[:, 0], points[:, 1], GRID_SIZE, [[-np.pi, np.pi]] * 2)[0]
    widths = _KERNEL_WIDTHS * GRID_SIZE / 360
    neighbour_counts = np.array(
        [2 * np.pi * width**2 * gaussian_filter(counts, width, mode="wrap") for width in widths]
    )
    width_indices = (neighbour_counts[:-1] < _NEIGHBOUR_COUNT).sum(axis=0)
    density = np.sum(
        [gaussian_filter(counts * (width_indices == k), width, mode="wrap") for k, width in enumerate(widths)], 0
    )
    levels = np.repeat(density.ravel(), counts.ravel().astype(int))
    return np.searchsorted(np.sort(levels), density) / max(len(levels), 1)
