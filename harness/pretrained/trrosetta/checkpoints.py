"""trRosetta's official TensorFlow checkpoints, converted once to plain arrays."""

import hashlib
import io
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from harness.errors import InputError, prefix_errors
from harness.io.files import (
    DiskFile,
    escape_file_name,
    is_archive,
    iter_archive_members,
    list_files_recursively,
    write_file,
)
from harness.progress import log
from harness.resources import get_cache_directory

_VARIABLE_PATTERN = re.compile(r"conv2d(_\d+)?/(kernel|bias)|InstanceNorm(_\d+)?/(gamma|beta)")
_VARIABLE_COUNT = 2 * 128 + 2 * 123
_READER_SCRIPT = """
import re, sys, numpy, tensorflow
pattern, output_directory, *checkpoints = sys.argv[1:]
for index, checkpoint in enumerate(checkpoints):
    reader = tensorflow.train.load_checkpoint(checkpoint)
    names = [name for name in reader.get_variable_to_shape_map() if re.fullmatch(pattern, name)]
    numpy.savez(f"{output_directory}/{index}.npz", **{name: reader.get_tensor(name) for name in names})
"""


def load_checkpoints(path: Path) -> list[dict[str, np.ndarray]]:
    """Load the networks from a directory or archive of checkpoints, or from a directory of converted `.npz` files."""
    with prefix_errors(path):
        directory = path if path.is_dir() and any(path.glob("*.npz")) else _convert_checkpoints(path)
        networks = []
        for file in sorted(directory.glob("*.npz")):
            with np.load(file, allow_pickle=False) as arrays:
                networks.append(_validate_variables(dict(arrays), file.name))
    return networks


def _validate_variables(arrays: dict[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    if sum(bool(_VARIABLE_PATTERN.fullmatch(key)) for key in arrays) != _VARIABLE_COUNT:
        raise InputError(f"{name} does not contain the {_VARIABLE_COUNT} variables of a trRosetta network")
    return arrays


def _convert_checkpoints(path: Path) -> Path:
    key = hashlib.sha256(
        " ".join(file.compute_checksum() for file in list_files_recursively(path)).encode()
    ).hexdigest()[:16]
    directory = get_cache_directory() / "trrosetta" / key
    if not (directory / "done").exists():
        with TemporaryDirectory() as temporary_directory:
            # TensorFlow reads only from disk. Members are extracted under sanitised base names.
            if is_archive(path.name):
                for member in iter_archive_members(DiskFile(path)):
                    write_file(
                        Path(temporary_directory, escape_file_name(PurePosixPath(member.name).name)), member.content
                    )
            index_paths = sorted((path if path.is_dir() else Path(temporary_directory)).rglob("*.index"))
            if not index_paths:
                raise InputError("it contains no TensorFlow checkpoint, such as model.xaa.index")
            for index_path, arrays in zip(index_paths, _read_checkpoints(index_paths), strict=True):
                np.savez(content := io.BytesIO(), allow_pickle=False, **_validate_variables(arrays, index_path.name))
                write_file(directory / f"{index_path.stem}.npz", content.getvalue())
        write_file(directory / "done", b"")
        log.info(f"converted {len(index_paths)} trRosetta network(s) into {directory}, which needs no TensorFlow")
    return directory


def _read_checkpoints(index_paths: Sequence[Path]) -> Iterator[dict[str, np.ndarray]]:
    """Read in a subprocess: TensorFlow redefines the protobuf messages of the TFRecord library."""
    if not find_spec("tensorflow"):
        raise InputError("converting the checkpoints needs TensorFlow, once: pip install '.[tensorflow]'")
    with TemporaryDirectory() as output_directory:
        prefixes = [str(path.with_suffix("")) for path in index_paths]
        command = [sys.executable, "-P", "-c", _READER_SCRIPT, _VARIABLE_PATTERN.pattern, output_directory, *prefixes]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace")
        output_paths = [Path(output_directory, f"{index}.npz") for index in range(len(index_paths))]
        if process.returncode:
            failed_path = index_paths[sum(map(Path.exists, output_paths[:-1]))]
            reason = process.stderr.strip().rpartition("\n")[2]
            raise InputError(f"{failed_path.name} is damaged, or TensorFlow cannot run ({reason[:200]})")
        for output_path in output_paths:
            with np.load(output_path, allow_pickle=False) as archive:
                yield dict(archive)
