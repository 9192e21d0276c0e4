"""Runs a multi-model method on the distinct models of a pool, so that duplicates count once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from harness.geometry.duplicates import MAX_RMSD, Alignment, align_duplicate
from harness.geometry.pairs import ModelComparer
from harness.protein.pool import Estimates, Pool


def predict_on_distinct_models(pool: Pool, predict: Callable[[Pool], Estimates]) -> Estimates:
    """Call `predict` with one model of each group of duplicates, and give its estimates to the whole group."""
    if pool.pairs is None or pool.pairs.distinct_count == len(pool.names):
        return predict(pool)
    slots, alignments = pool.pairs.slots, _align_with_first_duplicates(pool)
    distinct = _select_aligned(pool, _select_representatives(pool), alignments)
    estimates = predict(distinct)
    failures = {
        name: estimates.failures[distinct.names[slot]]
        for name, slot in zip(pool.names, slots, strict=True)
        if distinct.names[slot] in estimates.failures
    }
    remark = f"{len(slots) - len(distinct.names)} duplicate model(s) not counted"
    estimates = replace(
        estimates.select_models(slots), failures=failures, basis=f"{estimates.basis}; {remark}".lstrip("; ")
    )
    inverse_orders = np.argsort([alignment.residue_order for alignment in alignments], axis=1)
    per_residue = {
        name: np.take_along_axis(values, inverse_orders, axis=1)
        for name in ("distance", "lddt", "interface_confidence")
        if (values := getattr(estimates, name)) is not None
    }
    return replace(estimates, **per_residue)  # type: ignore[arg-type]


def _select_representatives(pool: Pool) -> np.ndarray:
    """Select, for each slot of `pool.pairs`, the index of the most informative model.

    Confidence scores come first, then a known program, B-factors that vary, and the number of atoms.
    """
    assert pool.pairs
    score_counts = sum((np.isfinite(values) for values in pool.confidence.values()), np.zeros(len(pool.names), int))
    is_of_known_program = np.array(pool.has_known_predictor or [False] * len(pool.names))
    has_bfactors = np.fmax.reduce(pool.bfactors, axis=1) > np.fmin.reduce(pool.bfactors, axis=1)
    atom_counts = np.isfinite(pool.coordinates[..., 0]).sum(axis=(1, 2))
    # The sum breaks the remaining ties, so that the models' names do not.
    coordinate_sums = np.nansum(pool.traces, axis=(1, 2), dtype=float)
    order = np.lexsort((coordinate_sums, -atom_counts, ~has_bfactors, ~is_of_known_program, -score_counts))
    return order[np.unique(pool.pairs.slots[order], return_index=True)[1]]


def select_distinct_models(pool: Pool) -> tuple[Pool, np.ndarray]:
    """Return the pool without duplicates, and the indices that its models have in `pool`."""
    if pool.pairs is None or pool.pairs.distinct_count == len(pool.names):
        return pool, np.arange(len(pool.names))
    indices = _select_representatives(pool)
    return _select_aligned(pool, indices, _align_with_first_duplicates(pool)), indices


def _align_with_first_duplicates(pool: Pool) -> list[Alignment]:
    assert pool.pairs
    alignments = []
    for trace, first in zip(pool.traces, pool.pairs.first_indices[pool.pairs.slots], strict=True):
        # Both are within MAX_RMSD of the model that their group formed around.
        alignment = align_duplicate(pool.traces[first], trace, pool.layout, 2 * MAX_RMSD, np.inf)
        assert alignment
        alignments.append(alignment)
    return alignments


def _select_aligned(pool: Pool, indices: np.ndarray, alignments: list[Alignment]) -> Pool:
    """Select a model per slot, in the position and chain order of the slot's first, to which the pairs refer."""
    assert pool.pairs
    selected, orders = pool.select_models(indices), np.array([alignments[index].residue_order for index in indices])

    def reorder_residues(values: np.ndarray) -> np.ndarray:
        return values if values.ndim == 1 else np.take_along_axis(values, orders, axis=1)

    def load_pae(model: int) -> np.ndarray | None:
        pae = selected.pae(model)
        return None if pae is None else pae[np.ix_(orders[model], orders[model])]

    def reorder_chains(values: np.ndarray) -> np.ndarray:
        chains = pool.layout.chain_of_residue[orders[:, pool.layout.starts[:-1]]]
        return values[np.arange(len(values))[:, None, None], chains[:, :, None], chains[:, None]]

    for coordinates, index in zip(selected.coordinates, indices, strict=True):
        coordinates[:] = alignments[index].apply(coordinates)
    pairs = replace(pool.pairs, slots=np.arange(len(indices)), coverage=pool.pairs.coverage[indices])
    if not pairs.triangle:
        comparer = ModelComparer(selected.coordinates, pairs.slots, pool.layout)
        pairs = replace(pairs, compare_slots=comparer.compare_pairs)
    return replace(
        selected,
        bfactors=reorder_residues(selected.bfactors),
        features={name: reorder_residues(values) for name, values in selected.features.items()},
        pair_confidence={name: reorder_chains(values) for name, values in selected.pair_confidence.items()},
        pae=load_pae,
        pairs=pairs,
    )
