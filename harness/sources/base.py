"""The `Source` base class, and the units of work that it yields to the pipeline."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import InputError, check_choice, prefix_errors, suggest_choice
from harness.io.entries import ModelEntry
from harness.io.files import DiskFile, File, read_text, require_existing_path
from harness.protein.confidence import BFACTOR_UNITS, BfactorUnits
from harness.target.files import MODEL_NUMBER, TargetFiles

ANY_SCORES = "scores"
"""The role of a table whose columns determine its content: labels, predictions or both."""
VERSION_SUFFIX = "_[2-9]"
_PROGRAM_DIRECTORY = re.compile(r"seed[-_]\d|predictions$|models?$|boltz_results_|fold_|trunk_\d")
CASP_MODEL_PATTERN = r"^[A-Z]\d{4}[a-z\d]*(TS\d{3})_\d+o?(?:-D\d+)?$"
"""Matches a name such as H1106TS035_1, and captures its group, TS035."""


@dataclass(frozen=True)
class ProteinNetRecords:
    """A few hundred unparsed ProteinNet records, which are too small and numerous to cache individually."""

    name: str
    records: tuple[bytes, ...]
    split: str | None = None
    predictions: tuple[tuple[str, str, File], ...] = ()  # record id, predictor, file


@dataclass(frozen=True)
class ScoreTables:
    """Tables of precomputed labels and predictions, with their import options."""

    name: str
    files: tuple[tuple[str, Path], ...]  # each with its role: the name of a stored table, or `ANY_SCORES`
    submissions: tuple[tuple[Path, ...], ...] = ()  # entrants' tables, CASP QA files and archives, by entry
    targets: tuple[str, ...] | None = None
    lddt_methods: tuple[str, ...] = ()
    wide_column: str = "score"  # where a wide table's estimates go: score or interface_score
    label_columns: tuple[str, ...] = ()  # of a wide table, besides those named like built-in scores
    method_columns: tuple[str, ...] = ()  # of a wide table: methods whose names resemble true scores
    keeps_failed_labels: bool = False  # whether a label of -1 is used as a true score
    unbounded: tuple[str, ...] = ()  # methods and labels that are not on a scale from 0 to 1
    groups: Mapping[str, str] = field(default_factory=dict)  # CASP's group numbers, with their names
    target_aliases: Mapping[str, str] = field(default_factory=dict)  # another name in submissions: the target


@dataclass(frozen=True)
class FrozenPart:
    """A contiguous, inclusive range of a frozen benchmark's targets."""

    name: str
    checksum: str
    files: Mapping[str, Path] = field(compare=False)  # of the entire benchmark, by table; covered by `checksum`
    first_target: str
    last_target: str
    is_first: bool  # the first part also gets the rows whose target is NULL
    requested_targets: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Problem:
    """An unusable data set file that belongs to no single target."""

    name: str
    reason: str


Unit = TargetFiles | ProteinNetRecords | ScoreTables | FrozenPart | Problem


@dataclass(kw_only=True)
class Source(ABC):
    """A data set. Subclass it, and name the class as `_target_` in a YAML file of the `dataset` group."""

    targets: Sequence[str] | str | None = None
    bfactor: BfactorUnits = "auto"
    note: str = ""
    lower_is_better: Sequence[str] | str = ()
    """Methods, such as energies, and columns of labels, for which lower is better."""
    unbounded: Sequence[str] | str = ()
    """Methods for which higher is better, and whose scale only resembles that of the true scores."""
    has_methods: bool = field(default=False, init=False)
    """Set by the run. If false, a source that provides labels need not yield its coordinates."""

    def __post_init__(self) -> None:
        for unit in [self.bfactor] if isinstance(self.bfactor, str) else dict(self.bfactor).values():
            check_choice("dataset.bfactor", unit, BFACTOR_UNITS)
        names = parse_target_names(self.targets)
        if names == ():
            raise InputError("dataset.targets names no target")
        self.requested_targets = None if names is None else frozenset(names)

    @property
    def provides_labels(self) -> bool:
        """Whether its true scores come with it, so that they may have any name and no metric is computed."""
        return False

    @abstractmethod
    def iter_units(self) -> Iterator[Unit]:
        """Yield the units of the data set, which are stored and cached independently."""

    def select_targets(self, available: Iterable[str]) -> list[str]:
        """Select the names in `available` that the setting `targets` requests; all of them if it is None."""
        available = sorted(available)
        if unknown_names := set(self.requested_targets or ()) - set(available):
            name = min(unknown_names)
            raise InputError(f"dataset.targets: the data set has no {name}; {suggest_choice(name, available)}")
        return [name for name in available if self.requested_targets is None or name in self.requested_targets]


