"""Conversion of CASP QA submissions to and from a table.

Its columns are target, model, score, residue and distance; for an assembly, interface_score, site and confidence;
for a selection (QMODE 3), rank.
"""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from harness import limits
from harness.errors import InputError
from harness.io import casp_qa
from harness.io.files import DiskFile, get_base_name
from harness.progress import log
from harness.protein.pool import Estimates
from harness.report.text import to_csv
from harness.sources.score_tables import reading
from harness.store.database import connect_database, summarize_error


def convert_submission(file: DiskFile, suffix: str, sequence: str | None, author: str | None = None) -> str:
    """Convert a submission or a table to the text of a file with `suffix`, which is .csv or .qa."""
    if suffix not in (".csv", ".qa"):
        raise InputError("a QA submission converts to .csv or .qa")
    if get_base_name(file.name).lower().endswith((".csv", ".tsv", ".parquet")):
        submissions = [_read_submission_table(file.path, sequence)]
    else:
        submissions = casp_qa.read_submissions(file)
    if suffix == ".qa":
        return "".join(casp_qa.write_submission(casp_qa.set_author(submission, author)) for submission in submissions)
    tables = [_tabulate_submission(submission, sequence) for submission in submissions]
    if len(tables) > 1:
        tables = [
            table.assign(stage=submission.get_header("MODEL"))
            for table, submission in zip(tables, submissions, strict=True)
        ]
    return to_csv(pd.concat(tables), decimals=None)


def _tabulate_submission(submission: casp_qa.Submission, sequence: str | None) -> pd.DataFrame:
    """Build a row per residue for a model with per-residue errors, and a single row for any other."""
    predictions = casp_qa.extract_predictions(submission, len(sequence) if sequence else None)
    models, estimates = predictions.models, predictions.estimates
    for note in predictions.notes:
        log.warning(f"not in the table: {note}")
    table = pd.DataFrame({"target": submission.get_header("TARGET"), "model": models})
    if predictions.is_selection:
        return table.assign(rank=pd.array(range(1, len(models) + 1), "Int64"))
    table["score"] = estimates.score
    if estimates.interface_score is not None:
        table["interface_score"] = estimates.interface_score
    if predictions.interface_confidences:
        sites = [
            (model, *item)
            for model, confidences in predictions.interface_confidences.items()
            for item in confidences.items()
        ]
        return table.merge(pd.DataFrame(sites, columns=["model", "site", "confidence"]), "left", "model")
    errors = np.empty((len(models), 0)) if estimates.distance is None else estimates.distance
    rows, residues = np.nonzero(np.isfinite(errors).any(axis=1, keepdims=True) & np.ones(errors.shape, bool))
    residue_rows = pd.DataFrame(
        {"residue": pd.array(residues + 1, "Int64"), "distance": errors[rows, residues]}, index=rows
    )
    return table.join(residue_rows)


def _read_submission_table(path: Path, sequence: str | None) -> casp_qa.Submission:
    database = connect_database()
    text_columns = ("method", "target", "model", "site")
    number_columns = ("score", "interface_score", "residue", "distance", "confidence", "rank")
    try:
        source = reading.open_table(database, path, ["model"])
        if "score" not in source.headers and "rank" not in source.headers:
            raise InputError(
                f"the table needs the column score, or rank for a selection; it has {', '.join(source.headers)}"
            )
        expressions = [
            f"{reading.build_text_cell_sql(name)} as {name}" for name in text_columns if name in source.headers
        ]
        expressions += [
            f"{source.build_number_sql(name)} as {name}" for name in number_columns if name in source.headers
        ]
        table = database.sql(f"from (select {', '.join(expressions)} from {source.sql}) where model is not null").df()
    except duckdb.Error as error:
        raise InputError(summarize_error(error)) from None
    table = table.reindex(columns=[*text_columns, *number_columns])
    scores = table.drop_duplicates(["method", "target", "model", "score"])
    if scores["model"].duplicated().any() or table[["method", "target"]].nunique().max() > 1 or table.empty:
        raise InputError("a submission holds one method's estimates for one target, and one score for each model")
    residue_rows = table.dropna(subset="residue")
    length = len(sequence) if sequence else int(residue_rows["residue"].max()) if len(residue_rows) else 0
    limits.CHAIN_LENGTH.check_value(length)
    if not residue_rows["residue"].between(1, length).all():
        raise InputError(f"residues must lie between 1 and {length}")
    errors = np.full((len(scores), length), np.nan)
    errors[pd.Index(scores["model"]).get_indexer(residue_rows["model"]), residue_rows["residue"].astype(int) - 1] = (
        residue_rows["distance"]
    )
    method, target = (
        scores[["method", "target"]].astype(object).fillna({"method": path.stem, "target": "T0000"}).iloc[0]
    )
    if "score" not in source.headers:
        ordered = scores.dropna(subset="rank").sort_values("rank", kind="stable")
        return casp_qa.build_selection(target, method, ordered["model"].tolist())
    return casp_qa.build_submission(
        target,
        method,
        scores["model"].tolist(),
        Estimates(scores["score"].to_numpy(), errors, interface_score=scores["interface_score"].to_numpy()),
        {
            str(model): dict(zip(rows["site"], rows["confidence"], strict=True))
            for model, rows in table.dropna(subset=["site", "confidence"]).groupby("model")
        },
    )
