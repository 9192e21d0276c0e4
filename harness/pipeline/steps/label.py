"""The label stage: `compute_metrics` on the stored models."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.errors import InputError
from harness.geometry.interface_residues import find_interface_residues
from harness.geometry.superposition import FAST_SEARCH, superpose_models
from harness.io.casp_tables import build_model_resolver, find_identical_models, read_results
from harness.io.files import get_base_name
from harness.io.natives import Native
from harness.metrics.base import RESIDUE
from harness.metrics.batch import ModelBatch
from harness.metrics.differences import compute_differences
from harness.metrics.labels import Labels, compute_metrics
from harness.metrics.selection import MetricSelection
from harness.pipeline.steps.stored import MODEL_CHAINS, MODEL_LIGANDS, StoredPools, StoredUnit
from harness.protein.chemistry import CA
from harness.protein.confidence import estimate_from_bfactors
from harness.protein.layout import Layout
from harness.protein.matching import MatchedStructure, extract_copies
from harness.protein.placement import MatchRules
from harness.store import decoding, label_rows
from harness.store.cache import StoredStep
from harness.store.encoding import add_inputs, add_native, add_sites
from harness.store.file_dependencies import UserCode
from harness.store.label_rows import TargetAxis
from harness.store.ligand_rows import add_ligands
from harness.store.rows import Rows
from harness.store.schemas import SITE_SCORES
from harness.target.files import TargetFiles
from harness.target.loading import Target
from harness.target.natives import Natives, match_native_chains
from harness.target.pools import TargetInputs, get_bfactor_units
from harness.target.reference.options import ScoringOptions


@dataclass(frozen=True)
class RunMetrics:
    """The built-in metrics and those of the setting `metrics`."""

    selection: MetricSelection = field(compare=False)
    key: str = ""  # hash of the settings and code of the custom metrics
    user_code: UserCode | None = field(default=None, compare=False)


def label_unit(unit: StoredUnit, natives: Natives, metrics: RunMetrics) -> None:
    """Store the true scores of a unit's models. `natives` has no source for a batch of ProteinNet records."""
    results, files = unit.results, unit.files
    if results.has_rows("structures"):
        pools = StoredPools(unit, ["confidence", MODEL_CHAINS, MODEL_LIGANDS])
        records = [] if files.name else results.select_tables("natives")
        official_files = files.official and TargetFiles(
            files.name, files.models, official=files.official, groups=files.groups, named_models=files.named_models
        )
        inputs = pools, natives, records, official_files, metrics
        results.run_step("label", "scores", _compute_labels, *inputs, user_code=metrics.user_code)


def _compute_labels(
    pools: StoredPools,
    natives: Natives,
    records: Sequence[StoredStep],
    official_files: TargetFiles | None,
    metrics: RunMetrics,
) -> Rows:
    rows, record_natives = (
        Rows(metrics.selection.custom_scores),
        decoding.read_stored_natives(records, pools.unit.layouts),
    )
    for inputs in pools.unit.targets:
        name, models, target_natives = inputs.name, inputs.models, natives
        if official_files:
            _add_official_labels(rows, official_files, list(models.structures))
        if name in record_natives:
            # A record's native is already matched to its sequence.
            native = Native([copy.chain for copy in extract_copies(record_natives[name], models.layout)])
            target_natives = Natives([native], ScoringOptions(MatchRules("number"), natives.options.drmsd_atoms))
        target = Target(name, models, None, target_natives)
        batches, failures = compute_metrics(target, metrics.selection)
        for model in sorted(failures.keys() & models.structures.keys()):
            rows.add_problem(name, model, f"against the native: {failures[model]}")
        selectors, stored_names = target_natives.list_selectors(target.declared_layout), set[str]()
        for index, labels in enumerate(batches):
            file_name, selector = selectors[labels.native_index]
            stored_native = record_natives.get(name) or target_natives.match_layout(selector, models.layout)
            native_name = file_name if len(selectors) > 1 else None
            if other_reference := _match_other_reference(
                labels.batch, stored_native, models.layout, target_natives.options.rules
            ):
                native_name = _format_reference_name(labels.batch, file_name, other_reference)
                if native_name not in stored_names:
                    add_native(rows, name, other_reference, native_name, "other_natives")
                    add_ligands(rows, "native_ligands", labels.batch.ligands, target=name, file=native_name)
                    stored_names.add(native_name)
            for model in labels.batch.names:
                if len(selectors) > 1:
                    rows.add_notes(name, model, [f"scored against the most similar native: {file_name}"])
                if model in labels.failures:
                    rows.add_problem(name, model, labels.failures[model])
                    rows.is_retryable = True
            label_rows.add_reference_selections(rows, name, labels, file_name)
            label_rows.add_native_chains(rows, name, labels.batch, selector.native, file_name)
            if not official_files:
                label_rows.add_labels(rows, name, labels, native_name)
            _add_details(rows, inputs, labels, stored_native, is_first=index == 0)
    return rows


def _match_other_reference(
    batch: ModelBatch, stored_native: MatchedStructure | None, layout: Layout, rules: MatchRules
) -> MatchedStructure | None:
    """Match an assembly's reference to the target's layout, if ingest stored other chains of the native."""
    if not (stored_native and layout.is_assembly):
        return None
    matched_reference = match_native_chains(layout, batch.reference.chains, rules)
    return (
        None
        if not matched_reference
        or np.array_equal(matched_reference.coordinates, stored_native.coordinates, equal_nan=True)
        else matched_reference
    )


