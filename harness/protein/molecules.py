"""Conversion of chains to molecules, regardless of chain ids: fused chains are split, and fragments are joined."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from harness.protein.chemistry import CA, is_known
from harness.protein.entity_index import EntityIndex
from harness.protein.layout import Entity
from harness.protein.placement import BY_SEQUENCE, Placement, compute_placement
from harness.protein.structure import SEGMENT_SEPARATOR, Chain, concatenate_chains

_MIN_SEED_LENGTH = {True: 6, False: 8}
"""Identical residues in a row that are unlikely by chance, in a protein (True) and in a nucleic acid."""
_MIN_DOMAIN_LENGTH = 30
_MIN_MOLECULE_LENGTH = 3
_MAX_OVERSHOOT = 3
"""Residues by which an exact match may extend into the next molecule by chance."""
_MIN_FRAGMENT_MATCH, _MIN_FRAGMENT_GAIN = 0.8, 0.9
_CONTACT_DISTANCE = 10.0


class Segment(NamedTuple):
    """The residues from `start` up to `stop` of a chain, which match those from `entity_start` up to `entity_stop`."""

    entity: int
    start: int
    stop: int
    entity_start: int
    entity_stop: int
    identical_count: int


class Junction(NamedTuple):
    """Two fragments that could be successive segments of `entity`."""

    first: Chain
    second: Chain
    entity: int
    first_index: int  # in `first`, of its last residue that the entity has
    second_index: int  # in `second`, of its first such residue
    entity_step: int  # the difference of those two residues' numbers in the entity


def locate_molecules(chain: Entity, index: EntityIndex) -> list[Segment]:
    """Locate the copies of entities that are concatenated in `chain`."""
    segments = list(_locate_by_sequence(chain.sequence, chain.polymer, index))
    # Molecules too short for a seed are found only where chain breaks delimit them.
    bounds = [0, *(np.flatnonzero(chain.breaks) + 1).tolist(), len(chain.sequence)]
    is_located = np.zeros(len(chain.sequence), bool)
    for segment in segments:
        is_located[segment.start : segment.stop] = True
    for start, stop in pairwise(bounds):
        if _MIN_MOLECULE_LENGTH <= stop - start < _MIN_DOMAIN_LENGTH and not is_located[start:stop].any():
            segments += _match_short_molecule(chain, start, stop, index)
    return _merge_repeat_units(chain, sorted(segments, key=lambda segment: segment.start))


@lru_cache(maxsize=1024)
def _locate_by_sequence(sequence: str, polymer: str, index: EntityIndex) -> tuple[Segment, ...]:
    """Parse `sequence` into the longest exact matches, and group those that run forward along one entity."""

    def is_molecule(segment: Segment) -> bool:
        return segment.identical_count >= min(len(index.entities[segment.entity]) / 2, _MIN_DOMAIN_LENGTH)

    def is_continuation(previous: Segment, segment: Segment) -> bool:
        if previous.entity == segment.entity and previous.entity_stop <= segment.entity_start + _MAX_OVERSHOOT:
            return True
        # A match may lie in a similar entity, such as another antibody's heavy chain, or in another repeat unit.
        merged_entity = Entity.from_sequence(sequence[previous.start : segment.stop], polymer)
        min_identical, max_identical = sorted([previous.identical_count, segment.identical_count])
        entities = {previous.entity, segment.entity}
        return any(
            compute_placement(index.entities[entity], merged_entity).identical_count > max_identical + min_identical / 2
            for entity in entities
        )

    segments: list[Segment] = []
    start = 0
    while start < len(sequence):
        match = index.find_longest_match(sequence, start)
        if match is None or match.length < _MIN_SEED_LENGTH[polymer == "protein"]:
            start += 1
            continue
        entity_range = match.entity_start, match.entity_start + match.length
        segment = Segment(match.entity, start, start + match.length, *entity_range, match.length)
        while segments:
            previous = segments[-1]
            if is_continuation(previous, segment):
                entity = max(previous, segment, key=lambda part: part.identical_count).entity
                starts = {"start": previous.start, "entity_start": previous.entity_start}
                segment = segment._replace(
                    entity=entity, identical_count=previous.identical_count + segment.identical_count, **starts
                )
            elif is_molecule(previous):
                break
            segments.pop()
        segments.append(segment)
        start = segment.stop
    return tuple(filter(is_molecule, segments))


def _match_short_molecule(chain: Entity, start: int, stop: int, index: EntityIndex) -> list[Segment]:
    fragment = Entity.from_sequence(chain.sequence[start:stop], chain.polymer)
    matches = [
        (placement.identical_count, entity)
        for entity, candidate in enumerate(index.entities)
        if max(len(fragment), len(candidate)) * _MIN_FRAGMENT_MATCH <= min(len(fragment), len(candidate))
        and (placement := compute_placement(candidate, fragment)).is_accepted
        and placement.identical_count > is_known(fragment.types).sum() / 2
    ]
    if not matches:
        return []
    identical_count, entity = max(matches)
    return [Segment(entity, start, stop, 0, len(index.entities[entity]), identical_count)]


def _merge_repeat_units(chain: Entity, segments: Sequence[Segment]) -> list[Segment]:
    """Merge matches that recur in overlapping registers without a chain break: they are repeat units, not molecules."""
    merged: list[Segment] = []
    for previous, segment in zip([None, *segments], segments, strict=False):
        if previous and previous.entity == segment.entity and not chain.breaks[previous.stop - 1 : segment.start].any():
            unit = chain.sequence[previous.start : previous.stop]
            if unit in chain.sequence[previous.start + 1 : previous.stop + len(unit) - 1] or (
                unit in chain.sequence[max(0, previous.start - len(unit) + 1) : previous.stop - 1]
            ):
                merged[-1] = merged[-1]._replace(stop=segment.stop)
                continue
        merged.append(segment)
    return merged


def split_chain(chain: Chain, segments: Sequence[Segment], entities: Sequence[Entity]) -> list[Chain]:
    """Split `chain` between successive segments, into B/1, B/2 and so on. A linker without a chain break is dropped."""
    steps = np.linalg.norm(np.diff(chain.coordinates[:, CA], axis=0), axis=1) * chain.breaks
    starts, stops = [0], []
    for first, second in pairwise(segments):
        cuts = np.arange(first.stop, second.start + 1)
        if not steps[cuts - 1].any():
            cuts = np.arange(first.stop - min(_MAX_OVERSHOOT, second.entity_start), second.start + 1)
            cuts = cuts[cuts > starts[-1]]
        if steps[cuts - 1].any():
            stop = start = int(cuts[steps[cuts - 1].argmax()])
        else:
            start = max(first.stop, second.start - second.entity_start)
            stop = min(start, first.stop + len(entities[first.entity]) - first.entity_stop)
        starts.append(start)
        stops.append(stop)
    return [
        replace(chain.select_residues(np.arange(start, stop)), name=f"{chain.name}{SEGMENT_SEPARATOR}{number}")
        for number, (start, stop) in enumerate(zip(starts, [*stops, len(chain.sequence)], strict=True), start=1)
    ]


def split_fused_chains(chains: Sequence[Chain], index: EntityIndex, copy_counts: np.ndarray) -> list[Chain]:
    """Split each chain that holds several molecules, if `copy_counts` (per entity) allows at least two."""
    if copy_counts.sum() < 2:
        return list(chains)
    sequences = {entity.sequence for entity in index.entities}
    segments_by_chain = [
        [] if chain.sequence in sequences else locate_molecules(Entity.from_chain(chain), index) for chain in chains
    ]
    if all(len(segments) < 2 for segments in segments_by_chain):
        return list(chains)
    capacity = Counter(dict(enumerate(copy_counts.tolist())))
    for chain, segments in zip(chains, segments_by_chain, strict=True):
        if len(segments) < 2 and (placements := index.find_placements(Entity.from_chain(chain), BY_SEQUENCE)):
            capacity[max(placements, key=lambda entity: placements[entity].identical_count)] -= 1
    molecules = []
    for chain, segments in zip(chains, segments_by_chain, strict=True):
        is_fused = (Counter(segment.entity for segment in segments) & capacity).total() > 1
        molecules += split_chain(chain, segments, index.entities) if is_fused else [chain]
    return molecules


def join_fragments(
    chains: Sequence[Chain], index: EntityIndex, is_one_molecule: Callable[[Junction], bool] = lambda junction: True
) -> list[Chain]:
    """Join chains that are successive segments of one entity into one named A+B, whatever their order in the file."""
    chains = list(chains)
    while len(chains) > 1 and (junctions := list(filter(is_one_molecule, _find_junctions(chains, index)))):
        shortest_step = min(junction.entity_step for junction in junctions)
        junctions = [junction for junction in junctions if junction.entity_step <= shortest_step + _MIN_DOMAIN_LENGTH]
        # Of several copies, the fragments that are bonded or pack together belong to one molecule.
        for junction in sorted(junctions, key=_rank_junction) if len(junctions) > 1 else junctions:
            if junction.first in chains and junction.second in chains:
                chains[chains.index(junction.first)] = concatenate_chains([junction.first, junction.second])
                chains.remove(junction.second)
    return chains


def _find_junctions(chains: Sequence[Chain], index: EntityIndex) -> Iterator[Junction]:
    fragments: dict[int, dict[Entity, list[Chain]]] = {}
    for chain in chains:
        chain_entity = Entity.from_chain(chain)
        placements = index.find_placements(chain_entity, BY_SEQUENCE)
        if placements:
            entity = max(placements, key=lambda key: (placements[key].identical_count, -len(index.entities[key])))
            identical_count = placements[entity].identical_count
            is_matched = identical_count >= min(_MIN_FRAGMENT_MATCH * len(chain_entity), _MIN_DOMAIN_LENGTH)
            if is_matched and identical_count < len(index.entities[entity]):
                fragments.setdefault(entity, {}).setdefault(chain_entity, []).append(chain)
    for entity, groups in fragments.items():
        for first, second in permutations(groups, 2):
            if placement := _align_concatenated(index.entities[entity], first, second):
                positions, numbers = placement.positions, index.entities[entity].numbers
                last_index = int(np.flatnonzero(positions[: len(first)] >= 0)[-1])
                next_index = int(np.flatnonzero(positions[len(first) :] >= 0)[0])
                step = int(numbers[positions[len(first) + next_index]] - numbers[positions[last_index]])
                for chain in groups[first]:
                    yield from (
                        Junction(chain, other, entity, last_index, next_index, step) for other in groups[second]
                    )


def _align_concatenated(entity: Entity, first: Entity, second: Entity) -> Placement | None:
    """Align both as one chain. Returns None if they overlap on the entity, as copies in an assembly do."""
    min_identical, max_identical = sorted(
        compute_placement(entity, fragment).identical_count for fragment in (first, second)
    )
    expected = max_identical + _MIN_FRAGMENT_GAIN * min_identical
    if expected > len(entity) or first.sequence == second.sequence or first.polymer != second.polymer:
        return None
    numbers, breaks = np.append(first.numbers, second.numbers), np.concatenate([first.breaks, [True], second.breaks])
    placement = compute_placement(
        entity, Entity.from_arrays(first.sequence + second.sequence, first.polymer, numbers, breaks)
    )
    return placement if placement.identical_count >= expected else None


def _rank_junction(junction: Junction) -> tuple[bool, int, float]:
    first, second = junction.first.coordinates[:, CA], junction.second.coordinates[:, CA]
    distance = float(np.linalg.norm(first[junction.first_index] - second[junction.second_index]))
    contact_count = 0
    if (first.min(axis=0) < second.max(axis=0) + _CONTACT_DISTANCE).all() and (
        second.min(axis=0) < first.max(axis=0) + _CONTACT_DISTANCE
    ).all():
        contact_count = sum(int((np.linalg.norm(second - point, axis=1) < _CONTACT_DISTANCE).sum()) for point in first)
    return distance > junction.first.max_step * max(junction.entity_step, 1), -contact_count, distance


def describe_molecules(chains: Sequence[Chain], molecules: Sequence[Chain]) -> list[str]:
    """Describe, for the notes, how `chains` were split and joined into `molecules`."""
    names = {chain.name for chain in chains}
    notes, parts = [], dict[str, list[Chain]]()
    for molecule in (molecule for molecule in molecules if molecule.name not in names):
        if SEGMENT_SEPARATOR in molecule.name:
            parts.setdefault(molecule.name.rpartition(SEGMENT_SEPARATOR)[0], []).append(molecule)
        else:
            notes.append(f"chains {molecule.name.replace('+', ', ')} are fragments of one molecule, and were joined")
    for name, segments in parts.items():
        ranges = ", ".join(f"{numbers[0]}-{numbers[-1]}" for numbers in map(Chain.get_file_numbers, segments))
        notes.append(f"chain {name} holds {len(segments)} molecules, and was split into residues {ranges}")
    return notes
