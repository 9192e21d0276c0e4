"""Rows of a user's table that describe no model: totals, averages and repeated headers."""

import duckdb

from harness.sources.score_tables.reading import OpenTable, build_text_cell_sql
from harness.store.database import quote_literal

_SUMMARY = r"((grand|overall|sub) ?)?(totals?|averages?|avg|means?|median|overall|summary|std ?dev|stdev)"
_SHORT_SUMMARY = rf"{_SUMMARY}|sum|all|count|min(imum)?|max(imum)?|sd|std"
"""MAX, for one, is also a protein, so these mark a summary only in a row that names no model."""


def delete_summary_rows(database: duckdb.DuckDBPyConnection, table: OpenTable) -> list[str]:
    """Delete those rows from a loaded table, and return the names that they had."""

    def build_cell(column: str) -> str:
        return (
            f"lower(trim(coalesce({build_text_cell_sql(column)}, ''), ' .:()-'))" if column in table.headers else "''"
        )

    def build_match(column: str, pattern: str) -> str:
        return f"regexp_full_match({build_cell(column)}, {quote_literal(pattern)})"

    # Excel's subtotals are named like "T0951 Total".
    loose_pattern = rf"(.* )?({_SHORT_SUMMARY})( .*)?"
    names = table.key_columns
    is_header = " and ".join(
        f"{build_text_cell_sql(column)} = {quote_literal(table.headers[column])}" for column in names[-2:]
    )
    conditions = [build_match("target", _SUMMARY), build_match("model", _SUMMARY), f"({is_header})"]
    if "model" in table.headers:
        has_no_model = build_match("model", rf"({loose_pattern})?")
        has_summary_word = " or ".join(build_match(column, loose_pattern) for column in names)
        is_summary_target = f"{build_match('target', f'({loose_pattern})?')}"
        conditions.append(f"({has_no_model} and {is_summary_target} and ({has_summary_word}))")
    row_name = f"concat_ws(' ', {', '.join(map(build_text_cell_sql, names))})"
    # Testing each distinct name once is far quicker than cleaning and testing every row's cells.
    candidates = {
        column: database.sql(f"""
            select list({column}::varchar) from {table.get_distinct_table(column)}
            where {build_match(column, loose_pattern)}
                or {build_text_cell_sql(column)} = {quote_literal(table.headers[column])}
        """).fetchall()[0][0]
        for column in names
    }
    if not (candidates := {column: values for column, values in candidates.items() if values}):
        return []
    is_candidate = " or ".join(f"list_contains(${column}, {column}::varchar)" for column in candidates)
    deleted_rows = database.execute(
        f"delete from {table.sql} where if({is_candidate}, {' or '.join(conditions)}, false) returning {row_name}",
        candidates,
    ).fetchall()
    return [name for (name,) in deleted_rows]
