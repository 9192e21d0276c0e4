import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices

from harness.protein.similarity import MAX_SCORE, compute_alignment_scores, flag_homologs

LETTERS = list("ACDEFGHIKLMNPQRSTVWYX")


def mutate_sequence(sequence, rate, generator):
    """Replace each residue, with probability `rate`, by zero to three random residues."""
    return "".join(
        "".join(generator.choice(LETTERS, generator.integers(4))) if generator.random() < rate else residue
        for residue in sequence
    )


@pytest.mark.parametrize("length", [1, 9, 60, 150])
def test_alignment_scores_equal_biopython(length):
    generator = np.random.default_rng(length)
    query = "".join(generator.choice(LETTERS, length))
    # More than two blocks, from identical to unrelated sequences.
    others = tuple(mutate_sequence(query, rate, generator) + "G" for rate in np.linspace(0, 1, 150))
    aligner = PairwiseAligner(
        mode="local",
        substitution_matrix=substitution_matrices.load("BLOSUM62"),
        open_gap_score=-12,
        extend_gap_score=-1,
    )
    expected = [min(aligner.score(query, other), MAX_SCORE) for other in others]
    assert compute_alignment_scores(query, others).tolist() == expected


def test_score_saturates_without_overflow():
    # W against W scores 11, the largest entry, and W against D scores -4, the smallest.
    others = tuple("W" * count for count in (21, 22, 4000))
    assert compute_alignment_scores("W" * 4000, (*others, "DDD")).tolist() == [231, MAX_SCORE, MAX_SCORE, 0]
    assert flag_homologs("W" * 4000 + "A", ("C" + "W" * 4000,)) == (True,)
