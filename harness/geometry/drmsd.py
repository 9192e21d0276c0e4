"""Distance RMSD, which needs no superposition and is invariant to reflection."""

import numpy as np

from harness.kernels import helper, kernel
from harness.parallel import run_in_parallel


def compute_running_drmsd(native: np.ndarray, models: np.ndarray) -> np.ndarray:
    """Compute the dRMSD in Å of the first k points, for each k: shape (N, points).

    `native` is (points, 3) and `models` is (N, points, 3). Points that are NaN in either are excluded.

    >>> compute_running_drmsd(np.array([[0, 0, 0], [3, 0, 0]]), np.array([[[0, 0, 0], [0, 5, 0]]])).tolist()
    [[nan, 2.0]]
    """
    result = np.full(models.shape[:2], np.nan)
    in_native = np.isfinite(native[:, 0])

    def process_chunk(start: int, stop: int) -> None:
        for index in range(start, stop):
            shared_indices = np.flatnonzero(in_native & np.isfinite(models[index, :, 0]))
            axes = np.ascontiguousarray(
                np.concatenate([native[shared_indices].T, models[index, shared_indices].T]), np.float32
            )
            result[index, shared_indices[1:]] = np.sqrt(
                _sum_squared_differences(axes).cumsum()[1:] / np.arange(1, len(shared_indices)).cumsum()
            )

    run_in_parallel(process_chunk, len(models), max(1, 10_000_000 // max(1, len(native) ** 2)), "dRMSD")
    return result


def get_final_drmsd(cumulative_drmsd: np.ndarray) -> np.ndarray:
    """Get the (N,) dRMSD of all points: the last finite value in each row of `compute_running_drmsd`'s result."""
    return cumulative_drmsd[
        np.arange(len(cumulative_drmsd)), -1 - np.isfinite(cumulative_drmsd[:, ::-1]).argmax(axis=1)
    ]


@kernel(fastmath={"reassoc"})
def _sum_squared_differences(axes: np.ndarray) -> np.ndarray:
    sums = np.zeros(axes.shape[1])
    for i in range(axes.shape[1]):
        total = np.float32(0)
        for j in range(i):
            total += (_compute_distance(axes, 0, i, j) - _compute_distance(axes, 3, i, j)) ** 2
        sums[i] = total
    return sums


@helper(forceinline=True)
def _compute_distance(axes: np.ndarray, row: int, i: int, j: int) -> np.float32:
    dx, dy, dz = axes[row, i] - axes[row, j], axes[row + 1, i] - axes[row + 1, j], axes[row + 2, i] - axes[row + 2, j]
    return np.sqrt(dx * dx + dy * dy + dz * dz)
