"""Structures written as PDB or mmCIF, by gemmi."""

import string
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import gemmi
import numpy as np

from harness.errors import InputError
from harness.io.atoms import Atoms
from harness.io.chains import BLANK_CHAIN
from harness.io.residue_names import get_residue_letter
from harness.protein.chemistry import ATOM_NAMES, THREE_LETTER
from harness.protein.layout import Layout
from harness.protein.structure import DUPLICATE_ID_SEPARATOR, Chain, Structure

_PDB_RANGE = (-999.999, 9999.999)
_BFACTOR_RANGE = (-99.99, 999.99)
_IDS = string.ascii_uppercase + string.ascii_lowercase + string.digits
_get_element = cache(gemmi.Element)
_FALLBACK_IDS = (*_IDS, *(first + second for first in _IDS for second in _IDS))


def write_structure(
    structure: Structure,
    suffix: str,
    numbers: np.ndarray | None = None,
    layout: Layout | None = None,
    names: Sequence[str] = (),
) -> str:
    """Serialize as `.pdb` or `.cif` text. Each chain of `layout` is numbered from 1, unless (L,) `numbers` is set."""
    layout = layout or Layout.from_sequences([structure.sequence])
    bfactors, is_present = np.nan_to_num(structure.bfactors).clip(*_BFACTOR_RANGE).tolist(), structure.present
    points, chains = structure.coordinates.astype(float).round(3).tolist(), []
    for name, entity, start in zip(names or layout.names, layout.chains, layout.starts.tolist(), strict=False):
        chains.append(gemmi.Chain(name))
        for position in np.flatnonzero(is_present[start : start + len(entity)]).tolist():
            letter, index = entity.sequence[position], start + position
            residue_name = THREE_LETTER.get(letter) or (f"D{letter}" if entity.polymer == "dna" else letter).upper()
            residue = _build_residue(residue_name, position + 1 if numbers is None else int(numbers[index]))
            residue.label_seq = position + 1
            for atom, point in zip(ATOM_NAMES[letter], points[index], strict=False):
                if point[0] == point[0]:
                    residue.add_atom(_build_atom(atom, atom[0], point, 1, bfactors[index]))
            chains[-1].add_residue(residue)
    return _serialize_chains(list(filter(len, chains)), suffix, structure.coordinates)


def find_residue_starts(atoms: Atoms) -> np.ndarray:
    """Find the row where each residue, ligand or ion starts, followed by the row count."""
    columns = (
        atoms.chain_ids,
        atoms.molecule_indices,
        np.nan_to_num(atoms.residue_numbers),
        atoms.insertion_codes,
        atoms.read_extra_columns().residue_names,
    )
    changes = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(np.concatenate([[True], changes, [True]]))


def broadcast_to_atoms(atoms: Atoms, ids: np.ndarray, values: np.ndarray, default: np.ndarray | float) -> np.ndarray:
    """Broadcast (L,) `values` to the atoms of the residues `ids`. Returns (atoms,), with `default` for the others."""
    starts = find_residue_starts(atoms)
    residue_values = np.full(len(starts) - 1, np.nan)
    residue_values[np.searchsorted(starts, ids, "right") - 1] = values
    atom_values = np.repeat(residue_values, np.diff(starts))
    return np.where(np.isnan(atom_values), default, atom_values)


