"""Quality estimates for models, without the native."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from harness.api.assessment import Assessment
from harness.api.columns import NOTES_COLUMN
from harness.api.comparison_tables import select_level
from harness.errors import InputError, check_choice, format_name_list, prefix_errors
from harness.io.distances import build_distogram_from_arrays
from harness.io.entries import OK
from harness.io.files import DiskFile, File, list_files_recursively, require_existing_path, write_file
from harness.io.inputs import (
    Models,
    PathLike,
    build_array_layouts,
    load_model_entries,
    parse_composition,
    to_coordinate_array,
)
from harness.io.msa import read_msa
from harness.io.outputs import validate_output_path
from harness.methods.base import Learner, Method
from harness.methods.confidence import OwnScore
from harness.methods.running import assess_target, build_failed_estimates, compute_features, uses_model_residues
from harness.methods.weights import WeightsBundle, load_weights
from harness.pipeline.configuration import load_option
from harness.pretrained.caching import CachedPredictor
from harness.pretrained.distances import Distances
from harness.protein.chemistry import decode_sequence
from harness.protein.confidence import BFACTOR_UNITS
from harness.protein.distogram import Distogram
from harness.protein.placement import MatchRules
from harness.protein.pool import Estimates
from harness.resources import is_built_in
from harness.target.binding import annotate_binding
from harness.target.files import TargetFiles
from harness.target.grouping import group_by_target
from harness.target.inputs import FileInputProvider
from harness.target.loading import ParsedInputs, Target, TargetSettings, load_target
from harness.target.reference.options import ScoringOptions


@dataclass(frozen=True)
class AssessOptions:
    """The arguments of `assess` that affect the estimates."""

    method: str | Method | None
    sequence: PathLike | None
    distances: PathLike | np.ndarray | Distogram | None
    predict_distances: str | None
    msa: PathLike | None
    references: Models | None
    profiles: Sequence[PathLike]
    bfactor: str
    match: str
    identity: float | None
    settings: Mapping[str, Any] | None
    partners: str | None


def assess(
    models: Models,
    *,
    method: str | Method | None = None,
    per_residue: bool = False,
    per_interface: bool = False,
    per_target: bool = False,
    partners: str | None = None,
    report: PathLike | None = None,
    sequence: PathLike | None = None,
    distances: PathLike | np.ndarray | Distogram | None = None,
    predict_distances: str | None = None,
    msa: PathLike | None = None,
    references: Models | None = None,
    profiles: Sequence[PathLike] = (),
    mask: Any = None,
    bfactor: str = "auto",
    match: str = "sequence",
    identity: float | None = None,
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Estimate the quality of models without the native: a row per model, or per residue, interface or target.

    `method` is a built-in name, the path of a YAML file, or a `Method`. The default is qdistance_plus; for nucleic
    acids alone it is consensus, or confidence if there is one model. `settings` override the method's YAML, such as
    `estimates`, or the distance predictor's, such as `distances.device`. `mask` is 0 for each absent residue or atom of
    an array. The other keywords are the options of `harness assess`.

    Models of different sequences or compositions are different targets, each assessed separately. The table's
    `attrs["verdict"]` recommends a model, and `report` is the path of an HTML page to write.
    """
    options = AssessOptions(
        method,
        sequence,
        distances,
        predict_distances,
        msa,
        references,
        profiles,
        bfactor,
        match,
        identity,
        settings,
        partners,
    )
    level = select_level(residue=per_residue, interface=per_interface, target=per_target)
    assessments = assess_models(models if mask is None else to_coordinate_array(models, mask), options)
    if report:
        write_file(validate_output_path(Path(report), list_input_files(models)), render_report(assessments, bfactor))
    table = tabulate_assessments(assessments, level)
    table.attrs["verdict"] = format_verdicts(assessments)
    return table


def list_input_files(models: Models) -> list[Path]:
    """List the files under each path in `models`."""
    items = models.values() if isinstance(models, Mapping) else models if isinstance(models, list | tuple) else [models]
    return [
        file.path
        for path in items
        if isinstance(path, str | os.PathLike)
        for file in list_files_recursively(require_existing_path(Path(path)))
    ]


