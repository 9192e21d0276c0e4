"""ProteinNet records, as text and as TFRecord. Files are streamed, one record in memory at a time."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.io.fasta import clean_sequence
from harness.io.numbers import read_rows
from harness.protein.chemistry import CA, PROTEIN_SLOT_COUNT, UNKNOWN, decode_sequence
from harness.protein.structure import Structure

PICOMETRES_PER_ANGSTROM = 100
_ID = b"[ID]"
_SECONDARY_ALPHABET = "LHBEGITS"
_FRAME = struct.Struct("<Q4s")
_MAX_RECORD_BYTES = 100_000_000
_SECTION = re.compile(rb"\[([A-Z_]+)\]")


@dataclass(frozen=True)
class Record:
    """One ProteinNet entry."""

    id: str
    sequence: str
    profile: np.ndarray | None  # (L, K): 20 frequencies, then information content; K is 20, 21 or 42
    secondary: str | None
    mask: np.ndarray | None  # (L,) bool, as in the file
    native: Structure | None

    @property
    def category(self) -> str | None:
        """TBM, FM or TBM-hard in a test set; the sequence identity in a validation set."""
        return self.id.partition("#")[0] if "#" in self.id else None

    @property
    def split(self) -> str:
        return "training" if self.category is None else "validation" if self.category.isdigit() else "testing"


def split_records(stream: IO[bytes]) -> Iterator[bytes]:
    """Split a text or TFRecord stream into unparsed records, for `parse_record`."""
    start = stream.read(_FRAME.size)
    if b"\0" in start:
        return _split_tfrecords(start, stream)
    return _split_text_records(start.removeprefix(b"\xef\xbb\xbf"), stream)


def _split_text_records(buffer: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    buffer = (buffer + stream.read(1 << 16)).lstrip()
    if not buffer.startswith(_ID):
        raise InputError("not ProteinNet: a record starts with [ID]")
    while True:
        *complete_records, partial_record = buffer[len(_ID) :].split(_ID)
        yield from (_ID + record for record in complete_records)
        if len(partial_record) > _MAX_RECORD_BYTES:
            raise InputError(f"a record is over {_MAX_RECORD_BYTES:,} bytes")
        buffer = _ID + partial_record + (block := stream.read(1 << 22))
        if not block:
            yield buffer
            return


def _split_tfrecords(header: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    # The library's own iterator needs a path and skips the checksums; these files may be inside archives.
    from tfrecord.writer import TFRecordWriter

    while header:
        if len(header) < _FRAME.size or _FRAME.unpack(header)[1] != TFRecordWriter.masked_crc(header[:8]):
            raise InputError("not ProteinNet text, and corrupt or truncated if it is a TFRecord file")
        payload = stream.read(min(_FRAME.unpack(header)[0], _MAX_RECORD_BYTES))
        if stream.read(4) != TFRecordWriter.masked_crc(payload):
            raise InputError("a TFRecord is corrupt or truncated")
        yield payload
        header = stream.read(_FRAME.size)


def parse_record_id(raw_record: bytes) -> str:
    """Parse only the id of a record from `split_records`."""
    if raw_record.startswith(_ID):
        return b"".join(raw_record[len(_ID) : 1000].split()[:1]).decode(errors="replace")
    return b"".join(_parse_example(raw_record).context.feature["id"].bytes_list.value).decode(errors="replace")


def parse_record(raw_record: bytes) -> Record:
    """Parse a record from `split_records`. Coordinates are converted to Å."""
    return _parse_text_record(raw_record) if raw_record.startswith(_ID) else _parse_tfrecord(raw_record)


def _parse_text_record(raw_record: bytes) -> Record:
    sections: dict[bytes, list[bytes]] = {}
    lines: list[bytes] = []
    for line in raw_record.splitlines():
        if header := _SECTION.match(line):
            lines = sections[header.group(1)] = []
        elif line.strip():
            lines.append(line)
    text = {name: b"".join(sections.get(name, [])).decode(errors="replace").strip() for name in _TEXT_SECTIONS}
    if set(text[b"MASK"]) - set("+-"):
        raise InputError("the mask holds characters other than + and -")
    return _build_record(
        parse_record_id(raw_record),
        clean_sequence(text[b"PRIMARY"]),
        read_rows(sections[b"EVOLUTIONARY"]).T if b"EVOLUTIONARY" in sections else None,
        text[b"SECONDARY"] or None,
        np.frombuffer(text[b"MASK"].encode(), "S1") == b"+" if b"MASK" in sections else None,
        read_rows(sections[b"TERTIARY"]).T if b"TERTIARY" in sections else None,
    )


_TEXT_SECTIONS = (b"PRIMARY", b"SECONDARY", b"MASK")


def format_record(record: Record) -> str:
    """Format `record` as ProteinNet text, with coordinates in pm."""

    def format_rows(rows: np.ndarray, number_format: str) -> str:
        return "\n".join("\t".join([number_format] * len(row)) % tuple(row) for row in rows.tolist())

    sections = {"ID": record.id, "PRIMARY": record.sequence}
    if record.profile is not None:
        sections["EVOLUTIONARY"] = format_rows(record.profile.T, "%.4g")
    if record.secondary is not None:
        sections["SECONDARY"] = record.secondary
    if record.native is not None:
        backbone = np.nan_to_num(record.native.coordinates[:, :3]).reshape(-1, 3)
        sections["TERTIARY"] = format_rows(PICOMETRES_PER_ANGSTROM * backbone.T, "%.1f")
        sections["MASK"] = "".join(np.where(record.native.present, "+", "-"))
    return "".join(f"[{name}]\n{text}\n" for name, text in sections.items()) + "\n"


def _parse_example(raw_record: bytes) -> Any:
    from google.protobuf.message import DecodeError
    from tfrecord.example_pb2 import SequenceExample

    try:
        return SequenceExample.FromString(raw_record)
    except DecodeError:
        raise InputError("a TFRecord does not hold a SequenceExample") from None


def _parse_tfrecord(raw_record: bytes) -> Record:
    feature_lists = _parse_example(raw_record).feature_lists.feature_list

    def read_feature(name: str, kind: str) -> np.ndarray | None:
        if name not in feature_lists or not feature_lists[name].feature:
            return None
        values = [getattr(feature, kind).value[:] for feature in feature_lists[name].feature]
        if len(set(map(len, values))) > 1 or not values[0]:
            raise InputError(f"the rows of {name} are empty or differ in length")
        return np.array(values)

    primary, secondary, mask = (
        read_feature("primary", "int64_list"),
        read_feature("secondary", "int64_list"),
        read_feature("mask", "float_list"),
    )
    if primary is None:
        raise InputError("a record has no sequence")
    return _build_record(
        parse_record_id(raw_record),
        decode_sequence(np.where((primary[:, 0] >= 0) & (primary[:, 0] < UNKNOWN), primary[:, 0], UNKNOWN)),
        read_feature("evolutionary", "float_list"),
        None if secondary is None else "".join(np.take(list(_SECONDARY_ALPHABET), secondary[:, 0], mode="clip")),
        None if mask is None else mask[:, 0] > 0,
        read_feature("tertiary", "float_list"),
    )


def _build_record(
    name: str,
    sequence: str,
    profile: np.ndarray | None,
    secondary: str | None,
    mask: np.ndarray | None,
    tertiary: np.ndarray | None,
) -> Record:
    length = len(sequence)
    limits.CHAIN_LENGTH.check_value(length)
    for section, values in (("profile", profile), ("secondary structure", secondary), ("mask", mask)):
        if values is not None and len(values) != length:
            raise InputError(f"its {section} has {len(values)} residues, and its sequence {length}")
    native = None
    if tertiary is not None:
        if tertiary.shape != (3 * length, 3) or mask is None:
            raise InputError("its coordinates or its mask are incomplete; is the file truncated?")
        backbone = tertiary.reshape(length, 3, 3)
        # An atom at the origin is absent even where the mask says otherwise, as in CA-only entries.
        is_present = backbone.any(axis=2) & mask[:, None]
        is_present &= is_present[:, CA, None]
        coordinates = np.full((length, PROTEIN_SLOT_COUNT, 3), np.nan, np.float32)
        coordinates[:, :3] = np.where(is_present[..., None], backbone / PICOMETRES_PER_ANGSTROM, np.nan)
        native = Structure(sequence, coordinates, np.full(length, np.nan, np.float32)) if is_present.any() else None
    return Record(name, sequence, None if profile is None else profile.astype(np.float32), secondary, mask, native)
