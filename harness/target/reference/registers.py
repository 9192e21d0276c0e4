"""The registers of a repeat: the equivalent ways to pair a model's chain with a native's, whatever their numbering."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from harness.geometry.contacts import ChainContacts, score_registers
from harness.geometry.rigid_mapping import compute_register_sums, select_registers
from harness.geometry.superposition import FAST_SEARCH, superpose_models
from harness.protein.chemistry import CA
from harness.protein.layout import Entity
from harness.protein.matching import Copy
from harness.protein.placement import find_repeat_shifts
from harness.target.reference.chains import Reference

type Registers = Mapping[tuple[int, int], np.ndarray]
"""By native and model chain index of one entity: (registers, model residues) positions in the entity, or -1."""

_MAX_COMBINATIONS = 4096
_MAX_SWEEPS = 5
_AGREEMENT_TIE = 1e-4


def find_registers(reference: Reference, copies: Sequence[Copy]) -> Registers:
    """List the registers of each native chain with each of the model's `copies`. Empty if no chain is ambiguous."""
    entities = reference.layout.entities
    native_placements = [_list_placements(copy, entities[copy.entity]) for copy in reference.copies]
    model_placements = {
        index: _list_placements(copy, entities[copy.entity]) for index, copy in enumerate(copies) if copy.entity >= 0
    }
    if all(len(placements) == 1 for placements in (*native_placements, *model_placements.values())):
        return {}
    indices_of_entity: dict[int, list[int]] = {}
    for index in model_placements:
        indices_of_entity.setdefault(copies[index].entity, []).append(index)
    registers = {}
    for native_index, (native, placements) in enumerate(zip(reference.copies, native_placements, strict=True)):
        native_trace = reference.trace[reference.layout.get_residue_slice(native_index)]
        for index in indices_of_entity.get(native.entity, ()):
            positions = _combine_placements(placements, model_placements[index], len(native_trace))
            registers[native_index, index] = _select_gaps(native_trace, copies[index], positions)
    return registers


def _select_gaps(native_trace: np.ndarray, copy: Copy, positions: np.ndarray) -> np.ndarray:
    """Keep the rows of `positions` that have the gaps of the one with the highest TM-score.

    Where an alignment's gaps lie is decided by the chain's own shape, not by the frame of the assembly.
    """
    gaps = [np.diff((row - np.arange(len(row)))[row >= 0]).tobytes() for row in positions]
    if len(set(gaps)) == 1:
        return positions
    traces = _scatter_traces(copy.chain.coordinates[:, CA], positions, len(native_trace))
    best = superpose_models(native_trace, traces, FAST_SEARCH, copy.chain.polymer != "protein").tm_score.argmax()
    return positions[[row_gaps == gaps[best] for row_gaps in gaps]]


def is_repeat(copy: Copy, entity: Entity) -> bool:
    """Check whether the chain fits `entity` at several positions."""
    return len(_list_placements(copy, entity)) > 1


def _list_placements(copy: Copy, entity: Entity) -> tuple[bytes, ...]:
    """List the chain's possible positions in its entity, as int64 bytes. Its current positions come first."""
    positions = [
        values.astype(np.int64).tobytes() for values in (copy.placement.positions, *copy.placement.alternatives)
    ]
    return tuple(dict.fromkeys([*positions, *_shift_along_entity(positions[0], entity)]))


@lru_cache(maxsize=4096)
def _shift_along_entity(packed_positions: bytes, entity: Entity) -> tuple[bytes, ...]:
    # A stored model, or a chain that defines its entity, has no `Placement.alternatives`.
    positions = np.frombuffer(packed_positions, np.int64)
    shifts = find_repeat_shifts(entity.types, positions[positions >= 0])
    return tuple(np.where(positions >= 0, positions + shift, -1).tobytes() for shift in shifts)


@lru_cache(maxsize=256)
def _combine_placements(native_packed: tuple[bytes, ...], model_packed: tuple[bytes, ...], length: int) -> np.ndarray:
    """Express each combination as a move of the model alone, and keep those that pair the most residues."""
    native, model = (np.array([np.frombuffer(row, np.int64) for row in rows]) for rows in (native_packed, model_packed))
    if len(native) == len(model) == 1:
        return model
    combinations = []
    for index, positions in enumerate(native):
        # The last cell is what position -1 reads.
        current_position = np.full(length + 1, -1)
        current_position[positions[positions >= 0]] = native[0, positions >= 0]
        is_exhaustive = index == 0 or len(native) * len(model) <= _MAX_COMBINATIONS
        combinations.append(current_position[model if is_exhaustive else model[:1]])
    registers = np.concatenate(combinations)
    paired_counts = (registers >= 0).sum(axis=1)
    return np.unique(registers[paired_counts == paired_counts.max()], axis=0)


