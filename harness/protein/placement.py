"""Mapping of the residues of a chain to the residues of an entity."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from harness.errors import check_choice, check_fraction
from harness.protein.alignment import align_chains
from harness.protein.chemistry import is_known
from harness.protein.layout import Entity

_MATCH_MODES = ("sequence", "number", "position")
SAME_PROTEIN_IDENTITY = 0.9
_MIN_OVERLAP = 0.5
_MIN_NUMBERED_OVERLAP = 5
_MAX_TAG_LENGTH, _MIN_ANCHOR_LENGTH = 25, 4
_MAX_ALTERNATIVES = 1000
_CHANCE_GAIN_FACTOR = 1.5
_MAX_SUBSTITUTIONS, _MAX_E_VALUE = 2, 1e-4


@dataclass(frozen=True)
class MatchRules:
    """How residues are paired, and the minimum sequence identity of the pairs."""

    by: str = "sequence"
    identity: float | None = None
    """None for 90% or at most two substitutions by sequence, and no limit otherwise."""

    def __post_init__(self) -> None:
        check_choice("match", self.by, _MATCH_MODES)
        if self.identity is not None:
            check_fraction("identity", self.identity)

    @property
    def min_identity(self) -> float:
        if self.identity is not None:
            return self.identity
        return SAME_PROTEIN_IDENTITY if self.by == "sequence" else 0.0


BY_SEQUENCE = MatchRules()


@dataclass(frozen=True, eq=False)
class Placement:
    """The mapping of a chain's residues to an entity, with its sequence identity."""

    positions: np.ndarray  # of each residue of the chain in the entity, or -1
    matching: str  # numbering, alignment or position
    comparable_count: int  # mapped residues whose type is known on both sides
    identical_count: int
    is_accepted: bool = False
    alternatives: tuple[np.ndarray, ...] = ()  # other positions that fit as well, as in a repeat

    @property
    def mapped_count(self) -> int:
        return int((self.positions >= 0).sum())

    @property
    def identity(self) -> float:
        return self.identical_count / max(self.comparable_count, 1)


@lru_cache(maxsize=4096)
def compute_placement(entity: Entity, chain: Entity, rules: MatchRules = BY_SEQUENCE) -> Placement:
    """Map the residues of `chain` to `entity`. Cached, since the models of a pool mostly have identical chains."""
    if (entity.polymer == "protein") != (chain.polymer == "protein"):
        return Placement(np.full(len(chain), -1), "alignment", 0, 0)
    if rules.by == "sequence":
        placement = _map_by_sequence(entity, chain, may_have_tags=rules.min_identity >= SAME_PROTEIN_IDENTITY)
        min_overlap = _MIN_OVERLAP * min(is_known(chain.types).sum(), is_known(entity.types).sum())
        if placement.matching == "numbering" and placement.identical_count == placement.comparable_count:
            min_overlap = min(min_overlap, _MIN_NUMBERED_OVERLAP)
        has_overlap = placement.comparable_count >= min_overlap and placement.identical_count > 0
    else:
        sequential_positions = np.where(np.arange(len(chain)) < len(entity), np.arange(len(chain)), -1)
        positions = _map_by_number(entity.numbers, chain.numbers) if rules.by == "number" else sequential_positions
        placement = _build_placement(entity, chain, positions, "numbering" if rules.by == "number" else "position")
        has_overlap = placement.mapped_count > 0
    is_similar = placement.identity >= rules.min_identity - 1e-9
    if not has_overlap or not (
        is_similar or (rules == BY_SEQUENCE and _has_few_substitutions(entity, chain, placement))
    ):
        return replace(placement, alternatives=())
    shifted_mappings = _list_shifted_mappings(entity, chain, placement.positions) if rules.by == "sequence" else []
    return replace(placement, is_accepted=True, alternatives=(*placement.alternatives, *shifted_mappings))


