"""Checking a submission before it is entered."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.api.running import build_overrides
from harness.errors import InputError, suggest_choice
from harness.io.files import require_existing_path
from harness.io.inputs import PathLike
from harness.pipeline.launch import start_jobs
from harness.pipeline.plan import make_plan
from harness.pipeline.validation import Validation, validate_submission
from harness.resources import get_cache_directory
from harness.sources.benchmarks.manifest import is_manifest_path, list_benchmarks
from harness.sources.tables import SourceWithPredictions
from harness.store.catalogue import CATALOGUE_FILE, read_catalogue

_RESERVED_SETTINGS = ("dataset", "dataset.predictions", "out")


def validate(benchmark: PathLike, submission: PathLike, *overrides: str, **settings: Any) -> Validation:
    """Check `submission` as a run on `benchmark` would read it, and return the findings and the coverage.

    `benchmark` is a name, a manifest, a frozen file or a run's output directory. `submission` is a file or directory
    that `dataset.predictions` takes. `overrides` and `settings` are those of `run`.
    """
    submission_path = require_existing_path(Path(submission))
    user_overrides = build_overrides(overrides, settings)
    user_keys = [override.partition("=")[0].lstrip("+~") for override in user_overrides]
    for key in user_keys:
        if key in _RESERVED_SETTINGS or key.startswith("-"):
            raise InputError(f"validate takes a benchmark, a submission and settings of a run, but not {key}")

    def validate_job(config: dict[str, Any], job_number: int | None) -> Validation:
        plan = make_plan(config)
        if not isinstance(plan.source, SourceWithPredictions):
            raise InputError(f"the data set of {benchmark} takes no submissions; freeze the run, and use that file")
        return validate_submission(plan, submission_path)

    with TemporaryDirectory() as temp_directory:
        benchmark_settings = _build_benchmark_settings(os.fspath(benchmark), temp_directory)
        implied_settings = {key: value for key, value in benchmark_settings.items() if key not in user_keys}
        implied_overrides = build_overrides((), implied_settings | {"++dataset.predictions": str(submission_path)})
        return start_jobs(validate_job, "label", [*implied_overrides, *user_overrides])[0]


def _build_benchmark_settings(benchmark: str, empty_directory: str) -> dict[str, str]:
    """Build the settings that select `benchmark`. With `empty_directory` as `out`, no earlier run is resumed."""
    path, names = Path(benchmark).expanduser(), [*list_benchmarks(), "sample"]
    if read_catalogue(path):
        return {"out": str(path)}
    # The labels of a benchmark with coordinates are computed once, and kept.
    settings = {"out": empty_directory, "store": str(get_cache_directory() / "validation")}
    if benchmark in names or is_manifest_path(benchmark):
        return settings | {"dataset": benchmark}
    if path.is_file():
        return settings | {"dataset": "frozen", "dataset.path": str(path)}
    if path.is_dir():
        raise InputError(f"{path} is not the output directory of a run: it has no {CATALOGUE_FILE}")
    raise InputError(f"there is no benchmark, file or directory {benchmark}; {suggest_choice(benchmark, names)}")
