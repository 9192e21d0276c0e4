"""GDT, TM-score, RMSD and per-residue distances between CA traces of one sequence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.geometry.rotation import MOMENT_COUNT, POSE_SIZE, compute_squared_deviation, to_rotation_matrix
from harness.geometry.search import (
    GDT_4_OBJECTIVE,
    OBJECTIVE_COUNT,
    RECORD_SIZE,
    TM_OBJECTIVE,
    SearchParameters,
    build_refinement,
    fit_fragments,
    gather_moments,
    search_superpositions,
)
from harness.geometry.simd import WIDTH, allocate_zeros, broadcast, store
from harness.kernels import helper, kernel
from harness.parallel import run_in_parallel

ParametersByLength = Mapping[int, SearchParameters]
"""Search parameters by minimum chain length. A longer chain has more local optima."""

_TM_ONLY = np.array([0], np.float32)


def _build_full_rounds(round_count: int, steps: int) -> np.ndarray:
    """Give each objective a whole batch per round. Each lane continues from its own pose, until the last round."""
    return np.array(
        [
            build_refinement({objective: WIDTH}, steps, 1 if index == round_count - 1 else WIDTH)
            for index in range(round_count)
            for objective in reversed(range(OBJECTIVE_COUNT))
        ]
    )


THOROUGH_SEARCH: ParametersByLength = {
    0: SearchParameters(48, _TM_ONLY, 5, 1, _build_full_rounds(2, 4), 0.5),
    120: SearchParameters(48, _TM_ONLY, 5, 1, _build_full_rounds(3, 4), 0.5),
    250: SearchParameters(48, _TM_ONLY, 6, 1, _build_full_rounds(3, 5), 0.5),
    500: SearchParameters(64, np.array([0, 3], np.float32), 6, 1, _build_full_rounds(3, 5), 0.5),
}
"""For the labels of one chain. A larger `boundary_weight` finds higher GDT than CASP's LGA, and so agrees less."""
ASSEMBLY_SEARCH: ParametersByLength = {0: SearchParameters(24, _TM_ONLY, 4, 1, _build_full_rounds(2, 5), 0.5)}
"""For the labels of several chains, where the best fits are of whole domains and few seeds find them."""


def _build_shared_rounds(*rounds: tuple[int, int]) -> np.ndarray:
    """Refine all objectives but GDT_HA's in one batch per round. A round is its step count and start count."""
    return np.array([build_refinement({1: 4, 2: 4, 3: 4, 4: 3, TM_OBJECTIVE: 1}, *counts) for counts in rounds])


FAST_SEARCH: ParametersByLength = {
    0: SearchParameters(8, _TM_ONLY, 3, 1, _build_shared_rounds((3, 1)), 20.0),
    100: SearchParameters(12, _TM_ONLY, 3, 2, _build_shared_rounds((3, 4), (3, 1)), 20.0),
    200: SearchParameters(12, _TM_ONLY, 3, 3, _build_shared_rounds((4, 4), (3, 1)), 20.0),
    300: SearchParameters(24, _TM_ONLY, 4, 3, _build_shared_rounds((4, 4), (3, 1)), 20.0),
}
"""For model pairs: the cheapest search that matches the TMscore program on average."""
FAST_ASSEMBLY_SEARCH: ParametersByLength = {
    0: FAST_SEARCH[0],
    100: FAST_SEARCH[100],
    200: SearchParameters(4, _TM_ONLY, 3, 6, _build_shared_rounds((3, 4), (3, 1)), 50.0),
    700: SearchParameters(12, _TM_ONLY, 3, 8, _build_shared_rounds((4, 4), (3, 1)), 50.0),
}
"""For pairs of assemblies, whose best fits are of whole domains."""
_SHORT_NUCLEIC_SCALES = {11: 0.3, 15: 0.4, 19: 0.5, 23: 0.6, 29: 0.7}
"""d0 in Å, by the largest number of nucleotides that it applies to."""


