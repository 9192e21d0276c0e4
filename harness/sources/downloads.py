"""Files of a public site, read from a local copy or downloaded once into the user's cache."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from harness.errors import InputError, check_choice
from harness.io.files import (
    DiskFile,
    check_archive,
    escape_file_name,
    is_archive,
    list_files_recursively,
    read_text,
    write_file,
)
from harness.progress import log
from harness.resources import get_cache_directory

_HEAD_TIMEOUT_SECONDS, _MAX_CONCURRENT_REQUESTS = 10, 4
_START_BYTES = 4096
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*(<[!?a-z]|\{\s*\")", re.IGNORECASE)
_ERROR_WORDS = (
    rb"unavailable|maintenance|too many requests|rate limit|(server|software|database|proxy) error|bad gateway"
    rb"|time-?out|timed out|access denied|forbidden|not found|try again|just a moment"
)
_ERROR_PAGE = re.compile(
    rb"(<(title|h1)[^>]*>[^<]*|\A[^<>\n]{0,200})(" + _ERROR_WORDS + rb")|\A\s*error\b", re.IGNORECASE
)
Validator = Callable[[DiskFile], object]
"""Raises `InputError` if a file lacks the content expected at its path. Any parser can serve as one."""


@dataclass
class Site:
    """A web site whose files are addressed by their relative paths."""

    base_url: str
    local_copy: Path | None = None  # a file or directory to use instead of the network
    checksums: Mapping[str, str] = field(default_factory=dict)  # path on the site: "sha256:..."
    refresh: bool = False
    retries: int = 3
    setting: str = "dataset.path"  # the setting for a local copy, named in error messages

    def get_file(self, path: str, validate: Validator | None = None) -> DiskFile | None:
        """Get the file at `path`; None if the site lacks it. A download is cached only if it passes `validate`."""
        if self.local_copy:
            return self._find_local_file(path)
        directory, name = self._get_cache_location(path)
        if not self.refresh and self._is_cached(directory / name, path, validate):
            return DiskFile(directory / name)
        from harness.sources import transfers

        url, absent_marker = self._build_url(path), directory / f"{name}.absent"
        validate_download = partial(self._validate_file, path=path, validate=validate)
        try:
            transfers.Download(
                url, directory / name, partial(_check_first_bytes, path), validate_download
            ).run_transfer(self.retries)
        except transfers.NotPublishedError:
            write_file(absent_marker, b"")
            return None
        except InputError as error:
            # A cached 404 applies only offline. A server error says nothing about the file.
            if isinstance(error, transfers.UnreachableError) and absent_marker.exists():
                log.info(f"{url} cannot be reached; it was not published when last requested")
                return None
            raise InputError(f"{url}: {error}; {self.setting} can name a copy on disk") from None
        absent_marker.unlink(missing_ok=True)
        return DiskFile(directory / name)

    def _is_cached(self, file: Path, path: str, validate: Validator | None) -> bool:
        if not file.exists():
            return False
        try:
            self._validate_file(file, path, validate, checks_archive=False)
        except InputError as error:
            log.warning(f"{file}: {error}; downloading it again")
            return False
        return True

    def _validate_file(self, file: Path, path: str, validate: Validator | None, checks_archive: bool = True) -> None:
        with file.open("rb") as stream:
            _check_first_bytes(path, stream.read(_START_BYTES))
        if checksum := self.checksums.get(path):
            _check_hash(file, checksum)
        if checks_archive and is_archive(path):
            # Without a Content-Length, a truncated transfer looks complete.
            check_archive(NamedDownload(file, path))
        if validate:
            validate(NamedDownload(file, path))

    def _get_cache_location(self, path: str) -> tuple[Path, str]:
        # Each mirror has a separate directory, so that a faulty one cannot corrupt the files of another.
        directory = get_cache_directory() / "downloads" / hashlib.sha256(self.base_url.encode()).hexdigest()[:12]
        file_path = f"{path}index.html" if path.endswith("/") else path
        return directory, "/".join(map(escape_file_name, file_path.split("/")))

    def describe_pending_downloads(self, paths: Iterable[str]) -> str:
        """Describe the number and total size of the files in `paths` that are not cached yet."""
        pending_paths = [
            path for path in set(paths) if self.refresh or not Path(*self._get_cache_location(path)).exists()
        ]
        if self.local_copy or not pending_paths:
            return "nothing to download"
        with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as pool:
            sizes = list(pool.map(self._fetch_size, pending_paths))
        total_bytes, unknown_count = sum(filter(None, sizes)), sizes.count(None)
        amount = f"{total_bytes / 1e9:.1f} GB" if total_bytes >= 1e9 else f"{total_bytes / 1e6:.1f} MB"
        suffix = f", {unknown_count} of unknown size" if unknown_count else ""
        return f"{amount} to download in {len(pending_paths)} file(s){suffix}"

    def _fetch_size(self, path: str) -> int | None:
        import requests

        try:
            response = requests.head(self._build_url(path), allow_redirects=True, timeout=_HEAD_TIMEOUT_SECONDS)
            return int(response.headers["content-length"]) if response.ok else None
        except requests.RequestException, KeyError, ValueError:
            return None

    def require_file(self, path: str, validate: Validator | None = None) -> DiskFile:
        """Get the file at `path`, or raise `InputError` if the site lacks it."""
        file = self.get_file(path, validate)
        if file is None:
            name = PurePosixPath(path).name
            raise InputError(
                f"{self.local_copy} holds no {name}" if self.local_copy else f"{self._build_url(path)}: not found"
            )
        return file

    def list_directory(self, directory: str) -> list[str]:
        """List the paths of the files in the site's `directory`."""
        if self.local_copy:
            names = [
                path.name
                for paths in self._local_paths.values()
                for path in paths
                if _has_same_name(path.parent, directory)
            ]
        else:
            page = self.get_file(f"{directory}/", _read_links)
            names = _read_links(page) if page else []
        return [f"{directory}/{name}" for name in sorted(set(names))]

    def log_download_date(self, file: DiskFile) -> None:
        """Log the date on which `file` was downloaded."""
        if not self.local_copy:
            day = date.fromtimestamp(file.path.stat().st_mtime)
            log.info(f"{file.path.name} was downloaded on {day}; dataset.refresh=true fetches today's")

    def _build_url(self, path: str) -> str:
        return f"{self.base_url.rstrip('/')}/{path}"

    @cached_property
    def _local_paths(self) -> dict[str, list[Path]]:
        assert self.local_copy
        paths_by_name: dict[str, list[Path]] = {}
        for file in list_files_recursively(self.local_copy):
            paths_by_name.setdefault(file.path.name, []).append(file.path)
        return paths_by_name

    def _find_local_file(self, path: str) -> DiskFile | None:
        """Find a file by name at any depth. Of several, take the one that shares most directory names with `path`."""
        directory_names = {part.casefold() for part in path.split("/")}
        candidates = [
            candidate for candidate in self._local_paths.get(PurePosixPath(path).name, []) if candidate.is_file()
        ]
        best = max(
            candidates,
            key=lambda candidate: len(directory_names & {part.casefold() for part in candidate.parts}),
            default=None,
        )
        return DiskFile(best) if best else None


