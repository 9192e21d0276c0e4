"""Which columns of a leaderboard are displayed, and under which titles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.evaluation.comparisons import BEST, TIED
from harness.evaluation.measures import (
    ACCURACY_MEASURES,
    GLOBAL_MEASURES,
    MEASURES,
    SELECTION_MEASURES,
    STABILITY_MEASURES,
    Measure,
    build_predictor_measures,
    list_headline_measures,
)
from harness.metrics.selection import BUILT_IN_SCORES
from harness.report.declarations import get_measures, get_scores
from harness.report.text import MARKED_COLUMNS

SETTING_PREFIX = "setting "
"""The prefix of the columns of a sweep's table that hold its settings. Removed when the table is written."""
NESTED_SUFFIX = "_nested"
"""The suffix of the columns of a sweep's table that hold nested estimates."""
SOURCE_COLUMNS = "sources"
"""In the `attrs` of a formatted table: the source column of each heading."""
HAS_NESTED = "has_nested"
"""In the `attrs` of a formatted table: whether it ends in rows of nested estimates."""
_KEY_COLUMNS = (
    *("breakdown", "subset", "predictor", "method", "class", "chains", "targets", "target", "models"),
    *("interface_type", "chain_type", "interface", "chain", "interfaces", "cluster", "clusters"),
)
_GLOBAL = tuple(GLOBAL_MEASURES)
_PREDICTORS = tuple(build_predictor_measures(BUILT_IN_SCORES.values()))
_TITLES = {
    "auc": "AUC",
    "auc_difference": "AUC minus the method's",
    "covered": "Inside the 95% interval",
    "other": "Against",
    "p_value": "p",
    "p_corrected": "Corrected p",
    "random_diff": "Diff at random",
}
_DECIMALS = {"bias": 2, "pearson_within": 3, "random_diff": 2}
_HIDDEN_COLUMNS = {"predictors_confidence": ["targets"]}
_MARKS = {BEST: "*", TIED: "="}
_LOCAL = ("ase", "ase_avg", "pcc", "auc_r", "auc_m", "auc_t", "ulr_f1")
_SELECTION = tuple(SELECTION_MEASURES)
_INTERFACE_RESIDUES = ("pcc_t", "pcc_m", "pcc_r", "auc_t", "auc_m", "auc_r")
_INTERFACE_TYPES = (
    *("success_top", "success_best", "dockq_top", "dockq_best", "ilddt_top"),
    *("ligand_rmsd_top", "lddt_pli_top", "lddt_pli_best"),
)
_CHAIN_TYPES = ("lddt_top", "lddt_best", "tm_score_top", "gdt_ts_top", "rmsd_top")


@dataclass(frozen=True)
class Layout:
    """The title and the displayed measures of a table."""

    title: str
    measures: tuple[str, ...] = ()  # empty to show the table as it is


