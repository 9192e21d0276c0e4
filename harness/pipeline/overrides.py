"""Parsing and quoting of Hydra overrides, and one-line messages for Hydra's errors."""

import json
import os
import re
from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import MissingConfigException, OverrideParseException
from omegaconf import OmegaConf

from harness.errors import InputError, suggest_choice
from harness.evaluation.protocol import Protocol
from harness.io.files import require_existing_path
from harness.pipeline.previous_run import PATH_SETTING_PATTERN
from harness.resources import CONF_DIRECTORY

_NAME_SETTING_PATTERN = re.compile(
    r"methods|predict|exclude|name|evaluate\.(methods|\w*truth)|label\.(chains|partners|assembly)"
    r"|dataset\.(lddt_methods|label_columns|method_columns)|(dataset|evaluate)\.(lower_is_better|unbounded)"
)
_ITEM_PATTERN = re.compile(r"""\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,]+)""")


@dataclass(frozen=True)
class CommandLine:
    """The parsed arguments of a Hydra command."""

    overrides: list[str]
    config_name: str
    config_directories: list[Path]  # from --config-dir
    is_sweep: bool
    print_scope: str | None  # with --cfg, which settings to print
    package: str | None
    resolve: bool

    @property
    def keys(self) -> list[str]:
        return [override.partition("=")[0].lstrip("+~") for override in self.overrides]

    def get_value(self, key: str) -> Any:
        """Return the value of the last override of `key`, or None."""
        matches = [override for override, name in zip(self.overrides, self.keys, strict=True) if name == key]
        return OverridesParser.create().parse_overrides(matches[-1:])[0].value() if matches else None

    def get_names(self, key: str) -> list[str]:
        """Return every name in the override of `key`, which is a name, a list, or a sweep of those."""

        def flatten_names(value: Any) -> list[str]:
            items = getattr(value, "list", value)
            return (
                [name for item in items for name in flatten_names(item)]
                if isinstance(items, list)
                else [getattr(value, "text", str(value))]
            )

        return [] if (value := self.get_value(key)) is None else flatten_names(value)

    def to_force_add_overrides(self) -> list[str]:
        """Return the overrides with `+` changed to `++`, since a previous run may have added the setting already."""
        return [re.sub(r"^\+(?=\w+\.[\w.]+=)", "++", override) for override in self.overrides]


def parse_command_line(arguments: Sequence[str], default_config_name: str) -> CommandLine:
    """Parse `arguments` into Hydra's options and the overrides."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"])
    parser.add_argument("-p", "--package")
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("-cd", "--config-dir", "-cp", "--config-path", action="append", default=[])
    parser.add_argument("-cn", "--config-name", default=default_config_name)
    try:
        options, remaining_arguments = parser.parse_known_args(arguments)
    except ArgumentError as error:
        raise InputError(str(error)) from None
    overrides = [_quote_override(argument, options.multirun) for argument in remaining_arguments]
    config_name, config_directories = (
        options.config_name.removesuffix(".yaml"),
        list(map(require_existing_path, options.config_dir)),
    )
    return CommandLine(
        overrides, config_name, config_directories, options.multirun, options.cfg, options.package, options.resolve
    )


def _quote_override(argument: str, is_sweep: bool) -> str:
    """Quote paths and names. Hydra's grammar rejects many file names, and parses 1E5 and 1.10 as numbers."""
    key, separator, value = argument.partition("=")
    if key.startswith("-"):
        raise InputError(f"there is no option {key}; settings are written KEY=VALUE, with no dashes")
    if not separator and not argument.startswith("~"):
        raise InputError(f"{argument!r} is not a setting; write KEY=VALUE, such as dataset.path=DIR")
    is_text = PATH_SETTING_PATTERN.fullmatch(key.lstrip("+")) or _NAME_SETTING_PATTERN.fullmatch(key.lstrip("+"))
    delimiters = value[:1] + value[-1:]
    if not is_text or not separator or value == "null" or delimiters in ("{}", "''", '""'):
        return argument
    if delimiters == "[]":
        return f"{key}=" + re.sub(r"\[([^][]*)\]", lambda match: f"[{_quote_items(match[1])}]", value)
    is_call = bool(re.fullmatch(r"\w+\(.*\)", value))
    if is_sweep and (is_call or "," in value):
        return argument if is_call else f"{key}={_quote_items(value)}"
    return f"{key}={_quote_text(value)}"


