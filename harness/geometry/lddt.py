"""The local distance difference test (Mariani et al., 2013)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.geometry.lddt_kernels import TOLERANCES, count_passed, count_passed_single, count_tests
from harness.geometry.neighbours import Tiles, find_neighbour_tiles, find_neighbours
from harness.geometry.simd import WIDTH
from harness.parallel import run_in_parallel
from harness.protein.chemistry import CA, SWAPPED_SLOT, encode_sequence

RADIUS = 15.0
_MAX_SEQUENTIAL_MODELS = 8
"""Up to this many models are scored sequentially, which avoids listing the native's pairs."""


@dataclass(frozen=True)
class DistanceTestCounts:
    """Counts of passed and total distance tests, by group (such as residue). A fraction is NaN if the total is 0."""

    passed: np.ndarray  # (N, groups)
    total: np.ndarray  # (groups,)

    @property
    def fractions(self) -> np.ndarray:
        return self.passed / np.where(self.total > 0, self.total, np.nan)

    @property
    def global_fraction(self) -> np.ndarray:
        return self.passed.sum(axis=1) / (self.total.sum() or np.nan)

    def sum_by_group(self, groups: np.ndarray, group_count: int) -> DistanceTestCounts:
        """Sum the counts into `group_count` new groups. `groups` has the new index of each group, or -1 to drop it."""
        passed = np.zeros((group_count + 1, len(self.passed)))
        np.add.at(passed, groups, self.passed.T)
        return DistanceTestCounts(passed[:group_count].T, np.bincount(groups + 1, self.total, group_count + 1)[1:])


@dataclass(frozen=True)
class Lddt:
    """The distance test counts of N models."""

    by_residue: DistanceTestCounts
    between_chains: DistanceTestCounts  # by residue, counting only its pairs with chains on other sides
    by_chain_pair: DistanceTestCounts
    chain_pairs: np.ndarray  # (pairs, 2)

    @property
    def score(self) -> np.ndarray:
        """(N,)"""
        return self.by_residue.global_fraction

    @property
    def per_residue(self) -> np.ndarray:
        """(N, L)"""
        return self.by_residue.fractions

    def sum_within_chains(self, chains: np.ndarray) -> DistanceTestCounts:
        """Sum the counts by chain, excluding inter-chain pairs. `chains` has the (L,) chain index of each residue."""
        all_pairs = self.by_residue.sum_by_group(chains, chains[-1] + 1)
        first, second = (
            self.by_chain_pair.sum_by_group(chain_indices, chains[-1] + 1) for chain_indices in self.chain_pairs.T
        )
        return DistanceTestCounts(
            all_pairs.passed - first.passed - second.passed, all_pairs.total - first.total - second.total
        )


