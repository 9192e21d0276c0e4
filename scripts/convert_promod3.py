"""Convert ProMod3's chains to training data for RGN: `python convert_promod3.py structure_db.dat DIRECTORY`.

Writes backbones-training.txt and backbones-validation.txt in ProteinNet's text format. Every 80th chain of at most
300 residues is for validation.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import entropy

from harness.io import promod3
from harness.io.files import DiskFile
from harness.io.proteinnet import Record, format_record

MAX_LENGTH, VALIDATION_STRIDE = 300, 80


def add_information_content(record: Record) -> Record:
    """Append ProteinNet's 21st profile row: 1 − entropy, in units of the maximum entropy."""
    assert record.profile is not None
    return replace(record, profile=np.column_stack([record.profile, 1 - entropy(record.profile, base=20, axis=1)]))


def write_splits(records: Iterable[Record], output_directory: Path) -> None:
    """Write the training and validation files."""
    output_directory.mkdir(parents=True, exist_ok=True)
    with (
        (output_directory / "backbones-training.txt").open("w") as training,
        (output_directory / "backbones-validation.txt").open("w") as validation,
    ):
        for index, record in enumerate(record for record in records if len(record.sequence) <= MAX_LENGTH):
            stream = training if index % VALIDATION_STRIDE else validation
            stream.write(format_record(add_information_content(record)))


if __name__ == "__main__":
    write_splits(promod3.read_records(DiskFile(Path(sys.argv[1]))), Path(sys.argv[2]))
