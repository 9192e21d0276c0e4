"""The report's data on one target's residues and structures, in a compact encoding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness import limits
from harness.geometry.ramachandran import REGIONS, classify_residues
from harness.geometry.rotation import POSE_COLUMNS
from harness.geometry.secondary import STATES
from harness.geometry.torsions import TORSIONS
from harness.protein.chemistry import CA, UNKNOWN, encode_sequence
from harness.protein.confidence import BfactorUnits, get_declared_unit, resolve_bfactor_unit
from harness.protein.layout import Entity, Layout
from harness.protein.ligand import Ligand
from harness.protein.matching import MatchedStructure
from harness.protein.pool import Estimates
from harness.report.model_selection import (
    SELF_REPORTED_COLUMNS,
    UnlabelledTarget,
    describe_axes,
    describe_unlabelled_target,
)
from harness.report.packing import Json, pack_int16
from harness.report.structures import IDENTITY_POSE, compute_confidence_series, describe_structures
from harness.store import decoding
from harness.store.ligand_rows import decode_ligand
from harness.store.rows import find_model_indices, group_rows, to_row_arrays

_LABELLED_TABLES = (
    *("natives", "other_natives", "labels", "superpositions", "residue_labels"),
    *("chain_labels", "interface_labels", "differences", "segments", "native_ligands"),
)
_UNLABELLED_TABLES = ("predictions", "dockq_estimates", "pairs", "pair_slots", "aligned_errors")
TABLES = ("chains", "models", "structures", "ligands", "residue_predictions", *_LABELLED_TABLES, *_UNLABELLED_TABLES)
_RESIDUES_PER_BATCH = 200_000
TargetRows = Mapping[str, pa.Table]


def iterate_target_details(files: Mapping[str, Sequence[Path]], bfactor: BfactorUnits) -> Iterator[tuple[str, bytes]]:
    """Yield the name and JSON of each target with labelled residues or, if there are none, with structures."""
    is_labelled = "residue_labels" in files
    target_column = pa.chunked_array(
        [
            chunk
            for path in files["residue_labels" if is_labelled else "structures"]
            for chunk in _read_target_column(path)
        ]
    )
    row_counts = sorted(
        (row["values"], row["counts"]) for row in pc.value_counts(target_column.cast(pa.string())).to_pylist()
    )
    batch_indices = np.cumsum([row_count for _, row_count in row_counts]) // _RESIDUES_PER_BATCH
    table_names = [
        table
        for table in TABLES
        if table in files and table not in (_UNLABELLED_TABLES if is_labelled else _LABELLED_TABLES)
    ]
    for batch_index in np.unique(batch_indices):
        targets = [target for (target, _), index in zip(row_counts, batch_indices, strict=True) if index == batch_index]
        rows = {
            table: dict(group_rows(_read_target_range(files[table], targets[0], targets[-1]))) for table in table_names
        }
        for target in targets:
            yield (
                target,
                _encode_details({table: groups[target] for table, groups in rows.items() if target in groups}, bfactor),
            )


def _read_target_column(path: Path) -> list[pa.Array]:
    return list(pq.ParquetFile(path, read_dictionary=["target"]).read(["target"], use_threads=False)["target"].chunks)


def _read_target_range(paths: Sequence[Path], first: str, last: str) -> pa.Table:
    """Read a small file entirely, and filter a large one, since a table of scores may exceed the memory."""
    filters, files = [("target", ">=", first), ("target", "<=", last)], map(pq.ParquetFile, paths)
    parts = [
        file.read(use_threads=False)
        if file.metadata.num_rows <= _RESIDUES_PER_BATCH
        else pq.read_table(path, filters=filters, partitioning=None)
        for file, path in zip(files, paths, strict=True)
    ]
    return pa.concat_tables(parts, promote_options="default")


def _encode_details(rows: TargetRows, bfactor: BfactorUnits) -> bytes:
    """Encode one target's rows of the stored tables."""
    return msgspec.json.encode(_TargetDetails(rows, bfactor).to_dict())


