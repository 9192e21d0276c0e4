"""A frozen benchmark: a zip file of Parquet tables, with a manifest that lists their checksums.

The file is untrusted. Only the listed tables are extracted, and nothing in the manifest is instantiated or executed.
"""

import hashlib
import json
import re
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from harness import limits
from harness.errors import InputError, prefix_errors
from harness.io.files import DiskFile, translate_read_errors, write_atomically
from harness.resources import get_cache_directory

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_TABLE_NAME = re.compile("[a-z][a-z0-9_]{0,60}")


class ChecksumMismatchError(InputError):
    """A table or the manifest does not match its checksum."""


@dataclass(frozen=True)
class Manifest:
    """The settings, provenance and table checksums of a frozen benchmark."""

    is_blind: bool
    protocol: dict[str, Any]  # the settings under `evaluate`
    folds: int
    bfactor: str | dict[str, str]
    match: str
    identity: float | None
    note: str
    parts: list[list[str]]  # the first and last target of each batch
    provenance: dict[str, Any]
    tables: dict[str, str] = field(default_factory=dict)  # name: SHA-256 of its file

    def to_json(self) -> bytes:
        """Serialize the manifest deterministically."""
        return json.dumps({"frozen_format": FORMAT_VERSION, **asdict(self)}, indent=1, sort_keys=True).encode()

    @property
    def checksum(self) -> str:
        """The SHA-256 of the manifest. It identifies the benchmark, since it covers each table's checksum."""
        return hashlib.sha256(self.to_json()).hexdigest()


def write_frozen(path: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    """Write the archive. The same tables give the same bytes."""
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        archive.comment = manifest.checksum.encode()
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.to_json(), zipfile.ZIP_DEFLATED)
        for name, file in sorted(files.items()):
            with (
                file.open("rb") as source,
                archive.open(zipfile.ZipInfo(f"{name}.parquet"), "w", force_zip64=True) as destination,
            ):
                shutil.copyfileobj(source, destination)


def is_frozen(path: Path) -> bool:
    """Check whether `path` is a zip file with a manifest and a models table."""
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    with translate_read_errors(), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist() and "models.parquet" in archive.namelist()


def read_manifest(path: Path) -> Manifest:
    """Read and validate the manifest. Raises `ChecksumMismatchError` if it does not match the archive's checksum."""
    with prefix_errors(path), translate_read_errors():
        if not is_frozen(path):
            raise InputError("not a file from `harness freeze`, or truncated")
        with zipfile.ZipFile(path) as archive:
            limits.FILE_BYTES.check_value(archive.getinfo(MANIFEST).file_size)
            fields, stored_checksum = json.loads(archive.read(MANIFEST)), archive.comment.decode("ascii", "replace")
        try:
            if fields.pop("frozen_format") > FORMAT_VERSION:
                raise InputError("it was frozen by a later release; upgrade")
            manifest = Manifest(**fields)
            is_valid = all(map(_TABLE_NAME.fullmatch, manifest.tables.keys())) and isinstance(manifest.protocol, dict)
            is_valid &= all(len(part) == 2 and all(isinstance(end, str) for end in part) for part in manifest.parts)
        except KeyError, TypeError, AttributeError:
            is_valid = False
        if not is_valid:
            raise InputError("its manifest is not one that `harness freeze` writes")
        if stored_checksum != manifest.checksum:
            raise ChecksumMismatchError("its manifest has been changed since it was frozen")
    return manifest


def extract_frozen_tables(path: Path, manifest: Manifest, directory: Path | None = None) -> dict[str, Path]:
    """Extract the tables to `directory`, or to the user's cache. Raises `ChecksumMismatchError` if one is changed."""
    directory = directory or get_cache_directory() / "frozen" / DiskFile(path).compute_checksum()[:32]
    files = {name: directory / f"{name}.parquet" for name in manifest.tables}
    with prefix_errors(path), translate_read_errors(), zipfile.ZipFile(path) as archive:
        limits.ARCHIVE_BYTES.check_value(sum(entry.file_size for entry in archive.infolist()))
        for name, file in files.items():
            if DiskFile(file).compute_checksum() != manifest.tables[name] and file.name in archive.namelist():
                with (
                    write_atomically(file) as temporary_path,
                    archive.open(file.name) as source,
                    temporary_path.open("wb") as destination,
                ):
                    shutil.copyfileobj(source, destination)
            if DiskFile(file).compute_checksum() != manifest.tables[name]:
                raise ChecksumMismatchError(f"its table {name} has been changed since it was frozen")
    return files