def infer_predictors(entries: Sequence[ModelEntry], target: TargetFiles) -> dict[str, str]:
    """Map each model to its predictor: from `target.outputs`, or else from the program or the model's name."""
    names = {entry.name for entry in entries}
    predictors = {}
    for entry in entries:
        if declared_predictors := [name for name, _ in target.outputs if entry.name.startswith(f"{name}/")]:
            predictors[entry.name] = max(declared_predictors, key=len)
        elif match := re.match(CASP_MODEL_PATTERN, entry.name):
            predictors[entry.name] = target.groups.get(match[1].removeprefix("TS"), match[1])
        elif entry.origin:
            predictors[entry.name] = _get_directory_or_program_name(entry, target.name)
        else:
            predictors[entry.name] = infer_predictor(entry.name, names, target.model_number)
    return predictors


def _get_directory_or_program_name(entry: ModelEntry, target: str) -> str:
    """Get the name of a user's directory around the program's output, as in models/v2/, or else the program's."""
    assert entry.origin
    directories = re.split(r"(?:^|/)models(?:\.[\w.]+)?/", entry.file)[-1].split("/")[:-1]
    is_user_directory = (
        directories
        and target.casefold() not in directories[0].casefold()
        and not _PROGRAM_DIRECTORY.match(directories[0])
    )
    return directories[0] if is_user_directory and directories[0] else entry.origin.program_name


def infer_predictor(model: str, pool: Collection[str] = (), model_number: str = MODEL_NUMBER) -> str:
    """Remove the trailing number from `model`. One digit is a version and stays, unless `pool` counts from 0 or 1.

    >>> infer_predictor("QUARK_TS2"), infer_predictor("server12_3", ["server12_1"])
    ('QUARK', 'server12')
    >>> infer_predictor("alphafold_3", ["alphafold_2"])
    'alphafold_3'
    """
    stem = re.sub(model_number, "", model)
    is_version = model_number == MODEL_NUMBER and re.fullmatch(VERSION_SUFFIX, model[len(stem) :])
    return model if is_version and f"{stem}_0" not in pool and f"{stem}_1" not in pool else stem


def require_dataset_path(path: object, description: str) -> Path:
    """Return `dataset.path` as an existing path. `description` tells the user what to set it to."""
    if not path:
        raise InputError(f"set dataset.path to {description}")
    with prefix_errors("dataset.path"):
        return require_existing_path(str(path))


def parse_target_names(targets: object) -> tuple[str, ...] | None:
    """Parse `dataset.targets`, which is a name, a list of names or a file of names, into sorted names."""
    if targets is None:
        return None
    for name in targets if isinstance(targets, list | tuple | set) else [targets]:
        if isinstance(name, float):
            raise InputError(f"dataset.targets: a name was read as the number {name}; put it in quotes")
    if isinstance(targets, list | tuple | set):
        return tuple(sorted(set(map(str, targets))))
    name = str(targets)
    if "/" not in name and not name.endswith((".txt", ".csv")) and not Path(name).is_file():
        return (name,)
    with prefix_errors("dataset.targets"):
        lines = read_text(DiskFile(require_existing_path(name))).replace(",", "\n").splitlines()
    return tuple(sorted({line.strip() for line in lines if line.strip() and not line.startswith("#")}))
