"""Backbone geometry checks that need no native."""

from dataclasses import dataclass

import numpy as np

from harness.geometry import ramachandran
from harness.geometry.secondary import assign_secondary_structure
from harness.geometry.stereochemistry import find_clashing_atoms
from harness.geometry.torsions import compute_backbone_torsions, find_chain_breaks
from harness.protein.chemistry import ALPHABET, CA, C

_PROLINE = ALPHABET.index("P")


@dataclass(frozen=True)
class Stability:
    """Per-residue backbone geometry and per-structure checks of N structures."""

    torsions: np.ndarray  # (N, L, 3) radians
    regions: np.ndarray  # (N, L), -1 where undefined
    states: np.ndarray  # (N, L), -1 where undefined
    checks: dict[str, np.ndarray]  # each (N,), NaN where the atoms for it are absent


def compute_stability(types: np.ndarray, structures: np.ndarray, segment_ids: np.ndarray) -> Stability:
    """Check (N, L, 14, 3) `structures` in Å. A peptide is cis within 30° of 0°, and twisted if over 30° from planar.

    `segment_ids` has the (L,) index of each residue's bonded segment. A gap between two segments is not a chain break.
    """
    torsions = compute_backbone_torsions(structures)
    regions = ramachandran.assign_regions(types, torsions)
    omega = np.abs(torsions[..., 2])
    omega_deviation, is_cis = np.minimum(omega, np.pi - omega), omega <= ramachandran.CIS_THRESHOLD
    residue_counts, peptide_counts = (regions >= 0).sum(axis=1), np.isfinite(omega).sum(axis=1)
    has_backbone = np.where(np.isfinite(structures[:, :, C, 0]).any(axis=1), 1, np.nan)
    residue_counts = np.where(residue_counts, residue_counts, np.nan)
    peptide_counts = np.where(peptide_counts, peptide_counts, np.nan)
    checks = {
        "residues": np.isfinite(structures[:, :, CA, 0]).sum(axis=1),
        "favoured": (regions == 2).sum(axis=1) / residue_counts,
        "allowed": (regions == 1).sum(axis=1) / residue_counts,
        "outliers": (regions == 0).sum(axis=1) / residue_counts,
        "omega_departure": np.degrees(np.nansum(omega_deviation, axis=1)) / peptide_counts,
        "largest_omega_departure": np.degrees(np.fmax.reduce(omega_deviation, axis=1)),
        "cis_prolines": (is_cis & (types == _PROLINE)).sum(axis=1) * has_backbone,
        "cis_others": (is_cis & (types != _PROLINE)).sum(axis=1) * has_backbone,
        "twisted": (omega_deviation > ramachandran.CIS_THRESHOLD).sum(axis=1) * has_backbone,
        "breaks": (find_chain_breaks(structures) & (np.diff(segment_ids) == 0)).sum(axis=1),
        "clashes": np.array([find_clashing_atoms(types, structure).any(axis=1).sum() for structure in structures]),
    }
    return Stability(torsions, regions, assign_secondary_structure(types, structures), checks)
