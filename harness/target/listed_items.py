"""Finding the chains and ligands that a target list names in a native."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.errors import InputError, format_name_list
from harness.io.natives import Native
from harness.io.target_lists import LIGAND, ListedItem
from harness.protein.interface_types import Molecule
from harness.protein.ligand import Ligand
from harness.protein.structure import Chain

_MAX_NAMES = 12


@dataclass(frozen=True)
class ResolvedItem:
    """A listed item's polymer chains, by the first of their `Native.list_chain_ids`, and its ligand."""

    molecules: dict[str, Molecule]
    ligand: Ligand | None = None


def resolve_item(item: ListedItem, native: Native) -> ResolvedItem:
    """Find the chains and the ligand of `item`. Raises `InputError` if the native lacks one."""
    if item.has_label_ids and item.names and not (native.chain_id_table and native.chain_id_table.is_label):
        raise InputError("the list has label chain ids, which only a native in mmCIF has")
    chain_names = item.names[:-1] if item.level == LIGAND else item.names
    molecules = dict(_find_molecule(name, item.has_label_ids, native) for name in chain_names)
    if len(molecules) < len(chain_names):
        raise InputError("both sides are the same chain of the native")
    return ResolvedItem(molecules, _find_ligand(item, native) if item.level == LIGAND else None)


def list_molecules(native: Native) -> dict[str, Molecule]:
    """Classify each chain of the native, by its id."""
    return {native.list_chain_ids(chain)[0]: _classify_chain(chain) for chain in native.chains}


def _classify_chain(chain: Chain) -> Molecule:
    return Molecule.from_sequence(chain.sequence, chain.polymer)


def _iterate_forms(native: Native) -> Iterator[Native]:
    """Yield the deposited structure, then each declared assembly, which is built only if the search reaches it."""
    yield native
    yield from map(native.select_assembly, native.assemblies)


def _find_molecule(name: str, is_label_id: bool, native: Native) -> tuple[str, Molecule]:
    # `compare` prints B/1 for a part of a chain, and A+B for joined chains.
    author_names = (name, re.split("[/+]", name)[0])
    for chain in (chain for form in _iterate_forms(native) for chain in form.chains):
        chain_ids = native.list_chain_ids(chain)
        if (name in chain_ids) if is_label_id else (chain.name in author_names):
            return name if is_label_id else chain_ids[0], _classify_chain(chain)
    available = [native.list_chain_ids(chain)[0] if is_label_id else chain.name for chain in native.chains]
    kind = "polymer chain with the label id" if is_label_id else "chain"
    raise InputError(f"the native has no {kind} {name}, only {format_name_list(available, _MAX_NAMES)}")


def _find_ligand(item: ListedItem, native: Native) -> Ligand:
    name = item.names[-1]
    for ligand in (ligand for form in _iterate_forms(native) for ligand in form.ligands):
        if name == (ligand.label_chain if item.has_label_ids else ligand.id):
            return ligand
    raise InputError(f"the native has no ligand {'with the label id ' if item.has_label_ids else ''}{name}")
