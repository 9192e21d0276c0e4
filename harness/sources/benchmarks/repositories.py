"""Single files of a git commit, downloaded into the cache.

Nothing is checked out, so a repository's attributes, filters and links have no effect. Each download uses a temporary
repository and writes its files atomically, so the cache holds no git state that an interruption could corrupt.
"""

import hashlib
import os
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from harness import limits
from harness.errors import InputError, prefix_errors
from harness.io.files import write_file
from harness.io.outputs import lock_directory
from harness.progress import log, show_progress_bar
from harness.sources.benchmarks.base import FileProvider, get_benchmark_cache, join_escaped_path

FILES_PER_REQUEST = 100
"""An interrupted download loses at most this many files."""
_STALL_TIMEOUT_SECONDS = 60
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none")
_REGULAR_FILE_MODE = b"100"
_COPY_HINT = "dataset.path can name a copy on disk"


class GitCommit(FileProvider):
    """The files of `commit` in the repository at `url`."""

    def __init__(self, url: str, commit: str) -> None:
        self._url, self._commit = url, commit
        # Git verifies the content against the commit, so mirrors can share the directory.
        self._directory = get_benchmark_cache() / commit

    def list_paths(self) -> list[str]:
        return list(self._object_ids)

    def get_local_path(self, path: str) -> Path:
        # Paths that differ only in letter case would be one file on macOS and Windows.
        is_ambiguous = self._casefolded_counts[path.casefold()] > 1
        return join_escaped_path(self._directory / (self._object_ids[path] if is_ambiguous else "files"), path)

    def is_cached(self, path: str) -> bool:
        local_path = self.get_local_path(path)
        return local_path.is_file() and _compute_object_id(local_path) == self._object_ids[path]

    def download_files(self, paths: Sequence[str]) -> None:
        with lock_directory(self._directory):
            # A simultaneous run may have downloaded some while this one waited for the lock.
            paths = [path for path in paths if not self.is_cached(path)]
            with show_progress_bar("downloading files", len(paths)) as advance_bar:
                for batch in batched(paths, FILES_PER_REQUEST, strict=False):
                    self._download_batch(batch)
                    advance_bar(len(batch))

    @cached_property
    def _casefolded_counts(self) -> Counter[str]:
        return Counter(path.casefold() for path in self._object_ids)

    @cached_property
    def _object_ids(self) -> dict[str, str]:
        """The blob of each regular file, by path."""
        index_path = self._directory / "index"
        if not index_path.exists():
            log.info(f"listing the files of {self._url} at {self._commit[:12]}")
            with self._open_temporary_repository() as run_git:
                run_git(*_FETCH, "--depth=1", "origin", self._commit)
                listing = run_git("ls-tree", "-r", "-z", self._commit)
            if link_count := sum(not entry.startswith(_REGULAR_FILE_MODE) for entry in listing.split(b"\0")[:-1]):
                log.info(f"{self._url}: {link_count} symbolic link(s) or submodule(s) are not followed")
            write_file(index_path, listing)
        entries = (entry.partition(b"\t") for entry in index_path.read_bytes().split(b"\0"))
        return {
            os.fsdecode(path): header.split()[2].decode()
            for header, _, path in entries
            if header.startswith(_REGULAR_FILE_MODE)
        }

    def _download_batch(self, paths: Sequence[str]) -> None:
        request = "".join(f"{self._object_ids[path]}\n" for path in paths).encode()
        with self._open_temporary_repository() as run_git, TemporaryFile(dir=self._directory) as blobs:
            run_git(*_FETCH, "--no-write-fetch-head", "--stdin", "origin", stdin=request)
            run_git("cat-file", "--batch=%(objectsize)", stdin=request, stdout=blobs)
            blobs.seek(0)
            for path in paths:
                size = int(blobs.readline())
                with prefix_errors(path):
                    limits.FILE_BYTES.check_value(size)
                write_file(self.get_local_path(path), blobs.read(size))
                blobs.readline()

    @contextmanager
    def _open_temporary_repository(self) -> Iterator[Callable[..., bytes]]:
        """Create an empty repository whose remote `origin` is the URL, and yield a function that runs git in it."""
        get_benchmark_cache().mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".git-", dir=get_benchmark_cache()) as directory:
            run_git = partial(self._run_git, directory)
            run_git("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
            yield run_git

    def _run_git(
        self, git_directory: str, *arguments: str, stdin: bytes = b"", stdout: IO[bytes] | int = subprocess.PIPE
    ) -> bytes:
        settings = (
            f"remote.origin.url={self._url}",
            "http.lowSpeedLimit=1",
            f"http.lowSpeedTime={_STALL_TIMEOUT_SECONDS}",
        )
        options = [f"--git-dir={git_directory}", *(part for setting in settings for part in ("-c", setting))]
        # A host asks for a password when a repository is private or deleted.
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        try:
            result = subprocess.run(
                ["git", *options, *arguments],
                input=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                env=environment,
                check=False,
            )
        except FileNotFoundError:
            raise InputError(f"git is needed to download {self._url}, and is not on PATH; {_COPY_HINT}") from None
        if result.returncode:
            lines = result.stderr.decode(errors="replace").splitlines() or [f"exit status {result.returncode}"]
            cause = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[0])
            raise InputError(
                f"cannot download {self._url} at {self._commit[:12]} (git {arguments[0]}: {cause}); "
                f"run again to resume, or {_COPY_HINT}"
            )
        return result.stdout


def _compute_object_id(path: Path) -> str:
    """Compute git's name for the content of the file at `path`."""
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()
