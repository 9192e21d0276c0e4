"""Data sets with one output directory per structure predictor, and a separate directory of natives."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from harness.errors import InputError, prefix_errors
from harness.io.files import (
    ARCHIVE_SUFFIX,
    File,
    is_archive,
    list_files_recursively,
    normalize_file_name,
    require_existing_path,
)
from harness.io.names import to_name_list
from harness.io.programs import is_non_structure_file
from harness.io.sdf import assign_sdf_files, is_sdf
from harness.io.sidecars import Origin, SidecarFiles, describe_unread_files
from harness.io.structures import find_working_files, get_model_name, make_names_unique, strip_structure_suffix
from harness.sources.base import Problem, Unit, require_dataset_path
from harness.sources.bundles import RenamedFile, list_archive_members
from harness.sources.tables import SourceWithPredictions, find_named_tables
from harness.target.files import TargetFiles

_MAX_NAME_WORDS = 12


@dataclass(kw_only=True)
class Predictions(SourceWithPredictions):
    """Predictors' outputs under `path`, matched to the files in `natives` by name."""

    path: str | Sequence[str] | Mapping[str, str] | None = None
    natives: str | None = None

    def iter_units(self) -> Iterator[Unit]:
        if not self.natives:
            raise InputError("set dataset.natives to the directory of the natives, each named after its target")
        natives = find_natives(self.natives)
        selected_targets, matcher = self.select_targets(natives), _TargetMatcher(natives)
        files: dict[str, dict[str, list[File]]] = {name: {} for name in selected_targets}
        for predictor, root in self._resolve_roots().items():
            predictor_files = list(_iter_files(root, predictor))
            sidecars = SidecarFiles(file for file in predictor_files if is_non_structure_file(file.name))
            models = _find_models(predictor_files, sidecars)
            if not models:
                raise InputError(f"dataset.path: {root} holds no structure")
            for directory, names in sidecars.find_unread_files(models).items():
                yield Problem(directory.as_posix(), describe_unread_files(names))
            for model, origin in models:
                score_files = (*origin.summaries, *origin.details) if origin else ()
                targets = matcher.find_targets(model.name.removeprefix(f"{predictor}/"))
                if not targets:
                    yield Problem(model.name, "no native has a name that is part of its path")
                for target in filter(files.__contains__, targets):
                    files[target].setdefault(predictor, []).extend([model, *score_files])
        sdf_files = [file for file in _iter_files(require_existing_path(self.natives), ".") if is_sdf(file.name)]
        ligand_files: dict[str, list[File]] = {}
        for file, owners, _ in assign_sdf_files((native.name for native in natives.values()), sdf_files):
            for owner in owners:
                ligand_files.setdefault(owner, []).append(file)
        for name in selected_targets:
            outputs = tuple(
                (predictor, tuple(dict.fromkeys(output_files))) for predictor, output_files in files[name].items()
            )
            skip_reason = "" if outputs else "no predictor has a model of it, which counts against them all"
            yield TargetFiles(
                name,
                outputs=outputs,
                native=natives[name],
                other_natives=tuple(ligand_files.get(natives[name].name, ())),
                skipped=skip_reason,
                counts_unpredicted=True,
            )
        fact_tables = [
            table for table in find_named_tables(require_existing_path(self.natives)) if table[0] == "targets"
        ]
        if self.predictions or fact_tables:
            tables = self.collect_predictions()
            yield replace(tables, files=(*tables.files, *fact_tables))

    def _resolve_roots(self) -> dict[str, Path]:
        user_paths = list(self.path.values()) if isinstance(self.path, Mapping) else to_name_list(self.path)
        roots = [
            require_dataset_path(path, "a list of directories, one for each predictor") for path in user_paths or [""]
        ]
        if isinstance(self.path, Mapping):
            return dict(zip(map(str, self.path), roots, strict=True))
        paths = [normalize_file_name(root.absolute().as_posix()) for root in roots]
        names = make_names_unique([(path, re.sub(ARCHIVE_SUFFIX, "", PurePosixPath(path).name)) for path in paths])
        return dict(zip(names, roots, strict=True))


