"""Extraction of the ligands from a PDB or mmCIF file's atom table."""

import string
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

import gemmi
import numpy as np

from harness import limits
from harness.errors import InputError
from harness.io.atoms import Atoms
from harness.io.chains import BLANK_CHAIN
from harness.protein.chemistry import LINKING_OXYGEN, PHOSPHORUS, C, N
from harness.protein.ligand import GLYCAN, Ligand, classify_ligand, compute_distances, infer_bonds, select_near_box
from harness.protein.structure import Chain

_MAX_LINK_LENGTH = 1.9
"""Å, of a bond between two residues."""
_MAX_DECLARED_BOND_LENGTH = 3.0
_LINKING_SUGARS = frozenset({"NAG", "NDG", "NGA", "A2G", "MAN", "BMA", "FUC", "FUL", "GAL", "GLA", "GLC", "BGC", "XYP"})
_BOND_ORDERS = {"sing": 1, "doub": 2, "trip": 3, "arom": 1.5}
_TWO_LETTER_ELEMENTS = ("CL", "BR", "FE", "ZN", "MG", "SE")
"""An atom name that starts with one of these is of that element. CA, NA or HG may be carbon, nitrogen or hydrogen."""


def extract_ligands(atoms: Atoms, chains: Sequence[Chain]) -> tuple[tuple[Ligand, ...], tuple[str, ...]]:
    """Extract the ligands, each with its first listed alternate location. Also returns notes on those left out."""
    rows = atoms.find_nonstandard_rows()
    if not len(rows):
        return (), ()
    columns = atoms.read_extra_columns()
    ca_rows = np.concatenate([chain.ids for chain in chains])
    polymer_names = dict(zip(_list_positions(atoms, ca_rows), columns.residue_names[ca_rows].tolist(), strict=True))
    rows_by_residue: dict[tuple[object, ...], list[int]] = {}
    for row, position in zip(rows.tolist(), _list_positions(atoms, rows), strict=True):
        name = columns.residue_names[row]
        # An alternate location at a polymer residue's position may be another residue type.
        if position not in polymer_names or (polymer_names[position] != name and atoms.altlocs[row] == b" "):
            rows_by_residue.setdefault((position, atoms.molecule_indices[row], name), []).append(row)
    if len(rows_by_residue) > limits.LIGANDS.maximum:
        return (), (f"its ligands are not read: over the limit of {limits.LIGANDS.maximum:,} {limits.LIGANDS.unit}",)

    residues, alternates, notes = list[Ligand](), list[Ligand](), list[str]()
    for residue_rows in rows_by_residue.values():
        name = _decode_text(columns.residue_names[residue_rows[0]])
        try:
            residue = _build_residue(atoms, np.array(residue_rows), name, columns.elements)
        except InputError as error:
            notes.append(f"the ligand {name} is not read: {error}")
            continue
        if not residue or _is_polymer_residue(residue, atoms, chains):
            continue
        if (atoms.altlocs[residue_rows] != b" ").all() or 0 < columns.occupancies[residue.row] < 1:
            if residue.overlaps_any([other for other in alternates if other.chain == residue.chain]):
                notes.append(f"the ligand {residue.id} is left out, as the alternate location of another")
                continue
            alternates.append(residue)
        residues.append(residue)
    ligands = []
    for group in _group_linked_residues(residues):
        try:
            limits.LIGAND_ATOMS.check_value(sum(len(residue.elements) for residue in group))
            ligands.append(_mark_glycan(_join_residues(group), chains))
        except InputError as error:
            notes.append(f"the ligand {group[0].id} is not read: {error}")
    return tuple(ligands), tuple(notes)


def _list_positions(atoms: Atoms, rows: np.ndarray) -> list[tuple[object, ...]]:
    columns = (atoms.chain_ids[rows], np.nan_to_num(atoms.residue_numbers[rows]), atoms.insertion_codes[rows])
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _decode_text(field: bytes) -> str:
    return "".join(field.decode("ascii", "replace").split())


