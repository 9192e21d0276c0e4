"""The manifest layout `features`: precomputed features of models, on which a learner runs without coordinates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.errors import InputError, check_choice, prefix_errors
from harness.sources.base import ScoreTables, Unit
from harness.sources.benchmarks.base import FileLayout, FileTree
from harness.sources.benchmarks.patterns import PathPattern, fill_placeholders, list_placeholders
from harness.sources.benchmarks.scores import read_table, write_cached_table

_TOP_FRACTION = 0.2


@dataclass(frozen=True, kw_only=True)
class FeatureLayout(FileLayout):
    """A table of features for each target, and any matrices of the similarities of its models."""

    has_coordinates = False

    path: str
    features: dict[str, str]  # a feature's name: its header in the file
    minimums: dict[str, float] = field(default_factory=dict)  # by feature; a lower value counts as missing
    similarities: dict[str, str] = field(default_factory=dict)  # a name: the path of its matrices

    def __post_init__(self) -> None:
        for name in self.minimums:
            check_choice("minimums", name, self.features)
        for path in (self.path, *self.similarities.values()):
            if list(list_placeholders(path)) != ["target"]:
                raise InputError(f"a path must contain {{target}} and no other placeholder, got {path!r}")

    @property
    def defines_targets(self) -> bool:
        return False

    def map_targets(self, tree: FileTree) -> dict[str, list[str]]:
        return {
            values["target"]: [path, *(fill_placeholders(pattern, values) for pattern in self.similarities.values())]
            for path, values in PathPattern(self.path).iter_matches(tree.paths)
        }

    def iter_units(self, tree: FileTree, paths_by_target: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
        rows, names = [], list[str]()
        for target, paths in paths_by_target.items():
            models, columns = self._read_features(tree, target, paths)
            for name, values in list(columns.items()):
                mean = np.nanmean(values) if np.isfinite(values).any() else np.nan
                columns |= {f"{name}_centred": values - mean, f"{name}_pool_mean": np.full(len(models), mean)}
            names = list(columns)
            for model, values in zip(models, np.column_stack(list(columns.values())), strict=True):
                rows.append([target, model, *("" if np.isnan(value) else f"{value:.6g}" for value in values)])
        if rows:
            yield ScoreTables(
                "scores", (("features", write_cached_table("features", [["target", "model", *names], *rows])),)
            )

    def _read_features(
        self, tree: FileTree, target: str, paths: Sequence[str]
    ) -> tuple[list[str], dict[str, np.ndarray]]:
        """Read one target's model names, and each feature as (N,)."""
        header, rows = read_table(tree, paths[0], {}, ["model", *self.features.values()], target)
        models = [row[header.index("model")] for row in rows]
        values = _parse_numbers(
            paths[0], [[row[header.index(name)] for name in self.features.values()] for row in rows]
        )
        minimums = [self.minimums.get(name, -np.inf) for name in self.features]
        columns = dict(zip(self.features, np.where(values >= minimums, values, np.nan).T, strict=True))
        for name, path in zip(self.similarities, paths[1:], strict=True):
            # The first two columns are the target and the row's label.
            header, rows = read_table(tree, path, {}, [], target)
            matrix = _parse_numbers(path, [row[2:] for row in rows])
            if len(matrix) < 2 or matrix.shape[0] != matrix.shape[1]:
                raise InputError(f"{path}: expected a square matrix of at least two models, got shape {matrix.shape}")
            row_by_model = {model: index for index, model in enumerate(models)}
            matrix_rows = [row_by_model.get(model, -1) for model in header[2:]]
            rankings = {feature: np.append(columns[feature], np.nan)[matrix_rows] for feature in self.features}
            for prefix, scores in _compute_consensus(matrix.T, rankings).items():
                by_model = dict(zip(header[2:], scores, strict=True))
                columns[f"{prefix}_{name}"] = np.array([by_model.get(model, np.nan) for model in models])
        return models, columns


def _parse_numbers(path: str, rows: Sequence[Sequence[str]]) -> np.ndarray:
    with prefix_errors(path):
        try:
            return np.array([[cell or "nan" for cell in row] for row in rows], float)
        except ValueError as error:
            raise InputError(str(error)) from None


def _compute_consensus(matrix: np.ndarray, rankings: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Compute each model's (N,) mean similarity to the others, and to the top models by that and by each ranking."""
    matrix = np.nan_to_num(matrix)
    means = (matrix.sum(axis=1) - matrix.diagonal()) / (len(matrix) - 1)
    rankings = {"consensus": means, **rankings}
    return {"consensus": means} | {f"top_{name}": _average_over_top(matrix, row) for name, row in rankings.items()}


def _average_over_top(matrix: np.ndarray, ranking: np.ndarray) -> np.ndarray:
    """Apply QDistance's equation 5. A model whose (N,) `ranking` is NaN is no reference; with none, return NaN."""
    count = min(max(1, round(_TOP_FRACTION * len(ranking))), np.isfinite(ranking).sum())
    if not count:
        return np.full(len(ranking), np.nan)
    top_indices = np.argsort(-ranking, kind="stable")[:count]
    return np.average(matrix[:, top_indices], axis=1, weights=ranking[top_indices].clip(1e-3))
