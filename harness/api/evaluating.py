"""Leaderboards from a stored run or from the caller's tables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pandas as pd
from threadpoolctl import threadpool_limits

from harness.errors import InputError, check_choice, suggest_choice
from harness.evaluation import leaderboards
from harness.evaluation.predictors import PREDICTOR_TABLES, compute_predictor_tables
from harness.evaluation.protocol import Protocol, get_protocol_settings, load_protocol_presets, select_data_settings
from harness.io.files import require_existing_path
from harness.io.inputs import PathLike
from harness.pipeline.configuration import parse_settings
from harness.pipeline.steps.ingest_tables import apply_protocol
from harness.progress import log
from harness.report.captions import build_direction_hints
from harness.sources.base import ANY_SCORES, ScoreTables, parse_target_names
from harness.sources.score_tables.importing import import_scores
from harness.sources.tables import TABLES, Tables
from harness.store.cache import Store
from harness.store.catalogue import group_files_by_table, open_run, open_tables, read_catalogue


def evaluate(
    tables: PathLike | pd.DataFrame | Mapping[str, pd.DataFrame | PathLike],
    board: str = "global",
    *,
    targets: Sequence[str] | PathLike | None = None,
    protocol: str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Compute one leaderboard, such as `global` or `local`.

    `tables` is the output directory of a run, a wide table, a `dataset=tables` directory, or those tables by name.
    `settings` are those under `evaluate` in the configuration. They override the named `protocol`, or else the run's.

    >>> labels = pd.DataFrame({"target": "T1", "model": ["a", "b"], "gdt_ts": [0.9, 0.5]})
    >>> predictions = pd.DataFrame({"method": "mine", "target": "T1", "model": ["a", "b"], "score": [0.6, 0.7]})
    >>> evaluate({"labels": labels, "predictions": predictions})[["diff", "loss", "pearson"]].values.tolist()
    [[40.0, 25.0, -1.0]]
    """
    tables = os.fspath(tables) if isinstance(tables, os.PathLike) else tables
    if not isinstance(tables, str | Mapping | pd.DataFrame):
        raise InputError(f"tables must be a path, a DataFrame or a dict of them, got {type(tables).__name__}")
    catalogue = (
        None if isinstance(tables, Mapping | pd.DataFrame) else read_catalogue(require_existing_path(Path(tables)))
    )
    base_settings = get_protocol_settings(catalogue.settings) if catalogue else {}
    if protocol is not None:
        check_choice("protocol", protocol, load_protocol_presets())
        base_settings = select_data_settings(base_settings) | load_protocol_presets()[protocol]
    run_protocol = parse_settings(
        Protocol, base_settings | {"by_predictor": board.endswith("_by_predictor")} | settings, "evaluate"
    )
    with TemporaryDirectory() as temp_directory:
        database = (
            open_run(catalogue.out, parse_target_names(targets))
            if catalogue
            else _import_tables(tables, targets, run_protocol, Path(temp_directory))
        )
        # As in a run: the last digits of a matrix product depend on the thread count.
        with database, threadpool_limits(1, "blas"):
            if board.startswith(PREDICTOR_TABLES):
                results = compute_predictor_tables(database, run_protocol)
            else:
                kinds = [kind for kind in leaderboards.KINDS if board.startswith(kind)] or leaderboards.KINDS
                results = leaderboards.compute_leaderboards(
                    database, run_protocol, kinds, skip_breakdowns=not board.endswith("_breakdown")
                )
    if board.startswith("query_"):
        raise InputError(f"a query's result is stored with its run: harness.sql(OUT, 'from leaderboard_{board}')")
    if board not in results:
        raise InputError(
            f"these tables give no {board} leaderboard" + (f"; {suggest_choice(board, results)}" if results else "")
        )
    if board in leaderboards.KINDS:
        for hint in build_direction_hints(results[board]):
            log.warning(hint.replace("dataset.", ""))
    return results[board]


def _import_tables(tables: Any, targets: Any, protocol: Protocol, temp_directory: Path) -> duckdb.DuckDBPyConnection:
    frames: dict[str, object] = {}
    if isinstance(tables, Mapping | pd.DataFrame):
        tables_by_name = {ANY_SCORES: tables} if isinstance(tables, pd.DataFrame) else tables
        for name in tables_by_name:
            check_choice("table name", name, [*TABLES, ANY_SCORES])
        frames = {name: table for name, table in tables_by_name.items() if isinstance(table, pd.DataFrame)}
        files = tuple(
            (name, require_existing_path(Path(table))) for name, table in tables_by_name.items() if name not in frames
        )
        source = ScoreTables("", files, targets=parse_target_names(targets))
    else:
        source = Tables(path=os.fspath(tables), targets=targets).collect_score_tables()
    step = Store(temp_directory).get_or_compute(
        "ingest", "", lambda: import_scores(apply_protocol(source, protocol), frames)
    )
    database = open_tables(group_files_by_table([step]))
    for item, note in database.sql("select item, note from notes").fetchall():
        log.info(f"{item}: {note}")
    for item, reason in database.sql("select item, reason from problems").fetchall():
        log.warning(f"not used: {item}: {reason}")
    return database
