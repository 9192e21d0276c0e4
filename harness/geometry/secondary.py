"""Three-state secondary structure by the rules of DSSP (Kabsch and Sander, 1983)."""

import numpy as np

from harness.geometry.torsions import add_oxygens, compute_norms, dot, subtract_points
from harness.kernels import helper, kernel
from harness.protein.chemistry import ALPHABET, CA, C, N, O

COIL, HELIX, STRAND = 0, 1, 2
STATES = "CHE"
_PROLINE = ALPHABET.index("P")
_MAX_BOND_ENERGY = -0.5  # kcal/mol
_COUPLING = 27.888


def compute_amide_hydrogens(types: np.ndarray, models: np.ndarray) -> np.ndarray:
    """Compute (..., L, 3) amide H positions: 1 Å from N, opposite the previous C=O. NaN for proline and at breaks."""
    carbonyl = models[..., :-1, C, :] - models[..., :-1, O, :]
    hydrogens = np.full((*models.shape[:-2], 3), np.nan, np.float32)
    with np.errstate(invalid="ignore"):
        hydrogens[..., 1:, :] = models[..., 1:, N, :] + carbonyl / compute_norms(carbonyl)[..., None]
    hydrogens[(types == _PROLINE) | ~_is_bonded(models)] = np.nan
    return hydrogens


def _is_bonded(models: np.ndarray) -> np.ndarray:
    """Return a (..., L) mask of the residues that are bonded to the previous residue."""
    bonded = np.zeros(models.shape[:-2], bool)
    bonded[..., 1:] = compute_norms(models[..., 1:, N, :] - models[..., :-1, C, :]) < 2.5
    return bonded


def assign_secondary_structure(types: np.ndarray, models: np.ndarray) -> np.ndarray:
    """Assign (..., L) states to (..., L, slots, 3) `models` in Å, with -1 where the backbone is incomplete.

    The states are COIL, HELIX (DSSP's G, H and I) and STRAND (E and B).
    """
    models = add_oxygens(models[..., : O + 1, :])
    points = np.concatenate([models, compute_amide_hydrogens(types, models)[..., None, :]], axis=-2, dtype=np.float32)
    segment_ids = np.cumsum(~_is_bonded(models), axis=-1).reshape(-1, len(types))
    per_model = zip(np.ascontiguousarray(points).reshape(len(segment_ids), -1, 3), segment_ids, strict=True)
    states = np.reshape([_assign_states(_find_acceptors(atoms), ids) for atoms, ids in per_model], models.shape[:-2])
    return np.where(np.isfinite(models[..., N, 0] + models[..., CA, 0] + models[..., C, 0]), states, -1)


@helper(forceinline=True)
def _compute_inverse_distance(points: np.ndarray, first: int, second: int) -> float:
    offset = subtract_points(points, first, second)
    return 1 / max(np.sqrt(dot(offset, offset)), 0.5)


@kernel
def _find_acceptors(points: np.ndarray) -> np.ndarray:
    """Find the (L, 2) acceptors of each amide's two strongest H-bonds, or -9. `points` has five atoms per residue."""
    length = len(points) // 5
    acceptors = np.full((length, 2), -9)
    x, y, z = points[CA::5, 0].copy(), points[CA::5, 1].copy(), points[CA::5, 2].copy()
    is_near = np.empty(length, np.bool_)
    for donor in range(length):
        n, h = 5 * donor + N, 5 * donor + 4
        best_energy = second_energy = _MAX_BOND_ENERGY
        for acceptor in range(length):
            is_near[acceptor] = (x[acceptor] - x[donor]) ** 2 + (y[acceptor] - y[donor]) ** 2 + (
                z[acceptor] - z[donor]
            ) ** 2 < 81
        if not np.isfinite(points[h, 0]):
            continue
        for acceptor in range(length):
            c, o = 5 * acceptor + C, 5 * acceptor + O
            if (
                is_near[acceptor]
                and acceptor != donor
                and acceptor != donor - 1
                and np.isfinite(points[c, 0] + points[o, 0])
            ):
                attraction = _compute_inverse_distance(points, o, h) + _compute_inverse_distance(points, c, n)
                energy = _COUPLING * (
                    _compute_inverse_distance(points, o, n) + _compute_inverse_distance(points, c, h) - attraction
                )
                if energy < best_energy:
                    acceptors[donor, 0], acceptors[donor, 1], best_energy, second_energy = (
                        acceptor,
                        acceptors[donor, 0],
                        energy,
                        best_energy,
                    )
                elif energy < second_energy:
                    acceptors[donor, 1], second_energy = acceptor, energy
    return acceptors