def write_atoms(atoms: Atoms, chains: Sequence[Chain], suffix: str) -> str:
    """Serialize every chain, ligand, ion and water as `.pdb` or `.cif` text.

    Chains with a duplicate or blank id get a new one.
    """
    details, starts = atoms.read_extra_columns(), find_residue_starts(atoms)
    names = _assign_chain_ids(atoms, chains, starts, max_length=2 if suffix == ".pdb" else 99)
    texts = (atoms.labels.astype("S4"), details.residue_names, details.elements, atoms.altlocs, atoms.insertion_codes)
    atom_names, residue_names, elements, alternates, insertions = (
        [cell.decode("ascii", "replace").strip() for cell in column.tolist()] for column in texts
    )
    points, occupancies = (
        atoms.coordinates.astype(float).round(3).tolist(),
        np.nan_to_num(details.occupancies, nan=1).tolist(),
    )
    bfactors = np.nan_to_num(atoms.bfactors).clip(*_BFACTOR_RANGE).tolist()
    output_chains: dict[str, Any] = {}
    for count, (name, (start, stop)) in enumerate(zip(names, pairwise(starts.tolist()), strict=True), start=1):
        if suffix == ".pdb" and len(residue_names[start]) > 4:
            raise InputError(f"the name {residue_names[start]} does not fit the PDB format's columns; write mmCIF")
        number = int(atoms.residue_numbers[start]) if np.isfinite(atoms.residue_numbers[start]) else count
        residue_name = _shorten_residue_name(residue_names[start]) if suffix == ".pdb" else residue_names[start]
        residue = _build_residue(residue_name, number, insertions[start], is_hetero=atoms.hetero[start])
        for row in range(start, stop):
            if not np.isfinite(sum(points[row])):
                raise InputError(f"a coordinate is not a number: {atoms.describe_row(row)}")
            # Without an element column, an ion is named after its element, and any other atom starts with it.
            is_ion = atom_names[row] == residue_names[row]
            inferred_element = atom_names[row] if is_ion else atom_names[row].lstrip(string.digits)[:1]
            element = elements[row] if elements[row].isalpha() else inferred_element
            atom = _build_atom(atom_names[row], element, points[row], occupancies[row], bfactors[row])
            atom.altloc = alternates[row] or "\0"
            residue.add_atom(atom)
        output_chains.setdefault(name, gemmi.Chain(name)).add_residue(residue)
    return _serialize_chains(list(output_chains.values()), suffix, atoms.coordinates)


def _shorten_residue_name(name: str) -> str:
    """Replace a force field's four-letter residue name with its parent's."""
    return name if len(name) < 4 else THREE_LETTER.get(get_residue_letter(name.upper()) or "", name[:3])


def _assign_chain_ids(atoms: Atoms, chains: Sequence[Chain], starts: np.ndarray, max_length: int) -> list[str]:
    """Assign a chain id to each residue. A non-polymer residue follows the last preceding polymer with its id."""
    original_ids = [name.decode("ascii", "replace").strip() for name in atoms.chain_ids[starts[:-1]].tolist()]
    used_ids = {*original_ids, *(chain.name for chain in chains)}
    unused_ids = (name for name in _FALLBACK_IDS if name not in used_ids)

    def ensure_valid_id(name: str) -> str:
        return (
            name
            if 0 < len(name) <= max_length and name != BLANK_CHAIN and DUPLICATE_ID_SEPARATOR not in name
            else next(unused_ids)
        )

    id_by_polymer_start = {
        int(np.searchsorted(starts, chain.ids[0], "right")) - 1: ensure_valid_id(chain.name) for chain in chains
    }
    current_ids = {original_ids[index]: name for index, name in reversed(id_by_polymer_start.items())}
    ids = []
    for index, name in enumerate(original_ids):
        current_ids[name] = id_by_polymer_start.get(index) or current_ids.get(name) or ensure_valid_id(name)
        ids.append(current_ids[name])
    return ids


def _build_residue(name: str, number: int, insertion: str = "", is_hetero: bool = False) -> Any:
    residue = gemmi.Residue()
    residue.name, residue.het_flag = name, "H" if is_hetero else "A"
    residue.seqid = gemmi.SeqId(number, insertion or " ")
    return residue


def _build_atom(name: str, element: str, point: Sequence[float], occupancy: float, bfactor: float) -> Any:
    atom = gemmi.Atom()
    atom.name, atom.element, atom.occ, atom.b_iso = name, _get_element(element), occupancy, bfactor
    atom.pos = gemmi.Position(*point)
    return atom


def _serialize_chains(chains: Sequence[Any], suffix: str, coordinates: np.ndarray) -> str:
    model, entry = gemmi.Model(1), gemmi.Structure()
    for chain in chains:
        model.add_chain(chain)
    entry.add_model(model)
    entry.name = "model"
    entry.setup_entities()
    if suffix == ".cif":
        return str(entry.make_mmcif_document().as_string())
    if np.nanmin(coordinates) < _PDB_RANGE[0] or np.nanmax(coordinates) > _PDB_RANGE[1]:
        raise InputError("its coordinates do not fit the PDB format's columns; write mmCIF")
    return str(entry.make_pdb_string(gemmi.PdbWriteOptions(minimal=True, cryst1_record=False, end_record=True)))
