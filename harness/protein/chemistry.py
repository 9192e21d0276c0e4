"""Amino acids and nucleotides, and the slot of each heavy atom in a residue × slot × 3 array.

In a sequence, an amino acid is an upper-case letter and a nucleotide a lower-case one.
"""

import numpy as np
from Bio.Data.IUPACData import protein_letters_1to3, protein_weights

_SIDE_CHAINS = {
    "A": "CB",
    "C": "CB SG",
    "D": "CB CG OD1 OD2",
    "E": "CB CG CD OE1 OE2",
    "F": "CB CG CD1 CD2 CE1 CE2 CZ",
    "G": "",
    "H": "CB CG ND1 CD2 CE1 NE2",
    "I": "CB CG1 CG2 CD1",
    "K": "CB CG CD CE NZ",
    "L": "CB CG CD1 CD2",
    "M": "CB CG SD CE",
    "N": "CB CG OD1 ND2",
    "P": "CB CG CD",
    "Q": "CB CG CD OE1 NE2",
    "R": "CB CG CD NE CZ NH1 NH2",
    "S": "CB OG",
    "T": "CB OG1 CG2",
    "V": "CB CG1 CG2",
    "W": "CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2",
    "Y": "CB CG CD1 CD2 CE1 CE2 CZ OH",
    "X": "CB",
}
_BASES = {
    "a": "N9 C8 N7 C5 C6 N6 N1 C2 N3 C4",
    "c": "N1 C2 O2 N3 C4 N4 C5 C6",
    "g": "N9 C8 N7 C5 C6 O6 N1 C2 N2 N3 C4",
    "t": "N1 C2 O2 N3 C4 O4 C5 C7 C6",
    "u": "N1 C2 O2 N3 C4 O4 C5 C6",
    "n": "",
}
# C3' takes the slot of CA, so that one slot gives the trace of any chain.
_SUGAR_PHOSPHATE = ("P", "C3'", "OP1", "OP2", "O5'", "C5'", "C4'", "O4'", "O3'", "C2'", "O2'", "C1'")

ALPHABET = "".join(_SIDE_CHAINS)
"""The amino acids, and X for an unknown one."""
LETTERS = ALPHABET + "".join(_BASES)
"""A residue type is an index into this string."""
UNKNOWN, UNKNOWN_BASE, GLYCINE = map(LETTERS.index, "XnG")
ATOM_NAMES = {letter: ("N", "CA", "C", "O", *atoms.split()) for letter, atoms in _SIDE_CHAINS.items()} | {
    letter: (*_SUGAR_PHOSPHATE, *atoms.split()) for letter, atoms in _BASES.items()
}
THREE_LETTER = {letter: name.upper() for letter, name in protein_letters_1to3.items()} | {"X": "UNK"}
TERMINAL_OXYGEN = "OXT"
PROTEIN_SLOT_COUNT, NUCLEOTIDE_SLOT_COUNT = 14, 23
N, CA, C, O, CB = range(5)  # noqa: E741
PHOSPHORUS, LINKING_OXYGEN, RIBOSE_OXYGEN = map(_SUGAR_PHOSPHATE.index, ("P", "O3'", "O2'"))

_SLOT_INDICES = np.arange(NUCLEOTIDE_SLOT_COUNT)
HAS_ATOM = np.array([len(ATOM_NAMES[letter]) > _SLOT_INDICES for letter in LETTERS])
"""(residue type, slot): whether the type has an atom there."""
IS_BACKBONE = np.array([(CB if letter.isupper() else len(_SUGAR_PHOSPHATE)) > _SLOT_INDICES for letter in LETTERS])
_IS_COMPARABLE = IS_BACKBONE | (_SLOT_INDICES == CB)
"""(residue type, slot): the atoms that stay comparable when a residue is substituted."""

# By residue type: the area in Å² of a fully exposed residue (Rost and Sander, 1994), and the average mass in a chain.
MAX_AREAS = np.array(
    [106, 135, 163, 194, 197, 84, 184, 169, 205, 164, 188, 157, 136, 198, 248, 130, 142, 142, 227, 222, 180]
)
MASSES = np.array([protein_weights.get(letter, 128.0) - 18.015 for letter in ALPHABET])

