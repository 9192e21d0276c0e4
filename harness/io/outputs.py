"""Overwrite protection for outputs: a file is replaced or deleted only if this program wrote it.

A manifest lists the name and checksum of each file written to a directory. A file modified since is protected too.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InputError
from harness.io.files import DiskFile, translate_write_errors, write_file
from harness.progress import log
from harness.resources import get_cache_directory

OUTPUT_MANIFEST = ".harness-files"
Content = str | bytes
_SILENT_WAIT_SECONDS = 2


def _get_file_id(path: Path) -> tuple[int, int]:
    """Get the device and inode, which all links to one file share."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _get_file_ids(paths: Iterable[Path]) -> set[tuple[int, int]]:
    return {_get_file_id(path) for path in paths if path.exists()}


def validate_output_path(path: Path, inputs: Iterable[Path]) -> Path:
    """Validate and expand an output path that the user specified. It may be replaced, unless it is also an input."""
    path = path.expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a directory; the output must be a file")
    if path.exists() and _get_file_id(path) in _get_file_ids(inputs):
        raise InputError(f"the output would overwrite the input {path}")
    return path


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Wait until no other process or thread writes to `directory`. The lock is reentrant, and ends with its process."""
    from filelock import FileLock, Timeout

    directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(directory.resolve() / f"{OUTPUT_MANIFEST}.lock", is_singleton=True)
    try:
        lock.acquire(_SILENT_WAIT_SECONDS)
    except Timeout:
        log.info(f"waiting for another run to finish writing to {directory}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class OutputDirectory:
    """An output directory. Files are named by their relative paths, with forward slashes.

    The manifest is read once. If two commands may write to one directory, create and use this under `lock_directory`.
    """

    def __init__(
        self,
        root: Path,
        inputs: Iterable[Path] = (),
        legacy_files: Iterable[Path] = (),
        is_user_directory: bool = False,
    ) -> None:
        """Load the manifest. `legacy_files` are files that a release without manifests wrote here.

        With `is_user_directory`, `root` gets only the requested files, and the manifest is in the user's cache.
        """
        self.root, self._input_ids = root.expanduser(), _get_file_ids(inputs)
        self._manifest_path = self.root / OUTPUT_MANIFEST
        if is_user_directory:
            self._manifest_path = (
                get_cache_directory() / "ledgers" / hashlib.sha256(os.fsencode(self.root.resolve())).hexdigest()
            )
        self._checksums_by_name: dict[str, set[str]] = {}
        self._is_appendable = False
        if self._manifest_path.exists():
            # A full disk may have truncated the last line.
            *lines, unterminated_line = self._manifest_path.read_text("ascii", "replace").split("\n")
            self._is_appendable = not unterminated_line
            for line in lines:
                checksum, _, name = line.partition(" ")
                if name.startswith('"') and name.endswith('"'):
                    self._checksums_by_name.setdefault(json.loads(name), set()).add(checksum)
        else:
            for path in filter(Path.is_file, legacy_files):
                self._checksums_by_name[path.relative_to(self.root).as_posix()] = {DiskFile(path).compute_checksum()}

    def is_managed_file(self, name: str) -> bool:
        """Check whether this program wrote the file `name`, and it is unmodified."""
        path = self.root / name
        # The manifest of a copied directory is untrusted, so its entries for files outside `root` are ignored.
        is_inside = not path.is_symlink() and not Path(name).anchor and ".." not in Path(name).parts
        return (
            is_inside and path.is_file() and DiskFile(path).compute_checksum() in self._checksums_by_name.get(name, ())
        )

    def check_writable(self, names: Iterable[str]) -> None:
        """Raise if writing one of `names` would overwrite an input or an unmanaged file."""
        for name in names:
            path = self.root / name
            if path.exists() and _get_file_id(path) in self._input_ids:
                raise InputError(f"writing {path} would overwrite an input; choose another directory")
            if os.path.lexists(path) and not self.is_managed_file(name):
                raise InputError(
                    f"writing {path} would overwrite a file that harness did not write, or that was changed since; "
                    "move it, or choose another directory"
                )

    def find_changed_files(self, files: Mapping[str, Content]) -> dict[str, bytes]:
        """Find the files whose content differs from that on disk, and return them encoded."""
        encoded_files = {
            name: content.encode() if isinstance(content, str) else content for name, content in files.items()
        }
        return {
            name: content
            for name, content in encoded_files.items()
            if not (self.root / name).is_file() or (self.root / name).read_bytes() != content
        }

    def write(self, files: Mapping[str, Content]) -> None:
        """Write all changed `files`, or none if any of them is protected."""
        changed_files = self.find_changed_files(files)
        self.check_writable(changed_files)
        if changed_files and not (self._is_appendable and self._manifest_path.exists()):
            self._rewrite_manifest()
        for name, content in changed_files.items():
            checksum = hashlib.sha256(content).hexdigest()
            # The entry is written first, so that a killed command leaves no file that the manifest lacks.
            with (
                translate_write_errors(self._manifest_path),
                self._manifest_path.open("a", encoding="ascii", newline="\n") as manifest,
            ):
                manifest.write(_format_manifest_line(name, checksum))
            write_file(self.root / name, content)
            self._checksums_by_name[name] = {checksum}

    def remove_outdated_files(self, is_outdated: Callable[[str], bool]) -> None:
        """Delete the unmodified managed files for which `is_outdated` is true."""
        for name in list(filter(is_outdated, self._checksums_by_name)):
            if self.is_managed_file(name) and _get_file_id(self.root / name) not in self._input_ids:
                (self.root / name).unlink()
            del self._checksums_by_name[name]
        self._rewrite_manifest()

    def _rewrite_manifest(self) -> None:
        lines = (
            _format_manifest_line(name, checksum)
            for name in sorted(self._checksums_by_name)
            for checksum in sorted(self._checksums_by_name[name])
        )
        write_file(self._manifest_path, "".join(lines))
        self._is_appendable = True


def _format_manifest_line(name: str, checksum: str) -> str:
    return f"{checksum} {json.dumps(name)}\n"
