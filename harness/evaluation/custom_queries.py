"""Custom SQL queries from a configuration, which may be untrusted. They can read only the run's tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import pandas as pd

from harness.errors import InputError, prefix_errors
from harness.evaluation.queries import define_macros
from harness.store.database import summarize_error


def run_custom_queries(
    database: duckdb.DuckDBPyConnection, files: Sequence[Path], queries: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """Run each of `queries` with access only to `files`, which back the database's views. Closes `database`."""
    results = {}
    with database:
        define_macros(database, "macros")
        database.execute("set allowed_paths = $paths", {"paths": [path.resolve().as_posix() for path in files]})
        database.execute("set python_enable_replacements = false; set enable_external_access = false")
        database.execute("set lock_configuration = true")
        for name, query in queries.items():
            with prefix_errors(f"evaluate.queries.{name}"):
                results[f"query_{name}"] = _run_query(database, query).round(9)
    return {name: table for name, table in results.items() if len(table)}


def _run_query(database: duckdb.DuckDBPyConnection, query: str) -> pd.DataFrame:
    # An allowed file may be written as well as read, so a statement that can write to files is not run at all.
    allowed_types = (duckdb.StatementType.SELECT, duckdb.StatementType.CREATE, duckdb.StatementType.MULTI)
    try:
        statement_types = [statement.type for statement in database.extract_statements(query)]
        if not statement_types or any(statement_type not in allowed_types for statement_type in statement_types):
            raise InputError("a query may only select from the run's tables")
        return database.execute(query).df()
    except duckdb.PermissionException:
        raise InputError("a query may read only the run's tables, and no other file") from None
    except duckdb.Error as error:
        raise InputError(summarize_error(error)) from None