@helper(forceinline=True)
def _has_bond(acceptors: np.ndarray, carbonyl: int, amide: int) -> bool:
    return acceptors[amide, 0] == carbonyl or acceptors[amide, 1] == carbonyl


@helper
def _find_bridges(acceptors: np.ndarray, segment_ids: np.ndarray) -> list[tuple[int, int, int]]:
    """List the β-bridges as (residue, residue, direction), with 1 for parallel and -1 for antiparallel."""
    bridges = [(0, 0, 0) for _ in range(0)]  # Numba needs the type of an empty list.
    for j in range(4, len(segment_ids) - 1):
        # Every kind of bridge has a bond from the amide of j, or of the residue after it, to within one of i.
        for candidate in range(12):
            i = acceptors[j + candidate // 6, candidate // 3 % 2] + candidate % 3 - 1
            if (
                not 1 <= i <= j - 3
                or segment_ids[i - 1] != segment_ids[i + 1]
                or segment_ids[j - 1] != segment_ids[j + 1]
            ):
                continue
            a = acceptors
            if len(bridges) and bridges[-1][:2] == (i, j):
                continue
            if (_has_bond(a, i - 1, j) and _has_bond(a, j, i + 1)) or (
                _has_bond(a, j - 1, i) and _has_bond(a, i, j + 1)
            ):
                bridges.append((i, j, 1))
            elif (_has_bond(a, i, j) and _has_bond(a, j, i)) or (
                _has_bond(a, i - 1, j + 1) and _has_bond(a, j - 1, i + 1)
            ):
                bridges.append((i, j, -1))
    return bridges


@kernel
def _assign_states(acceptors: np.ndarray, segment_ids: np.ndarray) -> np.ndarray:
    """Assign (L,) states. `segment_ids` has the index of each residue's unbroken chain segment."""
    states = np.zeros(len(segment_ids), np.int8)
    bridges = _find_bridges(acceptors, segment_ids)
    for i, j, direction in bridges:
        # Bridges of one kind join into a ladder, across a bulge of up to one residue on one side and four opposite.
        for next_i, next_j, next_direction in bridges:
            i_offset, j_offset = next_i - i, (next_j - j) * direction
            is_ladder = min(i_offset, j_offset) >= 0 and max(i_offset, j_offset) <= 5 and min(i_offset, j_offset) <= 2
            if (
                is_ladder
                and direction == next_direction
                and segment_ids[i] == segment_ids[next_i]
                and segment_ids[j] == segment_ids[next_j]
            ):
                states[i : next_i + 1] = STRAND
                states[min(j, next_j) : max(j, next_j) + 1] = STRAND
    for turn in (4, 3, 5):
        for i in range(1, len(segment_ids) - turn):
            if (
                _has_bond(acceptors, i - 1, i - 1 + turn)
                and _has_bond(acceptors, i, i + turn)
                and segment_ids[i - 1] == segment_ids[i + turn]
            ):
                has_no_strand = True
                for residue in range(i, i + turn):
                    has_no_strand &= states[residue] != STRAND
                if has_no_strand or turn == 4:
                    states[i : i + turn] = HELIX
    return states
