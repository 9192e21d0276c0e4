"""Files on disk or in memory, compressed or inside archives. This module never extracts to disk."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import posixpath
import re
import tarfile
import unicodedata
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol

from harness import limits
from harness.errors import InputError

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
COMPRESSION_SUFFIX = "|".join(map(re.escape, _DECOMPRESSORS))
ARCHIVE_SUFFIX = rf"\.(tar({COMPRESSION_SUFFIX})?|tgz|tbz2|txz|tzst|zip)$"
_ARCHIVE = re.compile(ARCHIVE_SUFFIX, re.IGNORECASE)
_READ_ERRORS = (
    OSError,
    ValueError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
    RuntimeError,
)


class WriteError(OSError):
    """A file could not be written. `filename` is its path."""


class File(Protocol):
    """A readable file on disk, in memory or in an archive."""

    @property
    def name(self) -> str:
        """The path, with forward slashes, as it is shown to users."""

    def open(self) -> IO[bytes]:
        """Open the raw bytes, without decompression."""

    def compute_checksum(self) -> str:
        """Compute the SHA-256 of the raw bytes."""


@dataclass(frozen=True)
class DiskFile:
    """A `File` on disk."""

    path: Path

    @cached_property
    def name(self) -> str:
        return normalize_file_name(self.path.as_posix())

    def open(self) -> IO[bytes]:
        return self.path.open("rb")

    def compute_checksum(self) -> str:
        try:
            with self.path.open("rb") as stream:
                digest = hashlib.sha256()
                # `hashlib.file_digest` clears a large buffer each time, which is most of the time for a small file.
                while block := stream.read(1 << 16):
                    digest.update(block)
                return digest.hexdigest()
        except OSError as error:
            # Reading the file reports the cause; the key only has to differ from a readable file's.
            return f"unreadable: {error.errno}"


@dataclass(frozen=True)
class MemoryFile:
    """A `File` whose content is in memory."""

    name: str
    content: bytes = field(repr=False)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.content)

    def compute_checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def compress_file(file: MemoryFile) -> MemoryFile:
    """Compress a file to hold it in memory, unless it is compressed already."""
    is_plain = get_base_name(file.name) == PurePosixPath(file.name).name and not file.name.endswith(".npz")
    return MemoryFile(f"{file.name}.zst", zstd.compress(file.content, 1)) if is_plain else file


def normalize_file_name(name: str) -> str:
    """Make a file name valid UTF-8 whatever its bytes, with accents composed (NFC) as on Linux and Windows."""
    return unicodedata.normalize("NFC", name.encode("utf-8", "backslashreplace").decode())


def require_existing_path(path: str | Path) -> Path:
    """Expand `~` in `path`, and raise `InputError` if it does not exist."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file or directory")
    return path


def get_base_name(name: str) -> str:
    """Get the last component of a path, without a compression suffix.

    >>> get_base_name("T0951/model.pdb.gz")
    'model.pdb'
    """
    path = PurePosixPath(name)
    return path.stem if path.suffix.lower() in _DECOMPRESSORS else path.name


def is_archive(name: str) -> bool:
    """Check whether `name` has the suffix of a tar or zip archive."""
    return bool(_ARCHIVE.search(name))


def is_hidden(name: str) -> bool:
    """Check whether a relative path has a hidden component, or is metadata of an editor or operating system."""
    metadata_names = ("__MACOSX", "Thumbs.db", "desktop.ini")
    return any((part.startswith(".") and part not in (".", "..")) or part in metadata_names for part in name.split("/"))


def is_library_path(path: Path) -> bool:
    """Check whether `path` is inside an installed Python library, of any environment."""
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def list_files_recursively(path: Path) -> list[DiskFile]:
    """List `path` if it is a file, or else its non-hidden files recursively. A linked directory is read once."""
    if not path.is_dir():
        return [DiskFile(path)]
    paths: list[Path] = []
    visited_directories: set[str] = set()
    roots = [path]

    def handle_error(error: OSError) -> None:
        paths.append(Path(error.filename))  # Reading it as a file reports the cause.

    # Symbolic links are walked last, so that a file whose real path is under `path` is listed by that path.
    for root in roots:
        for directory, subdirectories, names in os.walk(root, onerror=handle_error):
            if (real_path := os.path.realpath(directory)) in visited_directories:
                subdirectories.clear()
                continue
            visited_directories.add(real_path)
            subdirectories[:] = sorted(name for name in subdirectories if not is_hidden(name))
            links = (Path(directory, name) for name in subdirectories if Path(directory, name).is_symlink())
            roots += [link for link in links if not Path(real_path).is_relative_to(link.resolve())]
            paths += [Path(directory, name) for name in names if not is_hidden(name)]
            limits.ARCHIVE_MEMBERS.check_value(len(paths))
    return [DiskFile(entry) for entry in sorted(paths)]


@contextmanager
def translate_read_errors() -> Iterator[None]:
    """Raise I/O and decompression errors inside the block as `InputError`."""
    try:
        yield
    except InputError, WriteError:
        raise
    except _READ_ERRORS as error:
        cause = (
            getattr(error, "strerror", None) or f"corrupt or truncated ({str(error).partition(chr(10))[0].rstrip(':')})"
        )
        raise InputError(f"cannot be read: {cause}") from None


