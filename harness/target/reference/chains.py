"""The chains of a native that a model is scored against, prepared once for all such models."""

from collections.abc import Mapping, Sequence
from copy import copy as shallow_copy
from functools import cached_property

import numpy as np

from harness.geometry.chain_mapping import sort_chains_canonically
from harness.geometry.contacts import ATOM_CONTACT_CUTOFF, ChainContacts, decode_first_positions, find_chain_contacts
from harness.geometry.interfaces import INTERFACE_CUTOFF, Interfaces
from harness.geometry.lddt import LddtReference
from harness.protein.chemistry import (
    ATOM_NAMES,
    CA,
    LETTERS,
    decode_sequence,
    encode_sequence,
    is_mostly_nucleic,
    mask_substituted_atoms,
    resize_slots,
)
from harness.protein.interface_types import Molecule, classify_interface
from harness.protein.layout import Layout
from harness.protein.matching import Copy
from harness.protein.structure import (
    ExtraAtom,
    append_extra_atoms,
    exclude_terminal_oxygens,
    has_side_chains,
    reindex_extra_atoms,
)

_MAX_BOND_LENGTH = 1.5


def sort_canonically(copies: Sequence[Copy]) -> list[Copy]:
    """Sort `copies` into an order that does not depend on the file."""
    order = sort_chains_canonically([copy.entity for copy in copies], [copy.chain.coordinates for copy in copies])
    return [copies[index] for index in order]


