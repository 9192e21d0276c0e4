"""Among the candidates of a composition, the reference that a model fits best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.geometry.contact_mapping import build_interface_table, compute_qs_scores
from harness.geometry.superposition import FAST_SEARCH, superpose_models
from harness.protein.chemistry import CA
from harness.protein.matching import Copy, format_chain_names
from harness.protein.placement import MatchRules
from harness.protein.structure import Chain
from harness.target.reference.candidates import Candidate, ChainSource
from harness.target.reference.composition import Composition
from harness.target.reference.connected_sets import complete_connected_set
from harness.target.reference.pairing import ModelChains, PairedModel, ReferenceSelection, get_ca_trace, pair_chains
from harness.target.reference.registers import is_repeat

_MIN_RESOLVED_FRACTION = 0.75
_MAX_SINGLE_CHAINS = 3
"""Copies of one chain whose fit is computed in full. Of more, those with the highest TM-score are."""


def pair_with_best_candidate(
    composition: Composition, copies: Sequence[Copy], unmatched_chains: Sequence[Chain], rules: MatchRules
) -> PairedModel:
    """Pair a model's molecules with the best candidate. `unmatched_chains` match no entity."""
    native, candidates = composition.native, composition.candidates
    model = ModelChains(native.layout, copies, unmatched_chains)
    if not candidates:
        sources = native.find_sources(composition.copy_counts)
        candidates = [
            candidate for source in sources for candidate in _select_mapped_chains(composition, source, model)
        ]
    candidate_count = len(candidates)
    if candidate_count > _MAX_SINGLE_CHAINS and len(copies) == composition.copy_counts.total() == 1:
        # A repeat's chains cannot be compared before their registers are chosen.
        chains = [*copies, *(candidate.copies[0] for candidate in candidates)]
        if not any(is_repeat(copy, native.layout.entities[copy.entity]) for copy in chains):
            candidates = _select_closest_chains(composition, copies[0])

    def pair_candidate(candidate: Candidate) -> PairedModel:
        selection = ReferenceSelection(composition.format_counts(), candidate.source.name, candidate_count)
        return pair_chains(native.get_reference(candidate.copies), model, selection, rules)

    pairings = list(map(pair_candidate, candidates))
    best = max(range(len(pairings)), key=lambda index: compute_fit(pairings[index])) if len(pairings) > 1 else 0
    notes = [*_describe_candidate(composition, candidates[best], candidate_count), *_describe_mapping(pairings[best])]
    return replace(pairings[best], notes=(*pairings[best].notes, *notes))


def compute_fit(paired: PairedModel) -> tuple[float, ...]:
    """Compute a sort key for how well a model fits its reference.

    The key is the number of mapped chains; then the sum of CA lDDT, GDT_TS and QS-global; then the TM-score. GDT_TS is
    reduced for a reference that resolves little of the model, since a short fragment fits any model well.
    """
    reference, model, mappings = paired.reference, paired.model, paired.mappings
    superposed = superpose_models(
        reference.trace, paired.get_superposed_atoms()[0][None, :, CA], FAST_SEARCH, reference.is_nucleic
    )
    scale = min(1, reference.present.sum() / len(model.sequence) / _MIN_RESOLVED_FRACTION)
    scores = [
        superposed.gdt_ts[0] * scale,
        reference.lddt_ca.compute_global_score(model.get_aligned_atoms(reference, mappings.by_contacts)[0]),
    ]
    if reference.layout.is_assembly:
        contacts = reference.contacts, model.contacts
        scores.append(
            compute_qs_scores(*contacts, build_interface_table(*contacts), mappings.by_contacts[None].copy())[0]
        )
    return int((mappings.by_contacts >= 0).sum()), round(float(np.nansum(scores)), 6), float(superposed.tm_score[0])


def _select_closest_chains(composition: Composition, copy: Copy) -> list[Candidate]:
    """Select by the TM-score normalised by the model; of equal ones, the chains with the fewest other residues."""
    layout, chains = composition.native.layout, [candidate.copies[0] for candidate in composition.candidates]
    traces, is_nucleic = np.array([get_ca_trace(chain, layout) for chain in chains]), copy.chain.polymer != "protein"
    tm_scores = superpose_models(get_ca_trace(copy, layout), traces, FAST_SEARCH, is_nucleic).tm_score
    sizes = np.array([chain.placement.mapped_count for chain in chains])
    return [composition.candidates[index] for index in np.lexsort((sizes, -tm_scores.round(6)))[:_MAX_SINGLE_CHAINS]]


def _select_mapped_chains(composition: Composition, source: ChainSource, model: ModelChains) -> list[Candidate]:
    """Select the chains of `source` that each chain mapping pairs with the model's, completed to a connected set."""
    entities = [copy.entity for copy in source.copies]
    member_sets = {
        complete_connected_set(source.contact_graph, entities, composition.copy_counts, {*np.flatnonzero(mapping >= 0)})
        for mapping in model.map_to_reference(composition.native.get_reference(source.copies))
    }
    return [
        Candidate(source, [source.copies[index] for index in members]) for members in sorted(map(sorted, member_sets))
    ]


def _describe_candidate(composition: Composition, candidate: Candidate, candidate_count: int) -> list[str]:
    source, notes = candidate.source, []
    is_assembly = len(candidate.copies) > 1
    best_of = f", the best fit of {candidate_count} candidates" if candidate_count > 1 and is_assembly else ""
    is_declared = source.name is not None and source.has_composition(composition.copy_counts)
    chains = format_chain_names(sorted((copy.chain for copy in candidate.copies), key=lambda chain: chain.ids[0]))
    if is_declared:
        notes.append(f"scored against the native's biological assembly {source.name}{best_of}")
    elif composition.native.assemblies and is_assembly:
        origin = "as deposited" if source.name is None else f"of assembly {source.name}"
        notes.append(
            f"no declared assembly is {composition.format_counts()}; scored against {chains} {origin}{best_of}"
        )
    elif best_of:
        notes.append(f"scored against the native's {chains}{best_of}")
    excluded_chains = [copy.chain for copy in source.copies if copy not in candidate.copies]
    if excluded_chains and (is_declared or source.name is None):
        excluded_chains.sort(key=lambda chain: chain.ids[0])
        notes.append(
            f"the native's {format_chain_names(excluded_chains)} left out: the target is {composition.format_counts()}"
        )
    return notes


def _describe_mapping(paired: PairedModel) -> list[str]:
    reference, mapping, notes = paired.reference, paired.mappings.by_contacts, []
    if reference.layout.is_assembly and not len(reference.interfaces.pairs):
        notes.append("no two of the native's chains touch, so there is no interface to score")
    if missing_names := [reference.names[chain] for chain in reference.file_order if mapping[chain] < 0]:
        notes.append(f"it has no chain for the native's {', '.join(missing_names)}")
    mapped = set(mapping.tolist())
    if extra_chains := [copy.chain for index, copy in enumerate(paired.model.copies) if index not in mapped]:
        extra_chains.sort(key=lambda chain: chain.ids[0])
        notes.append(f"{format_chain_names(extra_chains)} not scored: no partner in the native")
    return notes
