"""True scores as rows of the stored tables. Residues are numbered by their position in the target's sequence."""

from collections.abc import Mapping
from pathlib import PurePosixPath

import numpy as np

from harness.geometry.ramachandran import REGIONS
from harness.geometry.rotation import POSE_COLUMNS
from harness.geometry.secondary import STATES
from harness.io.natives import Native
from harness.metrics.base import MODEL, RESIDUE
from harness.metrics.batch import AlignedCoordinates, ModelBatch
from harness.metrics.differences import Differences, find_deviating_segments
from harness.metrics.labels import Columns, Labels
from harness.protein.confidence import compute_s_score
from harness.protein.matching import MatchedStructure
from harness.protein.pool import Estimates
from harness.store.rows import DictionaryColumn, Rows

_LABEL_SOURCE = "harness"


class TargetAxis:
    """Reindexes (N, L) values from a reference's residues to the target's."""

    def __init__(self, indices: np.ndarray, length: int) -> None:
        """Initialize from (N, L) `indices`: the target position of each reference residue in each model, or -1."""
        self.indices, self._length = indices, length

    @classmethod
    def from_batch(
        cls, batch: ModelBatch, aligned: AlignedCoordinates, structures: Mapping[str, MatchedStructure], length: int
    ) -> TargetAxis:
        """Build the axis for one of the batch's chain mappings, and a target of `length` residues."""
        indices = [
            structures[name].find_residue_indices(ids) if name in structures else np.full(len(ids), -1)
            for name, ids in zip(batch.names, aligned.ids, strict=True)
        ]
        return cls(np.where(batch.reference.present, indices, -1), length)

    def fill_from_native(self, native_indices: np.ndarray) -> TargetAxis:
        """Return an axis that uses the (L,) `native_indices` for the residues that a model lacks."""
        return TargetAxis(np.where(self.indices >= 0, self.indices, native_indices), self._length)

    def scatter_values(self, values: np.ndarray | float, fill_value: float = np.nan) -> np.ndarray:
        """Scatter (N, L) `values` into an (N, target length) array, with `fill_value` elsewhere."""
        # Residues with the index -1 go to an extra column, which is dropped.
        result = np.full((len(self.indices), self._length + 1), fill_value)
        result[np.arange(len(self.indices))[:, None], self.indices] = values
        return result[:, :-1]

    @property
    def mask(self) -> np.ndarray:
        return self.scatter_values(True, False)


def add_labels(rows: Rows, target: str, labels: Labels, native: str | None) -> None:
    """Add each model's global true scores."""
    metadata = {
        "chains": [paired.chains for paired in labels.batch.paired.values()],
        "source": _LABEL_SOURCE,
        "native": native,
    }
    rows.extend(
        "labels", len(labels.batch.names), target=target, model=labels.batch.names, **metadata, **labels.values[MODEL]
    )


def add_reference_selections(rows: Rows, target: str, labels: Labels, native_file: str) -> None:
    """Add what each model was scored against."""
    reference, selections = labels.batch.reference, [paired.selection for paired in labels.batch.paired.values()]
    rows.extend(
        "reference_selections",
        len(selections),
        target=target,
        model=labels.batch.names,
        native=PurePosixPath(native_file).name,
        composition=[selection.composition for selection in selections],
        assembly=[selection.assembly for selection in selections],
        chains=" ".join(reference.names[chain] for chain in reference.file_order),
        candidates=[selection.candidate_count for selection in selections],
    )


def add_native_chains(rows: Rows, target: str, batch: ModelBatch, native: Native, native_file: str) -> None:
    """Add the molecule of each chain of the batch's reference, which is taken from `native`."""
    reference = batch.reference
    rows.extend(
        "native_chains",
        len(reference.names),
        target=target,
        native=PurePosixPath(native_file).name,
        chain=reference.names,
        chain_ids=["+".join(native.list_chain_ids(chain)) for chain in reference.chains],
        molecule_type=[molecule.type for molecule in reference.molecules],
        sequence=[molecule.sequence for molecule in reference.molecules],
    )


