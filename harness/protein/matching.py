"""Matching of a file's chains to the entities of a layout. It does not depend on the native."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.errors import InputError
from harness.protein.chemistry import (
    CA,
    decode_sequence,
    encode_sequence,
    is_known,
    mask_substituted_atoms,
    resize_slots,
)
from harness.protein.entity_index import get_entity_index
from harness.protein.layout import Entity, Layout
from harness.protein.molecules import describe_molecules, join_fragments, split_fused_chains
from harness.protein.placement import BY_SEQUENCE, SAME_PROTEIN_IDENTITY, MatchRules, Placement, compute_placement
from harness.protein.structure import SEGMENT_SEPARATOR, Chain, ExtraAtom, Structure, reindex_extra_atoms

NO_CHAIN = "-"
_NEIGHBOUR_RADIUS = 10.0
"""Å between CA or C3' atoms."""


@dataclass(frozen=True, eq=False)
class Copy:
    """A chain, with the entity that it is a copy of."""

    chain: Chain
    entity: int
    placement: Placement


@dataclass(frozen=True, kw_only=True)
class MatchedStructure(Structure):
    """A structure along a layout, with the original chain names, residue ids and numbers."""

    chains: tuple[str, ...]  # the file's name for each chain of the layout, or NO_CHAIN
    ids: np.ndarray  # (L,) the `IdealBackbone.ids` of the residues, or -1
    matching: str  # numbering, alignment or position
    notes: tuple[str, ...] = ()  # what was omitted or inferred
    numbers: np.ndarray | None = None  # (L,) the residues' numbers in the file, unless each chain counts from 1
    extra_atoms: tuple[ExtraAtom, ...] = ()
    model_sequence: str | None = None  # `sequence` with the file's substitutions, if it has any
    insertion_codes: str | None = None  # a character or a space for each residue, if the file has any code

    def get_insertion_code(self, residue: int) -> str:
        """Return the file's insertion code for the index `residue`, or ""."""
        return self.insertion_codes[residue].strip() if self.insertion_codes else ""

    def get_residue_numbers(self, layout: Layout, residues: np.ndarray) -> list[int]:
        """Return the file's residue numbers for the indices `residues`."""
        default_numbers = residues - layout.starts[layout.chain_of_residue[residues]] + 1
        return (default_numbers if self.numbers is None else self.numbers[residues]).tolist()

    def format_residue_labels(self, layout: Layout, residues: np.ndarray) -> list[str]:
        """Format the indices `residues` as in CASP's QA format: the file's chain and number, such as A22."""
        chains, numbers = layout.chain_of_residue[residues].tolist(), self.get_residue_numbers(layout, residues)
        names = [name.rpartition(SEGMENT_SEPARATOR)[0] or name for name in self.chains]
        return [f"{names[chain]}{number}" for chain, number in zip(chains, numbers, strict=True)]

    def find_residue_indices(self, ids: np.ndarray) -> np.ndarray:
        """Find the residue index of each of `ids`, or -1."""
        order = np.argsort(self.ids, kind="stable")
        indices = order[np.searchsorted(self.ids, ids, sorter=order).clip(max=len(order) - 1)]
        return np.where((self.ids[indices] == ids) & (ids >= 0), indices, -1)


def find_copies(
    layout: Layout, chains: Sequence[Chain], rules: MatchRules = BY_SEQUENCE, copy_counts: np.ndarray | None = None
) -> tuple[list[Copy], list[Chain]]:
    """Find the molecules that are copies of an entity, in the file's order, and those that are not. Raises if none is.

    Fused chains are split and fragments are joined first. A molecule goes to the entity that it fits best among those
    that still lack a copy, and otherwise to the best of all. `copy_counts` (per entity) overrides the layout's.
    """
    index = get_entity_index(layout.entities)
    copy_counts = layout.copy_counts if copy_counts is None else copy_counts
    if rules.by == "sequence":
        chains = split_fused_chains(chains, index, copy_counts)
    chains = join_fragments(chains, index)
    candidates = [
        Copy(chain, entity, placement)
        for chain in chains
        for entity, placement in index.find_placements(Entity.from_chain(chain), rules).items()
    ]
    if not candidates:
        raise InputError(_describe_mismatch(layout, chains, rules))
    if len(candidates) > len({candidate.chain for candidate in candidates}):
        # The coordinates break ties, so that the result is independent of the chain order.
        candidates.sort(
            key=lambda candidate: (_rank_copy(candidate, layout, rules), candidate.chain.coordinates.tobytes()),
            reverse=True,
        )
    assignments: dict[Chain, Copy] = {}
    missing_counts = copy_counts.copy()
    for candidate in candidates:
        if candidate.chain not in assignments and missing_counts[candidate.entity] > 0:
            assignments[candidate.chain] = candidate
            missing_counts[candidate.entity] -= 1
    for candidate in candidates:
        assignments.setdefault(candidate.chain, candidate)
    copies = [_select_bound_window(assignments[chain], chains, layout) for chain in chains if chain in assignments]
    return copies, [chain for chain in chains if chain not in assignments]


