"""Conversion of other libraries' structures and tensors to `Atoms` and arrays, without importing those libraries."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.io.atoms import Atoms, ExtraColumns
from harness.protein.chemistry import ATOM_NAMES, CA, CB, LETTERS, PROTEIN_SLOT_COUNT, C, N, O, encode_sequence

_ATOM37 = [
    "N",
    "CA",
    "C",
    "CB",
    "O",
    "CG",
    "CG1",
    "CG2",
    "OG",
    "OG1",
    "SG",
    "CD",
    "CD1",
    "CD2",
    "ND1",
    "ND2",
    "OD1",
    "OD2",
    "SD",
    "CE",
    "CE1",
    "CE2",
    "CE3",
    "NE",
    "NE1",
    "NE2",
    "OE1",
    "OE2",
    "CH2",
    "NH1",
    "NH2",
    "OH",
    "CZ",
    "CZ2",
    "CZ3",
    "NZ",
    "OXT",
]
_ATOM37_INDEX_BY_SLOT = np.array(
    [
        [
            _ATOM37.index(name) if name in _ATOM37 else -1
            for name in (ATOM_NAMES[letter] * PROTEIN_SLOT_COUNT)[:PROTEIN_SLOT_COUNT]
        ]
        for letter in LETTERS
    ]
)
ATOM_COUNTS = (3, 4, 5, PROTEIN_SLOT_COUNT, 23, len(_ATOM37))
"""The supported atoms per residue: backbones, atom14, this package's slots with nucleotides, and atom37."""
_AtomSite = tuple[str, str, str, int, str, str, bool, float, float, float, float]
"""Atom, residue, chain, number, insertion code, conformer, whether HETATM, x, y, z and B-factor."""


def _get_package_name(value: object) -> str:
    return next(
        (
            base_class.__module__.partition(".")[0]
            for base_class in type(value).__mro__
            if base_class.__module__.startswith(("Bio.", "gemmi", "biotite"))
        ),
        "",
    )


def is_structure(value: object) -> bool:
    """Check whether `value` is a Biopython, gemmi or biotite object."""
    return bool(_get_package_name(value))


def convert_structure(structure: Any) -> list[Atoms]:
    """Convert each model of a Biopython or gemmi structure, model or chain, or of a biotite array or stack."""
    class_name = type(structure).__name__
    if (
        _get_package_name(structure) == "biotite"
        and hasattr(structure, "res_id")
        and hasattr(structure, "array_length")
    ):
        return [
            _build_atoms(_iter_biotite_sites(model))
            for model in (structure if structure.coord.ndim == 3 else [structure])
        ]
    if class_name not in ("Structure", "Model", "Chain"):
        raise InputError(
            f"a {_get_package_name(structure)} {class_name} is not supported; pass a structure, a model or a chain"
        )
    models = structure if class_name == "Structure" else [structure if class_name == "Model" else [structure]]
    return [
        _build_atoms((_iter_gemmi_sites if _get_package_name(structure) == "gemmi" else _iter_biopython_sites)(model))
        for model in models
    ]


def _iter_gemmi_sites(chains: Any) -> Iterable[_AtomSite]:
    for chain in chains:
        for residue in chain:
            residue_fields = residue.name, chain.name, residue.seqid.num or 0, residue.seqid.icode
            for atom in residue:
                flags = atom.altloc.strip("\0"), residue.het_flag == "H"
                yield atom.name, *residue_fields, *flags, atom.pos.x, atom.pos.y, atom.pos.z, atom.b_iso


def _iter_biopython_sites(chains: Any) -> Iterable[_AtomSite]:
    for chain in chains:
        for residue in chain.get_unpacked_list():
            hetero, number, insertion = residue.id
            for atom in residue.get_unpacked_list():
                residue_fields = residue.resname, chain.id, number, insertion, atom.altloc, hetero != " "
                yield atom.get_name(), *residue_fields, *atom.coord.tolist(), atom.bfactor


def _iter_biotite_sites(array: Any) -> Iterable[_AtomSite]:
    blanks = [""] * len(array)
    bfactors = getattr(array, "b_factor", np.full(len(array), np.nan))
    names = (
        array.atom_name,
        array.res_name,
        array.chain_id,
        array.res_id,
        array.ins_code,
        getattr(array, "altloc_id", blanks),
    )
    return zip(*names, array.hetero, *array.coord.T, bfactors, strict=True)


