"""A method's estimates for the interfaces of a model, and their combination."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.protein.matching import MatchedStructure

ACCEPTABLE_DOCKQ = 0.23
DOCKQ_COLUMNS = ("dockq_estimate", "dockq_low", "dockq_high", "p_acceptable")
"""The median DockQ, the ends of its 95% interval, and the probability that it is at least `ACCEPTABLE_DOCKQ`."""
RELIABLE, DOUBTFUL, WRONG = "reliable", "doubtful", "probably wrong"
_MIN_RELIABLE_PROBABILITY, _MIN_DOUBTFUL_PROBABILITY = 0.85, 0.35


@dataclass(frozen=True)
class InterfaceEstimate:
    """The estimated DockQ of the interface between two groups of a model's chains."""

    sides: tuple[tuple[int, ...], tuple[int, ...]]  # chain indices in the pool's layout
    contact_count: int
    values: tuple[float, ...]  # one for each of `DOCKQ_COLUMNS`

    def format_name(self, chain_names: Sequence[str]) -> str:
        """Format the interface as `A:B`, or `H,L:A`."""
        return ":".join(",".join(chain_names[chain] for chain in side) for side in self.sides)


def classify_reliability(p_acceptable: float) -> str:
    """Describe a probability of an acceptable interface in words.

    >>> list(map(classify_reliability, [0.9, 0.5, 0.1]))
    ['reliable', 'doubtful', 'probably wrong']
    """
    if p_acceptable >= _MIN_RELIABLE_PROBABILITY:
        return RELIABLE
    return DOUBTFUL if p_acceptable >= _MIN_DOUBTFUL_PROBABILITY else WRONG


def iterate_interface_rows(
    structures: Mapping[str, MatchedStructure], interfaces: np.ndarray | None
) -> Iterator[dict[str, Any]]:
    """Yield the table row of each interface in `Estimates.interfaces`, named by its model's chains."""
    for index, (model, structure) in enumerate(structures.items()):
        for interface in (None if interfaces is None else interfaces[index]) or ():
            names = {"model": model, "interface": interface.format_name(structure.chains)}
            yield (
                names | {"contacts": interface.contact_count} | dict(zip(DOCKQ_COLUMNS, interface.values, strict=True))
            )


def reindex_chains(
    interfaces: Iterable[InterfaceEstimate], names: Sequence[str], new_names: Sequence[str]
) -> Iterator[InterfaceEstimate]:
    """Convert chain indices into `names` to indices into `new_names`, for the interfaces whose chains are in both."""
    for interface in interfaces:
        if all(names[chain] in new_names for side in interface.sides for chain in side):
            first, second = (tuple(new_names.index(names[chain]) for chain in side) for side in interface.sides)
            yield replace(interface, sides=(first, second))


def combine_partners(
    interfaces: Sequence[InterfaceEstimate], first: Collection[int], second: Collection[int]
) -> InterfaceEstimate:
    """Average the interfaces between two groups of chains by their contacts. Groups that do not touch get 0."""
    crossing = [
        interface
        for interface in interfaces
        if any(a[0] in first and b[0] in second for a, b in (interface.sides, interface.sides[::-1]))
    ]
    counts = np.array([interface.contact_count for interface in crossing])
    values = np.reshape([interface.values for interface in crossing], (-1, len(DOCKQ_COLUMNS)))
    means = counts @ values / max(counts.sum(), 1)
    return InterfaceEstimate((tuple(first), tuple(second)), int(counts.sum()), tuple(means.tolist()))