@cache
def _infer_element(symbol: bytes, atom_name: str, residue_name: str) -> str:
    """Infer an atom's element from its element column, or else from its name. Returns X if it is unknown."""
    letters = atom_name.lstrip(string.digits).upper()
    # Without an element column, an ion is named after its element.
    is_two_letters = letters == residue_name or letters.startswith(_TWO_LETTER_ELEMENTS)
    candidates = (_decode_text(symbol), letters[: 1 + is_two_letters], letters[:1])
    elements = (gemmi.Element(text) for text in candidates if text.isalpha())
    return next((element.name for element in elements if element.atomic_number), "X")


def _build_residue(atoms: Atoms, rows: np.ndarray, name: str, symbols: np.ndarray) -> Ligand | None:
    """Build a ligand of one residue. Returns None if it has no heavy atom, or is an unidentified one."""
    altlocs = atoms.altlocs[rows]
    rows = rows[(altlocs == b" ") | (altlocs == altlocs[(altlocs != b" ").argmax()])]
    atom_names = [_decode_text(label[:4]) for label in atoms.labels[rows].tolist()]
    elements = [_infer_element(*pair, name) for pair in zip(symbols[rows].tolist(), atom_names, strict=True)]
    indices = [index for index, element in enumerate(elements) if element not in ("H", "D")]
    if not indices or name == "UNX":
        return None
    if "X" in elements:
        raise InputError(f"the element of its atom {atom_names[elements.index('X')]} is unknown")
    rows, atom_names, elements = rows[indices], [atom_names[i] for i in indices], [elements[i] for i in indices]
    coordinates, row = atoms.padded_coordinates[rows], int(rows[0])
    validate_ligand_coordinates(coordinates)
    bonds, bond_orders = _find_declared_bonds(atoms.read_component_bonds(name), atom_names, coordinates) or (
        infer_bonds(elements, coordinates),
        None,
    )
    return Ligand(
        name,
        _decode_text(atoms.chain_ids[row]) or BLANK_CHAIN,
        f"{np.nan_to_num(atoms.residue_numbers[row]):.0f}{_decode_text(atoms.insertion_codes[row])}",
        "" if atoms.label_chain_ids is None else _decode_text(atoms.label_chain_ids[row]),
        classify_ligand(name, len(rows)),
        tuple(atom_names),
        tuple(elements),
        coordinates,
        bonds,
        bond_orders,
        row,
    )


def validate_ligand_coordinates(coordinates: np.ndarray) -> None:
    """Raise `InputError` unless the (n, 3) `coordinates` are finite and within the limits."""
    limits.LIGAND_ATOMS.check_value(len(coordinates))
    if not np.isfinite(coordinates).all():
        raise InputError("a coordinate is not a number")
    limits.COORDINATE.check_value(np.abs(coordinates).max())


def _find_declared_bonds(
    declared: Sequence[tuple[str, str, str]], atom_names: Sequence[str], coordinates: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None] | None:
    """Convert a residue's rows of `_chem_comp_bond` to bonds and orders. Returns None unless they fit its atoms."""
    indices = {name: index for index, name in enumerate(atom_names)}
    present = [(indices[a], indices[b], order) for a, b, order in declared if a in indices and b in indices and a != b]
    orders = {(min(a, b), max(a, b)): _BOND_ORDERS.get(order.lower()[:4], np.nan) for a, b, order in present}
    bonds = np.array(list(orders), int).reshape(-1, 2)
    lengths = np.linalg.norm(coordinates[bonds[:, 0]] - coordinates[bonds[:, 1]], axis=1)
    if len(np.unique(bonds)) < len(atom_names) or lengths.max() > _MAX_DECLARED_BOND_LENGTH:
        return None
    bond_orders = np.array(list(orders.values()), np.float32)
    return bonds, bond_orders if np.isfinite(bond_orders).all() else None