@contextmanager
def open_decompressed(file: File) -> Iterator[IO[bytes]]:
    """Open the file as a stream, decompressed according to its suffix."""
    decompress = _DECOMPRESSORS.get(PurePosixPath(file.name).suffix.lower(), lambda stream: stream)
    with translate_read_errors(), file.open() as raw, decompress(raw) as stream:
        yield stream


def read_bytes(file: File) -> bytes:
    """Read the decompressed content. Raises if it is empty or exceeds `limits.FILE_BYTES`."""
    content = io.BytesIO()
    with open_decompressed(file) as stream:
        while block := stream.read(1 << 20):
            content.write(block)
            limits.FILE_BYTES.check_value(content.tell())
    if not content.tell():
        raise InputError("the file is empty")
    return content.getvalue()


def check_is_text(content: bytes) -> None:
    """Raise if the start of `content` has a NUL byte."""
    if b"\0" in content[:4096]:
        raise InputError("not plain text: it is binary, UTF-16, or compressed without a compression suffix")


def read_text(file: File) -> str:
    """Read the decompressed content as UTF-8, replacing invalid bytes."""
    content = read_bytes(file)
    check_is_text(content)
    return content.decode("utf-8-sig", errors="replace")


def iter_archive_members(archive: File) -> Iterator[MemoryFile]:
    """Yield the non-hidden regular files of a tar or zip archive one at a time, named by their paths inside it."""
    for name, size, stream in iter_member_streams(archive):
        limits.FILE_BYTES.check_value(size)
        with translate_read_errors():
            content = stream.read()
        yield MemoryFile(name, content)


def iter_member_streams(archive: File) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yield the name, size in bytes and stream of each member. A stream is valid until the next iteration."""
    total_size = 0
    iter_entries = _iter_zip_entries if archive.name.lower().endswith(".zip") else _iter_tar_entries
    # tarfile decompresses every other format itself.
    decompress: Any = zstd.open if archive.name.lower().endswith("zst") else nullcontext
    with translate_read_errors(), archive.open() as raw, decompress(raw) as stream:
        for count, (name, size, content) in enumerate(iter_entries(stream), start=1):
            total_size += size
            limits.ARCHIVE_MEMBERS.check_value(count)
            limits.ARCHIVE_BYTES.check_value(total_size)
            if content and not is_hidden(name):
                yield normalize_file_name(PurePosixPath(name).as_posix().lstrip("/")), size, content


def check_archive(archive: File) -> None:
    """Raise if the archive is corrupt or truncated."""
    for _ in iter_member_streams(archive):
        pass


_Entry = tuple[str, int, IO[bytes] | None]


def _iter_zip_entries(stream: IO[bytes]) -> Iterator[_Entry]:
    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            yield entry.filename, entry.file_size, None if entry.is_dir() else archive.open(entry)


def _iter_tar_entries(stream: IO[bytes]) -> Iterator[_Entry]:
    with tarfile.open(fileobj=stream) as archive:
        sizes: dict[str, int] = {}
        symbolic_links = []
        for entry in archive:
            if entry.issym():
                symbolic_links.append(entry)
            if entry.isfile():
                sizes[entry.name] = entry.size
            # tar stores the second name of a hard-linked file as a link to the first.
            source = entry.linkname if entry.islnk() else entry.name
            content = archive.extractfile(entry) if source in sizes else None
            yield entry.name, sizes.get(source, entry.size), content
        archive.fileobj.seek(archive.offset)
        # tarfile treats a missing or corrupt header as the end. A complete archive ends in zeros, and reading to
        # the end makes the decompressor verify its checksum.
        padding = archive.fileobj.read(1 << 24)
        if not padding or padding[:512].strip(b"\0"):
            raise EOFError("no end-of-archive mark")
        for entry in symbolic_links:
            try:
                link_content = archive.extractfile(entry)
            except KeyError, RecursionError:
                # The link points outside the archive. It is not followed, and is reported as an empty file.
                link_content = io.BytesIO()
            yield entry.name, sizes.get(posixpath.normpath(f"{entry.name}/../{entry.linkname}"), 0), link_content


@contextmanager
def translate_write_errors(path: Path, temporary_path: Path | None = None) -> Iterator[None]:
    """Raise a failed write to `path`, or to its `temporary_path`, as a `WriteError` that names `path`.

    A full disk or a file size limit fails in `write` or `close`, whose `OSError` has no `filename`.
    """
    try:
        yield
    except OSError as error:
        is_unnamed = error.filename is None or str(error.filename) in (str(path), str(temporary_path))
        if not error.errno or not is_unnamed:
            raise
        raise WriteError(error.errno, os.strerror(error.errno), str(path)) from error


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which atomically replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with translate_write_errors(path, temporary_path):
            yield temporary_path
            temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    """Write `content` to `path` atomically, creating its parent directories."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def escape_file_name(name: str) -> str:
    """Percent-encode text as a single path component. Different texts give different names.

    >>> escape_file_name("../T1#a b")
    '%2E.%2FT1#a b'
    """
    return re.sub(r'^\.|[%/\\:*?"<>|\x00-\x1f]', lambda match: f"%{ord(match.group()):02X}", name)
