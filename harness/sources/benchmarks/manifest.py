"""The manifest of a benchmark: its format, its validation, and the shipped ones. Imports nothing heavy."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import msgspec
import yaml

from harness.errors import InputError, check_choice, prefix_errors, suggest_choice
from harness.io.files import DiskFile, is_archive, read_text, require_existing_path
from harness.resources import CONF_DIRECTORY, DATASETS_DIRECTORY

if TYPE_CHECKING:
    from harness.sources.benchmarks.base import FileLayout

LAYOUT_CLASSES = {
    "psbench": "harness.sources.benchmarks.psbench.PSBenchLayout",
    "targets": "harness.sources.benchmarks.scores.TargetTableLayout",
    "scores": "harness.sources.benchmarks.scores.ScoreLayout",
    "features": "harness.sources.benchmarks.features.FeatureLayout",
    "structures": "harness.sources.benchmarks.structures.StructureLayout",
}
"""The class of each `kind` of layout."""
_TABLE_KINDS = ("scores", "targets", "features")
_DEFAULT_SECTIONS = ("methods", "match", "identity", "label", "train", "evaluate", "dataset")
_DATASET_DEFAULTS = ("bfactor", "lddt_methods", "lower_is_better", "unbounded", "wide_scores", "split")
_CHECKSUM_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}
_REMOTE_ADDRESS = re.compile(r"[^/\\]{2,}:")
"""Matches a URL or git's HOST:PATH, but not a Windows drive."""