class LddtReference:
    """A native's atom pairs, listed once to score any number of models."""

    def __init__(
        self,
        sequence: str,
        native: np.ndarray,
        ca_only: bool = False,
        chains: np.ndarray | None = None,
        is_interface: np.ndarray | None = None,
    ) -> None:
        """`native` is (L, slots, 3) in Å, with NaN for absent atoms. `chains` has each residue's chain index.

        `is_interface` is a (chains, chains) mask of the chain pairs that count in `Lddt.between_chains`.
        """
        self._length, width = native.shape[:2]
        present = np.isfinite(native[..., 0])
        if ca_only:
            present &= np.arange(width) == CA
        residues, slots = np.nonzero(present)
        swapped = SWAPPED_SLOT[encode_sequence(sequence)[residues], slots]
        # Sort the ambiguously named atoms first, so that their pairs with all other atoms end their rows.
        order = np.argsort(swapped == slots, kind="stable")
        self._residues = residues[order]
        self._atoms = (residues * width + slots)[order]
        self._swapped_atoms = (residues * width + swapped)[order][: (swapped != slots).sum()]
        self._points = native.reshape(-1, 3)[self._atoms]
        self._chains = np.zeros(self._length, np.int64) if chains is None else chains
        self._is_interface = np.ones((self._chains[-1] + 1,) * 2, bool) if is_interface is None else is_interface

    @cached_property
    def _tiles(self) -> Tiles:
        return find_neighbour_tiles(self._points, self._residues, RADIUS)

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        # Not derived from `_tiles`, which would then stay in memory together with the list.
        return find_neighbours(self._points, self._residues, RADIUS)

    @cached_property
    def _tests_by_residue(self) -> np.ndarray:
        return len(TOLERANCES) * np.bincount(self._residues, self._tiles.counts, self._length)

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The result of `count_tests`, with its pair counts converted to test counts."""
        pair_counts, interchain_pairs, chain_pairs = count_tests(
            self._residues, self._chains, self._is_interface, *self._pairs[:2]
        )
        return len(TOLERANCES) * pair_counts, interchain_pairs, chain_pairs

    def score_models(self, models: np.ndarray) -> Lddt:
        """Score (N, L, slots, 3) `models` in Å. An atom that a model lacks fails all its tests."""
        return self.score_with_pruned(models, None)[0]

    def score_with_pruned(self, models: np.ndarray, pruned: np.ndarray | None) -> tuple[Lddt, Lddt]:
        """Score `models`, and `pruned`, a copy with some atoms removed. Unchanged models are scored once."""
        if len(models) <= _MAX_SEQUENTIAL_MODELS and len(self._is_interface) == 1:
            count_passed_tests, chain_pairs = self._count_passed_sequentially, np.empty((0, 2), int)
            tests = np.concatenate([self._tests_by_residue, np.zeros(self._length)])
        else:
            count_passed_tests, (tests, _, chain_pairs) = self._count_passed_in_batches, self._groups
        passed = pruned_passed = count_passed_tests(models)
        if (
            pruned is not None
            and (is_changed := (np.isnan(pruned[..., 0]) > np.isnan(models[..., 0])).any((1, 2))).any()
        ):
            pruned_passed = passed.copy()
            pruned_passed[is_changed] = count_passed_tests(pruned[is_changed])

        def build_result(passed: np.ndarray) -> Lddt:
            slices = slice(self._length), slice(self._length, 2 * self._length), slice(2 * self._length, None)
            by_residue, between_chains, by_chain_pair = (
                DistanceTestCounts(passed[:, columns], tests[columns]) for columns in slices
            )
            return Lddt(by_residue, between_chains, by_chain_pair, chain_pairs)

        return build_result(passed), build_result(pruned_passed)

    def compute_global_score(self, model: np.ndarray) -> float:
        """Compute only the global lDDT of one (L, slots, 3) model."""
        return float(self._count_passed_sequentially(model[None]).sum() / (self._tests_by_residue.sum() or np.nan))

    def _count_passed_sequentially(self, models: np.ndarray) -> np.ndarray:
        passed = np.zeros((len(models), 2 * self._length))
        for model, row in zip(_flatten_atoms(models), passed, strict=True):
            count_passed_single(
                model, self._atoms, self._swapped_atoms, self._residues, *self._tiles[:3], row[: self._length]
            )
        return passed

    def _count_passed_in_batches(self, models: np.ndarray) -> np.ndarray:
        atoms, (tests, interchain_pairs, _) = _flatten_atoms(models), self._groups
        passed = np.zeros((len(models), len(tests)))
        reference = self._atoms, self._swapped_atoms, self._residues, *self._pairs, interchain_pairs, self._length

        def process_chunk(start: int, stop: int) -> None:
            count_passed(atoms[start:stop], *reference, passed[start:stop])

        run_in_parallel(process_chunk, len(models), WIDTH, "lDDT")
        return passed


def _flatten_atoms(models: np.ndarray) -> np.ndarray:
    return np.require(models, np.float32, ["C", "W"]).reshape(len(models), -1, 3)