@dataclass(frozen=True)
class Superpositions:
    """One value for each pair of traces. A pair that shares no residue scores 0, with an RMSD of NaN."""

    gdt_ts: np.ndarray
    gdt_ha: np.ndarray
    tm_score: np.ndarray
    rmsd: np.ndarray  # Å, over the shared residues
    poses: np.ndarray  # (pairs, 7): the superposition with the most CA atoms within 4 Å


def compute_tm_scale(length: float, is_nucleic: bool = False) -> float:
    """Compute d0 in Å for `length` residues: that of Zhang and Skolnick (2004), or US-align's for RNA and DNA.

    >>> cases = [(140, False), (10, False), (61, True), (12, True)]
    >>> tuple(round(compute_tm_scale(length, is_nucleic), 2) for length, is_nucleic in cases)
    (4.4, 0.5, 2.17, 0.4)
    """
    if is_nucleic:
        short_scales = (d0 for max_length, d0 in _SHORT_NUCLEIC_SCALES.items() if length <= max_length)
        return next(short_scales, 0.6 * max(length - 0.5, 0) ** 0.5 - 2.5)
    return max(0.5, 1.24 * max(length - 15, 0) ** (1 / 3) - 1.8)


@dataclass(frozen=True)
class Pairing:
    """Indices of the traces to compare: `moving[k]` with `fixed[k]`, matching chain `orders[k, c]` to chain c."""

    fixed: np.ndarray
    moving: np.ndarray
    starts: np.ndarray | None = None  # the start of each chain, then the end of the last; None for a single chain
    orders: np.ndarray | None = None

    def to_arrays(self, length: int) -> tuple[np.ndarray, ...]:
        """Convert the four fields to int32 arrays, for traces of `length` residues."""
        starts = [0, length] if self.starts is None else self.starts
        orders = np.zeros((len(self.fixed), 1)) if self.orders is None else self.orders
        return tuple(_to_kernel_input(values, np.int32) for values in (self.fixed, self.moving, starts, orders))


