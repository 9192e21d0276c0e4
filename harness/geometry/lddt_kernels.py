"""Kernels that count lDDT's distance tests. A SIMD lane holds a model, or an atom if there is only one model."""

import numpy as np

from harness.geometry.simd import (
    WIDTH,
    Vector,
    absolute,
    allocate_zeros,
    broadcast,
    load,
    reduce_sum,
    sqrt,
    store,
    where,
)
from harness.kernels import helper, kernel

TOLERANCES = (0.5, 1.0, 2.0, 4.0)


@kernel
def count_tests(
    residues: np.ndarray, chains: np.ndarray, is_interface: np.ndarray, starts: np.ndarray, partners: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the atom pair count of each group, the inter-chain atom pairs, and the chain pairs that have any.

    The groups are each residue, each residue again for its pairs at interfaces, and each chain pair. An inter-chain row
    has its first atom, its index in `partners`, the group of its chain pair, and 1 if it is at an interface.
    """
    length, chain_count = len(chains), len(is_interface)
    pair_counts = np.zeros(2 * length + chain_count * (chain_count - 1) // 2)
    group_of_chains = np.zeros((chain_count, chain_count), np.int64)
    chain_pairs = np.empty((chain_count * chain_count, 2), np.int64)
    chain_pair_count = 0
    interchain_pairs, row = np.empty((len(partners) if chain_count > 1 else 0, 4), np.int32), 0
    for i in range(len(residues)):
        residue = residues[i]
        pair_counts[residue] += starts[i + 1] - starts[i]
        for pair in range(starts[i], starts[i + 1]):
            other_residue = residues[partners[pair]]
            pair_counts[other_residue] += 1
            if chain_count > 1 and chains[residue] != chains[other_residue]:
                first, second = min(chains[residue], chains[other_residue]), max(chains[residue], chains[other_residue])
                if not group_of_chains[first, second]:
                    group_of_chains[first, second] = 2 * length + chain_pair_count
                    chain_pairs[chain_pair_count, 0], chain_pairs[chain_pair_count, 1] = first, second
                    chain_pair_count += 1
                group, at_interface = group_of_chains[first, second], is_interface[first, second]
                interchain_pairs[row, 0] = i
                interchain_pairs[row, 1] = pair
                interchain_pairs[row, 2] = group
                interchain_pairs[row, 3] = at_interface
                row += 1
                pair_counts[group] += 1
                pair_counts[length + residue] += at_interface
                pair_counts[length + other_residue] += at_interface
    return pair_counts[: 2 * length + chain_pair_count], interchain_pairs[:row], chain_pairs[:chain_pair_count]


@helper(forceinline=True)
def _count_met_tolerances(x: Vector, y: Vector, z: Vector, points: np.ndarray, partner: int, distance: float) -> Vector:
    """Count how many of the four tolerances one pair meets."""
    dx, dy, dz = x - load(points, 3 * partner), y - load(points, 3 * partner + 1), z - load(points, 3 * partner + 2)
    error = absolute(sqrt(dx * dx + dy * dy + dz * dz) - distance)
    coarse_count = where(error < TOLERANCES[2], 2, where(error < TOLERANCES[3], 1, 0))
    return where(error < TOLERANCES[0], 4, where(error < TOLERANCES[1], 3, coarse_count))


@helper
def _transpose_models(models: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    points = allocate_zeros(3 * len(atoms))
    for lane in range(len(models)):
        for i in range(len(atoms)):
            for axis in range(3):
                points[3 * i + axis, lane] = models[lane, atoms[i], axis]
    return points


@kernel
def count_passed(
    models: np.ndarray,
    atoms: np.ndarray,
    swapped_atoms: np.ndarray,
    residues: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    distances: np.ndarray,
    interchain_pairs: np.ndarray,
    length: int,
    passed: np.ndarray,
) -> None:
    """Fill the (N, groups) `passed` for up to `WIDTH` (N, atoms, 3) `models`. The groups are those of `count_tests`."""
    points, swapped_points = _transpose_models(models, atoms), _transpose_models(models, swapped_atoms)

    # Each residue takes the atom naming that scores higher against the unambiguously named atoms.
    gain = allocate_zeros(length)
    for i in range(len(swapped_atoms)):
        x, y, z = load(points, 3 * i), load(points, 3 * i + 1), load(points, 3 * i + 2)
        u, v, w = load(swapped_points, 3 * i), load(swapped_points, 3 * i + 1), load(swapped_points, 3 * i + 2)
        total = load(gain, residues[i])
        for pair in range(starts[i], starts[i + 1]):
            j, distance = np.int64(partners[pair]), distances[pair]
            if j >= len(swapped_atoms):
                total += _count_met_tolerances(u, v, w, points, j, distance) - _count_met_tolerances(
                    x, y, z, points, j, distance
                )
        store(gain, residues[i], total)
    for row in range(3 * len(swapped_atoms)):
        store(points, row, where(load(gain, residues[row // 3]) > 0, load(swapped_points, row), load(points, row)))

    atom_counts = allocate_zeros(len(atoms))
    for i in range(len(atoms)):
        x, y, z = load(points, 3 * i), load(points, 3 * i + 1), load(points, 3 * i + 2)
        total = broadcast(0)
        for pair in range(starts[i], starts[i + 1]):
            j = np.int64(partners[pair])
            count = _count_met_tolerances(x, y, z, points, j, distances[pair])
            total += count
            store(atom_counts, j, load(atom_counts, j) + count)
        store(atom_counts, i, load(atom_counts, i) + total)
        for lane in range(len(models)):
            passed[lane, residues[i]] += atom_counts[i, lane]

    group_counts = allocate_zeros(passed.shape[1])
    for row in range(len(interchain_pairs)):
        i, pair, group = int(interchain_pairs[row, 0]), interchain_pairs[row, 1], interchain_pairs[row, 2]
        x, y, z = load(points, 3 * i), load(points, 3 * i + 1), load(points, 3 * i + 2)
        j = np.int64(partners[pair])
        count = _count_met_tolerances(x, y, z, points, j, distances[pair])
        store(group_counts, group, load(group_counts, group) + count)
        if interchain_pairs[row, 3]:
            store(group_counts, length + residues[i], load(group_counts, length + residues[i]) + count)
            store(group_counts, length + residues[j], load(group_counts, length + residues[j]) + count)
    for lane in range(len(models)):
        for group in range(length, passed.shape[1]):
            passed[lane, group] = group_counts[group, lane]


@helper(forceinline=True)
def _set_point(points: np.ndarray, i: int, model: np.ndarray, atom: int) -> None:
    for axis in range(3):
        points[3 * (i // WIDTH) + axis, i % WIDTH] = model[atom, axis]


@kernel
def count_passed_single(
    model: np.ndarray,
    atoms: np.ndarray,
    swapped_atoms: np.ndarray,
    residues: np.ndarray,
    starts: np.ndarray,
    blocks: np.ndarray,
    distances: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Fill the (L,) `passed` for one (atoms, 3) `model`, from the native's `Tiles`."""
    block_count = len(atoms) // WIDTH + 1
    points = allocate_zeros(3 * block_count)
    for i in range(len(atoms)):
        _set_point(points, i, model, atoms[i])
        if i < len(swapped_atoms):
            # Exclude ambiguously named atoms while the namings are compared.
            points[3 * (i // WIDTH), i % WIDTH] = np.nan

    gain = allocate_zeros(len(passed))
    for i in range(len(swapped_atoms)):
        x, y, z = model[atoms[i], 0], model[atoms[i], 1], model[atoms[i], 2]
        u, v, w = model[swapped_atoms[i], 0], model[swapped_atoms[i], 1], model[swapped_atoms[i], 2]
        total = load(gain, residues[i])
        for tile in range(starts[i], starts[i + 1]):
            block, distance = np.int64(blocks[tile]), load(distances, tile)
            if block >= len(swapped_atoms) // WIDTH:
                total += _count_met_tolerances(u, v, w, points, block, distance) - _count_met_tolerances(
                    x, y, z, points, block, distance
                )
        store(gain, residues[i], total)
    for i in range(len(swapped_atoms)):
        _set_point(points, i, model, swapped_atoms[i] if reduce_sum(load(gain, residues[i])) > 0 else atoms[i])

    block_counts = allocate_zeros(block_count)
    for i in range(len(atoms)):
        row, lane = 3 * (i // WIDTH), i % WIDTH
        x, y, z, total = points[row, lane], points[row + 1, lane], points[row + 2, lane], broadcast(0)
        for tile in range(starts[i], starts[i + 1]):
            block = np.int64(blocks[tile])
            count = _count_met_tolerances(x, y, z, points, block, load(distances, tile))
            total += count
            store(block_counts, block, load(block_counts, block) + count)
        passed[residues[i]] += reduce_sum(total) + block_counts[i // WIDTH, lane]
