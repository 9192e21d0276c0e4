"""The correspondences between the atoms of two ligands, from their molecular graphs.

As in OpenStructure, a graph has elements and bonds, but no bond orders, charges or stereochemistry.
"""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from harness.geometry.cheapest_mapping import find_cheapest_mapping
from harness.protein.ligand import Ligand, infer_bonds

_MAX_ENUMERATED = 200
_MAX_SEARCH_STEPS = 10_000
_LOOSE_BOND_TOLERANCE = 0.7
_MIN_COVERAGE = 0.5
_GENERIC_NAMES = ("LIG", "UNL", "UNK", "MOL")


class _Graph(NamedTuple):
    elements: tuple[str, ...]
    packed_bonds: bytes

    @classmethod
    def from_bonds(cls, ligand: Ligand, bonds: np.ndarray) -> _Graph:
        return cls(ligand.elements, bonds.astype(np.int64).tobytes())

    @property
    def bonds(self) -> np.ndarray:
        return np.frombuffer(self.packed_bonds, np.int64).reshape(-1, 2)

    @property
    def adjacency(self) -> np.ndarray:
        matrix = np.zeros((len(self.elements),) * 2, np.float32)
        matrix[*self.bonds.T] = matrix[*self.bonds.T[::-1]] = 1
        return matrix

    @property
    def neighbours(self) -> list[list[int]]:
        return [np.flatnonzero(row).tolist() for row in self.adjacency]


@dataclass(frozen=True, eq=False)
class AtomMappings:
    """All mappings of a native ligand's n atoms to a model ligand's m atoms that preserve elements and bonds."""

    native: _Graph
    model: _Graph
    is_allowed: np.ndarray  # (n, m)
    enumerated: np.ndarray  # (mappings, n) model atom indices
    is_exhaustive: bool

    def list_candidates(self, costs: np.ndarray) -> np.ndarray:
        """List (k, n) mappings, among which is the one with the lowest sum of the (n, m) `costs`.

        If there are too many to enumerate and `find_cheapest_mapping` gives up too, these are the enumerated ones.
        """
        if self.is_exhaustive:
            return self.enumerated
        costs = np.where(self.is_allowed, costs, np.inf)
        cheapest = find_cheapest_mapping(self.native.neighbours, self.model.neighbours, costs)
        return self.enumerated if cheapest is None else cheapest[None]


def match_ligands(native: Ligand, model: Ligand) -> AtomMappings | None:
    """Map all atoms of `native` into `model`, whatever their names and order. Returns None for different molecules.

    The native may lack up to half of the atoms, or more if the model has all its residue names.
    """
    is_named_alike = set(native.name.split("-")) <= set(model.name.split("-"))
    is_named_alike &= not native.name.startswith(_GENERIC_NAMES)
    is_too_small = len(native.elements) < _MIN_COVERAGE * len(model.elements) or len(native.elements) == 1
    is_fragment = is_too_small and len(model.elements) > 1 and not is_named_alike
    if is_fragment or not Counter(native.elements) <= Counter(model.elements):
        return None
    native_graph = _Graph.from_bonds(native, native.bonds)
    if mappings := _match_graphs(native_graph, _Graph.from_bonds(model, model.bonds)):
        return mappings
    if model.bond_orders is not None and not is_named_alike:
        return None
    # A distorted pose must not pass for another molecule: allow for stretched bonds, and then trust the atom names.
    loose_bonds = infer_bonds(model.elements, model.coordinates, _LOOSE_BOND_TOLERANCE)
    if mappings := _match_graphs(native_graph, _Graph.from_bonds(model, loose_bonds)):
        return mappings
    indices = {name: index for index, name in enumerate(model.atom_names)}
    named_atoms = np.array([indices.get(name, -1) for name in native.atom_names])
    if not is_named_alike or named_atoms.min() < 0 or len(set(named_atoms)) < len(named_atoms):
        return None
    return _match_graphs(native_graph, _Graph.from_bonds(model, named_atoms[native.bonds]))


@lru_cache(1024)
def _match_graphs(native: _Graph, model: _Graph) -> AtomMappings | None:
    is_allowed = _find_allowed_pairs(native, model)
    if not is_allowed.any(axis=1).all():
        return None
    enumerated, is_exhaustive = _enumerate_mappings(native, model, is_allowed)
    mappings = AtomMappings(native, model, is_allowed, enumerated, is_exhaustive)
    if not len(enumerated) and not is_exhaustive:
        mappings = AtomMappings(native, model, is_allowed, mappings.list_candidates(np.zeros(is_allowed.shape)), False)
    return mappings if len(mappings.enumerated) else None


def _find_allowed_pairs(native: _Graph, model: _Graph) -> np.ndarray:
    """Mask the (n, m) atom pairs of one element in which each native neighbour has an allowed model neighbour."""
    native_adjacency, model_adjacency = native.adjacency, model.adjacency
    is_complete = len(native.elements) == len(model.elements) and len(native.bonds) == len(model.bonds)
    compare_degrees = np.equal if is_complete else np.less_equal
    is_allowed = np.equal.outer(native.elements, model.elements)
    is_allowed &= compare_degrees.outer(native_adjacency.sum(axis=1), model_adjacency.sum(axis=1))
    while True:
        is_refuted = is_allowed & (native_adjacency @ (is_allowed @ model_adjacency == 0) > 0)
        if not is_refuted.any():
            return is_allowed
        is_allowed &= ~is_refuted


def _enumerate_mappings(native: _Graph, model: _Graph, is_allowed: np.ndarray) -> tuple[np.ndarray, bool]:
    """Enumerate (k, n) mappings with bounded effort. Also returns whether these are all."""
    if (is_allowed.sum(axis=1) == 1).all() and (is_allowed.sum(axis=0) <= 1).all():
        return is_allowed.argmax(axis=1)[None], True
    # Imported here, so that structures without ligands do not wait for it.
    from rdkit import Chem

    allowed_rows, step_count = is_allowed.tolist(), 0

    def check_pair(native_atom: Any, model_atom: Any) -> bool:
        nonlocal step_count
        step_count += 1
        return step_count < _MAX_SEARCH_STEPS and allowed_rows[native_atom.GetIdx()][model_atom.GetIdx()]

    parameters: Any = Chem.SubstructMatchParameters()  # Its stubs give the fields wrong types.
    parameters.uniquify, parameters.maxMatches = False, _MAX_ENUMERATED
    parameters.setExtraAtomCheckFunc(check_pair)
    query, molecule = (build_molecule(graph.elements, graph.bonds) for graph in (native, model))
    matches = molecule.GetSubstructMatches(query, parameters)
    is_exhaustive = len(matches) < _MAX_ENUMERATED and step_count < _MAX_SEARCH_STEPS
    return np.array(matches, int).reshape(-1, len(native.elements)), is_exhaustive


def build_molecule(elements: tuple[str, ...], bonds: np.ndarray, orders: np.ndarray | None = None) -> Any:
    """Build an unsanitized RDKit molecule from (bonds, 2) atom indices. Without `orders`, all bonds are single."""
    from rdkit import Chem

    molecule, types = Chem.RWMol(), {1.5: Chem.BondType.AROMATIC, 2: Chem.BondType.DOUBLE, 3: Chem.BondType.TRIPLE}
    for element in elements:
        molecule.AddAtom(Chem.Atom(element))
    for index, (first, second) in enumerate(bonds.tolist()):
        molecule.AddBond(first, second, types.get(1 if orders is None else float(orders[index]), Chem.BondType.SINGLE))
    return molecule