def format_verdicts(assessments: Sequence[Assessment]) -> str:
    """Format the verdicts, with one paragraph per target."""
    return "\n\n".join(
        (f"{assessment.target}: " if assessment.target else "") + " ".join(assessment.build_verdict().sentences)
        for assessment in assessments
    )


def render_report(assessments: Sequence[Assessment], bfactor: str) -> str:
    """Render the HTML report of `assessments`."""
    from harness.report.page import render_page

    details = {
        assessment.target or "models": assessment.encode_details(bfactor)
        for assessment in assessments
        if assessment.models.structures
    }
    if not details:
        raise InputError("no model could be used, so there is no report")
    failed_models = tabulate_assessments(assessments, "model").query("status != 'ok'")
    names = [assessment.target for assessment in assessments if assessment.target]
    title = format_name_list(names, 3) if names else format_name_list(list(assessments[0].models.structures), 1)
    unused_models = (failed_models["model"] + ": " + failed_models["status"]).tolist()
    return render_page({"title": f"Assessment of {title}", "unusedModels": unused_models}, details)


def tabulate_assessments(assessments: Sequence[Assessment], level: str) -> pd.DataFrame:
    """Tabulate `assessments` with a row per `level`. If there are several targets, the first column is `target`."""
    if level == "interface":
        _require_interface_estimates(assessments, "per_interface")
    tabulate = {
        "model": Assessment.tabulate_models,
        "residue": Assessment.tabulate_residues,
        "interface": Assessment.tabulate_interfaces,
        "target": Assessment.tabulate_best_model,
    }[level]
    tables = list(map(tabulate, assessments))
    if len(tables) == 1 and level != "target":
        return tables[0]
    table = pd.concat(
        [
            table.assign(target=assessment.target or "models")
            for table, assessment in zip(tables, assessments, strict=True)
        ],
        ignore_index=True,
    )
    if level == "target":
        sort_keys = [name for name in ("p_acceptable", "dockq_estimate", "interface_score", "score") if name in table]
        table = table.sort_values(sort_keys, ascending=False, kind="stable", ignore_index=True)
    last_columns = [NOTES_COLUMN] if NOTES_COLUMN in table else []
    return table[["target", *table.columns.drop(["target", *last_columns]), *last_columns]].fillna(
        dict.fromkeys(last_columns, "")
    )


def _require_interface_estimates(assessments: Sequence[Assessment], option: str) -> None:
    has_estimates = any(np.isfinite(assessment.estimates.score).any() for assessment in assessments)
    if has_estimates and all(assessment.estimates.interfaces is None for assessment in assessments):
        raise InputError(
            f"{option} needs models of several chains, and qdistance_plus or interface_quality as the method"
        )


