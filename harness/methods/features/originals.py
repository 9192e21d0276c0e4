"""Scores of the original programs, which replace the refits or add further features."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from harness.errors import InputError, prefix_errors
from harness.io.files import require_existing_path
from harness.io.names import build_name_normalizer
from harness.io.structures import STRUCTURE_SUFFIX
from harness.methods.features.base import FeatureGroup, Features
from harness.methods.features.potentials import SCALES, normalize_energy
from harness.methods.features.programs import Program
from harness.metrics.selection import BUILT_IN_SCORES
from harness.protein.pool import Pool
from harness.sources.score_tables import reading
from harness.sources.score_tables.columns import UNNAMED
from harness.store.database import connect_database, summarize_error


@dataclass
class Originals(FeatureGroup):
    """A feature named after a program, such as `dope` or `deepqa`, replaces `dope_refit` or `deepqa_refit`."""

    table: str | None = None
    """Path of a table with a model column, a column per feature, and a target column if it covers several."""
    programs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    scaled: bool = False
    """Whether the potentials are already normalized to the range 0 to 1."""

    def __post_init__(self) -> None:
        self._programs = {name: Program(**settings) for name, settings in self.programs.items()}
        self.needs = frozenset().union(*(program.needs for program in self._programs.values()))
        with prefix_errors(self.table):
            self._rows = _read_feature_table(self.table) if self.table else pd.DataFrame({"model": []})

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        rows = self._rows
        if "target" in rows and pool.target:
            rows = rows[rows["target"].map(build_name_normalizer([pool.target])) == pool.target]
        rows = rows.assign(model=rows["model"].map(build_name_normalizer(pool.names)))
        if rows["model"].duplicated().any():
            raise InputError(
                f"{self.table}: the model {rows['model'][rows['model'].duplicated()].iloc[0]} appears twice"
            )
        columns = rows.drop(columns="target", errors="ignore").set_index("model").reindex(pool.names)
        scores = {name: values.to_numpy(float) for name, values in columns.items()}
        failures: dict[str, str] = {}
        for name, program in self._programs.items():
            results = program.score_models(pool)
            scores[name] = results.score
            failures |= {model: f"no {name}: {reason}" for model, reason in results.failures.items()}
        if not self.scaled:
            for name in scores.keys() & SCALES.keys():
                scores[name] = normalize_energy(name, scores[name], len(pool.sequence))
        return Features(scores, failures)

    def get_fitted_settings(self) -> dict[str, Any]:
        """Return no settings: `table` differs by data set, and a feature's name says whether it is an original."""
        return {}


def _read_feature_table(path: str) -> pd.DataFrame:
    """Read the table without its true scores, which must never be features."""
    database = connect_database()
    try:
        table, expressions = reading.open_table(database, require_existing_path(path), ["model"]), []
        for name in table.headers:
            if name in ("target", "model"):
                expressions.append(f"{reading.build_text_cell_sql(name, STRUCTURE_SUFFIX)} as {name}")
            elif name not in BUILT_IN_SCORES and not name.startswith(UNNAMED):
                expressions.append(f"{table.build_number_sql(name)} as {reading.quote_identifier(name)}")
        return database.sql(f"from (select {', '.join(expressions)} from {table.sql}) where model is not null").df()
    except duckdb.Error as error:
        raise InputError(summarize_error(error)) from None
