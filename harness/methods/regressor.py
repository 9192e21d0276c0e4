"""A method that wraps any scikit-learn regressor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from harness.errors import InputError, check_choice, suggest_choice
from harness.io.names import to_name_list
from harness.methods.base import TRUTHS, Example, Learner, Weights
from harness.methods.features.base import FeatureGroup
from harness.methods.features.distance import DistanceFeatures
from harness.methods.features.distribution import DistributionFeatures
from harness.methods.features.interfaces import InterfaceFeatures
from harness.methods.features.one_dimensional import OneDimensionalFeatures
from harness.methods.features.potentials import Potentials
from harness.methods.features.self_reported_confidence import SelfReportedConfidence
from harness.methods.features.sequence_fit import SequenceFit
from harness.metrics.base import INTERFACE
from harness.metrics.selection import BUILT_IN_SCORES, list_built_in_scores
from harness.pretrained.learning.regression import concatenate_feature_columns
from harness.protein.confidence import compute_s_score, invert_s_score
from harness.protein.pool import Estimates, Pool
from harness.target.pools import PAIR_NEEDS

GROUPS = {
    "A": DistanceFeatures,
    "B": Potentials,
    "C": OneDimensionalFeatures,
    "D": DistributionFeatures,
    "E": SelfReportedConfidence,
    "F": SequenceFit,
    "G": InterfaceFeatures,
}
_LABEL_COLUMN, _D0 = "true score", 3.8
Columns = dict[str, np.ndarray]


@dataclass
class Regressor(Learner):
    """With `level=residue` it learns the local lDDT, or for GDT_TS the S-score, and a model's score is their mean."""

    estimator: Any = None
    groups: Sequence[str] = ("A", "B", "C")
    features: Mapping[str, FeatureGroup | None] = field(default_factory=dict)  # custom feature groups
    columns: Sequence[str] | None = None  # patterns of the features to use; None for all
    level: str = "model"
    estimates: str = "gdt_ts"
    weights: str = "cross_validate"
    needs = frozenset()
    single = True
    retry_failures = False

    def __post_init__(self) -> None:
        check_choice("level", self.level, ["model", "residue"])
        if self.level == "residue":
            check_choice("estimates at level=residue", self.estimates, TRUTHS)
        for name in self.groups:
            check_choice("groups", name, GROUPS)
        if not all(hasattr(self.estimator, name) for name in ("fit", "predict", "get_params")):
            raise InputError("estimator must have a scikit-learn regressor as its _target_")
        self.features = {name: GROUPS[name]() for name in self.groups} | dict(self.features)
        self.assemblies = all(group.assemblies for group in self.feature_groups)
        self.single = not any(group.needs & PAIR_NEEDS for group in self.feature_groups)

    def get_fitted_settings(self) -> dict[str, Any]:
        return super().get_fitted_settings() | {
            "level": self.level,
            "estimates": self.estimates,
            "groups": sorted(self.groups),
            "columns": self.columns and sorted(to_name_list(self.columns)),
        }

    def _build_columns(self, pool: Pool) -> Columns:
        """Build a row per model, or a row per present residue with the model's and the residue's features."""
        if self.level == "model":
            return {name: values for name, values in pool.features.items() if values.ndim == 1}
        if not any(values.ndim == 2 for values in pool.features.values()):
            raise InputError("level=residue needs a per-residue feature, and this target has none")
        present = pool.present
        return {name: np.broadcast_to(values.T, present.T.shape).T[present] for name, values in pool.features.items()}

    def digest(self, example: Example) -> Columns:
        if self.level == "model":
            truth = example.labels[self.estimates]
        elif not example.residue_labels:
            raise InputError("level=residue needs per-residue labels, and this target has none")
        else:
            labels = example.residue_labels
            truth = (labels["lddt"] if self.estimates == "lddt" else compute_s_score(labels["distance"], _D0))[
                example.pool.present
            ]
        columns = self._build_columns(example.pool) | {_LABEL_COLUMN: truth}
        return {name: values[np.isfinite(truth)].astype(np.float32) for name, values in columns.items()}

    def fit(self, digests: Iterable[Columns]) -> Weights:
        from sklearn.base import clone
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        columns, estimator = concatenate_feature_columns(list(digests)), clone(self.estimator)
        truth = columns.pop(_LABEL_COLUMN)
        if self.columns is not None:
            columns = _select_columns(columns, to_name_list(self.columns))
        if not columns:
            raise InputError(f"groups={list(self.groups)} give no features for these models")
        # Fix the seeds, so that results are reproducible.
        estimator.set_params(
            **{
                name: 0
                for name, value in estimator.get_params().items()
                if name.endswith("random_state") and value is None
            }
        )
        pipeline = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), estimator)
        return {"features": list(columns), "estimator": pipeline.fit(np.column_stack(list(columns.values())), truth)}

    def predict_with(self, pool: Pool, weights: Weights | None) -> Estimates:
        if weights is None:
            raise InputError(
                "there are no weights: cross-validate on several targets, or set weights to a file from `harness train`"
            )
        columns, present = self._build_columns(pool), pool.present
        missing_values = np.full(len(pool.names) if self.level == "model" else present.sum(), np.nan)
        table = np.column_stack([columns.get(name, missing_values) for name in weights["features"]]).astype(np.float32)
        bounds = BUILT_IN_SCORES[self.estimates].range if self.estimates in BUILT_IN_SCORES else (None, None)
        predictions = np.ravel(weights["estimator"].predict(table)).clip(*bounds)
        predictions = np.where(np.isfinite(table).any(axis=1), predictions, np.nan)
        missing_count = len(set(weights["features"]) - columns.keys())
        basis = f"{missing_count} of its features at their training means" if missing_count else ""
        if self.level == "model":
            is_interface_score = self.estimates in list_built_in_scores(INTERFACE) and bounds == (0, 1)
            return Estimates(predictions, basis=basis, interface_score=predictions if is_interface_score else None)
        residue_scores = np.full(present.shape, np.nan)
        residue_scores[present] = predictions
        score = np.where(
            np.isfinite(residue_scores).any(axis=1), np.nansum(residue_scores, axis=1) / present.shape[1], np.nan
        )
        if self.estimates == "lddt":
            return Estimates(score, lddt=residue_scores, basis=basis)
        return Estimates(score, invert_s_score(residue_scores.clip(0.01, 0.999), _D0), basis=basis)


def _select_columns(columns: Columns, patterns: Sequence[str]) -> Columns:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in columns):
            raise InputError(f"columns: no feature matches {pattern}; {suggest_choice(pattern, columns)}")
    return {name: values for name, values in columns.items() if any(fnmatchcase(name, p) for p in patterns)}
