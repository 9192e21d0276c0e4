"""`compute_metrics`: the selected scores of a target's models, checked against their declarations."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.errors import InputError, format_name_list
from harness.geometry.interfaces import classify_dockq
from harness.io.entries import OK
from harness.metrics.base import CHAIN, INTERFACE, LEVELS, LIGAND, Metric, Score
from harness.metrics.batch import ModelBatch
from harness.metrics.selection import BUILT_IN_METRICS, MetricSelection
from harness.protein.ligand import LIGAND_CATEGORY
from harness.target.loading import Target
from harness.target.reference.ligand_poses import list_site_chains

type Columns = dict[str, np.ndarray]

_BATCH_RESIDUES = 300_000
_TOO_SYMMETRIC = "the search over its symmetries stopped early, so its RMSD is an upper bound"
_RANGE_TOLERANCE = 1e-4


class MetricContractError(InputError):
    """A metric's results do not match its declarations. Unlike a failure on one model, this stops a run."""


@dataclass(frozen=True)
class Labels:
    """The true scores of one batch of models."""

    batch: ModelBatch
    values: Mapping[str, Columns]  # by level and score name
    failures: Mapping[str, str] = field(default_factory=dict)  # by model: why a custom metric has no value for it
    native_index: int = 0  # in `Natives.list_selectors`

    def tabulate_chains(self) -> Columns:
        """Build a row for each model and chain of the reference."""
        models = self.batch.paired.values()
        names = {
            "chain": [self.batch.reference.names],
            "model_chain": [model.get_partner_names(model.mappings.by_contacts) for model in models],
            "superposed_chain": [model.get_partner_names(model.mappings.by_superposition) for model in models],
        }
        columns = {name: np.array(cells, object) for name, cells in names.items()} | self.values[CHAIN]
        return self._flatten_rows(columns, self.batch.reference.file_order)

    def tabulate_interfaces(self) -> Columns:
        """Build a row for each model and interface of the reference. Without an interface there are no columns."""
        reference, interfaces = self.batch.reference, self.batch.interfaces
        if not interfaces:
            return {}

        def format_interface_names(chains: Sequence[str]) -> list[str]:
            return [":".join(",".join(chains[chain] for chain in side) for side in sides) for sides in interfaces]

        partners = [
            format_interface_names(model.get_partner_names(model.mappings.by_contacts))
            for model in self.batch.paired.values()
        ]
        columns = {
            "interface": np.array([format_interface_names(reference.names)], object),
            "model_chains": np.array(partners, object),
            "contacts": reference.interfaces.contacts[None],
            **self.values[INTERFACE],
        }
        if "dockq" in columns:
            columns["dockq_class"] = classify_dockq(columns["dockq"]).astype(object)
        columns["interface_type"] = np.array([reference.classify_interfaces()], object)
        order = sorted(range(len(interfaces)), key=lambda i: [reference.ranks[side[0]] for side in interfaces[i]])
        return self._flatten_rows(columns, np.array(order))

    def tabulate_ligands(self) -> Columns:
        """Build a row for each model and ligand of the reference. Without a ligand there are no columns."""
        batch, ligands = self.batch, self.batch.ligands
        if not ligands:
            return {}
        site_chains = [list_site_chains(site, batch.layout.chain_of_residue) for site in batch.bound_ligands.sites]
        cells = {"ligand": [[ligand.id for ligand in ligands]]}
        for name in ("name", "category", "chain", "number", "label_chain"):
            cells[name] = [[getattr(ligand, name) for ligand in ligands]]
        cells["site_chains"] = [[",".join(batch.reference.names[chain] for chain in chains) for chains in site_chains]]
        columns = {name: np.array(values, object) for name, values in cells.items()}
        poses = batch.ligand_poses
        columns |= {
            "atoms": np.array([[len(ligand.elements) for ligand in ligands]]),
            "model_ligand": np.array([[p.model_ligand and p.model_ligand.id for p in row] for row in poses], object),
            "coverage": np.array([[pose.coverage for pose in row] for row in poses]),
            "status": np.array([[pose.status for pose in row] for row in poses], object),
        }
        return self._flatten_rows(columns | self.values[LIGAND], np.arange(len(ligands)))

    def describe_ligands(self) -> dict[str, tuple[str, ...]]:
        """Describe, by model, the ligands of the category `ligand` that are not scored or that it fails on."""
        batch, notes = self.batch, dict[str, tuple[str, ...]]()
        omitted = [ligand.id for ligand in batch.bound_ligands.omitted if ligand.category == LIGAND_CATEGORY]
        for name, poses in zip(batch.names, batch.ligand_poses, strict=True):
            ids_by_reason = {"not bound to the scored chains, so left out": omitted} if omitted else {}
            for ligand, pose in zip(batch.ligands, poses, strict=True):
                if ligand.category == LIGAND_CATEGORY and pose.status != OK:
                    ids_by_reason.setdefault(f"{pose.status}, so a failure", []).append(ligand.id)
                elif pose.is_upper_bound:
                    ids_by_reason.setdefault(_TOO_SYMMETRIC, []).append(ligand.id)
            notes[name] = tuple(
                f"the native's ligand {format_name_list(ids, 4)}: {reason}" for reason, ids in ids_by_reason.items()
            )
        return notes

    def _flatten_rows(self, columns: Columns, order: np.ndarray) -> Columns:
        columns = {"model": np.array(self.batch.names, object)[:, None]} | columns
        shape = len(self.batch.names), len(order)
        return {name: np.broadcast_to(values, shape)[:, order].ravel() for name, values in columns.items()}


