"""The layouts of CSV files: `scores`, with labels and published methods' estimates, and `targets`."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from harness.errors import InputError, prefix_errors, suggest_choice
from harness.io.files import DiskFile, read_bytes, read_text, write_file
from harness.io.structures import STRUCTURE_SUFFIX
from harness.sources.base import ScoreTables, Unit
from harness.sources.benchmarks.base import FileLayout, FileTree, get_benchmark_cache

_TARGET, _METHOD = "{target}", "{method}"
_FACT_COLUMNS = ("class", "family", "length")


@dataclass(frozen=True, kw_only=True)
class ScoreLayout(FileLayout):
    """One table of all targets, or a table for each."""

    has_coordinates = False

    path: str  # contains {target} if each target has a file
    columns: dict[str, str] = field(default_factory=dict)  # a header in the file: its new name
    model_suffix: str = ""  # completes each model's name to that of its file
    labels: list[str] = field(default_factory=list)  # the columns of true scores
    scores: str | None = None  # the headers of the methods' estimates, such as {method}_SCORE
    interface_scores: str | None = None
    method_names: dict[str, str] = field(default_factory=dict)  # {method}: the name to show
    method_names_file: str | None = None  # more of those, as a JSON object
    excluded_targets: list[str] = field(default_factory=list)
    excluded_models: list[str] = field(default_factory=list)  # as the file spells them

    def __post_init__(self) -> None:
        if self.path.count(_TARGET) > 1:
            raise InputError(f"path may contain {_TARGET} once, got {self.path!r}")
        if not (self.labels or self.scores or self.interface_scores):
            raise InputError("set labels, scores or interface_scores")
        for key in ("scores", "interface_scores"):
            if (pattern := getattr(self, key)) is not None and pattern.count(_METHOD) != 1:
                raise InputError(f"{key} must contain {_METHOD} once, got {pattern!r}")

    @property
    def defines_targets(self) -> bool:
        return bool(self.labels)

    def map_targets(self, tree: FileTree) -> dict[str, list[str]]:
        shared_paths = [self.method_names_file] if self.method_names_file else []
        if _TARGET in self.path:
            return {
                target: [path, *shared_paths]
                for path, target in _match_placeholder(self.path, _TARGET, tree.paths).items()
                if "/" not in target and target not in self.excluded_targets
            }
        tree.fetch_files([self.path, *shared_paths])
        header, rows = self._read_rows(tree, self.path, None)
        target_index = header.index("target")
        return {row[target_index]: [self.path, *shared_paths] for row in rows}

    def iter_units(self, tree: FileTree, paths_by_target: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
        method_names = self._read_method_names(tree)
        patterns = {"score": self.scores, "interface_score": self.interface_scores}
        patterns_by_column = {column: pattern for column, pattern in patterns.items() if pattern}
        labels: list[dict[str, str]] = []
        predictions: list[Sequence[str]] = [("method", "target", "model", *patterns_by_column)]
        for path, file_target in {paths[0]: target for target, paths in paths_by_target.items()}.items():
            header, rows = self._read_rows(tree, path, file_target)
            target_index, model_index = header.index("target"), header.index("model")
            rows = [row for row in rows if row[target_index] in paths_by_target]
            other_columns = ["target", "model", *self.labels, *(name for name in _FACT_COLUMNS if name in header)]
            if self.labels:
                indices = {name: header.index(name) for name in other_columns}
                labels += [{name: row[index] for name, index in indices.items()} for row in rows]
            candidates = [name for name in header if name not in other_columns]
            for method, cell_indices in _find_method_columns(header, candidates, patterns_by_column.values()).items():
                name = method_names.get(method, method)
                for row in rows:
                    if any(cells := [row[index] for index in cell_indices]):
                        predictions.append((name, row[target_index], row[model_index], *cells))
        files = []
        if labels:
            files.append(("labels", write_cached_labels(labels)))
        if len(predictions) > 1:
            files.append(("predictions", write_cached_table("published", predictions)))
        yield ScoreTables("scores", tuple(files))

    def _read_method_names(self, tree: FileTree) -> dict[str, str]:
        if not (path := self.method_names_file):
            return self.method_names
        try:
            names = msgspec.json.decode(read_bytes(DiskFile(tree.fetch_files([path])[path])), type=dict[str, str])
        except msgspec.DecodeError as error:
            raise InputError(f"{path}: method_names_file must be a JSON object of strings: {error}") from None
        return names | self.method_names

    def _read_rows(self, tree: FileTree, path: str, file_target: str | None) -> tuple[list[str], list[list[str]]]:
        """Read the header and the rows. Each row ends in an extra empty cell, which stands for an absent column."""
        target = file_target if _TARGET in self.path else None
        header, rows = read_table(tree, path, self.columns, ["model", *self.labels], target)
        target_index, model_index = header.index("target"), header.index("model")
        return header, [
            [*row[:model_index], row[model_index] + self.model_suffix, *row[model_index + 1 :], ""]
            for row in rows
            if row[target_index] not in self.excluded_targets and row[model_index] not in self.excluded_models
        ]


@dataclass(frozen=True, kw_only=True)
class TargetTableLayout(FileLayout):
    """A table of the targets' classes or families. A target with several rows, as one per domain, gets all values."""

    has_coordinates = False

    path: str
    columns: dict[str, str] = field(default_factory=dict)  # a header in the file: its new name

    @property
    def defines_targets(self) -> bool:
        return False

    def map_targets(self, tree: FileTree) -> dict[str, list[str]]:
        header, rows = read_table(tree, self.path, self.columns, [])
        return {row[header.index("target")]: [self.path] for row in rows}

    def iter_units(self, tree: FileTree, paths_by_target: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
        header, rows = read_table(tree, self.path, self.columns, [])
        if not (names := [name for name in ("class", "family") if name in header]):
            raise InputError(f"{self.path}: it has no column class or family, only {', '.join(header)}")
        values = {target: {name: set[str]() for name in names} for target in paths_by_target}
        for row in rows:
            for name, cells in values.get(row[header.index("target")], {}).items():
                cells.add(row[header.index(name)])
        table = [
            [target, *(" + ".join(sorted(cells[name] - {""})) for name in names)] for target, cells in values.items()
        ]
        yield ScoreTables("scores", (("targets", write_cached_table("targets", [["target", *names], *table])),))


def read_table(
    tree: FileTree, path: str, columns: Mapping[str, str], required_columns: Sequence[str], target: str | None = None
) -> tuple[list[str], list[list[str]]]:
    """Read the header, renamed by `columns`, and the rows. `target` fills the column `target` of a file of one."""
    file = DiskFile(tree.fetch_files([path])[path])
    with prefix_errors(path):
        try:
            header, *rows = filter(None, csv.reader(io.StringIO(read_text(file), newline="")))
        except (csv.Error, ValueError) as error:
            raise InputError(f"not a CSV table: {error}") from None
        header = [columns.get(name, name) for name in header]
        if invalid_rows := [row for row in rows if len(row) != len(header)]:
            raise InputError(f"a row has {len(invalid_rows[0])} cells, and the header has {len(header)}")
        if target:
            header, rows = ["target", *header], [[target, *row] for row in rows]
        for name in ("target", *required_columns):
            if name not in header:
                raise InputError(f"it has no column {name}; {suggest_choice(name, header)}")
    target_index, suffix = header.index("target"), re.compile(STRUCTURE_SUFFIX, re.IGNORECASE)
    for row in rows:
        row[target_index] = suffix.sub("", row[target_index].strip())
    return header, rows


def _match_placeholder(pattern: str, placeholder: str, texts: Iterable[str]) -> dict[str, str]:
    """Map each of `texts` that matches `pattern` to the text in the position of `placeholder`."""
    expression = re.compile("(.+)".join(map(re.escape, pattern.split(placeholder))))
    return {text: match[1] for text in texts if (match := expression.fullmatch(text))}


def _find_method_columns(header: list[str], candidates: list[str], patterns: Iterable[str]) -> dict[str, list[int]]:
    """Map each method among the headers `candidates` to its column index for each pattern; -1 if it has none."""
    indices = [
        {method: header.index(name) for name, method in _match_placeholder(pattern, _METHOD, candidates).items()}
        for pattern in patterns
    ]
    methods = sorted({method for indices_by_method in indices for method in indices_by_method})
    return {method: [indices_by_method.get(method, -1) for indices_by_method in indices] for method in methods}


def write_cached_labels(rows: Sequence[Mapping[str, str]]) -> Path:
    """Write `rows`, which may have different columns, as one table. That imports faster than a file per target."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    return write_cached_table("labels", [names, *([row.get(name, "") for name in names] for row in rows)])


def write_cached_table(name: str, rows: Iterable[Sequence[str]]) -> Path:
    """Write `rows` as NAME.csv, in a directory of the cache that is named after the content."""
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    content = text.getvalue().encode(errors="backslashreplace")
    path = get_benchmark_cache() / "tables" / hashlib.sha256(content).hexdigest()[:16] / f"{name}.csv"
    if not path.is_file() or path.read_bytes() != content:
        write_file(path, content)
    return path
