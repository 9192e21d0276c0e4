"""Arrays of scores as tables.

They stay plain columns until a DataFrame is requested, since pandas is slow to import.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from harness.io.entries import ModelEntry

Columns = dict[str, np.ndarray]
"""Strings are object arrays. A missing value is NaN, or None in an object array."""
NOTES_COLUMN = "notes"
"""The last column of a table of models, present if anything was omitted, inferred or selected for a model."""
_NULLABLE_INTEGER_COLUMNS = ("rank", "native_residue", "model_residue", "superposed_residue")


def to_dataframe(columns: Columns) -> pd.DataFrame:
    """Convert `columns` to a DataFrame, with nullable types for strings and integers."""
    import pandas as pd

    dtypes = {
        name: "Int64" if name in _NULLABLE_INTEGER_COLUMNS else "str"
        for name, values in columns.items()
        if values.dtype == object
    }
    return pd.DataFrame(columns | {name: pd.array(columns[name], dtype) for name, dtype in dtypes.items()})


def concatenate_tables(parts: Sequence[Columns]) -> Columns:
    """Concatenate the rows of `parts`. A column that a part lacks is filled with NaN."""

    def get_column(part: Columns, name: str) -> np.ndarray:
        return part[name] if name in part else np.full(len(next(iter(part.values()))), np.nan)

    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.concatenate([get_column(part, name) for part in parts]) for name in names}


def build_model_table(entries: Sequence[ModelEntry], names: Sequence[str], columns: Mapping[str, Any]) -> Columns:
    """Build a table with a row per entry. Each of `columns` has a value per model in `names`, or is a scalar."""
    indices = {name: index for index, name in enumerate(names)}
    row_indices = [indices.get(entry.name, -1) for entry in entries]
    table = {
        "model": to_string_array([entry.name for entry in entries]),
        "status": to_string_array([entry.status for entry in entries]),
    }
    for name, column in columns.items():
        values = np.broadcast_to(column, len(names))
        is_number = values.dtype.kind == "f"
        table[name] = np.append(values, values.dtype.type("nan") if is_number else to_string_array([None]))[row_indices]
    if any(entry.rank for entry in entries):
        table["rank"] = np.array([entry.rank for entry in entries], object)
    if any(entry.notes for entry in entries):
        table[NOTES_COLUMN] = to_string_array(["; ".join(entry.notes) for entry in entries])
    return table


def build_residue_table(names: Sequence[str], mask: np.ndarray, columns: Mapping[str, np.ndarray]) -> Columns:
    """Build a table with a row wherever the (N, L) `mask` is true. Each of `columns` is (N, L) or (L,)."""
    all_columns = {"model": to_string_array(names)[:, None], **columns}
    return {name: np.broadcast_to(values, mask.shape)[mask] for name, values in all_columns.items()}


def to_string_array(values: Sequence[str | None]) -> np.ndarray:
    """Convert strings to an object array. A single string gives an array of its characters."""
    return np.array(list(values), object)