LAYOUTS = {
    "global": Layout("Global quality", _GLOBAL),
    "interface": Layout("Interface quality", _GLOBAL),
    "local": Layout("Local quality", _LOCAL),
    "interface_residues": Layout("Quality of interface residues", _INTERFACE_RESIDUES),
    "interface_residues_by_target": Layout("Quality of interface residues on each target", _INTERFACE_RESIDUES),
    "interface_residues_breakdown": Layout("Quality of interface residues, by kind of target", _INTERFACE_RESIDUES),
    "interface_residues_tests": Layout("Paired tests of interface residues"),
    "selection": Layout("Model selection", _SELECTION),
    "selection_by_target": Layout("Model selection on each target", _SELECTION),
    "selection_breakdown": Layout("Model selection, by kind of target", _SELECTION),
    "selection_tests": Layout("Paired tests of model selection"),
    "global_by_target": Layout("Global quality on each target", _GLOBAL),
    "interface_by_target": Layout("Interface quality on each target", _GLOBAL),
    "local_by_target": Layout("Local quality on each target", _LOCAL),
    "interface_breakdown": Layout("Interface quality, by kind of target", _GLOBAL),
    "interface_tests": Layout("Paired tests of interface quality"),
    "global_by_predictor": Layout("Global quality, by predictor", _GLOBAL[1:2]),
    "local_by_predictor": Layout("Local quality, by predictor", _LOCAL),
    "global_breakdown": Layout("Global quality, by kind of target", _GLOBAL),
    "local_breakdown": Layout("Local quality, by kind of target", _LOCAL[:6]),
    "global_tests": Layout("Paired tests of global quality"),
    "local_tests": Layout("Paired tests of local quality"),
    "predictors": Layout("Structure predictors", _PREDICTORS),
    "predictors_confidence": Layout("The predictors' self-reported confidence"),
    "predictors_by_target": Layout("Structure predictors on each target", _PREDICTORS),
    "predictors_breakdown": Layout("Structure predictors, by kind of target", _PREDICTORS),
    "predictors_tests": Layout("Paired tests of structure predictors"),
    "predictors_by_interface_type": Layout("Structure predictors, by type of interface", _INTERFACE_TYPES),
    "predictors_by_interface_type_tests": Layout("Paired tests of structure predictors, by type of interface"),
    "predictors_by_interface": Layout("Structure predictors on each interface", _INTERFACE_TYPES),
    "predictors_by_chain_type": Layout("Structure predictors, by type of listed chain", _CHAIN_TYPES),
    "predictors_by_chain_type_tests": Layout("Paired tests of structure predictors, by type of listed chain"),
    "predictors_by_chain": Layout("Structure predictors on each listed chain", _CHAIN_TYPES),
    "predictors_left_out": Layout("What structure predictors are not judged on"),
    "accuracy": Layout("Accuracy of structure predictors", tuple(ACCURACY_MEASURES)),
    "stability": Layout("Stability of predicted structures", tuple(STABILITY_MEASURES)),
    "dockq_accuracy": Layout("Accuracy of the estimated DockQ"),
    "dockq_calibration": Layout("Calibration of the probability of an acceptable DockQ"),
    "ranks": Layout("Ranks by each measure"),
    "submissions": Layout("Submissions"),
}
MAIN_TABLES = (
    "global",
    "interface",
    "local",
    "interface_residues",
    "selection",
    "local_by_predictor",
    "predictors",
    "predictors_by_interface_type",
    "predictors_by_chain_type",
    "predictors_confidence",
    "accuracy",
    "stability",
)
PER_TARGET_TABLES = [name for name in LAYOUTS if name.endswith("_by_target")]


def get_table_layout(name: str) -> Layout:
    """Get the layout of the table `name`. Any other than those in `LAYOUTS` is titled after its name."""
    return LAYOUTS.get(name) or Layout(name.removeprefix("query_").replace("_", " ").capitalize())


def has_single_ranking(table: pd.DataFrame) -> bool:
    """Check whether `table` has one ranking: false if it has none, or one for each predictor."""
    return "ranked_by" in table and not ("predictor" in table and "method" in table)


def select_displayed_measures(name: str, table: pd.DataFrame, provenance: Mapping[str, Any]) -> list[str]:
    """Select the layout's measures that the protocol displays and that have values, and the one that ranks."""
    measures = list(get_table_layout(name).measures)
    if measures == list(_GLOBAL):
        measures = list(provenance["config"]["evaluate"]["shown"])
    if measures == list(_PREDICTORS):
        measures = list_headline_measures(get_scores(provenance).values())
    if has_single_ranking(table):
        has_z = "diff" in table and "casp_score" not in table and table["z_sum"].fillna(0).any()
        measures += [*(["z_sum"] if has_z else []), table["ranked_by"].iloc[0]]
    return [measure for measure in dict.fromkeys(measures) if measure in table and table[measure].notna().any()]


def get_column_title(column: str, table: pd.DataFrame, declarations: Mapping[str, Measure] = MEASURES) -> str:
    """Get the heading of `column`."""
    if column.removesuffix("_rank") in declarations and column != "mean_rank":
        suffix = f" ({declarations[table['z_of'].iloc[0]].title})" if column == "z_sum" and "z_of" in table else ""
        return declarations[column.removesuffix("_rank")].heading + suffix
    words = column.replace("_", " ")
    return column.removeprefix(SETTING_PREFIX) if " " in column else _TITLES.get(column, words[:1].upper() + words[1:])


def compute_imputed_fractions(by_target: pd.DataFrame) -> pd.Series:
    """Compute the fraction of each row's predictions that were missing, and that the protocol filled in."""
    counts = by_target.reindex(columns=["answered", "models"])
    return (1 - counts["answered"]).fillna((counts["models"] == 0).astype(float))


def get_nested_estimates(table: pd.DataFrame) -> pd.DataFrame:
    """Get a sweep's nested estimates, with a row for each method that has any and a column for each measure."""
    columns = {name + NESTED_SUFFIX: name for name in MEASURES if name + NESTED_SUFFIX in table}
    if not columns:
        return pd.DataFrame()
    return table.drop_duplicates("method").set_index("method")[list(columns)].dropna(how="all").rename(columns=columns)


