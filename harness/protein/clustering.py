"""Sequence identity: clusters of similar molecules, and the search for a chain's homolog in a training set."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from harness.protein.interface_types import Molecule
from harness.protein.similarity import flag_significant_alignments

PROTEIN_IDENTITY, ANTIBODY_IDENTITY = 0.4, 0.95
"""Of the members of a cluster to its representative. Unrelated antibodies have up to about 90%."""
_QUERIES_PER_DATABASE = 64
"""After this many, the database is rebuilt from the sequences that have no cluster yet."""


@cache
def _build_aligner() -> Any:
    from Bio.Align import PairwiseAligner

    return PairwiseAligner(scoring="blastp", mode="local")


def count_identical_residues(first: str, second: str) -> int:
    """Count the identical pairs of known amino acids in the best local alignment (BLOSUM62) of two proteins."""
    alignment = next(iter(_build_aligner().align(first, second)), None)
    return 0 if alignment is None else sum(a == b != "X" for a, b in zip(alignment[0], alignment[1], strict=True))


def cluster_molecules(molecules: Iterable[Molecule]) -> dict[Molecule, Molecule]:
    """Map each molecule to its cluster's representative: the longest member, as in CD-HIT.

    Identity is over the representative's length. Peptides and nucleic acids cluster only with identical ones.
    """
    ordered = sorted(set(molecules), key=lambda molecule: (-len(molecule.sequence), molecule))
    representatives: dict[Molecule, Molecule] = {}
    while proteins := [molecule for molecule in ordered if molecule.is_protein and molecule not in representatives]:
        sequences = tuple(molecule.sequence for molecule in proteins)
        for molecule in proteins[:_QUERIES_PER_DATABASE]:
            if molecule not in representatives:
                representatives[molecule] = molecule
                for index in np.flatnonzero(flag_significant_alignments(molecule.sequence, sequences)):
                    if proteins[index] not in representatives and _is_member(proteins[index], molecule):
                        representatives[proteins[index]] = molecule
    return {molecule: representatives.get(molecule, molecule) for molecule in ordered}


def _is_member(molecule: Molecule, representative: Molecule) -> bool:
    min_count = (ANTIBODY_IDENTITY if molecule.is_antibody else PROTEIN_IDENTITY) * len(representative.sequence)
    return (
        molecule.type == representative.type
        and len(molecule.sequence) >= min_count
        and count_identical_residues(representative.sequence, molecule.sequence) >= min_count
    )


def find_homolog(molecule: Molecule, sequences: tuple[str, ...], min_identity: float) -> tuple[int, float] | None:
    """Find one of the upper-case `sequences` with at least `min_identity` over the molecule's length.

    Returns its index and the identity. A peptide or nucleic acid must be contained in it.
    """
    query = molecule.sequence.upper()
    if (index := next((index for index, other in enumerate(sequences) if query in other), None)) is not None:
        return index, 1.0
    if not molecule.is_protein:
        return None
    for index in np.flatnonzero(flag_significant_alignments(query, sequences)).tolist():
        if len(sequences[index]) >= min_identity * len(query):
            identity = count_identical_residues(query, sequences[index]) / len(query)
            if identity >= min_identity:
                return index, identity
    return None


def is_seen_in_training(molecules: Sequence[Molecule], has_homolog: Sequence[bool]) -> bool:
    """Check whether every protein of `molecules` has a homolog; without a protein, whether every molecule has one."""
    protein_flags = [flag for molecule, flag in zip(molecules, has_homolog, strict=True) if molecule.is_protein]
    return all(protein_flags or has_homolog)
