"""Alignment search with HHblits, and sequence weights."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.errors import InputError
from harness.io.files import write_file
from harness.kernels import kernel
from harness.parallel import get_worker_count, run_in_parallel

_IDENTITY_THRESHOLD = 0.8
# The trRosetta server's settings. The e-value is also the QDistance paper's.
_HHBLITS_OPTIONS = "-mact 0.35 -maxfilt 100000000 -neffmax 20 -nodiff -realign_max 10000000 -maxmem 8 -n 4 -e 0.001"


def list_database_files(database: str) -> list[Path]:
    """List the files of the HH-suite database with the path prefix `database`."""
    prefix = Path(database).expanduser()
    files = sorted(path for path in prefix.parent.glob("*.ff*") if path.name.startswith(f"{prefix.name}_"))
    if not files:
        raise InputError(f"{database} is not an HH-suite database: there is no {prefix.name}_cs219.ffdata")
    return files


def run_hhblits(sequence: str, database: str) -> bytes:
    """Search `database` for `sequence`, and return the alignment in a3m format."""
    if not shutil.which("hhblits"):
        raise InputError("hhblits is not installed; it comes with HH-suite (Debian: apt install hhsuite)")
    with TemporaryDirectory() as directory:
        query_path, output_path = Path(directory, "query.fasta"), Path(directory, "alignment.a3m")
        write_file(query_path, f">query\n{sequence}\n")
        file_options = ["-i", query_path, "-oa3m", output_path, "-d", Path(database).expanduser().resolve()]
        command = ["hhblits", *map(str, file_options), "-cpu", str(get_worker_count()), *_HHBLITS_OPTIONS.split()]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if process.returncode or not output_path.exists():
            raise InputError(f"hhblits failed: {' '.join(process.stderr.split())[-200:]}")
        return output_path.read_bytes()


def compute_sequence_weights(msa: np.ndarray) -> np.ndarray:
    """Compute (rows,) weights: 1 / the number of rows with over 80% identity. Their sum is the depth, Neff.

    >>> compute_sequence_weights(np.array([[0, 1, 2], [0, 1, 2], [3, 3, 3]], np.uint8)).tolist()
    [0.5, 0.5, 1.0]
    """
    similar_counts = np.empty(len(msa), np.int64)
    rows = np.require(msa, np.uint8, ["C", "W"])
    run_in_parallel(
        lambda start, stop: _count_similar_rows(rows, start, stop, similar_counts),
        len(rows),
        64,
        "computing sequence weights",
    )
    return 1 / similar_counts


@kernel
def _count_similar_rows(msa: np.ndarray, start: int, stop: int, similar_counts: np.ndarray) -> None:
    similar_counts[start:stop] = 0
    # The outer loop is over all rows, so that each is fetched from memory once for the whole chunk.
    for other_row in range(len(msa)):
        for row in range(start, stop):
            match_count = np.uint16(0)
            for column in range(msa.shape[1]):
                match_count = np.uint16(match_count + np.uint16(msa[row, column] == msa[other_row, column]))
            similar_counts[row] += match_count > _IDENTITY_THRESHOLD * msa.shape[1]
