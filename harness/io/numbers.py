"""Long rows of numbers, parsed by Arrow, which is several times faster than Python and releases the GIL."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import InputError

# Looked up once: the wrappers' overhead would be half the time for a short chain.
_SPLIT, _CAST = pc.get_function("ascii_split_whitespace"), pc.get_function("cast")
_FLOAT_CAST_OPTIONS = pc.CastOptions(pa.float64())


def read_rows(lines: list[bytes]) -> np.ndarray:
    """Parse lines with equally many numbers into (rows, columns) float64.

    >>> read_rows([b"1.\t2e1", b" 3 -4 "]).tolist()
    [[1.0, 20.0], [3.0, -4.0]]
    """
    try:
        tokens = _SPLIT.call([pa.array([line.strip() for line in lines], pa.string())])
        values = _CAST.call([tokens.values], _FLOAT_CAST_OPTIONS).to_numpy()
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise InputError(f"not a row of numbers ({str(error)[:80]})") from None
    if not lines or any(len(row) * len(lines) != len(values) for row in tokens):
        raise InputError("rows of numbers differ in length, or are missing; is the file truncated?")
    if not np.isfinite(values).all():
        raise InputError("a value is not a number")
    return values.reshape(len(lines), -1)
