"""Pairwise alignment of chains with missing segments.

Library aligners cannot take the positions of chain breaks. Without them, a residue at the edge of a gap is aligned to
the wrong side whenever its letter recurs there.
"""

from functools import cache

import numpy as np

from harness.kernels import kernel
from harness.protein.chemistry import LETTERS, is_known

# No mismatch costs much more than extending two gaps, so a mutated segment never becomes a gap in both chains.
_IDENTICAL_SCORE, _SIMILAR_SCORE, _UNKNOWN_SCORE, _MISMATCH_SCORE = 10, 3, 1, -2
_GAP_AT_END, _GAP_AT_BREAK, _GAP_ELSEWHERE = (0, 0), (-1, 0), (-30, -1)
"""Scores for opening a gap, and for extending it by one residue."""
_SIMILARITY_GROUPS = ("ILMV", "FWY", "DE", "KR", "ST", "EQ", "DN", "AS", "KQ", "tu")
_MIN_SCORE = -(10**9)
_DIAGONAL, _SKIP_SECOND, _SKIP_FIRST = 0, 1, 2
_SOURCE_BITS, _EXTENDS_SECOND, _EXTENDS_FIRST = 3, 4, 8


def align_chains(
    first: np.ndarray, first_breaks: np.ndarray, second: np.ndarray, second_breaks: np.ndarray
) -> np.ndarray:
    """Align two arrays of residue types. Returns the index in `second` of each residue of `first`, or -1.

    At each end one chain may overhang without a penalty. A gap of any length at a chain break has a minimal penalty.

    >>> from harness.protein.chemistry import encode_sequence
    >>> first, second = map(encode_sequence, ["MKAWY", "MKAGGAWY"])
    >>> align_chains(first, np.array([0, 0, 1, 0]), second, np.zeros(7)).tolist()
    [0, 1, 2, 6, 7]
    """

    def compute_gap_scores(breaks: np.ndarray) -> np.ndarray:
        inner_scores = np.where(breaks[:, None], _GAP_AT_BREAK, _GAP_ELSEWHERE)
        return np.vstack([_GAP_AT_END, inner_scores, _GAP_AT_END])

    return _trace_back(
        _fill_traceback_matrix(
            first.copy(),
            compute_gap_scores(first_breaks),
            second.copy(),
            compute_gap_scores(second_breaks),
            _build_substitution_matrix(),
        )
    )


@cache
def _build_substitution_matrix() -> np.ndarray:
    scores = np.full((len(LETTERS), len(LETTERS)), _MISMATCH_SCORE)
    for letters in _SIMILARITY_GROUPS:
        members = [LETTERS.index(letter) for letter in letters]
        scores[np.ix_(members, members)] = _SIMILAR_SCORE
    np.fill_diagonal(scores, _IDENTICAL_SCORE)
    is_unknown = ~is_known(np.arange(len(LETTERS)))
    scores[is_unknown] = scores[:, is_unknown] = _UNKNOWN_SCORE
    return scores


@kernel
def _fill_traceback_matrix(
    first: np.ndarray, first_gaps: np.ndarray, second: np.ndarray, second_gaps: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    moves = np.zeros((len(first) + 1, len(second) + 1), np.uint8)
    best_scores = np.zeros(len(second) + 1, np.int64)
    skip_first_scores = np.full(len(second) + 1, _MIN_SCORE, np.int64)
    for i in range(1, len(first) + 1):
        diagonal, skip_second_score = 0, _MIN_SCORE
        for j in range(1, len(second) + 1):
            move = 0
            skip_second_score += first_gaps[i, 1]
            if skip_second_score >= best_scores[j - 1] + first_gaps[i, 0]:
                move |= _EXTENDS_SECOND
            else:
                skip_second_score = best_scores[j - 1] + first_gaps[i, 0]
            skip_first_scores[j] += second_gaps[j, 1]
            if skip_first_scores[j] >= best_scores[j] + second_gaps[j, 0]:
                move |= _EXTENDS_FIRST
            else:
                skip_first_scores[j] = best_scores[j] + second_gaps[j, 0]
            score, source = diagonal + scores[first[i - 1], second[j - 1]], _DIAGONAL
            if skip_second_score > score:
                score, source = skip_second_score, _SKIP_SECOND
            if skip_first_scores[j] > score:
                score, source = skip_first_scores[j], _SKIP_FIRST
            diagonal, best_scores[j] = best_scores[j], score
            moves[i, j] = move | source
    return moves


@kernel
def _trace_back(moves: np.ndarray) -> np.ndarray:
    i, j = moves.shape[0] - 1, moves.shape[1] - 1
    positions = np.full(i, -1, np.int64)
    state = _DIAGONAL
    while i > 0 and j > 0:
        move = moves[i, j]
        if state == _DIAGONAL:
            state = move & _SOURCE_BITS
        if state == _DIAGONAL:
            i, j = i - 1, j - 1
            positions[i] = j
        elif state == _SKIP_SECOND:
            j -= 1
            state = state if move & _EXTENDS_SECOND else _DIAGONAL
        else:
            i -= 1
            state = state if move & _EXTENDS_FIRST else _DIAGONAL
    return positions
