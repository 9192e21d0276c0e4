"""Wrappers of Hydra's compose and instantiate, for a run's settings or a single method or distance predictor."""

import re
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose
from hydra.errors import HydraException
from hydra.utils import instantiate
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.errors import InputError, prefix_errors, suggest_choice
from harness.io.files import DiskFile, read_text, require_existing_path
from harness.pipeline.coercion import coerce_settings
from harness.pipeline.hydra_state import initialize_hydra, store_config
from harness.resources import CONF_DIRECTORY
from harness.store.migrations.class_paths import migrate_class_paths


def escape_interpolations(settings: Any) -> Any:
    """Escape resolved settings, so that OmegaConf does not parse `${` in a string as an interpolation."""
    if isinstance(settings, Mapping):
        return {key: escape_interpolations(value) for key, value in settings.items()}
    if isinstance(settings, list | tuple):
        return list(map(escape_interpolations, settings))
    if isinstance(settings, Path):
        return escape_interpolations(str(settings))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", settings) if isinstance(settings, str) else settings


def parse_settings[T](settings_class: type[T], settings: Mapping[str, Any], name: str) -> T:
    """Build a dataclass from `settings`, validating their names and types against its fields."""
    schema = OmegaConf.structured(settings_class)
    if unknown_keys := settings.keys() - schema.keys():
        key = next(iter(unknown_keys))
        raise InputError(f"there is no setting {name}.{key}; {suggest_choice(key, schema.keys())}")
    try:
        instance: Any = OmegaConf.to_object(OmegaConf.merge(schema, escape_interpolations(settings)))
    except OmegaConfBaseException as error:
        raise InputError(f"{name}.{error.full_key}: {str(error).splitlines()[0]}") from None
    return instance


def build_object(settings: Mapping[str, Any], name: str, expected_type: type) -> Any:
    """Instantiate the `_target_` of resolved `settings`. `name` is the prefix of error messages."""
    with prefix_errors(name):
        try:
            instance = instantiate(_encode_interpolations(coerce_settings(settings)), _convert_="all")
        except (HydraException, OmegaConfBaseException) as error:
            cause = error.__cause__ or error
            if isinstance(cause, InputError):
                raise cause from None
            raise InputError(f"{settings.get('_target_')}: {' '.join(str(cause).splitlines()[:2])}") from None
        if not isinstance(instance, expected_type):
            raise InputError(
                f"_target_ must be a subclass of {expected_type.__module__}.{expected_type.__name__}, "
                f"got {settings.get('_target_')}"
            )
    return instance


def _encode_interpolations(settings: Any) -> Any:
    """Pass each string that contains `${` as bytes: `instantiate` resolves twice, so escaping is not enough."""
    if isinstance(settings, Mapping):
        return {key: _encode_interpolations(value) for key, value in settings.items()}
    if isinstance(settings, list | tuple):
        return list(map(_encode_interpolations, settings))
    if isinstance(settings, str) and "${" in settings:
        return {"_target_": "builtins.str", "_args_": [settings.encode(), "utf-8"]}
    return settings


def list_options(group: str) -> dict[str, Path]:
    """List the YAML files of a built-in config group, by option name."""
    return {path.stem: path for path in (CONF_DIRECTORY / group).glob("*.yaml")}


def _is_yaml_path(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def get_option_name(name_or_path: str) -> str:
    """Return the name of a built-in option unchanged, or derive a name from the path of a YAML file.

    >>> get_option_name("consensus"), get_option_name("mine/my model.v2.yaml")
    ('consensus', 'my_model_v2')
    """
    return (
        re.sub(r"[^\w-]", "_", Path(name_or_path).stem, flags=re.ASCII) if _is_yaml_path(name_or_path) else name_or_path
    )


def read_option_settings(group: str, path: Path) -> dict[str, Any]:
    """Read a YAML file merged over its `defaults`. Its `_target_` may name a module in the same directory."""
    with prefix_errors(require_existing_path(path)):
        if not path.is_relative_to(CONF_DIRECTORY) and (directory := str(path.resolve().parent)) not in sys.path:
            sys.path.append(directory)
        return dict(migrate_class_paths(_compose_option(group, read_text(DiskFile(path)))))


def load_option(group: str, name: str, overrides: Mapping[str, Any], expected_type: type) -> Any:
    """Instantiate an option of `group` outside a run. `name` is a built-in name or the path of a YAML file."""
    built_in_paths = list_options(group)
    if name not in built_in_paths and not _is_yaml_path(name):
        raise InputError(f"there is no {group} {name}; {suggest_choice(name, built_in_paths)}")
    path = built_in_paths.get(name) or require_existing_path(name)
    try:
        settings = read_option_settings(group, path)
        for key in overrides:
            if key.split(".")[0] not in settings:
                raise InputError(f"{name} has no setting {key}; {suggest_choice(key, settings.keys() - {'_target_'})}")
        config = OmegaConf.create(settings)
        for key, value in overrides.items():
            OmegaConf.update(config, key, escape_interpolations(value))
        resolved_settings: Any = OmegaConf.to_container(config, resolve=True)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from None
    return build_object(resolved_settings, Path(name).stem, expected_type)


@cache
def _compose_option(group: str, text: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML ({' '.join(str(error).split())})") from None
    if not isinstance(settings, dict):
        raise InputError(f"the file must contain a mapping of _target_ and settings, got {type(settings).__name__}")
    if "defaults" not in settings:
        return settings
    # Its defaults list may name the group's built-in options.
    store_config("harness_option", {"defaults": settings.pop("defaults")})
    with initialize_hydra(CONF_DIRECTORY / group):
        base_settings = OmegaConf.to_container(compose("harness_option"))
    assert isinstance(base_settings, dict)
    # A different class takes different arguments, so a block with a `_target_` replaces the inherited block.
    inherited_settings = {
        key: value
        for key, value in base_settings.items()
        if not (isinstance(override := settings.get(key), dict) and "_target_" in override)
    }
    merged_settings: Any = OmegaConf.to_container(OmegaConf.merge(inherited_settings, settings))
    return dict(merged_settings)
