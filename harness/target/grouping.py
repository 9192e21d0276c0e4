"""Groups the models of one directory into targets: those with the same molecules, each in the same number of copies."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np

from harness.io.entries import ModelEntry
from harness.io.structures import make_names_unique
from harness.protein.chemistry import is_known
from harness.protein.entity_index import get_entity_index
from harness.protein.layout import Entity
from harness.protein.molecules import join_fragments
from harness.protein.placement import BY_SEQUENCE, MatchRules, Placement, compute_placement
from harness.protein.structure import Chain

_KMER_LENGTH = 4
_MAX_ALIGNMENTS = 5
"""A chain is aligned with this many molecules: those that share the most k-mers with it."""
_MAX_KMER_HITS = 10_000
"""Rare k-mers are counted first, up to this many hits. The common ones do not tell a library of variants apart."""
_MAX_TAG_LENGTH = 25


def group_by_target(entries: Sequence[ModelEntry], rules: MatchRules = BY_SEQUENCE) -> dict[str, list[ModelEntry]]:
    """Group `entries` by target, in their order. A single target has the name "".

    Partial and tagged models belong to the target of their sequence; a substitution, insertion or deletion makes
    another target. A predictor's job models exactly its input, so jobs of different lengths are different targets.
    Other `rules` than the default ask for related sequences to be pooled, and then only such jobs are kept apart.
    """
    valid_entries = [
        entry for entry in entries if any(is_known(Entity.from_chain(chain).types).any() for chain in entry.chains)
    ]
    sequences = {entry.name: tuple(sorted(chain.sequence for chain in entry.chains)) for entry in valid_entries}
    if len(set(sequences.values())) < 2:
        return {"": list(entries)}
    job_sequences = {sequences[entry.name] for entry in valid_entries if entry.origin}
    compositions: dict[str, Hashable] = dict.fromkeys(sequences)
    if rules == BY_SEQUENCE and not job_sequences.issuperset(sequences.values()):
        index = _MoleculeIndex(chain for entry in valid_entries for chain in entry.chains)
        compositions = {entry.name: index.get_composition(entry.chains) for entry in valid_entries}
    # Any other model joins the longest job that has its composition.
    jobs = sorted((entry for entry in valid_entries if entry.origin), key=lambda job: len("".join(sequences[job.name])))
    job_of_composition = {compositions[job.name]: sequences[job.name] for job in jobs}
    keys = {
        name: sequences[name] if sequences[name] in job_sequences else job_of_composition.get(composition, composition)
        for name, composition in compositions.items()
    }
    # An unreadable model is listed with its job, or else with the first target.
    key_of_job = {entry.origin.layout_match.job: keys[entry.name] for entry in valid_entries if entry.origin}
    groups: dict[Hashable, list[ModelEntry]] = {}
    for entry in entries:
        default = key_of_job.get(
            entry.origin.layout_match.job if entry.origin else ("", "", ""), keys[valid_entries[0].name]
        )
        groups.setdefault(keys.get(entry.name, default), []).append(entry)
    if len(groups) == 1:
        return {"": list(entries)}
    return dict(zip(_build_target_names(list(groups.values())), groups.values(), strict=True))


def _build_target_names(groups: Sequence[Sequence[ModelEntry]]) -> list[str]:
    """Name each group after its job, or after a directory that holds only its models, or after its first model."""
    directories = [{PurePosixPath(entry.file).parent for entry in group} for group in groups]
    target_counts = Counter(directory for group_directories in directories for directory in group_directories)
    ancestors = [{parent for path in paths for parent in (path, *path.parents)} for paths in directories]
    name_counts = Counter(name for paths in ancestors for name in {path.name for path in paths})
    job_names = Counter(
        name for group in groups for name in {entry.origin.layout_match.job_name for entry in group if entry.origin}
    )
    shared_job_names = {name for name, count in job_names.items() if count > 1}
    names = []
    for group, group_directories in zip(groups, directories, strict=True):
        first = max(group, key=lambda entry: (entry.origin is not None, bool(entry.chains)))
        directory = PurePosixPath(first.file).parent
        if first.origin:
            # Jobs often share a name, such as `input`, and then only their directories tell them apart.
            job_directories = (
                path.name
                for path in (directory, *directory.parents)
                if name_counts[path.name] == 1 and all(other.is_relative_to(path) for other in group_directories)
            )
            job_name = first.origin.layout_match.job_name
            names.append((first.file, next(job_directories, job_name) if job_name in shared_job_names else job_name))
        elif len(group_directories) == 1 and target_counts[directory] == 1 and directory.name:
            names.append((directory.as_posix(), directory.name))
        else:
            names.append((first.file, first.name))
    return make_names_unique(names)


class _MoleculeIndex:
    """Assigns each chain to a molecule. The longest chain of a molecule represents it."""

    def __init__(self, chains: Iterable[Chain]) -> None:
        self._longest_chains: list[Entity] = []
        self._members: list[Entity] = []
        self._molecule_of: dict[str, int] = {}
        self._members_with_kmer: dict[str, list[int]] = {}
        examples = {chain.sequence: chain for chain in chains}
        for sequence in sorted(examples, key=lambda sequence: (-len(sequence), sequence)):
            self._add_chain(Entity.from_chain(examples[sequence]))

    def get_composition(self, chains: Sequence[Chain]) -> tuple[int, ...]:
        """Get the molecule of each copy in a model, sorted. Successive pieces of a molecule are one copy."""
        by_molecule: dict[int, list[Chain]] = {}
        for chain in chains:
            by_molecule.setdefault(self._molecule_of[chain.sequence], []).append(chain)
        composition = []
        for molecule, copies in sorted(by_molecule.items()):
            if len({copy.sequence for copy in copies}) > 1:
                copies = join_fragments(copies, get_entity_index((self._longest_chains[molecule],)))
            composition += [molecule] * len(copies)
        return tuple(composition)

    def _add_chain(self, chain: Entity) -> None:
        kmers = set(re.findall(rf"(?=([^Xn]{{{_KMER_LENGTH}}}))", chain.sequence))
        molecule = self._find_molecule(chain, kmers)
        if molecule is None:
            molecule = len(self._longest_chains)
            self._longest_chains.append(chain)
        self._molecule_of[chain.sequence] = molecule
        for kmer in kmers:
            self._members_with_kmer.setdefault(kmer, []).append(len(self._members))
        self._members.append(chain)

    def _find_molecule(self, chain: Entity, kmers: set[str]) -> int | None:
        shared_counts: Counter[int] = Counter()
        visited_count = 0
        for members in sorted((self._members_with_kmer.get(kmer, []) for kmer in sorted(kmers)), key=len):
            if visited_count > _MAX_KMER_HITS:
                break
            shared_counts.update(members)
            visited_count += len(members)
        tested_molecules: set[int] = set()
        for index in sorted(shared_counts, key=lambda index: (-shared_counts[index], index)):
            member = self._members[index]
            if len(tested_molecules) == _MAX_ALIGNMENTS:
                break
            # Only a molecule's closest member is tried: a fragment that lacks a mutated residue would match anything.
            if (molecule := self._molecule_of[member.sequence]) not in tested_molecules:
                tested_molecules.add(molecule)
                if _is_same_molecule(member, chain, compute_placement(member, chain)):
                    return molecule
        return None


def _is_same_molecule(longer: Entity, shorter: Entity, placement: Placement) -> bool:
    """Check that two chains differ only by residues that one of them leaves out, and by terminal tags."""
    if not placement.is_accepted or placement.identical_count < placement.comparable_count:
        return False
    rows = np.flatnonzero(placement.positions >= 0)
    positions = placement.positions[rows]
    overhangs = min(rows[0], positions[0]), min(len(shorter) - 1 - rows[-1], len(longer) - 1 - positions[-1])
    if max(overhangs) > _MAX_TAG_LENGTH:
        return False
    # Where one chain has more residues, the other must show that they are missing; otherwise that is an indel.
    length_differences = np.diff(positions) - np.diff(rows)
    is_explained = np.where(length_differences > 0, _find_gaps(shorter, rows), _find_gaps(longer, positions))
    return bool(is_explained[length_differences != 0].all())


def _find_gaps(chain: Entity, indices: np.ndarray) -> np.ndarray:
    """Find whether a chain break or a jump in the numbering lies between each two successive `indices`."""
    gap_counts = np.cumsum([0, *(chain.breaks | (np.diff(chain.numbers) > 1))])
    return np.diff(gap_counts[indices]) > 0
