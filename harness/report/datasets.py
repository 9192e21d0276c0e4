"""The name and the credits of a run's data set, from its provenance."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from harness.errors import format_name_list
from harness.sources.benchmarks.manifest import Manifest, list_benchmarks, load_manifest

_MAX_LISTED_NAMES = 3


def _to_names(setting: object) -> list[str]:
    return list(map(str, setting)) if isinstance(setting, list) else [str(setting)] if setting else []


def load_shipped_manifests(provenance: Mapping[str, Any]) -> list[Manifest]:
    """Load the manifests of the shipped benchmarks that the run read."""
    dataset = provenance["config"]["dataset"]
    names = (name.partition(":")[0] for name in _to_names(dataset.get("manifest") or dataset.get("names")))
    return [load_manifest(name) for name in dict.fromkeys(names) if name in list_benchmarks()]


def format_dataset_title(provenance: Mapping[str, Any]) -> str:
    """Name the data set: by its benchmark's title, by the base names of its paths, or else by its kind."""
    dataset = provenance["config"]["dataset"]
    if len(manifests := load_shipped_manifests(provenance)) == 1:
        return manifests[0].title
    paths = _to_names(dataset.get("names") or dataset.get("manifest") or dataset.get("path"))
    names = [PurePath(path).name or path for path in paths]
    return format_name_list(names, _MAX_LISTED_NAMES) if names else dataset["_target_"].rpartition(".")[2]
