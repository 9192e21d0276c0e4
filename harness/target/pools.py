"""Builds the `Pool` of a target."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness import limits
from harness.geometry.pairs import score_pairs_lazily
from harness.protein.chemistry import decode_sequence, encode_sequence
from harness.protein.confidence import (
    BFACTOR_UNITS,
    SELF_REPORTED_SCORES,
    BfactorUnits,
    compute_mean_plddt,
    get_declared_unit,
    resolve_bfactor_unit,
)
from harness.protein.distogram import Distogram
from harness.protein.pair_scores import PairScores
from harness.protein.placement import BY_SEQUENCE, MatchRules
from harness.protein.pool import Pool, Profile
from harness.target.inputs import FileInputProvider, InputProvider
from harness.target.models import MatchedModels

MAX_ALL_PAIRS_MODELS = 300
PAIR_NEEDS = frozenset({"pairs", "pairs if few", "duplicates"})
"""The needs that set `Pool.pairs`. With `duplicates`, a pair is compared only when its score is requested."""


@dataclass(frozen=True)
class TargetInputs:
    """Models and auxiliary inputs of one target. Excludes the native structure and labels."""

    name: str
    models: MatchedModels
    provider: InputProvider
    bfactor: BfactorUnits = "none"
    rules: MatchRules = BY_SEQUENCE
    domain: np.ndarray | None = None  # the residue indices to assess, for a target that is part of its sequence
    file_provider: FileInputProvider | None = None  # for a model that is assessed separately, on its own residues
    load_pae: Callable[[str], np.ndarray | None] | None = None  # by model, instead of the provider's

    @cached_property
    def base_pool(self) -> Pool:
        """The pool without its optional parts, which all methods and feature groups share."""
        models, units = self.models, get_bfactor_units(self.models, self.bfactor)
        signs = {entry.name: entry.bfactor_sign for entry in models.entries}
        bfactors = self.crop_to_domain(models.bfactors, 1)
        return Pool(
            target=self.name,
            sequence=decode_sequence(self.crop_to_domain(encode_sequence(models.sequence), 0)),
            names=tuple(models.structures),
            coordinates=self.crop_to_domain(models.coordinates, 1),
            bfactors=bfactors,
            bfactor_units=units,
            confidence=collect_self_reported_scores(models, bfactors, units),
            pair_confidence=collect_pair_scores(models),
            has_known_predictor=tuple(signs[name] in BFACTOR_UNITS for name in models.structures),
            assembly=None if models.layout.is_protein_monomer else models.layout,
        )

    @cached_property
    def _lazy_pairs(self) -> PairScores:
        """The pool's duplicates, with pairwise scores on demand."""
        return score_pairs_lazily(self.base_pool.coordinates, self.base_pool.assembly)

    @cached_property
    def _all_pairs(self) -> PairScores | None:
        return self.provider.get_pairs(self.base_pool)

    def select_pairs(self, needs: Collection[str]) -> PairScores | None:
        """Select the pairwise scores that `needs` ask for: all pairs, pairs on demand, or None."""
        if needs_all_pairs(needs, len(self.base_pool.names)):
            return self._all_pairs
        return self._lazy_pairs if PAIR_NEEDS.intersection(needs) else None

    def get_pae(self, model: str) -> np.ndarray | None:
        """Return the predicted aligned error of `model` in Å, with shape (L, L) for the whole sequence."""
        return self.load_pae(model) if self.load_pae else self.provider.get_pae(self.models, model)

    def crop_to_domain(self, values: np.ndarray, *residue_axes: int) -> np.ndarray:
        """Return the domain's residues of `values`. The result is read-only, since methods share it."""
        if self.domain is not None:
            for axis in residue_axes:
                values = values.take(self.domain, axis=axis)
        values = values.view()
        values.flags.writeable = False
        return values


def get_bfactor_units(models: MatchedModels, declared: BfactorUnits) -> tuple[str, ...]:
    """Return the unit of each model's B-factors: the declared one, or else the one that its file shows."""
    signs = {entry.name: entry.bfactor_sign for entry in models.entries}
    structures = models.structures.items()
    return tuple(
        resolve_bfactor_unit(get_declared_unit(declared, name), signs[name], model.bfactors)
        for name, model in structures
    )


def collect_self_reported_scores(
    models: MatchedModels, bfactors: np.ndarray, units: Sequence[str]
) -> dict[str, np.ndarray]:
    """Collect each of `SELF_REPORTED_SCORES` as an array of shape (N,), with NaN where a model has none."""
    entries = {entry.name: entry.self_reported_scores for entry in models.entries}
    scores = {
        key: np.array([entries[name].get(key, np.nan) for name in models.structures]) for key in SELF_REPORTED_SCORES
    }
    return scores | {"plddt": np.array(list(map(compute_mean_plddt, bfactors, units, strict=True)))}


def collect_pair_scores(models: MatchedModels) -> dict[str, np.ndarray]:
    """Collect those of `PAIR_SCORES` that any model has, each as (N, chains, chains) along the layout."""
    entries, chain_count = {entry.name: entry for entry in models.entries}, len(models.layout.chains)
    matrices: dict[str, np.ndarray] = {}
    for index, (model, structure) in enumerate(models.structures.items()):
        chain_indices = {name: chain for chain, name in enumerate(structure.chains)}
        for name, scores in entries[model].pair_scores.items():
            if name not in matrices:
                matrices[name] = np.full((len(models.structures), chain_count, chain_count), np.nan, np.float32)
            for chain_ids, score in scores.items():
                if all(chain_id in chain_indices for chain_id in chain_ids):
                    pair = [chain_indices[chain_id] for chain_id in chain_ids]
                    matrices[name][index, pair, pair[::-1]] = score
    return matrices


def needs_references(needs: Collection[str], distinct_model_count: int) -> bool:
    """Check whether a method with these `needs` reads reference models in a pool of this size."""
    return "references" in needs or ("references if alone" in needs and distinct_model_count == 1)


def needs_all_pairs(needs: Collection[str], model_count: int) -> bool:
    """Check whether a method with these `needs` gets all pairs of a pool of this size compared in advance."""
    if "pairs" in needs:
        return model_count <= limits.PAIRED_MODELS.maximum
    return "pairs if few" in needs and model_count <= MAX_ALL_PAIRS_MODELS


def build_pool(inputs: TargetInputs, needs: Collection[str]) -> Pool:
    """Build the pool of a target, with the optional parts in `needs`, all cropped to the domain."""
    pool, provider, crop = inputs.base_pool, inputs.provider, inputs.crop_to_domain

    def load_pae(index: int) -> np.ndarray | None:
        errors = inputs.get_pae(pool.names[index]) if "pae" in needs else None
        return None if errors is None else crop(errors, 0, 1)

    distogram = provider.get_distogram() if "distogram" in needs else None
    profile = provider.get_profile() if "profile" in needs else Profile()
    pairs = inputs.select_pairs(needs)
    may_fold = needs_references(needs, pairs.distinct_count if pairs else len(pool.names))
    references = provider.get_supplied_references() if may_fold or "given references" in needs else None
    if may_fold and references is None:
        references = provider.get_folded_references()
    return replace(
        pool,
        confidence={name: scores.copy() for name, scores in pool.confidence.items()},
        pair_confidence={name: scores.copy() for name, scores in pool.pair_confidence.items()},
        pae=load_pae,
        distogram=distogram and Distogram(crop(distogram.probabilities, 0, 1), distogram.edges),
        profile=Profile(*(None if values is None else crop(values, 0) for values in (profile.states, profile.buried))),
        pairs=pairs,
        references=None if references is None else crop(references, 1),
    )
