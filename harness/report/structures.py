"""Atoms and residue numbers of structures, as the front end's viewer reads them."""

from collections.abc import Sequence

import numpy as np

from harness.geometry.secondary import assign_secondary_structure
from harness.geometry.superposition import apply_pose
from harness.protein.chemistry import HAS_ATOM, PROTEIN_SLOT_COUNT, UNKNOWN, encode_sequence
from harness.protein.confidence import estimate_from_bfactors
from harness.protein.layout import Layout
from harness.protein.ligand import Ligand
from harness.protein.matching import MatchedStructure
from harness.report.packing import Json, pack_int16

IDENTITY_POSE = np.array([1.0, 0, 0, 0, 0, 0, 0])


def describe_structures(
    layout: Layout,
    structures: Sequence[MatchedStructure],
    ligands: Sequence[Sequence[Ligand]],
    poses: np.ndarray,
    centre: np.ndarray,
) -> Json:
    """Describe `structures` with the `ligands` of each, moved by the (N, 7) `poses`, relative to `centre` in Å.

    A residue has the atoms of its type, up to `slotCount`. A structure with an undefined pose is not moved.
    """
    types, coordinates = encode_sequence(layout.sequence), np.array([entry.coordinates for entry in structures])
    slot_count = int(np.flatnonzero(np.isfinite(coordinates[..., 0]).any(axis=(0, 1))).max(initial=1)) + 1
    is_superposed = np.isfinite(poses).all(axis=1)
    poses = np.where(is_superposed[:, None], poses, IDENTITY_POSE)
    atoms = coordinates[:, :, :slot_count][:, HAS_ATOM[types, :slot_count]]
    states = assign_secondary_structure(np.minimum(types, UNKNOWN), coordinates[:, :, :PROTEIN_SLOT_COUNT])
    return {
        "slotCount": slot_count,
        "atoms": pack_int16(np.array([apply_pose(*row) for row in zip(atoms, poses, strict=True)]) - centre),
        "isSuperposed": is_superposed.tolist(),
        "chainNames": [structure.chains for structure in structures],
        "numberRuns": [_find_number_runs(layout, structure) for structure in structures],
        "insertionCodes": [structure.insertion_codes for structure in structures],
        "ligands": [
            [_describe_ligand(ligand, pose, centre) for ligand in structure_ligands]
            for structure_ligands, pose in zip(ligands, poses, strict=True)
        ],
        "secondary": [row.tobytes().decode() for row in (states.clip(0) + ord("0")).astype(np.uint8)],
    }


def _describe_ligand(ligand: Ligand, pose: np.ndarray, centre: np.ndarray) -> Json:
    return {
        "name": ligand.name,
        "chain": ligand.chain,
        "number": ligand.number,
        "atomNames": ligand.atom_names,
        "elements": ligand.elements,
        "positions": (apply_pose(ligand.coordinates, pose) - centre).astype(float).round(3).tolist(),
        "bonds": ligand.bonds.tolist(),
    }


def _find_number_runs(layout: Layout, structure: MatchedStructure) -> list[list[int]]:
    """Find the residue index and number at which each run of consecutive numbers starts. Empty if all start at 1."""
    if structure.numbers is None:
        return []
    indices = np.flatnonzero(structure.present)
    numbers, is_start = structure.numbers[indices], np.ones(len(indices), bool)
    is_start[1:] = (np.diff(numbers - indices) != 0) | (np.diff(layout.chain_of_residue[indices]) != 0)
    return np.column_stack([indices, numbers])[is_start].tolist()


def compute_confidence_series(structures: Sequence[MatchedStructure], units: Sequence[str]) -> dict[str, np.ndarray]:
    """Compute the (N, L) self-reported pLDDT (0 to 1) and error (Å), where any model's B-factors hold them."""
    bfactors = np.array([structure.bfactors for structure in structures])
    confidence = estimate_from_bfactors([""] * len(structures), bfactors, units, "")
    return drop_empty_series({"plddt": confidence.lddt, "self_reported_error": confidence.distance})


def drop_empty_series(series: dict[str, np.ndarray | None]) -> dict[str, np.ndarray]:
    """Drop the arrays that have no finite value."""
    return {name: values for name, values in series.items() if values is not None and np.isfinite(values).any()}
