"""The input and the output of a QA method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness.protein.chemistry import CA
from harness.protein.distogram import Distogram
from harness.protein.layout import Layout
from harness.protein.pair_scores import PairScores

BURIAL_THRESHOLD = 0.25
"""The relative solvent accessibility below which a residue is buried."""


@dataclass(frozen=True)
class Profile:
    """Secondary structure and burial, predicted from the sequence."""

    states: np.ndarray | None = None  # (L,) 0 coil, 1 helix, 2 strand
    buried: np.ndarray | None = None  # (L,) bool


@dataclass(frozen=True)
class Pool:
    """One target's models and what was predicted from its sequence. It holds no native and no label."""

    target: str
    sequence: str
    """The sequences of all chains, concatenated."""
    names: tuple[str, ...]
    coordinates: np.ndarray
    """(N, L, 14, 3) Å, or 23 slots with nucleotides; NaN where an atom is absent."""
    bfactors: np.ndarray
    """(N, L)."""
    bfactor_units: tuple[str, ...] = ()
    distogram: Distogram | None = None
    references: np.ndarray | None = None
    """(R, L, 14, 3): models from another source."""
    profile: Profile = Profile()
    pairs: PairScores | None = None
    features: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each (N,)."""
    assembly: Layout | None = None
    """The chains of the target, unless it is one protein chain."""
    confidence: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each (N,), or NaN: plddt (0 to 1), ptm, iptm, ranking_score, ipsae, pdockq, pdockq2, lis."""
    pae: Callable[[int], np.ndarray | None] = field(default=lambda model: None, repr=False)
    """Loads the (L, L) predicted aligned error in Å of the model at this index; None if it has none."""
    has_known_predictor: tuple[bool, ...] = ()
    """Whether each model is in a known program's output, so that its B-factors are known to be confidence."""
    pair_confidence: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each (N, chains, chains), or NaN: pair_iptm and pair_actifptm, if a predictor's files give them."""

    @cached_property
    def layout(self) -> Layout:
        return self.assembly or Layout.from_sequences([self.sequence])

    @cached_property
    def traces(self) -> np.ndarray:
        """(N, L, 3) CA atoms."""
        return np.array(self.coordinates[:, :, CA], order="C")

    @property
    def present(self) -> np.ndarray:
        """(N, L): the residues that each model has."""
        return np.isfinite(self.coordinates[:, :, CA, 0])

    def select_models(self, indices: Sequence[int] | np.ndarray) -> Pool:
        """Select the models at `indices`. The result has no `pairs`."""

        def select_values(values: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(values[index] for index in indices) if values else ()

        return replace(
            self,
            names=select_values(self.names),
            coordinates=self.coordinates[indices],
            bfactors=self.bfactors[indices],
            bfactor_units=select_values(self.bfactor_units),
            features={name: values[indices] for name, values in self.features.items()},
            pairs=None,
            has_known_predictor=select_values(self.has_known_predictor),
            confidence={name: values[indices] for name, values in self.confidence.items()},
            pair_confidence={name: values[indices] for name, values in self.pair_confidence.items()},
            pae=lambda model: self.pae(int(indices[model])),
        )


@dataclass(frozen=True)
class Estimates:
    """A method's predictions for N models of L residues. NaN means no estimate."""

    score: np.ndarray
    """(N,) 0 to 1."""
    distance: np.ndarray | None = None
    """(N, L) Å."""
    lddt: np.ndarray | None = None
    """(N, L) 0 to 1."""
    basis: str = ""
    """The inputs that the estimates are based on, where that varies between targets."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """Why a model has no estimate, by its name."""
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each (N,): score_low, score_high, `DOCKQ_COLUMNS`."""
    interface_score: np.ndarray | None = None
    """(N,) 0 to 1: how well the chains of an assembly are docked."""
    interface_confidence: np.ndarray | None = None
    """(N, L) 0 to 1; by default, what `lddt` or `distance` say."""
    truth: str | None = None
    """The true score that `score` predicts, where that is not the method's `estimates`."""
    interfaces: np.ndarray | None = None
    """(N,) objects: each model's `InterfaceEstimate` tuple."""

    def select_models(self, indices: Sequence[int] | np.ndarray) -> Estimates:
        """Select the estimates of the models at `indices`."""
        arrays: dict[str, Any] = {
            name: values[indices] for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }
        return replace(self, extras={name: values[indices] for name, values in self.extras.items()}, **arrays)