# Pairs of symmetry-equivalent atoms, whose names are interchangeable.
_EQUIVALENT_ATOMS = {
    "D": ["OD1 OD2"],
    "E": ["OE1 OE2"],
    "F": ["CD1 CD2", "CE1 CE2"],
    "L": ["CD1 CD2"],
    "R": ["NH1 NH2"],
    "V": ["CG1 CG2"],
    "Y": ["CD1 CD2", "CE1 CE2"],
    **{letter: ["OP1 OP2"] for letter in _BASES},
}

_CODES = np.full(256, UNKNOWN, np.uint8)
_CODES[list(LETTERS.encode())] = np.arange(len(LETTERS))


def _build_swapped_slots() -> np.ndarray:
    swapped_slots = np.tile(_SLOT_INDICES, (len(LETTERS), 1))
    for letter, pairs in _EQUIVALENT_ATOMS.items():
        for pair in pairs:
            slots = [ATOM_NAMES[letter].index(name) for name in pair.split()]
            swapped_slots[LETTERS.index(letter), slots] = slots[::-1]
    return swapped_slots


SWAPPED_SLOT = _build_swapped_slots()
"""(residue type, slot): the slot of each atom after the names of equivalent atoms are swapped."""


def encode_sequence(sequence: str) -> np.ndarray:
    """Convert letters to (L,) indices into `LETTERS`. Any other letter becomes an unknown amino acid.

    >>> encode_sequence("ACZa").tolist()
    [0, 1, 20, 21]
    """
    return _CODES[np.frombuffer(sequence.encode("ascii", "replace"), np.uint8)]


def decode_sequence(types: np.ndarray) -> str:
    """Convert (L,) residue types to letters."""
    return np.frombuffer(LETTERS.encode(), np.uint8)[types].tobytes().decode()


def is_nucleotide(types: np.ndarray) -> np.ndarray:
    """Check for each residue type whether it is a nucleotide."""
    return types > UNKNOWN


def is_mostly_nucleic(types: np.ndarray) -> bool:
    """Check whether nucleotides outnumber amino acids, which selects the TM-score's d0 as in US-align."""
    return bool(2 * is_nucleotide(types).sum() > len(types))


def is_known(types: np.ndarray) -> np.ndarray:
    """Check for each residue type whether it is a specific amino acid or nucleotide, and not X or n."""
    return (types != UNKNOWN) & (types != UNKNOWN_BASE)


def get_slot_count(sequence: str) -> int:
    """Return the number of atom slots that `sequence` needs: 14 for protein only, otherwise 23."""
    return PROTEIN_SLOT_COUNT if sequence.isupper() or not sequence else NUCLEOTIDE_SLOT_COUNT


def resize_slots(coordinates: np.ndarray, slot_count: int) -> np.ndarray:
    """Truncate `coordinates`, or pad them with NaN, to the shape (..., slot_count, 3)."""
    if coordinates.shape[-2] >= slot_count:
        return coordinates[..., :slot_count, :]
    padded = np.full((*coordinates.shape[:-2], slot_count, 3), np.nan, np.float32)
    padded[..., : coordinates.shape[-2], :] = coordinates
    return padded


def mask_substituted_atoms(coordinates: np.ndarray, actual_types: np.ndarray, expected_types: np.ndarray) -> np.ndarray:
    """Mask the atoms of (L, slots, 3) `coordinates` that are not comparable between two arrays of residue types.

    The coordinates are of `actual_types`. A residue that differs from `expected_types` keeps its backbone and CB.
    """
    substituted_indices = np.flatnonzero(actual_types != expected_types)
    if not len(substituted_indices):
        return coordinates
    mask = (_IS_COMPARABLE & HAS_ATOM)[expected_types[substituted_indices], : coordinates.shape[1], None]
    coordinates = coordinates.copy()
    coordinates[substituted_indices] = np.where(mask, coordinates[substituted_indices], np.nan)
    return coordinates
