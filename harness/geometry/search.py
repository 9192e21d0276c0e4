"""The search for the superpositions that maximise GDT and TM-score.

Each SIMD lane starts from the fit of one fragment of the chain, and iteratively refits on the residues within its
radius. Every pose is scored for all six objectives (the five GDT cut-offs and TM-score), and each lane records its best
pose for each. Those poses are then refined with radii suited to the objective. A fast search runs the seeds on a
sample of the residues, and refines several objectives in one batch of lanes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from harness.geometry.rotation import (
    MOMENT_COUNT,
    POSE_SIZE,
    Pose,
    compute_squared_deviation,
    compute_weighted_sums,
    fit_pose,
    to_rotation_matrix,
)
from harness.geometry.simd import (
    WIDTH,
    Vector,
    allocate_zeros,
    broadcast,
    increment_counter,
    load,
    read_counter,
    reduce_any,
    store,
    where,
)
from harness.kernels import helper

CUTOFFS = (0.5, 1.0, 2.0, 4.0, 8.0)
GDT_4_OBJECTIVE, TM_OBJECTIVE = 3, 5
OBJECTIVE_COUNT = 6
_OBJECTIVE_ROW, _RADIUS_ROW, _STEPS_ROW, _START_COUNT_ROW = range(4)
RECORD_SIZE = 1 + POSE_SIZE
"""A record holds an objective's value, then the pose that reached it."""

# Residues outside the radius keep a small weight, so that the fit is defined even if none is inside.
_OUTLIER_WEIGHT = 1e-3
_MIN_SAMPLE_SIZE = 24


class SearchParameters(NamedTuple):
    """The parameters that trade the search's speed against its accuracy."""

    seeds_per_length: int  # the maximum number of fragments of each length: L, L/2, ... 4
    seed_radii: np.ndarray  # Å; every seed is optimised once with each. 0 optimises the TM-score itself
    seed_steps: int
    seed_stride: int  # the seeds are optimised on every n-th residue
    refinements: np.ndarray  # (batches, 4, WIDTH), from `build_refinement`
    boundary_weight: float  # in refinement, the extra weight of a residue at the radius over one that fits exactly


def build_refinement(lane_counts: Mapping[int, int], steps: int, start_count: int = 1) -> np.ndarray:
    """Build one (4, WIDTH) batch of refinement, which gives each objective of `lane_counts` that many lanes.

    An objective's lanes try radii around its cut-off. They start from `start_count` poses: the best of each group of
    lanes with the same index modulo `start_count`.
    """
    objectives = np.repeat(list(lane_counts), list(lane_counts.values()))
    offsets = np.concatenate([np.arange(count) * (WIDTH / count) for count in lane_counts.values()])
    radii = np.array([*CUTOFFS, 0], np.float32)[objectives] * (0.9 + 0.045 * offsets.astype(np.float32))
    return np.array(np.broadcast_arrays(objectives, radii, steps, start_count), np.float32)


