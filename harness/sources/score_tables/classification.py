"""Classification of users' tables and their columns: labels, estimates, features or facts about targets.

A long table has a row for each method and model. A wide one has a row for each model, with its true scores and a column
for each method. Either may also give the class, family and length of a target.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

import duckdb

from harness.errors import InputError, format_name_list
from harness.io.files import get_base_name, normalize_file_name
from harness.io.names import build_name_normalizer
from harness.metrics.base import MODEL
from harness.metrics.selection import list_built_in_scores
from harness.sources.base import ANY_SCORES, ScoreTables
from harness.sources.score_tables import reading
from harness.sources.score_tables.columns import UNNAMED, normalize_score_name, resembles_true_score
from harness.sources.score_tables.parts import KEY_COLUMNS, RESIDUE_VALUE_COLUMNS, PartCollector, prefix_query_errors
from harness.sources.score_tables.queries import (
    add_column,
    build_key_sql,
    build_select_query,
    build_unpivot_query,
    replace_target_aliases,
)
from harness.sources.score_tables.reading import OpenTable
from harness.sources.score_tables.summary_rows import delete_summary_rows
from harness.sources.score_tables.workbooks import is_workbook, read_sheets
from harness.sources.tables import PSBENCH_SUFFIX
from harness.store.database import quote_literal
from harness.store.rows import Rows

_REQUIRED_COLUMNS = {
    "targets": ["target"],
    "residue_labels": KEY_COLUMNS["residue_labels"],
    "residue_predictions": ["target", "model", "residue"],
    "interface_residue_labels": ["target", "model", "site"],
    "interface_residue_predictions": ["target", "model", "site"],
}
_FACT_COLUMNS = ("class", "family", "length")
_ESTIMATE_COLUMNS = ("score", "score_low", "score_high", "interface_score")
_MAX_NAMES_SHOWN = 12
_PSBENCH_TM_SCORE = "tmscore_mmalign"


class TableReader:
    """Reads users' tables into `parts_by_table`."""

    def __init__(
        self,
        database: duckdb.DuckDBPyConnection,
        source: ScoreTables,
        notes: Rows,
        submission_targets: Collection[str] | None = None,
        default_method: str = "",
    ) -> None:
        """Initialize the reader. With `submission_targets`, the data set's targets, it accepts only predictions.

        `default_method` replaces the file's name as the method of a table that names none.
        """
        self._default_method = default_method
        self._database, self._source, self._notes = database, source, notes
        self._is_submission, self._targets = submission_targets is not None, submission_targets or ()
        self._parts = PartCollector(database, source, notes)
        self._declared_methods = set(map(normalize_score_name, (*source.method_columns, *source.lddt_methods)))
        self.parts_by_table = self._parts.parts_by_table

    def add_table(self, role: str, table_source: Path | object, name: str = "") -> None:
        """Add a file or a DataFrame. `role` is the stored table that it is named after, or `ANY_SCORES`.

        `name` identifies it in messages.
        """
        display_name = name or (str(table_source) if isinstance(table_source, Path) else role)
        stem = self.get_default_method(table_source) if isinstance(table_source, Path) else role
        with prefix_query_errors(display_name):
            if isinstance(table_source, Path) and is_workbook(table_source):
                self._add_sheets(role, table_source, stem)
            else:
                self._add_open_table(role, self._open_table(role, table_source), stem, display_name)

    def get_default_method(self, path: Path) -> str:
        """Get the method of a table that names none: the file's name or, if that is a target, its directory's."""
        return self._default_method or (path.absolute().parent.name if self._get_file_target(path) else _get_stem(path))

    def _get_file_target(self, path: Path) -> str | None:
        stem = _get_stem(path)
        if not self._is_submission:
            return stem[: -len(PSBENCH_SUFFIX)] if stem.lower().endswith(PSBENCH_SUFFIX) else None
        target = build_name_normalizer(self._targets)(self._source.target_aliases.get(stem, stem))
        return target if target in self._targets else None

    def _open_table(self, role: str, table_source: Path | object) -> OpenTable:
        """Open a table. A file that is named after a target needs no column `target`."""
        target = self._get_file_target(table_source) if isinstance(table_source, Path) else None
        table = reading.open_table(
            self._database, table_source, [key for key in _get_required_columns(role) if not target or key != "target"]
        )
        return table if "target" in table.headers else add_column(table, "target", quote_literal(target))

    def _add_sheets(self, role: str, path: Path, stem: str) -> None:
        sheet_count = 0
        for sheet, cells in read_sheets(path):
            sheet_role = sheet.strip().lower()
            if (
                self._is_submission
                and sheet_role in (*KEY_COLUMNS, "targets")
                and not sheet_role.endswith("predictions")
            ):
                self._parts.add_note(
                    path.name, f"a submission gives only predictions, so the sheet {sheet} is not used"
                )
                continue
            if sheet_role not in (*KEY_COLUMNS, "targets") or role != ANY_SCORES:
                sheet_role = role
            if table := reading.open_cells(self._database, cells, _get_required_columns(sheet_role)):
                self._add_open_table(sheet_role, table, stem, f"{path}: {sheet}")
                sheet_count += 1
            elif len(cells):
                self._notes.add_notes(None, path.name, [f"the sheet {sheet} has no header of a table, and is not used"])
        if not sheet_count:
            raise InputError(f"no sheet has a header with the columns {', '.join(_get_required_columns(role))}")

    def _add_open_table(self, role: str, table: OpenTable, stem: str, display_name: str) -> None:
        if self._is_submission and self._source.target_aliases:
            table = replace_target_aliases(table, self._source.target_aliases)
        if role in RESIDUE_VALUE_COLUMNS:
            self._classify_columns(role, table, stem, display_name)
            return
        with table.load_into_memory(self._database) as table:
            if summaries := delete_summary_rows(self._database, table):
                self._parts.add_note(
                    display_name, f"{len(summaries)} summary or header row(s) are not used, such as {min(summaries)}"
                )
            self._classify_columns(role, table, stem, display_name)

    def _classify_columns(self, role: str, table: OpenTable, stem: str, display_name: str) -> None:
        for column, cell in table.grouped_cells.items():
            self._parts.add_note(
                display_name, f"in column {table.headers[column]}, {cell} is read as having a thousands separator"
            )

        def add_columns(name: str, values: Sequence[str], method: str = "", is_distinct: bool = False) -> None:
            self._parts.add_part(
                name, build_select_query(table, KEY_COLUMNS[name], values, method, is_distinct), values, display_name
            )

        if role in RESIDUE_VALUE_COLUMNS:
            _check_method_is_named(role, table, stem)
            add_columns(role, _require_any_column(table, RESIDUE_VALUE_COLUMNS[role]), stem)
            return
        # Among features, `class` and `length` are features too.
        facts = [name for name in (["family"] if role == "features" else _FACT_COLUMNS) if name in table.headers]
        self._add_facts(table, facts, display_name)
        if role == "targets":
            return
        if not self._is_submission and _PSBENCH_TM_SCORE in table.headers and "tm_score" not in table.headers:
            table = add_column(table, "tm_score", _PSBENCH_TM_SCORE)
            self._parts.add_note("labels", f"tm_score is taken from the column {_PSBENCH_TM_SCORE}")
        is_by_residue = "residue" in table.headers
        metadata_columns = ["method", "target", "model", "residue", "predictor", *facts]
        if is_by_residue:
            metadata_columns.append("chain")
        other_columns = [
            name for name in table.headers if name not in metadata_columns and not name.startswith(UNNAMED)
        ]
        numeric_names = {*self._parts.label_columns, *_ESTIMATE_COLUMNS}
        numeric_names |= table.find_numeric_columns(
            self._database, [name for name in other_columns if name not in numeric_names]
        )
        if text_headers := [table.headers[name] for name in other_columns if name not in numeric_names]:
            self._parts.add_note(
                display_name,
                f"these columns hold no numbers, and are not used: {format_name_list(text_headers, _MAX_NAMES_SHOWN)}",
            )
        numeric_columns = [name for name in other_columns if name in numeric_names]
        if role in ("labels", "features"):
            add_columns(
                role, numeric_columns or _require_any_column(table, list_built_in_scores(MODEL, interfaces=False))
            )
            return

        labels = [] if is_by_residue else self._find_label_columns(table, numeric_columns, display_name)
        methods = [name for name in numeric_columns if name not in labels]
        if labels and role == ANY_SCORES:
            add_columns("labels", labels, is_distinct=True)
        elif labels:
            label_headers = format_name_list([table.headers[name] for name in labels], _MAX_NAMES_SHOWN)
            self._parts.add_note(
                display_name, f"the labels come from elsewhere, so these are not used: {label_headers}"
            )
        if methods == ["rank"] and not is_by_residue:
            _check_method_is_named(role, table, stem)
            add_columns("selection_predictions", methods, stem)
        elif (
            "method" in table.headers
            or is_by_residue
            or ("score" in methods and set(methods) <= set(_ESTIMATE_COLUMNS))
        ):
            _check_method_is_named(role, table, stem)
            if is_by_residue:
                add_columns(
                    "residue_predictions",
                    _require_any_column(table, RESIDUE_VALUE_COLUMNS["residue_predictions"]),
                    stem,
                )
            if not is_by_residue or "score" in methods:
                add_columns(
                    "predictions", _require_any_column(table, _ESTIMATE_COLUMNS), stem, is_distinct=is_by_residue
                )
        elif methods:
            column = self._source.wide_column
            self._parts.add_part("predictions", build_unpivot_query(table, methods, column), [column], display_name)
        elif not labels or role != ANY_SCORES:
            headers = format_name_list(list(table.headers.values()), _MAX_NAMES_SHOWN)
            raise InputError(f"it has no column of a method's scores, only {headers}")

    def _find_label_columns(self, table: OpenTable, columns: Sequence[str], display_name: str) -> list[str]:
        """Find the true scores among `columns`: the declared ones, and in a wide table those named like one."""
        undeclared = [name for name in columns if name not in self._parts.label_columns | self._declared_methods]
        inferred = [] if "method" in table.headers else list(filter(resembles_true_score, undeclared))
        if inferred:
            names = format_name_list([table.headers[name] for name in inferred], _MAX_NAMES_SHOWN)
            hint = "dataset.method_columns declares a method"
            self._parts.add_note(
                display_name, f"these columns are named like true scores, and are not ranked ({hint}): {names}"
            )
        return [name for name in columns if name in self._parts.label_columns or name in inferred]

    def _add_facts(self, table: OpenTable, facts: Sequence[str], display_name: str) -> None:
        if self._is_submission:
            if facts:
                self._parts.add_note(
                    display_name, f"a submission gives only predictions, so these are not used: {', '.join(facts)}"
                )
            return
        for name in facts:
            is_length = name == "length"
            cell = f"({table.build_number_sql(name)})::integer" if is_length else reading.build_text_cell_sql(name)
            rows = f"select {build_key_sql(table, 'target')} as target, {cell} as {name} from {table.sql}"
            grouped_sql = f"from ({rows}) where target is not null and {name} is not null group by target"
            if (
                is_length
                or not self._database.execute(f"select 1 {grouped_sql} having min({name}) < max({name})").fetchall()
            ):
                self._parts.add_part(
                    "target_facts", f"select target, max({name}) as {name} {grouped_sql}", [], display_name
                )
            else:
                self._parts.add_note(display_name, f"the column {name} varies within a target, and is not used")


def _get_stem(path: Path) -> str:
    return Path(normalize_file_name(get_base_name(path.name))).stem


def _get_required_columns(role: str) -> list[str]:
    return _REQUIRED_COLUMNS.get(role, ["target", "model"])


def _check_method_is_named(role: str, table: OpenTable, stem: str) -> None:
    """Raise if a table has no column `method`, and its file is named after its role instead of a method."""
    if "method" not in table.headers and role.endswith("predictions") and stem.lower() == role:
        raise InputError(f"no header with the columns {', '.join(KEY_COLUMNS[role])}")


def _require_any_column(table: OpenTable, candidates: Sequence[str]) -> list[str]:
    if columns := [name for name in candidates if name in table.headers]:
        return columns
    raise InputError(f"it needs one of the columns {', '.join(candidates)}; it has {', '.join(table.headers)}")
