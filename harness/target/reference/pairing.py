"""A model paired with a reference: the mapping of their chains, and so of their residues."""

from collections.abc import Mapping, Sequence
from copy import copy as shallow_copy
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

import numpy as np

from harness.geometry.chain_mapping import Mappings, map_chains
from harness.geometry.contacts import ChainContacts, find_chain_contacts
from harness.geometry.interfaces import MappedModel
from harness.protein.chemistry import (
    ATOM_NAMES,
    CA,
    TERMINAL_OXYGEN,
    encode_sequence,
    get_slot_count,
    is_known,
    mask_substituted_atoms,
    resize_slots,
)
from harness.protein.layout import Layout
from harness.protein.ligand import Ligand
from harness.protein.matching import NO_CHAIN, Copy, format_chain_names
from harness.protein.placement import BY_SEQUENCE, MatchRules, Placement
from harness.protein.structure import (
    Chain,
    ExtraAtom,
    append_extra_atoms,
    concatenate_extra_atoms,
    exclude_terminal_oxygens,
)
from harness.target.reference.chains import Reference, sort_canonically
from harness.target.reference.ligands import NativeLigands
from harness.target.reference.registers import (
    Registers,
    find_registers,
    is_register,
    maximize_contact_agreement,
    superpose_registers,
)

_MAX_REGISTER_ROUNDS = 4


