"""`run_method`: a method's estimates for a pool, and for a whole target."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from harness.errors import InputError
from harness.geometry.interface_residues import find_interface_residues
from harness.io.entries import ModelEntry
from harness.methods.base import Learner, Method, validate_estimates
from harness.methods.features.base import FeatureGroup, Features
from harness.methods.weights import TrainingLeakageError, WeightsBundle, deserialize_estimators
from harness.protein.confidence import compute_s_score
from harness.protein.interface_estimates import reindex_chains
from harness.protein.pool import Estimates, Pool
from harness.target.models import match_models
from harness.target.pools import TargetInputs, build_pool


@dataclass(frozen=True)
class _PartialEstimates:
    """Estimates for some of a target's models."""

    names: Sequence[str]
    residue_indices: np.ndarray  # along the target, or -1: (models, residues), or (residues,) if the same for all
    estimates: Estimates


def run_method(method: Method, pool: Pool, bundle: WeightsBundle | None = None) -> Estimates:
    """Run `method` on a pool from `build_pool`. A learner gets the weights of `bundle` that held out the target."""
    if isinstance(method, Learner):
        weights, caveat = None, ""
        try:
            weights = bundle.select_weights(pool.target, pool.sequence) if bundle else None
        except TrainingLeakageError as error:
            # A leaderboard must not count such an estimate. For model selection it is still useful.
            if pool.target or not bundle:
                raise
            weights, caveat = bundle.weights, f"; {error}"
        estimates = validate_estimates(method.predict_with(pool, deserialize_estimators(method, weights)), pool)
        estimates = replace(estimates, basis=(estimates.basis + caveat).removeprefix("; "))
    else:
        estimates = validate_estimates(method.predict(pool), pool)
    return replace(estimates, interface_confidence=_compute_interface_confidence(estimates, pool))


def compute_features(inputs: TargetInputs, groups: Sequence[FeatureGroup]) -> Features:
    """Compute the features of `groups`, with the models that any of them failed on."""
    features = Features({}, {})
    for group in groups:
        pool = build_pool(inputs, group.needs)
        computed = group.compute(pool) if group.assemblies or not pool.assembly else {}
        features.update(computed)
        features.failures |= computed.failures if isinstance(computed, Features) else {}
    return features


def assess_target(
    method: Method,
    inputs: TargetInputs,
    bundle: WeightsBundle | None,
    features: Mapping[str, np.ndarray],
    skipped: Collection[str] = (),
) -> Estimates:
    """Run `method` on a target, and return estimates along its whole sequence. Raises `InputError` if it cannot.

    A single-model method assesses each model on that model's residues, and gives the `skipped` ones no estimate.
    """
    models = inputs.models
    if reason := method.find_unsupported_reason(models):
        raise InputError(reason)
    pool, names = replace(build_pool(inputs, method.needs), features=features), list(models.structures)
    groups = list(_group_by_residues(inputs, skipped)) if uses_model_residues(method, inputs) else []
    if not groups and not skipped and inputs.domain is None:
        return run_method(method, pool, bundle)

    residue_indices = np.arange(len(models.sequence)) if inputs.domain is None else inputs.domain
    parts = [_assess_on_model_residues(method, inputs, bundle, entries) for entries in groups]
    done = {*skipped, *(name for part in parts for name in part.names)}
    if remaining := [index for index, name in enumerate(names) if name not in done]:
        pool = pool.select_models(remaining) if done else pool
        parts.insert(0, _PartialEstimates(pool.names, residue_indices, run_method(method, pool, bundle)))
    return _merge_estimates(parts, names, len(models.sequence))


def uses_model_residues(method: Method, inputs: TargetInputs) -> bool:
    """Check whether each model is assessed on the residues that it has, and not along the inferred sequence.

    All models shape that sequence, and a single-model estimate must not depend on the other models.
    """
    if not (method.single and inputs.models.is_inferred and inputs.file_provider):
        return False
    return not inputs.file_provider.files.needs_full_layout(inputs.file_provider.predictor)


def build_failed_estimates(names: Sequence[str], error: InputError) -> Estimates:
    """Build the estimates of models that all failed with `error`."""
    return Estimates(np.full(len(names), np.nan), failures=dict.fromkeys(names, str(error)))


