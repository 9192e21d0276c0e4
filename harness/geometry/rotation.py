"""Sixteen weighted least-squares superpositions at once, by Horn's quaternion method (1987).

A pose is a unit quaternion and a translation: (w, x, y, z, tx, ty, tz). A quaternion cannot reflect.
"""

import numpy as np

from harness.geometry.simd import Vector, broadcast, load, reduce_any, sqrt, where
from harness.kernels import helper

POSE_COLUMNS = ("qw", "qx", "qy", "qz", "tx", "ty", "tz")
POSE_SIZE = len(POSE_COLUMNS)
MOMENT_COUNT = 15
"""Per residue: the moving point, the fixed point, and the nine products of their components."""

Pose = tuple[Vector, ...]
Sums = tuple[Vector, ...]

_MAX_SQUARINGS = 24


@helper
def compute_weighted_sums(moments: np.ndarray, weights: np.ndarray, first: int, last: int) -> Sums:
    """Sum the weighted moments, and the weights, over `range(first, last)`. `weights` has one vector per residue."""
    a, b = _sum_five_moments(moments, weights, first, last, 0), _sum_five_moments(moments, weights, first, last, 5)
    return a[:5] + b[:5] + _sum_five_moments(moments, weights, first, last, 10)


@helper(forceinline=True)
def _sum_five_moments(moments: np.ndarray, weights: np.ndarray, first: int, last: int, column: int) -> Sums:
    """Sum five weighted moments and the weights. More accumulators would not fit in AVX2's registers."""
    a = b = c = d = e = total = broadcast(0)
    for i in range(np.uint64(first), np.uint64(last)):
        weight = load(weights, i)
        a += weight * moments[i, column]
        b += weight * moments[i, column + 1]
        c += weight * moments[i, column + 2]
        d += weight * moments[i, column + 3]
        e += weight * moments[i, column + 4]
        total += weight
    return a, b, c, d, e, total


@helper(forceinline=True)
def to_rotation_matrix(pose: Pose) -> tuple[Vector, ...]:
    """Convert a pose's quaternion to the nine rotation elements in row-major order. Takes scalars or vectors."""
    w, x, y, z = pose[0], pose[1], pose[2], pose[3]
    # fmt: off
    return (
        1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y),
        2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x),
        2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y),
    )
    # fmt: on


@helper(forceinline=True)
def compute_squared_deviation(r: tuple[Vector, ...], pose: Pose, moments: np.ndarray, i: int) -> Vector:
    """Compute the squared deviation in Å² of residue `i` under `pose`, whose rotation matrix is `r`."""
    x, y, z = moments[i, 0], moments[i, 1], moments[i, 2]
    dx = pose[4] - moments[i, 3] + r[0] * x + r[1] * y + r[2] * z
    dy = pose[5] - moments[i, 4] + r[3] * x + r[4] * y + r[5] * z
    dz = pose[6] - moments[i, 5] + r[6] * x + r[7] * y + r[8] * z
    return dx * dx + dy * dy + dz * dz


@helper
def fit_pose(sums: Sums) -> Pose:
    """Fit the pose that minimises the weighted squared deviation of the moving points from the fixed points."""
    scale = 1 / (sums[15] + 1e-30)
    ax, ay, az = sums[0] * scale, sums[1] * scale, sums[2] * scale
    bx, by, bz = sums[3] * scale, sums[4] * scale, sums[5] * scale
    xx, xy, xz = sums[6] * scale - ax * bx, sums[7] * scale - ax * by, sums[8] * scale - ax * bz
    yx, yy, yz = sums[9] * scale - ay * bx, sums[10] * scale - ay * by, sums[11] * scale - ay * bz
    zx, zy, zz = sums[12] * scale - az * bx, sums[13] * scale - az * by, sums[14] * scale - az * bz
    # Adding the norm makes the largest eigenvalue dominant, even for planar or mirrored points.
    shift = sqrt(xx * xx + xy * xy + xz * xz + yx * yx + yy * yy + yz * yz + zx * zx + zy * zy + zz * zz) + 1e-6
    # fmt: off
    w, x, y, z = _compute_leading_eigenvector(
        shift + xx + yy + zz, yz - zy, zx - xz, xy - yx,
        shift + xx - yy - zz, xy + yx, zx + xz,
        shift - xx + yy - zz, yz + zy,
        shift - xx - yy + zz,
    )
    # fmt: on
    r = to_rotation_matrix((w, x, y, z))
    tx = bx - r[0] * ax - r[1] * ay - r[2] * az
    ty = by - r[3] * ax - r[4] * ay - r[5] * az
    tz = bz - r[6] * ax - r[7] * ay - r[8] * az
    return w, x, y, z, tx, ty, tz


@helper(forceinline=True)
def _compute_leading_eigenvector(
    a: Vector, b: Vector, c: Vector, d: Vector, e: Vector, f: Vector, g: Vector, h: Vector, i: Vector, j: Vector
) -> tuple[Vector, ...]:
    """Compute the dominant eigenvector of the symmetric 4 × 4 matrix with this upper triangle, by repeated squaring.

    The characteristic polynomial is ill-conditioned in float32 when two eigenvalues coincide, as for a straight helix
    or collinear points. Squaring then converges to one of the equally good rotations.
    """
    for iteration in range(_MAX_SQUARINGS):
        s = 1 / (a + e + h + j)
        s *= s
        a, b, c, d, e, f, g, h, i, j = (
            s * (a * a + b * b + c * c + d * d),
            s * (a * b + b * e + c * f + d * g),
            s * (a * c + b * f + c * h + d * i),
            s * (a * d + b * g + c * i + d * j),
            s * (b * b + e * e + f * f + g * g),
            s * (b * c + e * f + f * h + g * i),
            s * (b * d + e * g + f * i + g * j),
            s * (c * c + f * f + h * h + i * i),
            s * (c * d + f * g + h * i + i * j),
            s * (d * d + g * g + i * i + j * j),
        )
        # The trace of the square reaches 1 when a single eigenvalue is left.
        if iteration > 1 and not reduce_any(a + e + h + j < 0.9995):
            break
    column, peak = (a, b, c, d), a
    for other, other_peak in (((b, e, f, g), e), ((c, f, h, i), h), ((d, g, i, j), j)):
        is_larger = peak < other_peak
        peak = where(is_larger, other_peak, peak)
        column = (
            where(is_larger, other[0], column[0]),
            where(is_larger, other[1], column[1]),
            where(is_larger, other[2], column[2]),
            where(is_larger, other[3], column[3]),
        )
    w, x, y, z = column
    s = 1 / sqrt(w * w + x * x + y * y + z * z)
    return w * s, x * s, y * s, z * s
