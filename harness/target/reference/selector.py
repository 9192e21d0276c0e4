"""Reference selection: what a model is scored against. First molecules, then composition, then reference."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.errors import InputError, prefix_errors
from harness.io.natives import Native
from harness.parallel import run_in_parallel
from harness.protein.chemistry import encode_sequence, get_slot_count, is_known
from harness.protein.inference import infer_structure_layout
from harness.protein.layout import Entity, Layout
from harness.protein.matching import (
    Copy,
    MatchedStructure,
    extract_copies,
    find_copies,
    format_chain_names,
    match_to_layout,
)
from harness.protein.molecules import describe_molecules
from harness.protein.structure import Chain
from harness.target.reference.best_fit import pair_with_best_candidate
from harness.target.reference.candidates import Candidate, CopyCounts, NativeChains
from harness.target.reference.composition import (
    Composition,
    FrozenCopyCounts,
    add_complementary_strands,
    format_composition,
    select_largest_composition,
)
from harness.target.reference.ligands import NativeLigands
from harness.target.reference.native_molecules import find_native_molecules
from harness.target.reference.options import ScoringOptions
from harness.target.reference.pairing import PairedModel

Model = Sequence[Chain] | MatchedStructure
"""A file's chains, or a structure that is already matched to the target's layout."""


class ReferenceSelector:
    """One native, prepared for any number of models."""

    def __init__(self, native: Native, target: Layout | None, options: ScoringOptions) -> None:
        """`target` is the layout that a sequence file gives. Without one, the native's own chains are the target."""
        self._target, self._options = target, options
        self._native_chains: dict[object, tuple[NativeChains, list[str]]] = {}
        self._compositions: dict[object, Composition] = {}
        self._has_chain_selection = options.chains is not None or options.partners is not None
        if options.assembly is not None:
            native = native.select_assembly(str(options.assembly))
        self.native = replace(native, assemblies={}) if self._has_chain_selection else native
        self.ligands = NativeLigands(self.native)
        with prefix_errors("native"):
            self._prepare_native(native.chains)

    def select_composition(self, models: Iterable[Model]) -> Composition:
        """Select the molecules and the composition that all of `models` are scored against."""
        examples: dict[tuple[str, ...], Sequence[Chain]] = {}
        model_counts: Counter[tuple[str, ...]] = Counter()
        if not self._target:
            for model in models:
                assert not isinstance(model, MatchedStructure)
                sequences = tuple(chain.sequence for chain in model)
                examples.setdefault(sequences, model)
                model_counts[sequences] += 1
        key = frozenset(model_counts.items())
        if key not in self._compositions:
            distinct = [(examples[sequences], count) for sequences, count in sorted(model_counts.items())]
            self._compositions[key] = self._compute_composition(distinct)
        return self._compositions[key]

    def select_example_chains(self, layout: Layout) -> list[Chain]:
        """Select the native's chains that represent a target with the chains of `layout`."""
        models = [] if self._target else [(_build_placeholder_model(layout), 1)]
        return self._compute_composition(models).get_example_chains()

    def pair_model(self, model: Model, composition: Composition) -> PairedModel:
        """Pair a model with the candidate of `composition` that it fits best."""
        if self._target:
            structure = model
            if not isinstance(structure, MatchedStructure):
                structure = match_to_layout(self._target, structure, self._options.rules)
            copies, unmatched_chains, notes = (
                extract_copies(structure, self._target),
                list[Chain](),
                list(structure.notes),
            )
        else:
            assert not isinstance(model, MatchedStructure)
            copies, unmatched_chains = self._find_copies(composition.native, model)
            notes = describe_molecules(model, [copy.chain for copy in copies] + unmatched_chains)
        if not any(composition.copy_counts[copy.entity] for copy in copies):
            raise InputError(
                f"none of its chains matches the native's {composition.format_counts()}, which is the target"
            )
        paired = pair_with_best_candidate(composition, copies, unmatched_chains, self._options.rules)
        selection = paired.selection
        if self._options.assembly is not None:
            selection = replace(selection, assembly=str(self._options.assembly))
        all_notes = (*notes, *composition.notes, *paired.notes)
        return replace(paired, selection=selection, notes=all_notes, native_ligands=self.ligands)

    def pair_all(
        self, models: Mapping[str, Model], composition: Composition
    ) -> tuple[dict[str, PairedModel], dict[str, str]]:
        """Pair each model, in input order. Also returns why each other model cannot be paired."""
        names, paired, failures = list(models), {}, {}

        def pair_chunk(start: int, stop: int) -> None:
            for name in names[start:stop]:
                try:
                    paired[name] = self.pair_model(models[name], composition)
                except InputError as error:
                    failures[name] = str(error)

        run_in_parallel(
            pair_chunk, len(names), 8 if composition.copy_counts.total() > 1 else len(names) or 1, "mapping chains"
        )
        return {name: paired[name] for name in names if name in paired}, failures

    def find_complete_models(self, models: Sequence[Sequence[Chain]]) -> list[list[Chain]]:
        """Find the models that have the most of the target's composition, and return their molecules."""
        composition, complete, max_size = self.select_composition(models), [], 0
        for model in models:
            try:
                copies, unmatched_chains = self._find_copies(composition.native, model)
            except InputError:
                continue  # `pair_model` reports it.
            counts = Counter(copy.entity for copy in copies) & composition.copy_counts
            size = composition.native.count_residues(counts)
            max_size = max(size, max_size)
            complete.append((size, [copy.chain for copy in copies] + unmatched_chains))
        return [molecules for size, molecules in complete if size == max_size]

    def _find_copies(self, native: NativeChains, model: Sequence[Chain]) -> tuple[list[Copy], list[Chain]]:
        return find_copies(native.layout, model, self._options.rules, native.max_copy_counts)

    def _prepare_native(self, molecules: Sequence[Chain]) -> tuple[NativeChains, list[str]]:
        """Match the native's molecules to entities. Also returns the notes on what was left out, split or joined."""
        key = tuple((chain.name, len(chain.sequence)) for chain in molecules)
        if key in self._native_chains:
            return self._native_chains[key]
        if self._target:
            layout, (copies, excluded) = self._target, find_copies(self._target, molecules, self._options.rules)
            reason = "not part of the target"
        else:
            by_sequence = self._options.rules.by == "sequence"
            excluded = [
                chain for chain in molecules if by_sequence and not is_known(encode_sequence(chain.sequence)).any()
            ]
            if len(excluded) == len(molecules):
                raise InputError("none of its residues has a known type, so match by number or position")
            layout, copies = infer_structure_layout([chain for chain in molecules if chain not in excluded])
            reason = "no residue of known type"
        changes = describe_molecules(self.native.chains, [copy.chain for copy in copies] + excluded)
        notes = [f"the native's {change}" for change in changes]
        if excluded:
            notes.append(f"the native's {format_chain_names(excluded)} left out: {reason}")
        if self._options.assembly is not None:
            notes.append(f"scored against the native's biological assembly {self._options.assembly}")
        if sides := self._options.get_chain_sides([copy.chain.name for copy in copies]):
            copies = [copy for copy in copies if copy.chain.name in sides]
        native = NativeChains(layout, copies, self.native.assemblies, bool(self._target), sides)
        return self._native_chains.setdefault(key, (native, notes))

    def _compute_composition(self, models: Sequence[tuple[Sequence[Chain], int]]) -> Composition:
        """`models` has one example of each distinct list of sequences, with its number of models."""
        molecules = self.native.chains
        if models and self._options.rules.by == "sequence" and not self._has_chain_selection:
            molecules = find_native_molecules(molecules, {tuple(map(Entity.from_chain, c)): n for c, n in models})
        native, notes = self._prepare_native(molecules)
        requested = self._count_requested_copies(native, models)
        is_explicit = self._has_chain_selection or (
            self._options.assembly is not None and not self._target and requested.total() > 1
        )
        if is_explicit:
            copy_counts = native.deposited.copy_counts
            return Composition(native, copy_counts, [native.deposited.select_entities(copy_counts)], tuple(notes))
        copy_counts = native.find_supported_part(requested)
        if copy_counts != requested:
            owner = "target" if self._target else "largest model"
            notes = [
                *notes,
                f"no assembly or connected set of the native has all {requested.total()} chains of the {owner}; "
                f"the composition scored is {format_composition(native, copy_counts)}",
            ]
        candidates = self._select_listed_candidates(native.find_candidates(copy_counts))
        return Composition(native, copy_counts, candidates, tuple(notes))

    def _select_listed_candidates(self, candidates: list[Candidate]) -> list[Candidate]:
        if not (listed_ids := set(self._options.listed_chains)):
            return candidates
        counts = [
            sum(not listed_ids.isdisjoint(self.native.list_chain_ids(copy.chain)) for copy in candidate.copies)
            for candidate in candidates
        ]
        return [candidate for candidate, count in zip(candidates, counts, strict=True) if count == max(counts)]

    def _count_requested_copies(
        self, native: NativeChains, models: Sequence[tuple[Sequence[Chain], int]]
    ) -> CopyCounts:
        if self._target:
            return Counter(self._target.entity_of_chain)
        model_counts: Counter[FrozenCopyCounts] = Counter()
        for chains, count in models:
            try:
                copies, _ = self._find_copies(native, chains)
            except InputError:
                continue  # `pair_model` reports it.
            model_counts[frozenset(Counter(copy.entity for copy in copies).items())] += count
        available = {
            key: count for key, count in model_counts.items() if Counter(dict(key)) & native.deposited.copy_counts
        }
        if not available:
            return native.deposited.copy_counts
        return add_complementary_strands(native, select_largest_composition(native, available))


def _build_placeholder_model(layout: Layout) -> list[Chain]:
    """Build chains with the layout's sequences, and with every atom at the origin."""
    chains = []
    for name, entity, start in zip(layout.names, layout.chains, layout.starts, strict=False):
        coordinates = np.zeros((len(entity), get_slot_count(entity.sequence), 3), np.float32)
        ids = start + np.arange(len(entity))
        chains.append(Chain(name, entity.sequence, entity.numbers, coordinates, np.zeros(len(entity)), ids))
    return chains
