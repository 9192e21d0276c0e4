"""Reading of the tables that a recipe published, so that a site is built without running it again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.evaluation.measures import Measure
from harness.report import text
from harness.report.layout import SOURCE_COLUMNS, get_column_title, get_table_layout
from harness.report.packing import Json

SUBMISSIONS_TABLE = "submissions"
DATE_FILE = "published.json"
"""Holds the date on which a recipe's results last changed."""
_NAME_COLUMNS = ("method", "other", "predictor", "target", "family")


@dataclass(frozen=True)
class PublishedTable:
    """A table as `render_table_files` wrote it."""

    title: str
    notes: list[str]
    rows: list[Json]  # empty for a table that exists only as CSV
    values: pd.DataFrame
    formatted: pd.DataFrame


def read_csv_table(path: Path) -> pd.DataFrame:
    """Read a table that `text.to_csv` wrote. Names stay text."""
    table = pd.read_csv(path, dtype=dict.fromkeys(_NAME_COLUMNS, "str"), keep_default_na=False, na_values=[""])
    for name in table.columns.intersection(_NAME_COLUMNS):
        table[name] = table[name].map(text.unescape_formula)
    return table


def read_published_table(path: Path, measures: Mapping[str, Measure]) -> PublishedTable:
    """Read a table from its JSON file or, if it was too long to have one, from its CSV file."""
    if path.suffix == ".csv":
        values = read_csv_table(path)
        titles = [get_column_title(column, values, measures) for column in values]
        shown = text.to_cells(values) | {"columns": titles}
        document: Json = {"title": get_table_layout(path.stem).title, "notes": [], "rows": [], "shown": shown}
    else:
        document = json.loads(path.read_bytes())
        values = pd.DataFrame(document["rows"])
        # With a null among them, integers would become floats.
        for name in values.select_dtypes(float):
            if not any(isinstance(row[name], float) for row in document["rows"]):
                values[name] = values[name].astype("Int64")
    formatted = pd.DataFrame(document["shown"]["rows"], columns=document["shown"]["columns"])
    columns_by_title = {get_column_title(column, values, measures): column for column in reversed(values.columns)}
    sources = {title: columns_by_title.get(title, title if title in values else title.lower()) for title in formatted}
    marked_titles = [title for title, name in sources.items() if name in measures or f"{name}_low" in values]
    formatted.attrs = {SOURCE_COLUMNS: sources, text.MARKED_COLUMNS: marked_titles}
    return PublishedTable(document["title"], document["notes"], document["rows"], values, formatted)
