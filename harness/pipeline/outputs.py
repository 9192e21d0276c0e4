"""Writing a run's catalogue, weights and leaderboards to its output directory."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from harness.evaluation.leaderboards import KINDS
from harness.evaluation.predictors import PREDICTOR_TABLES
from harness.io.files import DiskFile, escape_file_name
from harness.io.outputs import Content, OutputDirectory
from harness.methods.base import Learner
from harness.methods.weights import WEIGHTS_MODES
from harness.pipeline.plan import Plan
from harness.pipeline.steps.predict import NamedMethod
from harness.pipeline.steps.results import UnitResults
from harness.progress import log
from harness.report.page import REPORT_FILE, is_report_file
from harness.report.publishing import render_leaderboard_files
from harness.sources.predictions import Predictions
from harness.sources.proteinnet import ProteinNet
from harness.store.cache import read_files
from harness.store.catalogue import CATALOGUE_FILE, Catalogue, serialize_catalogue
from harness.store.migrations import format_1
from harness.target.files import TargetFiles

LEADERBOARD_PREFIX = "leaderboards/"


def has_tables(output_directory: Path) -> bool:
    """Check whether a previous run wrote leaderboards to `output_directory`."""
    return (output_directory / LEADERBOARD_PREFIX / "provenance.json").exists()


def select_written_tables(plan: Plan, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Select the tables to write as files: a run that evaluates QA methods omits those of the structure predictors."""
    is_about_predictors = (
        plan.protocol.predictor_tables
        or isinstance(plan.source, Predictions | ProteinNet)
        or tables.keys().isdisjoint(KINDS)
    )
    return {
        name: table for name, table in tables.items() if is_about_predictors or not name.startswith(PREDICTOR_TABLES)
    }


def open_output_directory(
    output_directory: Path, previous_catalogue: Catalogue | None, inputs: Iterable[Path] = ()
) -> OutputDirectory:
    """Open `output_directory` for writing, with `inputs` protected from being overwritten."""
    legacy_files = (
        format_1.iter_written_files(output_directory, previous_catalogue.stages)
        if previous_catalogue and previous_catalogue.version == 1
        else ()
    )
    return OutputDirectory(output_directory, inputs, [*legacy_files, *format_1.iter_sweep_files(output_directory)])


def open_run_output(
    plan: Plan, previous_catalogue: Catalogue | None, sources: Iterable[TargetFiles | None]
) -> OutputDirectory:
    """Open the plan's output directory. Protects the inputs that a run also writes: distances, references, weights."""
    files = [file for source in sources if source for file in (source.distances, *source.references)]
    weights_paths = [
        named_method.method.weights for named_method in plan.methods if isinstance(named_method.method, Learner)
    ]
    inputs = [file.path for file in files if isinstance(file, DiskFile)]
    return open_output_directory(
        plan.out,
        previous_catalogue,
        inputs + [Path(path).expanduser() for path in weights_paths if path not in WEIGHTS_MODES],
    )


def write_results(
    writer: OutputDirectory,
    plan: Plan,
    stages: Sequence[str],
    units: Sequence[UnitResults],
    methods: Sequence[NamedMethod],
    tables: Mapping[str, pd.DataFrame] | None,
    provenance: Mapping[str, Any],
    csv_only: bool,
) -> None:
    """Write the catalogue, the weights and the tables. Writes nothing if a user's file would be overwritten."""
    steps = {stage: [step for unit in units for step in unit.get_steps(stage)] for stage in stages if stage != "report"}
    # A sweep's variant shares the store of the sweep's output directory.
    store_setting = {} if plan.store == plan.out / "store" else {"store": str(plan.store.resolve())}
    files: dict[str, Content] = {CATALOGUE_FILE: serialize_catalogue(plan.out, steps, {**plan.config, **store_setting})}
    fitted_bundles = {
        named_method.name: named_method.bundle
        for named_method in methods
        if ("train", named_method.name) in units[-1].steps
    }
    bundles = {name: bundle for name, bundle in fitted_bundles.items() if bundle and bundle.weights}
    files |= {_get_weights_path(name): bundle.to_json() for name, bundle in bundles.items()}
    leaderboards = (
        {} if tables is None else render_leaderboard_files(select_written_tables(plan, tables), provenance, csv_only)
    )
    leaderboards = {LEADERBOARD_PREFIX + name: content for name, content in leaderboards.items()}
    changed_files = writer.find_changed_files(leaderboards)
    writer.check_writable(
        [
            *writer.find_changed_files(files),
            *changed_files,
            *([REPORT_FILE] if "report" in stages and tables is not None else []),
        ]
    )

    for name, content in read_files(steps.get("distances", ())):
        writer.write({f"predicted/{name}": content})
    if changed_files:
        # The page and the figures show the previous tables, so they are removed first.
        writer.remove_outdated_files(
            lambda name: is_report_file(name) or (_is_leaderboard_file(name) and name not in leaderboards)
        )
    writer.write(leaderboards | files)
    writer.remove_outdated_files(lambda name: False)
    for name, bundle in bundles.items():
        log.info(f"{name}: weights from {len(bundle.targets)} targets are in {plan.out / _get_weights_path(name)}")


def _get_weights_path(method_name: str) -> str:
    return f"weights/{escape_file_name(method_name)}.json"


def _is_leaderboard_file(name: str) -> bool:
    return name.startswith(LEADERBOARD_PREFIX) and not name.startswith(f"{LEADERBOARD_PREFIX}sweep")
