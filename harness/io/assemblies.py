"""The biological assemblies that a file declares: mmCIF categories, REMARK 350, or a `.pdb1` file's MODELs."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.io.atoms import Atoms
from harness.protein.chemistry import CA
from harness.protein.ligand import Ligand, compute_distances
from harness.protein.structure import DUPLICATE_ID_SEPARATOR, Chain

_REMARK_350 = re.compile(rb"^REMARK 350 +(.*)", re.MULTILINE)
_OPERATOR_RANGE = re.compile(r"(\d+)-(\d+)")
_OPERATOR_COLUMNS = [name for row in "123" for name in (*(f"matrix[{row}][{c}]" for c in "123"), f"vector[{row}]")]
_ROTATION_TOLERANCE = 0.02
_COPY_TOLERANCE = 0.05
"""Å. Coordinates that an operator generated are rounded to 0.001 Å."""
_MIN_COPY_DISPLACEMENT = 3.0


@dataclass(frozen=True)
class Generator:
    """Operators that are applied to some chains of the asymmetric unit."""

    atom_mask: np.ndarray  # (atoms,) over the rows that `IdealBackbone.ids` refer to
    operators: np.ndarray  # (operators, 4, 4), translations in Å

    def __post_init__(self) -> None:
        rotations = self.operators[:, :3, :3]
        if not np.allclose(rotations @ rotations.mT, np.eye(3), atol=_ROTATION_TOLERANCE):
            raise InputError("an operator's matrix is not a rotation")
        if not np.isfinite(self.operators).all():
            raise InputError("an operator's translation is not a number")


@dataclass(frozen=True)
class Assembly:
    """A biological assembly: the chain copies that its generators produce."""

    generators: Sequence[Generator]

    def count_copies(self, chains: Sequence[Chain]) -> np.ndarray:
        """Count the copies of each chain of the asymmetric unit, without building them. Returns shape (chains,)."""
        first_rows = [chain.ids[0] for chain in chains]
        return np.sum([len(rule.operators) * rule.atom_mask[first_rows] for rule in self.generators], axis=0)

    def build_chains(self, chains: Sequence[Chain]) -> list[tuple[int, Chain]]:
        """Build each copy, with the index of its original in `chains`.

        If any chain is repeated, the copies of chain A are named A1, A2 and so on.
        """
        copy_counts = self.count_copies(chains)
        copies, used_names, copy_numbers = [], set[str](), Counter[int]()
        for generator in self.generators:
            chain_indices = [index for index, chain in enumerate(chains) if generator.atom_mask[chain.ids[0]]]
            for operator, index in ((operator, index) for operator in generator.operators for index in chain_indices):
                chain, copy_numbers[index] = chains[index], copy_numbers[index] + 1
                name = f"{chain.name}{copy_numbers[index]}" if copy_counts.max() > 1 else chain.name
                name = f"{chain.name}-{copy_numbers[index]}" if name in used_names else name
                used_names.add(name)
                ids = chain.ids + (copy_numbers[index] - 1) * len(generator.atom_mask)
                copies.append((index, replace(chain.transform(operator), name=name, ids=ids)))
        return copies

    def build_ligands(self, ligands: Sequence[Ligand], chains: Sequence[Chain]) -> list[Ligand]:
        """Build each copy. A ligand of an SDF file follows the nearest chain; one on a symmetry axis is built once.

        The second copy of a ligand of chain A with the label id F is in chain A2, with the label id F-2.
        """
        copies = []
        for ligand in ligands:
            row = ligand.row if ligand.row >= 0 else _find_nearest_chain(ligand, chains).ids[0]
            operators = [operator for rule in self.generators if rule.atom_mask[row] for operator in rule.operators]
            built: list[Ligand] = []
            for number, operator in enumerate(operators, start=1):
                copy = ligand.transform(operator)
                chain = f"{ligand.chain}{number}" if len(operators) > 1 else ligand.chain
                label_chain = (
                    f"{ligand.label_chain}-{number}" if number > 1 and ligand.label_chain else ligand.label_chain
                )
                if not copy.overlaps_any(built):
                    built.append(replace(copy, chain=chain, label_chain=label_chain))
            copies += built
        return copies


def _find_nearest_chain(ligand: Ligand, chains: Sequence[Chain]) -> Chain:
    return min(chains, key=lambda chain: compute_distances(ligand.coordinates, chain.coordinates[:, CA]).min())


type AssemblyParsers = Mapping[str, Callable[[], Assembly]]
"""By assembly id. Each raises `InputError` if its declaration cannot be used."""


def _compute_atom_mask(
    chain_ids: np.ndarray, selected_ids: Collection[str], optional_ids: Collection[str] = ()
) -> np.ndarray:
    unique_ids, inverse = np.unique(chain_ids, return_inverse=True)
    names = [name.decode("ascii", "replace").strip() for name in unique_ids.tolist()]
    if missing_ids := [name for name in selected_ids if name not in names and name not in optional_ids]:
        raise InputError(f"the file has no chain {missing_ids[0]}")
    return np.isin(names, list(selected_ids))[inverse]


def _build_assembly(generators: Sequence[Generator]) -> Assembly:
    if not any(generator.atom_mask.any() for generator in generators):
        raise InputError("the file gives no chains and operators for it")
    return Assembly(generators)


def find_mmcif_assemblies(categories: Any, label_chain_ids: np.ndarray) -> AssemblyParsers:
    """Find the assemblies of a gemmi block. `label_chain_ids` has the label_asym_id of each atom."""
    rules = categories.get_mmcif_category("_pdbx_struct_assembly_gen")
    rows = [dict(zip(map(str.lower, rules), cells, strict=True)) for cells in zip(*rules.values(), strict=True)]
    names = [*categories.get_mmcif_category("_pdbx_struct_assembly").get("id", ()), *rules.get("assembly_id", ())]
    table = categories.find("_pdbx_struct_oper_list.", ["id", *_OPERATOR_COLUMNS])
    operators = {row.str(0): list(row)[1:] for row in table}
    polymers = set(categories.find_values("_entity_poly.entity_id"))
    polymer_ids = {row.str(0) for row in categories.find("_struct_asym.", ["id", "entity_id"]) if row[1] in polymers}

    def parse_assembly(name: str) -> Assembly:
        generators = []
        for row in (row for row in rows if row.get("assembly_id") == name):
            selected_ids = re.findall(r"[^\s,]+", row.get("asym_id_list") or "")
            # Ligands and water have label ids of their own, and may have been removed from the file.
            atom_mask = _compute_atom_mask(label_chain_ids, selected_ids, optional_ids=set(selected_ids) - polymer_ids)
            generators.append(Generator(atom_mask, _expand_operators(row.get("oper_expression") or "", operators)))
        return _build_assembly(generators)

    return {name: partial(parse_assembly, name) for name in filter(None, names)}


def _expand_operators(expression: str, operators: Mapping[str, Sequence[str]]) -> np.ndarray:
    """Expand `1,2`, `(1-60)` or a product such as `(X0)(1-5)`, whose last factor is applied first."""
    factors = []
    for factor in re.findall(r"[^()]+", "".join(expression.split())):
        names: list[str] = []
        for part in factor.split(","):
            bounds = _OPERATOR_RANGE.fullmatch(part) if part not in operators else None
            numbers = range(int(bounds[1]), int(bounds[2]) + 1)[: len(operators) + 1] if bounds else ()
            names += map(str, numbers or [part])
        if undefined_names := [name for name in names if name not in operators]:
            raise InputError(f"operator {undefined_names[0]} is not in _pdbx_struct_oper_list")
        factors.append(np.array([_parse_operator(operators[name]) for name in names]))
    if not factors:
        raise InputError("its oper_expression is empty")
    limits.CHAINS.check_value(prod(map(len, factors)))
    matrices = factors[0]
    for factor_matrices in factors[1:]:
        matrices = (matrices[:, None] @ factor_matrices).reshape(-1, 4, 4)
    return matrices


def _parse_operator(cells: Sequence[str] | np.ndarray) -> np.ndarray:
    """Parse three rows of four numbers into a (4, 4) matrix."""
    try:
        return np.array([*map(float, cells), 0, 0, 0, 1]).reshape(4, 4)
    except ValueError:
        raise InputError("an operator does not consist of three rows of four numbers") from None


def find_remark_350_assemblies(content: bytes, atoms: Atoms) -> AssemblyParsers:
    """Find the BIOMOLECULE records of a PDB file."""
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in (text[:59].decode("ascii", "replace").strip() for text in _REMARK_350.findall(content)):
        if line.startswith("BIOMOLECULE:"):
            lines = sections.setdefault(line.removeprefix("BIOMOLECULE:").strip(), [])
        elif "CHAINS:" in line or line.startswith("BIOMT"):
            lines.append(line)
    return {name: partial(_parse_biomolecule, section, atoms) for name, section in sections.items()}


def _parse_biomolecule(lines: Sequence[str], atoms: Atoms) -> Assembly:
    rules: list[tuple[list[str], list[str]]] = []
    for line in lines:
        if line.startswith("APPLY") or not rules:
            rules.append(([], []))
        selected_ids, cells = rules[-1]
        if line.startswith("BIOMT"):
            cells += re.findall(r"-?\d*\.\d+", line)
        else:
            selected_ids += [name.replace("NULL", "") for name in re.findall(r"[^\s,]+", line.partition(":")[2])]
    generators = []
    for selected_ids, cells in rules:
        matrices = [_parse_operator(cells[start : start + 12]) for start in range(0, max(len(cells), 1), 12)]
        generators.append(Generator(_compute_atom_mask(atoms.chain_ids, selected_ids), np.array(matrices)))
    return _build_assembly(generators)


def find_gemmi_assemblies(structure: Any, atoms: Atoms) -> AssemblyParsers:
    """Find the assemblies of a `gemmi.Structure`, whose first model `atoms` holds."""

    def parse_assembly(assembly: Any) -> Assembly:
        generators = []
        for rule in assembly.generators:
            polymers = [chain.name for chain in structure[0] if len(chain) and chain[0].subchain in rule.subchains]
            transforms = [operator.transform for operator in rule.operators]
            rows = [np.column_stack([transform.mat.tolist(), transform.vec.tolist()]) for transform in transforms]
            if selected_ids := list(rule.chains) or polymers:
                matrices = np.array([_parse_operator(cells.ravel()) for cells in rows]).reshape(-1, 4, 4)
                generators.append(Generator(_compute_atom_mask(atoms.chain_ids, selected_ids), matrices))
        return _build_assembly(generators)

    return {assembly.name: partial(parse_assembly, assembly) for assembly in structure.assemblies}


def merge_symmetry_copies(
    first_model: Sequence[Chain], other_models: Sequence[Callable[[], Sequence[Chain]]]
) -> list[Chain] | None:
    """Merge the MODELs of a wwPDB assembly file (`.pdb1`) into one structure. Chain A of MODEL 2 is named A2.

    Returns None for an ensemble, whose models overlap in space or differ in conformation.
    """
    chains, originals = list(first_model), {chain.name: chain for chain in first_model}
    for model_number, read_model in enumerate(other_models, start=2):
        id_offset = max(chain.ids[-1] for chain in chains) + 1
        for chain in read_model():
            original = originals.setdefault(chain.name, chain)
            if original is not chain and not _is_displaced_copy(chain, original):
                return None
            name = chain.name if original is chain else f"{chain.name}{model_number}"
            name = (
                f"{name}{DUPLICATE_ID_SEPARATOR}{len(chains)}" if any(name == other.name for other in chains) else name
            )
            chains.append(replace(chain, name=name, ids=chain.ids + id_offset))
        limits.CHAINS.check_value(len(chains))
    return chains


def _is_displaced_copy(chain: Chain, original: Chain) -> bool:
    if chain.sequence != original.sequence:
        return False
    traces = np.array([chain.coordinates[:, CA], original.coordinates[:, CA]])
    radii = np.linalg.norm(traces - traces.mean(axis=1, keepdims=True), axis=2)
    displacement = np.median(np.linalg.norm(traces[0] - traces[1], axis=1))
    return bool(np.abs(radii[0] - radii[1]).max() < _COPY_TOLERANCE and displacement > _MIN_COPY_DISPLACEMENT)