def _compute_interface_confidence(estimates: Estimates, pool: Pool) -> np.ndarray | None:
    """Return the confidence in each interface residue: the method's, or else the lDDT or S-score that it estimates."""
    s_scores = None if estimates.distance is None else compute_s_score(estimates.distance)
    sources = [values for values in (s_scores, estimates.lddt, estimates.interface_confidence) if values is not None]
    if not sources or not pool.layout.is_assembly:
        return None
    confidence = reduce(lambda fallback, values: np.where(np.isnan(values), fallback, values), sources)
    return np.where(find_interface_residues(pool.layout, pool.coordinates), confidence.clip(0, 1), np.nan)


def _group_by_residues(inputs: TargetInputs, skipped: Collection[str]) -> Iterator[list[ModelEntry]]:
    """Group the models whose residues differ from the inferred sequence's by the residues that they have."""
    models, groups = inputs.models, dict[tuple[str, ...], list[ModelEntry]]()
    expected = sorted(entity.sequence for entity in models.layout.chains)
    for entry in (entry for entry in models.entries if entry.name not in skipped):
        if entry.name in models.structures and sorted(chain.sequence for chain in entry.chains) != expected:
            groups.setdefault(tuple(chain.sequence for chain in entry.chains), []).append(entry)
    yield from groups.values()


def _assess_on_model_residues(
    method: Method, inputs: TargetInputs, bundle: WeightsBundle | None, entries: list[ModelEntry]
) -> _PartialEstimates:
    assert inputs.file_provider
    models = match_models(entries, None, inputs.rules)
    names = list(models.structures)
    indices = np.array(
        [inputs.models.structures[name].find_residue_indices(models.structures[name].ids) for name in names]
    )
    domain = None if inputs.domain is None else np.flatnonzero(np.isin(indices[0], inputs.domain))

    def load_pae(name: str) -> np.ndarray | None:
        pae, rows = inputs.get_pae(name), indices[names.index(name)]
        return None if pae is None else np.where(np.minimum.outer(rows, rows) < 0, np.nan, pae[np.ix_(rows, rows)])

    provider = replace(inputs.file_provider, layout=models.layout)
    subset = replace(inputs, models=models, provider=provider, domain=domain, file_provider=None, load_pae=load_pae)
    try:
        if domain is not None and not len(domain):
            raise InputError("it has no residue of the domain")
        estimates = assess_target(method, subset, bundle, compute_features(subset, method.feature_groups))
    except InputError as error:
        estimates = build_failed_estimates(names, error)
    if estimates.interfaces is not None:
        for index, name in enumerate(names):
            chains, target_chains = models.structures[name].chains, inputs.models.structures[name].chains
            estimates.interfaces[index] = tuple(reindex_chains(estimates.interfaces[index], chains, target_chains))
    return _PartialEstimates(names, indices, estimates)


def _merge_estimates(parts: Sequence[_PartialEstimates], names: Sequence[str], length: int) -> Estimates:
    model_indices = {name: index for index, name in enumerate(names)}
    per_model: dict[str, np.ndarray] = {}
    per_residue: dict[str, np.ndarray] = {}
    for part in parts:
        rows = np.array([model_indices[name] for name in part.names])
        scores = {"score": part.estimates.score, "interface_score": part.estimates.interface_score}
        if part.estimates.interfaces is not None:
            per_model.setdefault("interfaces", np.empty(len(names), object))[rows] = part.estimates.interfaces
        for name, values in {**{k: v for k, v in scores.items() if v is not None}, **part.estimates.extras}.items():
            fill_value = False if np.asarray(values).dtype == bool else np.nan
            per_model.setdefault(name, np.full(len(names), fill_value))[rows] = values
        for name in ("distance", "lddt", "interface_confidence"):
            if (values := getattr(part.estimates, name)) is not None:
                # Residues with the index -1 are written to an extra column, which is dropped.
                merged = per_residue.setdefault(name, np.full((len(names), length + 1), np.nan))
                merged[rows[:, None], part.residue_indices] = values
    return Estimates(
        per_model.pop("score"),
        basis=next((part.estimates.basis for part in parts if part.estimates.basis), ""),
        failures={name: reason for part in parts for name, reason in part.estimates.failures.items()},
        interface_score=per_model.pop("interface_score", None),
        interfaces=per_model.pop("interfaces", None),
        extras=per_model,
        truth=parts[0].estimates.truth,
        **{name: values[:, :-1] for name, values in per_residue.items()},
    )
