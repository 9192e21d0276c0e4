"""The energy of a backbone under a distogram, and its gradient in φ and ψ."""

from typing import NamedTuple

import numpy as np

from harness.geometry.torsions import (
    IDEAL_ANGLES,
    IDEAL_LENGTHS,
    build_atom_chain,
    cross,
    dot,
    normalize_vector,
    subtract_points,
)
from harness.kernels import kernel
from harness.protein.distogram import Distogram
from harness.protein.structure import IDEAL_CB_COEFFICIENTS

_GRID_STEP = 0.5
_GRID = np.arange(-_GRID_STEP, 26, _GRID_STEP)
_MIN_NEAR_PROBABILITY = 0.2
_REFERENCE_POWER = 1.57  # How the number of pairs grows with distance in a protein (Zhou and Zhou, 2002).
_FAR_BACKGROUND = 12.0  # The far bin holds as many pairs as this many Å at the edge of the last one.
_MIN_DISTANCE, _MIN_FAR_DISTANCE = 4.2, 14.0
_CLASH_WEIGHT, _FAR_WEIGHT, _TORSION_WEIGHT = 3.0, 0.01, 1.5

# The basins of the Ramachandran plot: φ, ψ (degrees), concentration, then weights for general residues, Gly and Pro.
BASINS = np.array([
    [-63, -42, 20, 0.42, 0.20, 0.35],
    [-92, -5, 9, 0.12, 0.08, 0.03],
    [-120, 135, 6, 0.25, 0.08, 0.00],
    [-68, 143, 12, 0.18, 0.10, 0.62],
    [58, 38, 16, 0.03, 0.12, 0.00],
    [88, 0, 8, 0.00, 0.25, 0.00],
    [90, 180, 4, 0.00, 0.11, 0.00],
    [180, 180, 4, 0.00, 0.06, 0.00],
])  # fmt: skip


class Restraints(NamedTuple):
    """Tabulated distance potentials of residue pairs."""

    pairs: np.ndarray  # (P, 2), by increasing sequence separation
    energies: np.ndarray  # (P, grid)
    far: np.ndarray  # (L, L) float32: 1 where a pair is predicted not to be near

    def select_by_separation(self, max_separation: int) -> Restraints:
        """Select the restraints with a sequence separation of at most `max_separation`."""
        count = np.searchsorted(self.pairs[:, 1] - self.pairs[:, 0], max_separation, "right")
        return Restraints(self.pairs[:count], self.energies[:count], self.far)


def build_restraints(distogram: Distogram, blur: float) -> Restraints:
    """Tabulate the negative log-odds of each distance, smoothed by `blur` Å with heavy tails that act at any range."""
    near_probability = 1 - distogram.probabilities[..., -1]
    first, second = np.nonzero(np.triu(near_probability >= _MIN_NEAR_PROBABILITY, 2))
    order = np.argsort(second - first, kind="stable")
    first, second = first[order], second[order]
    centres, last_edge = distogram.centres, distogram.edges[-1]
    widths = np.maximum(blur, np.diff(distogram.edges) / 3)[:, None]
    kernels = np.exp(-np.hypot((_GRID - centres[:, None]) / widths, 1) + 1) / (3.3 * widths)
    kernels /= (centres[:, None] / last_edge) ** _REFERENCE_POWER
    far_kernel = 1 / (1 + np.exp((last_edge - _GRID) / blur)) / _FAR_BACKGROUND
    odds = distogram.probabilities[first, second] @ np.vstack([kernels, far_kernel])
    return Restraints(
        np.column_stack([first, second]),
        -np.log(odds + 1e-300).astype(np.float32),
        (near_probability < 0.1).astype(np.float32),
    )


