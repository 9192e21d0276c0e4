"""The files of a benchmark as one tree, and the interface of the layouts that map them to targets."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from harness.errors import InputError, prefix_errors, suggest_choice
from harness.io.files import escape_file_name
from harness.progress import log
from harness.resources import get_cache_directory
from harness.sources.base import Unit

_MAX_PATHS_SHOWN = 2


def get_benchmark_cache() -> Path:
    """Get the directory that caches the files of all benchmarks."""
    return get_cache_directory().absolute() / "benchmarks"


def join_escaped_path(directory: Path, relative_path: str) -> Path:
    """Join a POSIX path from a remote source to `directory`. The result is always inside `directory`.

    >>> join_escaped_path(Path("cache"), "../a/b:c.pdb").as_posix()
    'cache/%2E./a/b%3Ac.pdb'
    """
    return directory.joinpath(*map(escape_file_name, relative_path.split("/")))


class FileProvider(ABC):
    """The files of one of a manifest's `sources`, by their relative POSIX paths."""

    @abstractmethod
    def list_paths(self) -> list[str]:
        """List the paths of the regular files."""

    @abstractmethod
    def get_local_path(self, path: str) -> Path:
        """Get the location of the file `path` on disk, where it exists once it is downloaded."""

    def is_cached(self, path: str) -> bool:
        """Check whether the file `path` needs no download."""
        return True

    def download_files(self, paths: Sequence[str]) -> None:  # noqa: B027
        """Download `paths`, for which `is_cached` is false."""


class FileTree:
    """All sources of a benchmark, each mounted under its name: a path is SOURCE/PATH."""

    def __init__(self, name: str, providers: Mapping[str, FileProvider], size_mb: float | None = None) -> None:
        """Initialize the tree of the benchmark `name`. `size_mb` is the size of the files of all its targets."""
        self._name, self._providers, self._size_mb = name, providers, size_mb
        self._local_paths: dict[str, Path] = {}

    @cached_property
    def paths(self) -> list[str]:
        """The sorted paths of all regular files."""
        return sorted(f"{name}/{path}" for name, provider in self._providers.items() for path in provider.list_paths())

    def fetch_files(self, paths: Iterable[str], total_file_count: int | None = None) -> dict[str, Path]:
        """Map `paths` to files on disk, after downloading those that are not cached.

        `total_file_count` is the number of files of all targets, from which the size of the download is estimated.
        """
        paths = list(paths)
        missing_paths: dict[str, list[str]] = {}
        local_paths = {}
        for path in sorted(set(paths) - self._local_paths.keys()):
            source_name, _, relative_path = path.partition("/")
            if path not in self._path_set:
                raise InputError(f"the sources have no file {path}; {suggest_choice(path, self.paths)}")
            local_paths[path] = self._providers[source_name].get_local_path(relative_path)
            if not self._providers[source_name].is_cached(relative_path):
                missing_paths.setdefault(source_name, []).append(relative_path)
        if missing_paths:
            tree_paths = [f"{name}/{path}" for name, relative_paths in missing_paths.items() for path in relative_paths]
            self._log_download(tree_paths, total_file_count)
        for source_name, relative_paths in missing_paths.items():
            with prefix_errors(f"source {source_name}"):
                self._providers[source_name].download_files(relative_paths)
        self._local_paths |= local_paths
        return {path: self._local_paths[path] for path in paths}

    @cached_property
    def _path_set(self) -> frozenset[str]:
        return frozenset(self.paths)

    def _log_download(self, paths: Sequence[str], total_file_count: int | None) -> None:
        files = ", ".join(paths) if len(paths) <= _MAX_PATHS_SHOWN else f"{len(paths):,} files"
        if self._size_mb is None:
            size = "the manifest states no size"
        elif total_file_count:
            size = f"about {self._size_mb * len(paths) / total_file_count:,.1f} MB"
        else:
            size = f"the whole benchmark is {self._size_mb:,.1f} MB"
        log.info(f"{self._name}: downloading {files} ({size}) into {get_benchmark_cache()}")


@dataclass(frozen=True, kw_only=True)
class FileLayout(ABC):
    """An entry of a manifest's `layouts`. Its fields are the entry's keys."""

    has_coordinates: ClassVar[bool]

    @property
    def defines_targets(self) -> bool:
        """Whether its targets are the benchmark's. Otherwise it only adds to the targets of the other layouts."""
        return True

    @property
    def provides_labels(self) -> bool:
        """Whether its targets' labels come from a table. Otherwise they are computed from natives."""
        return self.has_label_table

    @property
    def has_label_table(self) -> bool:
        """Whether it reads a table of true scores."""
        return self.defines_targets and not self.has_coordinates

    @abstractmethod
    def map_targets(self, tree: FileTree) -> dict[str, list[str]]:
        """Map each target to the paths that it needs. It may fetch a small file that lists the targets."""

    @abstractmethod
    def iter_units(self, tree: FileTree, paths_by_target: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
        """Yield the units of the selected targets, which `paths_by_target` has. Their files are downloaded."""
