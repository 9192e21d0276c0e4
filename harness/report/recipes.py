"""The files that describe a site of leaderboards: recipes.yaml, and the optional site.yaml."""

import re
import shlex
from pathlib import Path
from typing import Any

import msgspec
import yaml

from harness.errors import InputError, prefix_errors
from harness.evaluation.predictors import PREDICTOR_TABLES
from harness.io.files import DiskFile, read_text
from harness.sources.score_tables.submission_directories import is_http_url

RECIPES_FILE, SITE_FILE = "recipes.yaml", "site.yaml"
_RELATIVE_PATH = re.compile(r"[\w.][\w./#-]*")


class Entrant(msgspec.Struct, forbid_unknown_fields=True):
    """The details of a method or a predictor."""

    description: str = ""
    authors: str | list[str] = ""
    date: str = ""
    link: str = ""

    def __post_init__(self) -> None:
        if self.link and not is_http_url(self.link):
            raise ValueError(f"link must be an HTTP URL, got {self.link!r}")


class TableText(msgspec.Struct, forbid_unknown_fields=True):
    """A table's title and the definitions of its columns, where the built-in ones do not apply."""

    title: str = ""
    columns: dict[str, str] = {}


class Recipe(msgspec.Struct, forbid_unknown_fields=True):
    """An entry of recipes.yaml."""

    title: str
    about: str
    commands: list[str]  # of `harness`; {work} is the directory that the runs share
    keep: list[str]  # the tables and figures of the last command, without suffixes
    task: str = "Leaderboards"  # its group in the index
    per_target: bool = False  # also publishes the kept leaderboards' values per target, and their paired tests
    citation: str = ""  # of the data, besides those in the manifests of shipped benchmarks
    entrants: dict[str, Entrant] = {}  # by name, or by a shell-style pattern of names
    tables: dict[str, TableText] = {}

    def parse_commands(self, work_directory: str) -> list[list[str]]:
        """Parse each command into its arguments, with the setting that the kept tables need."""
        keeps_predictors = any(name.startswith(PREDICTOR_TABLES) for name in self.keep)
        commands = [[part.replace("{work}", work_directory) for part in shlex.split(line)] for line in self.commands]
        return [
            [*arguments, "evaluate.predictor_tables=true"] if keeps_predictors and arguments[0] != "rgn" else arguments
            for arguments in commands
        ]


class Site(msgspec.Struct, forbid_unknown_fields=True):
    """The content of site.yaml."""

    title: str = "Leaderboards"
    about: str = ""
    authors: str | list[str] = ""
    url: str = ""  # where the site is hosted
    links: dict[str, str] = {}  # by label
    tasks: dict[str, str] = {}  # the description of each task, in the order of the index
    entrants: dict[str, Entrant] = {}  # for all recipes, by name

    def __post_init__(self) -> None:
        if self.url and not is_http_url(self.url):
            raise ValueError(f"url must be an HTTP URL, got {self.url!r}")
        for label, link in self.links.items():
            if not (is_http_url(link) or _RELATIVE_PATH.fullmatch(link)):
                raise ValueError(f"links.{label} must be an HTTP URL or a relative path, got {link!r}")


def _read_yaml(path: Path) -> Any:
    try:
        # Every scalar stays text, so that a name such as 007 or a date is not converted.
        return yaml.load(read_text(DiskFile(path)), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML ({' '.join(str(error).split())})") from None


def _convert_mapping[T](content: Any, struct_type: type[T]) -> T:
    try:
        return msgspec.convert(content, struct_type, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None


def read_recipes(path: Path) -> dict[str, Recipe]:
    """Read and validate the recipes, by name."""
    with prefix_errors(path):
        if not isinstance(content := _read_yaml(path), dict):
            raise InputError("expected a mapping from each recipe's name to its title, about, commands and keep")
        recipes = {}
        for name, fields in content.items():
            if not re.fullmatch(r"\w[\w-]*", name):
                raise InputError(f"the name {name!r} may contain only letters, digits, - and _")
            with prefix_errors(name):
                recipes[name] = _convert_mapping(fields, Recipe)
    return recipes


def read_site(path: Path) -> Site:
    """Read and validate site.yaml. Without that file, the defaults apply."""
    with prefix_errors(path):
        return _convert_mapping(_read_yaml(path) or {}, Site) if path.exists() else Site()
