"""Pairwise comparison of models."""

from functools import cached_property

import numpy as np

from harness import limits
from harness.geometry.chain_mapping import ModelContacts, sort_chains_canonically
from harness.geometry.contacts import find_chain_contacts
from harness.geometry.duplicates import find_duplicates
from harness.geometry.interfaces import compute_qs_best
from harness.geometry.superposition import (
    FAST_ASSEMBLY_SEARCH,
    FAST_SEARCH,
    Pairing,
    ParametersByLength,
    compute_deviations,
    invert_poses,
    superpose_pairs,
)
from harness.progress import show_progress_bar
from harness.protein.chemistry import CA, encode_sequence, is_mostly_nucleic
from harness.protein.layout import Layout
from harness.protein.pair_scores import PairScores, PairValues
from harness.protein.pool import Pool

_BLOCK_RESIDUE_COUNT = 5_000_000
"""Pairs are compared in blocks of about this many residues, which bounds the temporary arrays."""


def score_pairs(coordinates: np.ndarray, layout: Layout | None = None) -> PairScores:
    """Score all pairs of (N, L, slots, 3) models in Å, normalised by L. Duplicates are superposed once."""
    limits.PAIRED_MODELS.check_value(len(coordinates))
    pairs = score_pairs_lazily(coordinates, layout)
    assert pairs.compare_slots
    return PairScores(pairs.slots, pairs.coverage, pairs.compare_slots(*np.triu_indices(pairs.distinct_count, 1)))


def score_pairs_lazily(coordinates: np.ndarray, layout: Layout | None = None) -> PairScores:
    """Find the duplicates among (N, L, slots, 3) models in Å. A pair is scored only when it is requested."""
    traces = np.ascontiguousarray(coordinates[:, :, CA])
    layout = layout or Layout.from_sequences(["X" * traces.shape[1]])
    unique_indices, slots = np.unique(find_duplicates(traces, layout), return_inverse=True)
    comparer = ModelComparer(coordinates, unique_indices, layout)
    return PairScores(slots, np.isfinite(traces[:, :, 0]).mean(axis=1), None, comparer.compare_pairs)


class ModelComparer:
    """Compares pairs of the models `coordinates[indices]`, each of which is prepared once."""

    def __init__(self, coordinates: np.ndarray, indices: np.ndarray, layout: Layout) -> None:
        self._coordinates, self._indices, self._layout = coordinates, indices, layout
        self._is_nucleic = is_mostly_nucleic(encode_sequence(layout.sequence))

    @cached_property
    def _sorted_chains(self) -> np.ndarray:
        """(models, chains): each model's chains in canonical order."""
        positions = np.argsort(self._layout.entity_of_chain, kind="stable")
        sorted_chains = np.tile(np.arange(len(positions), dtype=np.int32), (len(self._indices), 1))
        if self._layout.copy_counts.max() > 1:
            for row, index in zip(sorted_chains, self._indices, strict=True):
                row[positions] = _sort_chains(self._coordinates[index], self._layout)
        return sorted_chains

    @cached_property
    def _traces(self) -> np.ndarray:
        return self._coordinates[self._indices[:, None], self._layout.get_residue_permutation(self._sorted_chains), CA]

    @cached_property
    def _spreads(self) -> np.ndarray:
        """(models,): the squared radius of gyration in Å²."""
        return np.nanvar(self._traces, axis=1, dtype=float).sum(axis=1)

    @cached_property
    def _contacts(self) -> ModelContacts:
        layout = self._layout
        models = (
            self._coordinates[index, layout.get_residue_permutation(order)]
            for index, order in zip(self._indices, self._sorted_chains, strict=True)
        )
        return ModelContacts(
            [find_chain_contacts(layout.sequence, model, layout.starts, layout.entity_of_chain, 0) for model in models]
        )

    def compare_pairs(self, fixed: np.ndarray, moving: np.ndarray) -> PairValues:
        """Compare model `moving[k]` with model `fixed[k]`, for each k."""
        block_size, blocks = _BLOCK_RESIDUE_COUNT // len(self._layout.sequence), []
        with show_progress_bar("comparing pairs of models", len(fixed)) as advance_bar:
            for start in range(0, max(len(fixed), 1), block_size):
                rows = slice(start, start + block_size)
                blocks.append(self._compare_block(fixed[rows].astype(np.int32), moving[rows].astype(np.int32)))
                advance_bar(len(blocks[-1].poses))
        return PairValues(*(np.concatenate(parts) for parts in zip(*blocks, strict=True) if parts[0] is not None))

    def _compare_block(self, fixed: np.ndarray, moving: np.ndarray) -> PairValues:
        if not self._layout.is_assembly:
            return self._superpose(Pairing(fixed, moving), FAST_SEARCH)
        # The search follows the fixed model's chain order, so the geometry decides which model that is.
        is_swapped = self._spreads[fixed] > self._spreads[moving]
        first, second = np.where(is_swapped, moving, fixed), np.where(is_swapped, fixed, moving)
        orders, sums = self._contacts.map_pairs(first, second)
        values = self._superpose(Pairing(first, second, self._layout.starts, orders), FAST_ASSEMBLY_SEARCH)
        values.poses[is_swapped], orders[is_swapped] = (
            invert_poses(values.poses[is_swapped]),
            orders[is_swapped].argsort(),
        )
        file_orders, chains = np.empty_like(orders), self._sorted_chains
        np.put_along_axis(file_orders, chains[fixed], np.take_along_axis(chains[moving], orders, 1), 1)
        return values._replace(qs_best=np.nan_to_num(compute_qs_best(sums)).astype(np.float32), orders=file_orders)

    def _superpose(self, pairing: Pairing, search: ParametersByLength) -> PairValues:
        result = superpose_pairs(self._traces, pairing, len(self._layout.sequence), search, False, self._is_nucleic)
        return PairValues(result.gdt_ts.astype(np.float32), result.tm_score.astype(np.float32), result.poses)


def _sort_chains(model: np.ndarray, layout: Layout) -> list[int]:
    """Sort the chains of an (L, slots, 3) model by entity, in an order that no rigid motion or file order changes."""
    chains = [model[layout.get_residue_slice(chain)] for chain in range(len(layout.chains))]
    centroid = np.nanmean(model[:, CA], axis=0, dtype=float)
    inertias = [np.nansum((chain[:, CA] - centroid) ** 2) for chain in chains]
    order = sort_chains_canonically(layout.entity_of_chain, chains)
    return sorted(order, key=lambda chain: (layout.entity_of_chain[chain], inertias[chain]))


def compute_pair_deviations(pool: Pool, reference: int) -> np.ndarray:
    """Compute (N, L) CA distances in Å from every model to the model `reference`, under the pairwise superpositions.

    A duplicate has the distances of its slot's first model, in that model's chain order.
    """
    pairs, model_indices = pool.pairs, np.arange(len(pool.names))
    assert pairs
    is_fixed, poses, orders = pairs.get_superpositions(reference)
    fixed, moving = np.where(is_fixed, model_indices, reference), np.where(is_fixed, reference, model_indices)
    fixed, moving = pairs.first_indices[pairs.slots[fixed]], pairs.first_indices[pairs.slots[moving]]
    if orders is None:
        return compute_deviations(pool.traces, Pairing(fixed, moving), poses)
    return compute_deviations(pool.traces, Pairing(fixed, moving, pool.layout.starts, orders), poses, ~is_fixed)
