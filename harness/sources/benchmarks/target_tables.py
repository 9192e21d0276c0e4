"""A benchmark's own tables of targets, which select targets and give their families and classes."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.errors import InputError, check_choice, prefix_errors, suggest_choice
from harness.io.files import DiskFile, get_base_name, read_text
from harness.io.names import to_name_list
from harness.protein.confidence import SIDECAR_SCORES
from harness.sources.benchmarks.base import FileTree
from harness.sources.benchmarks.patterns import fill_placeholders, list_placeholders

_MISSING_VALUES = frozenset({"", "na", "n/a", "nan", "null", "none"})


@dataclass(frozen=True)
class TargetFacts:
    """What a table states about one target."""

    family: str | None = None
    category: str | None = None
    confidence: dict[str, float] = field(default_factory=dict)  # of its one model


@dataclass(frozen=True, kw_only=True)
class TargetTable:
    """A CSV or TSV file with a row per target."""

    path: str
    target: str | list[str] = "{target}"  # builds the target's name from the columns; a list has alternatives
    where: dict[str, str] = field(default_factory=dict)  # the text that each of these columns must have
    family: str | None = None  # a column
    category: str | None = None  # a column
    confidence: dict[str, str] = field(default_factory=dict)  # a column for any of `SIDECAR_SCORES`

    def __post_init__(self) -> None:
        for name in self.confidence:
            check_choice("confidence", name, SIDECAR_SCORES)

    def read_facts(self, tree: FileTree) -> dict[str, TargetFacts]:
        """Read the facts of each target whose row satisfies `where`."""
        with prefix_errors(self.path):
            return {
                fill_placeholders(template, row): TargetFacts(
                    _get_cell(row, self.family), _get_cell(row, self.category), self._parse_confidence(row)
                )
                for row in self._iter_rows(tree)
                if all(row[column] == value for column, value in self.where.items())
                for template in to_name_list(self.target)
            }

    def _parse_confidence(self, row: dict[str, str]) -> dict[str, float]:
        cells = {name: _get_cell(row, column) for name, column in self.confidence.items()}
        try:
            return {name: float(cell) for name, cell in cells.items() if cell}
        except ValueError as error:
            raise InputError(f"confidence: {error}") from None

    def _iter_rows(self, tree: FileTree) -> Iterator[dict[str, str]]:
        text = read_text(DiskFile(tree.fetch_files([self.path])[self.path]))
        delimiter = "\t" if get_base_name(self.path).endswith(".tsv") else ","
        reader = csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, restval="")
        headers = list(reader.fieldnames or ())
        name_columns = [name for template in to_name_list(self.target) for name in list_placeholders(template)]
        for column in (*name_columns, *self.where, self.family, self.category, *self.confidence.values()):
            if column is not None and column not in headers:
                raise InputError(f"it has no column {column}; {suggest_choice(column, headers)}")
        return iter(reader)


def _get_cell(row: dict[str, str], column: str | None) -> str | None:
    return None if column is None or row[column].strip().lower() in _MISSING_VALUES else row[column].strip()
