"""SQL that selects the columns of a stored table from a user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.io.structures import STRUCTURE_SUFFIX
from harness.sources.score_tables import reading
from harness.sources.score_tables.parts import KEY_COLUMNS
from harness.sources.score_tables.reading import OpenTable
from harness.store.database import quote_identifier, quote_literal


def add_column(table: OpenTable, name: str, expression: str) -> OpenTable:
    """Return `table` with the column `name`, whose value is the SQL `expression`."""
    sql = f"(select *, {expression} as {name} from {table.sql})"
    decimal_marks = {**table.decimal_marks, name: table.get_decimal_mark(expression)}
    return replace(table, sql=sql, headers={**table.headers, name: name}, decimal_marks=decimal_marks)


def replace_target_aliases(table: OpenTable, aliases: Mapping[str, str]) -> OpenTable:
    """Return `table` with each target that is a key of `aliases`, in any letter case, replaced by its value."""
    cases = " ".join(
        f"when {quote_literal(alias.lower())} then {quote_literal(name)}" for alias, name in aliases.items()
    )
    target = f"case lower(trim(target::varchar)) {cases} else target::varchar end"
    return replace(table, sql=f"(select * replace ({target} as target) from {table.sql})")


def build_key_sql(table: OpenTable, key: str) -> str:
    """Build SQL for the key column `key`: a residue number, or a normalized name."""
    if key == "residue":
        return f"({table.build_number_sql(key)})::integer" if table.is_text(key) else f"{key}::integer"
    if key in table.plain_columns:
        return f"{key}::varchar"
    return reading.build_text_cell_sql(key, STRUCTURE_SUFFIX if key == "model" else None)


def build_select_query(
    table: OpenTable, keys: Sequence[str], values: Sequence[str], method: str, is_distinct: bool
) -> str:
    """Build the query for the columns `keys` and `values` of a long table. `method` fills a missing key column."""
    key_columns = [*keys, *(["predictor"] if keys == KEY_COLUMNS["labels"] and "predictor" in table.headers else [])]
    cells = [
        f"{build_key_sql(table, key) if key in table.headers else quote_literal(method)} as {key}"
        for key in key_columns
    ]
    if "residue" in keys:
        cells.append(
            f"{reading.build_text_cell_sql('chain') if 'chain' in table.headers else 'null::varchar'} as chain"
        )
    cells += [f"{table.build_number_sql(name)} as {quote_identifier(name)}" for name in values]
    selection = f"{', '.join(cells)} from {table.sql}"
    return f"select distinct {selection} order by all" if is_distinct else f"select {selection}"


def build_unpivot_query(table: OpenTable, methods: Sequence[str], column: str) -> str:
    """Build the query that turns the columns `methods` of a wide table into rows, with their values in `column`."""
    keys = ", ".join(f"{build_key_sql(table, key)} as {key}" for key in ("target", "model"))
    # A column stored as numbers is cast to text with a decimal point.
    decimal_marks = {name: table.get_decimal_mark(name) if table.is_text(name) else "." for name in methods}
    queries = []
    for decimal_mark in sorted(set(decimal_marks.values())):
        names = sorted(name for name in methods if decimal_marks[name] == decimal_mark)
        cells = ", ".join(f"{quote_identifier(name)}::varchar as c{index}" for index, name in enumerate(names))
        columns = ", ".join(
            f"c{index} as {quote_literal(table.headers[name].removeprefix(chr(39)))}"
            for index, name in enumerate(names)
        )
        # Sorting precedes the unpivot, which multiplies the rows by the number of methods.
        rows = f"select {keys}, {cells} from {table.sql} order by 1, 2"
        unpivot_query = f"unpivot ({rows}) on {columns} into name method value score"
        score = reading.build_number_cell_sql("score", True, "method", decimal_mark)
        queries.append(f"select method, target, model, {score} as {column} from ({unpivot_query})")
    return f"from ({' union all '.join(queries)})"
