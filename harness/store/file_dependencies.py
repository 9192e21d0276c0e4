"""The files that a step's user code opened, as part of the step's cache key."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.io.opened_files import Fingerprints, record_opened_files
from harness.store.code import list_source_files
from harness.store.keys import compute_cache_key

_UNTRACED_PACKAGES = {"harness", "sklearn", *sys.stdlib_module_names}


@dataclass(frozen=True)
class UserCode:
    """The plug-in code that a step runs. The default has none, and so depends only on what outside programs read."""

    packages: frozenset[str] = frozenset()  # top-level names
    constructor_inputs: Fingerprints = field(default_factory=dict)  # read by its imports and constructors
    module_paths: tuple[str, ...] = ()

    def compute_location_key(self) -> str:
        """Hash the base directories of relative paths, since a copy of a project opens different files."""
        return compute_cache_key(str(Path.cwd()), self.module_paths)


def build_with_user_code[T](settings: Mapping[str, Any], build: Callable[[], T]) -> tuple[T, UserCode]:
    """Call `build`, which instantiates `settings`, and describe the code that their `_target_` values name."""
    targets = [target for target in _find_targets(settings) if target.partition(".")[0] not in _UNTRACED_PACKAGES]
    packages = frozenset(target.partition(".")[0] for target in targets)
    with record_opened_files(packages, scope="constructor") as recording:
        instance = build()
    # These are in the cache key by their content, regardless of their paths.
    classes = map(type, instance if isinstance(instance, list) else [instance])
    modules = [cls.__module__ for cls in classes if cls.__module__.partition(".")[0] in packages]
    source_paths = {str(path.absolute()) for path in list_source_files(*modules)}
    inputs = {path: fingerprint for path, fingerprint in recording.inputs.items() if path not in source_paths}
    module_paths = (str(getattr(sys.modules.get(target.rpartition(".")[0]), "__file__", "")) for target in targets)
    return instance, UserCode(packages, inputs, tuple(module_paths))


def _find_targets(settings: Any) -> Iterator[str]:
    if isinstance(settings, Mapping):
        if isinstance(target := settings.get("_target_"), str):
            yield target
        settings = list(settings.values())
    if isinstance(settings, list | tuple):
        for entry in settings:
            yield from _find_targets(entry)
