"""CASP's residue-residue format: contacts, distance ranges, or the ten bins of RMODE 2."""

import re

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.protein.chemistry import UNKNOWN, encode_sequence
from harness.protein.distogram import CONTACT_THRESHOLD, Distogram

_KEYWORDS = ("PFRMAT", "TARGET", "AUTHOR", "REMARK", "METHOD", "RMODE", "MODEL", "#", ">")
_RMODE_2_EDGES = np.array([2.0, *range(4, 21, 2)])
_START = re.compile(
    r"\s*(PFRMAT|TARGET|RMODE|MODEL|>|[A-Z]{10}|0*[1-9]\d*[ \t]+\d+([ \t]+\S+){1,11}[ \t]*$)", re.MULTILINE
)


def is_rr(text: str) -> bool:
    """Check whether `text` starts like an RR file."""
    return bool(_START.match(text))


def parse_rr(text: str, sequence: str | None) -> Distogram:
    """Parse the first model of the file. An unlisted pair is treated as distant."""
    rows, file_sequence = _parse_rows(text)
    if sequence and file_sequence:
        actual, expected = encode_sequence(file_sequence), encode_sequence(sequence)
        if (
            len(actual) != len(expected)
            or ((actual != expected) & (actual != UNKNOWN) & (expected != UNKNOWN)).mean() > 0.1
        ):
            raise InputError("its sequence is not the target's")
    pairs, values = rows[:, :2], rows[:, 2:]
    length = len(sequence or file_sequence) or int(pairs.max())
    limits.MAP_LENGTH.check_value(length)
    if pairs.min() < 1 or pairs.max() > length or (pairs % 1).any():
        raise InputError(f"residues run from {pairs.min():g} to {pairs.max():g}, but must lie between 1 and {length}")
    first, second = pairs.astype(int).T - 1

    def build_symmetric_matrix(entries: np.ndarray, fill_value: float) -> np.ndarray:
        matrix = np.full((length, length, *entries.shape[1:]), fill_value, np.float32)
        matrix[np.minimum(first, second), np.maximum(first, second)] = entries
        matrix[np.maximum(first, second), np.minimum(first, second)] = entries
        return matrix

    pair_probabilities = values[:, 1:] if values.shape[1] == 11 else values[:, -1:]
    if pair_probabilities.min() < 0 or pair_probabilities.max() > 1.001:
        raise InputError(
            f"probabilities must be from 0 to 1, got {pair_probabilities.min():g} to {pair_probabilities.max():g}"
        )
    if values.shape[1] == 11:
        probabilities = build_symmetric_matrix(
            pair_probabilities / np.maximum(pair_probabilities.sum(axis=1, keepdims=True), 1), 0
        )
        probabilities[..., -1] = (1 - probabilities[..., :-1].sum(axis=2)).clip(0)
        return Distogram(probabilities, _RMODE_2_EDGES)
    if values.shape[1] == 1 or (values[:, 1] == CONTACT_THRESHOLD).all():
        return Distogram.from_contacts(build_symmetric_matrix(pair_probabilities[:, 0].clip(0, 1), 0))
    distogram = Distogram.from_distances(build_symmetric_matrix(values[:, :2].mean(axis=1), np.inf))
    distogram.probabilities[..., :-1] *= build_symmetric_matrix(pair_probabilities, 0)
    distogram.probabilities[..., -1] = (1 - distogram.probabilities[..., :-1].sum(axis=2)).clip(0)
    return distogram


def _parse_rows(text: str) -> tuple[np.ndarray, str]:
    rows, letters = [], []
    for line in map(str.strip, text.splitlines()):
        if line[:1].isdigit():
            rows.append(line)
        elif line == "END" and rows:
            break
        elif line.isalpha() and line not in _KEYWORDS and not rows:
            letters.append(line.upper())
        elif line and not line.upper().startswith(_KEYWORDS):
            raise InputError(f"not an RR line: {line[:60]!r}")
    if not rows:
        raise InputError("it lists no residue pairs")
    try:
        table = np.loadtxt(rows, ndmin=2)
    except ValueError as error:
        raise InputError(f"not an RR file, or truncated ({str(error).split(';')[0]})") from None
    if table.shape[1] not in (3, 5, 13) or not np.isfinite(table).all():
        raise InputError(f"an RR line must have 3, 5 or 13 finite numbers, got {table.shape[1]} columns")
    return table, "".join(letters)
