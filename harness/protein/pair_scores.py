"""The scores and superpositions of pairs of a pool's models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness import limits
from harness.progress import track_progress
from harness.protein.layout import Layout

IDENTITY_POSE = np.array([1, 0, 0, 0, 0, 0, 0], np.float32)
_MAX_CACHED_COLUMNS = 256


class PairValues(NamedTuple):
    """One value for each pair of a fixed and a moving model, normalised by the target's length."""

    gdt_ts: np.ndarray
    tm_score: np.ndarray
    poses: np.ndarray  # (pairs, 7): superposes the moving model onto the fixed one
    # Only for an assembly:
    qs_best: np.ndarray | None = None
    orders: np.ndarray | None = None  # (pairs, chains): the moving model's chain for each chain of the fixed one


class PairColumn(NamedTuple):
    """The superpositions of N models with one reference."""

    is_fixed: np.ndarray  # (N,): whether the model, and not the reference, is the fixed one
    poses: np.ndarray
    orders: np.ndarray | None


@dataclass(frozen=True)
class PairScores:
    """The comparisons between a pool's distinct models: either all of them, or computed on demand."""

    slots: np.ndarray  # (N,): duplicates share a slot, and the scores and poses of the first of them
    coverage: np.ndarray  # (N,): a model's score against itself
    triangle: PairValues | None = None  # the upper triangle over slots, row by row; the earlier slot is fixed
    compare_slots: Callable[[np.ndarray, np.ndarray], PairValues] | None = None  # fixed, moving; if no `triangle`
    _columns: dict[int, PairValues] = field(default_factory=dict, init=False, repr=False)

    @property
    def distinct_count(self) -> int:
        """The number of models that are not duplicates of an earlier one."""
        return int(self.slots.max()) + 1

    @cached_property
    def first_indices(self) -> np.ndarray:
        """(slots,): the index of each slot's first model."""
        return np.unique(self.slots, return_index=True)[1]

    def _find_column(self, reference: int) -> tuple[PairValues, np.ndarray, np.ndarray]:
        """Return values that include the pairs with `reference`, the models in other slots, and those pairs' rows."""
        slot = int(self.slots[reference])
        models = np.flatnonzero(self.slots != slot)
        other_slots = self.slots[models]
        if self.triangle:
            low, high = np.minimum(other_slots, slot), np.maximum(other_slots, slot)
            return self.triangle, models, low * (2 * self.distinct_count - low - 3) // 2 + high - 1
        if slot not in self._columns:
            assert self.compare_slots
            if len(self._columns) == _MAX_CACHED_COLUMNS:
                del self._columns[next(iter(self._columns))]
            moving = np.delete(np.arange(self.distinct_count), slot)
            self._columns[slot] = self.compare_slots(np.full(len(moving), slot), moving)
        return self._columns[slot], models, other_slots - (other_slots > slot)

    def get_superpositions(self, reference: int) -> PairColumn:
        """Return the superposition of each model with the model at index `reference`."""
        values, models, rows = self._find_column(reference)
        poses, orders = np.tile(IDENTITY_POSE, (len(self.slots), 1)), None
        poses[models] = values.poses[rows]
        if values.orders is not None:
            orders = np.tile(np.arange(values.orders.shape[1]), (len(self.slots), 1))
            orders[models] = values.orders[rows]
        return PairColumn((self.slots < self.slots[reference]) & bool(self.triangle), poses, orders)

    def get_chain_orders(self, reference: int) -> np.ndarray:
        """Return (N, chains): the chain of each model that maps to each chain of the model at index `reference`."""
        is_fixed, _, orders = self.get_superpositions(reference)
        assert orders is not None
        return np.where(is_fixed[:, None], orders.argsort(axis=1), orders)

    def get_column(self, score: str, reference: int) -> np.ndarray:
        """Return one (N,) column of `matrix`."""
        values, models, rows = self._find_column(reference)
        column = np.full(len(self.slots), 1 if score == "qs_best" else self.coverage[reference], np.float32)
        column[models] = getattr(values, score)[rows]
        return column

    def matrix(self, score: str, models: np.ndarray | None = None) -> np.ndarray:
        """Return the (N, N) matrix of `gdt_ts`, `tm_score` or `qs_best`, or its part for the indices `models`."""
        indices = np.arange(len(self.slots)) if models is None else models
        limits.PAIRED_MODELS.check_value(len(indices))
        if self.triangle:
            return np.array([self.get_column(score, index)[indices] for index in indices.tolist()])
        assert self.compare_slots
        slots, positions = np.unique(self.slots[indices], return_inverse=True)
        values = self.compare_slots(*slots[np.array(np.triu_indices(len(slots), 1))])
        return PairScores(positions, self.coverage[indices], values).matrix(score)

    def get_similarity_terms(self, score: str, reference: int, includes_self: bool = False) -> np.ndarray:
        """Return the (2, N) numerators and denominators that one reference adds to a mean similarity.

        A partial reference counts only for the fraction of the model that it covers. Otherwise fragments would cap a
        complete model's score at their length.
        """
        fractions = 1 if score == "qs_best" else compute_covered_fractions(self.coverage, [reference])[:, 0]
        terms = np.array(np.broadcast_arrays(self.get_column(score, reference), fractions), float)
        terms[:, reference] *= includes_self
        return terms

    def compute_mean_similarity(self, score: str) -> np.ndarray:
        """Compute (N,): each model's mean `score` against the others."""
        references = track_progress(range(len(self.slots)), f"mean {score}")
        return divide_terms(*sum((self.get_similarity_terms(score, index) for index in references), np.zeros((2, 1))))

    def compute_reference_similarity(self, score: str, references: Iterable[int], weights: np.ndarray) -> np.ndarray:
        """Compute (N,): each model's mean `score` against the R models at `references`, with (R,) `weights`."""
        terms = (self.get_similarity_terms(score, index, includes_self=True) for index in references)
        return divide_terms(*sum(map(np.multiply, terms, weights, strict=True), np.zeros((2, 1))))


def get_fold_score_name(layout: Layout) -> str:
    """Return the name of the true score that CASP compares global estimates with."""
    return "tm_score" if layout.is_assembly else "gdt_ts"


def compute_covered_fractions(coverage: np.ndarray, references: slice | list[int] = slice(None)) -> np.ndarray:
    """Compute (N, R) from (N,) coverages: the largest fraction of model i's residues that reference j can have."""
    is_smaller = coverage[references] < coverage[:, None]
    fractions = np.ones(is_smaller.shape, np.float32)
    return np.divide(coverage[references], coverage[:, None], out=fractions, where=is_smaller)


def divide_terms(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Divide (N,) sums of similarities by (N,) sums of covered fractions. The result is 0 where the latter is."""
    return np.divide(numerators, denominators, out=np.zeros(len(denominators)), where=denominators > 0)
