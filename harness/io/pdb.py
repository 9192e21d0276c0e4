"""PDB and CASP TS files.

The columns are parsed here. General parsers read `********` as 0, stop at the first END and merge residues whose
numbering restarts, and each of these would silently give a wrong score.
"""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from harness.errors import InputError
from harness.io.atoms import Atoms, ExtraColumns
from harness.io.decimals import parse_decimals
from harness.io.residue_names import is_known_residue_name
from harness.kernels import kernel

_WIDTH = 80
_COORDINATES_END = 54
_BOM = b"\xef\xbb\xbf"
_SHIFTED_ATOM = re.compile(rb"[^A-Za-z#].{0,8}(ATOM|HETATM) *\d")
_EXPERIMENT = re.compile(rb"EXPDTA.*(DIFFRACTION|NMR|MICROSCOPY|CRYSTALLOGRAPHY)")
_SPACE, _NEW_LINE, _RETURN = b" \n\r"
_ATOM, _HETATM = tuple(b"ATOM"), tuple(b"HETATM")
_KMER_LENGTH = 4
_DECIMAL_POINTS = (34, 42, 50)
_MAX_CHAIN_ID_LENGTH = 15
"""A longer id would push the B-factor past column 80."""


def split_models(content: bytes, is_assembly: bool = False) -> list[Callable[[], Atoms]]:
    """Create a reader for each model of the file. With `is_assembly`, all MODELs are one structure."""
    content = content.removeprefix(_BOM)
    characters = np.frombuffer(content, np.uint8)
    capacity = np.count_nonzero(characters == _ATOM[-1])  # ATOM and HETATM both end in M.
    lines, lengths = np.empty((capacity, _WIDTH), np.uint8), np.empty(capacity, np.int32)
    atom_count, other_lines = _extract_atom_lines(characters, lines, lengths)
    lines, lengths = lines[:atom_count], lengths[:atom_count]
    rows_by_record: dict[bytes, set[int]] = {
        record_name: set() for record_name in (b"MODEL", b"ENDMDL", b"END", b"TER", b"PARENT")
    }
    is_experimental = False
    for start, stop, row in other_lines:
        line = content[start:stop]
        if _SHIFTED_ATOM.match(line):
            line_text = line[:66].decode("ascii", "replace")
            raise InputError(f"an atom line does not start in the first column: {line_text!r}")
        is_experimental |= bool(_EXPERIMENT.match(line))
        if (record_name := b"".join(line[:7].split()[:1])) in rows_by_record:
            rows_by_record[record_name].add(row)

    boundaries = sorted(
        {0, atom_count}
        | rows_by_record[b"MODEL"]
        | rows_by_record[b"ENDMDL"]
        | _find_model_ends(lines, rows_by_record[b"END"])
    )
    if is_assembly:
        rows_by_record[b"TER"], boundaries = rows_by_record[b"TER"] | set(boundaries), sorted({0, atom_count})
    # CASP's format has TER and PARENT between the segments of one chain that come from different templates.
    interior_rows = [row for row in rows_by_record[b"TER"] | rows_by_record[b"END"] if 0 < row < atom_count]
    ends = [
        row for row in interior_rows if row not in rows_by_record[b"PARENT"] or not _is_numbering_increasing(lines, row)
    ]
    molecule_indices = np.bincount(np.array(ends, int), minlength=atom_count).cumsum()
    return [
        partial(_read_atoms, lines[start:stop], lengths[start:stop], molecule_indices[start:stop], is_experimental)
        for start, stop in pairwise(boundaries)
    ]


def _is_numbering_increasing(lines: np.ndarray, row: int) -> bool:
    before, after = parse_decimals(lines[row - 1 : row + 1], 22, 4, 1)[:, 0]
    return bool(after > before)


def _find_model_ends(lines: np.ndarray, ends: set[int]) -> set[int]:
    """Select the END records that close a model: the same chain follows. Docking programs put END between chains."""
    model_ends: set[int] = set()
    previous_kmers: set[tuple[bytes, ...]] = set()
    boundaries = sorted({0, len(lines)} | ends)
    if len(boundaries) <= 2:
        return model_ends
    for start, stop in pairwise(boundaries):
        block = lines[start:stop]
        residues = block[np.append(True, (block[1:, 17:27] != block[:-1, 17:27]).any(axis=1))]
        names = _get_column(np.hstack([residues[:, 17:22], residues[:, 72:76]]), 0, 9).tolist()
        kmers = set(zip(*(names[offset:] for offset in range(min(_KMER_LENGTH, len(names)))), strict=False))
        if len(kmers & previous_kmers) > len(kmers) / 4:
            model_ends.add(start)
            previous_kmers = set()
        previous_kmers |= kmers
    return model_ends


def _get_column(lines: np.ndarray, start: int, end: int) -> np.ndarray:
    return lines[:, start:end].view(f"S{end - start}")[:, 0].copy()