def _has_few_substitutions(entity: Entity, chain: Entity, placement: Placement) -> bool:
    """Check a short match, in which one or two substitutions are more than 10%.

    Most residues of both sequences must agree, or else the match must be unlikely to occur by chance in the longer.
    """
    substitution_count, max_length = (
        placement.comparable_count - placement.identical_count,
        max(len(entity), len(chain)),
    )
    if substitution_count > _MAX_SUBSTITUTIONS or placement.comparable_count < placement.mapped_count / 2:
        return False
    match_probability = (1 / 15 if entity.polymer == "protein" else 1 / 4) ** placement.identical_count
    expected_by_chance = max_length * math.comb(placement.comparable_count, substitution_count) * match_probability
    is_majority = (
        placement.identical_count > max_length / 2 and placement.mapped_count >= min(len(entity), len(chain)) - 1
    )
    return is_majority or expected_by_chance < _MAX_E_VALUE


def _build_placement(entity: Entity, chain: Entity, positions: np.ndarray, matching: str) -> Placement:
    chain_types, entity_types = chain.types[positions >= 0], entity.types[positions[positions >= 0]]
    is_comparable = is_known(chain_types) & is_known(entity_types)
    return Placement(
        positions, matching, int(is_comparable.sum()), int((is_comparable & (chain_types == entity_types)).sum())
    )


def _map_by_sequence(entity: Entity, chain: Entity, may_have_tags: bool) -> Placement:
    """Map by residue number, unless an alignment has clearly more identical pairs."""
    by_number = _build_placement(entity, chain, _map_by_number(entity.numbers, chain.numbers), "numbering")
    is_identical = by_number.identical_count == by_number.comparable_count > 0
    if is_identical and by_number.mapped_count == min(len(chain), len(entity)):
        return by_number
    if chain.sequence == entity.sequence:
        return _build_placement(entity, chain, np.arange(len(chain)), "alignment")

    def build_trimmed_placement(positions: np.ndarray, matching: str) -> Placement:
        return _build_placement(
            entity, chain, _unmap_tags(entity, chain, positions) if may_have_tags else positions, matching
        )

    by_alignment = build_trimmed_placement(
        align_chains(chain.types, chain.breaks, entity.types, entity.breaks), "alignment"
    )
    if not by_alignment.mapped_count:
        return by_alignment
    # Gaps in the numbering show how many residues are missing, even where all numbers are shifted.
    is_mapped = by_alignment.positions >= 0
    shifts, counts = np.unique(
        entity.numbers[by_alignment.positions[is_mapped]] - chain.numbers[is_mapped], return_counts=True
    )
    for shift in dict.fromkeys([0, shifts[counts.argmax()]]):
        positions = _map_by_number(entity.numbers, chain.numbers + shift)
        if (np.diff(positions[positions >= 0]) > 0).all():
            placement = build_trimmed_placement(positions, "alignment" if shift else "numbering")
            if _is_numbering_as_good(
                placement, by_alignment, is_complete=placement.mapped_count == len(chain) == len(entity)
            ):
                return placement
    # An alignment from the other end breaks every tie the other way.
    reverse_positions = align_chains(chain.types[::-1], chain.breaks[::-1], entity.types[::-1], entity.breaks[::-1])[
        ::-1
    ]
    reverse_placement = build_trimmed_placement(
        np.where(reverse_positions >= 0, len(entity) - 1 - reverse_positions, -1), "alignment"
    )
    is_tie = reverse_placement.identical_count == by_alignment.identical_count and not np.array_equal(
        reverse_placement.positions, by_alignment.positions
    )
    return replace(by_alignment, alternatives=(reverse_placement.positions,)) if is_tie else by_alignment


