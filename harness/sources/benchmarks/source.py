"""The `Source` that reads a benchmark's manifest."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import InputError, check_choice, prefix_errors
from harness.io.names import to_name_list
from harness.sources.base import ScoreTables, Unit, require_dataset_path
from harness.sources.benchmarks.base import FileProvider, FileTree
from harness.sources.benchmarks.directories import LocalDirectory, open_archive
from harness.sources.benchmarks.manifest import PinnedSource, load_manifest
from harness.sources.benchmarks.repositories import GitCommit
from harness.sources.benchmarks.scores import write_cached_table
from harness.sources.tables import SourceWithPredictions
from harness.target.files import TargetFiles


@dataclass(kw_only=True)
class Benchmark(SourceWithPredictions):
    """The benchmark of `manifest`, which is the name of a shipped one or the path of a YAML file."""

    manifest: str
    split: str | None = None
    path: str | Mapping[str, str] | None = None
    """A copy on disk of the first source, or of several by their names."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name, self.definition = Path(self.manifest).stem, load_manifest(self.manifest)
        with prefix_errors(self.manifest):
            self.layouts = self.definition.build_layouts()
            if len({layout.provides_labels for layout in self.layouts if layout.defines_targets}) > 1:
                raise InputError("a layout has labels, but another has coordinates from which they are computed")
            if self.provides_labels and not any(layout.has_label_table for layout in self.layouts):
                raise InputError("a layout of structures has no native, and no layout has labels")
        if self.split is not None:
            if not self.definition.splits:
                raise InputError(f"dataset.split is {self.split!r}, but {self.name} has no splits")
            check_choice("dataset.split", self.split, self.definition.splits)
        published_lddt_methods = self.definition.defaults.get("dataset", {}).get("lddt_methods")
        self.lddt_methods = sorted({*to_name_list(self.lddt_methods), *to_name_list(published_lddt_methods)})
        self.note = " ".join(filter(None, (self.note, self.definition.note, self.describe_origin())))

    @property
    def provides_labels(self) -> bool:
        return any(layout.provides_labels for layout in self.layouts)

    def collect_predictions(self) -> ScoreTables:
        return replace(super().collect_predictions(), target_aliases=self.definition.target_aliases)

    def iter_units(self) -> Iterator[Unit]:
        if self.has_methods and not self.definition.runs_methods:
            raise InputError(f"methods: {self.name} has no coordinates, so it takes only dataset.predictions")
        user_tables = self.collect_predictions()  # A wrong path is reported before the download.
        tree = self.open_tree()
        mappings = [layout.map_targets(tree) for layout in self.layouts]
        selected_targets = self._select_benchmark_targets(self._collect_targets(mappings))
        selections = [{name: mapping[name] for name in selected_targets if name in mapping} for mapping in mappings]
        tree.fetch_files(_collect_paths(selections), len(_collect_paths(mappings)))
        splits = {target: split for split, targets in self.definition.splits.items() for target in targets}
        tables = replace(user_tables, files=self._write_families(set(selected_targets)), submissions=())
        for layout, selection in zip(self.layouts, selections, strict=True):
            for unit in layout.iter_units(tree, selection):
                if isinstance(unit, ScoreTables):
                    tables = self._merge_tables(tables, unit)
                elif isinstance(unit, TargetFiles) and unit.name in splits:
                    yield replace(unit, split=splits[unit.name])
                else:
                    yield unit
        if tables.files or tables.submissions or user_tables.submissions:
            yield replace(tables, submissions=(*tables.submissions, *user_tables.submissions))

    def _merge_tables(self, tables: ScoreTables, addition: ScoreTables) -> ScoreTables:
        """Merge a layout's tables. Beside coordinates, estimates are submissions, which keep to the known models."""
        published = (
            () if self.provides_labels else tuple(path for role, path in addition.files if role == "predictions")
        )
        return replace(
            tables,
            files=(*tables.files, *(file for file in addition.files if file[1] not in published)),
            submissions=(*tables.submissions, *((path,) for path in published), *addition.submissions),
            groups={**tables.groups, **addition.groups},
        )

    def _get_local_copies(self) -> dict[str, str]:
        if not isinstance(self.path, Mapping):
            return {next(iter(self.definition.sources)): self.path} if self.path else {}
        for name in self.path:
            check_choice("a source in dataset.path", name, self.definition.sources)
        return dict(self.path)

    def describe_origin(self) -> str:
        """Describe the version of the data, for the note under each table."""
        local_copies = self._get_local_copies()
        pins = [
            f"{name} from an unverified copy" if name in local_copies else f"{name} at {_shorten_pin(source)}"
            for name, source in self.definition.sources.items()
        ]
        split = f", split {self.split}" if self.split else ""
        return f"Benchmark {self.name}{split} ({', '.join(pins)})."

    def open_tree(self) -> FileTree:
        """Open the sources, or the user's copies of them, as one tree."""
        local_copies = self._get_local_copies()
        providers: dict[str, FileProvider] = {}
        for name, source in self.definition.sources.items():
            if name in local_copies:
                directory = require_dataset_path(local_copies[name], f"a copy of the source {name}")
                if not directory.is_dir():
                    raise InputError(f"dataset.path: {directory} is a file; expected a directory")
                providers[name] = LocalDirectory(directory)
            elif source.repository:
                providers[name] = GitCommit(source.repository, source.commit)
            else:
                providers[name] = open_archive(source.archive, source.checksum)
        return FileTree(self.name, providers, self.definition.size_mb)

    def _collect_targets(self, mappings: Sequence[Mapping[str, object]]) -> set[str]:
        """Collect the benchmark's targets from `mappings`, which has the result of `map_targets` for each layout."""
        targets, coordinate_targets = set[str](), set[str]()
        for index, (layout, mapping) in enumerate(zip(self.layouts, mappings, strict=True)):
            if not mapping:
                hint = f"; is dataset.path={self.path} a copy of the source's top directory?" if self.path else ""
                raise InputError(f"{self.manifest}: layouts[{index}] matches no file of the sources{hint}")
            if layout.has_coordinates:
                if duplicates := coordinate_targets & mapping.keys():
                    raise InputError(f"{self.manifest}: two layouts have the target {min(duplicates)}")
                coordinate_targets |= mapping.keys()
            if layout.defines_targets:
                targets |= mapping.keys()
        if not targets:
            raise InputError(f"{self.manifest}: no layout has labels or coordinates")
        # A table may also label targets whose models were never published.
        return coordinate_targets or targets

    def _select_benchmark_targets(self, targets: set[str]) -> list[str]:
        """Select the `targets` that the settings `split` and `targets` request."""
        # A copy on disk may have only some of the targets.
        for key in () if self.path else ("families", "splits"):
            if unknown := {name for names in getattr(self.definition, key).values() for name in names} - targets:
                raise InputError(f"{self.manifest}: {key} lists {min(unknown)}, which no layout has")
        return self.select_targets(targets & set(self.definition.splits[self.split]) if self.split else targets)

    def _write_families(self, targets: Collection[str]) -> tuple[tuple[str, Path], ...]:
        """Write the families of `targets` as a table, and return it with its role. Empty if they have none."""
        rows = [
            (name, family) for family, names in self.definition.families.items() for name in names if name in targets
        ]
        return (("targets", write_cached_table("targets", [("target", "family"), *rows])),) if rows else ()


def _collect_paths(mappings: Sequence[Mapping[str, Sequence[str]]]) -> set[str]:
    return {path for mapping in mappings for paths in mapping.values() for path in paths}


def _shorten_pin(source: PinnedSource) -> str:
    return str(source.commit or source.checksum).rpartition(":")[2][:7]