def format_override(key: str, value: Any) -> str:
    """Format a Python value as a command-line override."""

    def encode_value(item: Any) -> str:
        if isinstance(item, Mapping):
            names = (re.sub(r"[][(){}:=, \\]", r"\\\g<0>", str(name)) for name in item)
            return (
                "{"
                + ",".join(f"{name}:{encode_value(entry)}" for name, entry in zip(names, item.values(), strict=True))
                + "}"
            )
        if isinstance(item, list | tuple):
            return f"[{','.join(map(encode_value, item))}]"
        if item is None or isinstance(item, bool | int | float):
            return json.dumps(item)
        if not isinstance(item, str | os.PathLike):
            raise InputError(f"{key} must be a string, a path, a number or a list, got {type(item).__name__}")
        return _quote_text(os.fspath(item))

    return f"{key}={value if isinstance(value, str) and value.isidentifier() else encode_value(value)}"


def _quote_items(items: str) -> str:
    tokens = (item.strip() for item in _ITEM_PATTERN.findall(items))
    return ",".join(item if item[0] in "'\"" or item == "null" else _quote_text(item) for item in tokens if item)


def _quote_text(value: str) -> str:
    escaped = re.sub(r"(\\*)('|$)", lambda match: 2 * match[1] + "\\'" * len(match[2]), value.replace("${", r"\${"))
    return f"'{escaped}'"


def format_hydra_error(error: Exception) -> str:
    """Format an error of Hydra, OmegaConf or YAML as one line."""
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, option = error.missing_cfg_file.rpartition("/")
        return f"there is no {group or 'config'} {option}; {suggest_choice(option, error.options or [])}"
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r}; put a value with unusual characters in quotes, as in \"key='value'\""
    if match := re.match(r"Could not override '([^']*)'", message):
        setting_names = set(_iterate_setting_names())
        if match[1] in setting_names:
            return f"{match[1]} is not a setting of this data set or method; `--cfg job` lists those that are"
        return f"there is no setting {match[1]}; {suggest_choice(match[1], setting_names)}"
    if match := re.match(r"Error merging override (\S+)=", message):
        return f"{match[1]}: {str(error.__cause__ or message).splitlines()[0]}"
    if match := re.match(r"Ambiguous value for argument '([^']*)'", message):
        return f"{match[1]} has several values: write a list as [a,b], or add -m to sweep"
    return " ".join(message.split("\n\n")[0].split())[:300]


def _iterate_setting_names() -> Iterator[str]:
    yield from (f"evaluate.{field.name}" for field in fields(Protocol))
    for path in CONF_DIRECTORY.rglob("*.yaml"):
        group = path.parent.name if path.parent != CONF_DIRECTORY else ""
        is_global = path.read_text("utf-8").startswith("# @package _global_")
        prefix = "" if is_global or not group else f"method.{path.stem}." if group == "method" else f"{group}."
        yield from _iterate_keys(OmegaConf.to_container(OmegaConf.load(path)), prefix)
        yield group or "out"


def _iterate_keys(settings: Any, prefix: str) -> Iterator[str]:
    for key, value in settings.items():
        if key not in ("defaults", "hydra", "_target_"):
            yield f"{prefix}{key}"
            if isinstance(value, Mapping):
                yield from _iterate_keys(value, f"{prefix}{key}.")


def parse_path(value: str) -> Path:
    """Parse the value of an override as a path, undoing the escape of interpolations."""
    return Path(value.replace(r"\${", "${")).expanduser()