def _is_linked(coordinates: np.ndarray, points: np.ndarray) -> bool:
    points = points[select_near_box(points, coordinates, _MAX_LINK_LENGTH)]
    return bool((compute_distances(coordinates, points) < _MAX_LINK_LENGTH).any())


def _is_polymer_residue(residue: Ligand, atoms: Atoms, chains: Sequence[Chain]) -> bool:
    """Check whether it continues the backbone of its own chain, as a chromophore or an unusual cap does."""
    for chain in chains:
        ends = chain.ids[[0, -1]]
        is_same_molecule = atoms.molecule_indices[residue.row] in atoms.molecule_indices[ends]
        if is_same_molecule and atoms.chain_ids[residue.row] == atoms.chain_ids[ends[0]] and len(residue.elements) > 1:
            slots = [N, C] if chain.sequence.isupper() else [PHOSPHORUS, LINKING_OXYGEN]
            # Only a residue at an end or at a break has a free backbone atom.
            is_free = np.append(True, chain.breaks) | np.append(chain.breaks, True)
            if _is_linked(residue.coordinates, chain.coordinates[is_free][:, slots]):
                return True
    return False


def _group_linked_residues(residues: Sequence[Ligand]) -> list[list[Ligand]]:
    """Group the residues of one chain that are bonded to each other. An ion is never joined."""
    centres = np.array([residue.coordinates.mean(axis=0) for residue in residues]).reshape(-1, 3)
    radii = np.array(
        [np.linalg.norm(np.ptp(r.coordinates, axis=0)) if len(r.elements) > 1 else -np.inf for r in residues]
    )
    groups = np.arange(len(residues))
    is_near = compute_distances(centres, centres) < radii[:, None] + radii + _MAX_LINK_LENGTH
    for index, other_index in np.argwhere(np.triu(is_near, 1)).tolist():
        first, second = residues[index], residues[other_index]
        # Before 2020, the wwPDB gave each sugar of a glycan a label id of its own.
        is_one_molecule = first.label_chain == second.label_chain or {first.name, second.name} <= _LINKING_SUGARS
        is_candidate = (
            is_one_molecule and first.chain == second.chain and _is_linked(first.coordinates, second.coordinates)
        )
        if is_candidate and not first.overlaps_any([second]):
            groups[groups == groups[other_index]] = groups[index]
    return [[residues[i] for i in np.flatnonzero(groups == group).tolist()] for group in dict.fromkeys(groups.tolist())]


def _join_residues(residues: Sequence[Ligand]) -> Ligand:
    if len(residues) == 1:
        return residues[0]
    starts = [0, *accumulate(len(residue.elements) for residue in residues)]
    bonds, links = [residue.bonds + start for residue, start in zip(residues, starts, strict=False)], []
    coordinates = np.concatenate([residue.coordinates for residue in residues])
    for residue, start in zip(residues[1:], starts[1:], strict=False):
        is_linked = compute_distances(coordinates[:start], residue.coordinates) < _MAX_LINK_LENGTH
        links.append(np.argwhere(is_linked) + np.array([0, start]))
    orders = [residue.bond_orders for residue in residues if residue.bond_orders is not None]
    name = "-".join(residue.name for residue in residues)
    return replace(
        residues[0],
        name=name,
        category=classify_ligand(name, len(coordinates)),
        atom_names=tuple(name for residue in residues for name in residue.atom_names),
        elements=tuple(element for residue in residues for element in residue.elements),
        coordinates=coordinates,
        bonds=np.concatenate([*bonds, *links]),
        bond_orders=np.concatenate([*orders, np.ones(sum(map(len, links)))]) if len(orders) == len(residues) else None,
    )


def _mark_glycan(ligand: Ligand, chains: Sequence[Chain]) -> Ligand:
    """Give the category `glycan` to a sugar that is bonded to a polymer."""
    if _LINKING_SUGARS.isdisjoint(ligand.name.split("-")):
        return ligand
    is_attached = any(_is_linked(ligand.coordinates, chain.coordinates) for chain in chains)
    return replace(ligand, category=GLYCAN) if is_attached else ligand
