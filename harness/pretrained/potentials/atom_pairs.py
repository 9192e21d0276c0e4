"""DOPE, DFIRE2 and RW, and the contacts and repulsion that OPUS needs, in one pass over neighbouring atoms."""

from dataclasses import dataclass

import numpy as np

from harness.errors import InputError
from harness.geometry.neighbours import find_neighbours
from harness.io.files import File, read_text
from harness.kernels import kernel
from harness.protein.chemistry import ALPHABET, ATOM_NAMES, CB, PROTEIN_SLOT_COUNT, SWAPPED_SLOT, THREE_LETTER, UNKNOWN

BIN_WIDTH, BIN_COUNT = 0.5, 31
CUTOFF = 15.0
"""Å, for DOPE and DFIRE2. RW has one more bin."""
_FIRST_KNOT = 0.75
DOPE_KNOTS = _FIRST_KNOT + BIN_WIDTH * np.arange(30)
ATOM_TYPES = [(THREE_LETTER[letter], name) for letter in ALPHABET[:UNKNOWN] for name in ATOM_NAMES[letter]]
TYPE_OF_SLOT = np.full((len(ALPHABET), PROTEIN_SLOT_COUNT), -1)
TYPE_OF_SLOT[:UNKNOWN][
    np.arange(PROTEIN_SLOT_COUNT) < np.array([[len(ATOM_NAMES[letter])] for letter in ALPHABET[:UNKNOWN]])
] = range(len(ATOM_TYPES))
MERGED_TYPE = np.minimum(
    TYPE_OF_SLOT, np.take_along_axis(TYPE_OF_SLOT, SWAPPED_SLOT[: len(ALPHABET), :PROTEIN_SLOT_COUNT], 1)
)[TYPE_OF_SLOT >= 0]
"""DOPE and RW have 158 types: equivalent atoms share the first one's."""

_BLOCK_CONTACT_DISTANCE, _CLASH_DISTANCE = 5.0, 3.0
_VALUES_PER_CACHE_LINE = 16


