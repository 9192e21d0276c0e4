"""The declarations of a run's custom scores, which the table `score_definitions` keeps beside their values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import duckdb

from harness.metrics.base import Score
from harness.metrics.selection import BUILT_IN_SCORES
from harness.store.rows import Rows

_PLAIN_FIELDS = ("name", "title", "unit", "lower_is_better", "needs_interface", "is_headline")


def encode_score(score: Score) -> dict[str, Any]:
    """Encode a declaration as a row of `score_definitions`. An infinite end of its range is None, as JSON has none."""
    minimum, maximum = (bound if math.isfinite(bound) else None for bound in score.range)
    fields = {name: getattr(score, name) for name in _PLAIN_FIELDS}
    return fields | {"levels": " ".join(score.levels), "minimum": minimum, "maximum": maximum}


def encode_scores(scores: Sequence[Score]) -> Rows:
    """Encode declarations as the table `score_definitions`."""
    rows = Rows()
    for score in scores:
        rows.add("score_definitions", **encode_score(score))
    return rows


def decode_scores(rows: Iterable[Mapping[str, Any]]) -> dict[str, Score]:
    """Return the declaration of each true score by name: the built-in ones, then those of `rows`."""
    scores = dict(BUILT_IN_SCORES)
    for row in rows:
        minimum = -math.inf if row["minimum"] is None else row["minimum"]
        maximum = math.inf if row["maximum"] is None else row["maximum"]
        fields = {name: row[name] for name in _PLAIN_FIELDS}
        scores.setdefault(row["name"], Score(levels=row["levels"].split(), range=(minimum, maximum), **fields))
    return scores


def read_scores(database: duckdb.DuckDBPyConnection) -> dict[str, Score]:
    """Read the declaration of each true score of a run, by name."""
    return decode_scores(database.sql("from score_definitions").to_arrow_table().to_pylist())
