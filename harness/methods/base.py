"""Base classes of QA methods."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.methods.features.base import FeatureGroup
from harness.protein.pool import Estimates, Pool
from harness.target.models import MatchedModels

Weights = dict[str, Any]
"""Plain data, which may hold arrays and fitted scikit-learn estimators."""

TRUTHS = ("gdt_ts", "lddt")


class Method(ABC):
    """Base class of QA methods. Name a subclass as `_target_` in a YAML file; see docs/own-methods.md."""

    estimates: str | None = None
    """The true score that `Estimates.score` estimates, such as gdt_ts or dockq. None if it only ranks the models."""
    features: Mapping[str, FeatureGroup | None] = MappingProxyType({})
    """The feature groups to compute for `pool.features`."""
    needs: frozenset[str] = frozenset({"pairs", "distogram", "references", "profile", "pae"})
    """The optional parts of a `Pool` that it reads. The others are not computed."""
    assemblies: bool = False
    """Whether it can assess a target of several chains, or a nucleic acid. `pool.layout` then locates the chains."""
    monomers: bool = True
    """Whether it can assess a target of one chain. A method that scores only interfaces cannot."""
    single: bool = False
    """Whether it is a single-model method. Without a sequence file, it then gets only the residues of each model."""
    retry_failures: bool = True
    """Whether its failures may be transient, such as a timeout, so that the next run retries them."""

    @abstractmethod
    def predict(self, pool: Pool) -> Estimates:
        """Estimate the quality of each model. Raise `InputError` if the target cannot be assessed."""

    def version(self) -> str:
        """Return what changes its results besides its settings, its code, and the files that it names or opens."""
        return ""

    def find_unsupported_reason(self, models: MatchedModels) -> str | None:
        """Find why it cannot assess a target of these `models`. Returns None if it can."""
        layout = models.layout
        if not (layout.is_protein_monomer or self.assemblies):
            kind = f"has {len(layout.chains)} chains" if layout.is_assembly else "is a nucleic acid"
            return f"the method assesses single protein chains only, and this target {kind}"
        if not (layout.is_assembly or self.monomers):
            return "the method assesses interfaces only, and this target has one chain"
        return None

    @property
    def feature_groups(self) -> list[FeatureGroup]:
        return [group for group in self.features.values() if group]

    @property
    def all_needs(self) -> frozenset[str]:
        """Union of `needs` and the needs of its feature groups."""
        return self.needs.union(*(group.needs for group in self.feature_groups))


@dataclass(frozen=True)
class Example:
    """A training example: a pool with its true scores."""

    pool: Pool
    labels: Mapping[str, np.ndarray]  # every true score of a model, each (N,)
    residue_labels: Mapping[str, np.ndarray] = field(default_factory=dict)  # distance and lddt, each (N, L)
    source: str = ""  # its data set directory, if there are several
    interface_labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each (N, chains, chains) along `pool.layout`; NaN for two chains that stand for no interface of the native."""


class Learner(Method):
    """A trainable method. The pipeline fits its weights, and never applies them to a training target."""

    weights: str = "cross_validate"
    """cross_validate, shipped, none, or the path of a file from `harness train`."""
    fits_single_folds: bool = False
    """Whether one fold is enough to fit it. Such weights then serve a target with homologs in several folds."""

    @abstractmethod
    def digest(self, example: Example) -> Any:
        """Extract what `fit` needs from one target. The result is computed once and reused for every fold."""

    @abstractmethod
    def fit(self, digests: Iterable[Any]) -> Weights:
        """Fit weights on the digests of the training targets."""

    @abstractmethod
    def predict_with(self, pool: Pool, weights: Weights | None) -> Estimates:
        """Estimate the quality of each model with `weights`, which is None if none could be fitted."""

    def get_training_settings(self) -> object:
        """Return the settings, besides `features`, that affect the weights, or None if any may.

        The variants of a sweep that agree on them share one training run.
        """
        return None

    def get_fitted_settings(self) -> dict[str, Any]:
        """Return the settings that the weights are valid for. They are saved, and loading rejects any other value."""
        return {
            f"features.{name}.{setting}": value
            for name, group in self.features.items()
            for setting, value in (group.get_fitted_settings() if group else {}).items()
        }

    def compute_coefficients(self, weights: Weights) -> dict[str, tuple[str, float, float]]:
        """Compute each feature's group, coefficient and coefficient per standard deviation, for a linear method."""
        return {}

    def predict(self, pool: Pool) -> Estimates:
        return self.predict_with(pool, None)


def validate_estimates(estimates: Estimates, pool: Pool) -> Estimates:
    """Check the shapes of `estimates` against `pool`, and return them as float arrays with NaN for infinities."""
    if not isinstance(estimates, Estimates):
        raise InputError(f"predict must return Estimates, got {type(estimates).__name__}")
    expected_shapes = {
        **dict.fromkeys(["score", "interface_score"], (len(pool.names),)),
        **dict.fromkeys(["distance", "lddt", "interface_confidence"], pool.bfactors.shape),
    }
    arrays: dict[str, Any] = {}
    for name, expected_shape in expected_shapes.items():
        if (values := getattr(estimates, name)) is not None:
            values = np.asarray(values, float)
            if values.shape != expected_shape:
                raise InputError(f"Estimates.{name} has shape {values.shape}; expected {expected_shape}")
            arrays[name] = np.where(np.isfinite(values), values, np.nan)
    return replace(estimates, **arrays)
