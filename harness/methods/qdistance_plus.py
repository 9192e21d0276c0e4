"""The successor to QDistance. See docs/methods.md for the method and docs/results.md for its accuracy.

A network predicts each residue's quality from the model's geometry. Small fitted steps then add each further input that
is available: predicted distances, self-reported confidence, and agreement with the best of the other models.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from harness import limits
from harness.errors import InputError, check_choice
from harness.geometry import references
from harness.methods.base import TRUTHS, Example, Learner, Weights
from harness.methods.duplicates import predict_on_distinct_models
from harness.methods.features.base import FeatureGroup
from harness.methods.interface_quality import InterfaceQuality
from harness.methods.plus import assemblies, steps, training
from harness.methods.plus.intervals import ScoredPool, predict_score_bounds
from harness.methods.plus.network import D0, compute_row_means
from harness.methods.plus.signals import ModelSignals, ResiduePredictions
from harness.methods.plus.similarity import ColumnFunction, Similarities, sample_similarities
from harness.methods.plus.steps import Agreement
from harness.methods.running import run_method
from harness.methods.weights import WEIGHTS_MODES, get_weights_path, load_weights
from harness.pretrained.learning.networks import apply_network
from harness.pretrained.learning.refinement import compute_logit
from harness.protein.confidence import compute_s_score, invert_s_score
from harness.protein.interface_estimates import DOCKQ_COLUMNS
from harness.protein.pool import Estimates, Pool
from harness.store.keys import compute_cache_key
from harness.store.migrations.plus_weights_1 import Format1Predictor, is_format_1
from harness.store.migrations.plus_weights_2 import migrate_format_2
from harness.target.models import MatchedModels
from harness.target.pools import needs_all_pairs

_MAX_REFERENCE_COUNT, _MIN_TRAINING_LENGTH = 24, 30
_S_SCORE_RANGE = (0.02, 0.998)
_DEFAULT_TEMPERATURE = 0.05


@dataclass
class QDistancePlus(Learner):
    """Estimates quality with a per-residue network, followed by fitted refinement steps."""

    features: Mapping[str, FeatureGroup | None] = field(default_factory=dict)
    weights: str = "shipped"
    estimates: str = "gdt_ts"
    single: bool = False
    confidence: bool = True
    all_pairs: bool = False
    interface_weights: str = "shipped"  # of `InterfaceQuality`
    hidden: Sequence[int] = (32,)
    decay: float = 0.3
    epochs: int = 12
    ranking: float = 2.0
    temperature: float = _DEFAULT_TEMPERATURE
    assemblies = True
    retry_failures = False
    fits_single_folds = True  # The chains of a complex may have homologs in several folds.

    def __post_init__(self) -> None:
        check_choice("estimates", self.estimates, TRUTHS)
        if not self.temperature > 0:
            raise InputError(f"temperature must be > 0, got {self.temperature}")
        if not self.ranking >= 0:
            raise InputError(f"ranking must be >= 0, got {self.ranking}")
        if self.weights == "none":
            raise InputError("weights must be shipped, cross_validate or a file, got none")
        self.needs = frozenset({"given references"})
        if not self.single:
            self.needs |= {"pairs" if self.all_pairs else "pairs if few"}
        if self.confidence:
            self.needs |= {"pae"}
        if self.interface_weights in ("cross_validate", "none"):
            raise InputError(f"interface_weights must be shipped or a file, got {self.interface_weights}")
        self._interface_method = InterfaceQuality(self.interface_weights, self.single, self.confidence)
        if self.weights not in WEIGHTS_MODES and (bundle := load_weights(self)) and not bundle.settings:
            from harness.methods.features.distance import DistanceFeatures
            from harness.methods.features.potentials import Potentials

            # Weights of format 1 read these too.
            self.features = {"A": DistanceFeatures(), "B": Potentials(), **self.features}
        elif "F" in self.features and self.features["F"] is None:
            raise InputError("features.F is required, got null")

    def version(self) -> str:
        return compute_cache_key(get_weights_path(self._interface_method))

    def find_unsupported_reason(self, models: MatchedModels) -> str | None:
        if "pairs" in self.needs and not needs_all_pairs(self.needs, len(models.structures)):
            maximum = limits.PAIRED_MODELS.maximum
            return f"all_pairs=true takes at most {maximum:,} models, got {len(models.structures):,}"
        return super().find_unsupported_reason(models)

    def get_training_settings(self) -> object:
        return self.get_fitted_settings()

    def get_fitted_settings(self) -> dict[str, Any]:
        hyperparameters = {name: getattr(self, name) for name in ("decay", "epochs", "ranking", "temperature")}
        return super().get_fitted_settings() | hyperparameters | {"hidden": list(self.hidden)}

    def digest(self, example: Example) -> training.Digest:
        return training.Digest.from_example(example)

    def fit(self, digests: Iterable[training.Digest]) -> Weights:
        digests = list(digests)
        weights: Weights = {"network": training.fit_network(digests, self.hidden, self.decay, self.epochs)}
        cases, settings = training.build_cases(digests, weights["network"]), (self.ranking, self.temperature)
        weights |= {truth: training.fit_scores(cases, truth, *settings) for truth in TRUTHS}
        residue_weights = {
            name: training.fit_residues(cases, weights["gdt_ts"], name, *settings) for name in steps.RESIDUE_OUTPUTS
        }
        return weights | {"of residues": residue_weights}

    def predict_with(self, pool: Pool, weights: Weights | None) -> Estimates:
        if not weights:
            raise InputError("there are no weights, and no other labelled target to fit them on")
        predict = partial(self._predict_distinct, weights=weights)
        if not pool.layout.is_assembly or is_format_1(weights):
            return predict_on_distinct_models(pool, predict)
        docking = run_method(self._interface_method, pool, load_weights(self._interface_method))
        estimates = predict_on_distinct_models(replace(pool, features={**pool.features, **docking.extras}), predict)
        return replace(estimates, interfaces=docking.interfaces, basis=f"{estimates.basis}; DockQ from {docking.basis}")

    def _predict_distinct(self, pool: Pool, weights: Weights) -> Estimates:
        if is_format_1(weights):
            temperature = Format1Predictor.temperature if self.temperature == _DEFAULT_TEMPERATURE else self.temperature
            return Format1Predictor(apply_network, self.estimates, temperature).predict_with(pool, weights)
        weights = migrate_format_2(weights)
        if not any(chain.polymer == "protein" for chain in pool.layout.chains):
            raise InputError("qdistance_plus needs a protein chain; consensus and confidence assess nucleic acids")
        predictions = ResiduePredictions.from_signals(
            ModelSignals.from_pool(pool, with_confidence=self.confidence), weights["network"]
        )
        # No later step reads the network's inputs, which are a large pool's largest array after its coordinates.
        predictions = replace(predictions, signals=replace(predictions.signals, inputs=np.empty(0)))
        if pool.layout.is_assembly:
            return self._predict_assembly(pool, predictions, weights)

        single_model_scores = {
            truth: steps.compute_single_model_scores(predictions, truth, weights[truth])
            for truth in {"gdt_ts", self.estimates}
        }
        if len(pool.sequence) < _MIN_TRAINING_LENGTH:
            # A peptide has no core to assess, and any superposition fits about nine residues.
            min_score = predictions.signals.coverage * min(0.6, 9 / len(pool.sequence))
            single_model_scores = {
                truth: min_score + (1 - min_score) * score for truth, score in single_model_scores.items()
            }
        similarities = None
        if pool.pairs and len(pool.names) > 1:
            get_column = partial(pool.pairs.get_column, "gdt_ts")
            similarities = self._compare_models(get_column, pool.pairs.coverage, single_model_scores["gdt_ts"])
        multi_model_results = {
            truth: self._apply_agreement(predictions, single_model_scores[truth], similarities, weights[truth])
            for truth in single_model_scores
        }
        distance, lddt = _estimate_residues(pool, predictions, weights, *multi_model_results["gdt_ts"])
        score, agreement = multi_model_results[self.estimates]
        scored_pool = ScoredPool(predictions, single_model_scores[self.estimates], score, agreement)
        extras = predict_score_bounds(scored_pool, weights[self.estimates])
        return Estimates(score, distance, lddt, _describe_basis(pool, predictions, agreement), extras=extras)

    def _compare_models(self, get_column: ColumnFunction, coverage: np.ndarray, score: np.ndarray) -> Similarities:
        if needs_all_pairs(self.needs, len(score)):
            return Similarities.from_matrix(np.column_stack(list(map(get_column, range(len(score))))))

        def weigh_models(similarities: Similarities | None) -> np.ndarray:
            if similarities is None:
                return steps.compute_reference_weights(score, self.temperature)
            return Agreement.from_scores(score, similarities, self.temperature).reference_weights

        return sample_similarities(get_column, coverage, score, weigh_models)

    def _apply_agreement(
        self,
        predictions: ResiduePredictions,
        score: np.ndarray,
        similarities: Similarities | None,
        step_weights: Weights,
    ) -> tuple[np.ndarray, Agreement | None]:
        if similarities is None:
            return score, None
        agreement = Agreement.from_scores(score, similarities, self.temperature)
        return steps.compute_multi_model_scores(predictions, score, agreement, step_weights), agreement

    def _predict_assembly(self, pool: Pool, predictions: ResiduePredictions, weights: Weights) -> Estimates:
        chain_scores = steps.compute_single_model_scores(predictions, "gdt_ts", weights["gdt_ts"])
        # No training pool of assemblies is large, so they keep the fitted step alone.
        step_weights = {name: value for name, value in weights["gdt_ts"].items() if name != steps.LARGE_POOL_KEY}
        _, lddt = _estimate_residues(pool, predictions, weights, chain_scores, None)
        dockq_columns = {name: pool.features[name] for name in DOCKQ_COLUMNS}
        interface_score = dockq_columns["dockq_estimate"]
        score, agreement = assemblies.estimate_fold_scores(pool, chain_scores, interface_score), None
        if pool.pairs and len(pool.names) > 1:
            # pLDDT says little about docking, and the single-model score already includes it.
            without_plddt = replace(predictions, plddt_weight=0 * predictions.plddt_weight)
            similarities = self._compare_models(*assemblies.build_ordered_similarity(pool, lddt), score)
            score, agreement = self._apply_agreement(without_plddt, score, similarities, step_weights)
        distance, lddt = _estimate_residues(pool, predictions, weights, chain_scores, agreement)
        score, truth = (
            (score, "tm_score") if self.estimates == "gdt_ts" else (np.nansum(lddt, axis=1) / lddt.shape[1], "lddt")
        )
        basis = _describe_basis(pool, predictions, agreement)
        return Estimates(
            score, distance, lddt, basis, extras=dockq_columns, interface_score=interface_score, truth=truth
        )


def _estimate_residues(
    pool: Pool, predictions: ResiduePredictions, weights: Weights, score: np.ndarray, agreement: Agreement | None
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the (N, L) error in Å and the (N, L) lDDT."""
    distances: Iterable[np.ndarray] = ()
    lddts: Iterable[np.ndarray] = ()
    reference_weights, size_factor = np.empty(0), 0.0
    if pool.references is not None:
        distances = (references.compute_reference_distances(pool, reference) for reference in pool.references)
        lddts = (references.compute_residue_lddt(pool, reference) for reference in pool.references)
        reference_weights = np.ones(len(pool.references))
    elif agreement:
        top_indices = np.argsort(-agreement.reference_weights, kind="stable")[:_MAX_REFERENCE_COUNT].tolist()
        distances = references.iter_pool_distances(pool, top_indices)
        lddts = references.iter_pool_cb_lddts(pool, top_indices)
        reference_weights, size_factor = agreement.reference_weights[top_indices], agreement.size_factor
    comparisons = {"s_score": (compute_s_score(values, D0) for values in distances), "lddt": lddts}
    logit_gain, outputs = (
        compute_logit(score) - compute_logit(steps.compute_mean_output(predictions.outputs, predictions)),
        [],
    )
    for output, column in steps.RESIDUE_OUTPUTS.items():
        step_weights, values = weights["of residues"][output], predictions.outputs[..., column]
        # The network has no output for a nucleotide, which therefore starts from its model's mean.
        values = np.where(np.isnan(values) & pool.present, compute_row_means(values)[:, None], values)
        reference_mean = np.broadcast_to(
            references.compute_weighted_mean(comparisons[output], reference_weights), values.shape
        )
        values = steps.REFERENCE_STEP.apply(
            step_weights["references"],
            values,
            steps.compute_reference_terms(values, reference_mean, logit_gain, size_factor),
        )
        outputs.append(
            steps.CONFIDENCE_STEP.apply(
                step_weights["confidence"], values, steps.compute_confidence_terms(predictions, values, output)
            )
        )
    return invert_s_score(steps.clip_softly(outputs[0]).clip(*_S_SCORE_RANGE), D0), steps.clip_softly(outputs[1])


def _describe_basis(pool: Pool, predictions: ResiduePredictions, agreement: Agreement | None) -> str:
    signals = predictions.signals
    input_usage = {
        "geometry": True,
        "predicted distances": signals.has_distances,
        "predicted contacts": not signals.has_distances
        and np.isfinite(signals.model_features["likely_contacts"]).any(),
        "own confidence": (predictions.plddt_weight + predictions.error_weight > 0.5).any(),
        "agreement among the models": agreement is not None,
        "given references": pool.references is not None,
    }
    basis = ", ".join(name for name, is_used in input_usage.items() if is_used)
    if len(pool.sequence) < _MIN_TRAINING_LENGTH:
        basis += "; the target is shorter than the training chains"
    return basis
