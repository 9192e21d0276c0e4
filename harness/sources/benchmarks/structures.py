"""The manifest layout of benchmarks with coordinates, which maps paths to targets by patterns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from harness.errors import InputError, format_name_list, prefix_errors
from harness.io.casp_tables import read_ranges
from harness.io.files import DiskFile, File, MemoryFile, is_hidden
from harness.io.names import to_name_list
from harness.io.programs import is_non_structure_file
from harness.sources.base import Unit
from harness.sources.benchmarks.base import FileLayout, FileTree
from harness.sources.benchmarks.derived_files import ChainFile, JoinedFile
from harness.sources.benchmarks.patterns import PathPattern, Values, fill_placeholders, list_placeholders
from harness.sources.benchmarks.target_tables import TargetFacts, TargetTable
from harness.sources.directories import is_domain_name
from harness.target.files import Ranges, TargetFiles

Patterns = str | list[str]
_SINGLE_FILE_KEYS = ("sequence", "distances", "msa")
_AUXILIARY_KEYS = (*_SINGLE_FILE_KEYS, "references", "profiles")


@dataclass(frozen=True)
class _TargetPaths:
    """The paths of one target in the file tree."""

    natives: list[str]
    models: dict[str, list[str]]  # by predictor, which is "" if the manifest names none; includes score files
    auxiliary: dict[str, list[str]]  # by each of `_AUXILIARY_KEYS`
    facts: TargetFacts
    partners: dict[str, str]  # the path of a native or a model: that of its other half

    def list_paths(self) -> list[str]:
        groups = (self.natives, *self.models.values(), *self.auxiliary.values(), self.partners.values())
        return sorted({path for paths in groups for path in paths})


@dataclass(frozen=True, kw_only=True)
class StructureLayout(FileLayout):
    """Models and natives. The matches of `native` define the targets, and fill the other patterns' placeholders.

    Without `native`, the matches of `models` do, and another layout has the labels.
    """

    has_coordinates: ClassVar[bool] = True

    native: Patterns = field(default_factory=list)
    models: Patterns | dict[str, Patterns]  # a mapping is by predictor
    target: str = "{target}"  # builds a target's name from the placeholders of `native`
    partners: dict[str, str] = field(default_factory=dict)  # a pattern: the path to join each of its matches with
    model_chain: str | None = None  # the id of the only chain to read from each model; all if None
    sequence: Patterns = field(default_factory=list)
    distances: Patterns = field(default_factory=list)
    msa: Patterns = field(default_factory=list)
    references: Patterns = field(default_factory=list)
    profiles: Patterns = field(default_factory=list)
    excluded_files: Patterns = field(default_factory=list)
    targets: list[str] | None = None  # all if None
    excluded_targets: dict[str, str] = field(default_factory=dict)  # each with the reason, which a run reports
    domains: dict[str, str] = field(default_factory=dict)  # residue ranges by target, such as "12-80, 140-200"
    is_domain: bool = False  # whether every target has the extent of its native
    tables: list[TargetTable] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.models:
            raise InputError("models must have a pattern")
        templates = [self.target, *(self._list_dependent_patterns() if self.native else ())]
        for pattern in self._list_defining_patterns():
            names = list_placeholders(pattern)
            for template in templates:
                if unknown_names := [name for name in list_placeholders(template) if name not in names]:
                    raise InputError(f"{template} has the placeholder {{{unknown_names[0]}}}, which {pattern} lacks")
        for pattern, partner in self.partners.items():
            if unknown_names := [name for name in list_placeholders(partner) if name not in list_placeholders(pattern)]:
                raise InputError(f"{partner} has the placeholder {{{unknown_names[0]}}}, which {pattern} lacks")
        for name in self.domains:
            self._parse_domain(name)

    @property
    def provides_labels(self) -> bool:
        return not self.native

    def map_targets(self, tree: FileTree) -> dict[str, list[str]]:
        """Map each target to the paths that it needs. An excluded target needs none."""
        return {
            name: [] if name in self.excluded_targets else paths.list_paths()
            for name, paths in self._match_targets(tree).items()
        }

    def iter_units(self, tree: FileTree, paths_by_target: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
        """Yield the files of each target in `paths_by_target`."""
        targets = self._match_targets(tree)
        for name, paths in paths_by_target.items():
            if name in self.excluded_targets:
                yield TargetFiles(name, skipped=f"the benchmark excludes it: {self.excluded_targets[name]}")
            else:
                files = {path: DiskFile(local_path) for path, local_path in tree.fetch_files(paths).items()}
                joined_files = {
                    path: JoinedFile(files[path], files[partner]) for path, partner in targets[name].partners.items()
                }
                yield self._build_target(name, targets[name], {**files, **joined_files})

    def _get_model_patterns(self) -> dict[str, list[str]]:
        by_predictor = self.models if isinstance(self.models, dict) else {"": self.models}
        return {predictor: to_name_list(patterns) for predictor, patterns in by_predictor.items()}

    def _list_defining_patterns(self) -> list[str]:
        return to_name_list(self.native) or [text for texts in self._get_model_patterns().values() for text in texts]

    def _list_dependent_patterns(self) -> list[str]:
        """List the patterns that take their placeholders' values from `native`."""
        groups = [*self._get_model_patterns().values(), *(to_name_list(getattr(self, key)) for key in _AUXILIARY_KEYS)]
        return [pattern for patterns in groups for pattern in patterns]

    def _parse_domain(self, name: str) -> Ranges:
        with prefix_errors(f"domains.{name}"):
            return read_ranges(MemoryFile(name, self.domains[name].encode())) if name in self.domains else ()

    def _match_patterns(self, tree: FileTree) -> dict[str, dict[str, Values]]:
        """Map each pattern to its matching paths, with their placeholders' values. Raises if a pattern has none."""

        def match_paths(pattern: str, paths: Sequence[str]) -> dict[str, Values]:
            if not (matches := dict(PathPattern(pattern).iter_matches(paths))):
                raise InputError(f"no file matches the pattern {pattern}")
            return matches

        excluded_paths = {path for text in to_name_list(self.excluded_files) for path in match_paths(text, tree.paths)}
        paths = [path for path in tree.paths if path not in excluded_paths and not is_hidden(path)]
        patterns = (*to_name_list(self.native), *self._list_dependent_patterns())
        return {pattern: match_paths(pattern, paths) for pattern in patterns}

    def _match_targets(self, tree: FileTree) -> dict[str, _TargetPaths]:
        """Find the paths of each selected target that has a native and a model."""
        matches = self._match_patterns(tree)
        natives: dict[str, dict[str, Values]] = {}
        for pattern in self._list_defining_patterns():
            for path, values in matches[pattern].items():
                natives.setdefault(fill_placeholders(self.target, values), {})[path if self.native else ""] = values

        def select_paths(patterns: Patterns, name: str) -> list[str]:
            paths = (
                path
                for pattern in to_name_list(patterns)
                for values in natives[name].values()
                for path in PathPattern(pattern).select_paths(matches[pattern], values)
            )
            return [path for path in dict.fromkeys(paths) if path not in natives[name]]

        targets = {}
        for name, facts in self._select_targets(tree, sorted(natives)).items():
            models = {predictor: select_paths(texts, name) for predictor, texts in self._get_model_patterns().items()}
            models = {
                predictor: paths for predictor, paths in models.items() if not all(map(is_non_structure_file, paths))
            }
            if models:
                auxiliary = {key: select_paths(getattr(self, key), name) for key in _AUXILIARY_KEYS}
                structure_paths = [*natives[name], *(path for paths in models.values() for path in paths)]
                partners = {
                    path: fill_placeholders(partner, values)
                    for pattern, partner in self.partners.items()
                    for path, values in PathPattern(pattern).iter_matches(structure_paths)
                }
                targets[name] = _TargetPaths(list(filter(None, natives[name])), models, auxiliary, facts, partners)
        for key in ("targets", "excluded_targets", "domains"):
            if unknown_names := [name for name in getattr(self, key) or () if name not in targets]:
                raise InputError(f"{key}: no selected target with a native and a model is named {unknown_names[0]}")
        if not targets:
            raise InputError(f"none of the natives {format_name_list(sorted(natives), 3)} is selected and has a model")
        return targets

    def _select_targets(self, tree: FileTree, names: Sequence[str]) -> dict[str, TargetFacts]:
        """Select the `names` that `targets` and each table's `where` allow. An earlier table has precedence."""
        selected = {name: TargetFacts() for name in names if self.targets is None or name in self.targets}
        for table in self.tables:
            table_facts = table.read_facts(tree)
            for name, facts in list(selected.items()):
                if row := table_facts.get(name):
                    selected[name] = TargetFacts(
                        facts.family or row.family, facts.category or row.category, row.confidence | facts.confidence
                    )
                elif table.where:
                    del selected[name]
        return selected

    def _select_model_chain(self, files: Sequence[File]) -> tuple[File, ...]:
        """Reduce each model to `model_chain`. Score files describe the whole model, and are then not read."""
        if self.model_chain is None:
            return tuple(files)
        return tuple(ChainFile(file, self.model_chain) for file in files if not is_non_structure_file(file.name))

    def _build_target(self, name: str, paths: _TargetPaths, files: Mapping[str, File]) -> TargetFiles:
        target = TargetFiles(
            name, family=paths.facts.family, category=paths.facts.category, confidence=paths.facts.confidence
        )
        for key in _SINGLE_FILE_KEYS:
            if len(paths.auxiliary[key]) > 1:
                return replace(
                    target, skipped=f"{key} must match one file, not {format_name_list(paths.auxiliary[key], 3)}"
                )
        models = {
            predictor: self._select_model_chain([files[path] for path in group])
            for predictor, group in paths.models.items()
        }
        auxiliary = {key: tuple(files[path] for path in group) for key, group in paths.auxiliary.items()}
        return replace(
            target,
            models=models.get("", ()),
            outputs=tuple((predictor, group) for predictor, group in models.items() if predictor),
            native=files[paths.natives[0]] if paths.natives else None,
            has_label_table=not paths.natives,
            other_natives=tuple(files[path] for path in paths.natives[1:]),
            sequence=next(iter(auxiliary["sequence"]), None),
            distances=next(iter(auxiliary["distances"]), None),
            msa=next(iter(auxiliary["msa"]), None),
            references=auxiliary["references"],
            profiles=auxiliary["profiles"],
            domain=self._parse_domain(name),
            is_domain=self.is_domain or is_domain_name(name),
        )
