"""Data sets of precomputed scores: one table, several tables, or a directory of tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import InputError, check_choice, prefix_errors
from harness.io.files import get_base_name, list_files_recursively, require_existing_path
from harness.io.names import to_name_list
from harness.progress import log
from harness.sources.base import ANY_SCORES, ScoreTables, Source, Unit, parse_target_names, require_dataset_path

TABLES = (
    *("labels", "predictions", "residue_labels", "residue_predictions"),
    *("interface_residue_labels", "interface_residue_predictions", "features", "targets"),
)
PSBENCH_SUFFIX = "_quality_scores"
"""Follows the target in the name of each of PSBench's files of labels, which have no column `target`."""
_SUFFIXES = (".parquet", ".csv", ".tsv", ".xlsx", ".xlsm")
_WIDE_COLUMNS = {"fold": "score", "interface": "interface_score"}


@dataclass(kw_only=True)
class SourceWithPredictions(Source):
    """A data set that other methods' estimates can be added to."""

    predictions: str | Sequence[str] | None = None
    lddt_methods: Sequence[str] = ()
    method_columns: Sequence[str] = ()
    wide_scores: str = "fold"

    def collect_predictions(self) -> ScoreTables:
        """Collect the files of `predictions`. Each item is a long or wide table, a CASP QA file or a directory."""
        with prefix_errors("dataset.predictions"):
            submissions = tuple(
                _list_submission_files(require_existing_path(entry)) for entry in to_name_list(self.predictions)
            )
        check_choice("dataset.wide_scores", self.wide_scores, list(_WIDE_COLUMNS))
        return ScoreTables(
            "scores",
            (),
            submissions,
            method_columns=tuple(to_name_list(self.method_columns)),
            lddt_methods=tuple(to_name_list(self.lddt_methods)),
            wide_column=_WIDE_COLUMNS[self.wide_scores],
        )


@dataclass(kw_only=True)
class Tables(SourceWithPredictions):
    """Labels, predictions and features in the tables at `path`."""

    path: str | Sequence[str] | None = None
    label_columns: Sequence[str] = ()

    @property
    def provides_labels(self) -> bool:
        return True

    def iter_units(self) -> Iterator[Unit]:
        yield self.collect_score_tables()

    def collect_score_tables(self) -> ScoreTables:
        """Collect the tables under `path` and `predictions`, each with its role."""
        prediction_tables = self.collect_predictions()
        files, submissions = list[tuple[str, Path]](), list[tuple[Path, ...]]()
        for user_path in to_name_list(self.path) or [""]:
            root = require_dataset_path(
                user_path, "a table of scores, or a directory with labels.csv and predictions.csv"
            )
            files += find_tables(root)
            if directory := _find_subdirectory(root, "quality_scores"):
                files += [("labels", path) for path in sorted(directory.iterdir()) if is_table(path)]
            if directory := _find_subdirectory(root, "predictions"):
                submissions.append(_list_submission_files(directory))
        if {role for role, _ in files} <= {"targets", "residue_predictions", "interface_residue_predictions"}:
            raise InputError(f"dataset.path: {self.path} needs labels and predictions, as .csv, .xlsx or .parquet")
        tables = replace(
            prediction_tables,
            targets=parse_target_names(self.targets),
            label_columns=tuple(to_name_list(self.label_columns)),
        )
        return replace(tables, files=tuple(files), submissions=(*submissions, *prediction_tables.submissions))


def is_table(path: Path) -> bool:
    """Check whether `path` has the suffix of a table and is not an Excel lock file."""
    return get_base_name(path.name).lower().endswith(_SUFFIXES) and not path.name.startswith("~$")


def _get_stem(path: Path) -> str:
    return Path(get_base_name(path.name)).stem.lower()


def _find_subdirectory(root: Path, name: str) -> Path | None:
    paths = sorted(root.iterdir()) if root.is_dir() else []
    return next((path for path in paths if path.name.lower() == name and path.is_dir()), None)


def _list_submission_files(root: Path) -> tuple[Path, ...]:
    """List the files under `root`. A directory in the layout of `dataset=tables` gives only its predictions."""
    paths = [file.path for file in list_files_recursively(root) if not file.path.name.startswith("~$")]
    tables = {
        path: _get_stem(path) for path in paths if path.parent == root and is_table(path) and _get_stem(path) in TABLES
    }
    predictions = [path for path, role in tables.items() if role.endswith("predictions")]
    if predictions and any(role.endswith("labels") for role in tables.values()):
        log.info(f"{root} has labels of its own, so only {', '.join(path.name for path in predictions)} are read")
        paths = predictions
    if not paths:
        raise InputError(f"{root} holds no table and no CASP QA file")
    return tuple(paths)


def get_submission_role(path: Path) -> str:
    """Get the stored table that a submitted file is named after. It is always a table of predictions."""
    return _get_stem(path) if _get_stem(path) in TABLES and _get_stem(path).endswith("predictions") else "predictions"


def find_named_tables(root: Path) -> list[tuple[str, Path]]:
    """Find the files in `root` that are named after a stored table, each with that name."""
    files: dict[str, Path] = {}
    for path in filter(is_table, sorted(root.iterdir()) if root.is_dir() else ()):
        if (table := _get_stem(path)) in files:
            raise InputError(f"{root} has both {files[table].name} and {path.name}; keep one")
        if table in TABLES:
            files[table] = path
    return list(files.items())


def find_tables(root: Path) -> list[tuple[str, Path]]:
    """Find the tables in `root`, each with its role. `root` may also be one file.

    Files that are not named after a stored table count only if `root` has no predictions or features by name.
    """
    named_files = find_named_tables(root)
    roles, table_paths = (
        {role for role, _ in named_files},
        filter(is_table, sorted(root.iterdir())) if root.is_dir() else [root],
    )
    has_estimates = any(role.endswith(("predictions", "features")) for role in roles)
    has_estimates |= bool(_find_subdirectory(root, "predictions"))
    if has_estimates:
        has_no_labels = not any(role.endswith("labels") for role in roles)
        return [(ANY_SCORES if role == "predictions" and has_no_labels else role, path) for role, path in named_files]
    other_paths = [path for path in table_paths if path not in dict(named_files).values()]
    return named_files + [(_get_role(path), path) for path in other_paths]


def _get_role(path: Path) -> str:
    stem = _get_stem(path)
    if stem in TABLES:
        return stem
    return "labels" if "label" in stem or stem.endswith(PSBENCH_SUFFIX) else ANY_SCORES
