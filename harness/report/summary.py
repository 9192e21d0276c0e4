"""The report's run-level data: the leaderboards, and each model's scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from harness.evaluation.leaderboards import KINDS
from harness.evaluation.predictors import PREDICTOR_TABLES
from harness.evaluation.protocol import Protocol, get_protocol_settings
from harness.evaluation.queries import define_macros
from harness.evaluation.truth import get_true_score
from harness.geometry import ramachandran
from harness.report.captions import build_published_notes
from harness.report.datasets import format_dataset_title
from harness.report.declarations import get_measures, get_scores
from harness.report.layout import LAYOUTS, MAIN_TABLES, format_leaderboard, get_table_layout
from harness.report.packing import pack_float32, to_columns
from harness.report.tables import describe_comparisons, describe_measures, describe_table
from harness.resources import load_packaged_arrays
from harness.store.database import quote_identifier
from harness.store.rows import to_row_arrays

_PLOTTED_SCORES = ("drmsd",)
"""PRRGNVis's views need these besides the headline scores."""
_MODELS_QUERY = """
    select target, model, coalesce(predictor, model) as predictor, class, {scores}, chains,
        {truth} as truth, mirrored, omega_departure, largest_distance, predictor_rank = 1 as is_first
    from labels left join models using (target, model) left join geometry using (target, model)
        left join targets using (target)
        left join (select target, model, predictor_rank from rank_models('models', 'labels')) using (target, model)
    semi join listed_targets using (target)
    order by target, model
"""
_MAX_LISTED_MODELS = 100_000
_LISTED_TARGETS_QUERY = """
    create or replace temp table listed_targets as
    select target from labels group by target qualify sum(count(*)) over (order by target) - count(*) < $limit
"""


def build_run_summary(
    database: duckdb.DuckDBPyConnection, tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any]
) -> dict[str, Any]:
    """Build the report's run-level data, for encoding as JSON."""
    protocol = Protocol(**get_protocol_settings(provenance["config"]))
    truth = get_true_score(database, protocol.truth, protocol.lower_is_better)
    define_macros(database, "macros", "predictors")
    scores, measures = get_scores(provenance), get_measures(provenance)
    displayed_scores = {name for name, score in scores.items() if score.is_headline or name in _PLOTTED_SCORES}
    columns = ", ".join(
        f"labels.{quote_identifier(name)}" for name in database.table("labels").columns if name in displayed_scores
    )
    database.execute(_LISTED_TARGETS_QUERY, {"limit": _MAX_LISTED_MODELS})
    [(unlisted_targets,)] = database.execute(
        "select coalesce(list(distinct target order by target), []) from labels anti join listed_targets using (target)"
    ).fetchall()
    models = database.execute(_MODELS_QUERY.format(scores=columns, truth=f"labels.{quote_identifier(truth.name)}")).df()
    names = [name for name in (*LAYOUTS, *(key for key in tables if key.startswith("query_"))) if name in tables]
    contours = load_packaged_arrays("ramachandran")["grids"]
    regions = (contours >= ramachandran.ALLOWED_LEVELS[:, None, None]).astype(np.uint8) + (
        contours >= ramachandran.FAVOURED_LEVEL
    )
    return {
        "title": format_dataset_title(provenance),
        "tables": [_describe_leaderboard(name, tables[name], provenance) for name in names],
        "mainTables": _list_main_tables(names),
        "comparisons": describe_comparisons(tables, measures),
        "models": to_columns(models),
        "unlistedTargets": unlisted_targets,
        "scores": _encode_method_scores(database, models),
        "measures": describe_measures(measures),
        "trueScores": [
            {
                "name": name,
                "title": f"{score.title} ({score.unit})" if score.unit else score.title,
                "levels": score.levels,
                "lowerIsBetter": score.lower_is_better,
            }
            for name, score in scores.items()
        ],
        "truth": {
            "name": truth.name,
            "title": truth.title,
            "unit": "0 to 1" if truth.is_fraction else truth.unit,
            "isFraction": truth.is_fraction,
        },
        "provenance": {name: value for name, value in provenance.items() if name != "inputs"},
        "ramachandran": {
            "classes": ramachandran.CLASSES,
            "regions": [(grid + ord("0")).tobytes().decode() for grid in regions],
        },
    }


def _list_main_tables(names: Sequence[str]) -> list[str]:
    """List the tables that the run is about: those of the QA methods or, if it has none, those of the predictors."""
    main_names = [name for name in (*MAIN_TABLES, "submissions") if name in names]
    has_methods = not set(KINDS).isdisjoint(names)
    return [name for name in main_names if not (has_methods and name.startswith(PREDICTOR_TABLES))]


def _encode_method_scores(database: duckdb.DuckDBPyConnection, models: pd.DataFrame) -> list[dict[str, str]]:
    """Encode each method's score of every labelled model."""
    database.register(
        "model_indices", models[["target", "model"]].astype("str").assign(model_index=np.arange(len(models)))
    )
    query = """select method, list(model_index), list(coalesce(score, 'nan'))
        from predictions join model_indices using (target, model) group by method order by method"""
    methods, index_lists, score_lists = database.sql(query).to_arrow_table().columns
    method_scores = []
    for method, indices, scores in zip(
        methods.to_pylist(), *map(to_row_arrays, (index_lists, score_lists)), strict=True
    ):
        values = np.full(len(models), np.nan)
        values[indices] = scores
        method_scores.append({"method": method, "scores": pack_float32(values)})
    return method_scores


def _describe_leaderboard(name: str, table: pd.DataFrame, provenance: Mapping[str, Any]) -> dict[str, Any]:
    formatted, notes = format_leaderboard(name, table, provenance), build_published_notes(name, table, provenance)
    return describe_table(name, get_table_layout(name).title, formatted, table, notes, get_measures(provenance))
