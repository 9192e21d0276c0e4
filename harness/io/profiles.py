"""Secondary structure and burial as PSIPRED, SCRATCH and SPIDER3 predict them."""

from pathlib import PurePosixPath

import numpy as np

from harness.errors import InputError
from harness.io.files import File, get_base_name, read_text
from harness.protein.chemistry import MAX_AREAS, UNKNOWN, encode_sequence
from harness.protein.pool import BURIAL_THRESHOLD, Profile

SUFFIXES = (".ss2", ".ss", ".acc", ".acc20", ".solv", ".spd3", ".spd33")
_STATES = {**dict.fromkeys("CLTS-", 0), **dict.fromkeys("HGI", 1), **dict.fromkeys("EB", 2)}
_BURIED = {"e": False, "-": True, "b": True}


def read_profile(file: File, sequence: str) -> Profile:
    """Read a prediction for `sequence`. The file's suffix selects the format."""
    suffix = PurePosixPath(get_base_name(file.name)).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"the file suffix must be one of {', '.join(SUFFIXES)}, got {suffix!r}")
    rows = [line.split() for line in read_text(file).splitlines() if line.strip() and line[0] not in "#>"]
    try:
        is_table = len(rows[0]) > 2 and rows[0][1].isalpha()
        profile = _parse_table(rows, suffix, sequence) if is_table else _parse_lines(rows, suffix, sequence)
    except InputError:
        raise
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(f"not a {suffix} file ({error})") from None
    for values in (profile.states, profile.buried):
        if values is not None and len(values) != len(sequence):
            raise InputError(f"it has {len(values)} residues, but the target has {len(sequence)}")
    return profile


def _parse_table(rows: list[list[str]], suffix: str, sequence: str) -> Profile:
    types, expected = encode_sequence("".join(row[1] for row in rows).upper()), encode_sequence(sequence)
    if len(types) == len(expected) and ((types != expected) & (types != UNKNOWN) & (expected != UNKNOWN)).any():
        raise InputError("its sequence is not the target's")
    if suffix == ".solv":
        return Profile(buried=np.array([float(row[2]) for row in rows]) < BURIAL_THRESHOLD)
    states = np.array([_STATES[row[2]] for row in rows])
    if suffix.startswith(".spd"):
        return Profile(states, np.array([float(row[3]) for row in rows]) < BURIAL_THRESHOLD * MAX_AREAS[types])
    return Profile(states)


def _parse_lines(rows: list[list[str]], suffix: str, sequence: str) -> Profile:
    tokens = [token for row in rows for token in row]
    if suffix == ".acc20":
        return Profile(buried=np.array(tokens, float) < 100 * BURIAL_THRESHOLD)
    # Some versions print a name and the sequence first.
    letters = "".join(tokens[tokens.index(sequence) + 1 :] if sequence in tokens[:-1] else tokens)
    if suffix == ".acc":
        return Profile(buried=np.array([_BURIED[letter] for letter in letters]))
    return Profile(np.array([_STATES[letter] for letter in letters]))