def _build_atoms(sites: Iterable[_AtomSite]) -> Atoms:
    columns = list(zip(*sites, strict=True))
    if not columns:
        raise InputError("the structure has no atoms")
    names, residues, chains, insertions, altlocs = (
        np.array([(cell.strip(".") or " ").encode() for cell in columns[index]]) for index in (0, 1, 2, 4, 5)
    )
    return Atoms(
        labels=np.strings.add(np.strings.ljust(names, 4).astype("S4"), residues).astype("S8"),
        altlocs=altlocs.astype("S1"),
        chain_ids=chains,
        molecule_indices=np.zeros(len(names), int),
        segment_ids=np.zeros(len(names), "S1"),
        residue_numbers=np.array(columns[3], float),
        insertion_codes=insertions.astype("S1"),
        hetero=np.array(columns[6], bool),
        coordinates=np.array(columns[7:10], float).T.copy(),
        bfactors=np.array(columns[10], float),
        is_experimental=False,
        read_extra_columns=lambda: ExtraColumns(residues, np.zeros(len(names), "S1"), np.ones(len(names))),
        describe_row=lambda row: " ".join(str(column[row]) for column in columns[:4]),
    )


def is_array(value: object) -> bool:
    """Check whether `value` is an array or tensor, other than a structure or a pandas object."""
    return (
        hasattr(value, "shape")
        and hasattr(value, "__array__")
        and not is_structure(value)
        and not hasattr(value, "iloc")
    )


def is_masked_pair(value: object) -> bool:
    """Check whether `value` is a (coordinates, mask) tuple."""
    if not (isinstance(value, tuple) and len(value) == 2 and all(map(is_array, value))):
        return False
    return len(value[1].shape) < len(value[0].shape) and bool(np.isin(to_array(value[1]), (0, 1)).all())


def to_array(value: Any, mask: Any = None) -> np.ndarray:
    """Convert an array or tensor to float32, with NaN for the residues or atoms whose `mask` is 0."""
    if isinstance(value, tuple):
        value, mask = value
    if hasattr(value, "detach"):
        value = value.detach().cpu().float()
    try:
        array = (
            np.ma.filled(value.astype(np.float32), np.nan)
            if np.ma.isMaskedArray(value)
            else np.asarray(value, np.float32)
        )
    except ValueError, TypeError:
        raise InputError("coordinates must be numbers") from None
    if mask is None:
        return array
    is_present = to_array(mask) > 0
    for start in range(array.ndim - is_present.ndim):
        if array.shape[start : start + is_present.ndim] == is_present.shape:
            return np.where(
                is_present.reshape(is_present.shape + (1,) * (array.ndim - start - is_present.ndim)), array, np.nan
            )
    raise InputError(f"mask has shape {is_present.shape}, which does not fit coordinates of shape {array.shape}")


def to_slot_coordinates(array: np.ndarray, sequence: str, slot_count: int) -> np.ndarray:
    """Convert (L, 3) CA atoms or (L, one of `ATOM_COUNTS`, 3) to (L, slot_count, 3) coordinates in Å."""
    coordinates = np.full((len(array), slot_count, 3), np.nan, np.float32)
    if array.ndim == 2:
        coordinates[:, CA] = array
    elif array.shape[1] == len(_ATOM37):
        coordinates[:, :PROTEIN_SLOT_COUNT] = array[
            np.arange(len(array))[:, None], _ATOM37_INDEX_BY_SLOT[encode_sequence(sequence)]
        ]
    elif array.shape[1] in (4, 5):
        # After N, CA and C, some programs have O and others CB. O is the nearer to C.
        lengths = [
            np.ma.median(np.ma.masked_invalid(np.linalg.norm(array[:, 3] - array[:, slot], axis=1))) for slot in (C, CA)
        ]
        coordinates[:, [N, CA, C, *((CB, O) if lengths[0] > lengths[1] else (O, CB))][: array.shape[1]]] = array
    else:
        coordinates[:, : array.shape[1]] = array[:, :slot_count]
    return coordinates
