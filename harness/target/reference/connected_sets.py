"""Connected sets of chains with a given composition, on the graph of the chains that touch."""

from collections import Counter
from collections.abc import Collection, Sequence

type ContactGraph = Sequence[Collection[int]]
"""For each chain, the indices of the chains that it touches."""

_MAX_VISITED_SETS = 5_000


def find_components(graph: ContactGraph, chains: Collection[int]) -> list[frozenset[int]]:
    """Find the connected components among `chains`, the largest first."""
    remaining, components = set(chains), []
    while remaining:
        members = [min(remaining)]
        remaining.remove(members[0])
        for chain in members:
            neighbours = remaining.intersection(graph[chain])
            members += neighbours
            remaining -= neighbours
        components.append(frozenset(members))
    return sorted(components, key=len, reverse=True)


def enumerate_connected_sets(
    graph: ContactGraph, entities: Sequence[int], composition: Counter[int]
) -> list[frozenset[int]] | None:
    """Enumerate the connected sets that have `composition` (copies by entity).

    Returns None if there are too many to enumerate.

    >>> path = [{1}, {0, 2}, {1, 3}, {2}]
    >>> list(map(sorted, enumerate_connected_sets(path, [0, 1, 0, 0], Counter({0: 1, 1: 1}))))
    [[0, 1], [1, 2]]
    """
    sets = {frozenset([chain]) for chain, entity in enumerate(entities) if composition[entity]}
    visited_count = 0
    for _ in range(composition.total() - 1):
        sets = {
            members | {chain} for members in sets for chain in _find_extensions(graph, entities, composition, members)
        }
        if (visited_count := visited_count + len(sets)) > _MAX_VISITED_SETS:
            return None
    return sorted(sets, key=sorted)


def complete_connected_set(
    graph: ContactGraph, entities: Sequence[int], composition: Counter[int], preferred: Collection[int]
) -> frozenset[int]:
    """Grow the largest component of `preferred` to `composition`, by the chain with the most neighbours in the set.

    A chain that touches none of the set is added only if no other can be.
    """
    members: frozenset[int] = frozenset()
    component = next(iter(find_components(graph, preferred)), members)
    for _ in range(composition.total()):
        missing_counts = composition - Counter(entities[chain] for chain in members)
        options = _find_extensions(graph, entities, composition, members) or {
            chain for chain, entity in enumerate(entities) if missing_counts[entity] and chain not in members
        }
        ranks = {chain: (chain in component, chain in preferred, len(members & {*graph[chain]})) for chain in options}
        members |= {max(sorted(options), key=ranks.__getitem__)}
    return members


def _find_extensions(
    graph: ContactGraph, entities: Sequence[int], composition: Counter[int], members: frozenset[int]
) -> set[int]:
    missing_counts = composition - Counter(entities[chain] for chain in members)
    return {other for chain in members for other in graph[chain] if missing_counts[entities[other]]} - members