@dataclass(frozen=True, kw_only=True)
class PinnedSource:
    """One entry of `sources`: a git repository at a commit, or an archive with its checksum."""

    repository: str | None = None
    commit: str | None = None
    archive: str | None = None
    checksum: str | None = None

    def __post_init__(self) -> None:
        keys = {entry.name for entry in fields(self) if getattr(self, entry.name) is not None}
        if keys not in ({"repository", "commit"}, {"archive", "checksum"}):
            raise InputError(
                f"expected repository and commit, or archive and checksum; got {', '.join(sorted(keys)) or 'none'}"
            )
        if self.commit is not None and not re.fullmatch("[0-9a-f]{40}", self.commit):
            raise InputError(f"commit must be 40 lower-case hexadecimal digits, got {self.commit!r}")
        if self.repository is not None and not re.fullmatch(r"[^-\s][^\x00-\x1f]*", self.repository):
            raise InputError(f"repository must be a URL or a path, got {self.repository!r}")
        if self.archive is not None and not (re.match("https?://", self.archive) and is_archive(self.archive)):
            raise InputError(f"archive must be the HTTP URL of a tar or zip file, got {self.archive!r}")
        if self.checksum is not None:
            algorithm, _, digest = self.checksum.partition(":")
            if not re.fullmatch("[0-9a-f]+", digest) or len(digest) != _CHECKSUM_LENGTHS.get(algorithm):
                raise InputError(f"checksum must be like sha256:DIGEST, in lower case, got {self.checksum!r}")


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The keys of a manifest; docs/benchmarks.md explains them."""

    title: str
    description: str = ""
    note: str = ""
    licence: str
    citation: str
    target_count: int | None = None
    model_count: int | None = None
    size_mb: float | None = None
    truth: str
    protocol: str | None = None
    defaults: dict[str, Any] = field(default_factory=dict)
    families: dict[str, list[str]] = field(default_factory=dict)
    splits: dict[str, list[str]] = field(default_factory=dict)
    target_aliases: dict[str, str] = field(default_factory=dict)  # another name in submissions: the target
    sources: dict[str, Any]  # each is a `PinnedSource` once `load_manifest` returns
    layouts: list[dict[str, Any]]

    def __post_init__(self) -> None:
        for key in ("sources", "layouts"):
            if not getattr(self, key):
                raise InputError(f"{key} is empty")
        for name in self.sources:
            if not re.fullmatch(r"\w[\w-]*", name):
                raise InputError(f"sources: a name must be letters, digits, _ and -, got {name!r}")
        if self.protocol is not None:
            check_choice("protocol", self.protocol, (path.stem for path in CONF_DIRECTORY.glob("protocol/*.yaml")))
        _check_keys(self.defaults, _DEFAULT_SECTIONS, "defaults.")
        for section in self.defaults.keys() & {"label", "train", "evaluate", "dataset"}:
            if not isinstance(self.defaults[section], dict):
                raise InputError(f"defaults.{section} must be a mapping, got {self.defaults[section]!r}")
        # A subclass of `Benchmark` may have other settings, which are validated when it is instantiated.
        if "_target_" not in (dataset_defaults := self.defaults.get("dataset", {})):
            _check_keys(dataset_defaults, _DATASET_DEFAULTS, "defaults.dataset.")
        for key in ("families", "splits"):
            counts = Counter(target for targets in getattr(self, key).values() for target in targets)
            if duplicates := [target for target, count in counts.items() if count > 1]:
                raise InputError(f"{key} lists the target {duplicates[0]} twice")

    @property
    def has_coordinates(self) -> bool:
        """Whether any layout has structures. This imports no layout."""
        return any(entry.get("kind") not in _TABLE_KINDS for entry in self.layouts)

    @property
    def runs_methods(self) -> bool:
        """Whether a method has any input: coordinates, or a table of features."""
        return self.has_coordinates or any(entry.get("kind") == "features" for entry in self.layouts)

    def build_layouts(self) -> list[FileLayout]:
        """Build and validate the entries of `layouts`."""
        layouts = []
        for index, entry in enumerate(self.layouts):
            with prefix_errors(f"layouts[{index}]"):
                settings = dict(entry)
                check_choice("kind", kind := settings.pop("kind", None), LAYOUT_CLASSES)
                layouts.append(_convert_mapping(settings, resolve_name(LAYOUT_CLASSES[kind])))
        return layouts


def is_manifest_path(name_or_path: str) -> bool:
    """Check whether `name_or_path` is the path of a YAML file, and not the name of a shipped benchmark."""
    return name_or_path.lower().endswith((".yaml", ".yml"))


def list_benchmarks() -> dict[str, Path]:
    """List the shipped manifests by name. The other files in `datasets/` describe the site of an option in `conf/`."""
    paths = sorted(DATASETS_DIRECTORY.glob("*.yaml"))
    return {path.stem: path for path in paths if not (CONF_DIRECTORY / "dataset" / path.name).exists()}


def load_manifest(name_or_path: str) -> Manifest:
    """Read and validate the manifest of a shipped benchmark, or the one at a path. Layouts are validated when built."""
    if is_manifest_path(name_or_path):
        path = require_existing_path(name_or_path)
    elif (path := DATASETS_DIRECTORY / f"{name_or_path}.yaml") not in list_benchmarks().values():
        raise InputError(f"there is no benchmark {name_or_path}; {suggest_choice(name_or_path, list_benchmarks())}")
    with prefix_errors(path):
        try:
            content = yaml.load(read_text(DiskFile(path)), yaml.CSafeLoader)
        except yaml.YAMLError as error:
            raise InputError(f"not valid YAML ({' '.join(str(error).split())})") from None
        manifest = _convert_mapping(content, Manifest)
        sources = {name: _parse_source(name, entry, path.parent) for name, entry in manifest.sources.items()}
    return replace(manifest, sources=sources)


def _parse_source(name: str, entry: object, directory: Path) -> PinnedSource:
    """Parse an entry of `sources`. A repository's relative path starts at `directory`, which contains the manifest."""
    with prefix_errors(f"sources.{name}"):
        source = _convert_mapping(entry, PinnedSource)
    if source.repository and not _REMOTE_ADDRESS.match(source.repository):
        return replace(source, repository=str((directory / Path(source.repository).expanduser()).resolve()))
    return source


def _convert_mapping[T](mapping: object, dataclass_type: type[T]) -> T:
    """Convert parsed YAML to a dataclass, validating the keys and the types of the values."""
    if isinstance(mapping, dict):
        _check_keys(mapping, [entry.name for entry in fields(dataclass_type)])  # type: ignore[arg-type]
    try:
        instance = msgspec.convert(mapping, dataclass_type)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`").replace("Object missing", "missing")) from None
    _check_nested_keys(mapping, instance)
    return instance


def _check_nested_keys(parsed: Any, converted: Any) -> None:
    """Raise for an unknown key of any dataclass inside `converted`, which msgspec would ignore."""
    if is_dataclass(converted):
        _check_keys(parsed, [entry.name for entry in fields(converted)])
        converted = vars(converted)
    if isinstance(parsed, dict) and isinstance(converted, dict):
        for key in parsed.keys() & converted.keys():
            _check_nested_keys(parsed[key], converted[key])
    elif isinstance(parsed, list) and isinstance(converted, list | tuple):
        for parsed_item, converted_item in zip(parsed, converted, strict=False):
            _check_nested_keys(parsed_item, converted_item)


def _check_keys(mapping: Mapping[Any, Any], allowed_keys: Collection[str], prefix: str = "") -> None:
    for key in mapping:
        if key not in allowed_keys:
            raise InputError(f"there is no key {prefix}{key}; {suggest_choice(str(key), allowed_keys)}")
