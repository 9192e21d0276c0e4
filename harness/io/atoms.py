"""The atom table that PDB and mmCIF files share."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress

import numpy as np

from harness.io.residue_names import (
    classify_atom,
    get_residue_letter,
    is_extra_atom_candidate,
    is_ligand_candidate,
    normalize_atom_name,
)
from harness.kernels import kernel

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class ExtraColumns:
    """The columns that most files are read without, which are parsed on request."""

    residue_names: np.ndarray
    elements: np.ndarray
    occupancies: np.ndarray


@dataclass(frozen=True)
class Atoms:
    """One model's atoms in file order. Text columns are byte strings, and an unparsable number is NaN."""

    labels: np.ndarray  # 8 bytes: the atom's name in four, then the residue's
    altlocs: np.ndarray
    chain_ids: np.ndarray
    molecule_indices: np.ndarray  # incremented at each end-of-molecule marker, such as TER
    segment_ids: np.ndarray
    residue_numbers: np.ndarray
    insertion_codes: np.ndarray
    hetero: np.ndarray
    coordinates: np.ndarray  # (atoms, 3) in Å
    bfactors: np.ndarray
    is_experimental: bool
    read_extra_columns: Callable[[], ExtraColumns]
    describe_row: Callable[[int], str]  # formats a row for an error message
    label_chain_ids: np.ndarray | None = None  # mmCIF's label_asym_id, by which its assemblies name chains
    # A residue name's rows of mmCIF's _chem_comp_bond: two atom names and the order.
    read_component_bonds: Callable[[str], Sequence[tuple[str, str, str]]] = lambda name: ()

    @cached_property
    def _unique_labels(self) -> tuple[list[bytes], np.ndarray]:
        codes = np.ascontiguousarray(self.labels).view(np.uint64)
        unique_codes, inverse = np.empty_like(codes), np.empty(len(codes), np.intp)
        hash_table = np.full(2 << len(codes).bit_length(), -1, np.int32)
        unique_count = _index_unique_codes(codes, hash_table, unique_codes, inverse)
        return unique_codes[:unique_count].view("S8").tolist(), inverse

    @cached_property
    def _label_properties(self) -> np.ndarray:
        """(6, distinct labels): the fields of `_classify_label`."""
        return np.frombuffer(b"".join(map(_classify_label, self._unique_labels[0])), np.int8).reshape(-1, 6).T.copy()

    @cached_property
    def classifications(self) -> np.ndarray:
        """(3, atoms): the residue's type, the atom's slot or -1, and whether the residue's name is known."""
        return self._label_properties[:3].take(self._unique_labels[1], axis=1)

    @cached_property
    def positions(self) -> np.ndarray:
        """(atoms,): the residue number and insertion code as one value. All unparsable numbers compare equal."""
        return np.fmax(self.residue_numbers, -1e9) * 256 + self.insertion_codes.view(np.uint8)

    @cached_property
    def padded_coordinates(self) -> np.ndarray:
        """(atoms + 1, 3) float32 in Å. The last row is NaN, so that the index -1 of an absent atom yields NaN."""
        return np.concatenate([self.coordinates, np.full((1, 3), np.nan)], dtype=np.float32)

    def find_extra_atoms(self, ca_rows: np.ndarray) -> list[tuple[int, int, str]]:
        """Find the terminal oxygens and the atoms of modified residues that have no slot, given each CA atom's row.

        Returns the index in `ca_rows`, the atom's row and its name. Of alternate locations, the first is listed.
        """
        rows = self._label_properties[3].view(bool).take(self._unique_labels[1]).nonzero()[0]
        if not len(rows):
            return []
        # An atom belongs to the residue of the CA atom before it or after it, if to any.
        order = np.argsort(ca_rows)
        indices = order.take(np.searchsorted(ca_rows[order], rows) + np.array([[-1], [0]]), mode="clip")
        neighbours, (types, slots, _) = ca_rows[indices], self.classifications
        # In an unknown amino acid, a phosphate's atoms are classified as a nucleotide's.
        is_extra = (slots[rows] < 0) | (types[rows] != types[neighbours])
        for column in (self.chain_ids, self.molecule_indices, self.residue_numbers, self.insertion_codes):
            is_extra &= column[rows] == column[neighbours]
        first_rows: dict[tuple[int, str], int] = {}
        for row, index in sorted(zip(rows[is_extra.nonzero()[1]].tolist(), indices[is_extra].tolist(), strict=True)):
            label = self.labels[row]
            if label[4:] == self.labels[ca_rows[index]][4:]:
                first_rows.setdefault(
                    (index, normalize_atom_name(_decode_name(label[4:]), _decode_name(label[:4]))), row
                )
        return [(index, row, name) for (index, name), row in first_rows.items()]

    def find_nonstandard_rows(self) -> np.ndarray:
        """Find the rows of the atoms that may be a ligand's. Those of modified residues are among them."""
        is_candidate = self._label_properties[4:]
        if not is_candidate[0].any() and not self.hetero.any():
            return np.empty(0, int)
        return np.flatnonzero(is_candidate[self.hetero.astype(int), self._unique_labels[1]])

    def get_residue_names(self, rows: np.ndarray | None = None) -> set[str]:
        """Get the distinct residue names of the atoms at `rows`, or of all atoms."""
        unique_labels, inverse = self._unique_labels
        labels = unique_labels if rows is None else compress(unique_labels, np.bincount(inverse[rows]).tolist())
        return set(map(_decode_residue_name, labels))


@kernel
def _index_unique_codes(
    codes: np.ndarray, hash_table: np.ndarray, unique_codes: np.ndarray, inverse: np.ndarray
) -> int:
    """Fill the results of `np.unique` in order of appearance, without sorting. Returns the number of unique codes.

    `hash_table` is filled with -1, and its size is a power of 2 above that of `codes`.
    """
    count, mask = 0, len(hash_table) - 1
    for row in range(len(codes)):
        bucket = np.intp((codes[row] ^ codes[row] >> np.uint64(32)) * _HASH_MULTIPLIER >> np.uint64(32)) & mask
        while hash_table[bucket] >= 0 and unique_codes[hash_table[bucket]] != codes[row]:
            bucket = (bucket + 1) & mask
        if hash_table[bucket] < 0:
            hash_table[bucket], unique_codes[count] = count, codes[row]
            count += 1
        inverse[row] = hash_table[bucket]
    return count


@cache
def _decode_name(field: bytes) -> str:
    return field.decode("ascii", "replace").strip().upper()


@cache
def _decode_residue_name(label: bytes) -> str:
    return _decode_name(label[4:])


@cache
def _classify_label(label: bytes) -> bytes:
    """Pack `Atoms.classifications`, and whether the atom may be an extra atom, or a ligand's as ATOM and as HETATM."""
    residue, atom = _decode_name(label[4:]), _decode_name(label[:4])
    return struct.pack(
        "6b",
        *classify_atom(residue, atom),
        get_residue_letter(residue) is not None,
        is_extra_atom_candidate(residue, atom),
        *(is_ligand_candidate(residue, is_hetero) for is_hetero in (False, True)),
    )
