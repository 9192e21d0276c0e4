"""Multiple sequence alignments: a3m, aligned FASTA, and aln (one bare row per line)."""

import string

import numpy as np

from harness.errors import InputError
from harness.io.fasta import split_records
from harness.io.files import File
from harness.protein.chemistry import UNKNOWN, encode_sequence

MAX_ROWS = 50_000
"""The limit of the trRosetta server."""
_ANNOTATIONS = ("ss_dssp", "ss_pred", "ss_conf", "sa_dssp")
_INSERTION_REMOVAL_TABLE = str.maketrans("", "", string.ascii_lowercase + ".\0 ")


def read_msa(file: File, sequence: str | None = None) -> np.ndarray:
    """Read (rows, L) residue types, with gaps as unknown. The first row is the query, and must match `sequence`."""
    records = [record for record in split_records(file) if not record[0].startswith(_ANNOTATIONS)]
    is_bare = len(records) == 1 and not records[0][0]
    lines = records[0][1] if is_bare else ["".join(parts) for _, parts in records]
    rows = [line.translate(_INSERTION_REMOVAL_TABLE) for line in lines[:MAX_ROWS]]
    if not rows or not rows[0]:
        raise InputError("the alignment is empty")
    for number, row in enumerate(rows, start=1):
        if len(row) != len(rows[0]):
            raise InputError(f"sequence {number} has {len(row)} aligned columns, and the first has {len(rows[0])}")
    msa = encode_sequence("".join(rows)).reshape(len(rows), -1)[:, [letter != "-" for letter in rows[0]]]
    target = encode_sequence(sequence) if sequence else msa[0]
    if len(target) != msa.shape[1] or ((msa[0] != target) & (msa[0] != UNKNOWN) & (target != UNKNOWN)).any():
        raise InputError("the alignment's first sequence is not the target's")
    return np.ascontiguousarray(msa)