def _select_bound_window(copy: Copy, chains: Sequence[Chain], layout: Layout) -> Copy:
    """Where a repeat holds its entity several times, select the window with the most neighbours in other chains.

    A layout cannot represent the other windows. Ties go to the first, so that the numbering has no effect.
    """
    placement, trace = copy.placement, copy.chain.coordinates[:, CA]
    if not placement.alternatives or not placement.mapped_count == len(layout.entities[copy.entity]) < len(trace):
        return copy
    other_points = np.concatenate(
        [trace[:0], *(chain.coordinates[:, CA] for chain in chains if chain is not copy.chain)]
    )
    neighbour_counts = np.array(
        [(np.linalg.norm(other_points - point, axis=1) < _NEIGHBOUR_RADIUS).sum() for point in trace]
    )
    best, *alternatives = sorted(
        (placement.positions, *placement.alternatives),
        key=lambda positions: (-neighbour_counts[positions >= 0].sum(), np.argmax(positions >= 0)),
    )
    return replace(copy, placement=replace(placement, positions=best, alternatives=tuple(alternatives)))


def _rank_copy(copy: Copy, layout: Layout, rules: MatchRules) -> tuple[bool, float, int]:
    """Return a sort key; higher is better. For a design, which has no sequence identity, length ranks first."""
    placement, length = copy.placement, len(layout.entities[copy.entity])
    length_difference = abs(length - len(copy.chain.sequence))
    if placement.identity >= SAME_PROTEIN_IDENTITY or rules.by == "sequence":
        return placement.identity >= SAME_PROTEIN_IDENTITY, placement.identical_count, -length_difference
    return False, -length_difference, placement.identical_count


def _describe_mismatch(layout: Layout, chains: Sequence[Chain], rules: MatchRules) -> str:
    if rules.by == "number" and not rules.min_identity:
        return "none of its residue numbers is the target's"
    chain_entities = [Entity.from_chain(chain) for chain in chains]
    if not any(is_known(entity.types).any() for entity in chain_entities):
        return "none of its residues has a known type, so match by number or position"
    index = get_entity_index(layout.entities)
    pairs = [
        (layout.entities[entity], chain) for chain in chain_entities for entity in index.find_candidates(chain, rules)
    ]
    placements = [(compute_placement(entity, chain, rules), min(len(entity), len(chain))) for entity, chain in pairs]
    identity = max(
        (placement.identity for placement, min_length in placements if placement.comparable_count > 0.8 * min_length),
        default=0,
    )
    if identity >= 0.5:
        return f"its sequence is not the target's: {identity:.0%} identical, under the identity limit"
    return "its sequence is not the target's"


