"""Submissions accumulate in an output directory: `dataset.predictions` adds to those of the previous run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Sweep
from hydra.utils import get_class

from harness.errors import format_name_list
from harness.io.names import to_name_list
from harness.pipeline.overrides import CommandLine, format_override, parse_command_line, parse_path
from harness.pipeline.previous_run import read_previous_settings, should_resume
from harness.progress import log
from harness.sources.tables import SourceWithPredictions

_PREDICTIONS_KEY = "dataset.predictions"
_METHOD_SETTINGS = ("lower_is_better", "unbounded", "lddt_methods", "method_columns")
"""Lists of submitted methods. The values for a new submission are appended to the previous ones."""


def add_previous_submissions(command: str, arguments: Sequence[str]) -> list[str]:
    """Return `arguments`, followed by overrides that add the previous run's submissions to the new ones.

    `dataset.predictions=null` removes them, and so does naming a data set, with a warning.
    """
    command_line = parse_command_line(arguments, "config")
    output_directory = command_line.get_value("out") or "out"
    new_entries = [parse_path(entry) for entry in command_line.get_names(_PREDICTIONS_KEY)]
    if (
        not new_entries
        or not isinstance(output_directory, str)
        or command_line.config_name != "config"
        or _is_swept(command_line, _PREDICTIONS_KEY)
    ):
        return list(arguments)
    settings = read_previous_settings(parse_path(output_directory))
    previous_entries = _find_other_entries(settings.get("dataset", {}), new_entries)
    if not previous_entries:
        return list(arguments)
    if "dataset" in command_line.keys or not should_resume(
        settings, resume_sample=command != "run" or "out" in command_line.keys
    ):
        log.warning(
            f"this run starts from the default settings, without the earlier submissions in {output_directory}: "
            f"{_format_paths(previous_entries)}; to add to them, set out={output_directory} and no dataset="
        )
        return list(arguments)
    if missing_entries := [path for path in previous_entries if not path.exists()]:
        log.warning(f"earlier submissions no longer exist, and are skipped: {_format_paths(missing_entries)}")
    if not (retained_entries := [path for path in previous_entries if path not in missing_entries]):
        return list(arguments)
    log.info(
        f"keeping the earlier submissions {_format_paths(retained_entries)}; {_PREDICTIONS_KEY}=null removes them all"
    )
    values: dict[str, Sequence[object]] = {_PREDICTIONS_KEY: [*retained_entries, *new_entries]}
    for name in _METHOD_SETTINGS:
        if (new_names := command_line.get_names(key := f"dataset.{name}")) and not _is_swept(command_line, key):
            values[key] = list(dict.fromkeys([*to_name_list(settings["dataset"].get(name)), *new_names]))
    return [*arguments, *(format_override(f"++{key}", value) for key, value in values.items())]


def _find_other_entries(dataset: Mapping[str, Any], new_entries: Sequence[Path]) -> list[Path]:
    """Find the entries of `dataset.predictions` that are not among `new_entries` or inside one of them."""
    class_name = dataset.get("_target_", "")
    # In other sources, such as ProteinNet, `predictions` is one directory of structures.
    if not dataset.get("predictions") or not class_name.startswith("harness."):
        return []
    if not issubclass(get_class(class_name), SourceWithPredictions):
        return []
    entries = [Path(entry).expanduser() for entry in to_name_list(dataset["predictions"])]
    return [
        path
        for path in entries
        if not any(path.resolve().is_relative_to(new_entry.resolve()) for new_entry in new_entries)
    ]


def _is_swept(command_line: CommandLine, key: str) -> bool:
    return isinstance(command_line.get_value(key), Sweep)


def _format_paths(paths: Sequence[Path]) -> str:
    return format_name_list(list(map(str, paths)), 4)
