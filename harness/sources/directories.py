"""Data sets with one directory per target."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import InputError
from harness.io.casp_tables import read_ranges
from harness.io.files import DiskFile, get_base_name, is_hidden, list_files_recursively, normalize_file_name
from harness.resources import DATASETS_DIRECTORY
from harness.sources.base import Unit, require_dataset_path
from harness.sources.tables import SourceWithPredictions, find_named_tables
from harness.target.files import TargetFiles

_ARCHIVE_SUFFIX = r"(\.tar|\.tgz|\.txz|\.tbz2|\.tzst|\.zip)?"
_DOMAIN_NAME = re.compile(r"-D[1-9]\d*$")
_SINGLE_FILES = {
    "native": r"native(\.pdb\d*|\.cif|\.mmcif|\.bcif|\.ent)?",
    "sequence": r"sequence\.(fasta|fa|faa|seq)",
    "distances": r"distances\.(npz|npy|rr|txt|csv)",
    "domain": r"domain\.txt",
    "msa": r"msa\.(a3m|aln|fasta)",
}


@dataclass(kw_only=True)
class TargetDirectories(SourceWithPredictions):
    """Targets in the subdirectories of `path`. With several paths, each one is a split."""

    path: str | Sequence[str] | None = None

    def list_roots(self) -> list[Path]:
        """List the directories that contain the target directories."""
        paths = self.path if isinstance(self.path, list | tuple) else [self.path]
        return [require_dataset_path(path, "a directory with one subdirectory per target") for path in paths]

    def iter_units(self) -> Iterator[Unit]:
        directories: dict[str, Path] = {}
        for root in self.list_roots():
            root_directories = _find_target_directories(root)
            if duplicate_names := root_directories.keys() & directories.keys():
                name = min(duplicate_names)
                raise InputError(
                    f"dataset.path: both {directories[name]} and {root_directories[name]} exist; a name must be unique"
                )
            directories |= root_directories
        for name in self.select_targets(directories):
            yield replace(
                _build_target(name, directories[name]),
                split=directories[name].parent.name if len(self.list_roots()) > 1 else None,
            )
        fact_tables = [
            table for root in self.list_roots() for table in find_named_tables(root) if table[0] == "targets"
        ]
        if self.predictions or fact_tables:
            tables = self.collect_predictions()
            yield replace(tables, files=(*tables.files, *fact_tables))


@dataclass(kw_only=True)
class Sample(TargetDirectories):
    """The small data set that ships with the package."""

    def list_roots(self) -> list[Path]:
        if self.path:
            raise InputError("dataset.path needs a kind of data set, such as dataset=folder")
        return [DATASETS_DIRECTORY / "sample"]


def is_domain_name(target: str) -> bool:
    """Check whether `target` is named like one of CASP's domains, such as T1104-D1."""
    return bool(_DOMAIN_NAME.search(target))


def _find_target_directories(root: Path) -> dict[str, Path]:
    if not root.is_dir():
        raise InputError(f"dataset.path: {root} is a file; it must be a directory with one subdirectory per target")
    candidates = [root.resolve()] if _find_matching_paths(root, "models" + _ARCHIVE_SUFFIX) else root.iterdir()
    directories = {
        normalize_file_name(path.name): path for path in candidates if path.is_dir() and not is_hidden(path.name)
    }
    if not any(_find_matching_paths(directory, "models" + _ARCHIVE_SUFFIX) for directory in directories.values()):
        raise InputError(f"dataset.path: nothing like {root}/TARGET/models/ or {root}/TARGET/models.tar.gz exists")
    return directories


def _find_matching_paths(directory: Path, pattern: str) -> list[Path]:
    return sorted(
        path for path in directory.iterdir() if re.fullmatch(pattern, get_base_name(path.name), re.IGNORECASE)
    )


def _build_target(name: str, directory: Path) -> TargetFiles:
    def find_files(pattern: str) -> tuple[DiskFile, ...]:
        return tuple(file for path in _find_matching_paths(directory, pattern) for file in list_files_recursively(path))

    files_by_role = {role: find_files(pattern) for role, pattern in _SINGLE_FILES.items()}
    for files in files_by_role.values():
        if len(files) > 1:
            return TargetFiles(name, skipped=f"it has both {files[0].path.name} and {files[1].path.name}; keep one")
    models = find_files("models" + _ARCHIVE_SUFFIX)
    natives = files_by_role["native"] + find_files("natives")
    first_files = {role: files[0] if files else None for role, files in files_by_role.items()}
    try:
        domain = read_ranges(first_files["domain"]) if first_files["domain"] else ()
    except InputError as error:
        return TargetFiles(name, skipped=f"domain.txt: {error}")
    return TargetFiles(
        name,
        models,
        native=next(iter(natives), None),
        other_natives=natives[1:],
        sequence=first_files["sequence"],
        distances=first_files["distances"],
        msa=first_files["msa"],
        references=find_files("references" + _ARCHIVE_SUFFIX),
        profiles=find_files(r"sequence\.(ss2|ss|acc|acc20|solv|spd33?)"),
        submissions=tuple(
            (re.sub(r"\.(qa|txt)$", "", get_base_name(file.name)), file) for file in find_files("predictions")
        ),
        domain=domain,
        is_domain=is_domain_name(name),
        skipped="" if models else "it has no models",
    )
