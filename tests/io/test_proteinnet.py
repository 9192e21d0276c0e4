import gzip
import io

import numpy as np
import pytest

from harness.errors import InputError
from harness.io.proteinnet import format_record, parse_record, split_records
from harness.io.tertiary import read_tertiary, write_tertiary
from tests.support.data import make_memory_file

RECORD = """[ID]
TBM-hard#T0001
[PRIMARY]
ACD
[RAMA]
1 2 3
[TERTIARY]
999 999 999 100. 200 300 0 500 0
1 1 1 1 1 1 0 1 0
1 1 1 1 1 1 0 1 0
[MASK]
-++"""


def parse_records(content):
    return [parse_record(raw) for raw in split_records(io.BytesIO(content))]


def test_masks_zeros_and_picometres():
    first, second = parse_records(f"{RECORD}\n\n{RECORD.replace('TBM-hard', '30')}".replace("\n", "\r\n").encode())
    assert (first.category, first.split, second.split) == ("TBM-hard", "testing", "validation")
    np.testing.assert_array_equal(first.native.coordinates[:, :3, 0], [[np.nan] * 3, [1, 2, 3], [np.nan, 5, np.nan]])


@pytest.mark.parametrize("size", [-7, -30, -1])
def test_a_truncated_record_is_refused(size):
    with pytest.raises(InputError):
        parse_records(RECORD.encode()[:size])


def test_records_are_not_lost_between_blocks():
    assert sum(1 for _ in split_records(io.BytesIO(f"{RECORD}\n\n".encode() * 70_000))) == 70_000


def test_text_and_tfrecord_agree(shared):
    binary = (shared / "proteinnet/T0366.tfrecord").read_bytes()
    (text_record,), (binary_record,) = (
        parse_records(gzip.decompress((shared / "proteinnet/T0366.txt.gz").read_bytes())),
        parse_records(binary),
    )
    assert (text_record.id, text_record.sequence) == (binary_record.id, binary_record.sequence)
    np.testing.assert_allclose(text_record.native.coordinates, binary_record.native.coordinates, atol=1e-3)
    np.testing.assert_allclose(text_record.profile[:, :20], binary_record.profile[:, :20], atol=1e-6)
    for corrupt_content in (binary[:-9], binary[:500] + b"!" + binary[501:]):
        with pytest.raises(InputError, match="corrupt or truncated"):
            parse_records(corrupt_content)


def test_rgn_files_keep_their_first_atom_and_may_lack_edge_residues(native):
    backbone = native.coordinates[:, :3] - native.coordinates[0, 0]
    structure = read_tertiary(make_memory_file(write_tertiary(backbone[:-2])), native.sequence)
    np.testing.assert_allclose(structure.coordinates[:-2, :3], backbone[:-2], atol=1e-4)
    assert structure.present.sum() == 97
    trace = read_tertiary(make_memory_file(write_tertiary(backbone[:, 1])), native.sequence)
    np.testing.assert_allclose(trace.coordinates[:, 1], backbone[:, 1], atol=1e-4)
    for invalid_coordinates, message in ((backbone[:50], "50 residues"), (backbone / 100, "picometres")):
        with pytest.raises(InputError, match=message):
            read_tertiary(make_memory_file(write_tertiary(invalid_coordinates)), native.sequence)


def test_a_formatted_record_parses_to_the_same_values(shared):
    (expected,) = parse_records(gzip.decompress((shared / "proteinnet/T0366.txt.gz").read_bytes()))
    (actual,) = parse_records(format_record(expected).encode())
    assert (actual.id, actual.sequence) == (expected.id, expected.sequence)
    np.testing.assert_allclose(actual.profile, expected.profile, atol=5e-5)
    np.testing.assert_allclose(actual.native.coordinates, expected.native.coordinates, atol=1e-3)
