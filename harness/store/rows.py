"""Conversion between NumPy arrays and the stored Arrow tables."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.metrics.base import Score
from harness.store.cache import RetryableResult
from harness.store.schemas import ARRAY, extend_schemas


@dataclass(frozen=True)
class DictionaryColumn:
    """A dictionary-encoded text column. If one block of a column is encoded, all its blocks must be."""

    values: Sequence[Any]
    index: np.ndarray


class Rows:
    """A builder of several tables, which collects rows in blocks and converts them to Arrow once."""

    def __init__(self, custom_scores: Sequence[Score] = ()) -> None:
        """Initialize empty tables. Each of `custom_scores` gets a column in the label table of each of its levels."""
        self._schemas = extend_schemas(custom_scores)
        self._blocks: dict[str, list[tuple[int, dict[str, Any]]]] = {}
        self.is_retryable = False
        """Set after a transient failure, so that the next run recomputes the rows."""

    def add(self, table: str, **values: Any) -> None:
        """Add one row to `table`. An omitted column is NULL."""
        self.extend(table, 1, **{name: [value] for name, value in values.items()})

    def extend(self, table: str, count: int, **columns: Any) -> None:
        """Add `count` rows to `table`. Each column is a sequence, or a scalar for all the rows."""
        if unknown_columns := columns.keys() - set(self._schemas[table].names):
            raise KeyError(f"{table} has no column {unknown_columns}")
        if count:
            self._blocks.setdefault(table, []).append((count, columns))

    def extend_residues(
        self,
        table: str,
        models: Sequence[str],
        mask: np.ndarray,
        per_residue: Mapping[str, Any],
        **constant_columns: Any,
    ) -> None:
        """Add a row wherever the (N, L) `mask` is true. `per_residue` holds (N, L) arrays, or None."""
        rows, residues = np.nonzero(mask)
        columns = {name: values[mask] for name, values in per_residue.items() if values is not None}
        self.extend(
            table, len(rows), model=DictionaryColumn(models, rows), residue=residues + 1, **columns, **constant_columns
        )

    def add_problem(self, target: str | None, item: str, reason: object) -> None:
        """Record in `problems` why `item` cannot be used."""
        self.add("problems", target=target, item=item, reason=str(reason))

    def add_notes(self, target: str | None, item: str, notes: Sequence[str]) -> None:
        """Record in `notes` what was omitted, inferred or selected for an input that is still used."""
        self.extend("notes", len(notes), target=target, item=item, note=list(notes))

    def to_tables(self) -> dict[str, pa.Table]:
        """Convert the rows to Arrow tables, by name."""
        tables = {
            table: pa.table(
                [_build_column(field, blocks) for field in self._schemas[table]], schema=self._schemas[table]
            )
            for table, blocks in self._blocks.items()
        }
        return RetryableResult(tables) if self.is_retryable else tables


def _build_column(field: pa.Field, blocks: list[tuple[int, dict[str, Any]]]) -> pa.Array | pa.ChunkedArray:
    parts: list[tuple[int, Any]] = [(count, columns.get(field.name)) for count, columns in blocks]
    if field.type == ARRAY:
        return _build_list_column(parts)
    if pa.types.is_floating(field.type) or all(isinstance(part, np.ndarray) for _, part in parts):
        block_arrays = [part if isinstance(part, np.ndarray) else np.full(count, part, float) for count, part in parts]
        return pa.array(np.concatenate(block_arrays), from_pandas=True).cast(field.type)
    values: list[Any] = []
    if not any(isinstance(part, DictionaryColumn) for _, part in parts):
        repeats: list[int] = []
        for count, part in parts:
            is_column = isinstance(part, list | tuple | np.ndarray)
            values += (part.tolist() if isinstance(part, np.ndarray) else part) if is_column else [part]
            repeats += [1] * count if is_column else [count]
        return pa.array(values, field.type).take(np.repeat(np.arange(len(values)), repeats))
    indices = []
    for _, encoded in parts:
        indices.append(encoded.index.astype(np.int32) + len(values))
        values += encoded.values
    return pa.array(values, field.type).take(np.concatenate(indices))


def _build_list_column(parts: list[tuple[int, Any]]) -> pa.Array:
    """Build a list column from each row's flattened array. NaN inside an array is not converted to NULL."""
    counts = [count for count, _ in parts]
    flat_arrays = [
        np.ravel(np.asarray(() if part is None or part[0] is None else part, np.float32)) for _, part in parts
    ]
    sizes = np.repeat([len(values) // count for values, count in zip(flat_arrays, counts, strict=True)], counts)
    values = flat_arrays[0] if len(flat_arrays) == 1 else np.concatenate(flat_arrays)
    return pa.ListArray.from_arrays(np.append(0, sizes.cumsum()).astype(np.int32), values, mask=pa.array(sizes == 0))


def to_row_arrays(column: pa.ChunkedArray) -> list[np.ndarray]:
    """Convert a list column to one flat array per row."""
    row_arrays = []
    for chunk in column.chunks:
        values, offsets = chunk.values.to_numpy(zero_copy_only=False), chunk.offsets.to_numpy().tolist()
        row_arrays += [values[start:stop] for start, stop in itertools.pairwise(offsets)]
    return row_arrays


def group_rows(table: pa.Table, column: str = "target") -> Iterator[tuple[str, pa.Table]]:
    """Yield each value of the text `column` with its rows, in order of first appearance."""
    encoded = table[column].combine_chunks().dictionary_encode()
    codes = encoded.indices.to_numpy()
    if (np.diff(codes) < 0).any():
        table = table.take(np.argsort(codes, kind="stable"))
    sizes = np.bincount(codes)
    for name, end, size in zip(encoded.dictionary.to_pylist(), sizes.cumsum().tolist(), sizes.tolist(), strict=True):
        yield name, table.slice(end - size, size)


def find_model_indices(rows: pa.Table, names: Sequence[str]) -> np.ndarray:
    """Find the index in `names` of each row's model, or -1."""
    return pc.index_in(rows["model"], pa.array(names, pa.string())).fill_null(-1).to_numpy()
