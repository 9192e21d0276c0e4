"""Homology between protein sequences, for keeping training and test data apart."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from harness.kernels import helper, kernel

_MAX_E_VALUE = 1e-5
_PURIFICATION_TAG = re.compile("M?G?S{0,2}H{5,}(SSG(LVPRGSH?|(VDLGT|R)?ENLYFQ[GS]?))?")
_ALPHABET = "ACDEFGHIKLMNPQRSTVWYX"
_PADDING = len(_ALPHABET)
_GAP_OPEN, _GAP_EXTEND = 12, 1
"""Costs of the first and of each further residue of a gap."""
_LAMBDA, _K = 0.267, 0.041
"""Karlin-Altschul constants of BLOSUM62 with those gap costs."""
_SCORE_OFFSET = 4
"""Makes every entry of BLOSUM62 non-negative."""
MAX_SCORE = 240
"""Adding the largest offset entry still fits one byte. Two sequences of 10^6 residues are significant from 135."""
_BLOCK_SIZE = 64
"""Number of sequences that one SIMD loop aligns with the query."""


@dataclass(frozen=True)
class _SequenceDatabase:
    blocks: list[np.ndarray]  # each (max length, _BLOCK_SIZE): a sequence per column, padded
    columns: np.ndarray  # for each sequence, its column index through all blocks
    lengths: np.ndarray


def _encode_sequence(sequence: str) -> np.ndarray:
    """Return indices into `_ALPHABET`. Purification tags and nucleotides become X, so they create no homology."""
    masked = re.sub(f"[^{_ALPHABET}]", "X", _PURIFICATION_TAG.sub("X", sequence)) or "X"
    indices = bytes.maketrans(_ALPHABET.encode(), bytes(range(len(_ALPHABET))))
    return np.frombuffer(masked.encode().translate(indices), np.uint8).copy()


@cache
def _load_substitution_matrix() -> np.ndarray:
    """Return BLOSUM62 + `_SCORE_OFFSET` over `_ALPHABET`, with a last row for padding, which can only lower a score."""
    # Importing Bio.Align for this file would take longer than the search.
    text = (files("Bio") / "Align/substitution_matrices/data/BLOSUM62").read_text(encoding="ascii")
    letters, *rows = (line.split() for line in text.splitlines() if not line.startswith("#"))
    indices = [letters.index(letter) for letter in _ALPHABET]
    blosum = np.array([row[1:] for row in rows], int)[np.ix_(indices, indices)]
    return np.pad(blosum + _SCORE_OFFSET, ((0, 1), (0, 0))).astype(np.uint8)


@lru_cache(maxsize=8)
def _build_database(sequences: tuple[str, ...]) -> _SequenceDatabase:
    encoded = list(map(_encode_sequence, sequences))
    lengths = np.array(list(map(len, encoded)))
    order = np.argsort(lengths)
    blocks = []
    for start in range(0, len(order), _BLOCK_SIZE):
        members = order[start : start + _BLOCK_SIZE]
        blocks.append(np.full((lengths[members[-1]], _BLOCK_SIZE), _PADDING, np.uint8))
        for column, index in enumerate(members):
            blocks[-1][: lengths[index], column] = encoded[index]
    return _SequenceDatabase(blocks, np.argsort(order), lengths)


@helper
def _subtract_saturating(value: np.uint8, amount: int) -> np.uint8:
    return np.uint8(max(value, np.uint8(amount)) - np.uint8(amount))


@kernel
def _align_block(query: np.ndarray, block: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return the Smith-Waterman score of `query` with each column of `block`, capped at `MAX_SCORE`.

    The casts keep the inner loops in 8-bit SIMD lanes.
    """
    scores = np.zeros((len(query), _BLOCK_SIZE), np.uint8)
    query_gaps = np.zeros((len(query), _BLOCK_SIZE), np.uint8)
    profile = np.zeros((_PADDING, _BLOCK_SIZE), np.uint8)
    diagonal = np.zeros(_BLOCK_SIZE, np.uint8)
    column_gaps = np.zeros(_BLOCK_SIZE, np.uint8)
    best_scores = np.zeros(_BLOCK_SIZE, np.uint8)
    for row in range(len(block)):
        for lane in range(_BLOCK_SIZE):
            diagonal[lane] = column_gaps[lane] = 0
            residue = block[row, lane]
            for letter in range(_PADDING):
                profile[letter, lane] = matrix[residue, letter]
        for index in range(len(query)):
            letter = query[index]
            for lane in range(_BLOCK_SIZE):
                query_gap, column_gap = query_gaps[index, lane], column_gaps[lane]
                match_score = _subtract_saturating(np.uint8(diagonal[lane] + profile[letter, lane]), _SCORE_OFFSET)
                score = max(min(match_score, np.uint8(MAX_SCORE)), query_gap, column_gap)
                gap_open_score = _subtract_saturating(score, _GAP_OPEN)
                query_gaps[index, lane] = max(_subtract_saturating(query_gap, _GAP_EXTEND), gap_open_score)
                column_gaps[lane] = max(_subtract_saturating(column_gap, _GAP_EXTEND), gap_open_score)
                diagonal[lane], scores[index, lane] = scores[index, lane], score
                best_scores[lane] = max(best_scores[lane], score)
    return best_scores


def compute_alignment_scores(sequence: str, others: tuple[str, ...]) -> np.ndarray:
    """Compute the local alignment score (BLOSUM62) of `sequence` with each of `others`: shape (len(others),).

    Scores are capped at `MAX_SCORE`.
    """
    database, query, matrix = _build_database(others), _encode_sequence(sequence), _load_substitution_matrix()
    return np.concatenate([_align_block(query, block, matrix) for block in database.blocks])[database.columns].astype(
        int
    )


def flag_significant_alignments(sequence: str, others: tuple[str, ...]) -> np.ndarray:
    """Check for each of `others` whether its local alignment with `sequence` has E < 1e-5: shape (len(others),)."""
    search_space = len(_encode_sequence(sequence)) * _build_database(others).lengths
    return _K * search_space * np.exp(-_LAMBDA * compute_alignment_scores(sequence, others)) < _MAX_E_VALUE


@lru_cache(maxsize=4096)
def flag_homologs(sequence: str, others: tuple[str, ...]) -> tuple[bool, ...]:
    """Check for each of `others` whether it is a homolog: a local alignment has E < 1e-5, or one contains the other.

    >>> others = "GSMKTAYIAKQRQLSFVKSHFSRQLEERLG", "GDPWNCYTTEGHPDAWLNGGCEYDPT"
    >>> flag_homologs("MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ", others)
    (True, False)
    """
    if not others:
        return ()
    return tuple(
        bool(sequence and other) and (is_significant or sequence in other or other in sequence)
        for other, is_significant in zip(others, flag_significant_alignments(sequence, others).tolist(), strict=True)
    )


def has_homolog(sequence: str, others: Iterable[str]) -> bool:
    """Check whether any of `others` is a homolog of `sequence`."""
    return any(flag_homologs(sequence, tuple(others)))
