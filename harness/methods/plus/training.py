"""Fitting of the network, and then of each step on the outputs of the previous ones."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.geometry import references
from harness.methods.base import Example
from harness.methods.duplicates import select_distinct_models
from harness.methods.plus import network, steps
from harness.methods.plus.intervals import ScoredPool, fit_score_intervals
from harness.methods.plus.network import D0, LDDT, S_SCORE
from harness.methods.plus.signals import ModelSignals, ResiduePredictions
from harness.methods.plus.similarity import Similarities
from harness.methods.plus.steps import Agreement
from harness.pretrained.learning.networks import Network
from harness.pretrained.learning.refinement import RankingGroup, compute_logit
from harness.protein.confidence import compute_s_score

_RESIDUE_SAMPLE_SIZE, _MODEL_SAMPLE_SIZE, _MAX_NETWORK_ROW_COUNT = 96, 8, 100_000
_LARGE_POOL_SIZE = 30


@dataclass(frozen=True)
class Digest:
    """The training data of one target."""

    signals: ModelSignals
    residue_labels: np.ndarray  # (N, R, 3)
    labels: Mapping[str, np.ndarray]
    source: str
    similarity: np.ndarray | None
    sampled_models: np.ndarray  # indices of the models that the per-residue steps are fitted on
    comparisons: dict[str, np.ndarray]  # by output, (N references, sampled, R)

    @classmethod
    def from_example(cls, example: Example) -> Digest:
        """Extract the distinct models of `example`, at a sample of R residues."""
        pool = example.pool
        if not example.residue_labels or not pool.layout.is_protein_monomer:
            raise InputError("training qdistance_plus needs the coordinates and natives of single protein chains")
        pool, indices = select_distinct_models(pool)
        labels = {name: values[indices] for name, values in example.labels.items()}
        residues = _sample_evenly(len(pool.sequence), _RESIDUE_SAMPLE_SIZE)
        models = _sample_evenly(len(pool.names), _MODEL_SAMPLE_SIZE)
        sample = np.ix_(indices, residues)
        residue_labels = network.build_labels(*(example.residue_labels[name][sample] for name in ("distance", "lddt")))
        similarity, comparisons = None, {}
        if pool.pairs and len(pool.names) > 1:
            similarity = pool.pairs.matrix("gdt_ts")
            all_indices = range(len(pool.names))
            sample_indices = np.ix_(models, residues)
            comparisons["s_score"] = np.array(
                [
                    compute_s_score(values[sample_indices], D0)
                    for values in references.iter_pool_distances(pool, all_indices)
                ]
            )
            comparisons["lddt"] = np.array(
                [values[sample_indices] for values in references.iter_pool_cb_lddts(pool, all_indices)]
            )
        signals = ModelSignals.from_pool(pool, residues)
        return cls(signals, residue_labels, labels, example.source, similarity, models, comparisons)


def _sample_evenly(count: int, sample_size: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, sample_size).astype(int))


@dataclass(frozen=True)
class Case:
    """A training target with all its signals, or with some masked."""

    digest: Digest
    predictions: ResiduePredictions
    weight: float


def compute_target_weights(digests: Sequence[Digest]) -> np.ndarray:
    """Weight each source by the square root of its target count, so that no one kind of model dominates."""
    counts = Counter(digest.source for digest in digests)
    return np.array([counts[digest.source] ** -0.5 for digest in digests])


def fit_network(digests: Sequence[Digest], hidden: Sequence[int], decay: float, epochs: int) -> Network:
    """Fit the per-residue network on a weighted sample of the labelled residues."""
    rng, weights, inputs, residue_labels = np.random.default_rng(0), compute_target_weights(digests), [], []
    row_count = min(_MAX_NETWORK_ROW_COUNT, sum(digest.residue_labels[..., 0].size for digest in digests))
    for digest, weight in zip(digests, weights / weights.sum(), strict=True):
        is_labelled = np.isfinite(digest.residue_labels[..., S_SCORE] + digest.signals.inputs[..., 0])
        if len(labelled_indices := np.argwhere(is_labelled)):
            rows = tuple(rng.choice(labelled_indices, int(weight * row_count) + 1).T)
            inputs.append(digest.signals.inputs[rows])
            residue_labels.append(digest.residue_labels[rows])
    all_labels = np.concatenate(residue_labels)
    # A native of CA atoms gives no all-atom lDDT. It is imputed, so that the distance labels remain usable.
    all_labels[:, LDDT] = np.where(np.isnan(all_labels[:, LDDT]), 0.9 * all_labels[:, S_SCORE], all_labels[:, LDDT])
    return network.fit_residue_network(np.concatenate(inputs), all_labels, hidden, decay, epochs)


def build_cases(digests: Sequence[Digest], network_weights: Network) -> list[Case]:
    """Build a case per target, and for one with predicted distances also a case without and one with contacts only."""
    cases = []
    for digest, weight in zip(digests, compute_target_weights(digests), strict=True):
        signals = digest.signals
        variants = [
            signals,
            *([signals.mask_distances(), signals.mask_distances(True)] if signals.has_distances else []),
        ]
        cases += [
            Case(digest, ResiduePredictions.from_signals(variant, network_weights), weight / len(variants))
            for variant in variants
        ]
    return cases


def _iter_subsets(truth: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the indices of all models. Large pools are rare, so for those add random, worse and better subsets."""
    yield np.arange(len(truth))
    if len(truth) > _LARGE_POOL_SIZE:
        rng, order = np.random.default_rng(len(truth)), np.argsort(truth)
        yield from (rng.permutation(len(truth))[:size] for size in (5, 20, 60))
        yield from np.split(order, [int(0.6 * len(truth))])


