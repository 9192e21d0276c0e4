"""Chain mapping between two structures.

A mapping holds, for each chain of the first structure, the index of a copy of the same entity in the second, or -1.
As in OpenStructure there are two: superposition-free scores use the one with the highest QS-global, and the other
scores use the one with the lowest RMSD. Callers pass the chains in the order of `sort_chains_canonically`, so that
ties do not depend on chain names or file order.
"""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from harness.geometry import contact_mapping, rigid_mapping
from harness.geometry.contacts import SUM_COUNT, ChainContacts, add_interface_sums, compute_interface_sums
from harness.kernels import helper, kernel
from harness.parallel import run_in_parallel

MAX_EXHAUSTIVE_MAPPINGS = 40_320
"""The QS-score search is exhaustive up to this number of mappings, which is that of eight copies."""
_MAX_EXHAUSTIVE_RMSD_MAPPINGS = 720
_QUICK_CANDIDATE_COUNT = 3
_TIE_TOLERANCE = 1e-6
_MAX_SEARCH_STEPS = 3_000_000


class Mappings(NamedTuple):
    """The (chains,) mapping with the highest QS-global, and the one with the lowest RMSD."""

    by_contacts: np.ndarray
    by_superposition: np.ndarray


def sort_chains_canonically(entities: Sequence[int], coordinates: Sequence[np.ndarray]) -> list[int]:
    """Sort the chain indices by entity and coordinates only."""
    return sorted(range(len(entities)), key=lambda chain: (entities[chain], coordinates[chain].tobytes()))


