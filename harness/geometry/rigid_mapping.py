"""Chain mapping by the RMSD of one rigid superposition.

The RMSD of any mapping follows from precomputed sums for each chain pair, without reading the atoms again.
"""

import numpy as np

from harness.geometry.contacts import ChainContacts
from harness.geometry.rotation import MOMENT_COUNT, POSE_SIZE, fit_pose, to_rotation_matrix
from harness.geometry.simd import WIDTH, load, store
from harness.kernels import helper, kernel

_COUNT, _SQUARES, _IS_PAIR, _SUM_COUNT = range(MOMENT_COUNT, MOMENT_COUNT + 4)
_MAX_REFITS = 3
_REGISTER_SEARCH_STEPS, _MIN_REGISTER_SEEDS = 100_000, 8


@helper
def _fill_sums(fixed: np.ndarray, moving: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums` for two traces. Accumulates in scalar variables, which stay in registers."""
    count = squares = x = y = z = u = v = w = xu = xv = xw = yu = yv = yw = zu = zv = zw = 0.0
    for i in range(len(fixed)):
        a, b, c = np.float64(moving[i, 0]), np.float64(moving[i, 1]), np.float64(moving[i, 2])
        d, e, f = np.float64(fixed[i, 0]), np.float64(fixed[i, 1]), np.float64(fixed[i, 2])
        if np.isfinite(a + d):
            count, squares = count + 1, squares + (a * a + b * b + c * c + d * d + e * e + f * f)
            x, y, z, u, v, w = x + a, y + b, z + c, u + d, v + e, w + f
            xu, xv, xw, yu, yv, yw = xu + a * d, xv + a * e, xw + a * f, yu + b * d, yv + b * e, yw + b * f
            zu, zv, zw = zu + c * d, zv + c * e, zw + c * f
    for column, value in enumerate((x, y, z, u, v, w, xu, xv, xw, yu, yv, yw, zu, zv, zw, count, squares, 1.0)):
        sums[column] = value


@kernel
def compute_chain_sums(first: ChainContacts, second: ChainContacts) -> np.ndarray:
    """Compute (C, D, sums) over the shared residues of each chain pair: the moments of `fit_pose`, count, squares."""
    sums = np.zeros((len(first.entities), len(second.entities), _SUM_COUNT))
    for a in range(len(first.entities)):
        for c in range(len(second.entities)):
            if first.entities[a] != second.entities[c]:
                continue
            fixed, moving = first.trace[first.starts[a] : first.starts[a + 1]], second.trace[second.starts[c] :]
            _fill_sums(fixed, moving, sums[a, c])
    return sums


@helper
def _sum_mapped_pairs(sums: np.ndarray, mapping: np.ndarray) -> np.ndarray:
    total = np.zeros(_SUM_COUNT)
    for a in range(len(mapping)):
        if mapping[a] >= 0:
            for column in range(_SUM_COUNT):
                total[column] += sums[a, mapping[a], column]
    return total


@helper
def _fit_transform(total: np.ndarray) -> np.ndarray:
    """Fit the least-squares transform for the sums `total`: nine rotation elements, then three of translation."""
    rows = np.empty((MOMENT_COUNT + 1, WIDTH), np.float32)
    for column in range(MOMENT_COUNT + 1):
        rows[column] = total[column]
    # fmt: off
    pose = fit_pose((
        load(rows, 0), load(rows, 1), load(rows, 2), load(rows, 3), load(rows, 4), load(rows, 5), load(rows, 6),
        load(rows, 7), load(rows, 8), load(rows, 9), load(rows, 10), load(rows, 11), load(rows, 12), load(rows, 13),
        load(rows, 14), load(rows, 15),
    ))
    # fmt: on
    for column in range(POSE_SIZE):
        store(rows, column, pose[column])
    transform = np.empty(12)
    for column, value in enumerate(to_rotation_matrix((rows[0, 0], rows[1, 0], rows[2, 0], rows[3, 0]))):
        transform[column] = value
    for axis in range(3):
        transform[9 + axis] = rows[4 + axis, 0]
    return transform


@helper
def _sum_squared_deviations(sums: np.ndarray, transform: np.ndarray) -> float:
    total = sums[_SQUARES]
    for row in range(3):
        shift = transform[9 + row]
        total += sums[_COUNT] * shift * shift - 2 * shift * sums[3 + row]
        for column in range(3):
            total += 2 * transform[3 * row + column] * (shift * sums[column] - sums[6 + 3 * column + row])
    return total


@kernel
def compute_squared_rmsds(sums: np.ndarray, mappings: np.ndarray) -> np.ndarray:
    """Compute the squared RMSD in Å² of each row of the (n, chains) `mappings`: shape (n,)."""
    result = np.full(len(mappings), np.inf)
    for index in range(len(mappings)):
        total = _sum_mapped_pairs(sums, mappings[index])
        if total[_COUNT]:
            result[index] = _sum_squared_deviations(total, _fit_transform(total)) / total[_COUNT]
    return result


@helper
def compute_chain_distances(sums: np.ndarray, mapping: np.ndarray) -> np.ndarray:
    """Compute each chain pair's (C, D) squared RMSD with the mapped chains superposed; infinite across entities."""
    transform = _fit_transform(_sum_mapped_pairs(sums, mapping))
    distances = np.full(sums.shape[:2], np.inf)
    for a in range(sums.shape[0]):
        for c in range(sums.shape[1]):
            if sums[a, c, _IS_PAIR]:
                distances[a, c] = (
                    _sum_squared_deviations(sums[a, c], transform) / sums[a, c, _COUNT] if sums[a, c, _COUNT] else 1e30
                )
    return distances


@helper
def _match_greedily(distances: np.ndarray) -> np.ndarray:
    mapping, is_mapped = np.full(distances.shape[0], -1), np.zeros(distances.shape[1], np.bool_)
    cells = np.flatnonzero(distances.ravel() < np.inf)
    for cell in cells[np.argsort(distances.ravel()[cells])]:
        a, c = cell // distances.shape[1], cell % distances.shape[1]
        if mapping[a] < 0 and not is_mapped[c]:
            mapping[a], is_mapped[c] = c, True
    return mapping


@kernel
def grow_mappings(sums: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Grow (n, chains) mappings from (n, 2) seed chain pairs: superpose, pair the nearest chains, and repeat."""
    mappings = np.full((len(seeds), len(sums)), -1)
    for index in range(len(seeds)):
        mapping = mappings[index]
        mapping[seeds[index, 0]] = seeds[index, 1]
        for _ in range(_MAX_REFITS):
            nearest, change_count = _match_greedily(compute_chain_distances(sums, mapping)), 0
            for a in range(len(mapping)):
                change_count += mapping[a] != nearest[a]
                mapping[a] = nearest[a]
            if not change_count:
                break
    return mappings


@kernel
def compute_register_sums(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Compute the sums of `compute_chain_sums` for an (L, 3) trace and (registers, L, 3) traces: (registers, sums)."""
    sums = np.zeros((len(moving), _SUM_COUNT))
    for index in range(len(moving)):
        _fill_sums(fixed, moving[index], sums[index])
    return sums


def select_registers(sums: np.ndarray, chain_pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Select rows of (n, sums) `sums` for the lowest RMSD, using each chain of the (n, 2) `chain_pairs` at most once.

    Returns the selected rows, and every row's mean squared deviation in Å² under their superposition.
    """
    # The longest chains that fit best individually are the most reliable seeds.
    seeds = np.lexsort((compute_squared_rmsds(sums[None], np.arange(len(sums))[:, None].copy()), -sums[:, _COUNT]))
    best_rows, best_total, best_squared_rmsd = seeds[:1], sums[seeds[0]], np.inf
    for seed in seeds[: max(_REGISTER_SEARCH_STEPS // len(sums), _MIN_REGISTER_SEEDS)]:
        rows = _grow_from_register(sums, chain_pairs, chain_pairs.max() + 1, seed)
        total = sums[rows].sum(axis=0)
        squared_rmsd = compute_squared_rmsds(total[None, None], np.zeros((1, 1), int))[0]
        if squared_rmsd < best_squared_rmsd:
            best_rows, best_total, best_squared_rmsd = rows, total, squared_rmsd
    return best_rows, _compute_deviations(sums, best_total)


@kernel
def _compute_deviations(sums: np.ndarray, total: np.ndarray) -> np.ndarray:
    transform, deviations = _fit_transform(total), np.empty(len(sums))
    for row in range(len(sums)):
        deviations[row] = (
            _sum_squared_deviations(sums[row], transform) / sums[row, _COUNT]
            if sums[row, _COUNT] and total[_COUNT]
            else 1e30
        )
    return deviations


@kernel
def _grow_from_register(sums: np.ndarray, chain_pairs: np.ndarray, chain_count: int, seed: int) -> np.ndarray:
    """Superpose on the row `seed`, select the nearest rows whose chains are unmapped, and repeat."""
    total, rows, row_count = sums[seed].copy(), np.empty(chain_count, np.int64), 0
    for _ in range(_MAX_REFITS):
        order = np.argsort(_compute_deviations(sums, total))
        total, is_mapped, row_count = np.zeros(_SUM_COUNT), np.zeros((2, chain_count), np.bool_), 0
        for row in order:
            a, c = chain_pairs[row, 0], chain_pairs[row, 1]
            if not is_mapped[0, a] and not is_mapped[1, c]:
                is_mapped[0, a] = is_mapped[1, c] = True
                rows[row_count], row_count = row, row_count + 1
                for column in range(_SUM_COUNT):
                    total[column] += sums[row, column]
    return rows[:row_count]