@dataclass(frozen=True)
class AtomPairs:
    """A model's typed atoms, and their pairs in different residues within 15.5 Å."""

    types: np.ndarray
    residues: np.ndarray
    blocks: np.ndarray  # 2 × residue, plus 1 in the side chain
    starts: np.ndarray
    partners: np.ndarray
    distances: np.ndarray

    @classmethod
    def from_model(cls, residue_types: np.ndarray, model: np.ndarray) -> AtomPairs:
        """List the atom pairs of (L, 14, 3) `model` coordinates in Å."""
        residues, slots = np.nonzero(np.isfinite(model[..., 0]) & (TYPE_OF_SLOT[residue_types] >= 0))
        neighbour_list = find_neighbours(model[residues, slots], residues, BIN_WIDTH * BIN_COUNT)
        return cls(
            TYPE_OF_SLOT[residue_types[residues], slots], residues, 2 * residues + (slots >= CB), *neighbour_list
        )

    def sum_energies(self, table: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sum the pair energies of a model with `length` residues.

        Returns the totals of DOPE, DFIRE2, RW and repulsion; (L,) each residue's half of its pairs' RW; and the (2, n)
        blocks in contact.
        """
        contact_map, rw = np.zeros((2 * length, 2 * length), bool), np.zeros(len(self.types))
        atom_order, pairs = np.argsort(self.types, kind="stable"), (self.starts, self.partners, self.distances)
        flat_table = table.reshape(len(table), -1)
        dope, dfire2, repulsion = _sum_pairs(atom_order, self.types, self.blocks, *pairs, flat_table, rw, contact_map)
        sums, rw_by_residue = (
            np.array([dope, dfire2, rw.sum() / 2, repulsion]),
            np.bincount(self.residues, rw, length) / 2,
        )
        return sums, rw_by_residue, np.array(np.divmod(np.flatnonzero(contact_map), 2 * length))


def build_lookup_table(dope: np.ndarray, dfire2: np.ndarray, rw: np.ndarray) -> np.ndarray:
    """Build a (types, types, 32, 3) table: per 0.5 Å bin, a coefficient of DOPE's B-spline, DFIRE2 and RW.

    The summation is memory-bound, so the table is minimal and the values of one pair are contiguous.
    """
    # A natural spline passes through each knot's value, with no curvature at its ends. That fixes its coefficients.
    # SciPy has this too, but importing it would slow every `assess`.
    knot_count = len(DOPE_KNOTS)
    conditions = (np.eye(knot_count + 2, k=-1) + 4 * np.eye(knot_count + 2) + np.eye(knot_count + 2, k=1)) / 6
    conditions[0, :3] = conditions[-1, -3:] = 1, -2, 1
    basis = np.linalg.inv(conditions)[:, 1:-1]
    table = np.zeros((*dope.shape[:2], BIN_COUNT + 1, 3), np.float32)
    table[..., 0] = dope @ basis.T.astype(np.float32)
    table[:, :, : dfire2.shape[2], 1] = dfire2 / 100
    table[:, :, :BIN_COUNT, 2] = rw
    return table


def read_original_table(file: File, merge_equivalent_atoms: bool) -> np.ndarray:
    """Read a (types, types, 30) table from IMP's dope_score.lib or DFIRE2's dfire_pair.lib."""
    index = {name: number for number, name in enumerate(ATOM_TYPES)}
    table = np.full((len(index), len(index), 30), np.nan, np.float32)
    try:
        for line in read_text(file).replace("_", " ").splitlines()[1:]:
            if cells := line.split():
                first, second = index[cells[0], cells[1]], index[cells[2], cells[3]]
                table[first, second] = table[second, first] = np.array(cells[4:], float)
    except KeyError, IndexError, ValueError:
        raise InputError("expected two atom types and 30 values on each line") from None
    table = table[MERGED_TYPE][:, MERGED_TYPE] if merge_equivalent_atoms else table
    if np.isnan(table).any():
        raise InputError("some pairs of atom types are missing; is it the other potential's table?")
    return table


@kernel(fastmath={"contract"})
def _sum_pairs(
    atom_order: np.ndarray,
    types: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    distances: np.ndarray,
    table: np.ndarray,
    rw: np.ndarray,
    contact_map: np.ndarray,
) -> tuple[float, float, float]:
    dope = dfire2 = repulsion = 0.0
    float32, uint64 = np.float32, np.uint64
    atom_type, prefetch_sum = -1, float32(0)
    # Iterate by atom type, so that the type's part of the table stays in the CPU cache.
    for i in atom_order:
        if types[i] != atom_type:
            atom_type = types[i]
            # Prefetch that part sequentially, which is much faster than a cache miss on each access.
            for offset in range(0, table.shape[1], _VALUES_PER_CACHE_LINE):
                prefetch_sum += table[atom_type, offset]
        type_table, atom_dope, atom_dfire2, atom_rw = table[atom_type], float32(0), float32(0), float32(0)
        for pair in range(starts[i], starts[i + 1]):
            j, distance = partners[pair], distances[pair]
            grid_position = float32(2) * (
                min(max(distance, float32(_FIRST_KNOT)), float32(CUTOFF)) - float32(_FIRST_KNOT)
            )
            t = grid_position - float32(np.int32(grid_position))
            u = float32(1) - t
            first_row = types[j] * (BIN_COUNT + 1)
            knot = uint64(3 * (first_row + np.int32(grid_position)))
            spline = type_table[knot] * u * u * u + type_table[knot + uint64(9)] * t * t * t
            spline += type_table[knot + uint64(3)] * (float32(4) + t * t * (float32(3) * t - float32(6)))
            spline += type_table[knot + uint64(6)] * (float32(4) + u * u * (float32(3) * u - float32(6)))
            atom_dope += spline * float32(distance < float32(CUTOFF))
            bin_offset = uint64(3 * (first_row + min(np.int32(distance + distance), BIN_COUNT - 1)))
            atom_dfire2 += type_table[bin_offset + uint64(1)]
            atom_rw += type_table[bin_offset + uint64(2)]
            rw[j] += type_table[bin_offset + uint64(2)]
            if (
                distance < _BLOCK_CONTACT_DISTANCE
                and (blocks[i] | blocks[j]) & 1
                and blocks[j] // 2 - blocks[i] // 2 > 1
            ):
                contact_map[blocks[i], blocks[j]] = True
                if distance < _CLASH_DISTANCE:
                    # The repulsive branch of a Lennard-Jones well, capped so that one clash cannot outweigh a fold.
                    repulsion += min(0.1 * ((_CLASH_DISTANCE / max(distance, 1.0)) ** 6 - 1) ** 2, 5.0)
        dope, dfire2 = dope + float(atom_dope), dfire2 + float(atom_dfire2)
        rw[i] += atom_rw
    # The compiler would eliminate the prefetch if its result were unused.
    return dope / 6 + 0 * float(prefetch_sum), dfire2, repulsion


def pack_triangle(table: np.ndarray) -> np.ndarray:
    """Pack a symmetric table as it ships: one triangle, in hundredths."""
    return np.round(100 * table[np.triu_indices(len(table))]).astype(np.int16)


def unpack_triangle(triangle: np.ndarray) -> np.ndarray:
    """Restore the (types, types, bins) table that `pack_triangle` packed."""
    first, second = np.triu_indices(int((2 * len(triangle)) ** 0.5))
    table = np.empty((first[-1] + 1, first[-1] + 1, triangle.shape[1]), np.float32)
    table[first, second] = table[second, first] = triangle / 100
    return table
