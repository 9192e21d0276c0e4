"""The leaderboards as files."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness.report import text
from harness.report.captions import build_published_notes
from harness.report.latex import render_latex_files
from harness.report.layout import LAYOUTS, SETTING_PREFIX, format_leaderboard, get_table_layout
from harness.report.tables import MAX_TYPESET_ROWS

_DETAIL_SUFFIXES = ("_by_target", "_by_interface", "_by_chain", "_left_out", "_tests", "_breakdown")


def render_table_files(
    name: str, layout_name: str, table: pd.DataFrame, provenance: Mapping[str, Any]
) -> dict[str, str]:
    """Render `table` as CSV, Markdown, LaTeX and JSON, by file name. `layout_name` is a key of `LAYOUTS`."""
    raw_table = table.rename(columns=lambda column: column.removeprefix(SETTING_PREFIX))
    if len(table) > MAX_TYPESET_ROWS and name.endswith(_DETAIL_SUFFIXES):
        return {f"{name}.csv": text.to_csv(raw_table)}
    title, formatted = get_table_layout(layout_name).title, format_leaderboard(layout_name, table, provenance)
    sentences = build_published_notes(layout_name, table, provenance)
    paragraphs = "\n\n".join(map(text.escape_markdown, sentences))
    summary = {key: value for key, value in provenance.items() if key != "inputs"}
    document = {
        "title": title,
        "notes": sentences,
        "provenance": summary,
        "shown": text.to_cells(formatted),
        "rows": json.loads(text.to_json(raw_table)),
    }
    return {
        f"{name}.csv": text.to_csv(raw_table),
        f"{name}.md": f"# {title}\n\n{text.to_markdown(formatted)}\n{paragraphs}\n",
        **render_latex_files(name, title, formatted, sentences),
        f"{name}.json": json.dumps(document, indent=1, ensure_ascii=False) + "\n",
    }


def render_leaderboard_files(
    tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any], only_csv: bool
) -> dict[str, str]:
    """Render the provenance and each published table, by file name."""
    files = {"provenance.json": json.dumps(provenance, indent=1, ensure_ascii=False) + "\n"}
    for name, table in tables.items():
        if name in LAYOUTS or name.startswith("query_"):
            files |= (
                {f"{name}.csv": text.to_csv(table)} if only_csv else render_table_files(name, name, table, provenance)
            )
    return files