def compute_metrics(
    target: Target, selection: MetricSelection, levels: Collection[str] = LEVELS
) -> tuple[Iterator[Labels], dict[str, str]]:
    """Compute the true scores of a target's models, in batches that share a reference and bound the memory.

    Also returns, by model, why it cannot be paired with any native.
    """
    pairings, failures = target.pair_models()
    names = {score.name for score in selection.scores}

    def iterate_labels() -> Iterator[Labels]:
        for native_index, paired in enumerate(pairings):
            groups: dict[int, list[str]] = {}
            for name, model in paired.items():
                groups.setdefault(id(model.reference), []).append(name)
            for group in groups.values():
                size = 16 * max(2, _BATCH_RESIDUES // len(paired[group[0]].reference.types) // 16)
                for start in range(0, len(group), size):
                    models = {name: paired.pop(name) for name in group[start : start + size]}
                    batch = ModelBatch(models, levels, names, target.natives.options.drmsd_atoms)
                    yield replace(compute_labels(batch, selection), native_index=native_index)

    return iterate_labels(), failures


def compute_labels(batch: ModelBatch, selection: MetricSelection) -> Labels:
    """Compute the selected scores of one batch, at `batch.levels`."""
    columns_by_level: dict[str, Columns] = {level: {} for level in batch.levels}
    failures: dict[str, str] = {}
    for metric in selection.metrics:
        is_built_in = metric in BUILT_IN_METRICS
        values = _compute_metric(metric, batch) if is_built_in else _compute_custom_metric(metric, batch, failures)
        for level, columns in values.items():
            columns_by_level[level] |= columns
    names = [score.name for score in selection.scores]
    ordered_columns = {
        level: {name: columns[name] for name in names if name in columns} for level, columns in columns_by_level.items()
    }
    return Labels(batch, ordered_columns, failures)


def _list_requested(metric: Metric, batch: ModelBatch) -> list[tuple[str, Score]]:
    scores = [score for score in metric.scores if score.name in batch.requested_scores]
    return [(level, score) for score in scores for level in score.levels if level in batch.levels]


def _compute_metric(metric: Metric, batch: ModelBatch) -> dict[str, Columns]:
    values: dict[str, Columns] = {level: {} for level in batch.levels}
    if not (requested := _list_requested(metric, batch)):
        return values
    result, method_name = metric.compute(batch), f"{type(metric).__name__}.compute"
    if not isinstance(result, Mapping) or not all(isinstance(result[key], Mapping) for key in result):
        raise MetricContractError(f'{method_name} must return arrays by level and name: {{"model": {{"name": array}}}}')
    for level, score in requested:
        shape = batch.get_shape(level)
        if score.name in result.get(level, ()):
            values[level][score.name] = array = np.asarray(result[level][score.name], float)
            if array.shape != shape:
                raise MetricContractError(
                    f"{method_name} returned {score.name} with shape {array.shape}; expected {shape}"
                )
        elif 0 in shape or (score.needs_interface and not batch.layout.is_assembly):
            values[level][score.name] = batch.fill_undefined(level)
        else:
            raise MetricContractError(f"{method_name} returned no {score.name} at the level {level}, which it declares")
    return values


def _compute_custom_metric(metric: Metric, batch: ModelBatch, failures: dict[str, str]) -> dict[str, Columns]:
    """Compute a user's metric. If it raises, retry model by model, and record in `failures` those that it fails on."""
    requested, parts = _list_requested(metric, batch), []
    try:
        values = _compute_metric(metric, batch)
    except MetricContractError:
        raise
    except Exception as error:
        if len(batch.names) == 1:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            failures[batch.names[0]] = f"the metric {type(metric).__name__} failed: {cause}"
        else:
            single_batches = [replace(batch, paired={name: model}) for name, model in batch.paired.items()]
            parts = [_compute_custom_metric(metric, single, failures) for single in single_batches]
        values = {level: {} for level in batch.levels}
        for level, score in requested:
            arrays = [part[level][score.name] for part in parts] or [batch.fill_undefined(level)]
            values[level][score.name] = np.concatenate(arrays)
    for level, score in requested:
        array, (minimum, maximum) = values[level][score.name], score.range
        is_outside = (array < minimum - _RANGE_TOLERANCE) | (array > maximum + _RANGE_TOLERANCE) | np.isinf(array)
        if is_outside.any():
            raise MetricContractError(
                f"{type(metric).__name__}.compute returned {score.name} = {array[is_outside][0]:g}; "
                f"its declared range is {minimum:g} to {maximum:g}"
            )
    return values
