"""Runs the macros in `sql/`. Each takes the names of the tables that it reads, so a call shows all its inputs."""

import re
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from harness.evaluation.protocol import Protocol
from harness.evaluation.truth import get_true_score
from harness.store.scores import read_scores


def define_macros(database: duckdb.DuckDBPyConnection, *files: str) -> None:
    """Define the macros of `sql/NAME.sql` for each name in `files`."""
    for name in files:
        database.execute(_read_sql(name))


class QueryRunner:
    """Runs macros on a database. Settings are passed as SQL variables, never interpolated."""

    def __init__(self, database: duckdb.DuckDBPyConnection, protocol: Protocol, *files: str) -> None:
        self.database, self.protocol, self._variables = database, protocol, dict[str, Any]()
        settings = ("lower_is_better", "unbounded")
        lowercase_names = {setting: [name.lower() for name in getattr(protocol, setting)] for setting in settings}
        self.set_variables(**asdict(protocol) | lowercase_names | {"queries": None}, predictor=None, method="")
        self._defined_files: set[str] = set()
        self.define_macros("macros", *files)

    def define_macros(self, *files: str) -> None:
        """Define the macros of those `files` that this runner has not defined yet."""
        define_macros(self.database, *(name for name in files if name not in self._defined_files))
        self._defined_files.update(files)

    def set_truth(self, name: str) -> None:
        """Set the true score to evaluate against."""
        truth = get_true_score(self.database, name, self.protocol.lower_is_better)
        self.set_variables(
            error_scores=[key for key, score in read_scores(self.database).items() if score.lower_is_better]
        )
        self.set_variables(
            truth=name, truth_is_fraction=truth.is_fraction, truth_sign=-1 if truth.lower_is_better else 1
        )

    def set_variables(self, **variables: Any) -> None:
        """Set SQL variables, which macros read with `getvariable`."""
        self._variables |= variables
        for name, value in variables.items():
            self.database.execute(f'set variable "{name}" = $value', {"value": value})

    def get_variables(self, *files: str) -> dict[str, Any]:
        """Get the current value of each variable that the macros in `files` read."""
        names = re.findall(r"getvariable\('(\w+)'\)", "".join(map(_read_sql, ("macros", *files))))
        return {name: self._variables.get(name) for name in names}

    def create_table(self, table: str, call: str) -> None:
        """Store the result of the macro `call` as the temporary table `table`, replacing any of that name."""
        self.database.execute(f"create or replace temp table {table} as from {call}")

    def append_rows(self, table: str, call: str) -> None:
        """Append the result of the macro `call` to `table`."""
        self.database.execute(f"insert into {table} from {call}")

    def fetch_frame(self, call: str) -> pd.DataFrame:
        """Fetch the result of the macro `call`."""
        return self.database.execute(f"from {call}").df()

    def fetch_arrays(self, query: str, *parameters: object) -> dict[str, Any]:
        """Fetch each column of the result of `query` as a numpy array."""
        return self.database.execute(query, parameters).fetchnumpy()

    def fetch_column(self, query: str) -> list[Any]:
        """Fetch the first column of the result of `query`."""
        return [row[0] for row in self.database.execute(query).fetchall()]


@cache
def _read_sql(name: str) -> str:
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text("utf-8")
