"""The parts of the stored tables: validated rows of users' tables, held in a database."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from harness.errors import InputError, prefix_errors
from harness.metrics.base import MODEL, RESIDUE
from harness.metrics.selection import list_built_in_scores
from harness.sources.base import ScoreTables
from harness.sources.score_tables.columns import normalize_score_name
from harness.sources.score_tables.residues import build_summary_sql
from harness.store.database import quote_identifier, summarize_error
from harness.store.rows import Rows
from harness.store.schemas import SITE_SCORES

# Where names differ only in letter case, the earlier table has precedence.
KEY_COLUMNS = {
    "labels": ["target", "model"],
    "residue_labels": ["target", "model", "residue"],
    "features": ["target", "model"],
    "predictions": ["method", "target", "model"],
    "residue_predictions": ["method", "target", "model", "residue"],
    "interface_residue_labels": ["target", "model", "site"],
    "interface_residue_predictions": ["method", "target", "model", "site"],
    "selection_predictions": ["method", "target", "model"],
    "target_facts": ["target"],
}
RESIDUE_VALUE_COLUMNS = {
    "residue_labels": list_built_in_scores(RESIDUE),
    "residue_predictions": ["distance", "lddt"],
    "interface_residue_labels": list(SITE_SCORES),
    "interface_residue_predictions": ["confidence"],
}
_FAILED_LABEL = -1
"""Some tables give this label to a model that could not be scored."""


@contextmanager
def prefix_query_errors(file_name: object) -> Iterator[None]:
    """Convert DuckDB errors to `InputError`, and prefix error messages with `file_name`."""
    with prefix_errors(file_name):
        try:
            yield
        except duckdb.Error as error:
            raise InputError(summarize_error(error).removeprefix("Invalid Input Error: ")) from None


@dataclass
class TableParts:
    """The parts of one stored table."""

    queries: list[str] = field(default_factory=list)
    summary_queries: list[str] = field(default_factory=list)  # see `residues.build_summary_sql`
    values: list[str] = field(default_factory=list)  # the numeric columns
    file_names: list[str] = field(default_factory=list)  # for error messages

    def extend(self, other: TableParts, condition: str = "") -> None:
        """Add the rows of `other`, or those that meet the SQL `condition`."""
        where = f" where {condition}" if condition else ""
        self.queries += [query + where for query in other.queries]
        self.summary_queries += [query + where for query in other.summary_queries]
        self.values = list(dict.fromkeys(self.values + other.values))
        self.file_names = list(dict.fromkeys(self.file_names + other.file_names))


class PartCollector:
    """Collects parts in `parts_by_table`."""

    def __init__(self, database: duckdb.DuckDBPyConnection, source: ScoreTables, notes: Rows) -> None:
        self._database, self._source, self._notes = database, source, notes
        self.label_columns = {*list_built_in_scores(MODEL), *map(normalize_score_name, source.label_columns)}
        self.parts_by_table: dict[str, TableParts] = {}

    def add_note(self, display_name: str, note: str) -> None:
        """Add a note on the file `display_name`."""
        self._notes.add_notes(None, Path(display_name).name, [note])

    def add_part(self, name: str, query: str, values: Sequence[str], display_name: str) -> None:
        """Validate the rows of `query`, and add those with any of `values` to the stored table `name`."""
        parts, keys = self.parts_by_table.setdefault(name, TableParts()), KEY_COLUMNS[name]
        part = f"{name}_part_{uuid.uuid4().hex}"
        has_value = " or ".join(f"{quote_identifier(value)} is not null" for value in values) or "true"
        # Tables of residues may be larger than the memory.
        kind = "view" if name in RESIDUE_VALUE_COLUMNS else "table"
        self._database.execute(f"create {kind} {part} as from ({query}) where {has_value}")
        summary_table, row_count_sql = part, "1"
        if "residue" in keys:
            summary_table, row_count_sql = f"{part}_summary", "row_count"
            self._database.execute(f"create table {summary_table} as {build_summary_sql(part, keys[:-1], values)}")
        if failed_columns := self._find_failed_labels(name, summary_table, values):
            self.add_note(display_name, f"a label of {_FAILED_LABEL} is read as missing in {', '.join(failed_columns)}")
            cells = (
                f"nullif({column}, {_FAILED_LABEL}) as {column}" for column in map(quote_identifier, failed_columns)
            )
            self.add_part(name, f"select * replace ({', '.join(cells)}) from {part}", values, display_name)
            return
        is_unnamed = " or ".join(f"{key} is null" for key in keys)
        counts_query = f"select sum({row_count_sql}), sum({row_count_sql}) filter ({is_unnamed}) from {summary_table}"
        row_count, unnamed_count = self._database.sql(counts_query).fetchall()[0]
        if unnamed_count or not (
            row_count or name == "target_facts" or self._source.submissions or name == "residue_predictions"
        ):
            raise InputError(
                f"{unnamed_count} row(s) with a value lack one of {', '.join(keys)}" if row_count else "it has no rows"
            )
        parts.queries.append(f"from {part}")
        parts.summary_queries.append(f"from {summary_table}")
        parts.values += [value for value in values if value not in parts.values]
        if display_name not in parts.file_names:
            parts.file_names.append(display_name)

    def _find_failed_labels(self, table: str, summary_table: str, values: Sequence[str]) -> list[str]:
        """Find the columns of labels in which -1 marks a failure. Beside other negative values it does not."""
        columns = [name for name in values if name in self.label_columns] if table == "features" else values
        if self._source.keeps_failed_labels or not table.endswith(("labels", "features")) or not columns:
            return []
        tests = ", ".join(
            f"bool_or({column} = {_FAILED_LABEL}) and bool_and({column} >= 0 or {column} = {_FAILED_LABEL})"
            for column in map(quote_identifier, columns)
        )
        results = self._database.sql(f"select {tests} from {summary_table}").fetchall()[0]
        return [column for column, has_failures in zip(columns, results, strict=True) if has_failures]
