"""Chain mapping by QS-global.

The score is the summed agreement of the mapped interfaces, divided by the weight of all contacts minus the common
weight of the mapped interfaces. Both sums have one term per pair of interfaces, which is computed lazily.
"""

from typing import NamedTuple

import numpy as np

from harness.geometry.contacts import AGREEMENT, COMMON_WEIGHT, SUM_COUNT, ChainContacts, add_interface_sums
from harness.geometry.rigid_mapping import compute_chain_distances
from harness.kernels import helper, kernel

_EPSILON = 1e-9


class InterfaceTable(NamedTuple):
    """QS-score terms for each pair of interfaces. An interface is an ordered pair of chains that have contacts."""

    first: np.ndarray  # (C, C): the index of each interface of the first structure, or -1
    second: np.ndarray
    first_pairs: np.ndarray  # (interfaces, 2): the chains of each interface of the first structure
    terms: np.ndarray  # (first's interfaces, second's interfaces, 2): agreement and common weight; NaN until computed


@kernel
def build_interface_table(first: ChainContacts, second: ChainContacts) -> InterfaceTable:
    """Index the interfaces of both structures, and allocate their terms."""
    first_indices, first_pairs = _index_interfaces(first.offsets, len(first.entities))
    second_indices, second_pairs = _index_interfaces(second.offsets, len(second.entities))
    terms = np.full((len(first_pairs), len(second_pairs), 2), np.nan, np.float32)
    return InterfaceTable(first_indices, second_indices, first_pairs, terms)


@helper
def _index_interfaces(offsets: np.ndarray, chain_count: int) -> tuple[np.ndarray, np.ndarray]:
    indices, pairs = np.empty((chain_count, chain_count), np.int64), np.empty((len(offsets), 2), np.int64)
    count = 0
    for a in range(chain_count):
        for b in range(chain_count):
            indices[a, b] = -1
            if offsets[a * chain_count + b + 1] > offsets[a * chain_count + b]:
                indices[a, b], pairs[count, 0], pairs[count, 1] = count, a, b
                count += 1
    return indices, pairs[:count]


@helper
def _fill_terms(first: ChainContacts, a: int, b: int, second: ChainContacts, c: int, d: int, terms: np.ndarray) -> None:
    sums = np.zeros(SUM_COUNT)
    add_interface_sums(first, a, b, second, c, d, sums)
    terms[0], terms[1] = sums[AGREEMENT], sums[COMMON_WEIGHT]


@kernel
def compute_qs_scores(
    first: ChainContacts, second: ChainContacts, table: InterfaceTable, mappings: np.ndarray
) -> np.ndarray:
    """Compute the QS-global of each row of the (n, chains) `mappings`: shape (n,)."""
    scores, pairs, second_indices, terms = np.empty(len(mappings)), table.first_pairs, table.second, table.terms
    for index in range(len(mappings)):
        agreement, weight = 0.0, first.weight + second.weight
        for row in range(len(pairs)):
            a, b = pairs[row, 0], pairs[row, 1]
            c, d = mappings[index, a], mappings[index, b]
            if a < b and c >= 0 and d >= 0 and second_indices[c, d] >= 0:
                column = second_indices[c, d]
                if np.isnan(terms[row, column, 0]):
                    _fill_terms(first, a, b, second, c, d, terms[row, column])
                agreement, weight = agreement + terms[row, column, 0], weight - terms[row, column, 1]
        scores[index] = agreement / (weight + _EPSILON)
    return scores


@kernel
def grow_mappings(
    first: ChainContacts, second: ChainContacts, table: InterfaceTable, sums: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """Grow a mapping from each of the (n, 2) seed chain pairs, greedily adding the adjacent pair with the best score.

    If no pair raises the score, add the nearest unmapped pair after superposing the mapped chains. Returns (n, chains).
    """
    first_count, second_count = len(first.entities), len(second.entities)
    mappings = np.full((len(seeds), first_count), -1)
    first_indices, second_indices, terms = table.first, table.second, table.terms
    for index in range(len(seeds)):
        mapping, is_mapped = mappings[index], np.zeros(second_count, np.bool_)
        gains, adjacent_pairs = np.zeros((first_count, second_count, 2)), [(0, 0) for _ in range(0)]
        agreement, weight = 0.0, first.weight + second.weight + _EPSILON
        a, c = seeds[index, 0], seeds[index, 1]
        while a >= 0:
            mapping[a], is_mapped[c] = c, True
            agreement, weight = agreement + gains[a, c, 0], weight - gains[a, c, 1]
            for b in range(first_count):
                if mapping[b] >= 0 or first_indices[a, b] < 0:
                    continue
                for d in range(second_count):
                    if not is_mapped[d] and second_indices[c, d] >= 0 and first.entities[b] == second.entities[d]:
                        row, column = first_indices[a, b], second_indices[c, d]
                        if np.isnan(terms[row, column, 0]):
                            _fill_terms(first, a, b, second, c, d, terms[row, column])
                        if gains[b, d, 0] == 0 and terms[row, column, 0] > 0:
                            adjacent_pairs.append((b, d))
                        gains[b, d, 0] += terms[row, column, 0]
                        gains[b, d, 1] += terms[row, column, 1]
            a, best_score = -1, 0.0
            for b, d in adjacent_pairs:
                if mapping[b] < 0 and not is_mapped[d]:
                    score = (agreement + gains[b, d, 0]) / (weight - gains[b, d, 1])
                    if score > best_score:
                        a, c, best_score = b, d, score
            if a < 0:
                a, c = _find_nearest_unmapped(compute_chain_distances(sums, mapping), mapping, is_mapped)
    return mappings


@helper
def _find_nearest_unmapped(distances: np.ndarray, mapping: np.ndarray, is_mapped: np.ndarray) -> tuple[int, int]:
    a, c, min_distance = -1, -1, np.inf
    for b in range(len(mapping)):
        if mapping[b] >= 0:
            continue
        for d in range(len(is_mapped)):
            if not is_mapped[d] and distances[b, d] < min_distance:
                a, c, min_distance = b, d, distances[b, d]
    return a, c


def refine_mapping(
    first: ChainContacts, second: ChainContacts, table: InterfaceTable, mapping: np.ndarray
) -> np.ndarray:
    """Refine the (chains,) `mapping` by swapping the partners of two chains for as long as the score increases."""
    chains, partners = np.nonzero(first.entities[:, None] == second.entities)
    best_score = compute_qs_scores(first, second, table, mapping[None].copy())[0]
    for _ in mapping:
        candidates = np.where(mapping == partners[:, None], mapping[chains, None], mapping)
        candidates[np.arange(len(chains)), chains] = partners
        scores = compute_qs_scores(first, second, table, candidates)
        if scores.max() <= best_score + _EPSILON:
            break
        mapping, best_score = candidates[scores.argmax()], scores.max()
    return mapping
