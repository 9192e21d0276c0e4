"""The true score that a leaderboard evaluates against: a declared score, or any column of a user's labels."""

import math
from collections.abc import Sequence

import duckdb

from harness.errors import check_choice
from harness.metrics.base import Score
from harness.sources.score_tables.columns import normalize_score_name
from harness.store.database import quote_identifier
from harness.store.scores import read_scores

_UNBOUNDED = (-math.inf, math.inf)


def get_true_score(database: duckdb.DuckDBPyConnection, name: str, lower_is_better: Sequence[str] = ()) -> Score:
    """Get the declaration of the label column `name`.

    For an undeclared column, higher is better unless it is in `lower_is_better`, and the range is inferred.
    """
    columns = [
        column for column, column_type, *_ in database.sql("describe labels").fetchall() if column_type == "DOUBLE"
    ]
    check_choice("evaluate.truth", name, columns)
    if score := read_scores(database).get(name):
        return score
    if name in map(normalize_score_name, lower_is_better):
        return Score(name, name, range=_UNBOUNDED, lower_is_better=True)
    (is_fraction,) = database.sql(f"select bool_and({quote_identifier(name)} between 0 and 1) from labels").fetchall()[
        0
    ]
    return Score(name, name, range=(0, 1) if is_fraction else _UNBOUNDED)
