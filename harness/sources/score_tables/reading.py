"""Reading score tables from Parquet files, DataFrames and the CSV dialects that spreadsheets write."""

import csv
import io
import itertools
import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import pandas as pd

from harness import limits
from harness.errors import InputError
from harness.io.files import DiskFile, check_is_text, get_base_name, open_decompressed, translate_write_errors
from harness.sources.score_tables import number_cells
from harness.sources.score_tables.columns import normalize_headers, normalize_score_name
from harness.store.database import get_spill_directory, quote_identifier, quote_literal, quote_path

_MAX_HEADER_SEARCH_ROWS = 30
_SAMPLE_ROWS = 2048
_PARALLEL_MIN_BYTES = 1 << 24
_NAME_COLUMNS = ("method", "target", "model", "predictor", "chain", "site", "class", "family")
_MISSING_VALUES = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "x", "#div/0!", "#value!")
_AMBIGUOUS_MESSAGE = (
    " may have a thousands separator or a decimal comma; save the table with decimal points and no separators"
)
_NUMBER_LIKE = r"^[\s\xa0']*[-+−(]?[.,]?\d[-+\d.,eE) %'’\xa0\x{202f}]*$"
_NUMBER_TYPE = re.compile(r"(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*\))$")


@dataclass(frozen=True)
class OpenTable:
    """A user's table, with its columns under the names of `normalize_headers`."""

    sql: str
    headers: Mapping[str, str]  # normalized name: original header
    numeric_names: frozenset[str] = frozenset()  # the columns that are stored as numbers; the others are read as text
    decimal_marks: Mapping[str, str] = field(default_factory=dict)  # by column; see `number_cells`
    grouped_cells: Mapping[str, str] = field(default_factory=dict)  # by column, a cell such as 1,350 read as 1350
    plain_columns: frozenset[str] = frozenset()  # the columns in which no name needs normalization

    def is_text(self, column: str) -> bool:
        """Check whether `column` is read as text."""
        return column not in self.numeric_names

    def get_decimal_mark(self, column: str) -> str:
        """Get the detected decimal mark of `column`, or `number_cells.UNKNOWN`."""
        return self.decimal_marks.get(column, number_cells.UNKNOWN)

    def build_number_sql(self, column: str) -> str:
        """Build SQL for `column` as a finite number or NULL, under the column's decimal mark."""
        return build_number_cell_sql(column, self.is_text(column), decimal_mark=self.get_decimal_mark(column))

    @property
    def key_columns(self) -> list[str]:
        return [column for column in ("method", "target", "model") if column in self.headers]

    def get_distinct_table(self, column: str) -> str:
        """Get the table of the distinct values of one of the `key_columns` of a loaded table."""
        return f"{self.sql}_{column}"

    @contextmanager
    def load_into_memory(self, database: duckdb.DuckDBPyConnection) -> Iterator[OpenTable]:
        """Copy the table into `database` until the context exits, so that its file is read once."""
        table = replace(self, sql=f"input_{uuid.uuid4().hex}")
        database.execute(f"create table {table.sql} as from {self.sql}")
        plain_columns = set()
        for column in self.key_columns:
            distinct_table = table.get_distinct_table(column)
            database.execute(f"create table {distinct_table} as select distinct {column} from {table.sql}")
            if database.sql(f"select bool_and({_build_is_plain_sql(column)}) from {distinct_table}").fetchall()[0][0]:
                plain_columns.add(column)
        yield replace(table, plain_columns=frozenset(plain_columns))
        if "residue" not in self.headers:  # The parts of a table of residues are views of it.
            database.execute(f"drop table {table.sql}")

    def find_numeric_columns(self, database: duckdb.DuckDBPyConnection, candidates: Sequence[str]) -> set[str]:
        """Find the `candidates` in which at least half of the non-empty cells resemble numbers.

        Any other text in such a column is then an error.
        """
        text_columns = list(filter(self.is_text, candidates))
        cells = ", ".join(f"{quote_identifier(name)}::varchar as c{index}" for index, name in enumerate(text_columns))
        unpivot_query = f"unpivot (select {cells} from {self.sql}) on columns(*) into name column_alias value cell"
        # Most cells are decided by the cast, which is the fastest test. It would also accept 1_2.
        query = f"""
            select column_alias from ({unpivot_query}) group by all having avg(case
                when isfinite(try_cast(cell as double)) and not contains(cell, '_') then 1
                when regexp_matches(cell, {quote_literal(_NUMBER_LIKE)}) then 1
                when lower(trim(cell)) not in {_MISSING_VALUES} then 0
            end) >= 0.5"""
        numeric_texts = (
            {text_columns[int(alias[1:])] for (alias,) in database.sql(query).fetchall()} if text_columns else set()
        )
        return numeric_texts | (self.numeric_names & set(candidates))


