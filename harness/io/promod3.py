"""ProMod3's database of backbones, `structure_db.dat`, which Debian ships in promod3-data."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.io.files import File
from harness.io.proteinnet import Record
from harness.protein.chemistry import PROTEIN_SLOT_COUNT
from harness.protein.structure import Structure

FILE_NAME = "structure_db.dat"
_HEADER_BYTES, _ANGSTROMS_PER_UNIT, _FREQUENCY_PER_UNIT = 77, 0.01, 1e-4
_SKIPPED_RECORD_SIZES = (4, 2, 2, 1)
"""Bytes per residue of the arrays between the coordinates and the sequence profiles."""


def read_records(file: File) -> Iterator[Record]:
    """Yield each gapless chain, with its N, CA, C and O atoms in Å and its (L, 20) sequence profile."""
    with file.open() as stream:

        def read_values(struct_format: str) -> tuple[Any, ...]:
            return struct.unpack(f"<{struct_format}", stream.read(struct.calcsize(f"<{struct_format}")))

        def read_string(struct_format: str) -> str:
            return stream.read(read_values(struct_format)[0]).decode("ascii")

        try:
            stream.read(_HEADER_BYTES)
            chains = [(read_string("I") + read_string("I"), read_values("IHHfff")) for _ in range(read_values("Q")[0])]
            letters = read_string("Q")
            quantized_coordinates = np.frombuffer(stream.read(24 * read_values("Q")[0]), "<u2").reshape(-1, 4, 3)
            for record_size in _SKIPPED_RECORD_SIZES:
                stream.read(record_size * read_values("Q")[0])
            quantized_profiles = np.frombuffer(stream.read(40 * read_values("Q")[0]), "<i2").reshape(-1, 20)
        except struct.error, ValueError, MemoryError, OverflowError:
            raise InputError("not ProMod3's structure database") from None
    for name, (start, size, _, *shift) in chains:
        coordinates = np.full((size, PROTEIN_SLOT_COUNT, 3), np.nan, np.float32)
        coordinates[:, :4] = _ANGSTROMS_PER_UNIT * quantized_coordinates[start : start + size] + shift
        sequence, profile = letters[start : start + size], quantized_profiles[start : start + size]
        native = Structure(sequence, coordinates, np.full(size, np.nan, np.float32))
        yield Record(name, sequence, np.float32(_FREQUENCY_PER_UNIT) * profile, None, np.ones(size, bool), native)
