"""The sets of native chains that a model may be scored against: declared assemblies, or else connected sets."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from harness.geometry.contacts import ATOM_CONTACT_CUTOFF
from harness.io.assemblies import Assembly
from harness.protein.chemistry import CA
from harness.protein.layout import Layout
from harness.protein.matching import Copy
from harness.target.reference.chains import Reference, sort_canonically
from harness.target.reference.connected_sets import enumerate_connected_sets, find_components

type CopyCounts = Counter[int]
"""A composition: the number of copies of each entity."""

_MAX_CANDIDATES = 32
_BETA_CONTACT = 7.0
"""Å between CB atoms, within which the chains of a native without side chains touch."""
_SYMMETRY_TOLERANCE = 0.02


@dataclass(frozen=True)
class _ReferenceCache:
    """The references built so far. The sources share it, and so need no cyclic link to their `NativeChains`."""

    layout: Layout
    has_sequence: bool
    sides: Mapping[str, int] | None
    references: dict[object, Reference] = field(default_factory=dict)

    def __call__(self, copies: Sequence[Copy]) -> Reference:
        key = frozenset((copy.chain, copy.placement.positions.tobytes()) for copy in copies)
        if key not in self.references:
            self.references.setdefault(key, Reference(self.layout, copies, self.has_sequence, self.sides))
        return self.references[key]


class ChainSource:
    """The deposited chains of a native, or those of one declared assembly, which is built on first use."""

    def __init__(
        self, copies: Sequence[Copy], get_reference: _ReferenceCache, name: str | None, assembly: Assembly | None
    ) -> None:
        self.name, self._deposited, self._get_reference, self._assembly = name, copies, get_reference, assembly
        chains = [copy.chain for copy in copies]
        self.copy_counts: CopyCounts = Counter()
        counts = assembly.count_copies(chains).tolist() if assembly else [1] * len(chains)
        for copy, count in zip(copies, counts, strict=True):
            self.copy_counts += Counter({copy.entity: count})

    @cached_property
    def copies(self) -> list[Copy]:
        """The chains in the canonical order, which `contact_graph` follows too."""
        copies = self._deposited
        if self._assembly:
            built = self._assembly.build_chains([copy.chain for copy in copies])
            copies = [Copy(chain, copies[index].entity, copies[index].placement) for index, chain in built]
        return sort_canonically(copies)

    @cached_property
    def contact_graph(self) -> list[set[int]]:
        contacts, count = self._get_reference(self.copies).contacts, len(self.copies)
        chain_pairs = np.repeat(np.arange(count**2), np.diff(contacts.offsets))
        is_touching = (contacts.distances[:, 2] <= ATOM_CONTACT_CUTOFF) | (contacts.distances[:, 0] <= _BETA_CONTACT)
        graph: list[set[int]] = [set() for _ in range(count)]
        for pair in np.unique(chain_pairs[is_touching]).tolist():
            graph[pair // count].add(pair % count)
        return graph

    def count_complexes(self) -> list[CopyCounts]:
        """Return the composition of each complex: a whole assembly, or deposited chains that touch."""
        if self._assembly:
            return [self.copy_counts]
        components = find_components(self.contact_graph, range(len(self.copies)))
        return [Counter(self.copies[index].entity for index in component) for component in components]

    def has_composition(self, copy_counts: CopyCounts) -> bool:
        """Check the copy counts, ignoring molecules that `copy_counts` lacks, such as a crystallisation chaperone."""
        return all(self.copy_counts[entity] == count for entity, count in copy_counts.items())

    def select_entities(self, copy_counts: CopyCounts) -> Candidate:
        """Build the candidate with every copy of each entity in `copy_counts`."""
        return Candidate(self, [copy for copy in self.copies if copy_counts[copy.entity]])


@dataclass(frozen=True)
class Candidate:
    """A set of native chains that a model may be scored against."""

    source: ChainSource
    copies: Sequence[Copy]

    @cached_property
    def _distances(self) -> np.ndarray:
        traces = [copy.chain.coordinates[:, CA] for copy in self.copies]
        points = np.array([point for trace in traces for point in (trace[0], trace[-1], trace.mean(axis=0))])
        return np.sort(np.linalg.norm(points[:, None] - points, axis=2), axis=None)

    def is_symmetry_copy(self, other: Candidate) -> bool:
        """Check whether both have the same chains in the same arrangement."""
        originals = [Counter(copy.chain.sequence for copy in candidate.copies) for candidate in (self, other)]
        return originals[0] == originals[1] and np.allclose(self._distances, other._distances, 0, _SYMMETRY_TOLERANCE)


class NativeChains:
    """A native's molecules as copies of a layout's entities, with its assemblies and the references built so far."""

    def __init__(
        self,
        layout: Layout,
        copies: Sequence[Copy],
        assemblies: Mapping[str, Assembly],
        has_sequence: bool,
        sides: Mapping[str, int] | None = None,
    ) -> None:
        """With `has_sequence`, `layout` is the target's. `sides` is the result of `ScoringOptions.get_chain_sides`."""
        self.layout, self.copies = layout, copies
        self.get_reference = _ReferenceCache(layout, has_sequence, sides)
        self.deposited = ChainSource(copies, self.get_reference, None, None)
        self.assemblies = [
            ChainSource(copies, self.get_reference, name, assembly) for name, assembly in assemblies.items()
        ]
        self.sources = [*self.assemblies, self.deposited]

    @cached_property
    def max_copy_counts(self) -> np.ndarray:
        """(entities,): the most copies in the deposited chains or in any assembly."""
        entities = range(len(self.layout.entities))
        return np.array([max(source.copy_counts[entity] for source in self.sources) for entity in entities])

    def count_residues(self, copy_counts: CopyCounts) -> int:
        """Count the residues of a composition."""
        return sum(len(self.layout.entities[entity]) * count for entity, count in copy_counts.items())

    def find_supported_part(self, copy_counts: CopyCounts) -> CopyCounts:
        """Find the largest part of a composition that one complex of the native has.

        Chains that touch no others are included only if a kind of molecule would be lost without them.
        """
        largest = max((copy_counts & source.copy_counts for source in self.sources), key=self.count_residues)
        if largest.total() < 2 or any(largest <= source.copy_counts for source in self.assemblies):
            return largest
        parts = [copy_counts & counts for source in self.sources for counts in source.count_complexes()]
        connected = max(parts, key=self.count_residues)
        return connected if connected.keys() == largest.keys() else largest

    def find_candidates(self, copy_counts: CopyCounts) -> list[Candidate]:
        """Find the distinct candidates with a supported composition.

        The list is empty if there are too many to try, or if no such set of chains is connected.
        """
        if copy_counts.total() == 1:
            return [Candidate(self.deposited, [copy]) for copy in self.deposited.copies if copy_counts[copy.entity]]
        declared = [source for source in self.assemblies if source.has_composition(copy_counts)]
        distinct: list[Candidate] = []
        candidates = [source.select_entities(copy_counts) for source in declared]
        for candidate in candidates or self._iterate_connected_sets(copy_counts):
            if candidate is None or (len(distinct) > _MAX_CANDIDATES and not declared):
                return []
            if not any(map(candidate.is_symmetry_copy, distinct)):
                distinct.append(candidate)
        return distinct

    def find_sources(self, copy_counts: CopyCounts) -> list[ChainSource]:
        """Find the sources that contain a composition, the deposited chains first."""
        return [source for source in (self.deposited, *self.assemblies) if copy_counts <= source.copy_counts]

    def _iterate_connected_sets(self, copy_counts: CopyCounts) -> Iterator[Candidate | None]:
        """Yield the connected candidates, and None for a source with too many sets."""
        for source in self.find_sources(copy_counts):
            if source.has_composition(copy_counts):
                members = [index for index, copy in enumerate(source.copies) if copy_counts[copy.entity]]
                if len(find_components(source.contact_graph, members)) == 1:
                    yield source.select_entities(copy_counts)
                continue
            sets = enumerate_connected_sets(source.contact_graph, [c.entity for c in source.copies], copy_counts)
            if sets is None:
                yield None
            for indices in sets or ():
                yield Candidate(source, [source.copies[index] for index in sorted(indices)])
