"""SQL on a stored run."""

import os
from pathlib import Path

import duckdb
import pandas as pd

from harness.errors import InputError
from harness.io.files import require_existing_path
from harness.store.catalogue import open_run
from harness.store.database import summarize_error


def sql(out: str | os.PathLike[str], query: str) -> pd.DataFrame:
    """Query the run in `out`, where every stored table is a view."""
    if not query.strip(" \n\t;"):
        raise InputError('the query is empty; try "show tables"')
    with open_run(require_existing_path(Path(out))) as database:
        try:
            relation = database.sql(query)
            return pd.DataFrame() if relation is None else relation.df()
        except duckdb.Error as error:
            raise InputError(summarize_error(error)) from None
