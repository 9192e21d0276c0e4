"""Hydra's process-wide state: set up for one composition, and restored for a calling program that also uses Hydra.

Hydra 1.4 deprecates `version_base`. Without it Hydra 1.3 warns and behaves as 1.1, so it is used here and nowhere else.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.version import VersionBase


@contextmanager
def initialize_hydra(config_directory: Path) -> Iterator[ConfigLoader]:
    """Initialize Hydra on `config_directory` and yield its loader. Restores the caller's Hydra state on exit."""
    previous_hydra = GlobalHydra.instance().hydra
    previous_config = HydraConfig.instance().cfg
    previous_version = VersionBase.instance().version_base
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(config_directory.resolve()), version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    finally:
        GlobalHydra.instance().hydra = previous_hydra
        HydraConfig.instance().cfg = previous_config
        VersionBase.instance().version_base = previous_version


def store_config(name: str, node: Any, group: str = "", package: str | None = None) -> None:
    """Register `node` as the option `name` of `group`, replacing any previous one."""
    store = ConfigStore.instance()
    # Hydra 1.4 deprecates replacing an option without `replace=True`, an argument that Hydra 1.3 lacks.
    options = store.repo
    for directory in PurePosixPath(group).parts:
        options = options.get(directory, {})
    options.pop(f"{name}.yaml", None)
    store.store(name, node, group or None, package)
