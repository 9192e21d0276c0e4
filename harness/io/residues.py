"""Grouping of one chain's atoms into residues."""

from dataclasses import dataclass

import numpy as np

from harness.io.atoms import Atoms
from harness.kernels import kernel
from harness.protein.chemistry import CA, NUCLEOTIDE_SLOT_COUNT, PROTEIN_SLOT_COUNT, is_nucleotide

_NO_ALTLOC, _FIRST_ALTLOC = b" A"


@dataclass(frozen=True)
class Residues:
    """The residues of a chain that have a CA atom."""

    rows: np.ndarray  # (n, slots) of the atom table, or -1
    coordinates: np.ndarray
    is_repeated: np.ndarray  # (n,): it has two CA atoms of one conformer
    truncated_rows: np.ndarray  # like `rows`, of the residues without a CA atom


def group_residues(atoms: Atoms, rows: np.ndarray) -> Residues:
    """Group the atoms at `rows` into residues, and separate the residues that have no CA atom."""
    residue_indices, first_atoms, duplicate_indices = _assign_residues(atoms, rows)
    slot_count = NUCLEOTIDE_SLOT_COUNT if is_nucleotide(atoms.classifications[0, rows[0]]) else PROTEIN_SLOT_COUNT
    table = np.full((len(first_atoms), slot_count), -1)
    _fill_slots(rows, residue_indices, first_atoms, atoms.classifications, table)
    is_repeated = np.zeros(len(table), bool)
    is_repeated[duplicate_indices] = True
    has_ca = table[:, CA] >= 0
    complete_rows = table[has_ca]
    return Residues(
        complete_rows, atoms.padded_coordinates.take(complete_rows, axis=0), is_repeated[has_ca], table[~has_ca]
    )


def _assign_residues(atoms: Atoms, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each atom's residue index, each residue's first atom, and the residues with a duplicate CA atom."""
    indices, is_residue = np.empty((4, len(rows)), np.int64), np.zeros(len(rows), bool)
    columns = atoms.classifications, atoms.positions, atoms.altlocs.view(np.uint8), atoms.molecule_indices
    run_count, duplicate_count = _find_runs(rows, *columns, indices, is_residue)
    runs, first_atoms, duplicates = indices[0], indices[1, :run_count], indices[2:, :duplicate_count]
    if duplicate_count:
        # Some scripts erase the alternate location codes and keep both atoms, with their partial occupancies.
        occupancies = atoms.read_extra_columns().occupancies[rows[duplicates]]
        duplicates = duplicates[:, ~((occupancies > 0).all(axis=0) & (occupancies.sum(axis=0) < 1.02))]

    # Side chains or second conformers may be listed apart from their residue.
    if not is_residue[:run_count].all():
        run_positions = atoms.positions[rows[first_atoms]].tolist()
        run_by_position = {run_positions[run]: run for run in np.flatnonzero(is_residue)[::-1].tolist()}
        merged_runs = [
            run if is_residue[run] else run_by_position.setdefault(position, run)
            for run, position in enumerate(run_positions)
        ]
        _, first_atoms, runs = np.unique(np.take(merged_runs, runs), return_index=True, return_inverse=True)
    return runs, first_atoms, runs[duplicates[1]]


@kernel
def _find_runs(
    rows: np.ndarray,
    classifications: np.ndarray,
    positions: np.ndarray,
    altlocs: np.ndarray,
    molecule_indices: np.ndarray,
    indices: np.ndarray,
    is_residue: np.ndarray,
) -> tuple[int, int]:
    """Find the runs of consecutive atoms of one residue. Return their count, and that of the duplicate CA atoms.

    The rows of `indices` receive each atom's run, each run's first atom, and the two atoms of each duplicate.
    `is_residue` marks the runs with a CA atom of the first conformer.
    """
    run_count, duplicate_count, previous_ca = 0, 0, -1
    for atom in range(len(rows)):
        row, previous_row = rows[atom], rows[max(atom - 1, 0)]
        has_no_altloc = altlocs[row] == _NO_ALTLOC and altlocs[previous_row] == _NO_ALTLOC
        if (
            atom == 0
            or positions[row] != positions[previous_row]
            or molecule_indices[row] != molecule_indices[previous_row]
            or (has_no_altloc and classifications[0, row] != classifications[0, previous_row])
        ):
            indices[1, run_count], previous_ca = atom, -1
            run_count += 1
        indices[0, atom] = run_count - 1
        if classifications[1, row] == CA:
            if previous_ca >= 0 and altlocs[rows[previous_ca]] == altlocs[row]:
                indices[2, duplicate_count], indices[3, duplicate_count] = previous_ca, atom
                duplicate_count += 1
            is_residue[run_count - 1] |= altlocs[row] == _NO_ALTLOC or altlocs[row] == _FIRST_ALTLOC
            previous_ca = atom
    return run_count, duplicate_count


@kernel
def _fill_slots(
    rows: np.ndarray,
    residue_indices: np.ndarray,
    first_atoms: np.ndarray,
    classifications: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill each slot of `table` with its first row that has the type of the residue's first atom."""
    for atom in range(len(rows) - 1, -1, -1):
        row, residue = rows[atom], residue_indices[atom]
        if classifications[0, row] == classifications[0, rows[first_atoms[residue]]]:
            table[residue, classifications[1, row]] = row
