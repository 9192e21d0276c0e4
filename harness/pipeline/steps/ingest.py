"""The ingest stage: converts a target's files to tables. How a model is stored never depends on the native's atoms."""

from collections.abc import Collection
from dataclasses import replace

from harness.errors import InputError
from harness.io.entries import OK
from harness.io.files import File
from harness.io.sdf import add_sdf_siblings
from harness.pipeline.steps.ingest_submissions import ingest_submissions
from harness.pipeline.steps.results import UnitResults
from harness.protein.layout import Layout
from harness.sources.base import infer_predictors
from harness.store import decoding, encoding
from harness.store.ligand_rows import add_ligands
from harness.store.rows import Rows
from harness.target.binding import annotate_binding
from harness.target.files import TargetFiles
from harness.target.inputs import AuxiliaryFiles
from harness.target.loading import ModelFiles, Target, TargetSettings
from harness.target.natives import Natives
from harness.target.reference.options import ScoringOptions


def ingest_target(results: UnitResults, files: TargetFiles, target: Target, method_names: Collection[str]) -> None:
    """Store a target. Its models, natives and submissions are cached, and so invalidated, separately."""
    scoring = ScoringOptions(target.settings.scoring.rules)
    models_only_target = replace(
        target,
        # Without a sequence file, the natives decide which of the models' compositions is the target's.
        natives=Natives((), scoring) if files.sequence else target.natives,
        auxiliary=AuxiliaryFiles(),
        settings=TargetSettings(scoring, target.settings.bfactor),
    )
    description = TargetFiles(
        files.name,
        outputs=tuple((predictor, ()) for predictor, _ in files.outputs),
        sequence=files.sequence,
        groups=files.groups,
        model_number=files.model_number,
        category=files.category,
        family=files.family,
        split=files.split,
        counts_unpredicted=files.counts_unpredicted,
        skipped=files.skipped,
    )
    results.run_step("ingest", "models", _ingest_models, description, models_only_target)
    if layout := decoding.read_layouts(results.get_steps("ingest")).get(files.name):
        has_official_labels = bool(files.official) or files.has_label_table
        inputs = (
            files.name,
            list(add_sdf_siblings(files.natives)),
            target.natives,
            layout,
            bool(files.sequence),
            has_official_labels,
        )
        results.run_step("ingest", "native", _ingest_natives, *inputs)
        if files.submissions or files.estimates:
            ingest_submissions(results, files, layout, method_names)


def _ingest_models(files: TargetFiles, target: Target) -> Rows:
    assert isinstance(target.model_source, ModelFiles)
    rows, layout, status, bfactor = Rows(), None, files.skipped, target.settings.bfactor
    encoding.add_inputs(rows, files.name, [*target.model_source.files, files.sequence])
    try:
        if not status:
            models = annotate_binding(target.models, bfactor)
            encoding.add_models(rows, files.name, models, infer_predictors(models.entries, files), bfactor)
            layout, status = models.layout, OK if models.structures else "none of its models can be used"
    except InputError as error:
        status = str(error)
    flags = {"is_inferred": not files.sequence, "counts_unpredicted": files.counts_unpredicted}
    encoding.add_target(rows, files.name, status, layout, files.category, files.split, **flags)
    if files.family:
        rows.add("target_facts", target=files.name, family=files.family)
    return rows


def _ingest_natives(
    name: str, files: list[File], natives: Natives, layout: Layout, has_sequence: bool, has_official_labels: bool
) -> Rows:
    rows, domain, table = Rows(), natives.domain, "natives"
    encoding.add_inputs(rows, name, files)
    if not files and not has_official_labels:
        rows.add_problem(name, "native", "the native is missing, so the target is not evaluated")
    for file_name, selector in natives.prepare_selectors(layout if has_sequence else None).items():
        if isinstance(selector, InputError):
            rows.add_problem(name, file_name, selector)
            continue
        rows.add_notes(name, file_name, selector.native.notes)
        if native := natives.match_layout(selector, layout):
            encoding.add_native(rows, name, native, file_name, table)
            bound_ligands, _ = selector.ligands.partition_ligands(native.coordinates)
            add_ligands(rows, "native_ligands", bound_ligands, target=name, file=file_name)
        else:
            rows.add_problem(name, file_name, "its sequence differs from that of most models")
        if table == "natives":
            domain, table = natives.find_domain(native, has_sequence) if native else (), "other_natives"
    length = len(layout.sequence)
    domain = tuple((first, min(last, length)) for first, last in domain if first <= length)
    if layout.is_protein_monomer and domain and sum(last - first + 1 for first, last in domain) < length:
        is_from_native = not (natives.domain and has_sequence)
        for first, last in domain:
            rows.add("domains", target=name, first_residue=first, last_residue=last, is_from_native=is_from_native)
        ranges = ", ".join(f"{first}-{last}" for first, last in domain)
        rows.add_notes(name, "target", [f"it is a domain, so the methods assess only residues {ranges}"])
    return rows