def _format_reference_name(batch: ModelBatch, file_name: str, reference: MatchedStructure) -> str:
    assembly = next(iter(batch.paired.values())).selection.assembly
    return f"{file_name}, {f'assembly {assembly}, ' if assembly else ''}chains {' '.join(reference.chains)}"


def _add_details(
    rows: Rows, inputs: TargetInputs, labels: Labels, native: MatchedStructure | None, is_first: bool
) -> None:
    """Add the rows per chain, interface and residue. The native's geometry is stored with the first batch only."""
    target, models, batch = inputs.name, inputs.models, labels.batch
    label_rows.add_chain_and_interface_labels(rows, target, labels)
    length = len(models.sequence)
    axis = superposed_axis = TargetAxis.from_batch(batch, batch.by_contacts, models.structures, length)
    if batch.by_superposition is not batch.by_contacts:
        superposed_axis = TargetAxis.from_batch(batch, batch.by_superposition, models.structures, length)
    series = {
        "distance": superposed_axis.scatter_values(labels.values[RESIDUE]["distance"]),
        "running_drmsd": _compute_running_drmsd(batch, superposed_axis),
    }
    label_rows.add_residue_labels(rows, target, labels, axis, series["distance"])
    if models.layout.is_assembly:
        lddt = axis.scatter_values(labels.values[RESIDUE]["lddt" if batch.reference.lddt else "lddt_ca"])
        for name, row in zip(batch.names, lddt, strict=True):
            if structure := models.structures.get(name):
                row[~find_interface_residues(models.layout, structure.coordinates[None])[0]] = np.nan
        other_scores = {
            name: axis.scatter_values(values)[np.isfinite(lddt)]
            for name, values in labels.values[RESIDUE].items()
            if name in SITE_SCORES and name != "lddt"
        }
        site_values = models.get_site_values(lddt, batch.names)
        add_sites(rows, "interface_residue_labels", "lddt", site_values, target=target, **other_scores)
    if indices := [index for index, name in enumerate(batch.names) if name in models.structures]:
        names = [batch.names[index] for index in indices]
        subset = replace(models, structures={name: models.structures[name] for name in names})
        confidence = estimate_from_bfactors(names, subset.bfactors, get_bfactor_units(subset, inputs.bfactor), "")
        label_rows.add_calibration(rows, target, names, confidence, axis.mask[indices])
    label_rows.add_poses(rows, target, batch.names, _superpose_on_stored_native(batch, native))

    geometry = compute_differences(labels)
    if is_first:
        label_rows.add_native_geometry(rows, target, geometry)
    if native and not models.layout.is_assembly:
        axis = axis.fill_from_native(native.find_residue_indices(batch.reference.ids))
    empty_mask = np.zeros(length, bool)
    is_modelled = [models.structures[name].present if name in models.structures else empty_mask for name in batch.names]
    label_rows.add_differences(rows, target, batch.names, geometry, axis, series, np.array(is_modelled))


def _compute_running_drmsd(batch: ModelBatch, axis: TargetAxis) -> np.ndarray:
    """Compute the (N, L) dRMSD in Å of the target's first k residues. The reference may have another chain order."""
    values = axis.scatter_values(batch.running_drmsd[..., -1])
    for index, residues in enumerate(axis.scatter_values(np.indices(batch.get_shape(RESIDUE), float)[1])):
        is_scored = np.isfinite(residues)
        if (np.diff(order := residues[is_scored].astype(int)) < 0).any():
            values[index, is_scored] = batch.compute_running_drmsd([index], order)[0, :, -1]
    return values


def _superpose_on_stored_native(batch: ModelBatch, native: MatchedStructure | None) -> np.ndarray:
    """Return each model's pose on the stored chain. A model scored against another copy is superposed again."""
    reference, poses = batch.reference, batch.superpositions.poses
    if not native or len(native.chains) > 1 or batch.layout.is_assembly or native.chains[0] == reference.names[0]:
        return poses
    if len(reference.sequence) != len(native.sequence):
        return np.full_like(poses, np.nan)
    return superpose_models(native.coordinates[:, CA], batch.by_superposition.coordinates[:, :, CA], FAST_SEARCH).poses


def _add_official_labels(rows: Rows, files: TargetFiles, names: list[str]) -> None:
    """Add the official scores. A model that the table lacks stays unlabelled, so a target never mixes two sources."""
    assert files.official
    add_inputs(rows, files.name, [files.official, *files.named_models])
    try:
        results = read_results(files.official)
        model_aliases = find_identical_models(files.models, files.named_models) if files.named_models else {}
    except InputError as error:
        rows.add_problem(files.name, files.official.name, error)
        return
    resolve_model = build_model_resolver(
        {*names, *(alias for aliases in model_aliases.values() for alias in aliases)}, files.groups
    )
    scores_by_model = {model: scores for name, scores in results.items() if (model := resolve_model(name))}
    source = f"official {get_base_name(files.official.name)}"
    for model in names:
        if scores := next(
            (scores_by_model[name] for name in [model, *model_aliases.get(model, ())] if name in scores_by_model), None
        ):
            # CASP's lDDT includes the stereochemistry checks.
            rows.add("labels", target=files.name, model=model, source=source, **scores, lddt_stereo=scores.get("lddt"))
        else:
            rows.add_problem(files.name, model, "the official table does not list it")