def match_to_layout(layout: Layout, chains: Sequence[Chain], rules: MatchRules = BY_SEQUENCE) -> MatchedStructure:
    """Match `chains` to `layout`. Copies of one entity keep the file's order.

    If there are more copies than the layout has, the most complete are used. A residue of another type than the
    layout's keeps only its backbone and CB.
    """
    copies, unmatched_chains = find_copies(layout, chains, rules)
    chain_copies: list[Copy | None] = [None] * len(layout.chains)
    for entity in {copy.entity for copy in copies}:
        chain_indices = [index for index, other in enumerate(layout.entity_of_chain) if other == entity]
        candidates = [copy for copy in copies if copy.entity == entity]
        best_copies = sorted(candidates, key=lambda copy: _rank_copy(copy, layout, rules), reverse=True)[
            : len(chain_indices)
        ]
        for index, copy in zip(chain_indices, (copy for copy in candidates if copy in best_copies), strict=False):
            chain_copies[index] = copy

    types = encode_sequence(layout.sequence)
    model_types, ids, numbers = types.copy(), np.full(len(types), -1), np.zeros(len(types), int)
    coordinates = np.full((len(types), layout.slot_count, 3), np.nan, np.float32)
    bfactors = np.full(len(types), np.nan, np.float32)
    assigned_copies = [(start, copy) for start, copy in zip(layout.starts, chain_copies, strict=False) if copy]
    extra_atoms: list[ExtraAtom] = []
    insertion_codes = np.full(len(types), "")
    for start, copy in assigned_copies:
        is_mapped, chain = copy.placement.positions >= 0, copy.chain
        rows = start + copy.placement.positions[is_mapped]
        coordinates[rows] = resize_slots(chain.coordinates[is_mapped], layout.slot_count)
        model_types[rows], bfactors[rows], ids[rows] = (
            encode_sequence(chain.sequence)[is_mapped],
            chain.bfactors[is_mapped],
            chain.ids[is_mapped],
        )
        numbers[rows] = chain.get_file_numbers()[is_mapped]
        insertion_codes[rows] = chain.get_insertion_codes()[is_mapped]
        extra_atoms += reindex_extra_atoms(chain.extra_atoms, np.where(is_mapped, start + copy.placement.positions, -1))
    is_renumbered = (numbers != np.arange(len(types)) - layout.starts[layout.chain_of_residue] + 1)[ids >= 0].any()
    omitted_chains = unmatched_chains + [copy.chain for copy in copies if copy not in chain_copies]
    molecules = sorted([*(copy.chain for copy in copies), *unmatched_chains], key=lambda chain: chain.ids[0])
    return MatchedStructure(
        layout.sequence,
        mask_substituted_atoms(coordinates, model_types, types),
        bfactors,
        chains=tuple(copy.chain.name if copy else NO_CHAIN for copy in chain_copies),
        ids=ids,
        matching=min(copy.placement.matching for _, copy in assigned_copies),
        notes=(
            *describe_molecules(chains, molecules),
            *_generate_notes([copy for _, copy in assigned_copies], omitted_chains),
        ),
        numbers=numbers if is_renumbered else None,
        extra_atoms=tuple(extra_atoms),
        model_sequence=None if np.array_equal(model_types, types) else decode_sequence(model_types),
        insertion_codes="".join(code or " " for code in insertion_codes) if (insertion_codes != "").any() else None,
    )


def _generate_notes(assigned_copies: Sequence[Copy], omitted_chains: Sequence[Chain]) -> Iterable[str]:
    if omitted_chains:
        yield f"{format_chain_names(omitted_chains)} left out: not part of the target"
    if unmapped_count := sum(len(copy.chain.sequence) - copy.placement.mapped_count for copy in assigned_copies):
        yield f"{unmapped_count} residue(s) left out: not in the target's sequence"
    if ambiguous_chains := [copy.chain for copy in assigned_copies if copy.placement.alternatives]:
        yield f"the placement of {format_chain_names(ambiguous_chains)} in the target's sequence is ambiguous"


def format_chain_names(chains: Sequence[Chain]) -> str:
    """Format the chain names for a note, such as "chains A, B"."""
    return f"{'chains' if len(chains) > 1 else 'chain'} {', '.join(chain.name for chain in chains)}"


def match_sequence(sequence: str, chains: Sequence[Chain], rules: MatchRules = BY_SEQUENCE) -> MatchedStructure:
    """Match `chains` to a target of one chain."""
    return match_to_layout(Layout.from_sequences([sequence]), chains, rules)


def extract_copies(structure: MatchedStructure, layout: Layout) -> list[Copy]:
    """Invert `match_to_layout`: extract each chain of `layout` that `structure` has, numbered along its entity."""
    present, copies = structure.present, []
    for index, (name, entity) in enumerate(zip(structure.chains, layout.chains, strict=True)):
        rows = layout.get_residue_slice(index)
        if len(positions := np.flatnonzero(present[rows])):
            arrays = structure.coordinates[rows], structure.bfactors[rows], structure.ids[rows]
            extra_atoms = tuple(
                atom._replace(residue_index=atom.residue_index - rows.start)
                for atom in structure.extra_atoms
                if rows.start <= atom.residue_index < rows.stop
            )
            sequence = (structure.model_sequence or structure.sequence)[rows]
            codes = np.char.strip(list(structure.insertion_codes[rows])) if structure.insertion_codes else None
            file_numbers = None if structure.numbers is None else structure.numbers[rows]
            chain = Chain(name, sequence, entity.numbers, *arrays, extra_atoms, codes, file_numbers)
            chain = chain.select_residues(positions)
            placement = Placement(positions, structure.matching, len(positions), len(positions), is_accepted=True)
            copies.append(Copy(chain, layout.entity_of_chain[index], placement))
    return copies


def to_matched_structure(
    structure: Structure, chains: tuple[str, ...] = ("A",), matching: str = "position"
) -> MatchedStructure:
    """Wrap a structure that is already indexed by the target's residues. The residue ids are the indices."""
    ids = np.where(structure.present, np.arange(len(structure.sequence)), -1)
    arrays = structure.coordinates, structure.bfactors
    return MatchedStructure(structure.sequence, *arrays, chains=chains, ids=ids, matching=matching)
