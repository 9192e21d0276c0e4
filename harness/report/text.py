"""Tables as terminal text, CSV, JSON or Markdown. Users' text is escaped in each."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

if TYPE_CHECKING:
    import pandas as pd

type Table = "pd.DataFrame | dict[str, np.ndarray]"
"""Fast commands pass a dict of columns, to avoid importing pandas."""

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e]")
_FORMULA_PREFIXES = tuple("-=+@\t\r")
_ROWS_PER_BATCH = 50_000
_NUMBER = re.compile(r"[-\d.=]*(e-\d+)?")
MARKED_COLUMNS = "marked"
"""In a table's `attrs`: the columns whose cells are a number, a mark and an interval, as in `8.57* [7.20, 9.91]`."""
CellFormatter = Callable[[str, bool, bool, str], str]
"""Formats a number, given whether it is the best, whether it is tied with the best, and its confidence interval."""
DECIMALS = 6


def _to_list(values: Any) -> list[Any]:
    """Convert a Series or an array to a list, with None for undefined values."""
    if isinstance(values, np.ndarray):
        return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in values.tolist()]
    return list(values.to_numpy(object, na_value=None))


def _round_column(name: object, values: Any, decimals: int) -> np.ndarray:
    numbers = np.asarray(values, float)
    if _is_p_value_column(name):
        return np.array([f"{number:.3g}" for number in numbers], float)
    return numbers.round(decimals) + 0.0


def to_csv(table: Table, decimals: int | None = DECIMALS) -> str:
    """Format `table` as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def convert_column(name: object, values: Any) -> list[Any]:
        if values.dtype.kind != "f":
            return list(map(_escape_formula, _to_list(values)))
        if decimals is None:
            # Through text, so that a single-precision 0.1 stays 0.1.
            return _to_list(np.asarray(values).astype(str).astype(float))
        return _to_list(_round_column(name, values, decimals))

    columns = list(table.items())
    writer = csv.writer(content := io.StringIO(), lineterminator="\n")
    writer.writerow(table)
    for start in range(0, len(columns[0][1]) if columns else 0, _ROWS_PER_BATCH):
        batch = (convert_column(name, values[start : start + _ROWS_PER_BATCH]) for name, values in columns)
        writer.writerows(zip(*batch, strict=True))
    return content.getvalue()


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell


def unescape_formula(cell: object) -> object:
    """Remove the apostrophe that `to_csv` puts before a formula."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and cell[1:].startswith(_FORMULA_PREFIXES) else cell


def to_json(table: Table) -> str:
    """Format `table` as a JSON list of rows."""
    columns = [
        _to_list(_round_column(name, values, DECIMALS) if values.dtype.kind == "f" else values)
        for name, values in table.items()
    ]
    rows = [dict(zip(map(str, table), row, strict=True)) for row in zip(*columns, strict=True)]
    # This turns infinity into null, and a query's lists, dates and the like into what JSON has.
    plain_rows = msgspec.json.decode(msgspec.json.encode(rows, enc_hook=_to_json_value))
    return json.dumps(plain_rows, indent=1, ensure_ascii=False) + "\n"


def _to_json_value(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else str(cell)


def _is_p_value_column(column: object) -> bool:
    return str(column).startswith("p_")


def replace_control_characters(text: object) -> str:
    """Replace the characters that a terminal would interpret with spaces."""
    return _CONTROL_CHARACTERS.sub(" ", str(text))


def parse_marked_cell(text: str) -> tuple[str, str, str]:
    """Split a cell of one of the `MARKED_COLUMNS` into its number, its mark and its interval.

    >>> parse_marked_cell("8.57* [7.20, 9.91]")
    ('8.57', '*', '[7.20, 9.91]')
    """
    number, _, interval = text.partition(" ")
    return number.rstrip("*="), number[len(number.rstrip("*=")) :], interval


def _format_marked_cell(value: str, is_best: bool, is_tied: bool, interval: str) -> str:
    mark = "*" if is_best else "=" if is_tied else ""
    return f"{value}{mark} {interval}".rstrip()


def format_columns(
    table: Table, escape: Callable[[str], str] = str, format_marked: CellFormatter = _format_marked_cell
) -> tuple[list[list[str]], list[bool]]:
    """Format each column as its header and cells. Also returns whether each column is numeric."""
    marked_columns = set(getattr(table, "attrs", {}).get(MARKED_COLUMNS, ()))

    def format_cell(cell: object, name: object) -> str:
        if cell is None:
            return ""
        if name in marked_columns:
            number, mark, interval = parse_marked_cell(str(cell))
            return format_marked(number, mark == "*", mark == "=", interval)
        return (
            f"{cell:{'.3g' if _is_p_value_column(name) else '.4f'}}"
            if isinstance(cell, float)
            else escape(replace_control_characters(cell))
        )

    columns = [
        [escape(replace_control_characters(name)), *(format_cell(cell, name) for cell in _to_list(values))]
        for name, values in table.items()
    ]
    return columns, [
        name in marked_columns or all(map(_NUMBER.fullmatch, column[1:]))
        for name, column in zip(table, columns, strict=True)
    ]


def to_cells(table: Table) -> dict[str, list[Any]]:
    """Format `table` as its `columns` and its `rows` of text."""
    header, *rows = zip(*format_columns(table)[0], strict=True)
    return {"columns": list(header), "rows": rows}


def align_columns(columns: list[list[str]], is_numeric: list[bool]) -> list[Sequence[str]]:
    """Pad `columns` to equal widths, numbers to the right, and return the rows."""
    widths = [max(map(len, column)) for column in columns]
    padded = [
        [cell.rjust(width) if is_right_aligned else cell.ljust(width) for cell in column]
        for column, is_right_aligned, width in zip(columns, is_numeric, widths, strict=True)
    ]
    return list(zip(*padded, strict=True))


def to_terminal_text(table: Table) -> str:
    """Format `table` as aligned plain text."""

    def pad_marked_cell(value: str, is_best: bool, is_tied: bool, interval: str) -> str:
        return _format_marked_cell(value, is_best, is_tied, interval) if is_best or is_tied or interval else f"{value} "

    return "".join(
        "  ".join(row).rstrip() + "\n" for row in align_columns(*format_columns(table, format_marked=pad_marked_cell))
    )


def escape_markdown(text: str) -> str:
    """Escape `text` for Markdown.

    >>> print(escape_markdown("<b>a|b_c* _d"))
    &lt;b&gt;a\\|b_c\\* \\_d
    """
    text = replace_control_characters(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*|~$]|\[|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return text.replace("://", r"\://").replace("www.", r"www\.")


def to_markdown(table: Table) -> str:
    """Format `table` as Markdown, with the best values in bold."""

    def format_bold_cell(value: str, is_best: bool, is_tied: bool, interval: str) -> str:
        return _format_marked_cell(f"**{value}**" if is_best else value, False, is_tied, interval)

    columns, is_numeric = format_columns(table, escape_markdown, format_bold_cell)
    header, *rows = align_columns(columns, is_numeric)
    rule = [
        "-" * max(2, len(cell) - 1) + (":" if is_right_aligned else "-")
        for cell, is_right_aligned in zip(header, is_numeric, strict=True)
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


FORMATS = {"table": to_terminal_text, "csv": to_csv, "json": to_json}
