"""Decoding of BinaryCIF: MessagePack tables whose columns each passed through a chain of encodings."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from harness import limits
from harness.errors import InputError

type Category = dict[str, list[str | None]]

_DTYPES = {1: "<i1", 2: "<i2", 3: "<i4", 4: "<u1", 5: "<u2", 6: "<u4", 32: "<f4", 33: "<f8"}


def read_binary_cif(content: bytes) -> Iterator[tuple[int, str, Category]]:
    """Yield the block index, name (such as `_atom_site`) and columns of each category. An absent value is None."""
    try:
        for block_index, block in enumerate(msgspec.msgpack.decode(content)["dataBlocks"]):
            for category in block["categories"]:
                limits.ATOMS.check_value(row_count := category["rowCount"])
                columns = {column["name"]: _decode_column(column, row_count) for column in category["columns"]}
                yield block_index, "_" + category["name"].removeprefix("_"), columns
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"not valid BinaryCIF, or truncated ({type(error).__name__}: {error})") from None


def _decode_column(column: dict[str, Any], row_count: int) -> list[str | None]:
    values = _decode_array(column["data"]["data"], column["data"]["encoding"])
    if len(values) != row_count:
        raise ValueError(f"column {column['name']} has {len(values)} rows; expected rowCount={row_count}")
    cells = values if values.dtype == object else values.astype(str).astype(object)
    if mask := column.get("mask"):
        cells[_decode_array(mask["data"], mask["encoding"]) != 0] = None
    return cells.tolist()


def _decode_array(data: Any, encodings: list[dict[str, Any]]) -> np.ndarray:
    for encoding in reversed(encodings):
        data = _invert_encoding(data, encoding)
    return data


def _invert_encoding(data: Any, encoding: dict[str, Any]) -> np.ndarray:
    match encoding["kind"]:
        case "ByteArray":
            return np.frombuffer(data, _DTYPES[encoding["type"]])
        case "IntegerPacking":
            return _unpack_integers(data)
        case "StringArray":
            text = encoding["stringData"]
            offsets = _decode_array(encoding["offsets"], encoding["offsetEncoding"]).tolist()
            # The last element serves the index -1, which marks an absent value.
            strings = np.array([*(text[start:end] or None for start, end in pairwise(offsets)), None], object)
            return strings[_decode_array(data, encoding["dataEncoding"])]
        case "FixedPoint":
            values = data / encoding["factor"]
        case "IntervalQuantization":
            values = encoding["min"] + data * ((encoding["max"] - encoding["min"]) / (encoding["numSteps"] - 1))
        case "RunLength":
            limits.ATOMS.check_value(data[1::2].sum(dtype=float))
            values = np.repeat(data[::2], data[1::2])
        case "Delta":
            values = encoding["origin"] + data.cumsum(dtype=np.int64)
        case kind:
            raise ValueError(f"unknown encoding {kind!r}")
    return values.astype(_DTYPES[encoding["srcType"]])


def _unpack_integers(packed: np.ndarray) -> np.ndarray:
    """Add each run of saturated elements to the element that follows it."""
    bounds = np.iinfo(packed.dtype)
    is_last = packed != bounds.max
    if bounds.min < 0:
        is_last &= packed != bounds.min
    return np.diff(packed.cumsum(dtype=np.int64)[is_last], prepend=0)
