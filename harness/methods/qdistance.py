"""QDistance: "Improved estimation of model quality using predicted inter-residue distance" (Bioinformatics, 2021)."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.errors import InputError, check_choice, check_fraction
from harness.geometry import references
from harness.methods.base import TRUTHS, Example, Learner, Weights
from harness.methods.duplicates import predict_on_distinct_models
from harness.methods.features.base import FeatureGroup
from harness.methods.features.potentials import REFIT_SUFFIX
from harness.methods.surrogate_models import GROUP_C, Columns, add_surrogate_columns, fit_surrogates
from harness.pretrained.learning.regression import (
    Moments,
    compute_moments,
    concatenate_feature_columns,
    merge_moments,
    predict_from_moments,
    solve_regression,
)
from harness.progress import track_progress
from harness.protein.confidence import compute_s_score, invert_s_score
from harness.protein.pair_scores import get_fold_score_name
from harness.protein.pool import Estimates, Pool

_MIN_WEIGHT = 1e-3
_D0, _MIN_S_SCORE = 5.0, 0.03
_LABEL_COLUMN = "true {}"


@dataclass
class QDistance(Learner):
    """Ranks models by linear regression on features, then scores each against the top-ranked ones."""

    features: Mapping[str, FeatureGroup | None] = field(default_factory=dict)
    weights: str = "shipped"
    estimates: str = "gdt_ts"
    single: bool = False
    top_fraction: float = 0.2
    local_fraction: float = 0.1
    local_references: int | None = None
    local: str = "distance"
    ridge: float = 0.0
    groups: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    retry_failures = False

    def __post_init__(self) -> None:
        check_choice("estimates", self.estimates, TRUTHS)
        check_choice("local", self.local, ["distance", "lddt", "both"])
        for group in self.groups or ():
            check_choice("groups", group, "ABC")
        for setting in ("top_fraction", "local_fraction", "ridge"):
            check_fraction(setting, getattr(self, setting))
        if self.local_references is not None and (type(self.local_references) is not int or self.local_references < 1):
            raise InputError(f"local_references must be an integer >= 1, got {self.local_references!r}")
        self.needs = frozenset({"references"} if self.single else {"pairs", "references if alone"})
        # An assembly has no features, so only the variants that superpose the models apply.
        self.assemblies = not self.single and self.estimates == "gdt_ts" and self.local == "distance"
        if self.weights == "none":
            self.features = {}

    def get_training_settings(self) -> object:
        return [self.columns]

    def digest(self, example: Example) -> tuple[Columns, Moments]:
        global_columns = {_LABEL_COLUMN.format(name): values for name, values in example.labels.items()}
        residue_columns = self._build_residue_columns(example.pool)
        if residue_columns and example.residue_labels:
            residue_columns[_LABEL_COLUMN.format("s_score")] = compute_s_score(example.residue_labels["distance"], _D0)
            residue_columns[_LABEL_COLUMN.format("lddt")] = example.residue_labels["lddt"]
        return self._select_global_columns(example.pool) | global_columns, compute_moments(
            residue_columns
        ) if residue_columns else []

    def fit(self, digests: Iterable[tuple[Columns, Moments]]) -> Weights:
        global_columns, residue_moments = zip(*digests, strict=True)
        columns = concatenate_feature_columns(global_columns)
        surrogates = fit_surrogates(columns, columns[_LABEL_COLUMN.format("gdt_ts")])
        moments = compute_moments(add_surrogate_columns(columns, surrogates))
        return {"stand_ins": surrogates, "global": merge_moments([moments]), "local": merge_moments(residue_moments)}

    def compute_coefficients(self, weights: Weights) -> dict[str, tuple[str, float, float]]:
        names = {name for block in weights["global"] for name in block["columns"] if not name.startswith("true ")}
        fit = solve_regression(weights["global"], names, _LABEL_COLUMN.format(self.estimates), self.ridge)
        rows = zip(fit.features, fit.coefficients, fit.deviations, strict=True) if fit else []
        return {
            name: (get_feature_group(name), coefficient, coefficient * deviation)
            for name, coefficient, deviation in rows
        }

    def predict_with(self, pool: Pool, weights: Weights | None) -> Estimates:
        return predict_on_distinct_models(pool, lambda distinct: self._predict_distinct(distinct, weights))

    def _predict_distinct(self, pool: Pool, weights: Weights | None) -> Estimates:
        if pool.assembly and len(pool.names) == 1:
            raise InputError(
                "qdistance needs two distinct models of an assembly, since its features describe single chains"
            )
        regression_scores, basis = self._apply_regression(pool, weights) if weights else (None, "")
        if self.single or len(pool.names) == 1 or not pool.sequence:
            if weights is None or regression_scores is None:
                raise InputError("a single-model estimate needs weights, and the features that they were fitted on")
            return self._predict_single_model(pool, weights, regression_scores, basis)
        assert pool.pairs
        if regression_scores is None:
            regression_scores = pool.pairs.compute_mean_similarity("tm_score")
            missing = "features of assemblies" if pool.assembly else "features" if weights else "weights"
            basis = f"Yang-Server variant: no {missing}"
        return self._predict_multi_model(pool, np.nan_to_num(regression_scores), basis)

    def _apply_regression(self, pool: Pool, weights: Weights) -> tuple[np.ndarray | None, str]:
        columns = add_surrogate_columns(self._select_global_columns(pool), weights["stand_ins"])
        fitted_features = {name for block in weights["global"] for name in block["columns"]}
        for name in sorted(columns.keys() - fitted_features):
            if name + REFIT_SUFFIX in fitted_features:
                raise InputError(f"the weights were fitted on our refit of {name}; retrain them with the original")
        if self.groups is not None:
            columns = {name: values for name, values in columns.items() if get_feature_group(name) in self.groups}
        regression_scores, used_features = predict_from_moments(
            weights["global"], columns, _LABEL_COLUMN.format(self.estimates), self.ridge
        )
        return (
            regression_scores,
            f"regression {_describe_distance_features(used_features) if pool.sequence else 'on the given features'}",
        )

    def _select_global_columns(self, pool: Pool) -> dict[str, np.ndarray]:
        """Select the (N,) features. An original program's score replaces its refit."""
        global_columns = {name: values for name, values in pool.features.items() if values.ndim == 1}
        available = global_columns.keys() - {name + REFIT_SUFFIX for name in global_columns}
        if self.columns is not None and not pool.sequence and (unknown := set(self.columns) - available):
            raise InputError(f"columns: the table has no feature {min(unknown)}")
        return {
            name: global_columns[name] for name in sorted(available) if self.columns is None or name in self.columns
        }

    def _build_residue_columns(self, pool: Pool) -> dict[str, np.ndarray]:
        """Return the (N, L) features, and the mean of each over the model as another feature."""
        columns = {name: values for name, values in pool.features.items() if values.ndim == 2}
        for name, values in list(columns.items()):
            means = references.compute_weighted_mean(values.T, np.ones(values.shape[1]))
            columns[f"{name}_of_model"] = np.where(pool.present, means[:, None], np.nan)
        return columns

    def _predict_multi_model(self, pool: Pool, ranking: np.ndarray, basis: str) -> Estimates:
        """Apply equations 5 and 6."""
        assert pool.pairs
        top_indices = _select_top_indices(ranking, max(1, round(self.top_fraction * len(ranking))))
        reference_weights = np.maximum(ranking[top_indices], _MIN_WEIGHT)
        top_models = track_progress(top_indices, "comparing with references")
        if self.estimates == "lddt":
            # lDDT is normalized by the reference's residues, so a partial reference needs no correction.
            lddts: Iterable[np.ndarray] = (
                references.compute_global_lddt(pool, pool.coordinates[index]) for index in top_models
            )
            score = references.compute_weighted_mean(lddts, reference_weights)
        else:
            score_name = get_fold_score_name(pool.layout)
            score = pool.pairs.compute_reference_similarity(score_name, top_models, reference_weights)

        top_indices = _select_top_indices(
            score, max(2, self.local_references or round(self.local_fraction * len(score)))
        )
        reference_weights = np.maximum(score[top_indices], _MIN_WEIGHT)
        distance = lddt = None
        if self.local != "lddt":
            distances = references.iter_pool_distances(pool, track_progress(top_indices, "residue errors"))
            distance = references.compute_weighted_mean(distances, reference_weights)
        if self.local != "distance":
            lddts = references.iter_pool_lddts(pool, track_progress(top_indices, "residue lDDT"))
            lddt = references.compute_weighted_mean(lddts, reference_weights)
        is_reference = np.isin(np.arange(len(score)), top_indices)
        estimates = Estimates(score, distance, lddt, basis, extras={"is_reference": is_reference})
        return self._add_interface_estimates(pool, estimates) if pool.layout.is_assembly else estimates

    def _add_interface_estimates(self, pool: Pool, estimates: Estimates) -> Estimates:
        """Apply equation 5 to QS-best, and equation 6 to the lDDT of the interface residues."""
        assert pool.pairs
        ranking, model_count = pool.pairs.compute_mean_similarity("qs_best"), len(pool.names)
        top_indices = _select_top_indices(ranking, max(1, round(self.top_fraction * model_count)))
        reference_weights = np.maximum(ranking[top_indices], _MIN_WEIGHT)
        top_models = track_progress(top_indices, "comparing interfaces with references")
        score = pool.pairs.compute_reference_similarity("qs_best", top_models, reference_weights)
        top_indices = _select_top_indices(
            score, max(2, self.local_references or round(self.local_fraction * model_count))
        )
        reference_weights = np.maximum(score[top_indices], _MIN_WEIGHT)
        lddts = references.iter_pool_cb_lddts(pool, track_progress(top_indices, "interface residues"))
        confidence = references.compute_weighted_mean(lddts, reference_weights)
        return replace(estimates, interface_score=score, interface_confidence=confidence, truth="tm_score")

    def _predict_single_model(self, pool: Pool, weights: Weights, score: np.ndarray, basis: str) -> Estimates:
        """Apply equation 7. Without references, which the paper always has, regress on per-residue features."""
        distance = lddt = None
        if pool.references is not None:
            reference_models = pool.references[: self.local_references]
            basis += f"; {len(reference_models)} references"
            if self.local != "lddt":
                distances = (references.compute_reference_distances(pool, reference) for reference in reference_models)
                distance = references.compute_weighted_mean(distances, np.ones(len(reference_models)))
            if self.local != "distance":
                lddts = (references.compute_residue_lddt(pool, reference) for reference in reference_models)
                lddt = references.compute_weighted_mean(lddts, np.ones(len(reference_models)))
        elif columns := self._build_residue_columns(pool):
            basis += "; no references"
            if self.local != "lddt":
                s_scores, _ = predict_from_moments(
                    weights["local"], columns, _LABEL_COLUMN.format("s_score"), self.ridge
                )
                distance = None if s_scores is None else invert_s_score(s_scores.clip(_MIN_S_SCORE, 0.99), _D0)
            if self.local != "distance":
                lddt, _ = predict_from_moments(weights["local"], columns, _LABEL_COLUMN.format("lddt"), self.ridge)
        return Estimates(score, distance, lddt, basis)


def get_feature_group(feature: str) -> str:
    """Return the paper's group of a feature: A for distances, B for potentials and QA programs, C for 1D features."""
    return "A" if re.match(r"contact_(recall|precision)_|s[1-4]_", feature) else "C" if feature in GROUP_C else "B"


def _select_top_indices(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[:count]


def _describe_distance_features(features: set[str]) -> str:
    if "s1_mean" in features:
        return "with distances"
    return "with contacts only" if "contact_recall_probability" in features else "without distances"
