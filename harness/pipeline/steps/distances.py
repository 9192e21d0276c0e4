"""The distances stage: a target's PAE, alignment, distogram, reference models and sequence profile."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pyarrow as pa

from harness.errors import InputError
from harness.geometry.duplicates import find_duplicates
from harness.io.entries import OK
from harness.io.files import File, escape_file_name, is_archive
from harness.io.msa import read_msa
from harness.io.programs import is_non_structure_file
from harness.io.writing import write_structure
from harness.pipeline.steps.stored import StoredUnit
from harness.pretrained.alignments import compute_sequence_weights
from harness.pretrained.caching import CachedPredictor, fold_models_cached
from harness.protein.chemistry import CA
from harness.protein.layout import Layout
from harness.protein.placement import MatchRules
from harness.protein.structure import Structure
from harness.store import decoding, encoding
from harness.store.cache import Content, StoredStep, encode_files
from harness.store.rows import Rows
from harness.target.inputs import AuxiliaryFiles, FileInputProvider
from harness.target.loading import ModelFiles
from harness.target.models import match_models
from harness.target.pools import needs_references


def store_distances(unit: StoredUnit, models: ModelFiles, needs: Collection[str]) -> None:
    """Store a target's optional inputs. Predictions are also stored as files, in the `dataset=folder` layout."""
    if layout := unit.layouts.get(unit.files.name):
        try:
            _run_steps(unit, layout, models, needs)
        except InputError as error:
            # A predictor's failure may be transient, as for a download, so it is not cached.
            unit.results.failures.append((unit.files.name, "distances", str(error)))


def _run_steps(unit: StoredUnit, layout: Layout, models: ModelFiles, needs: Collection[str]) -> None:
    results, files, predictor = unit.results, unit.files, unit.predictor
    target, provider = files.name, FileInputProvider(layout, unit.auxiliary, predictor)
    if "pae" in needs and any(is_non_structure_file(file.name) or is_archive(file.name) for file in models.files):
        results.run_step("distances", "aligned errors", _read_pae, target, layout, models, unit.settings.scoring.rules)
    alignment = provider.alignment
    supplied_files = {
        "profile": files.profiles,
        "references": files.references,
        "alignment": [alignment] if alignment else [],
        "given": [files.distances] if files.distances and not provider.is_predicted else [],
    }
    for kind, sources in supplied_files.items():
        if sources:
            results.run_step("distances", kind, _read_files, kind, target, layout, sources)
    if provider.is_predicted:
        msa = alignment if predictor.settings.needs_msa else None
        results.run_step("distances", "predicted", _predict_distances, target, layout, predictor, msa)
    can_fold = not files.references and layout.is_protein_monomer and results.has_rows("distograms")
    if can_fold and _should_fold(unit, layout, needs):
        inputs = target, layout, results.select_tables("distograms"), predictor.settings.references
        results.run_step("distances", "folded", _fold_references, *inputs)


def _should_fold(unit: StoredUnit, layout: Layout, needs: Collection[str]) -> bool:
    if unit.predictor.settings.fold != "auto":
        return bool(unit.predictor.settings.fold)
    if "references if alone" not in needs:
        return "references" in needs
    traces = unit.models[unit.files.name].coordinates[:, :, CA]
    return needs_references(needs, len(set(find_duplicates(traces, layout))))


def _read_pae(target: str, layout: Layout, models: ModelFiles, rules: MatchRules) -> Mapping[str, Content]:
    rows, batches, matched_models = Rows(), [], match_models(models.entries, layout, rules)
    for entry in (entry for entry in matched_models.entries if entry.name in matched_models.structures):
        try:
            if (pae := entry.read_aligned_errors(matched_models.structures[entry.name].ids)) is not None:
                batches.append(encoding.encode_aligned_errors(target, entry.name, pae))
        except InputError as error:
            rows.add_problem(target, entry.name, error)
    return rows.to_tables() | ({"aligned_errors": pa.Table.from_batches(batches)} if batches else {})


def _read_files(kind: str, target: str, layout: Layout, files: Sequence[File]) -> Rows:
    rows = Rows()
    encoding.add_inputs(rows, target, files)
    try:
        if kind == "profile":
            profile = FileInputProvider(layout, AuxiliaryFiles(profiles=files)).get_profile()
            encoding.add_profile(rows, target, profile, len(layout.sequence))
        elif kind == "references":
            matched_models = FileInputProvider(layout, AuxiliaryFiles(references=files)).reference_models
            encoding.add_references(rows, target, list(matched_models.structures), matched_models.coordinates, "given")
            for entry in (entry for entry in matched_models.entries if entry.status != OK):
                rows.add_problem(target, entry.file, entry.status)
        elif kind == "alignment":
            msa = read_msa(files[0], layout.sequence)
            rows.add("alignments", target=target, sequences=len(msa), neff=compute_sequence_weights(msa).sum())
        elif distogram := FileInputProvider(layout, AuxiliaryFiles(files[0])).get_distogram():
            encoding.add_distogram(rows, target, distogram, kind)
    except InputError as error:
        item = files[0].name if len(files) == 1 else kind
        rows.add_problem(target, item, str(error).removeprefix(f"{item}: "))
    return rows


def _predict_distances(
    target: str, layout: Layout, predictor: CachedPredictor, msa: File | None
) -> Mapping[str, Content]:
    rows, file = Rows(), predictor.predict_distances(layout.sequence, msa)
    if distogram := FileInputProvider(layout, AuxiliaryFiles(file)).get_distogram():
        encoding.add_distogram(rows, target, distogram, predictor.settings.name)
    return rows.to_tables() | encode_files([(f"{escape_file_name(target)}/distances.npz", file.content)])


def _fold_references(
    target: str, layout: Layout, tables: Sequence[StoredStep], model_count: int
) -> Mapping[str, Content]:
    rows, sequence = Rows(), layout.sequence
    models = fold_models_cached(sequence, decoding.read_distograms(tables)[target], model_count)
    if models is None:
        return {}
    names = [f"folded_{rank}" for rank in range(1, len(models) + 1)]
    encoding.add_references(rows, target, names, models, "folded")
    pdb_texts = (write_structure(Structure(sequence, model, np.zeros(len(model))), ".pdb") for model in models)
    paths = (f"{escape_file_name(target)}/references/{name}.pdb" for name in names)
    return rows.to_tables() | encode_files(zip(paths, pdb_texts, strict=True))
