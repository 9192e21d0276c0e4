"""Inference of a layout from structures, for targets without a sequence file."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from harness.errors import InputError
from harness.protein.chemistry import decode_sequence, is_known
from harness.protein.entity_index import EntityIndex
from harness.protein.layout import Entity, Layout
from harness.protein.matching import Copy, find_copies
from harness.protein.placement import BY_SEQUENCE, MatchRules, Placement, compute_placement
from harness.protein.structure import Chain

_KMER_LENGTH = 5
_COPY_RULES = MatchRules(identity=0.95)
"""OpenStructure's identity threshold for interchangeable chains."""
_MAX_TAG_LENGTH = 40
_TAG_MOTIF = re.compile("H{5,}|DYKDDDDK|WSHPQFEK|ENLYFQ|LVPRGS|LEVLFQGP|EQKLISEEDL|YPYDVPDYA|GLNDIFEAQKIEWHE")
"""Affinity tags (His, FLAG, Strep, Myc, HA, Avi) and the sites of the proteases that remove them."""
_OUTLIER_SUPPORT, _OUTLIER_LENGTH = 0.05, 0.1


def infer_structure_layout(chains: Sequence[Chain]) -> tuple[Layout, list[Copy]]:
    """Infer a layout that covers every residue of one structure's chains, whatever their order."""
    families, members, family_by_entity = EntityIndex(), list[list[Entity]](), {}
    for chain_entity in sorted({Entity.from_chain(chain) for chain in chains}, key=_get_sort_key):
        for index, placement in families.find_placements(chain_entity, _COPY_RULES).items():
            extended_entity = _extend_entity(families.entities[index], chain_entity, placement, anywhere=True)
            if all(
                compute_placement(extended_entity, member, _COPY_RULES).mapped_count == len(member)
                for member in [*members[index], chain_entity]
            ):
                break
        else:
            index, extended_entity = len(members), chain_entity
            members.append([])
        families.put_entity(index, extended_entity)
        members[index].append(chain_entity)
        family_by_entity[chain_entity] = index
    copies = []
    for chain in chains:
        chain_entity = Entity.from_chain(chain)
        entity = families.entities[family_by_entity[chain_entity]]
        positions = (
            np.arange(len(chain_entity))
            if chain_entity == entity
            else compute_placement(entity, chain_entity, _COPY_RULES).positions
        )
        known_count = int(is_known(chain_entity.types).sum())
        copies.append(
            Copy(
                chain,
                family_by_entity[chain_entity],
                Placement(positions, "numbering", known_count, known_count, is_accepted=True),
            )
        )
    return Layout(tuple(families.entities), tuple(copy.entity for copy in copies)), copies


def _get_sort_key(entity: Entity) -> tuple[int, str, bytes, bytes]:
    return -len(entity), entity.sequence, entity.packed_numbers, entity.packed_breaks


def infer_layout(models: Sequence[Sequence[Chain]], rules: MatchRules = BY_SEQUENCE) -> Layout:
    """Infer the most common composition of `models`. It includes residues that only some models have, except tags."""
    counts = Counter(tuple(chain.sequence for chain in chains) for chains in models)
    representatives = {tuple(chain.sequence for chain in chains): chains for chains in reversed(models)}
    if rules.by != "sequence":
        # Designs for one backbone share nothing but their lengths.
        length_counts = Counter(tuple(map(len, sequences)) for sequences in counts.elements())
        modal_sequences = max(
            counts, key=lambda key: (length_counts[tuple(map(len, key))], len("".join(key)), counts[key], key)
        )
        return infer_structure_layout(representatives[modal_sequences])[0]

    families = _cluster_chains([(chains, counts[key]) for key, chains in representatives.items()], rules)
    family_layout = Layout(tuple(families), ())
    compositions: Counter[tuple[int, ...]] = Counter()
    support = [np.zeros(len(family)) for family in families]
    model_counts = np.zeros(len(families))
    for key, chains in representatives.items():
        try:
            copies, _ = find_copies(family_layout, chains, rules)
        except InputError:
            continue
        compositions[tuple(sorted(copy.entity for copy in copies))] += counts[key]
        # A model has a residue if any of its copies does: one of them may be truncated on purpose.
        for entity in {copy.entity for copy in copies}:
            positions = np.concatenate([copy.placement.positions for copy in copies if copy.entity == entity])
            positions = np.unique(positions[positions >= 0])
            support[entity][positions] += counts[key]
            model_counts[entity] += counts[key]
    # Of equally common compositions the larger wins, and then the one whose chains are the better supported.
    composition = max(
        compositions, key=lambda key: (compositions[key], len(key), [-entity for entity in key]), default=(0,)
    )
    trimmed_entities = {
        entity: _trim_rare_ends(families[entity], support[entity] / max(model_counts[entity], 1))
        for entity in set(composition)
    }
    # The longest chains come first, so that the result is independent of the chain order in the files.
    sorted_entities = sorted((trimmed_entities[entity] for entity in composition), key=_get_sort_key)
    return Layout.from_entities([Entity.from_sequence(chain.sequence, chain.polymer) for chain in sorted_entities])


