"""Starting a command's jobs, with the overrides that its arguments imply."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness.evaluation.protocol import Protocol
from harness.pipeline.benchmark_options import register_benchmark, register_benchmarks
from harness.pipeline.configuration import get_option_name, read_option_settings
from harness.pipeline.hydra_jobs import run_hydra
from harness.pipeline.hydra_state import store_config
from harness.pipeline.overrides import CommandLine, parse_path
from harness.pipeline.previous_run import build_frozen_overrides, build_resume_overrides, read_previous_settings
from harness.pipeline.previous_submissions import add_previous_submissions
from harness.resources import CONF_DIRECTORY

store_config(group="evaluate", name="default", node=Protocol)


def start_jobs[T](job: Callable[[dict[str, Any], int | None], T], command: str, overrides: Sequence[str]) -> list[T]:
    """Call `job` with the settings of the run, or of each variant of a sweep."""
    arguments = add_previous_submissions(command, register_benchmarks(overrides))
    return run_hydra(job, "config", arguments, partial(_list_implied_overrides, command))


def _list_implied_overrides(command: str, command_line: CommandLine) -> list[str]:
    return (
        _list_inherited_overrides(command, command_line)
        + _list_method_overrides(command_line)
        + _list_metric_overrides(command_line)
    )


def _list_inherited_overrides(command: str, command_line: CommandLine) -> list[str]:
    output_directory, dataset_path = command_line.get_value("out") or "out", command_line.get_value("dataset.path")
    if command_line.get_value("dataset") == "frozen" and isinstance(dataset_path, str):
        return build_frozen_overrides(parse_path(dataset_path), command_line.keys)
    if "dataset" in command_line.keys or command_line.config_name != "config" or not isinstance(output_directory, str):
        return []
    # Without `out=`, `harness run` does not resume a run on the sample: it uses the default settings.
    overrides = build_resume_overrides(
        parse_path(output_directory), command_line.keys, resume_sample=command != "run" or "out" in command_line.keys
    )
    dataset = read_previous_settings(parse_path(output_directory)).get("dataset", {}) if overrides else {}
    if dataset.get("_target_", "").startswith("harness.sources.benchmarks."):
        # The manifest's truth applies again if another protocol resets the previous run's settings.
        return ["earlier_run=saved", f"dataset={register_benchmark(dataset['manifest'], command_line.keys)}"]
    return overrides


def _list_method_overrides(command_line: CommandLine) -> list[str]:
    """Add each entry of `methods` to the config, so that `method.NAME.SETTING_PREFIX` can be set and swept."""
    overrides, default_config = [], (CONF_DIRECTORY / "config.yaml").read_text("utf-8")
    for name_or_path in dict.fromkeys(command_line.get_names("methods")):
        name, directories = get_option_name(name_or_path), [*command_line.config_directories, CONF_DIRECTORY]
        path = (
            name_or_path
            if name != name_or_path
            else next(filter(Path.is_file, (directory / f"method/{name}.yaml" for directory in directories)), None)
        )
        is_set = f"method@method.{name}" in command_line.keys or (
            name == name_or_path and f"method@method.{name}:" in default_config
        )
        if path and not is_set:
            node = read_option_settings("method", parse_path(str(path)))
            store_config(group=f"named_methods/{name}", name="given", node=node, package=f"method.{name}")
            if f"method@method.{name}:" in default_config:
                overrides.append(f"~method@method.{name}")
            overrides.append(f"+named_methods/{name}=given")
    return overrides


def _list_metric_overrides(command_line: CommandLine) -> list[str]:
    """Add each YAML file in `metrics` to the config, so that `metric.NAME.SETTING_PREFIX` can be set and swept."""
    overrides = []
    for path in dict.fromkeys(command_line.get_names("metrics")):
        if (name := get_option_name(path)) != path:
            node = read_option_settings("metric", parse_path(path))
            store_config(group=f"named_metrics/{name}", name="given", node=node, package=f"metric.{name}")
            overrides.append(f"+named_metrics/{name}=given")
    return overrides
