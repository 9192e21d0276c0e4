"""Manifests as options of the config group `dataset`, so that a benchmark needs no file in `conf/`."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from harness.evaluation.protocol import load_protocol_presets
from harness.io.names import to_name_list
from harness.pipeline.configuration import escape_interpolations
from harness.pipeline.hydra_state import store_config
from harness.pipeline.overrides import parse_command_line, parse_path
from harness.sources.benchmarks.manifest import is_manifest_path, list_benchmarks, load_manifest

_DATASET_SETTINGS: dict[str, Any] = {
    "_target_": "harness.sources.benchmarks.source.Benchmark",
    **dict.fromkeys(("manifest", "split", "path", "predictions", "targets")),
    **{name: [] for name in ("method_columns", "lddt_methods", "lower_is_better", "unbounded")},
    "wide_scores": "fold",
    "bfactor": "auto",
    "note": "",
}


def register_benchmarks(arguments: Sequence[str]) -> list[str]:
    """Register the shipped manifests and those that `dataset=` names by path.

    Returns `arguments` with each such path replaced by the name of its option.
    """
    command_line = parse_command_line(arguments, "config")
    _register_shipped_benchmarks(has_protocol="protocol" in command_line.keys)

    def replace_paths(argument: str) -> str:
        key, _, value = argument.partition("=")
        if key != "dataset" or not is_manifest_path(value.rstrip("'\"")):
            return argument
        # The value is parsed as that of a path setting, since Hydra's grammar rejects many file names.
        sweep_flags = ["--multirun"] if command_line.is_sweep else []
        names = parse_command_line([f"dataset.path={value}", *sweep_flags], "config").get_names("dataset.path")
        if any((directory / "dataset" / value).is_file() for directory in command_line.config_directories):
            return argument
        options = (
            register_benchmark(str(parse_path(name)), command_line.keys) if is_manifest_path(name) else name
            for name in names
        )
        return f"dataset={','.join(options)}"

    return list(map(replace_paths, arguments))


@lru_cache(maxsize=1)
def _register_shipped_benchmarks(has_protocol: bool) -> None:
    """Register every shipped manifest, unless the previous call did so with the same argument."""
    for name in list_benchmarks():
        register_benchmark(name, ["protocol"] if has_protocol else [])


def register_benchmark(name_or_path: str, overridden_keys: Collection[str]) -> str:
    """Register a manifest's defaults as an option of `dataset`, and return the option's name."""
    option = name_or_path
    if is_manifest_path(name_or_path):
        option = "manifest_" + "".join(c if c.isascii() and c.isalnum() else f"_{ord(c):x}_" for c in name_or_path)
    settings = _build_default_settings(name_or_path, has_protocol="protocol" in overridden_keys)
    store_config(group="dataset", name=option, node=escape_interpolations(settings), package="_global_")
    return option


def _build_default_settings(name_or_path: str, has_protocol: bool) -> dict[str, Any]:
    """Build the settings that a manifest implies. With `has_protocol`, the user's protocol replaces the manifest's."""
    manifest = load_manifest(name_or_path)
    preset = load_protocol_presets()[manifest.protocol] if manifest.protocol and not has_protocol else {}
    evaluate = {**preset, **manifest.defaults.get("evaluate", {}), "truth": manifest.truth}
    dataset = {**manifest.defaults.get("dataset", {}), "manifest": name_or_path}
    # The two sections' lists are merged, so a user's `dataset.unbounded` adds to that of the published methods.
    for name in ("lower_is_better", "unbounded"):
        evaluate[name] = [*to_name_list(evaluate.get(name)), *to_name_list(dataset.pop(name, None))]
    return {"methods": [], **manifest.defaults, "evaluate": evaluate, "dataset": _DATASET_SETTINGS | dataset}
