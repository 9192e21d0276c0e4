"""The native's molecules, where no sequence file defines them. Geometry takes precedence over chain ids."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from harness.protein.chemistry import CA
from harness.protein.entity_index import EntityIndex, get_entity_index
from harness.protein.layout import Entity
from harness.protein.molecules import Junction, Segment, join_fragments, locate_molecules, split_chain
from harness.protein.placement import BY_SEQUENCE
from harness.protein.structure import Chain

_MAX_MISSING_RESIDUES = 50

type ModelChainCounts = Mapping[tuple[Entity, ...], int]
"""The distinct lists of chains among a target's models, each with its number of models."""


def find_native_molecules(chains: Sequence[Chain], models: ModelChainCounts) -> list[Chain]:
    """Join native fragments that a model has as one chain, and split native chains that hold several of a model's."""
    molecules = list(chains)
    if _has_fragment_candidates(chains):
        native_index = get_entity_index(tuple(dict.fromkeys(map(Entity.from_chain, chains))))
        entities = [chain for model in models for chain in model if not _is_fusion(chain, native_index)]
        molecules = join_fragments(chains, get_entity_index(tuple(dict.fromkeys(entities))), _is_continuous_junction)
    if all(len(model) == 1 for model in models):
        return molecules
    return [part for chain in molecules for part in _split_by_majority(chain, models)]


def _is_continuous(first: Chain, first_index: int, second: Chain, second_index: int, step: int) -> bool:
    """Check whether two residues of the native are near enough to lie `step` residues apart in one molecule."""
    distance = np.linalg.norm(first.coordinates[first_index, CA] - second.coordinates[second_index, CA])
    return bool(0 <= step <= _MAX_MISSING_RESIDUES and distance <= first.max_step * max(step, 1))


def _has_fragment_candidates(chains: Sequence[Chain]) -> bool:
    """Check cheaply whether any chain starts where another ends, in space or in its numbering."""
    ends, starts = (np.array([chain.coordinates[index, CA] for chain in chains]) for index in (-1, 0))
    steps = np.array([chain.numbers[0] for chain in chains]) - np.array([[chain.numbers[-1]] for chain in chains])
    is_near = np.linalg.norm(ends[:, None] - starts, axis=2) <= np.array([[chain.max_step] for chain in chains])
    return bool(
        ((is_near | ((steps >= 0) & (steps <= _MAX_MISSING_RESIDUES))) & ~np.eye(len(chains), dtype=bool)).any()
    )


def _is_continuous_junction(junction: Junction) -> bool:
    """Stacked strands are as near as bonded nucleotides, so for nucleic acids the numbering must continue too."""
    first, second, _, first_index, second_index, step = junction
    is_numbering_continuous = second.numbers[second_index] - first.numbers[first_index] == step
    is_adjacent = step == 1 and first.polymer == "protein"
    return (is_numbering_continuous or is_adjacent) and _is_continuous(first, first_index, second, second_index, step)


def _is_fusion(entity: Entity, native_index: EntityIndex) -> bool:
    """Check for a fusion of two copies of one molecule, which must not be used to join the native's fragments."""
    return _has_copies(locate_molecules(entity, native_index))


def _has_copies(segments: Sequence[Segment]) -> bool:
    return len({segment.entity for segment in segments}) < len(segments)


def _split_by_majority(chain: Chain, models: ModelChainCounts) -> list[Chain]:
    """Split `chain` as the models do, unless more of them have it as one chain."""
    splits = [(_split_like_model(chain, model), count) for model, count in models.items() if len(model) > 1]
    parts = max((parts for parts, _ in splits), key=len)
    if len(parts) == 1:
        return parts
    index, longest = EntityIndex([Entity.from_chain(chain)]), max(len(part.sequence) for part in parts)

    def is_unsplit(entity: Entity) -> bool:
        return any(
            placement.identical_count > longest for placement in index.find_placements(entity, BY_SEQUENCE).values()
        )

    unsplit_count = sum(count for model, count in models.items() if any(map(is_unsplit, model)))
    return parts if sum(count for split, count in splits if len(split) > 1) >= unsplit_count else [chain]


def _split_like_model(chain: Chain, model: Sequence[Entity]) -> list[Chain]:
    if any(entity.sequence == chain.sequence for entity in model):
        return [chain]
    index = get_entity_index(tuple(dict.fromkeys(model)))
    segments = locate_molecules(Entity.from_chain(chain), index)
    if len(segments) < 2:
        return [chain]
    capacity = Counter(entity for other in model for entity in index.find_placements(other, BY_SEQUENCE))
    if (Counter(segment.entity for segment in segments) & capacity).total() < 2:
        return [chain]
    if not _has_copies(segments):
        segments = _merge_continuous_segments(chain, segments, index.entities)
    return split_chain(chain, segments, index.entities) if len(segments) > 1 else [chain]


def _merge_continuous_segments(chain: Chain, segments: Sequence[Segment], entities: Sequence[Entity]) -> list[Segment]:
    """Merge the segments of domains that a model has as separate chains, but that are one molecule in the native."""
    merged = [segments[0]]
    for first, second in pairwise(segments):
        step = int(chain.numbers[second.start] - chain.numbers[first.stop - 1])
        first_numbers, second_numbers = entities[first.entity].numbers, entities[second.entity].numbers
        last_number = first_numbers[min(first.entity_stop, len(first_numbers)) - 1]
        model_step = second_numbers[min(second.entity_start, len(second_numbers) - 1)] - last_number
        is_near = partial(_is_continuous, chain, first.stop - 1, chain, second.start)
        if (step == model_step or (step == 1 and chain.polymer == "protein")) and is_near(step):
            merged[-1] = second._replace(start=merged[-1].start, entity_start=merged[-1].entity_start)
        else:
            merged.append(second)
    return merged