def _has_same_name(directory: Path, site_directory: str) -> bool:
    return directory.name == PurePosixPath(site_directory).name


@dataclass(frozen=True)
class NamedDownload(DiskFile):
    """A download whose `name` is `url`, so that its format is detected although its path has no suffix."""

    url: str

    @property
    def name(self) -> str:
        return self.url


def _check_first_bytes(path: str, start: bytes) -> None:
    """Raise if a response's first bytes are those of an error page, which some servers send with status 200."""
    if not start:
        raise InputError("the site sent an empty response")
    if _MARKUP.match(start) and not (
        path.endswith(("/", ".json")) or ".cgi" in path or path.startswith("api/datasets/")
    ):
        raise InputError("the site sent a web page instead of the file")
    if b"\0" not in start and _ERROR_PAGE.search(start[:_START_BYTES]):
        raise InputError("the site sent an error page instead of the file")


def _check_hash(file: Path, checksum: str) -> None:
    """Raise unless `file` matches `checksum`, which is ALGORITHM:DIGEST or a SHA-256 digest."""
    algorithm, _, expected = checksum.lower().rpartition(":")
    check_choice("a checksum's algorithm", algorithm or "sha256", hashlib.algorithms_available)
    with file.open("rb") as stream:
        actual = hashlib.file_digest(stream, algorithm or "sha256").hexdigest()
    if actual != expected:
        raise InputError(f"the file's hash is {actual}; expected {expected}")


def _read_links(page: DiskFile) -> list[str]:
    """Read the file names in a directory listing."""
    text = read_text(page)
    names = list(map(unquote, re.findall(r'href="([^"?/]+)"', text)))
    if "index of" not in text.lower() and not any(map(is_archive, names)):
        raise InputError("the site sent a page that is no directory listing")
    return names