def superpose_pairs(
    traces: np.ndarray,
    pairing: Pairing,
    length: int,
    parameters_by_length: ParametersByLength,
    with_rmsd: bool = True,
    is_nucleic: bool = False,
) -> Superpositions:
    """Superpose each pair, normalising by `length`. `is_nucleic` selects the TM-score's d0.

    `traces` is (structures, L, 3) in Å, with NaN for absent residues.
    """
    traces, pairs, count = _to_kernel_input(traces), pairing.to_arrays(traces.shape[1]), len(pairing.fixed)
    parameters = parameters_by_length[max(min_length for min_length in parameters_by_length if min_length <= length)]
    scores = np.empty((4, count), np.float32)
    nucleic_scores = np.empty_like(scores) if is_nucleic else scores
    poses = np.empty((count, POSE_SIZE), np.float32)

    def process_chunk(start: int, stop: int) -> None:
        if is_nucleic:
            # d0 also affects the GDT search, whose result must not depend on the polymer, so search twice.
            _superpose_chunk(
                traces, *pairs, start, stop, compute_tm_scale(length, True), parameters, False, nucleic_scores, poses
            )
        _superpose_chunk(traces, *pairs, start, stop, compute_tm_scale(length), parameters, with_rmsd, scores, poses)

    # Each chunk takes a few milliseconds.
    chunk_size = max(1, 2_000_000 // (traces.shape[1] * (parameters.seeds_per_length + 8) * len(parameters.seed_radii)))
    run_in_parallel(process_chunk, count, chunk_size, "superposing")
    scores[2] = nucleic_scores[2]
    gdt_ts, gdt_ha, tm_score, rmsd = scores.astype(np.float64)
    return Superpositions(gdt_ts / length, gdt_ha / length, tm_score / length, rmsd, poses)


def superpose_models(
    native: np.ndarray,
    models: np.ndarray,
    parameters_by_length: ParametersByLength = THOROUGH_SEARCH,
    is_nucleic: bool = False,
) -> Superpositions:
    """Superpose each of (N, L, 3) `models` on the (L, 3) `native`, normalising by the native's residue count.

    >>> line = np.array([[3.8 * i, 0, 0] for i in range(10)])
    >>> superpose_models(line, line[None, :, ::-1]).gdt_ts.tolist()
    [1.0]
    """
    length = int(np.isfinite(native[:, 0]).sum())
    return superpose_pairs(*_pair_with_native(native, models), length, parameters_by_length, is_nucleic=is_nucleic)


def compute_model_deviations(native: np.ndarray, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Compute (N, L) CA distances in Å between each model and the native, under the poses from `superpose_models`."""
    return compute_deviations(*_pair_with_native(native, models), poses)


def compute_deviations(
    traces: np.ndarray, pairing: Pairing, poses: np.ndarray, is_along_moving: np.ndarray | None = None
) -> np.ndarray:
    """Compute (pairs, L) distances in Å under the poses from `superpose_pairs`; NaN where either residue is absent.

    They are in the chain order of the fixed trace, or of the moving one for the pairs in the mask `is_along_moving`.
    """
    mask = np.zeros(len(poses), bool) if is_along_moving is None else is_along_moving
    return _compute_deviations(
        _to_kernel_input(traces), *pairing.to_arrays(traces.shape[1]), _to_kernel_input(poses), mask
    )


def apply_pose(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Transform a model's (..., 3) `points` by its (7,) `pose`."""
    return points @ np.reshape(to_rotation_matrix(pose), (3, 3)).T + pose[4:]


def invert_poses(poses: np.ndarray) -> np.ndarray:
    """Invert each of the (pairs, 7) `poses`."""
    rotations = np.reshape(to_rotation_matrix(poses.T), (3, 3, -1))
    return np.column_stack([poses[:, 0], -poses[:, 1:4], -np.einsum("ijp,pi->pj", rotations, poses[:, 4:])])


def _pair_with_native(native: np.ndarray, models: np.ndarray) -> tuple[np.ndarray, Pairing]:
    return np.concatenate([native[None], models]), Pairing(np.zeros(len(models)), np.arange(len(models)) + 1)


def _to_kernel_input(values: Any, dtype: type = np.float32) -> np.ndarray:
    # Always writable and contiguous: any other kind of array would compile the kernel again.
    return np.require(values, dtype, ["C", "W"])


@helper
def _reorder_chains(trace: np.ndarray, starts: np.ndarray, order: np.ndarray, scratch: np.ndarray) -> np.ndarray:
    if len(order) == 1:
        return trace
    for chain in range(len(order)):
        for i in range(starts[chain + 1] - starts[chain]):
            for axis in range(3):
                scratch[starts[chain] + i, axis] = trace[starts[order[chain]] + i, axis]
    return scratch


@helper
def _uncentre_pose(pose: np.ndarray, centres: np.ndarray, result: np.ndarray) -> None:
    """Fill `result` with `pose` converted from centred to original coordinates."""
    r = to_rotation_matrix((pose[0], pose[1], pose[2], pose[3]))
    for index in range(4):
        result[index] = pose[index]
    for axis in range(3):
        rotated = r[3 * axis] * centres[0] + r[3 * axis + 1] * centres[1] + r[3 * axis + 2] * centres[2]
        result[4 + axis] = pose[4 + axis] + centres[3 + axis] - rotated


@helper
def _fit_all_points(moments: np.ndarray, count: int, centres: np.ndarray, pose: np.ndarray) -> float:
    """Fill `pose` with the least-squares fit of the gathered points, and return their RMSD."""
    centred_pose = fit_fragments(moments, broadcast(0), broadcast(count), np.int64(0), count, allocate_zeros(count))
    rotation, total = to_rotation_matrix(centred_pose), broadcast(0)
    for i in range(count):
        total += compute_squared_deviation(rotation, centred_pose, moments, i)
    rows = np.empty((POSE_SIZE + 1, WIDTH), np.float32)
    for index in range(POSE_SIZE):
        store(rows, index, centred_pose[index])
    store(rows, POSE_SIZE, total)
    _uncentre_pose(rows[:, 0].copy(), centres, pose)
    return np.sqrt(rows[POSE_SIZE, 0] / count)


@helper
def fit_least_squares(fixed: np.ndarray, moving: np.ndarray, pose: np.ndarray) -> float:
    """Fill `pose` with the fit of (n, 3) `moving` on `fixed`. Return the RMSD in Å, or NaN below 3 shared points."""
    moments, centres = np.empty((len(fixed), MOMENT_COUNT), np.float32), np.empty(6, np.float64)
    count = gather_moments(fixed, moving, moments, centres)
    pose[:] = np.nan
    return _fit_all_points(moments, count, centres, pose) if count >= 3 else np.nan


@helper
def fill_distances(fixed: np.ndarray, moving: np.ndarray, pose: np.ndarray, distances: np.ndarray) -> None:
    """Fill the (n,) `distances` in Å between (n, 3) `fixed` and `moving` transformed by `pose`."""
    r = to_rotation_matrix((pose[0], pose[1], pose[2], pose[3]))
    for i in range(len(moving)):
        x, y, z = moving[i, 0], moving[i, 1], moving[i, 2]
        dx = r[0] * x + r[1] * y + r[2] * z + pose[4] - fixed[i, 0]
        dy = r[3] * x + r[4] * y + r[5] * z + pose[5] - fixed[i, 1]
        dz = r[6] * x + r[7] * y + r[8] * z + pose[6] - fixed[i, 2]
        distances[i] = np.sqrt(dx * dx + dy * dy + dz * dz)


@kernel
def _superpose_chunk(
    traces: np.ndarray,
    fixed: np.ndarray,
    moving: np.ndarray,
    starts: np.ndarray,
    orders: np.ndarray,
    start: int,
    stop: int,
    d0: float,
    parameters: SearchParameters,
    with_rmsd: bool,
    scores: np.ndarray,
    poses: np.ndarray,
) -> None:
    moments = np.empty((traces.shape[1], MOMENT_COUNT), np.float32)
    centres = np.empty(6, np.float64)
    records = np.empty((OBJECTIVE_COUNT, RECORD_SIZE), np.float32)
    scratch = np.empty((traces.shape[1], 3), np.float32)
    for pair in range(start, stop):
        count = gather_moments(
            traces[fixed[pair]], _reorder_chains(traces[moving[pair]], starts, orders[pair], scratch), moments, centres
        )
        if count == 0:
            scores[0, pair], scores[1, pair], scores[2, pair], scores[3, pair] = 0, 0, 0, np.nan
            poses[pair] = np.nan
            continue
        search_superpositions(moments, count, d0, parameters, records)
        shared_count = records[1, 0] + records[2, 0] + records[3, 0]
        scores[0, pair], scores[1, pair] = (shared_count + records[4, 0]) / 4, (shared_count + records[0, 0]) / 4
        scores[2, pair] = records[TM_OBJECTIVE, 0]
        scores[3, pair] = _fit_all_points(moments, count, centres, poses[pair]) if with_rmsd else np.nan
        _uncentre_pose(records[GDT_4_OBJECTIVE, 1:], centres, poses[pair])


@kernel
def _compute_deviations(
    traces: np.ndarray,
    fixed: np.ndarray,
    moving: np.ndarray,
    starts: np.ndarray,
    orders: np.ndarray,
    poses: np.ndarray,
    is_along_moving: np.ndarray,
) -> np.ndarray:
    distances = np.empty((len(fixed), traces.shape[1]), np.float32)
    for pair in range(len(fixed)):
        for chain in range(orders.shape[1]):
            start, moving_start, size = starts[chain], starts[orders[pair, chain]], starts[chain + 1] - starts[chain]
            output_start = moving_start if is_along_moving[pair] else start
            fill_distances(
                traces[fixed[pair], start : start + size],
                traces[moving[pair], moving_start : moving_start + size],
                poses[pair],
                distances[pair, output_start : output_start + size],
            )
    return distances