class ModelChains:
    """All of a model's chains, concatenated. Those that are no copy of an entity still make contacts."""

    def __init__(self, layout: Layout, copies: Sequence[Copy], unmatched_chains: Sequence[Chain] = ()) -> None:
        unmatched_copies = [
            Copy(chain, -1, Placement(np.full(len(chain.sequence), -1), "", 0, 0)) for chain in unmatched_chains
        ]
        self.copies = sort_canonically([*copies, *unmatched_copies])
        self._lengths = np.array([len(layout.entities[copy.entity]) * (copy.entity >= 0) for copy in self.copies])
        chains = [copy.chain for copy in self.copies]
        self.sequence = "".join(chain.sequence for chain in chains)
        self.starts = np.cumsum([0, *(len(chain.sequence) for chain in chains)])
        slots = get_slot_count(self.sequence)
        self.coordinates = np.concatenate([resize_slots(chain.coordinates, slots) for chain in chains])
        self.ids = np.concatenate([chain.ids for chain in chains])
        self.extra_atoms = concatenate_extra_atoms(chains)
        self._contact_atoms: Sequence[ExtraAtom] = ()

    def move_chains(self, positions: Mapping[int, np.ndarray]) -> ModelChains:
        """Get a copy in which each chain index of `positions` lies at those positions in its entity."""
        model = self._copy_without_contacts()
        model.copies = [
            replace(copy, placement=replace(copy.placement, positions=positions[index])) if index in positions else copy
            for index, copy in enumerate(self.copies)
        ]
        return model

    def include_extra_atoms(self, atoms: Sequence[ExtraAtom]) -> ModelChains:
        """Get a copy in whose contacts these of its `extra_atoms` count."""
        model = self._copy_without_contacts() if exclude_terminal_oxygens(atoms) else shallow_copy(self)
        model._contact_atoms = atoms
        return model

    def _copy_without_contacts(self) -> ModelChains:
        model = shallow_copy(self)
        vars(model).pop("contacts", None)
        return model

    @cached_property
    def contacts(self) -> ChainContacts:
        return self._list_contacts(exclude_terminal_oxygens(self._contact_atoms))

    def list_dockq_contacts(self) -> ChainContacts:
        """List the contacts with the terminal oxygens among the included extra atoms."""
        return self._list_contacts(self._contact_atoms) if self._contact_atoms else self.contacts

    def _list_contacts(self, extra_atoms: Sequence[ExtraAtom]) -> ChainContacts:
        positions = np.concatenate([copy.placement.positions for copy in self.copies])
        entities = [copy.entity for copy in self.copies]
        coordinates = append_extra_atoms(self.coordinates, extra_atoms)
        return find_chain_contacts(
            self.sequence, coordinates, self.starts, entities, positions=positions, lengths=self._lengths
        )

    def map_to_reference(self, reference: Reference) -> Mappings:
        """Map the model's chains to those of `reference`."""
        if len(self.copies) == len(reference.names) == 1:
            return Mappings(np.zeros(1, int), np.zeros(1, int))
        return map_chains(reference.contacts, self.contacts)

    def find_rows(self, reference: Reference, mapping: np.ndarray) -> np.ndarray:
        """Find the model's residue index for each of the reference's L residues, or -1."""
        rows = np.full(len(reference.types), -1)
        for start, chain in zip(reference.layout.starts, mapping.tolist(), strict=False):
            if chain >= 0:
                positions = self.copies[chain].placement.positions
                aligned_indices = np.flatnonzero(positions >= 0)
                rows[start + positions[aligned_indices]] = self.starts[chain] + aligned_indices
        return rows

    def find_truncated_points(self, reference: Reference, mapping: np.ndarray) -> np.ndarray:
        """Find the model's position for each of the reference's `truncated_atoms`: (atoms, 3) Å, or NaN."""
        points = np.full((len(reference.truncated_atoms), 3), np.nan, np.float32)
        if not len(points):
            return points
        rows = self.find_rows(reference, mapping)
        is_last_before_break = np.concatenate([np.append(copy.chain.breaks, True) for copy in self.copies])
        for index, atom in enumerate(reference.truncated_atoms):
            neighbour_row = rows[atom.residue_index]
            row = neighbour_row + atom.residue_offset
            if neighbour_row >= 0 and not is_last_before_break[min(row, neighbour_row)]:
                points[index] = self.coordinates[row, ATOM_NAMES[self.sequence[row]].index(atom.name)]
        return points

    def get_aligned_atoms(
        self, reference: Reference, mapping: np.ndarray, residues: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """Get the (L, slots, 3) atoms in Å along the reference's `residues`, and each one's model id or -1."""
        rows, native_types = self.find_rows(reference, mapping)[residues], reference.types[residues]
        is_missing = rows < 0
        coordinates = resize_slots(self.coordinates.take(rows, axis=0), reference.layout.slot_count)
        coordinates[is_missing] = np.nan
        types = np.where(is_missing, native_types, encode_sequence(self.sequence)[rows])
        return mask_substituted_atoms(coordinates, types, native_types), np.where(is_missing, -1, self.ids[rows])


@dataclass(frozen=True)
class ReferenceSelection:
    """How a model's reference was selected. A run stores this in `reference_selections`."""

    composition: str  # the target's molecules, named after the native's chains, as in `2×A + B`
    assembly: str | None  # the declared assembly that the chains are from; None for deposited chains
    candidate_count: int


@dataclass(frozen=True)
class PairedModel:
    """A model with its reference and the chain mappings between them."""

    reference: Reference
    model: ModelChains
    mappings: Mappings
    selection: ReferenceSelection
    notes: tuple[str, ...]
    superposed_model: ModelChains | None = None  # if `mappings.by_superposition` has other registers than `model`
    substitutions: tuple[int, ...] = ()  # the reference's residues that DockQ treats as missing from the model
    ligands: Sequence[Ligand] = ()  # the model's
    native_ligands: NativeLigands | None = None

    def get_mapped_model(self) -> MappedModel:
        """Get what the interface scores need besides the model's atoms along the reference."""
        mapping = self.mappings.by_contacts
        truncated_points = self.model.find_truncated_points(self.reference, mapping)
        return MappedModel(
            self.model.contacts, self.model.list_dockq_contacts(), mapping, truncated_points, self.substitutions
        )

    def get_superposed_atoms(self) -> tuple[np.ndarray, np.ndarray]:
        """Get what `ModelChains.get_aligned_atoms` gives for `mappings.by_superposition`."""
        return (self.superposed_model or self.model).get_aligned_atoms(self.reference, self.mappings.by_superposition)

    def get_partner_names(self, mapping: np.ndarray) -> list[str]:
        """Get the name of the model's chain for each of the reference's."""
        return [self.model.copies[chain].chain.name if chain >= 0 else NO_CHAIN for chain in mapping.tolist()]

    @property
    def chains(self) -> str:
        """The mapping as `A:B B:A`, native first."""
        names, partners = self.reference.names, self.get_partner_names(self.mappings.by_contacts)
        mapped = [chain for chain in self.reference.file_order if self.mappings.by_contacts[chain] >= 0]
        return " ".join(f"{names[chain]}:{partners[chain]}" for chain in mapped)


def pair_chains(
    reference: Reference, model: ModelChains, selection: ReferenceSelection, rules: MatchRules
) -> PairedModel:
    """Map the model's chains to the reference's, with the registers of any repeat and the shared extra atoms."""
    registers = find_registers(reference, model.copies) if rules.by == "sequence" else None
    if registers:
        paired = _pair_repeats(reference, model, selection, registers)
    else:
        paired = PairedModel(reference, model, model.map_to_reference(reference), selection, ())
    if not reference.layout.is_assembly:
        return paired
    # Other rules are for homologs and designs, whose residues are expected to differ.
    if rules == BY_SEQUENCE and (substitutions := _find_substitutions(paired)):
        note = f"{len(substitutions)} residue(s) differ in type from the native's, and count as missing in DockQ"
        paired = replace(paired, substitutions=substitutions, notes=(*paired.notes, note))
    return _include_extra_atoms(paired)


def _pair_repeats(
    reference: Reference, model: ModelChains, selection: ReferenceSelection, registers: Registers
) -> PairedModel:
    """Choose registers as copies of a chain are chosen: once for the lowest RMSD, and once for the native's contacts.

    The second choice starts from the first, and alternates between the chain mapping and the registers.
    """
    by_superposition, positions, misfits = superpose_registers(reference, model.copies, registers)
    by_contacts = by_superposition
    model = superposed = model.move_chains(positions)
    if reference.layout.is_assembly:
        by_contacts, remapped = model.map_to_reference(reference)
        pairs = [(native_index, index) for native_index, index in enumerate(remapped.tolist()) if index >= 0]
        # The search over chains alone is the more thorough one, but it may pair chains out of register.
        if all(is_register(model.copies[pair[1]].placement.positions, registers[pair]) for pair in pairs):
            by_superposition = remapped
        entities = [copy.entity for copy in model.copies]
        contacts_by_index = find_chain_contacts(model.sequence, model.coordinates, model.starts, entities, cutoff=0)
        candidates = []
        for _ in range(_MAX_REGISTER_ROUNDS):
            agreement, positions = maximize_contact_agreement(
                reference.contacts, contacts_by_index, by_contacts, registers, misfits
            )
            is_converged = all(np.array_equal(model.copies[i].placement.positions, row) for i, row in positions.items())
            model = model if is_converged else model.move_chains(positions)
            candidates.append((agreement, by_contacts, model))
            if is_converged:
                break
            by_contacts = model.map_to_reference(reference).by_contacts
        if any(len(rows) > 1 for rows in registers.values()):
            agreement, positions = maximize_contact_agreement(
                reference.contacts, contacts_by_index, by_superposition, registers, misfits
            )
            candidates.append((agreement, by_superposition, superposed.move_chains(positions)))
        _, by_contacts, model = max(candidates, key=itemgetter(0))

    indices = [
        index
        for native, index in enumerate(by_contacts.tolist())
        if index >= 0 and (len(registers[native, index]) > 1 or model.copies[index].placement.alternatives)
    ]
    repeats = sorted((model.copies[index].chain for index in indices), key=lambda chain: chain.ids[0])
    notes = (
        (f"the placement of {format_chain_names(repeats)} is ambiguous: the best register is scored",)
        if repeats
        else ()
    )
    mappings = Mappings(by_contacts, by_superposition)
    return PairedModel(reference, model, mappings, selection, notes, None if model is superposed else superposed)


def _find_substitutions(paired: PairedModel) -> tuple[int, ...]:
    """Find the reference's residues whose partner in the model is of another known type."""
    rows = paired.model.find_rows(paired.reference, paired.mappings.by_contacts)
    native_types, model_types = paired.reference.native_types, encode_sequence(paired.model.sequence)[rows]
    is_substituted = (rows >= 0) & (native_types != model_types) & is_known(native_types) & is_known(model_types)
    return tuple(np.flatnonzero(is_substituted).tolist())


def _include_extra_atoms(paired: PairedModel) -> PairedModel:
    """Count an extra atom in contacts if the paired residue of the other structure has one of the same name.

    All atoms of a substituted residue count in the native, since the model misses all of its contacts.
    """
    reference, model = paired.reference, paired.model
    if not reference.extra_atoms:
        return paired
    rows = model.find_rows(reference, paired.mappings.by_contacts)
    model_atoms = {(atom.residue_index, atom.name): atom for atom in model.extra_atoms if not atom.residue_offset}
    native_indices, shared_atoms = [], []
    for index, atom in enumerate(reference.extra_atoms):
        # Most structures have terminal oxygens, and few at an interface. This avoids listing their contacts again.
        if atom.name == TERMINAL_OXYGEN and atom.residue_index not in reference.nearly_touching_residues:
            continue
        if shared_atom := model_atoms.get((int(rows[atom.residue_index]), atom.name)):
            shared_atoms.append(shared_atom)
        if shared_atom or atom.residue_index in paired.substitutions:
            native_indices.append(index)
    if native_indices:
        reference = reference.include_extra_atoms(tuple(native_indices))
    if shared_atoms:
        model = model.include_extra_atoms(shared_atoms)
    return replace(paired, reference=reference, model=model)


def get_ca_trace(copy: Copy, layout: Layout) -> np.ndarray:
    """Get the (entity length, 3) CA coordinates of `copy` in Å, with NaN for missing residues."""
    positions = copy.placement.positions
    trace = np.full((len(layout.entities[copy.entity]), 3), np.nan, np.float32)
    trace[positions[positions >= 0]] = copy.chain.coordinates[positions >= 0, CA]
    return trace
