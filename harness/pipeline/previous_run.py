"""Resuming: a command that names no data set inherits the settings of the previous run in its output directory."""

import os
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from harness.errors import check_choice, prefix_errors
from harness.evaluation.protocol import Protocol, select_data_settings
from harness.io.files import require_existing_path
from harness.io.frozen import read_manifest
from harness.pipeline.configuration import escape_interpolations, parse_settings
from harness.pipeline.hydra_state import store_config
from harness.progress import log
from harness.protein.placement import MatchRules
from harness.resources import CONF_DIRECTORY
from harness.store.catalogue import read_catalogue

PATH_SETTING_PATTERN = re.compile(
    r"out|store|train|validation|train\.exclude|distances\.(database|head|model|mirror)|.*\.(dope_|dfire2_)?table"
    r"|dataset\.(path|manifest|natives|targets|predictions|domains|groups|mirror)|.*\.(weights|folder|environment)"
    r"|select\.(lists|training_sequences)"
)
_SAMPLE_SOURCE = "harness.sources.directories.Sample"


def read_previous_settings(output_directory: Path) -> dict[str, Any]:
    """Read the previous run's settings, with paths valid from the working directory. Empty if there is no run."""
    catalogue = read_catalogue(output_directory)
    if not catalogue:
        return {}
    directory = Path(catalogue.working_directory)
    return dict(
        catalogue.settings if directory.resolve() == Path.cwd() else _rebase_paths(catalogue.settings, "", directory)
    )


def should_resume(settings: Mapping[str, Any], resume_sample: bool) -> bool:
    """Check whether a command that names no data set inherits these `settings` of a previous run."""
    class_name = settings.get("dataset", {}).get("_target_")
    return bool(class_name) and (class_name != _SAMPLE_SOURCE or resume_sample)


def build_resume_overrides(output_directory: Path, overridden_keys: Collection[str], resume_sample: bool) -> list[str]:
    """Build overrides that make the previous run's settings the defaults. Empty if there is no run to resume."""
    catalogue = read_catalogue(output_directory)
    settings = {
        name: value for name, value in read_previous_settings(output_directory).items() if name not in overridden_keys
    }
    if not catalogue or not should_resume(settings, resume_sample):
        return []
    class_name = settings["dataset"]["_target_"]
    if Path(catalogue.working_directory).resolve() != Path.cwd():
        # The previous run imported its custom methods from there.
        sys.path.append(catalogue.working_directory)
    if "protocol" in overridden_keys:
        settings["evaluate"] = select_data_settings(settings.get("evaluate", {}))
    if "experiment" in overridden_keys:
        settings["evaluate"] = {**settings.get("evaluate", {}), "queries": {}}
    store_config(group="earlier_run", name="saved", node=escape_interpolations(settings), package="_global_")
    log.info(
        f"starting from the settings of the run in {output_directory}; "
        "name a data set, as in dataset=sample, to reset them"
    )
    options = (
        path.stem
        for path in sorted((CONF_DIRECTORY / "dataset").iterdir())
        if f"_target_: {class_name}\n" in path.read_text("utf-8")
    )
    return ["earlier_run=saved", next((f"dataset={option}" for option in options), "~dataset")]


def build_frozen_overrides(file: Path, overridden_keys: Collection[str]) -> list[str]:
    """Build overrides that make a frozen benchmark's settings the defaults. They are validated, and contain no code."""
    with prefix_errors("dataset.path"):
        manifest = read_manifest(require_existing_path(file))
        protocol = asdict(replace(parse_settings(Protocol, manifest.protocol, "evaluate"), queries={}))
        rules = MatchRules(manifest.match, manifest.identity)
        check_choice("train.folds", manifest.folds, range(2, 1001))
    settings = {"match": rules.by, "identity": rules.identity, "train": {"folds": manifest.folds}}
    settings["evaluate"] = select_data_settings(protocol) if "protocol" in overridden_keys else protocol
    store_config(group="earlier_run", name="saved", node=escape_interpolations(settings), package="_global_")
    return ["earlier_run=saved"]


def _rebase_paths(value: Any, key: str, base_directory: Path) -> Any:
    """Resolve relative paths against `base_directory`, the working directory of the previous run."""
    if isinstance(value, Mapping):
        is_path = PATH_SETTING_PATTERN.fullmatch(key) and key.startswith("dataset.")
        return {
            name: _rebase_paths(entry, key if is_path else f"{key}.{name}".lstrip("."), base_directory)
            for name, entry in value.items()
        }
    if isinstance(value, list):
        return [_rebase_paths(entry, key, base_directory) for entry in value]
    if not isinstance(value, str) or not value or not (PATH_SETTING_PATTERN.fullmatch(key) or key.endswith(".command")):
        return value
    # The name of a target or a benchmark is not a path, even if a directory has the same name.
    exists = os.path.isfile if key in ("dataset.targets", "dataset.manifest") else os.path.exists
    return str(base_directory / value) if exists(base_directory / value) else value
