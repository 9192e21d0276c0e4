"""An index of the k-mers of entities, which avoids aligning every chain with every entity."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.protein.chemistry import encode_sequence
from harness.protein.layout import Entity
from harness.protein.placement import SAME_PROTEIN_IDENTITY, MatchRules, Placement, compute_placement

_KMER_LENGTH = 5
_MIN_INDEXED_KMERS = 11
"""From 15 residues on, two substitutions leave five identical residues in a row. Shorter ones are always aligned."""
_LONG_SEQUENCE, _MIN_SHARED_KMERS = 40, 3
"""Sequences of this length that match share more k-mers than this, and unrelated ones seldom do."""
_MAX_HITS = 200
"""Occurrences of one k-mer that are extended. Only a low-complexity sequence has more."""


class ExactMatch(NamedTuple):
    """A substring of an entity that equals a substring of the query."""

    entity: int
    entity_start: int
    length: int


class EntityIndex:
    """Entities, with the occurrences of each of their k-mers."""

    def __init__(self, entities: Iterable[Entity] = ()) -> None:
        self.entities: list[Entity] = []
        self._occurrences: dict[str, list[tuple[int, int]]] = {}
        self._unindexed: set[int] = set()
        self._candidates: dict[str, list[int]] = {}
        for entity in entities:
            self.put_entity(len(self.entities), entity)

    def put_entity(self, index: int, entity: Entity) -> None:
        """Append `entity`, or replace the one at `index` with an extension of it."""
        if index < len(self.entities) and self.entities[index] is entity:
            return
        self.entities[index : index + 1] = [entity]
        self._candidates.clear()
        kmers = _list_kmers(entity.sequence)
        for start, kmer in kmers:
            self._occurrences.setdefault(kmer, []).append((index, start))
        if len(kmers) < _MIN_INDEXED_KMERS:
            self._unindexed.add(index)

    def find_candidates(self, chain: Entity, rules: MatchRules) -> Sequence[int]:
        """Find the indices of the entities that `chain` can match under `rules`."""
        all_indices = range(len(self.entities))
        if len(self.entities) <= 2 or rules.by != "sequence" or rules.min_identity < SAME_PROTEIN_IDENTITY:
            return all_indices
        if chain.sequence not in self._candidates:
            kmers = [kmer for _, kmer in _list_kmers(chain.sequence)]
            counts = Counter(index for kmer in set(kmers) for index, _ in self._occurrences.get(kmer, ()))
            hits = {
                index
                for index, count in counts.items()
                if count >= _MIN_SHARED_KMERS or min(len(chain), len(self.entities[index])) < _LONG_SEQUENCE
            }
            is_indexed = len(kmers) >= _MIN_INDEXED_KMERS
            self._candidates[chain.sequence] = sorted(hits | self._unindexed if is_indexed else all_indices)
        return self._candidates[chain.sequence]

    def find_placements(self, chain: Entity, rules: MatchRules) -> dict[int, Placement]:
        """Find the accepted placements of `chain`, by entity index."""
        placements = (
            (index, compute_placement(self.entities[index], chain, rules))
            for index in self.find_candidates(chain, rules)
        )
        return {index: placement for index, placement in placements if placement.is_accepted}

    def find_longest_match(self, sequence: str, start: int) -> ExactMatch | None:
        """Find the longest substring of an entity that equals `sequence` from `start` on."""
        matches = []
        for index, entity_start in self._occurrences.get(sequence[start : start + _KMER_LENGTH], [])[:_MAX_HITS]:
            expected = self.entities[index].types[entity_start:]
            actual = encode_sequence(sequence[start : start + len(expected)])
            length = int(np.append(actual != expected[: len(actual)], True).argmax())
            matches.append(ExactMatch(index, entity_start, length))
        return max(matches, key=lambda match: match.length, default=None)


@lru_cache(maxsize=16)
def get_entity_index(entities: tuple[Entity, ...]) -> EntityIndex:
    """Return the shared index of `entities`, which callers must not modify."""
    return EntityIndex(entities)


@lru_cache(maxsize=512)
def _list_kmers(sequence: str) -> list[tuple[int, str]]:
    """List the start and the letters of each k-mer without an unknown residue."""
    kmers = (sequence[start : start + _KMER_LENGTH] for start in range(len(sequence) - _KMER_LENGTH + 1))
    return [(start, kmer) for start, kmer in enumerate(kmers) if "X" not in kmer and "n" not in kmer]