def assess_models(models: Models, options: AssessOptions, keep_atoms: bool = False) -> list[Assessment]:
    """Assess each target in `models`. `keep_atoms` keeps every atom of the files, for writing copies."""
    check_choice("bfactor", options.bfactor, BFACTOR_UNITS)
    ScoringOptions(partners=options.partners)  # Raises for a malformed value before any work.
    if options.distances is not None and options.predict_distances:
        raise InputError("distances and predict_distances are both set; use one")
    overrides, prefix = options.settings or {}, "distances."
    method_settings = {key: value for key, value in overrides.items() if not key.startswith(prefix)}
    predictor_settings = {key.removeprefix(prefix): value for key, value in overrides.items() if key.startswith(prefix)}
    if isinstance(options.method, Method):
        name, method = type(options.method).__name__, options.method
    else:
        name = str(options.method or "qdistance_plus")
        method = load_option("method", name, method_settings, Method)
    predictor = load_option("distances", options.predict_distances or "given", predictor_settings, Distances)
    bundle = load_weights(method) if isinstance(method, Learner) else None
    rules = MatchRules(options.match, options.identity)
    settings = TargetSettings(ScoringOptions(rules), options.bfactor, CachedPredictor.from_settings(predictor))
    msa = _to_disk_file(options.msa) if options.msa else None
    with prefix_errors(options.msa):
        sequences = (
            parse_composition(options.sequence) if options.sequence or not msa else [decode_sequence(read_msa(msa)[0])]
        )

    entries = load_model_entries(models, build_array_layouts(sequences), keep_atoms, with_confidence=True)
    files = TargetFiles("", msa=msa, profiles=tuple(map(_to_disk_file, options.profiles)))
    is_one_target = sequences or options.distances is not None or options.references is not None or options.profiles
    assessments = []
    for target_name, target_entries in ({"": entries} if is_one_target else group_by_target(entries, rules)).items():
        parsed = ParsedInputs(target_entries, (), sequences, _parse_distances(options.distances), options.references)
        target = load_target(files, settings, parsed)
        if options.method is None and target.models.structures and target.models.layout.sequence.islower():
            fallback = "consensus" if len(target.models.structures) > 1 else "confidence"
            assessment = _assess_target(
                target, fallback, load_option("method", fallback, method_settings, Method), None
            )
            basis = f"{fallback}, as qdistance_plus needs a protein chain"
            assessment = replace(assessment, estimates=replace(assessment.estimates, basis=basis))
        else:
            assessment = _assess_target(target, name, method, bundle)
        assessments.append(replace(assessment, target=target_name))
    if options.partners is not None:
        _require_interface_estimates(assessments, "partners")
        return [assessment.select_partners(options.partners) for assessment in assessments]
    return assessments


def _assess_target(target: Target, method_name: str, method: Method, bundle: WeightsBundle | None) -> Assessment:
    names = list(target.models.structures)
    if not names:
        return Assessment(target.models, Estimates(np.empty(0)), method_name)
    inputs = replace(target.inputs, models=annotate_binding(target.models, target.settings.bfactor))
    assert inputs.file_provider
    _check_auxiliary_files(inputs.file_provider)
    if reason := method.find_unsupported_reason(inputs.models):
        estimates = replace(build_failed_estimates(names, InputError(reason)), truth=method.estimates)
        return Assessment(inputs.models, estimates, method_name, inputs.base_pool.confidence)
    pairs = inputs.select_pairs(method.all_needs)
    # Built-in methods run on all cores already. BLAS's own threads would compete with them.
    with threadpool_limits(1 if is_built_in(method) else None, "blas"):
        features = compute_features(inputs, method.feature_groups)
        try:
            estimates = assess_target(method, inputs, bundle, features)
        except InputError as error:
            estimates = build_failed_estimates(names, error)
    notes = list(features.failures.items())
    if pairs:
        originals = zip(names, (names[index] for index in pairs.first_indices[pairs.slots]), strict=True)
        notes += [(name, f"it is a duplicate of {original}") for name, original in originals if original != name]
    entries = {entry.name: entry for entry in inputs.models.entries}
    for name, note in notes:
        entries[name] = entries[name].with_note(note)
    return Assessment(
        replace(inputs.models, entries=list(entries.values())),
        replace(estimates, truth=estimates.truth or method.estimates),
        method_name,
        inputs.base_pool.confidence,
        pairs=pairs,
        ignores_coverage=isinstance(method, OwnScore) or uses_model_residues(method, inputs),
    )


def _to_disk_file(path: PathLike) -> File:
    return DiskFile(require_existing_path(Path(path)))


def _parse_distances(distances: PathLike | np.ndarray | Distogram | None) -> File | Distogram | None:
    if isinstance(distances, np.ndarray):
        return build_distogram_from_arrays({"dist": distances.astype(np.float32)})
    return distances if distances is None or isinstance(distances, Distogram) else _to_disk_file(distances)


def _check_auxiliary_files(provider: FileInputProvider) -> None:
    """Read the files eagerly, so that an invalid one is a usage error and not a failure of the method."""
    provider.get_distogram()
    provider.get_profile()
    if provider.files.reference_objects is not None:
        for entry in provider.reference_models.entries:
            if entry.status != OK:
                raise InputError(f"reference {entry.name}: {entry.status}")
