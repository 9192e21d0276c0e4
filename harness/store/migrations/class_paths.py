"""The `_target_` paths that stored settings hold for classes that have moved since."""

from collections.abc import Mapping
from typing import Any

MOVED_PATHS = {
    "harness.features.": "harness.methods.features.",
    "harness.predictors.settings.": "harness.pretrained.distances.",
    "harness.sources.folder.Folder": "harness.sources.directories.TargetDirectories",
    "harness.sources.folder.Sample": "harness.sources.directories.Sample",
}
"""Each released prefix of a `_target_`, with its current one."""


def migrate_class_paths(settings: Any) -> Any:
    """Return `settings` with each `_target_`, at any depth, under its current path."""
    if isinstance(settings, list):
        return list(map(migrate_class_paths, settings))
    if not isinstance(settings, Mapping):
        return settings
    migrated = {key: migrate_class_paths(value) for key, value in settings.items()}
    for old, new in MOVED_PATHS.items():
        if isinstance(path := migrated.get("_target_"), str) and path.startswith(old):
            migrated["_target_"] = new + path.removeprefix(old)
    return migrated
