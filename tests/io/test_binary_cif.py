import io

import msgspec
import numpy as np
import pytest
from biotite.structure.io import pdbx

from harness.errors import InputError
from harness.io.binary_cif import read_binary_cif

INTEGERS = np.array([0, 127, 128, -128, -129, 255, 255, 255, 70_000, -70_000, 32_767, 5], np.int32)
FLOATS = np.array([1.25, -0.001, 123.456, 0], np.float32)


def encode_column(values, encodings=None, mask=None):
    column = pdbx.BinaryCIFColumn(pdbx.BinaryCIFData(values, encodings), mask)
    block, stream = pdbx.BinaryCIFBlock({"table": pdbx.BinaryCIFCategory({"value": column})}), io.BytesIO()
    pdbx.BinaryCIFFile({"block": block}).write(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("values", "encodings"),
    [
        *((INTEGERS.astype(dtype), []) for dtype in ("i1", "i2", "i4", "u1", "u2", "u4", "f4", "f8")),
        *((values, [pdbx.IntegerPackingEncoding(size)]) for values in (INTEGERS, abs(INTEGERS)) for size in (1, 2)),
        (INTEGERS, [pdbx.DeltaEncoding(), pdbx.RunLengthEncoding(), pdbx.IntegerPackingEncoding(1)]),
        (INTEGERS[1:], [pdbx.DeltaEncoding()]),
        (FLOATS, [pdbx.FixedPointEncoding(1000), pdbx.DeltaEncoding(), pdbx.IntegerPackingEncoding(2)]),
        (np.array([1, 1.5, 3], np.float32), [pdbx.IntervalQuantizationEncoding(1, 3, 5)]),
    ],
)
def test_numbers_encoded_by_biotite_are_decoded(values, encodings):
    content = encode_column(values, [*encodings, pdbx.ByteArrayEncoding()])
    assert list(read_binary_cif(content)) == [(0, "_table", {"value": values.astype(str).tolist()})]


def test_masked_and_empty_strings_are_absent():
    content = encode_column(np.array(["CA", "O5'", "", "CA", "N", "Å"]), mask=np.array([0, 0, 0, 1, 2, 0], np.uint8))
    assert next(read_binary_cif(content))[2] == {"value": ["CA", "O5'", None, None, None, "Å"]}


def encode_runs(runs, row_count, kind="RunLength"):
    data = {
        "data": np.array(runs, "<i4").tobytes(),
        "encoding": [{"kind": kind, "srcType": 3}, {"kind": "ByteArray", "type": 3}],
    }
    category = {"name": "_table", "rowCount": row_count, "columns": [{"name": "value", "data": data}]}
    return msgspec.msgpack.encode({"dataBlocks": [{"categories": [category]}]})


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (encode_runs([7, 2], 2)[:-5], "truncated"),
        (encode_runs([7, 2], 3), "column value has 2 rows; expected rowCount=3"),
        (encode_runs([7, -2], 2), "not valid BinaryCIF"),
        (encode_runs([7, 2], 2, "Huffman"), "unknown encoding 'Huffman'"),
        (encode_runs([7, 2_000_000_000], 2), "over the limit"),
    ],
    ids=["truncated", "row count", "negative run", "encoding", "huge run"],
)
def test_invalid_file_is_refused(content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        list(read_binary_cif(content))