def format_leaderboard(
    name: str, table: pd.DataFrame, provenance: Mapping[str, Any], intervals: bool = True
) -> pd.DataFrame:
    """Format `table` for display, with each measure's mark and, if `intervals`, its confidence interval."""
    estimates, declarations = get_nested_estimates(table), get_measures(provenance)
    if not estimates.empty:
        nested_rows = estimates.rename("{} (nested estimate)".format).reset_index()
        table = pd.concat([table.astype({"targets": "Int64"}), nested_rows], ignore_index=True)
    if name in PER_TARGET_TABLES and (imputed := compute_imputed_fractions(table)).any():
        table = table.assign(imputed=np.select([imputed == 1, imputed > 0], ["all", "some"], ""))
    if "ranked_by" in table and not has_single_ranking(table):
        # A method that is alone in its predictor's ranking is not the best of anything.
        table = table.copy()
        table.loc[~table["predictor"].duplicated(keep=False), table.filter(regex="_mark$").columns] = None
    if get_table_layout(name).measures:
        measures = select_displayed_measures(name, table, provenance)
        key_columns = [
            column
            for column in table
            if (column in _KEY_COLUMNS and (column != "models" or "target" in table))
            or column.startswith(SETTING_PREFIX)
        ]
        columns = ["place", *key_columns] if has_single_ranking(table) else key_columns
        columns += ["coverage", *measures] if "coverage" in table else measures
        columns += ["imputed"] if "imputed" in table else []
    else:
        interval_columns = {f"{column}_{end}" for column in table for end in ("low", "high")}
        columns = [
            column for column in table if column not in interval_columns and column not in _HIDDEN_COLUMNS.get(name, ())
        ]
        is_number = pd.api.types.is_float_dtype
        measures = [
            column
            for column in columns
            if is_number(table[column]) and (column in declarations or column in _DECIMALS or f"{column}_low" in table)
        ]
    sources: dict[str, str] = {}
    for column in columns:
        title = get_column_title(column, table, declarations)
        sources[column if title in sources else title] = column
    formatted = pd.DataFrame(
        {
            title: _format_measure_column(table, column, intervals, declarations)
            if column in measures
            else _format_column(table[column], name, declarations)
            for title, column in sources.items()
        }
    )
    formatted.attrs = {
        MARKED_COLUMNS: [title for title, column in sources.items() if column in measures],
        SOURCE_COLUMNS: sources,
    }
    formatted.attrs[HAS_NESTED] = not estimates.empty
    return formatted


def _format_column(values: pd.Series, name: str, declarations: Mapping[str, Measure]) -> list[Any]:
    if values.name == "coverage" and get_table_layout(name).measures:
        return values.map(_format_coverage).tolist()
    if values.name == "measure" and name.endswith("_tests"):
        return [declarations[measure].heading for measure in values]
    if pd.api.types.is_bool_dtype(values):
        return ["" if pd.isna(cell) else "yes" if cell else "no" for cell in values]
    if pd.api.types.is_float_dtype(values) and not str(values.name).startswith(SETTING_PREFIX):
        format_spec = ".3g" if str(values.name).startswith("p_") else "z.4f"
        return ["" if pd.isna(cell) else f"{cell:{format_spec}}" for cell in values]
    return ["" if pd.api.types.is_scalar(cell) and pd.isna(cell) else str(cell) for cell in values.astype(object)]


def _format_measure_column(
    table: pd.DataFrame, measure: str, intervals: bool, declarations: Mapping[str, Measure]
) -> list[str]:
    names = (measure + suffix for suffix in ("", "_mark", "_low", "_high"))
    columns = [table[name].tolist() if name in table else [None] * len(table) for name in names]
    decimals = declarations[measure].decimals if measure in declarations else _DECIMALS.get(measure, 3)
    return [
        _format_cell(
            value, _MARKS.get(mark, "") if len(table) > 1 else "", (low, high) if intervals else None, decimals
        )
        for value, mark, low, high in zip(*columns, strict=True)
    ]


def _format_coverage(coverage: float) -> str:
    """Round down, so that 1.00 means complete coverage and 0.80 meets the threshold."""
    return "" if pd.isna(coverage) else f"{int(coverage * 100 + 1e-6) / 100:.2f}"


def _format_cell(value: float, mark: str, interval: tuple[float, float] | None, decimals: int) -> str:
    if pd.isna(value):
        return ""
    interval_text = (
        ""
        if interval is None or pd.isna(interval[0])
        else f" [{interval[0]:z.{decimals}f}, {interval[1]:z.{decimals}f}]"
    )
    return f"{value:z.{decimals}f}{mark}{interval_text}"
