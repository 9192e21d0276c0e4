"""Archives that hold the files of many targets.

A compressed tar file has no random access. It is copied once into a zip file in the user's cache, so that each target
can read only its members and a later run need not decompress it again.
"""

import hashlib
import io
import re
import zipfile
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO

from harness.errors import prefix_errors
from harness.io.files import DiskFile, File, iter_archive_members, list_files_recursively, write_atomically
from harness.progress import track_progress
from harness.resources import get_cache_directory


@dataclass(frozen=True)
class BundledFile:
    """An archive member that is read from the cached zip file `bundle`."""

    name: str
    bundle: Path
    member: str
    sha256: str

    def open(self) -> IO[bytes]:
        """Open the member for binary reading."""
        return io.BytesIO(_open_bundle(self.bundle).read(self.member))

    def compute_checksum(self) -> str:
        """Return the SHA-256 digest that was recorded when the archive was indexed."""
        return self.sha256


@dataclass(frozen=True)
class RenamedFile:
    """A `File` under another name."""

    name: str
    file: File

    def open(self) -> IO[bytes]:
        """Open the underlying file for binary reading."""
        return self.file.open()

    def compute_checksum(self) -> str:
        """Return the checksum of the underlying file, which is computed once."""
        return self._checksum

    @cached_property
    def _checksum(self) -> str:
        return self.file.compute_checksum()


@lru_cache(maxsize=32)
def _open_bundle(bundle: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(bundle)


def list_archive_members(archive: DiskFile, pattern: str) -> list[File]:
    """List the members whose paths match `pattern`. `archive` may also be the directory that it was unpacked to."""
    if archive.path.is_dir():
        return [file for file in list_files_recursively(archive.path.resolve()) if re.search(pattern, file.name)]
    key = hashlib.sha256(f"{archive.compute_checksum()} {pattern}".encode()).hexdigest()[:32]
    bundle = get_cache_directory() / "bundles" / f"{key}.zip"
    if not zipfile.is_zipfile(bundle):
        with (
            prefix_errors(archive.path.name),
            write_atomically(bundle) as temporary_path,
            zipfile.ZipFile(temporary_path, "w") as zip_file,
        ):
            for index, member in enumerate(
                track_progress(iter_archive_members(archive), f"indexing {archive.path.name}")
            ):
                if re.search(pattern, member.name):
                    entry = zipfile.ZipInfo(str(index))
                    entry.comment = f"{member.compute_checksum()} {member.name}".encode()
                    zip_file.writestr(entry, member.content, zipfile.ZIP_DEFLATED, compresslevel=1)
    entries = [(entry.filename, *entry.comment.decode().split(" ", 1)) for entry in _open_bundle(bundle).infolist()]
    files = [BundledFile(f"{archive.path.name}/{name}", bundle, member, sha256) for member, sha256, name in entries]
    return sorted(files, key=lambda file: file.name)
