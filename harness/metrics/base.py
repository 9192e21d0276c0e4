"""The plug-in interface of true scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.errors import InputError, check_choice
from harness.metrics.batch import ModelBatch

MODEL, CHAIN, INTERFACE, RESIDUE, LIGAND = LEVELS = "model", "chain", "interface", "residue", "ligand"
DISTANCE_RANGE = (0, math.inf)

type ScoreValues = Mapping[str, Mapping[str, np.ndarray]]
"""Arrays by level and score name. Each is (N,) for `model`, or (N, chains, interfaces, residues or ligands)."""


@dataclass(frozen=True)
class Score:
    """The declaration of one true score, which the commands, the store, the SQL and the report read."""

    name: str  # of its column
    title: str
    levels: Sequence[str] = (MODEL,)
    range: tuple[float, float] = (0, 1)
    lower_is_better: bool = False
    unit: str = ""
    needs_interface: bool = False  # undefined for a single chain
    is_headline: bool = True  # shown in the report's model lists and the predictors' leaderboard
    is_component: bool = False  # part of another score, so `compare` prints it per model only on request

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", (self.levels,) if isinstance(self.levels, str) else tuple(self.levels))
        for level in self.levels:
            check_choice("Score.levels", level, LEVELS)
        if not self.levels:
            raise InputError(f"Score.levels of {self.name} is empty; choose from {', '.join(LEVELS)}")
        if len(self.range) != 2 or not self.range[0] < self.range[1]:
            raise InputError(f"Score.range of {self.name} must be (minimum, maximum), got {self.range!r}")

    @property
    def needs_ligand(self) -> bool:
        """Whether it is defined only by ligands."""
        return LIGAND in self.levels and {*self.levels} <= {MODEL, LIGAND}

    @property
    def is_fraction(self) -> bool:
        """Whether it runs from 0 to 1."""
        return tuple(self.range) == (0, 1)


class Metric(ABC):
    """Declares true scores and computes them. Name a subclass as `_target_` in a YAML file: see docs/own-metrics.md."""

    scores: Sequence[Score] = ()

    @abstractmethod
    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Compute each declared score at each of its levels, with NaN where it is undefined.

        It may leave out a level that is not in `batch.levels`, a score that is not in `batch.requested_scores`, and
        for a single chain a score that needs an interface.
        """
