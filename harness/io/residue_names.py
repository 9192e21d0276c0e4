"""Classification of residue and atom names."""

from functools import cache

import gemmi
from Bio.Data.PDBData import nucleic_letters_3to1_extended, protein_letters_3to1_extended

from harness.protein.chemistry import ATOM_NAMES, LETTERS, TERMINAL_OXYGEN, THREE_LETTER

# From AMBER, CHARMM, GROMACS and OPLS. The PDB gives some of them to other compounds, which models never hold.
_FORCE_FIELD_NAMES = {
    "C": "CYX CYM CYN CYD CYZ CYS1 CYS2 CYSH CYSD CYSG CYSP",
    "D": "ASH AS4 ASPH ASPP ASP1",
    "E": "GLH GL4 GLUH GLUP PGLU",
    "H": "HID HIE HIP HSD HSE HSP HIS1 HIS2 HISA HISB HISD HISE HISH HISP",
    "K": "LYN LYP LSN LYSH LYSN",
    "N": "ASN1",
    "Q": "QLN",
    "R": "ARN ARGN",
    "a": "A ADE",
    "c": "C CYT",
    "g": "G GUA",
    "t": "T THY",
    "u": "U URA",
    "n": "N DN",
}
_LETTER_BY_NAME = {name: letter for letter, name in THREE_LETTER.items()}
_LETTER_BY_NAME |= {name: letter for letter, names in _FORCE_FIELD_NAMES.items() for name in names.split()}
# AMBER marks the ends of a protein with N and C, and CHARMM a D-amino acid with D.
_LETTER_BY_NAME |= {
    prefix + name: letter for name, letter in _LETTER_BY_NAME.items() for prefix in "NCD" if len(name) == 3
}
_LETTER_BY_NAME |= {
    sugar + base + end: base.lower() for sugar in ("D", "R", "") for base in "ACGTU" for end in ("", "3", "5")
}
WATER = frozenset({"HOH", "WAT", "SOL", "DOD", "H2O", "TIP", "TIP3", "TIP4", "TIP5", "T3P", "T4P", "SPC", "SPCE"})
# Some have an atom named CA: the caps' methyl carbon, or calcium.
_CAPS = frozenset({"ACE", "NME", "NMA", "NAC", "NHE", "NH2", "CT3", "FOR"})
_CAPS_AND_IONS = _CAPS | {"CAL", "CA2", "CA2+"}

_ATOM_ALIASES = {("M", "SE"): "SD", ("C", "SE"): "SG", ("I", "CD"): "CD1", ("t", "C5M"): "C7"}
_COMMON_ATOM_ALIASES = {"OT1": "O", "OC1": "O", "O1P": "OP1", "O2P": "OP2", "O3P": "OP3"}
_COMMON_ATOM_ALIASES |= {"OT2": TERMINAL_OXYGEN, "OC2": TERMINAL_OXYGEN}
_PARENTS = {"U": "C", "O": "K"}  # of selenocysteine and pyrrolysine


def is_known_residue_name(name: str) -> bool:
    """Check whether four characters are a known residue name, and not three plus the start of a chain id."""
    return name in _LETTER_BY_NAME or name in WATER or name in _CAPS_AND_IONS


def is_ligand_candidate(name: str, is_hetero: bool) -> bool:
    """Check whether a residue may be a ligand: not water or a cap, and with a standard name only as HETATM.

    >>> [is_ligand_candidate(*residue) for residue in (("ATP", False), ("ASP", True), ("ASP", False), ("HOH", True))]
    [True, True, False, False]
    """
    return name not in WATER and name not in _CAPS and (is_hetero or name not in _LETTER_BY_NAME)


@cache
def get_residue_letter(name: str) -> str | None:
    """Get the one-letter code of a residue or its parent. Returns "" for water, ions and caps, and None if unknown.

    >>> [get_residue_letter(name) for name in ("LYSH", "NPRO", "DLE", "MSE", "DA5", "PSU", "NMA", "ZZZ")]
    ['K', 'P', 'L', 'M', 'a', 'u', '', None]
    """
    if name in _LETTER_BY_NAME:
        return _LETTER_BY_NAME[name]
    if name in WATER or name in _CAPS_AND_IONS:
        return ""
    residue_info = gemmi.find_tabulated_residue(name)
    code = residue_info.one_letter_code.strip() if residue_info else ""
    if code and residue_info.is_nucleic_acid():
        return code.lower() if code.lower() in LETTERS else None
    if parent := protein_letters_3to1_extended.get(name) or _PARENTS.get(code.upper(), code.upper()):
        return parent if parent in LETTERS else None
    if base := nucleic_letters_3to1_extended.get(name.ljust(3)):
        return base.lower() if base.lower() in LETTERS else None
    return "" if len(name) < 3 else _LETTER_BY_NAME.get(name[:3]) if len(name) == 4 else None


def normalize_atom_name(residue_name: str, atom_name: str) -> str:
    """Translate a force field's or an older PDB file's atom name to the current one.

    >>> [normalize_atom_name(*names) for names in (("SEP", "O1P"), ("GLY", "O1"), ("TYS", "O1"))]
    ['OP1', 'O', 'O1']
    """
    # GROMACS calls a terminal oxygen O1. In a modified residue, such as sulfotyrosine, that is another atom.
    if atom_name == "O1" and residue_name in _LETTER_BY_NAME:
        return "O"
    return _COMMON_ATOM_ALIASES.get(atom_name, atom_name).replace("*", "'")


def is_extra_atom_candidate(residue_name: str, atom_name: str) -> bool:
    """Check for a terminal oxygen, or a heavy atom of a non-standard residue that no known parent of it has.

    >>> [is_extra_atom_candidate(*names) for names in (("SEP", "P"), ("SEP", "OG"), ("SEP", "1HB"), ("MSE", "SE"))]
    [True, False, False, False]
    """
    letter = get_residue_letter(residue_name)
    if letter == "" or atom_name.lstrip("0123456789").startswith(("H", "D")):
        return False
    if residue_name in _LETTER_BY_NAME:
        return normalize_atom_name(residue_name, atom_name) == TERMINAL_OXYGEN
    return letter is None or classify_atom(residue_name, atom_name)[1] < 0


def classify_atom(residue_name: str, atom_name: str) -> tuple[int, int]:
    """Return an atom's residue type and slot, which is -1 for an atom to drop. Unknown residues keep the backbone.

    >>> classify_atom("MSE", "SE") == classify_atom("MET", "SD")
    True
    >>> classify_atom("CA", "CA")[1]
    -1
    """
    name, letter = normalize_atom_name(residue_name, atom_name), get_residue_letter(residue_name)
    if letter is None:
        letter = "n" if name in ATOM_NAMES["n"] else "X"
    name = _ATOM_ALIASES.get((letter, name), name)
    atoms = ATOM_NAMES.get(letter, ())
    return LETTERS.index(letter or "X"), atoms.index(name) if name in atoms else -1
