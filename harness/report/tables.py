"""Leaderboard tables and pairwise comparisons, as the front end reads them. The report and the site share these."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.evaluation.leaderboards import KINDS
from harness.evaluation.measures import Measure
from harness.report import text
from harness.report.definitions import define_column
from harness.report.latex import render_latex_files
from harness.report.layout import LAYOUTS, SOURCE_COLUMNS, compute_imputed_fractions
from harness.report.packing import Json, to_columns

COMPARISON_KINDS = (*KINDS, "predictors")
MAX_TYPESET_ROWS = 1000
"""A longer table is offered only as CSV."""


def describe_columns(
    name: str, formatted: pd.DataFrame, table: pd.DataFrame, measures: Mapping[str, Measure]
) -> list[Json]:
    """Describe each column of `formatted`, with its unrounded values from `table` if it is numeric."""
    columns = []
    for title, (_, *cells) in zip(formatted, text.format_columns(formatted)[0], strict=True):
        source, values = formatted.attrs[SOURCE_COLUMNS][title], None
        if source in table and pd.api.types.is_any_real_numeric_dtype(table[source]):
            numbers = table[source].to_numpy(float, na_value=np.nan)
            values = [number if math.isfinite(number) else None for number in numbers.tolist()]
        column = {"title": title, "name": source, "definition": define_column(name, source, measures)}
        if source in measures:
            column["lowerIsBetter"] = measures[source].lower_is_better
        columns.append(column | {"cells": cells, "values": values})
    return columns


def describe_table(
    name: str,
    title: str,
    formatted: pd.DataFrame,
    table: pd.DataFrame,
    notes: Sequence[str],
    measures: Mapping[str, Measure],
) -> Json:
    """Describe all rows of a table, with the text of its downloads by file name."""
    files = {}
    if len(table) <= MAX_TYPESET_ROWS:
        files = {f"{name}.csv": text.to_csv(table), **render_latex_files(name, title, formatted, notes)}
    return {
        "name": name,
        "title": title,
        "rankedBy": table["ranked_by"].iloc[0] if "ranked_by" in table else None,
        "notes": list(notes),
        "columns": describe_columns(name, formatted, table, measures),
        "files": files,
    }


def describe_measures(measures: Mapping[str, Measure]) -> Json:
    """Describe each measure, by name."""
    return {
        name: {
            "title": measure.heading,
            "definition": define_column("", name, measures),
            "lowerIsBetter": measure.lower_is_better,
        }
        for name, measure in measures.items()
    }


def describe_comparisons(tables: Mapping[str, pd.DataFrame], measures: Mapping[str, Measure]) -> Json:
    """Describe the per-target values, tests and ROC curves of each leaderboard that has them, by its name."""

    def get_table(name: str) -> pd.DataFrame:
        return tables.get(name, pd.DataFrame()).rename(columns={"predictor": "method"})

    comparisons = {}
    for kind in COMPARISON_KINDS:
        leaderboard, by_target = get_table(kind), get_table(f"{kind}_by_target")
        if leaderboard.empty or by_target.empty:
            continue
        names = [name for name in measures if name in leaderboard and leaderboard[name].notna().any()]
        values = by_target.filter(["method", "target", *names]).assign(imputed=compute_imputed_fractions(by_target))
        comparisons[kind] = {
            "title": LAYOUTS[kind].title,
            "entrants": leaderboard["method"].tolist(),
            "measures": names,
            "rankedBy": leaderboard["ranked_by"].iloc[0],
            "byTarget": to_columns(values),
            "tests": to_columns(get_table(f"{kind}_tests")),
            "roc": to_columns(get_table(f"{kind}_roc").round(4)),
        }
    return comparisons
