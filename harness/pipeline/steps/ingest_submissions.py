"""The ingest stage for estimates that come with a data set: CASP's QA files, and CAMEO's B-factors."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from harness.errors import InputError
from harness.io import casp_qa
from harness.io.casp_tables import build_model_resolver
from harness.io.files import File
from harness.io.structures import read_chains
from harness.pipeline.steps.results import UnitResults
from harness.protein.confidence import estimate_from_bfactors
from harness.protein.layout import Layout
from harness.protein.matching import match_to_layout
from harness.sources.score_tables.casp_submissions import add_submission_rows
from harness.store.encoding import add_estimates, add_inputs
from harness.store.rows import Rows
from harness.target.files import BfactorEstimate, TargetFiles


def ingest_submissions(
    results: UnitResults, target: TargetFiles, layout: Layout, method_names: Collection[str]
) -> None:
    """Store a target's submitted estimates. A name that is in `method_names` gets the suffix "(submitted)"."""
    model_names = results.read_rows("structures", ["model"])["model"].to_pylist()
    submitted_methods = [method for method, _ in target.submissions] + [
        estimate.method for estimate in target.estimates
    ]
    method_aliases = {method: f"{method} (submitted)" for method in submitted_methods if method in method_names}
    files = TargetFiles(
        target.name,
        submissions=target.submissions,
        estimates=target.estimates,
        groups=target.groups,
        has_other_domains=target.has_other_domains,
    )
    results.run_step("ingest", "submissions", _encode_submissions, files, layout, model_names, method_aliases)


def _encode_submissions(
    target: TargetFiles, layout: Layout, model_names: list[str], method_aliases: Mapping[str, str]
) -> Rows:
    rows = Rows()
    add_inputs(
        rows, target.name, [file for _, file in target.submissions] + [estimate.file for estimate in target.estimates]
    )
    seen_methods = set()
    for method, file in target.submissions:
        try:
            if method in seen_methods:
                raise InputError(f"a second submission by {method}")
            seen_methods.add(method)
            _add_submission(rows, method_aliases.get(method, method), file, target, len(layout.sequence), model_names)
        except InputError as error:
            rows.add_problem(target.name, file.name, error)
    if target.has_other_domains and target.submissions:
        reason = "they refer to the whole chain, so only the per-residue estimates are evaluated on this domain"
        rows.add_problem(target.name, "the submissions' global scores", reason)
    for method in sorted({estimate.method for estimate in target.estimates}):
        files = [
            estimate for estimate in target.estimates if estimate.method == method and estimate.model in model_names
        ]
        _add_bfactors(rows, method_aliases.get(method, method), files, target.name, layout)
    return rows


def _add_submission(
    rows: Rows, method: str, file: File, target: TargetFiles, length: int, model_names: list[str]
) -> None:
    # If a file has both stages, use the block that scores the most models of this pool.
    resolve_model = build_model_resolver(model_names, target.groups)
    all_blocks = [casp_qa.extract_predictions(submission, length) for submission in casp_qa.read_submissions(file)]
    for is_selection in sorted({block.is_selection for block in all_blocks}):
        blocks = [block for block in reversed(all_blocks) if block.is_selection == is_selection]
        best_block = max(blocks, key=lambda block: sum(bool(resolve_model(name)) for name in block.models))
        predictions = best_block.match_to_pool(resolve_model, model_names[0])
        for note in predictions.notes:
            rows.add_problem(target.name, file.name, note)
        if target.has_other_domains:
            missing_scores = np.full(len(predictions.models), np.nan)
            predictions = replace(predictions, estimates=replace(predictions.estimates, score=missing_scores))
        add_submission_rows(rows, method, target.name, predictions)


def _add_bfactors(rows: Rows, method: str, files: list[BfactorEstimate], target: str, layout: Layout) -> None:
    bfactors_by_model = {}
    for estimate in files:
        try:
            bfactors_by_model[estimate.model] = match_to_layout(layout, read_chains(estimate.file)).bfactors
        except InputError as error:
            rows.add_problem(target, estimate.file.name, error)
    if bfactors_by_model:
        unit, setting = files[0].unit, files[0].setting
        estimates = estimate_from_bfactors(
            list(bfactors_by_model),
            np.stack(list(bfactors_by_model.values())),
            [unit] * len(bfactors_by_model),
            setting,
        )
        add_estimates(rows, method, target, list(bfactors_by_model), estimates, "gdt_ts" if unit == "error" else "lddt")
