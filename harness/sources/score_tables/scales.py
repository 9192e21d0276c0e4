"""Rescaling of score columns from percentages to fractions."""

from collections.abc import Sequence

import duckdb

from harness.errors import InputError
from harness.metrics.selection import BUILT_IN_SCORES
from harness.store.database import quote_literal

_PREDICTION_TOLERANCE = 0.5
"""An unbounded regression may exceed the range from 0 to 1 by this much and still be on that scale."""
_MIN_PERCENT_MAXIMUM = 20
"""Scores whose maximum is below this are not percentages, but on another scale such as Z-scores or predicted RMSDs."""
_FAILED_LABEL_MAGNITUDE = 0.01
"""A protocol may keep the label -1 of 100, which some tables give to a model that could not be scored."""
# True percentages below 1 come with at least as many just above 1. Fractions mixed into percentages cluster below 1
# with few values just above it, or make up an entire target.
_FIND_MIXED_SCALES = """
    select target from (
        select target, count(*) as score_count, avg(value) as mean,
            count(*) filter (value > 0.1 and value <= 1) as below_count,
            count(*) filter (value > 1 and value <= 10) as above_count
        from ({values}) group by target
    )
    qualify mean <= 1 or (
        below_count > 2 * above_count
        and (below_count >= greatest(3, score_count / 10) or sum(below_count) over () > 2 * sum(above_count) over ())
    )
    order by target limit 1
"""


def build_rescaled_sql(
    database: duckdb.DuckDBPyConnection, table: str, keys: Sequence[str], column: str, unbounded: Sequence[str]
) -> tuple[str, list[str]]:
    """Build SQL for `column` on the scale from 0 to 1, or in Å. Returns it with a note on each change.

    Labels share one scale, and each method has a separate one. The view `summary_{table}` must exist.
    """
    group_key, tolerance = ("method", _PREDICTION_TOLERANCE) if "method" in keys else ("''", 1e-4)
    is_distance = column in BUILT_IN_SCORES and not BUILT_IN_SCORES[column].is_fraction
    ranges_query = (
        f"select {group_key}, min({column}), max({column}) from summary_{table} where {column} is not null group by all"
    )
    percent_groups, notes = [], []
    for name, minimum, maximum in sorted(database.sql(ranges_query).fetchall()):
        description = f"{column} of {name}" if name else column
        is_percent = maximum > 1 + tolerance and not is_distance
        if minimum == -1 and not name and not is_percent:
            notes.append(f"{description} has values of -1, which are used as they are")
            continue
        is_outside = minimum < -max(tolerance, is_percent * 100 * _FAILED_LABEL_MAGNITUDE) or (
            is_percent and maximum > 100 * (1 + tolerance)
        )
        if name and not is_distance and "residue" not in keys:
            if name.lower() in map(str.lower, unbounded):
                continue
            if is_outside or (is_percent and maximum < _MIN_PERCENT_MAXIMUM):
                if column == "score":
                    notes.append(
                        f"{description} runs from {minimum:.4g} to {maximum:.4g}, so it is ranked without a Loss"
                    )
                continue
        if is_outside:
            expected = "a distance in Å" if is_distance else "a score from 0 to 1, or 0 to 100"
            raise InputError(f"{description} runs from {minimum:.4g} to {maximum:.4g}; it must be {expected}")
        if minimum < -tolerance and not name:
            notes.append(f"{description} has values under 0, down to {minimum:.4g}, which are used as they are")
        if is_percent:
            from_clause = f"from {table} where {group_key} = {quote_literal(name)} and {column} is not null"
            values_query = f"select {', '.join(keys)}, {column} as value {from_clause}"
            if mixed_targets := database.sql(_FIND_MIXED_SCALES.format(values=values_query)).fetchall():
                raise InputError(
                    f"{description} mixes scales: {_describe_mixed_rows(database, values_query, mixed_targets[0][0])}"
                )
            notes.append(f"{description} reaches {maximum:.4g}, so it is read as 0 to 100")
            percent_groups.append(name)
    scaled_sql = f"{column} / if({group_key} in ({', '.join(map(quote_literal, percent_groups))}), 100, 1)"
    return scaled_sql if percent_groups else column, notes


def _describe_mixed_rows(database: duckdb.DuckDBPyConnection, values_query: str, target: str) -> str:
    queries = (
        f"from ({values_query}) order by (target = $target and value > 1) desc, value desc, model limit 1",
        f"from ({values_query}) where target = $target and value <= 1 order by value desc, model limit 1",
    )
    rows = [database.execute(query, {"target": target}).fetchall()[0] for query in queries]
    return ", but ".join(f"{', '.join(map(str, row[:-1]))} has {row[-1]:.4g}" for row in rows)