def open_table(database: duckdb.DuckDBPyConnection, table_source: Path | object, keys: Sequence[str]) -> OpenTable:
    """Open a CSV file, a Parquet file or a DataFrame. `keys` are the required columns."""
    if isinstance(table_source, Path) and not get_base_name(table_source.name).lower().endswith(".parquet"):
        return _detect_decimal_marks(database, _open_csv(table_source, keys))
    source = f"frame_{uuid.uuid4().hex}"
    if isinstance(table_source, Path):
        source = f"read_parquet({quote_path(table_source)}, hive_partitioning = false)"
    else:
        database.register(source, table_source)
    relation = database.sql(f"from {source}")
    headers = normalize_headers(relation.columns)
    if missing := [key for key in keys if key not in headers]:
        raise InputError(f"it has no column {missing[0]}, only {', '.join(headers)}")
    numeric_names = {
        name for name, column_type in zip(headers, relation.types, strict=True) if _NUMBER_TYPE.match(str(column_type))
    }
    renamed_sql = f"(from {source} renamed({', '.join(map(quote_identifier, headers))}))"
    return _detect_decimal_marks(database, OpenTable(renamed_sql, headers, frozenset(numeric_names)))


def _detect_decimal_marks(database: duckdb.DuckDBPyConnection, table: OpenTable) -> OpenTable:
    """Set each text column's decimal mark from its first unambiguous numbers, or failing those from the table's."""
    columns = [name for name in table.headers if table.is_text(name) and name not in _NAME_COLUMNS]
    if not columns:
        return table
    cells = ", ".join(f"{quote_identifier(name)}::varchar as c{index}" for index, name in enumerate(columns))
    sample = f"select {cells} from {table.sql} limit {_SAMPLE_ROWS}"
    aggregates = [
        *(f"bool_or({number_cells.build_mark_detection_sql('cell', mark)})" for mark in ".,"),
        *(f"min(cell) filter (regexp_full_match(cell, '{number_cells.get_ambiguous_pattern(mark)}'))" for mark in ",."),
    ]
    rows = database.sql(f"""
        select name, {", ".join(aggregates)}
        from (select name, trim(value, '% ()') as cell from (unpivot ({sample}) on columns(*))) group by name
    """).fetchall()
    table_mark = number_cells.select_decimal_mark(any(row[1] for row in rows), any(row[2] for row in rows))
    decimal_marks, grouped_cells = dict.fromkeys(columns, table_mark), {}
    for name, has_point, has_comma, comma_cell, point_cell in rows:
        column = columns[int(name[1:])]
        if has_point or has_comma:
            decimal_marks[column] = number_cells.select_decimal_mark(has_point, has_comma)
        if cell := {number_cells.POINT: comma_cell, number_cells.COMMA: point_cell}.get(decimal_marks[column]):
            grouped_cells[column] = cell
    return replace(table, decimal_marks=decimal_marks, grouped_cells=grouped_cells)


def open_cells(database: duckdb.DuckDBPyConnection, cells: pd.DataFrame, keys: Sequence[str]) -> OpenTable | None:
    """Open a sheet of text cells from its header row on. Returns None if no row has all of `keys`."""
    for row in range(min(len(cells), _MAX_HEADER_SEARCH_ROWS)):
        if _is_header(header := cells.iloc[row].tolist(), keys):
            headers = normalize_headers(header)
            database.register(name := f"frame_{uuid.uuid4().hex}", cells[row + 1 :].set_axis(list(headers), axis=1))
            return _detect_decimal_marks(database, OpenTable(name, headers))
    return None


def _is_header(cells: Sequence[str], keys: Sequence[str]) -> bool:
    return set(keys) <= normalize_headers(list({normalize_score_name(cell): cell for cell in cells}.values())).keys()


