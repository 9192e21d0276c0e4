"""The checks that CASP and CAMEO apply to a model before lDDT."""

from functools import cache

import numpy as np

from harness.geometry.neighbours import find_neighbours
from harness.kernels import kernel
from harness.parallel import run_in_parallel
from harness.protein import ideal_geometry
from harness.protein.chemistry import (
    ATOM_NAMES,
    IS_BACKBONE,
    LETTERS,
    LINKING_OXYGEN,
    NUCLEOTIDE_SLOT_COUNT,
    PHOSPHORUS,
    UNKNOWN,
    C,
    N,
    encode_sequence,
)

_MAX_SIGMAS = 12
_ELEMENTS = "CNOSP"
_VAN_DER_WAALS_RADII = np.array([1.70, 1.55, 1.52, 1.80, 1.80])
_CLASH_TOLERANCE = 1.5
_MIN_DISTANCES = _VAN_DER_WAALS_RADII[:, None] + _VAN_DER_WAALS_RADII - _CLASH_TOLERANCE
_MIN_DISTANCES[3, 3] = 2.03 - 1.0  # The length of a disulphide bond minus its tolerance.
_MAX_CLASH_DISTANCE = float(_MIN_DISTANCES.max())
_ELEMENT_OF_SLOT = np.array(
    [[_ELEMENTS.index(name[0]) for name in (ATOM_NAMES[a] * 6)[:NUCLEOTIDE_SLOT_COUNT]] for a in LETTERS]
)


@cache
def _build_restraints() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Build by residue type: each term's slots (a bond ends in -1), its range in Å or as cosine, and bonded pairs."""
    terms_by_type = [list(ideal_geometry.iter_ideal_terms(letter)) for letter in LETTERS]
    slots = np.full((len(LETTERS), max(map(len, terms_by_type)), 3), -1)
    ranges = np.zeros((*slots.shape[:2], 2))
    bonded = np.zeros((len(LETTERS), NUCLEOTIDE_SLOT_COUNT, NUCLEOTIDE_SLOT_COUNT), bool)
    for residue_type, terms in enumerate(terms_by_type):
        for row, (names, mean, deviation) in enumerate(terms):
            atoms = [ATOM_NAMES[LETTERS[residue_type]].index(name) for name in names]
            bounds = mean + _MAX_SIGMAS * deviation * np.array([-1, 1])
            slots[residue_type, row, : len(atoms)] = atoms
            ranges[residue_type, row] = bounds if len(atoms) == 2 else np.cos(np.radians(bounds[::-1]))
            bonded[residue_type, atoms, atoms[::-1]] |= len(atoms) == 2
    # Nothing is checked within a nucleotide or an unknown residue, for which there are no ideal values here.
    bonded[UNKNOWN:] = True
    return slots, ranges, bonded


def remove_violations(sequence: str, models: np.ndarray) -> np.ndarray:
    """Copy (N, L, slots, 3) `models`, removing each side chain or residue with a clash or a bond or angle 12 σ off."""
    types = encode_sequence(sequence)
    slots, ranges, _ = _build_restraints()
    pruned = np.array(models, np.float32, order="C")

    def process_chunk(start: int, stop: int) -> None:
        for model in pruned[start:stop]:
            _remove_atoms(model, types, _find_distorted_atoms(model, types, slots, ranges))
            _remove_atoms(model, types, find_clashing_atoms(types, model))

    run_in_parallel(process_chunk, len(pruned), 16, "stereochemistry")
    return pruned


@kernel
def _remove_atoms(model: np.ndarray, types: np.ndarray, is_violation: np.ndarray) -> None:
    for residue in range(len(model)):
        for slot in range(model.shape[1]):
            if is_violation[residue, slot]:
                for other_slot in range(model.shape[1]):
                    if IS_BACKBONE[types[residue], slot] or not IS_BACKBONE[types[residue], other_slot]:
                        model[residue, other_slot] = np.nan


def find_clashing_atoms(types: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Compute an (L, slots) mask of the atoms that overlap a non-bonded atom by more than 1.5 Å."""
    residues, slots = np.nonzero(np.isfinite(model[..., 0]))
    atom_pairs = find_neighbours(model[residues, slots], np.arange(len(slots)), _MAX_CLASH_DISTANCE)
    is_violation = np.zeros(model.shape[:2], bool)
    _mark_clashes(types, residues.copy(), slots.copy(), *atom_pairs, _build_restraints()[2], is_violation)
    return is_violation


@kernel
def _mark_clashes(
    types: np.ndarray,
    residues: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    distances: np.ndarray,
    bonds: np.ndarray,
    is_violation: np.ndarray,
) -> None:
    for i in range(len(slots)):
        residue, slot = residues[i], slots[i]
        for pair in range(starts[i], starts[i + 1]):
            other_residue, other_slot = residues[partners[pair]], slots[partners[pair]]
            link = (C, N) if types[residue] <= UNKNOWN else (LINKING_OXYGEN, PHOSPHORUS)
            is_link = other_residue == residue + 1 and (slot, other_slot) == link
            if not is_link and not (other_residue == residue and bonds[types[residue], slot, other_slot]):
                elements = _ELEMENT_OF_SLOT[types[residue], slot], _ELEMENT_OF_SLOT[types[other_residue], other_slot]
                if distances[pair] < _MIN_DISTANCES[elements]:
                    is_violation[residue, slot] = is_violation[other_residue, other_slot] = True


@kernel(error_model="numpy")
def _find_distorted_atoms(model: np.ndarray, types: np.ndarray, slots: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    is_violation = np.zeros(model.shape[:2], np.bool_)
    for residue in range(len(model)):
        residue_type = types[residue]
        for term in range(slots.shape[1]):
            a, b, c = slots[residue_type, term, 0], slots[residue_type, term, 1], slots[residue_type, term, 2]
            if a < 0:
                break
            first_squared = second_squared = product = 0.0
            for axis in range(3):
                first = model[residue, a, axis] - model[residue, b, axis]
                second = model[residue, c, axis] - model[residue, b, axis]
                first_squared += first * first
                second_squared += second * second
                product += first * second
            value = np.sqrt(first_squared) if c < 0 else product / np.sqrt(first_squared * second_squared)
            if value < ranges[residue_type, term, 0] or value > ranges[residue_type, term, 1]:
                # A bond violation marks both atoms; an angle violation marks only the vertex.
                is_violation[residue, b] = is_violation[residue, a if c < 0 else b] = True
    return is_violation