def superpose_registers(
    reference: Reference, copies: Sequence[Copy], registers: Registers
) -> tuple[np.ndarray, dict[int, np.ndarray], Registers]:
    """Choose the chain mapping and registers with the lowest RMSD, or for a single chain the highest TM-score.

    Returns the mapping, the positions of each mapped model chain, and each register's misfit in that superposition.
    """
    layout, register_counts = reference.layout, [len(positions) for positions in registers.values()]
    chain_pairs = np.repeat(list(registers), register_counts, axis=0)
    centre = np.concatenate([copy.chain.coordinates[:, CA] for copy in copies]).mean(axis=0)
    model_traces = (
        _scatter_traces(copies[index].chain.coordinates[:, CA] - centre, positions, len(layout.chains[native_index]))
        for (native_index, index), positions in registers.items()
    )
    if layout.is_assembly:
        native_traces = (
            reference.contacts.trace[layout.get_residue_slice(native_index)] for native_index, _ in registers
        )
        sums = np.concatenate(list(map(compute_register_sums, native_traces, model_traces, strict=True)))
        selected, misfits = select_registers(sums, chain_pairs)
    else:
        misfits = -superpose_models(
            reference.trace, np.concatenate(list(model_traces)), FAST_SEARCH, reference.is_nucleic
        ).tm_score
        selected = misfits.argmin(keepdims=True)

    starts = dict(zip(registers, np.cumsum([0, *register_counts]).tolist(), strict=False))
    mapping, positions = np.full(len(layout.chains), -1), {}
    for row, (native_index, index) in zip(selected.tolist(), chain_pairs[selected].tolist(), strict=True):
        mapping[native_index], positions[index] = (
            index,
            registers[native_index, index][row - starts[native_index, index]],
        )
    return mapping, positions, {pair: misfits[start : start + len(registers[pair])] for pair, start in starts.items()}


def _scatter_traces(trace: np.ndarray, positions: np.ndarray, length: int) -> np.ndarray:
    """Lay an (n, 3) `trace` along its entity at each of the (registers, n) `positions`: (registers, length, 3)."""
    traces = np.full((len(positions), length + 1, 3), np.nan, np.float32)
    traces[np.arange(len(positions))[:, None], positions] = trace
    return np.ascontiguousarray(traces[:, :-1])


def is_register(positions: np.ndarray, candidates: np.ndarray) -> bool:
    """Check whether the (n,) `positions` are among the (registers, n) `candidates`."""
    return bool((candidates == positions).all(axis=1).any())


def maximize_contact_agreement(
    native: ChainContacts, model: ChainContacts, mapping: np.ndarray, registers: Registers, misfits: Registers
) -> tuple[float, dict[int, np.ndarray]]:
    """Choose each mapped model chain's positions to reproduce the native's contacts best, one chain at a time.

    `model` lists contacts by residue index in each chain. Of equal registers, the lowest of `misfits` is taken.
    Returns the sum of `score_registers` over all interfaces, and the positions by model chain index.
    """
    pairs = [(native_index, index) for native_index, index in enumerate(mapping.tolist()) if index >= 0]
    choices = {pair: int(misfits[pair].argmin()) for pair in pairs}
    has_contacts = np.diff(native.offsets).reshape(len(mapping), -1) > 0

    def sum_chain_agreement(pair: tuple[int, int]) -> np.ndarray:
        """Sum the agreement of the chain's interfaces in each register: (registers,)."""
        sums = np.zeros(len(registers[pair]))
        for neighbour in np.flatnonzero(has_contacts[pair[0]] & (mapping >= 0)).tolist():
            other = neighbour, int(mapping[neighbour])
            sums += score_registers(native, model, pair, other, registers[pair], registers[other][choices[other]])
        return sums

    for _ in range(_MAX_SWEEPS):
        previous_choices = dict(choices)
        for pair in (pair for pair in pairs if len(registers[pair]) > 1):
            sums = sum_chain_agreement(pair)
            choices[pair] = int(np.where(sums >= sums.max() - _AGREEMENT_TIE, misfits[pair], np.inf).argmin())
        if choices == previous_choices:
            break
    agreement = sum(sum_chain_agreement(pair)[choices[pair]] for pair in pairs) / 2
    return agreement, {pair[1]: registers[pair][choice] for pair, choice in choices.items()}