class IdealBackbone:
    """A sequence's backbone with ideal bonds and trans peptides, as a function of its φ and ψ."""

    def __init__(self, sequence: str) -> None:
        self.has_beta = np.array([letter != "G" for letter in sequence])
        self.basin_weights = np.ascontiguousarray(BASINS[:, [{"G": 4, "P": 5}.get(letter, 3) for letter in sequence]].T)
        self._lengths, self._angles = np.tile(IDEAL_LENGTHS, len(sequence)), np.tile(IDEAL_ANGLES, len(sequence))

    def build_coordinates(self, torsions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Build the (3L, 3) backbone and (L, 3) CB atoms in Å from (2L,) alternating φ and ψ in radians."""
        return _build_backbone(torsions, self._lengths, self._angles, self.has_beta)

    def compute_energy(
        self, torsions: np.ndarray, pair_restraints: Restraints, repulsion_weight: float
    ) -> tuple[float, np.ndarray]:
        """Compute the energy and its (2L,) gradient. At a `repulsion_weight` of 0 the chain can cross itself."""
        backbone, betas = self.build_coordinates(torsions)
        gradient = np.zeros_like(betas)
        total = _compute_restraint_energy(betas, pair_restraints.pairs, pair_restraints.energies, gradient)
        if repulsion_weight:
            total += _compute_repulsion(
                np.ascontiguousarray(betas.T, np.float32), pair_restraints.far, repulsion_weight, gradient
            )
        return self._add_torsion_terms(torsions, backbone, betas, total, gradient)

    def compute_guide_energy(self, torsions: np.ndarray, guide: np.ndarray) -> tuple[float, np.ndarray]:
        """Compute the energy of CB deviations from centred, superposed (L, 3) `guide` points, and its gradient."""
        backbone, betas = self.build_coordinates(torsions)
        centred = betas - betas.mean(axis=0)
        left, _, right = np.linalg.svd(guide.T @ centred)
        left[:, -1] *= np.sign(np.linalg.det(left @ right))
        offsets = centred - guide @ left @ right
        return self._add_torsion_terms(torsions, backbone, betas, 0.5 * float((offsets**2).sum()), offsets)

    def _add_torsion_terms(
        self, torsions: np.ndarray, backbone: np.ndarray, betas: np.ndarray, total: float, gradient: np.ndarray
    ) -> tuple[float, np.ndarray]:
        torsion_gradient = _compute_torques(backbone, betas, gradient)
        return total + _compute_ramachandran_energy(torsions, self.basin_weights, torsion_gradient), torsion_gradient


@kernel
def _build_backbone(
    torsions: np.ndarray, lengths: np.ndarray, angles: np.ndarray, has_beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    atom_torsions = np.full(len(lengths), np.pi)
    for i in range(len(has_beta)):
        atom_torsions[3 * i], atom_torsions[3 * i + 2] = torsions[2 * i - 1], torsions[2 * i]
    backbone = build_atom_chain(atom_torsions, lengths, angles)
    betas = np.empty((len(has_beta), 3))
    for i in range(len(has_beta)):
        from_n, to_c = subtract_points(backbone, 3 * i, 3 * i + 1), subtract_points(backbone, 3 * i + 1, 3 * i + 2)
        normal = cross(from_n, to_c)
        for axis in range(3):
            offset = (
                IDEAL_CB_COEFFICIENTS[0] * normal[axis]
                + IDEAL_CB_COEFFICIENTS[1] * from_n[axis]
                + IDEAL_CB_COEFFICIENTS[2] * to_c[axis]
            )
            betas[i, axis] = backbone[3 * i + 1, axis] + has_beta[i] * offset
    return backbone, betas


@kernel(fastmath=True)
def _compute_restraint_energy(
    betas: np.ndarray, pairs: np.ndarray, energies: np.ndarray, gradient: np.ndarray
) -> float:
    """Evaluate a quadratic B-spline through the grid, extrapolated linearly past its end."""
    total, last = 0.0, energies.shape[1] - 2
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        offset = subtract_points(betas, j, i)
        distance = np.sqrt(dot(offset, offset)) + 1e-9
        position = distance / _GRID_STEP + 1
        knot = min(int(position + 0.5), last)
        t = min(position - knot, 0.5)
        previous_value, knot_value, next_value = (
            energies[pair, knot - 1],
            energies[pair, knot],
            energies[pair, knot + 1],
        )
        curvature, knot_slope = previous_value - 2 * knot_value + next_value, (next_value - previous_value) / 2
        slope = knot_slope + curvature * t
        total += knot_value + curvature / 8 + t * (knot_slope + curvature * t / 2) + slope * (position - knot - t)
        scale = slope / (_GRID_STEP * distance)
        for axis in range(3):
            gradient[i, axis] += scale * offset[axis]
            gradient[j, axis] -= scale * offset[axis]
    return total


@kernel(fastmath=True)
def _compute_repulsion(axes: np.ndarray, far: np.ndarray, repulsion_weight: float, gradient: np.ndarray) -> float:
    """Penalise close CB atoms, with a larger minimum distance for pairs that are predicted to be far apart."""
    total, zero = 0.0, np.float32(0)
    for i in range(axes.shape[1]):
        energy = x = y = z = zero
        for j in range(axes.shape[1]):
            dx, dy, dz = axes[0, i] - axes[0, j], axes[1, i] - axes[1, j], axes[2, i] - axes[2, j]
            distance = np.sqrt(dx * dx + dy * dy + dz * dz + np.float32(1e-6))
            is_nonlocal = np.float32(abs(i - j) > 2)
            clash, far_violation = (
                max(np.float32(_MIN_DISTANCE) - distance, zero),
                max(np.float32(_MIN_FAR_DISTANCE) - distance, zero),
            )
            clash_force, far_force = (
                np.float32(_CLASH_WEIGHT) * clash,
                np.float32(_FAR_WEIGHT) * far[i, j] * far_violation,
            )
            energy += is_nonlocal * (clash_force * clash + far_force * far_violation)
            scale = is_nonlocal * (clash_force + far_force) / distance
            x, y, z = x + scale * dx, y + scale * dy, z + scale * dz
        total += repulsion_weight * float(energy) / 2
        gradient[i, 0] -= 2 * repulsion_weight * x
        gradient[i, 1] -= 2 * repulsion_weight * y
        gradient[i, 2] -= 2 * repulsion_weight * z
    return total


@kernel
def _compute_torques(backbone: np.ndarray, betas: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Compute the gradient in φ and ψ in one reverse pass: a torsion rotates all subsequent atoms."""
    torsion_gradient = np.zeros(2 * len(betas))
    force = moment = (0.0, 0.0, 0.0)
    for i in range(len(betas) - 1, -1, -1):
        alpha = (backbone[3 * i + 1, 0], backbone[3 * i + 1, 1], backbone[3 * i + 1, 2])
        axis = normalize_vector(subtract_points(backbone, 3 * i + 1, 3 * i + 2))
        torsion_gradient[2 * i + 1] = dot(axis, moment) - dot(axis, cross(alpha, force))
        atom_gradient = (gradient[i, 0], gradient[i, 1], gradient[i, 2])
        torque = cross((betas[i, 0], betas[i, 1], betas[i, 2]), atom_gradient)
        force = (force[0] + atom_gradient[0], force[1] + atom_gradient[1], force[2] + atom_gradient[2])
        moment = (moment[0] + torque[0], moment[1] + torque[1], moment[2] + torque[2])
        if i:
            axis = normalize_vector(subtract_points(backbone, 3 * i, 3 * i + 1))
            torsion_gradient[2 * i] = dot(axis, moment) - dot(axis, cross(alpha, force))
    return torsion_gradient


_COSINES, _SINES = np.cos(np.radians(BASINS[:, :2])), np.sin(np.radians(BASINS[:, :2]))


@kernel(fastmath=True)
def _compute_ramachandran_energy(
    torsions: np.ndarray, basin_weights: np.ndarray, torsion_gradient: np.ndarray
) -> float:
    """Compute the torsion prior. Only this term and the CB positions distinguish a fold from its mirror image."""
    total = 0.0
    for i in range(len(basin_weights)):
        cos_phi, sin_phi = np.cos(torsions[2 * i]), np.sin(torsions[2 * i])
        cos_psi, sin_psi = np.cos(torsions[2 * i + 1]), np.sin(torsions[2 * i + 1])
        density, phi_derivative, psi_derivative = 1e-6, 0.0, 0.0
        for basin in range(len(BASINS)):
            if basin_weights[i, basin]:
                concentration, cosines, sines = BASINS[basin, 2], _COSINES[basin], _SINES[basin]
                cosine_sum = cos_phi * cosines[0] + sin_phi * sines[0] + cos_psi * cosines[1] + sin_psi * sines[1]
                component = basin_weights[i, basin] * concentration * np.exp(concentration * (cosine_sum - 2))
                density += component
                phi_derivative += component * concentration * (sin_phi * cosines[0] - cos_phi * sines[0])
                psi_derivative += component * concentration * (sin_psi * cosines[1] - cos_psi * sines[1])
        total -= _TORSION_WEIGHT * np.log(density)
        torsion_gradient[2 * i] += _TORSION_WEIGHT * phi_derivative / density
        torsion_gradient[2 * i + 1] += _TORSION_WEIGHT * psi_derivative / density
    return total
