"""Cross-validation folds that keep families and homologs together."""

import hashlib
import re
from collections.abc import Iterator, Mapping

import numpy as np

from harness.progress import track_progress
from harness.protein.similarity import flag_homologs

DOMAIN_SUFFIX = re.compile(r"-D\d+$")
_DATABASE_SIZE = 256
"""Number of sequences that a query is aligned with at once. A query skips later batches, which halves the work."""


def hash_to_fold(target: str, fold_count: int) -> int:
    """Hash a target's name, without its domain suffix, to a fold index in `range(fold_count)`."""
    return int.from_bytes(hashlib.sha256(DOMAIN_SUFFIX.sub("", target).encode()).digest()[:8]) % fold_count


def group_targets(sequences: Mapping[str, str], families: Mapping[str, str]) -> dict[str, str]:
    """Map each target of `sequences` to the alphabetically first target of its group.

    A group is a connected component of three relations: same family, homologous sequences, and domains of one target.
    A target without a sequence has "".

    >>> group_targets(dict.fromkeys(["a", "b-D1", "b-D2", "c"], ""), {"a": "kinase", "b-D1": "kinase"})
    {'a': 'a', 'b-D1': 'a', 'b-D2': 'a', 'c': 'c'}
    """
    from scipy.cluster.hierarchy import DisjointSet

    components = DisjointSet(sequences)
    target_by_key: dict[tuple[str, str], str] = {}
    for target, sequence in sequences.items():
        keys = {"name": DOMAIN_SUFFIX.sub("", target), "family": families.get(target), "sequence": sequence}
        for relation, key in keys.items():
            if key:
                components.merge(target, target_by_key.setdefault((relation, key), target))
    for first, second in _find_homolog_pairs(sorted(set(sequences.values()) - {""}, key=len)):
        components.merge(target_by_key["sequence", first], target_by_key["sequence", second])
    groups = {min(members): members for members in components.subsets()}
    return dict(sorted((target, group) for group, members in groups.items() for target in members))


def _find_homolog_pairs(sequences: list[str]) -> Iterator[tuple[str, str]]:
    """Yield every homologous pair of `sequences` at least once."""
    for start in track_progress(range(0, len(sequences), _DATABASE_SIZE), "finding homologs"):
        database = tuple(sequences[start : start + _DATABASE_SIZE])
        for query in sequences[start:]:
            yield from ((query, database[index]) for index in np.flatnonzero(flag_homologs(query, database)))


def assign_folds(groups: Mapping[str, str], fold_count: int) -> dict[str, int]:
    """Give each target the fold index of its group. Adding a target moves only the groups that it joins."""
    return {target: hash_to_fold(group, fold_count) for target, group in groups.items()}


def list_held_out_targets(groups: Mapping[str, str], folds: Mapping[str, int], fold_count: int) -> list[list[str]]:
    """List for each fold the targets to exclude from training: all groups that have a target of `folds` in it.

    If that is every target, one more list follows for each of those groups alone.
    """
    members: dict[str, list[str]] = {}
    groups_by_fold = [set[str]() for _ in range(fold_count)]
    for target in sorted(folds):
        members.setdefault(groups[target], []).append(target)
        groups_by_fold[folds[target]].add(groups[target])
    held_out = [sorted(target for group in fold for target in members[group]) for fold in groups_by_fold]
    if len(members) in map(len, groups_by_fold):
        held_out += members.values()
    return held_out