@helper
def gather_moments(fixed: np.ndarray, moving: np.ndarray, moments: np.ndarray, centres: np.ndarray) -> int:
    """Fill `moments` and `centres` from the residues in both (L, 3) traces, after centring. Return their count."""
    count = 0
    for axis in range(6):
        centres[axis] = 0
    for i in range(len(fixed)):
        if np.isfinite(fixed[i, 0] + moving[i, 0]):
            for axis in range(3):
                moments[count, axis], moments[count, 3 + axis] = moving[i, axis], fixed[i, axis]
                centres[axis] += moving[i, axis]
                centres[3 + axis] += fixed[i, axis]
            count += 1
    for axis in range(6):
        centres[axis] /= max(count, 1)
    for i in range(count):
        for axis in range(6):
            moments[i, axis] -= centres[axis]
        for product in range(MOMENT_COUNT - 6):
            moments[i, 6 + product] = moments[i, product // 3] * moments[i, 3 + product % 3]
    return count


@helper
def fit_fragments(moments: np.ndarray, starts: Vector, ends: Vector, first: int, last: int, rows: np.ndarray) -> Pose:
    """Fit each lane on its residues from `starts` up to `ends`, which all lie in `range(first, last)`."""
    for i in range(first, last):
        store(rows, i, where(i < starts, 0, where(i < ends, 1, 0)))
    return fit_pose(compute_weighted_sums(moments, rows, first, last))


# A step is several short loops over the residues, since one long loop would not fit into AVX2's sixteen registers.
@helper
def _optimize_pose(
    moments: np.ndarray,
    d0: float,
    pose: Pose,
    radius: Vector,
    boundary_weight: float,
    steps: int,
    best: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Iteratively reweight and refit. Each pose updates `best` where it improves. `rows` is scratch space."""
    previous_tm = broadcast(-1)
    for step in range(steps):
        rotation = to_rotation_matrix(pose)
        for i in range(len(moments)):
            store(rows, i, compute_squared_deviation(rotation, pose, moments, i))
        n1, n2, n3, n4 = _count_within_cutoffs(rows, len(moments))
        n0, tm = _compute_weights(rows, len(moments), d0, radius, boundary_weight)
        # Ties between counts are broken by TM-score, scaled to stay below 0.5.
        tie_breaker = tm * (0.5 / len(moments))
        for objective, counter in enumerate((n0, n1, n2, n3, n4)):
            _update_best(best, objective * RECORD_SIZE, read_counter(counter) + tie_breaker, pose)
        _update_best(best, TM_OBJECTIVE * RECORD_SIZE, tm, pose)
        change = tm - previous_tm
        if step == steps - 1 or not reduce_any(change * change > 1e-6):
            return
        previous_tm, pose = tm, fit_pose(compute_weighted_sums(moments, rows, np.int64(0), len(moments)))


@helper(forceinline=True)
def _count_within_cutoffs(squares: np.ndarray, count: int) -> tuple[Vector, ...]:
    """Count the squared deviations within each cut-off but the smallest, whose counter would not fit in a register."""
    n1 = n2 = n3 = n4 = broadcast(0)
    for i in range(count):
        squared = load(squares, i)
        n1 = increment_counter(n1, squared < CUTOFFS[1] ** 2)
        n2 = increment_counter(n2, squared < CUTOFFS[2] ** 2)
        n3 = increment_counter(n3, squared < CUTOFFS[3] ** 2)
        n4 = increment_counter(n4, squared < CUTOFFS[4] ** 2)
    return n1, n2, n3, n4


@helper(forceinline=True)
def _compute_weights(
    rows: np.ndarray, count: int, d0: float, radius: Vector, boundary_weight: float
) -> tuple[Vector, Vector]:
    """Replace each squared deviation in `rows` with the residue's weight in the next fit.

    Returns the counter of the smallest cut-off and the TM sum, which are free while the loop waits for the division.
    """
    squared_radius, d0_squared = radius * radius, broadcast(d0 * d0)
    # Upweighting the residues near the radius moves more of them inside it than least squares does.
    slope = boundary_weight / _OUTLIER_WEIGHT / (squared_radius + 1e-6)
    counter = tm = broadcast(0)
    for i in range(count):
        squared = load(rows, i)
        # With weights of term², a fit never lowers the TM-score.
        term = d0_squared / (d0_squared + squared)
        counter, tm = increment_counter(counter, squared < CUTOFFS[0] ** 2), tm + term
        store(rows, i, where(squared < squared_radius, 1 / _OUTLIER_WEIGHT + slope * squared, term * term))
    return counter, tm


@helper(forceinline=True)
def _update_best(best: np.ndarray, row: int, value: Vector, pose: Pose) -> None:
    is_better = load(best, row) < value
    store(best, row, where(is_better, value, load(best, row)))
    for offset in range(POSE_SIZE):
        store(best, row + 1 + offset, where(is_better, pose[offset], load(best, row + 1 + offset)))


@helper
def _list_seed_fragments(count: int, seeds_per_length: int) -> np.ndarray:
    """List (batches, 2, WIDTH) starts and ends. Adjacent fragments go to different lanes, for diverse best poses."""
    fragments = np.empty((32 * seeds_per_length // WIDTH + 2, 2, WIDTH), np.float32)
    seed_count, length = 0, count
    while True:
        max_start = count - length
        fragment_count = min(seeds_per_length, max_start + 1, 1 + seeds_per_length * max_start // (4 * length))
        for k in range(fragment_count):
            start = max_start * (2 * k + 1) // (2 * fragment_count)
            fragments[seed_count // WIDTH, 0, seed_count % WIDTH] = start
            fragments[seed_count // WIDTH, 1, seed_count % WIDTH] = start + length
            seed_count += 1
        if length <= 4:
            break
        length = max(4, length // 2)
    padding = -seed_count % WIDTH
    for k in range(padding):
        start = (count - length) * (k + 1) // (padding + 1)
        fragments[seed_count // WIDTH, 0, WIDTH - 1 - k] = start
        fragments[seed_count // WIDTH, 1, WIDTH - 1 - k] = start + length
    return fragments[: (seed_count + padding) // WIDTH]


@helper
def search_superpositions(
    moments: np.ndarray, count: int, d0: float, parameters: SearchParameters, records: np.ndarray
) -> None:
    """Fill `records` (OBJECTIVE_COUNT, RECORD_SIZE) with each objective's best residue count or TM sum, and pose."""
    best, rows = allocate_zeros(OBJECTIVE_COUNT * RECORD_SIZE), allocate_zeros(count)
    stride = max(1, min(parameters.seed_stride, count // _MIN_SAMPLE_SIZE))
    sample_size = (count + stride - 1) // stride
    sample = moments[:count] if stride == 1 else np.empty((sample_size, MOMENT_COUNT), np.float32)
    for i in range(sample_size if stride > 1 else 0):
        for column in range(MOMENT_COUNT):
            sample[i, column] = moments[i * stride, column]
    fragments = _list_seed_fragments(sample_size, parameters.seeds_per_length)
    for batch in range(len(fragments)):
        first, last = sample_size, 0
        for lane in range(WIDTH):
            first, last = min(first, int(fragments[batch, 0, lane])), max(last, int(fragments[batch, 1, lane]))
        pose = fit_fragments(sample, load(fragments, 2 * batch), load(fragments, 2 * batch + 1), first, last, rows)
        for radius in parameters.seed_radii:
            _optimize_pose(sample, d0, pose, broadcast(radius), 0.0, parameters.seed_steps, best, rows)

    # Values on a sample cannot be compared with those on all residues. Each objective first starts from its seeds.
    seeds, best = best, best if stride == 1 else allocate_zeros(len(best))
    starts, is_refined = allocate_zeros(POSE_SIZE), np.zeros(OBJECTIVE_COUNT, np.bool_)
    for index in range(len(parameters.refinements)):
        refinement = parameters.refinements[index]
        start_count = int(refinement[_START_COUNT_ROW, 0])
        for lane in range(WIDTH):
            objective = int(refinement[_OBJECTIVE_ROW, lane])
            row, source = objective * RECORD_SIZE, best if is_refined[objective] else seeds
            best_lane = _find_best_lane(source, row, lane % start_count, start_count)
            for offset in range(POSE_SIZE):
                starts[offset, lane] = source[row + 1 + offset, best_lane]
        for lane in range(WIDTH):
            is_refined[int(refinement[_OBJECTIVE_ROW, lane])] = True
        pose = (
            load(starts, 0),
            load(starts, 1),
            load(starts, 2),
            load(starts, 3),
            load(starts, 4),
            load(starts, 5),
            load(starts, 6),
        )
        radii, steps = load(refinement, _RADIUS_ROW), int(refinement[_STEPS_ROW, 0])
        _optimize_pose(moments[:count], d0, pose, radii, parameters.boundary_weight, steps, best, rows)

    for objective in range(OBJECTIVE_COUNT):
        best_lane = _find_best_lane(best, objective * RECORD_SIZE, np.int64(0), np.int64(1))
        for offset in range(RECORD_SIZE):
            records[objective, offset] = best[objective * RECORD_SIZE + offset, best_lane]
        if objective != TM_OBJECTIVE:
            records[objective, 0] = np.floor(records[objective, 0])


@helper
def _find_best_lane(best: np.ndarray, row: int, first_lane: int, step: int) -> int:
    """Find which of the lanes in `range(first_lane, WIDTH, step)` has the highest value in `row`."""
    best_lane = first_lane
    for lane in range(first_lane + step, WIDTH, step):
        if best[row, lane] > best[row, best_lane]:
            best_lane = lane
    return best_lane