def _is_numbering_as_good(by_number: Placement, by_alignment: Placement, is_complete: bool) -> bool:
    """Compare with a tolerance: an aligner gains a few identical pairs by chance when it shifts a mutated segment.

    The tolerance is doubled if the numbers pair every residue of both chains.
    """
    gain = by_alignment.identical_count - by_number.identical_count
    shifted_count = int(
        (
            (by_number.positions != by_alignment.positions) & (by_number.positions >= 0) & (by_alignment.positions >= 0)
        ).sum()
    )
    if (
        shifted_count == by_number.mapped_count
        and by_alignment.identical_count == by_alignment.comparable_count
        and gain > 0
    ):
        return False  # The numbers give an imperfect register of a repeat that has an exact one.
    if shifted_count and by_number.mapped_count >= by_alignment.mapped_count:
        return gain <= min(_CHANCE_GAIN_FACTOR * (1 + is_complete) * shifted_count**0.5, shifted_count / 2)
    return gain <= 0 and by_number.identity >= by_alignment.identity


def _map_by_number(entity_numbers: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Map equal residue numbers. Residues that share a number, as with insertion codes, are paired in order."""

    def make_unique(values: np.ndarray) -> np.ndarray:
        order = np.argsort(values, kind="stable")
        occurrence_indices = np.empty(len(values), np.int64)
        occurrence_indices[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
        return values * 2**16 + occurrence_indices

    positions = np.full(len(numbers), -1)
    _, rows, entity_indices = np.intersect1d(
        make_unique(numbers), make_unique(entity_numbers), True, return_indices=True
    )
    positions[rows] = entity_indices
    return positions


def _unmap_tags(entity: Entity, chain: Entity, positions: np.ndarray) -> np.ndarray:
    """Unmap short, unrelated ends of different lengths: they are purification tags, and do not correspond."""
    is_identical = (positions >= 0) & (chain.types == entity.types[positions])
    runs = np.flatnonzero(np.convolve(is_identical, np.ones(_MIN_ANCHOR_LENGTH), "valid") == _MIN_ANCHOR_LENGTH)
    if not len(runs):
        return positions
    first, last = runs[0], runs[-1] + _MIN_ANCHOR_LENGTH - 1
    ends = (
        (slice(first), first, positions[first]),
        (slice(last + 1, None), len(chain) - 1 - last, len(entity) - 1 - positions[last]),
    )
    positions = positions.copy()
    for rows, chain_end_length, entity_end_length in ends:
        chain_types, entity_types = chain.types[rows], entity.types[positions[rows]]
        mismatch_count = (
            (positions[rows] >= 0) & (chain_types != entity_types) & is_known(chain_types) & is_known(entity_types)
        ).sum()
        if (
            chain_end_length != entity_end_length
            and mismatch_count > 2
            and min(chain_end_length, entity_end_length) <= _MAX_TAG_LENGTH
        ):
            positions[rows] = -1
    return positions


def _list_shifted_mappings(entity: Entity, chain: Entity, positions: np.ndarray) -> list[np.ndarray]:
    """List the mappings that pair the same letters at an offset along the entity or along the chain."""
    rows = np.flatnonzero(positions >= 0)
    entity_indices = positions[rows]
    shifts = [(0, shift) for shift in find_repeat_shifts(entity.types, entity_indices)]
    shifts += [(shift, 0) for shift in find_repeat_shifts(chain.types, rows)]
    mappings = []
    for chain_shift, entity_shift in shifts:
        mappings.append(np.full(len(chain), -1))
        mappings[-1][rows + chain_shift] = entity_indices + entity_shift
    return mappings


def find_repeat_shifts(types: np.ndarray, indices: np.ndarray) -> list[int]:
    """Find the shifts, nearest first, that move `indices` onto the same letters."""
    shifts = np.arange(-indices.min(), len(types) - indices.max())
    shifts = shifts[shifts != 0]
    for index in indices:
        if not len(shifts):
            break
        shifts = shifts[types[index + shifts] == types[index]]
    return sorted(shifts.tolist(), key=abs)[:_MAX_ALTERNATIVES]