def _read_atoms(lines: np.ndarray, lengths: np.ndarray, molecule_indices: np.ndarray, is_experimental: bool) -> Atoms:
    def describe_row(row: int) -> str:
        return repr(lines[row, :66].tobytes().rstrip().decode("ascii", "replace"))

    lines, lengths, long_chain_ids = _remove_long_chain_ids(lines, lengths)
    if lengths[-1] < _COORDINATES_END:
        raise InputError(f"an atom line is truncated: {describe_row(-1)}")
    coordinates, numbers = parse_decimals(lines, 30, 8, 3), parse_decimals(lines, 22, 4, 1)[:, 0]
    coordinates[lengths < _COORDINATES_END] = np.nan
    labels = np.column_stack([lines[:, start : start + 4].view(np.uint32) for start in (12, 17)]).view(np.uint8)
    chains = _get_column(lines, 21, 22)
    if (has_two_letters := _has_two_letter_chain(lines, numbers)).any():
        labels[has_two_letters, -1] = _SPACE
        chains = np.where(has_two_letters, _get_column(lines, 20, 22), chains)
    if long_chain_ids is not None:
        chains = np.where(long_chain_ids == b"", chains, long_chain_ids)
    segments = _get_column(lines, 72, 76)
    changes = segments[1:].view(np.uint32) != segments[:-1].view(np.uint32)
    # Some programs fill these columns with unrelated numbers, which change within a residue.
    if changes.any() and (numbers[1:] == numbers[:-1])[changes].mean() < 0.5:
        molecule_indices = molecule_indices + np.cumulative_sum(changes, include_initial=True)
    else:
        segments = np.zeros(len(lines), "S1")

    def read_extra_columns() -> ExtraColumns:
        return ExtraColumns(
            _get_column(labels, 4, 8), _get_column(lines, 76, 78), parse_decimals(lines, 54, 6, 1)[:, 0]
        )

    return Atoms(
        labels=labels.view("S8")[:, 0],
        altlocs=_get_column(lines, 16, 17),
        chain_ids=chains,
        molecule_indices=molecule_indices,
        segment_ids=segments,
        residue_numbers=numbers,
        insertion_codes=_get_column(lines, 26, 27),
        hetero=lines[:, 0] == _HETATM[0],
        coordinates=coordinates,
        bfactors=parse_decimals(lines, 60, 6, 1)[:, 0],
        is_experimental=is_experimental,
        read_extra_columns=read_extra_columns,
        describe_row=describe_row,
    )


def _remove_long_chain_ids(lines: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Move back the columns that a chain id of several characters pushed to the right, as in Boltz's files.

    Returns the lines, their lengths, and each line's long id or b"". The ids are None if no line has one.
    """
    rows = np.flatnonzero(lines[:, _DECIMAL_POINTS[0]] != ord("."))
    if not len(rows):
        return lines, lengths, None
    lines, lengths, chain_ids = lines.copy(), lengths.copy(), np.zeros(len(lines), f"S{_MAX_CHAIN_ID_LENGTH}")
    for shift in range(1, _MAX_CHAIN_ID_LENGTH):
        has_points = (lines[rows][:, np.add(_DECIMAL_POINTS, shift)] == ord(".")).all(axis=1)
        shifted_rows = rows[
            has_points & (lines[rows, 20] == _SPACE) & (lines[rows, 21 : 22 + shift] != _SPACE).all(axis=1)
        ]
        ids = _get_column(lines[shifted_rows], 21, 22 + shift)
        # A residue number of five digits shifts the columns too. A chain with a long id has some under 1,000.
        is_id = np.isin(ids, ids[lines[shifted_rows, 22 + shift] == _SPACE])
        shifted_rows = shifted_rows[is_id]
        chain_ids[shifted_rows] = ids[is_id]
        lines[shifted_rows, 22:-shift], lines[shifted_rows, -shift:] = lines[shifted_rows, 22 + shift :], _SPACE
        lengths[shifted_rows] -= shift
        rows = np.setdiff1d(rows, shifted_rows, assume_unique=True)
    return lines, lengths, chain_ids


def _has_two_letter_chain(lines: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Column 21 ends a residue name or starts a chain id. It is an id if two consecutive names are unknown with it."""
    is_occupied = lines[:, 20] != _SPACE
    if not is_occupied.any():
        return is_occupied
    names, ids = _get_column(lines, 17, 21), _get_column(lines, 20, 22)
    unique_names, inverse = np.unique(names, return_inverse=True)
    is_unknown_name = (
        is_occupied
        & ~np.array([is_known_residue_name(name.decode("ascii", "replace").strip()) for name in unique_names])[inverse]
    )
    is_consecutive = is_unknown_name[1:] & is_unknown_name[:-1] & (ids[1:] == ids[:-1]) & (numbers[1:] != numbers[:-1])
    return np.isin(ids, ids[1:][is_consecutive])


@kernel
def _extract_atom_lines(
    content: np.ndarray, lines: np.ndarray, lengths: np.ndarray
) -> tuple[int, list[tuple[int, int, int]]]:
    """Copy the atom lines to `lines`. Returns their count, and each other line's start, end and next atom row."""
    other_lines = [(0, 0, 0) for _ in range(0)]  # Numba needs the type of an empty list.
    atom_count = start = length = 0
    # Unsigned indices need no test for a negative value, which would prevent vectorisation.
    while start < len(content):
        # Most lines are as long as the previous atom line, and one vectorised loop shows that none ends earlier.
        has_control_character = start + length > len(content)
        for column in range(0 if has_control_character else length):
            has_control_character |= content[np.uintp(start + column)] < _SPACE
        stop = start if has_control_character else start + length
        while stop < len(content) and content[stop] != _NEW_LINE and content[stop] != _RETURN:
            stop += 1
        is_atom, is_hetero = stop - start >= len(_ATOM), stop - start >= len(_HETATM)
        for column in range(min(stop - start, len(_HETATM))):
            is_atom &= column >= len(_ATOM) or content[start + column] == _ATOM[column]
            is_hetero &= content[start + column] == _HETATM[column]
        if is_atom or is_hetero:
            lengths[atom_count] = length = stop - start
            for column in range(_WIDTH):
                lines[atom_count, column] = _SPACE
            for column in range(min(length, _WIDTH)):
                lines[atom_count, np.uintp(column)] = max(content[np.uintp(start + column)], np.uint8(_SPACE))
            atom_count += 1
        elif stop > start:
            other_lines.append((start, stop, atom_count))
        start = stop + 1
    return atom_count, other_lines
