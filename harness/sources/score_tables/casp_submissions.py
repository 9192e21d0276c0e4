"""Conversion of CASP QA submissions to tables of predictions."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import pyarrow as pa

from harness.errors import InputError
from harness.io import casp_qa
from harness.io.casp_tables import build_model_resolver
from harness.io.files import DiskFile, File, get_base_name, is_archive, iter_archive_members
from harness.io.names import build_name_normalizer
from harness.progress import track_progress
from harness.sources.score_tables.unknown_names import format_with_near_match
from harness.store.encoding import add_casp_predictions
from harness.store.rows import Rows

_CASP_NAME = re.compile(r"(?P<target>\w+?)(?P<group>QA\d+)_\d\w*")


def read_casp_submissions(
    paths: Sequence[Path], models: Mapping[str, Sequence[str]], groups: Mapping[str, str], notes: Rows
) -> list[tuple[str, Path, dict[str, pa.Table]]]:
    """Read each method's tables, with the first of `paths` that has it. `models` lists the models of each target.

    Of a method's several submissions for a target, the one that scores the most models is used.
    """
    normalize_name = build_name_normalizer(models)
    get_resolver = cache(lambda target: build_model_resolver(models[target], groups))
    selected: dict[tuple[str, str, bool], tuple[str, casp_qa.SubmissionPredictions]] = {}

    first_paths: dict[str, Path] = {}

    def read_file(file: File, directory: str, path: Path) -> None:
        for submission in casp_qa.read_submissions(file):
            method, target_name = _parse_file_name(file.name, directory, submission.get_header("TARGET"))
            method = groups.get(method.removeprefix("QA"), method)
            # A homomer is named T1187 in submissions, and T1187o in the assessment.
            target = next(
                (name for name in map(normalize_name, (target_name, f"{target_name}o")) if name in models), None
            )
            if target is None:
                raise InputError(f"the data set has no target {format_with_near_match(target_name, models)}")
            candidate = (
                file.name,
                casp_qa.extract_predictions(submission, None).match_to_pool(get_resolver(target), models[target][0]),
            )
            for note in candidate[1].notes:
                notes.add_problem(target, file.name, note)
            if previous := selected.get((method, target, submission.is_selection)):
                dropped, candidate = sorted([previous, candidate], key=lambda item: len(item[1].models))
                notes.add_problem(target, dropped[0], f"{method} has a later or fuller submission, {candidate[0]}")
            selected[method, target, submission.is_selection] = candidate
            first_paths.setdefault(method, path)

    for path in track_progress(paths, "reading submissions"):
        try:
            for file in iter_archive_members(DiskFile(path)) if is_archive(path.name) else [DiskFile(path)]:
                try:
                    read_file(file, Path(file.name).parent.name or path.name.partition(".")[0], path)
                except InputError as error:
                    notes.add_problem(None, file.name, error)
        except InputError as error:
            notes.add_problem(None, path.name, error)
    rows = {method: Rows() for method in first_paths}
    for (method, target, _), (_, predictions) in selected.items():
        add_submission_rows(rows[method], method, target, predictions)
    return [(method, path, rows[method].to_tables()) for method, path in first_paths.items()]


def add_submission_rows(rows: Rows, method: str, target: str, predictions: casp_qa.SubmissionPredictions) -> None:
    """Add the rows of one CASP QA submission: its selection if it is QMODE 3, otherwise its estimates."""
    if predictions.is_selection:
        ranks = list(range(1, len(predictions.models) + 1))
        rows.extend(
            "selection_predictions", len(ranks), method=method, target=target, model=predictions.models, rank=ranks
        )
    else:
        add_casp_predictions(rows, method, target, predictions)


def _parse_file_name(file: str, directory: str, target: str) -> tuple[str, str]:
    """Parse the method and the target. If a file is named after its target alone, `directory` names the method.

    >>> _parse_file_name("T0951QA014_2", "x", "")
    ('QA014', 'T0951')
    >>> _parse_file_name("T1.qa", "mine", "T1"), _parse_file_name("T1_mine.txt", "x", "T1")
    (('mine', 'T1'), ('mine', 'T1'))
    """
    stem = re.sub(r"\.(qa|txt)$", "", get_base_name(file), flags=re.IGNORECASE)
    if match := _CASP_NAME.fullmatch(stem):
        return match["group"], target or match["target"]
    target = target or stem
    remainder = re.sub(rf"(^|[-_. ]){re.escape(target)}($|[-_. ])", " ", stem, flags=re.IGNORECASE).strip()
    return remainder or directory, target