def _open_csv(path: Path, keys: Sequence[str]) -> OpenTable:
    with open_decompressed(DiskFile(path)) as stream:
        start = stream.read(1 << 18)
    check_is_text(start)
    lines = io.StringIO(start.decode("utf-8-sig", "replace")[: csv.field_size_limit()], newline="").readlines()
    # DuckDB's parallel reader cannot pad short rows in a file that has a line break inside quotes.
    is_parallel = b'"' not in start and path.stat().st_size > _PARALLEL_MIN_BYTES
    for skip_count, separator in itertools.product(range(min(len(lines), _MAX_HEADER_SEARCH_ROWS)), ",;\t|"):
        header = next(csv.reader(lines[skip_count:], delimiter=separator, skipinitialspace=True), [])
        if _is_header(header, keys):
            headers = normalize_headers(header)
            columns = ", ".join(f"{quote_literal(name)}: 'varchar'" for name in [*headers, "surplus cell"])
            source = quote_path(_decompress_table(path))
            # Lenient about line ends and blank lines, but an extra cell means that the columns are misaligned.
            scan = f"""(
                select * exclude ("surplus cell") from read_csv(
                    {source}, auto_detect = false, header = true, skip = {skip_count}, columns = {{{columns}}},
                    delim = {quote_literal(separator)}, quote = '"', escape = '"',
                    strict_mode = false, null_padding = true,
                    hive_partitioning = false, parallel = {is_parallel})
                where case when "surplus cell" is null then true
                    else error('a row has more cells than the header, ending in ' || "surplus cell") end
            )"""
            return OpenTable(scan, headers)
    raise InputError(f"no header with the columns {', '.join(keys)}")


def _decompress_table(path: Path) -> Path:
    """Decompress a table to a temporary file, unless it is plain or gzip, which DuckDB reads directly."""
    if get_base_name(path.name) == path.name or path.suffix == ".gz":
        return path
    temporary_path = Path(get_spill_directory(os.getpid()).name, f"{uuid.uuid4().hex}.csv")
    with (
        open_decompressed(DiskFile(path)) as stream,
        translate_write_errors(temporary_path),
        temporary_path.open("wb") as output,
    ):
        while block := stream.read(1 << 20):
            output.write(block)
            limits.ARRAY_BYTES.check_value(output.tell())
    return temporary_path


def build_text_cell_sql(column: str, suffix: str | None = None) -> str:
    """Build SQL for `column` as a name with normalized Unicode and whitespace, and without `suffix`."""
    whitespace = r"[\s\xa0\x{2009}\x{200b}\x{202f}\x{feff}]+"
    normalized = f"regexp_replace(nfc_normalize({quote_identifier(column)}::varchar), '{whitespace}', ' ', 'g')"
    # The harness's CSV files escape spreadsheet formulas with a leading apostrophe.
    cell = rf"regexp_replace(trim({normalized}), '^''([-=+@])', '\1')"
    if suffix:
        cell = f"regexp_replace({cell}, {quote_literal(suffix)}, '', 'i')"
    # Most names are plain, and testing for that takes a third of the time of cleaning them.
    return f"if({_build_is_plain_sql(column)}, {quote_identifier(column)}::varchar, nullif({cell}, ''))"


def _build_is_plain_sql(column: str) -> str:
    return f"regexp_full_match({quote_identifier(column)}::varchar, '[A-Za-z0-9][A-Za-z0-9_-]*')"


def build_number_cell_sql(
    column: str, is_text: bool, heading: str = "", decimal_mark: str = number_cells.UNKNOWN
) -> str:
    """Build SQL for `column` as a finite number or NULL. Any other cell raises an error that quotes it.

    `heading` is SQL for the column name in that error, and defaults to `column`.
    """
    if not is_text:
        return f"case when isfinite({quote_identifier(column)}::double) then {quote_identifier(column)}::double end"
    text = f"{quote_identifier(column)}::varchar"
    is_plain = f"isfinite(try_cast({text} as double))"
    if decimal_mark == number_cells.COMMA:
        is_plain += f" and not contains({text}, '.')"
    normalized = number_cells.build_normalized_sql("rtrim(cell, '% ')", decimal_mark)
    # Spreadsheets may show a negative number in parentheses.
    signed = rf"regexp_replace({build_text_cell_sql(column)}, '^\(([\d.,]+)\)$', '-\1')"
    location = f"'in column ' || {heading or quote_literal(column)} || ', ' || cell"
    # The lambda names the cleaned cell, which SQL would otherwise repeat at each use.
    return f"""case when {is_plain} then {text}::double when {text} is not null then
        list_transform([{signed}], lambda cell: case
            when cell is null or lower(cell) in {_MISSING_VALUES} then null
            when isfinite(try_cast({normalized} as double)) then {normalized}::double / if(ends_with(cell, '%'), 100, 1)
            when {normalized} is null then error({location} || {quote_literal(_AMBIGUOUS_MESSAGE)})
            else error({location} || ' is not a number') end
        )[1] end"""
