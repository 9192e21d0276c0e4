"""Conversion of settings that YAML parses as strings, such as "0.38" or 1e-3, to the type that their class declares."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

from hydra.utils import get_object

from harness.errors import InputError

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_PARSERS: dict[str, Callable[[str], object]] = {
    "int": int,
    "float": float,
    "bool": lambda text: _BOOLEANS[text.strip().lower()],
}


def coerce_settings(settings: Any) -> Any:
    """Convert each string value whose parameter in the enclosing `_target_` takes only numbers or booleans."""
    if isinstance(settings, list | tuple):
        return list(map(coerce_settings, settings))
    if not isinstance(settings, Mapping):
        return settings
    parameters = _get_parameters(settings.get("_target_"))
    return {
        name: _parse_value(value, parameters[name])
        if isinstance(value, str) and name in parameters
        else coerce_settings(value)
        for name, value in settings.items()
    }


def _get_parameters(target: object) -> Mapping[str, inspect.Parameter]:
    if not isinstance(target, str):
        return {}
    try:
        return inspect.signature(get_object(target), annotation_format=Format.STRING).parameters
    except ImportError, ValueError, TypeError:
        # `instantiate` reports a target that cannot be imported, and a built-in type may have no signature.
        return {}


def _parse_value(text: str, parameter: inspect.Parameter) -> object:
    is_annotated = parameter.annotation is not parameter.empty
    annotation = str(parameter.annotation) if is_annotated else type(parameter.default).__name__
    type_names = set(re.findall(r"[\w.]+", annotation)) - {"None", "Optional", "typing.Optional"}
    if not type_names or not type_names <= _PARSERS.keys():
        return text
    # A default of 1 without an annotation does not exclude a float or a string.
    if not is_annotated and "int" in type_names:
        type_names.add("float")
    for type_name, parser in _PARSERS.items():
        if type_name in type_names:
            try:
                return parser(text)
            except ValueError, KeyError:
                continue
    if is_annotated:
        raise InputError(f"{parameter.name} must be of type {annotation}, got {text!r}")
    return text
