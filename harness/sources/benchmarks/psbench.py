"""PSBench: several data sets of models with their labels, and without natives, in a directory or in Dataverse."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import InputError, check_choice
from harness.io.files import DiskFile, get_base_name, list_files_recursively
from harness.io.structures import STRUCTURE_SUFFIX
from harness.sources.base import Problem, ScoreTables, Unit, require_dataset_path
from harness.sources.benchmarks.base import FileLayout, FileTree
from harness.sources.benchmarks.dataverse import fetch_dataverse_archive
from harness.sources.benchmarks.directories import LocalDirectory
from harness.sources.benchmarks.repositories import GitCommit
from harness.sources.benchmarks.scores import ScoreLayout, read_table, write_cached_labels
from harness.sources.benchmarks.source import Benchmark
from harness.sources.tables import PSBENCH_SUFFIX
from harness.target.files import TargetFiles

_LABELS, _MODELS, _SEQUENCES, _PREDICTIONS = "Quality_Scores", "Predicted_Models", "Fasta", "Predictions"
_LABEL_FILE = re.compile(rf"labels/([^/]+){PSBENCH_SUFFIX}\.csv")


@dataclass(frozen=True, kw_only=True)
class PSBenchLayout(FileLayout):
    """A file of labels for each target, mounted as `labels`. `PSBench` adds the models and the published estimates."""

    has_coordinates = True

    doi: str
    default_subset: str  # the data set to download from `doi`
    published_subsets: dict[str, float]  # those with estimates in Predictions/ of the first source, and their MB

    @property
    def has_label_table(self) -> bool:
        return True

    def map_targets(self, tree: FileTree) -> dict[str, list[str]]:
        return {match[1]: [path] for path in tree.paths if (match := _LABEL_FILE.fullmatch(path))}

    def iter_units(self, tree: FileTree, paths_by_target: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
        rows = [row for target, (path,) in paths_by_target.items() for row in _read_labels(tree, path, target)]
        yield ScoreTables("scores", (("labels", write_cached_labels(rows)),))


@dataclass(kw_only=True)
class PSBench(Benchmark):
    """The data set `subset` of PSBench. `path` is its directory, the directory of all data sets, or a DOI."""

    subset: str | None = None
    mirror: str = ""  # the URL of the Dataverse installation
    refresh: bool = False

    @property
    def layout(self) -> PSBenchLayout:
        """The manifest's only layout."""
        assert isinstance(self.layouts[0], PSBenchLayout)
        return self.layouts[0]

    def describe_origin(self) -> str:
        if self._doi:
            return f"PSBench's {self.subset or self.layout.default_subset} ({self._doi})."
        return f"PSBench's {self._find_subset_directory().name}, from an unverified copy."

    def iter_units(self) -> Iterator[Unit]:
        user_tables, directory = self.collect_predictions(), self._find_subset_directory()
        tree = FileTree(self.name, {"labels": LocalDirectory(directory / _LABELS)})
        if not (label_paths := self.layout.map_targets(tree)):
            raise InputError(f"{directory / _LABELS} has no file named like TARGET{PSBENCH_SUFFIX}.csv")
        selection = {target: label_paths[target] for target in self.select_targets(label_paths)}
        if self.has_methods:
            if not (directory / _MODELS).is_dir():
                raise InputError(f"methods: {directory} has no {_MODELS}/, so it takes only dataset.predictions")
            for target, (path,) in selection.items():
                labelled_models = {_strip_suffix(row["model"]) for row in _read_labels(tree, path, target)}
                yield _build_target(directory, target, labelled_models)
        units = list(self.layout.iter_units(tree, selection))
        try:
            units += self._iter_published_units(directory, list(selection))
        except InputError as error:
            # The labels are on disk, so a run without a network still ranks the user's methods.
            yield Problem("published estimates", str(error))
        yield replace(
            user_tables, files=tuple(file for unit in units if isinstance(unit, ScoreTables) for file in unit.files)
        )

    @property
    def _doi(self) -> str | None:
        path = str(self.path or self.layout.doi).replace("https://doi.org/", "doi:")
        return path if path.startswith("doi:") else None

    def _find_subset_directory(self) -> Path:
        """Find the directory that contains Quality_Scores/, after downloading it if `path` is a DOI."""
        subset = self.subset
        if self._doi:
            subset = subset or self.layout.default_subset
            root = fetch_dataverse_archive(self.mirror, self._doi, subset, self.refresh) / subset
        else:
            root = require_dataset_path(self.path, "a directory or a DOI").absolute()
        if (root / _LABELS).is_dir():
            if subset not in (None, root.name):
                raise InputError(f"dataset.subset is {subset}, but dataset.path is the data set {root.name}")
            return root
        subsets = sorted(path.parent.name for path in root.glob(f"*/{_LABELS}"))
        if not subsets:
            raise InputError(f"dataset.path: {root} has neither {_LABELS}/ nor SUBSET/{_LABELS}/")
        if subset is None and len(subsets) > 1:
            raise InputError(f"set dataset.subset to one of {', '.join(subsets)}")
        check_choice("dataset.subset", subset or subsets[0], subsets)
        return root / (subset or subsets[0])

    def _iter_published_units(self, directory: Path, targets: Sequence[str]) -> Iterator[Unit]:
        """Yield the estimates in Predictions/: that of the copy on disk, or else that of PSBench's repository."""
        subset, prefix = directory.name, ""
        candidates = directory / _PREDICTIONS, directory.parent / _PREDICTIONS / subset
        if local_directory := next(filter(Path.is_dir, candidates), None):
            tree = FileTree(self.name, {"published": LocalDirectory(local_directory)})
        elif subset in self.layout.published_subsets:
            source, prefix = next(iter(self.definition.sources.values())), f"{_PREDICTIONS}/{subset}/"
            providers = {"published": GitCommit(source.repository, source.commit)}
            tree = FileTree(self.name, providers, self.layout.published_subsets[subset])
        else:
            return
        layout = ScoreLayout(path=f"published/{prefix}{{target}}.csv", scores="{method}")
        published_paths = layout.map_targets(tree)
        selection = {target: paths for target, paths in published_paths.items() if target in targets}
        tree.fetch_files((paths[0] for paths in selection.values()), len(published_paths))
        yield from layout.iter_units(tree, selection)


def _read_labels(tree: FileTree, path: str, target: str) -> list[dict[str, str]]:
    header, rows = read_table(tree, path, {"model_name": "model"}, ["model"], target)
    return [dict(zip(header, row, strict=True)) for row in rows]


def _strip_suffix(name: str) -> str:
    return re.sub(STRUCTURE_SUFFIX, "", get_base_name(name), flags=re.IGNORECASE)


def _build_target(directory: Path, target: str, labelled_models: set[str]) -> TargetFiles:
    """Build a target from its labelled models. A TOP5 data set labels only some models of the directory."""
    model_directory, sequence_path = directory / _MODELS / target, directory / _SEQUENCES / f"{target}.fasta"
    files = list_files_recursively(model_directory) if model_directory.is_dir() else []
    models = tuple(file for file in files if _strip_suffix(file.name) in labelled_models)
    return TargetFiles(
        target,
        models,
        sequence=DiskFile(sequence_path) if sequence_path.is_file() else None,
        has_label_table=True,
        skipped="" if models else f"{_MODELS}/{target}/ has none of its labelled models",
    )