def _iter_files(root: Path, prefix: str) -> Iterator[File]:
    """Yield the files and archive members under `root`, each named `prefix` plus its relative path."""
    for file in list_files_recursively(root):
        relative_path = PurePosixPath(
            prefix, normalize_file_name(file.path.relative_to(root).as_posix()) if root.is_dir() else ""
        )
        if is_archive(file.name) and not is_non_structure_file(file.name):
            archive_stem = re.sub(ARCHIVE_SUFFIX, "", relative_path.as_posix())
            yield from (
                RenamedFile(f"{archive_stem}/{member.name.removeprefix(f'{file.path.name}/')}", member)
                for member in list_archive_members(file, "")
            )
        else:
            yield RenamedFile((relative_path if root.is_dir() else relative_path / file.path.name).as_posix(), file)


def _find_models(files: Sequence[File], sidecars: SidecarFiles) -> list[tuple[File, Origin | None]]:
    candidates = [file for file in files if not is_non_structure_file(file.name) and not file.name.endswith(".txt")]
    origins = {file.name: sidecars.find_origin(file) for file in candidates}
    working_files = find_working_files(origins)
    return [(file, origins[file.name]) for file in candidates if file.name not in working_files]


def find_natives(path: str) -> dict[str, File]:
    """Find the natives by target: `NAME.pdb`, `NAME.cif.gz`, the PDB's `pdbNAME.ent` or `NAME/native.pdb`.

    mmCIF has precedence over PDB.
    """
    with prefix_errors("dataset.natives"):
        root, natives = require_existing_path(path), dict[str, File]()
        files = [
            file
            for file in _iter_files(root, ".")
            if strip_structure_suffix(file.name) != file.name and not is_non_structure_file(file.name)
        ]
        nested_natives = [file for file in files if get_model_name(file.name).lower() == "native" and "/" in file.name]
        for file in sorted(nested_natives or files, key=lambda file: ".cif" in file.name.lower()):
            name = PurePosixPath(file.name).parent.name if nested_natives else get_model_name(file.name)
            name = name.removeprefix("pdb") if ".ent" in file.name else name
            if (
                name in natives
                and strip_structure_suffix(natives[name].name) != strip_structure_suffix(file.name)
                and ".ent" not in natives[name].name
            ):
                raise InputError(f"both {natives[name].name} and {file.name} are of {name}; keep one")
            natives[name] = file
        if not natives:
            raise InputError(f"{root} holds no PDB or mmCIF file")
    return natives


def _split_words(text: str) -> tuple[str, ...]:
    """Split `text` into words, and between a CASP target and its group, as in T1104TS001_1."""
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=\w)(?=TS\d)", " ", text)))


class _TargetMatcher:
    """Finds the natives whose names occur as complete words in a model's path."""

    def __init__(self, natives: Mapping[str, File]) -> None:
        self._names_by_words: dict[tuple[str, ...], list[str]] = {}
        stems = {name: re.sub(r"-(assembly\d+|D\d+)$", "", name) for name in natives}
        name_counts = Counter(name.casefold() for name in natives)
        for name, stem in stems.items():
            aliases = [name] if stem.casefold() in name_counts else [name, stem]
            for alias in aliases:
                self._names_by_words.setdefault(_split_words(alias.casefold()), []).append(name)

    def find_targets(self, path: str) -> list[str]:
        """Find the targets of the model at `path`. The longest name has precedence, then the first."""
        words = _split_words(strip_structure_suffix(path))
        ngrams = (words[start : start + size] for start in range(len(words)) for size in range(1, _MAX_NAME_WORDS))
        matches = [ngram for ngram in ngrams if tuple(map(str.casefold, ngram)) in self._names_by_words]
        if not matches:
            return []
        best = max(matches, key=lambda ngram: len("".join(ngram)))
        names = self._names_by_words[tuple(map(str.casefold, best))]
        return [name for name in names if _split_words(name) == best] or names