class _TargetDetails:
    def __init__(self, rows: TargetRows, bfactor: BfactorUnits) -> None:
        self._rows, self._bfactor, self._is_labelled = rows, bfactor, "residue_labels" in rows
        self._names = sorted(
            rows["residue_labels" if self._is_labelled else "structures"]["model"].unique().to_pylist()
        )
        chains = rows["chains"].to_pylist() if "chains" in rows else []
        self._layout = Layout.from_entities([Entity.from_sequence(row["sequence"], row["polymer"]) for row in chains])
        self._length = len(self._layout.sequence) or min(
            pc.max(rows["residue_labels"]["residue"]).as_py(), limits.RESIDUES.maximum
        )

    def to_dict(self) -> Json:
        rows = self._rows
        residue_estimates = {
            method: self._to_matrices(table, "distance", "lddt")
            for method, table in self._group_by_method("residue_predictions")
        }
        if not self._is_labelled:
            return describe_unlabelled_target(self._decode_unlabelled_target(residue_estimates))
        detail = describe_axes(self._names, self._layout, self._length, residue_estimates)
        series = self._to_matrices(rows["residue_labels"], "distance", "lddt")
        if "differences" in rows and "natives" in rows:
            series |= self._decode_differences()
            series |= compute_confidence_series(list(self._structures.values()), self._bfactor_units)
            detail |= self._describe_superposition()
        return detail | {"series": {name: pack_int16(values) for name, values in series.items()}}

    def _group_by_method(self, table: str) -> list[tuple[str, pa.Table]]:
        return (
            sorted(group_rows(self._rows[table], "method"), key=lambda group: group[0]) if table in self._rows else []
        )

    def _to_matrices(self, table: pa.Table, *columns: str, codes: Any = None) -> dict[str, np.ndarray]:
        model_indices, residue_indices = find_model_indices(table, self._names), table["residue"].to_numpy() - 1
        is_valid, matrices = (model_indices >= 0) & (residue_indices >= 0) & (residue_indices < self._length), {}
        for name in (name for name in columns if table[name].null_count < len(table)):
            column = table[name] if codes is None else pc.index_in(table[name], pa.array(list(codes)))
            matrices[name] = np.full((len(self._names), self._length), np.nan, np.float32)
            matrices[name][model_indices[is_valid], residue_indices[is_valid]] = column.cast(pa.float32()).to_numpy()[
                is_valid
            ]
        return matrices

    def _get_model_rows(self, table: str, *columns: str) -> list[Json]:
        """Get each model's row of `table`, or an empty dict if it has none."""
        rows = self._rows[table].select(["model", *columns]).to_pylist() if table in self._rows else []
        rows_by_model = {row["model"]: row for row in rows}
        return [rows_by_model.get(name, {}) for name in self._names]

    @cached_property
    def _structures(self) -> dict[str, MatchedStructure]:
        rows_by_model = {
            row["model"]: row for row in self._rows["models"].select(["model", "chain", "matching"]).to_pylist()
        }
        structures = decoding.decode_structures(self._rows["structures"], self._layout, rows_by_model)
        return {name: structures[name] for name in self._names}

    def _decode_differences(self) -> dict[str, np.ndarray]:
        table = self._rows["differences"]
        series = self._to_matrices(table, "running_drmsd", *TORSIONS, *(f"native_{name}" for name in TORSIONS))
        series |= self._to_matrices(table, "region", "native_region", codes=REGIONS)
        series |= self._to_matrices(table, "secondary", "native_secondary", codes=STATES)
        # The native's values are in each model's chain order. With one chain and one native, all models share them.
        is_shared = not self._layout.is_assembly and "other_natives" not in self._rows
        return {
            name: np.fmax.reduce(values)[None] if is_shared and name.startswith("native_") else values
            for name, values in series.items()
        }

    @cached_property
    def _bfactor_units(self) -> list[str]:
        return [
            resolve_bfactor_unit(
                get_declared_unit(self._bfactor, name), row["bfactor_sign"], self._structures[name].bfactors
            )
            for name, row in zip(self._names, self._get_model_rows("models", "bfactor_sign"), strict=True)
        ]

    def _decode_ligands(self, table: str, key_column: str, keys: Sequence[str]) -> list[list[Ligand]]:
        ligands: dict[str, list[Ligand]] = {}
        if table in self._rows:
            for row in self._rows[table].to_pylist():
                ligands.setdefault(row[key_column], []).append(decode_ligand(row))
        return [ligands.get(key, []) for key in keys]

    def _describe_superposition(self) -> Json:
        """Describe the natives, the models superposed on them, and the scores of their parts."""
        rows, layout = self._rows, self._layout
        native_rows = pa.concat_tables([rows[table] for table in ("natives", "other_natives") if table in rows])
        natives, files = decoding.decode_natives(native_rows, layout), native_rows["file"].to_pylist()
        centre = np.nanmean(natives[0].coordinates[:, CA], axis=0)
        poses = [
            [row.get(name) for name in POSE_COLUMNS] for row in self._get_model_rows("superpositions", *POSE_COLUMNS)
        ]
        native_files = [row.get("native") for row in self._get_model_rows("labels", "native")]
        types = np.minimum(encode_sequence(layout.sequence), UNKNOWN)
        table_names = {"segments": "segments", "chainScores": "chain_labels", "interfaces": "interface_labels"}
        return {
            "centre": centre.tolist(),
            "structures": describe_structures(
                layout,
                list(self._structures.values()),
                self._decode_ligands("ligands", "model", self._names),
                np.array(poses, float),
                centre,
            ),
            "natives": describe_structures(
                layout,
                natives,
                self._decode_ligands("native_ligands", "file", files),
                np.tile(IDENTITY_POSE, (len(natives), 1)),
                centre,
            ),
            "nativeIndices": [files.index(file) if file in files else 0 for file in native_files],
            "residueClasses": classify_residues(types, np.full((self._length, 3), np.pi)).tolist(),
            **{
                key: rows[table].drop_columns("target").to_pydict() if table in rows else {}
                for key, table in table_names.items()
                if table == "segments" or layout.is_assembly
            },
        }

    def _decode_unlabelled_target(self, residue_estimates: Mapping[str, dict[str, np.ndarray]]) -> UnlabelledTarget:
        rows, pairs, estimates = self._rows, None, {}
        if "pair_slots" in rows:
            pairs = decoding.decode_pair_scores(rows["pair_slots"], rows.get("pairs"), self._layout)
            order = np.argsort(find_model_indices(rows["pair_slots"], self._names))
            pairs = replace(pairs, slots=pairs.slots[order], coverage=pairs.coverage[order])
        for method, table in self._group_by_method("predictions"):
            scores = decoding.decode_labels(table, self._names, ("score", "score_low", "score_high", "interface_score"))
            residues = residue_estimates.get(method, {})
            dockq_columns, interfaces = dict[str, np.ndarray](), None
            if dockq_rows := dict(self._group_by_method("dockq_estimates")).get(method):
                dockq_columns, interfaces = decoding.decode_dockq_estimates(dockq_rows, self._structures)
            estimates[method] = Estimates(
                scores["score"],
                residues.get("distance"),
                residues.get("lddt"),
                table["basis"][0].as_py() or "",
                extras=scores | dockq_columns,
                interfaces=interfaces,
                interface_score=scores["interface_score"],
                truth=table["estimates"][0].as_py(),
            )
        pae = rows.get("aligned_errors")
        stored_pae = dict(zip(pae["model"].to_pylist(), to_row_arrays(pae["eighths"]), strict=True)) if pae else {}

        def load_pae(name: str) -> np.ndarray | None:
            return decoding.decode_aligned_errors(stored_pae[name]) if name in stored_pae else None

        ligands = self._decode_ligands("ligands", "model", self._names)
        self_reported = self._get_model_rows("models", *SELF_REPORTED_COLUMNS)
        return UnlabelledTarget(
            self._layout, self._structures, self._bfactor_units, self_reported, estimates, pairs, load_pae, ligands
        )
