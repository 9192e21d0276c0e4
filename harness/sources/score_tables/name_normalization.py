"""Normalization of names in score tables that differ only in letter case."""

from collections.abc import Iterator, Mapping, Sequence

import duckdb

_NAME_COLUMNS = ("method", "target", "model")

# Case variants stay distinct if one table has both with all other names equal, as for the chains 1abc_A and 1abc_a.
_MERGE_CASE_VARIANTS = """
    update names set new_{column} = canonical_name from (
        select {scope} as scope, lower({column}) as lowercase_name,
            arg_min({column}, (priority, {column})) as canonical_name
        from names group by all having count(distinct {column}) > 1
    )
    where {scope} = scope and lower({column}) = lowercase_name and (scope, lowercase_name) not in (
        select ({scope}, lower({column})) from names
        group by priority, {others}, {scope}, lower({column}) having count(distinct {column}) > 1
    )
"""


def normalize_name_case(database: duckdb.DuckDBPyConnection, tables: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Create `name_replacements`, the names to change in `tables`, and yield a note for each changed column.

    `tables` maps each table to its columns. The letter case of an earlier table has precedence.
    """
    if not any(_has_case_variants(database, tables, column) for column in _NAME_COLUMNS):
        database.execute("create table name_replacements (method varchar)")
        return
    distinct_queries = [
        f"select distinct {priority} as priority, "
        + ", ".join(name if name in columns else f"'' as {name}" for name in _NAME_COLUMNS)
        + f" from {table}"
        for priority, (table, columns) in enumerate(tables.items())
    ]
    new_columns = ", ".join(f"{name} as new_{name}" for name in _NAME_COLUMNS)
    database.execute(f"create table names as select *, {new_columns} from ({' union all '.join(distinct_queries)})")
    for column in _NAME_COLUMNS:
        others = ", ".join(f"new_{name}" for name in _NAME_COLUMNS if name != column)
        scope = "new_target" if column == "model" else "(priority >= 0)"
        database.execute(_MERGE_CASE_VARIANTS.format(column=column, others=others, scope=scope))
        changes_query = f"select distinct {column}, new_{column} from names where {column} <> new_{column} order by all"
        if changes := database.sql(changes_query).fetchall():
            example = " with ".join(changes[0])
            yield f"{len(changes)} {column} name(s) in another letter case were joined, such as {example}"
    is_changed = " or ".join(f"{name} <> new_{name}" for name in _NAME_COLUMNS)
    database.execute(
        f"create table name_replacements as select distinct * exclude (priority) from names where {is_changed}"
    )
    database.execute("drop table names")


def _has_case_variants(database: duckdb.DuckDBPyConnection, tables: Mapping[str, Sequence[str]], column: str) -> bool:
    names = [f"select distinct {column} as name from {table}" for table, columns in tables.items() if column in columns]
    query = f"select count(distinct name) > count(distinct lower(name)) from ({' union all '.join(names)})"
    return bool(names and database.sql(query).fetchall()[0][0])


def build_renamed_sql(table: str, columns: Sequence[str]) -> str:
    """Build SQL for `table` with `name_replacements` applied."""
    join_condition = " and ".join(
        f"replacement.{name} = " + (f"original.{name}" if name in columns else "''") for name in _NAME_COLUMNS
    )
    replacements = ", ".join(
        f"coalesce(replacement.new_{name}, original.{name}) as {name}" for name in _NAME_COLUMNS if name in columns
    )
    join = f"{table} original left join name_replacements replacement on {join_condition}"
    return f"select original.* replace ({replacements}) from {join}"