def fit_scores(cases: Sequence[Case], truth: str, ranking: float, temperature: float) -> dict[str, Any]:
    """Fit the single-model steps, the multi-model step and the intervals for the global score `truth`."""
    coefficients: dict[str, Any] = {}
    for name, (step, compute_terms) in steps.SINGLE_MODEL_STEPS.items():
        starts = (steps.compute_single_model_scores(case.predictions, truth, coefficients) for case in cases)
        groups = [
            RankingGroup(start, compute_terms(case.predictions, start), case.digest.labels[truth], case.weight)
            for case, start in zip(cases, starts, strict=True)
        ]
        coefficients[name] = step.fit(groups, ranking / 2)

    pools, samples = [], []
    for case in cases:
        score = steps.compute_single_model_scores(case.predictions, truth, coefficients)
        labels = case.digest.labels[truth]
        similarity = case.digest.similarity
        samples.append((ScoredPool(case.predictions, score, score, None), labels, case.weight))
        if similarity is None:
            continue
        for subset in (subsets := list(_iter_subsets(labels))):
            agreement = Agreement.from_scores(
                score[subset], Similarities.from_matrix(similarity[np.ix_(subset, subset)]), temperature
            )
            weight = case.weight / len(subsets) * min(len(score), 10) ** 0.5
            pools.append(
                (
                    case,
                    agreement,
                    RankingGroup(score[subset], agreement.terms, labels[subset], weight),
                    len(subset) == len(score),
                )
            )
    coefficients["together"] = steps.MULTI_MODEL_STEP.fit([group for *_, group, _ in pools], ranking)
    if truth == "gdt_ts":
        coefficients[steps.LARGE_POOL_KEY] = [steps.LARGE_POOL_WEIGHT]
    for case, agreement, group, is_full_pool in pools:
        if is_full_pool:
            score = steps.compute_multi_model_scores(case.predictions, group.baseline, agreement, coefficients)
            samples.append((ScoredPool(case.predictions, group.baseline, score, agreement), group.truth, case.weight))
    return coefficients | fit_score_intervals(samples)


def fit_residues(
    cases: Sequence[Case], score_coefficients: Mapping[str, Any], output: str, ranking: float, temperature: float
) -> dict[str, Any]:
    """Fit the per-residue steps for `output`. Each model is a group twice: with its pool and without."""
    column, samples = steps.RESIDUE_OUTPUTS[output], []
    for case in cases:
        digest, predictions = case.digest, case.predictions
        start = predictions.outputs[..., column]
        score = steps.compute_single_model_scores(predictions, "gdt_ts", score_coefficients)
        variants = [(score, np.full(start.shape, np.nan), 0.0)]
        if digest.similarity is not None:
            agreement = Agreement.from_scores(score, Similarities.from_matrix(digest.similarity), temperature)
            reference_mean = np.full(start.shape, np.nan)
            reference_mean[digest.sampled_models] = references.compute_weighted_mean(
                digest.comparisons[output], agreement.reference_weights
            )
            variants.append(
                (
                    steps.compute_multi_model_scores(predictions, score, agreement, score_coefficients),
                    reference_mean,
                    agreement.size_factor,
                )
            )
        for global_score, reference_mean, size_factor in variants:
            logit_gain = compute_logit(global_score) - compute_logit(
                steps.compute_mean_output(predictions.outputs, predictions)
            )
            samples.append((case, start, steps.compute_reference_terms(start, reference_mean, logit_gain, size_factor)))

    def iter_groups(case: Case, start: np.ndarray, terms: np.ndarray) -> Iterator[RankingGroup]:
        sampled_models, residue_labels = case.digest.sampled_models, case.digest.residue_labels[..., column]
        return (
            RankingGroup(
                start[model, ::3], terms[model, ::3], residue_labels[model, ::3], case.weight / len(sampled_models)
            )
            for model in sampled_models
        )

    reference_coefficients = steps.REFERENCE_STEP.fit(
        [group for sample in samples for group in iter_groups(*sample)], ranking / 2
    )
    refined = (
        (case, steps.REFERENCE_STEP.apply(reference_coefficients, start, terms)) for case, start, terms in samples
    )
    confidence_groups = (
        iter_groups(case, start, steps.compute_confidence_terms(case.predictions, start, output))
        for case, start in refined
    )
    return {
        "references": reference_coefficients,
        "confidence": steps.CONFIDENCE_STEP.fit(
            [group for groups in confidence_groups for group in groups], ranking / 2
        ),
    }