def add_chain_and_interface_labels(rows: Rows, target: str, labels: Labels) -> None:
    """Add the true scores of each chain, interface and ligand, and each model's notes."""
    for table, columns in (
        ("chain_labels", labels.tabulate_chains()),
        ("interface_labels", labels.tabulate_interfaces()),
        ("ligand_labels", labels.tabulate_ligands()),
    ):
        cells = {name: values.tolist() if values.dtype == object else values for name, values in columns.items()}
        rows.extend(table, len(cells.get("model", ())), target=target, **cells)
    # A target without any predicted ligand would repeat its rows of `ligand_labels` in a note on every model.
    has_ligands = any(paired.ligands for paired in labels.batch.paired.values())
    ligand_notes = labels.describe_ligands() if has_ligands else {}
    for name, paired in labels.batch.paired.items():
        rows.add_notes(target, name, paired.notes + ligand_notes.get(name, ()))


def add_residue_labels(rows: Rows, target: str, labels: Labels, axis: TargetAxis, distances: np.ndarray) -> None:
    """Add per-residue true scores. `distances` is (N, target length), in Å."""
    columns = {
        name: axis.scatter_values(values) for name, values in labels.values[RESIDUE].items() if name != "distance"
    }
    columns["distance"] = distances
    rows.extend_residues(
        "residue_labels",
        labels.batch.names,
        axis.mask | np.isfinite(distances),
        columns,
        target=target,
        source=_LABEL_SOURCE,
    )


def add_calibration(rows: Rows, target: str, names: list[str], confidence: Estimates, is_labelled: np.ndarray) -> None:
    """Add each model's mean self-reported pLDDT and S-score over the residues in the (N, L) mask `is_labelled`."""
    assert confidence.lddt is not None and confidence.distance is not None
    if not np.isfinite(confidence.score).any():
        return
    means = {
        name: np.ma.masked_invalid(np.where(is_labelled, values, np.nan)).mean(axis=1).filled(np.nan)
        for name, values in (("plddt", confidence.lddt), ("closeness", compute_s_score(confidence.distance)))
    }
    rows.extend("calibration", len(names), target=target, model=names, **means)


def add_poses(rows: Rows, target: str, names: list[str], poses: np.ndarray) -> None:
    """Add each model's superposition on the native. `poses` is (N, len(POSE_COLUMNS))."""
    rows.extend(
        "superpositions", len(names), target=target, model=names, **dict(zip(POSE_COLUMNS, poses.T, strict=True))
    )


def add_native_geometry(rows: Rows, target: str, differences: Differences) -> None:
    """Add the native's row of `geometry`."""
    rows.extend("geometry", 1, target=target, is_native=True, mirrored=False, **differences.native_checks)


def add_differences(
    rows: Rows,
    target: str,
    names: list[str],
    differences: Differences,
    axis: TargetAxis,
    target_columns: Columns,
    is_modelled: np.ndarray,
) -> None:
    """Add each model's geometry checks, per-residue differences and deviating segments.

    `target_columns` has the distances and the running dRMSD as (N, target length) arrays in Å. A residue in the mask
    `is_modelled` gets a row even if the native lacks it.
    """
    rows.extend("geometry", len(names), target=target, model=names, is_native=False, **differences.checks)
    mask, coded_columns = axis.mask | is_modelled, {}
    for name, codes in differences.codes.items():
        values = REGIONS if name.endswith("region") else STATES
        coded_columns[name] = DictionaryColumn([None, *values], axis.scatter_values(codes, -1)[mask] + 1)
    columns = target_columns | {name: axis.scatter_values(values) for name, values in differences.angles.items()}
    rows.extend_residues("differences", names, mask, columns, target=target, **coded_columns)

    segment_rows = [
        (model, rank, *segment)
        for model, row in zip(names, target_columns["distance"], strict=True)
        for rank, segment in enumerate(find_deviating_segments(row), 1)
    ]
    fields = ("model", "rank", "first_residue", "last_residue", "mean_distance", "largest_distance")
    rows.extend(
        "segments", len(segment_rows), target=target, **dict(zip(fields, zip(*segment_rows, strict=True), strict=False))
    )