def map_chains(first: ChainContacts, second: ChainContacts, is_quick: bool = False) -> Mappings:
    """Map the chains of `first` to those of `second`. QS-score ties, as without shared contacts, are broken by RMSD.

    `is_quick` is for the tens of thousands of pairs in a pool. It seeds the search from two chains, and evaluates the
    contacts only near the mappings with the lowest RMSD.
    """
    entities = tuple(first.entities.tolist()), tuple(second.entities.tolist())
    mapping_count = _count_mappings(*entities)
    if mapping_count == 1:
        (mapping,) = _enumerate_mappings(*entities)
        return Mappings(mapping, mapping)
    if mapping_count <= _MAX_EXHAUSTIVE_RMSD_MAPPINGS:
        mappings = _enumerate_mappings(*entities)
        by_contacts_row, by_superposition_row = _select_mappings(first, second, mappings)
        return Mappings(mappings[by_contacts_row], mappings[by_superposition_row])

    sums = rigid_mapping.compute_chain_sums(first, second)
    table = contact_mapping.build_interface_table(first, second)
    pairs = np.argwhere(first.entities[:, None] == second.entities)
    # A chain's correct partner is a copy of its entity, so in a large assembly a few chains give enough seeds.
    seeds = pairs[: max(_MAX_SEARCH_STEPS // len(pairs) // len(first.entities), 2 * len(second.entities))]
    if is_quick:
        end_chains = pairs[[0, -1], 0]
        seeds = pairs[np.isin(pairs[:, 0], end_chains)]
    rigid_mappings = rigid_mapping.grow_mappings(sums, seeds)
    order = rigid_mapping.compute_squared_rmsds(sums, rigid_mappings).argsort(kind="stable")
    by_superposition = rigid_mappings[order[0]]
    if is_quick:
        rigid_mappings = rigid_mappings[order[:_QUICK_CANDIDATE_COUNT]]
        seeds = seeds[by_superposition[seeds[:, 0]] == seeds[:, 1]]

    if mapping_count <= MAX_EXHAUSTIVE_MAPPINGS and not is_quick:
        candidates = _enumerate_mappings(*entities)
    else:
        candidates = np.concatenate([contact_mapping.grow_mappings(first, second, table, sums, seeds), rigid_mappings])
    ties = candidates[_find_best_rows(first, second, table, candidates)]
    best = ties[rigid_mapping.compute_squared_rmsds(sums, ties).argmin()] if len(ties) > 1 else ties[0]
    return Mappings(
        best
        if mapping_count <= MAX_EXHAUSTIVE_MAPPINGS or is_quick
        else contact_mapping.refine_mapping(first, second, table, best),
        by_superposition,
    )


@kernel
def _select_mappings(first: ChainContacts, second: ChainContacts, mappings: np.ndarray) -> tuple[int, int]:
    """Select the row of (n, chains) `mappings` with the highest QS-score, and that with the lowest RMSD."""
    if len(mappings) == 1:
        return 0, 0
    scores = contact_mapping.compute_qs_scores(
        first, second, contact_mapping.build_interface_table(first, second), mappings
    )
    squared_rmsds = rigid_mapping.compute_squared_rmsds(rigid_mapping.compute_chain_sums(first, second), mappings)
    max_score, by_contacts, by_superposition = 0.0, -1, 0
    for score in scores:
        max_score = max(max_score, score)
    for row in range(len(mappings)):
        if squared_rmsds[row] < squared_rmsds[by_superposition]:
            by_superposition = row
        is_tied = scores[row] >= max_score - _TIE_TOLERANCE
        if is_tied and (by_contacts < 0 or squared_rmsds[row] < squared_rmsds[by_contacts]):
            by_contacts = row
    return by_contacts, by_superposition


class ModelContacts:
    """The `ChainContacts` of models that have one layout, for mapping many pairs of them."""

    def __init__(self, models: Sequence[ChainContacts]) -> None:
        self._entities = tuple(models[0].entities.tolist())
        self._is_exhaustive = _count_mappings(self._entities, self._entities) <= _MAX_EXHAUSTIVE_RMSD_MAPPINGS
        first_contacts = np.cumsum([0, *(len(model.keys) for model in models[:-1])])
        self._stack = (
            models[0].entities,
            models[0].starts,
            np.array([model.trace for model in models]),
            np.array([model.offsets for model in models]) + first_contacts[:, None],
            np.concatenate([model.keys for model in models]),
            np.concatenate([model.distances for model in models]),
            np.array([model.weight for model in models]),
        )

    def map_pairs(self, fixed: np.ndarray, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map the chains of model `fixed[k]` to those of `moving[k]`, as `map_chains` does with `is_quick`.

        Returns the (pairs, chains) mappings by superposition, and the (pairs, SUM_COUNT) sums of those by contacts.
        """
        chain_count = len(self._entities)
        orders, sums = np.empty((len(fixed), chain_count), np.int32), np.zeros((len(fixed), SUM_COUNT))

        def process_chunk(start: int, stop: int) -> None:
            if self._is_exhaustive:
                mappings, rows = _enumerate_mappings(self._entities, self._entities), slice(start, stop)
                _map_pairs(self._stack, fixed[rows], moving[rows], mappings, orders[rows], sums[rows])
                return
            for pair in range(start, stop):
                first, second = _get_model(self._stack, fixed[pair]), _get_model(self._stack, moving[pair])
                by_contacts, orders[pair] = map_chains(first, second, is_quick=True)
                sums[pair] = compute_interface_sums(first, second, by_contacts).sum(axis=(0, 1))

        run_in_parallel(process_chunk, len(fixed), max(1, 2000 // chain_count**2), "mapping chains")
        return orders, sums


@helper(forceinline=True)
def _get_model(stack: Any, index: int) -> ChainContacts:
    entities, starts, traces, offsets, keys, distances, weights = stack
    return ChainContacts(entities, starts, traces[index], offsets[index], keys, distances, weights[index])


@kernel
def _map_pairs(
    stack: Any, fixed: np.ndarray, moving: np.ndarray, mappings: np.ndarray, orders: np.ndarray, sums: np.ndarray
) -> None:
    for pair in range(len(fixed)):
        first, second = _get_model(stack, fixed[pair]), _get_model(stack, moving[pair])
        by_contacts, by_superposition = _select_mappings(first, second, mappings)
        for a in range(mappings.shape[1]):
            orders[pair, a] = mappings[by_superposition, a]
            for b in range(a + 1, mappings.shape[1]):
                add_interface_sums(first, a, b, second, mappings[by_contacts, a], mappings[by_contacts, b], sums[pair])


def _find_best_rows(
    first: ChainContacts, second: ChainContacts, table: contact_mapping.InterfaceTable, mappings: np.ndarray
) -> np.ndarray:
    """Find the rows of `mappings` that tie for the highest QS-score."""
    scores = contact_mapping.compute_qs_scores(first, second, table, mappings)
    return (scores >= scores[scores.argmax()] - _TIE_TOLERANCE).nonzero()[0]


def _group_chains_by_entity(first: tuple[int, ...], second: tuple[int, ...]) -> list[tuple[list[int], list[int]]]:
    """List each entity's chain indices in both structures."""
    return [
        (
            [a for a, chain_entity in enumerate(first) if chain_entity == entity],
            [c for c, chain_entity in enumerate(second) if chain_entity == entity],
        )
        for entity in sorted(set(first))
    ]


@lru_cache(maxsize=64)
def _count_mappings(first: tuple[int, ...], second: tuple[int, ...]) -> int:
    sizes = [sorted(map(len, chain_groups)) for chain_groups in _group_chains_by_entity(first, second)]
    return math.prod(math.perm(max_count, min_count) for min_count, max_count in sizes)


@lru_cache(maxsize=16)
def _enumerate_mappings(first: tuple[int, ...], second: tuple[int, ...]) -> np.ndarray:
    """Enumerate all (mappings, chains) mappings that pair the maximum number of chains."""
    mappings = np.full((1, len(first)), -1)
    for first_chains, second_chains in _group_chains_by_entity(first, second):
        if len(first_chains) <= len(second_chains):
            assignments = np.array(list(itertools.permutations(second_chains, len(first_chains))))
        else:
            indices = np.array(list(itertools.permutations(range(len(first_chains)), len(second_chains))), int)
            assignments = np.full((len(indices), len(first_chains)), -1)
            np.put_along_axis(assignments, indices, np.array(second_chains, int), axis=1)
        mappings = np.repeat(mappings, len(assignments), axis=0)
        mappings[:, first_chains] = np.tile(assignments, (len(mappings) // len(assignments), 1))
    return mappings