class Reference:
    """The native chains to score against, concatenated along their entities in the canonical order."""

    def __init__(
        self, layout: Layout, copies: Sequence[Copy], has_sequence: bool, sides: Mapping[str, int] | None
    ) -> None:
        """With `has_sequence`, the layout is the target's, and its letters and numbers override the native's."""
        self.copies = copies = sort_canonically(copies)
        self.layout = Layout(layout.entities, tuple(copy.entity for copy in copies))
        self.chains = [copy.chain for copy in copies]
        self.names = [copy.chain.name for copy in copies]
        self.file_order = np.argsort([copy.chain.ids[0] for copy in copies])
        self._sides = None if sides is None else np.array([sides[name] for name in self.names])

        self.types = encode_sequence(self.layout.sequence)
        native_types, self.ids = self.types.copy(), np.full(len(self.types), -1)
        self.numbers = np.concatenate([entity.numbers for entity in self.layout.chains])
        coordinates = np.full((len(self.types), self.layout.slot_count, 3), np.nan, np.float32)
        unslotted_atoms: list[ExtraAtom] = []
        for start, copy in zip(self.layout.starts, copies, strict=False):
            chain = copy.chain.select_residues(copy.placement.positions >= 0)
            rows = start + copy.placement.positions[copy.placement.positions >= 0]
            coordinates[rows] = resize_slots(chain.coordinates, self.layout.slot_count)
            native_types[rows], self.ids[rows] = encode_sequence(chain.sequence), chain.ids
            unslotted_atoms += reindex_extra_atoms(chain.extra_atoms, rows)
            if not has_sequence:
                self.types[rows], self.numbers[rows] = native_types[rows], chain.numbers
        self.coordinates = mask_substituted_atoms(coordinates, native_types, self.types)
        self.native_types = native_types
        self.truncated_atoms = [atom for atom in unslotted_atoms if atom.residue_offset]
        self.extra_atoms = [atom for atom in unslotted_atoms if not atom.residue_offset]
        # Where the native differs from the target's sequence, its side chain has no slots either.
        for row, slot in np.argwhere(np.isnan(self.coordinates[..., 0]) & np.isfinite(coordinates[..., 0])).tolist():
            self.extra_atoms.append(
                ExtraAtom(row, ATOM_NAMES[LETTERS[native_types[row]]][slot], coordinates[row, slot])
            )
        self.sequence = decode_sequence(self.types)
        self.present = self.ids >= 0
        self.is_nucleic = is_mostly_nucleic(self.types[self.present])
        self._contact_atoms: Sequence[ExtraAtom] = ()
        self._variants: dict[tuple[int, ...], Reference] = {}

    def include_extra_atoms(self, indices: tuple[int, ...]) -> Reference:
        """Get a cached copy in whose contacts the `extra_atoms` at `indices` count."""
        if indices not in self._variants:
            variant = shallow_copy(self)
            for name in ("contacts", "interfaces", "chains_of_interfaces"):
                vars(variant).pop(name, None)
            variant._variants = {}
            variant._contact_atoms = [self.extra_atoms[index] for index in indices]
            self._variants.setdefault(indices, variant)
        return self._variants[indices]

    @property
    def partner_sides(self) -> np.ndarray | None:
        """(chains,): each chain's group, 0 or 1, if the user selected exactly two groups."""
        return self._sides if self._sides is not None and self._sides.max() == 1 else None

    @property
    def trace(self) -> np.ndarray:
        return self.coordinates[:, CA]

    @cached_property
    def contacts(self) -> ChainContacts:
        return self._list_contacts(exclude_terminal_oxygens(self._contact_atoms))

    def _list_contacts(self, extra_atoms: Sequence[ExtraAtom]) -> ChainContacts:
        layout, coordinates = self.layout, append_extra_atoms(self.coordinates, extra_atoms)
        return find_chain_contacts(self.sequence, coordinates, layout.starts, layout.entity_of_chain, INTERFACE_CUTOFF)

    @cached_property
    def nearly_touching_residues(self) -> frozenset[int]:
        """The residues that one more bonded atom could bring into contact with another chain."""
        contacts = self.contacts
        starts = np.repeat(contacts.starts[:-1], np.diff(contacts.offsets[:: len(self.names)]))
        residues = starts + decode_first_positions(contacts.keys)
        return frozenset(residues[contacts.distances[:, 2] <= ATOM_CONTACT_CUTOFF + _MAX_BOND_LENGTH].tolist())

    @cached_property
    def interfaces(self) -> Interfaces:
        dockq_contacts = self._list_contacts(self._contact_atoms) if self._contact_atoms else self.contacts
        return Interfaces(
            self.sequence,
            self.coordinates,
            self.contacts,
            dockq_contacts,
            self._sides,
            self.ranks,
            self.truncated_atoms,
        )

    @cached_property
    def chains_of_interfaces(self) -> list[tuple[list[int], list[int]]]:
        """Each interface's two sides. They are in the user's order if selected, and otherwise in the file's."""
        chains_of_side, interface_chains = dict[int, list[int]](), []
        for chain in self.file_order.tolist():
            chains_of_side.setdefault(self.interfaces.sides[chain], []).append(chain)
        for pair in self.interfaces.pairs:
            first, second = (chains_of_side[side] for side in pair)
            is_swapped = self._sides is None and self.ranks[first[0]] > self.ranks[second[0]]
            interface_chains.append((second, first) if is_swapped else (first, second))
        return interface_chains

    @cached_property
    def molecules(self) -> list[Molecule]:
        """Each chain's type, with the sequence of its entity."""
        pairs = zip(self.layout.chains, self.chains, strict=True)
        return [Molecule.from_sequence(entity.sequence, chain.polymer) for entity, chain in pairs]

    def classify_interfaces(self) -> list[str]:
        """Classify each of `chains_of_interfaces` by its molecules."""
        return [
            classify_interface(*([self.molecules[chain] for chain in side] for side in sides))
            for sides in self.chains_of_interfaces
        ]

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each chain's index in the file."""
        return np.argsort(self.file_order)

    @cached_property
    def lddt_ca(self) -> LddtReference:
        return LddtReference(self.sequence, self.coordinates, True, self.layout.chain_of_residue)

    @cached_property
    def lddt(self) -> LddtReference | None:
        """The all-atom lDDT reference. None without side chains, where it would not be comparable."""
        if not has_side_chains(self.sequence, self.coordinates):
            return None
        counted_chain_pairs = self.interfaces.is_between_sides if self.layout.is_assembly else None
        return LddtReference(self.sequence, self.coordinates, False, self.layout.chain_of_residue, counted_chain_pairs)