def _cluster_chains(models: Sequence[tuple[Sequence[Chain], int]], rules: MatchRules) -> list[Entity]:
    """Cluster the chains of the distinct `models`, each with its count, into entities, the most common first."""
    representatives = {chain.sequence: chain for chains, _ in models for chain in chains}
    kmers = {sequence: _collect_kmers(sequence) for sequence in representatives}
    kmer_counts: Counter[str] = Counter()
    model_indices_by_sequence: dict[str, set[int]] = {}
    for index, (chains, count) in enumerate(models):
        for chain in chains:
            kmer_counts.update(dict.fromkeys(kmers[chain.sequence], count))
            model_indices_by_sequence.setdefault(chain.sequence, set()).add(index)

    def compute_support(sequence: str) -> tuple[int, int, str]:
        # Squaring downweights the k-mers of a single model, so that a long unrelated chain cannot rank first.
        return sum(kmer_counts[kmer] ** 2 for kmer in kmers[sequence]), len(sequence), sequence

    families, family_models = EntityIndex(), list[set[int]]()
    for sequence in sorted(representatives, key=compute_support, reverse=True):
        chain_entity = Entity.from_chain(representatives[sequence])
        # Similar chains of one model, such as the strands of a near-palindromic duplex, are different molecules.
        placements = {
            index: placement
            for index, placement in families.find_placements(chain_entity, rules).items()
            if placement.identity >= _COPY_RULES.min_identity
            or not family_models[index] & model_indices_by_sequence[sequence]
        }
        if placements:
            index = max(placements, key=lambda index: placements[index].identical_count)
            families.put_entity(
                index, _extend_entity(families.entities[index], chain_entity, placements[index], anywhere=False)
            )
            family_models[index] |= model_indices_by_sequence[sequence]
        else:
            families.put_entity(len(family_models), chain_entity)
            family_models.append(set(model_indices_by_sequence[sequence]))
    return families.entities


def _collect_kmers(sequence: str) -> set[str]:
    return {sequence[start : start + _KMER_LENGTH] for start in range(len(sequence) - _KMER_LENGTH + 1)} - {
        "X" * _KMER_LENGTH
    }


def _extend_entity(entity: Entity, chain: Entity, placement: Placement, anywhere: bool) -> Entity:
    """Insert the unmapped residues of `chain` into `entity`: `anywhere`, or only at its ends and breaks."""
    positions = placement.positions
    insertion_indices = np.maximum.accumulate(positions) + 1
    insertion_indices[: np.argmax(positions >= 0)] = positions[positions >= 0][0]
    is_inserted = (positions < 0) & (anywhere | np.pad(entity.breaks, 1, constant_values=True)[insertion_indices])
    if not is_inserted.any():
        return entity
    types = np.insert(entity.types, insertion_indices[is_inserted], chain.types[is_inserted])
    numbers = np.insert(entity.numbers, insertion_indices[is_inserted], chain.numbers[is_inserted])
    breaks = np.insert(np.append(entity.breaks, False), insertion_indices[is_inserted], True)[:-1]
    if (np.diff(numbers) <= 0).any():
        numbers = np.arange(1, len(types) + 1)
    return Entity.from_arrays(decode_sequence(types), entity.polymer, numbers, breaks)


def _trim_rare_ends(entity: Entity, support: np.ndarray) -> Entity:
    """Trim the ends that are not part of the molecule. `support` is the fraction of models that have each residue.

    Such an end is a purification tag that at most half of the models have, or a short extension in a few models of a
    large pool. Any other end stays, so that fragments never shorten a complete model.
    """
    lengths = []
    for direction in (1, -1):
        minority_length, outlier_length = (
            int(np.argmax(support[::direction] > fraction)) for fraction in (0.5, _OUTLIER_SUPPORT)
        )
        is_tag = minority_length <= _MAX_TAG_LENGTH and _TAG_MOTIF.search(
            entity.sequence[::direction][:minority_length][::direction]
        )
        lengths.append(
            minority_length if is_tag else outlier_length if outlier_length <= _OUTLIER_LENGTH * len(entity) else 0
        )
    return entity.select_residues(np.arange(lengths[0], len(entity) - lengths[1]))
