"""The bins of Rosetta's secondary-structure and hydrogen-bond terms, built from their descriptions."""

import numpy as np

from harness.geometry.secondary import HELIX, STRAND, compute_amide_hydrogens
from harness.geometry.torsions import compute_norms
from harness.pretrained.potentials.residue_pairs import (
    Bins,
    compute_cross_products,
    compute_dot_products,
    find_close_pairs,
    normalize_vectors,
)
from harness.protein.chemistry import C, N, O

ANGLE_BINS, AZIMUTH_BINS = 12, 12
SHAPES = {
    "hs_pair": (3, ANGLE_BINS, AZIMUTH_BINS),
    "ss_pair": (3, ANGLE_BINS, AZIMUTH_BINS),
    "rsigma": (12, 18, 2, 2),
    "sheet": (4,),
    "cen_hb": (2, 18, 9, 9),
}
HYDROGEN_BOND_RANGE, STRAND_RANGE = (1.5, 6.0), (3.5, 6.5)


def _bin_values(values: np.ndarray, low: float, high: float, count: int) -> np.ndarray:
    return ((values - low) / (high - low) * count).clip(0, count - 1).astype(int)


def _bin_angles(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    return _bin_values(
        np.arccos(compute_dot_products(normalize_vectors(first), normalize_vectors(second)).clip(-1, 1)),
        0,
        np.pi,
        count,
    )


def _find_runs(states: np.ndarray, state: int, length: int) -> np.ndarray:
    """Find the first index of each window of `length` residues that all have `state`."""
    return np.flatnonzero(np.convolve(states == state, np.ones(length))[length - 1 :] == length)


def _bin_relative_orientation(first: np.ndarray, second: np.ndarray, offsets: np.ndarray, gaps: np.ndarray) -> Bins:
    """Bin the sequence gap, the angle between two units, and the azimuth of the second about the first."""
    z = normalize_vectors(first)
    y = normalize_vectors(compute_cross_products(z, offsets))
    azimuth = np.arctan2(compute_dot_products(second, y), compute_dot_products(second, compute_cross_products(y, z)))
    return (
        np.digitize(gaps, [2, 11]),
        _bin_angles(first, second, ANGLE_BINS),
        _bin_values(azimuth, -np.pi, np.pi, AZIMUTH_BINS),
    )


def compute_pairing_bins(model: np.ndarray, states: np.ndarray) -> tuple[dict[str, Bins], float]:
    """Compute the bins of hs_pair, ss_pair, rsigma and sheet, and the ss_pair bonuses that need no table.

    `model` is (L, 14, 3) in Å, and `states` is the (L,) secondary structure.
    """
    elements = np.cumsum(np.append(0, np.diff(states) != 0))
    first_residues = np.flatnonzero(np.append(True, np.diff(states) != 0))
    last_residues = np.append(first_residues[1:], len(states)) - 1

    def compute_gaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return first_residues[elements[np.maximum(a, b)]] - last_residues[elements[np.minimum(a, b)]] - 1

    strands, helices = _find_runs(states, STRAND, 2), _find_runs(states, HELIX, 4)
    vectors, midpoints = model[strands + 1, C] - model[strands, N], (model[strands + 1, C] + model[strands, N]) / 2
    turn_atoms = model[helices[:, None] + np.arange(4), : C + 1].reshape(-1, 12, 3)
    axes, centres = turn_atoms[:, 1:].mean(axis=1) - turn_atoms[:, :-1].mean(axis=1), turn_atoms.mean(axis=1)
    helix, strand = np.nonzero(np.linalg.norm(centres[:, None] - midpoints, axis=2) < 12)
    offsets = midpoints[strand] - centres[helix]
    bins = {
        "hs_pair": _bin_relative_orientation(
            axes[helix], vectors[strand], offsets, compute_gaps(helices[helix], strands[strand])
        )
    }

    a, b = find_close_pairs(midpoints, STRAND_RANGE[1])
    a, b = (ends[elements[strands[a]] != elements[strands[b]]] for ends in (a, b))
    offsets, carbonyls = midpoints[b] - midpoints[a], normalize_vectors(model[strands, O] - model[strands, C])
    distances, directions = np.linalg.norm(offsets, axis=1), normalize_vectors(offsets)
    projections_a, projections_b = (
        compute_dot_products(carbonyls[a], directions),
        compute_dot_products(carbonyls[b], directions),
    )
    bins["sheet"] = (_count_sheet_strands(elements[strands], a[distances < 5.5], b[distances < 5.5]).clip(max=4) - 1,)

    alignment = np.abs(projections_a) + np.abs(projections_b)
    selected_pairs = _select_greedily(
        np.lexsort((a, b, distances - alignment)), a, b, projections_a > 0, projections_b < 0
    )
    separations = compute_gaps(strands[a], strands[b])[selected_pairs]
    bins["ss_pair"] = _bin_relative_orientation(
        vectors[a[selected_pairs]], vectors[b[selected_pairs]], offsets[selected_pairs], separations
    )
    collinear_pairs = selected_pairs[
        (np.abs(compute_dot_products(normalize_vectors(vectors[a]), normalize_vectors(vectors[b]))) > 0.5)[
            selected_pairs
        ]
    ]
    sides = ((projections[collinear_pairs] > 0).astype(int) for projections in (projections_a, projections_b))
    register = _bin_angles(vectors[a[collinear_pairs]], offsets[collinear_pairs], 18)
    bins["rsigma"] = (_bin_values(distances[collinear_pairs], *STRAND_RANGE, 12), register, *sides)
    return bins, float(-(1 + alignment[selected_pairs] / 2 + 0.5 * (separations > 10)).sum())


def _select_greedily(
    order: np.ndarray, a: np.ndarray, b: np.ndarray, side_a: np.ndarray, side_b: np.ndarray
) -> np.ndarray:
    """Select pairs greedily in `order`, so that each unit has at most one partner on each side."""
    occupied_sides: set[int] = set()
    selected_pairs = []
    for pair, first, second in zip(
        order.tolist(), (2 * a + side_a)[order].tolist(), (2 * b + side_b)[order].tolist(), strict=True
    ):
        if first not in occupied_sides and second not in occupied_sides:
            occupied_sides |= {first, second}
            selected_pairs.append(pair)
    return np.array(selected_pairs, int)


def _count_sheet_strands(elements: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Count the strands of each sheet. `elements` gives each unit's strand, and units `a` lie beside units `b`."""
    sheets = {strand: frozenset([strand]) for strand in elements.tolist()}
    for first, second in set(zip(elements[a].tolist(), elements[b].tolist(), strict=True)):
        merged_sheet = sheets[first] | sheets[second]
        sheets |= dict.fromkeys(merged_sheet, merged_sheet)
    return np.array(sorted(map(len, set(sheets.values()))), int)


def compute_hydrogen_bond_bins(types: np.ndarray, model: np.ndarray) -> Bins:
    """Bin pairs for cen_hb: near or far in sequence, the H...O distance, and the angles at H and at O."""
    hydrogens, length = compute_amide_hydrogens(types, model), len(model)
    donor, acceptor = find_close_pairs(np.concatenate([hydrogens, model[:, O]]), HYDROGEN_BOND_RANGE[1])
    acceptor = acceptor - length
    mask = (donor < length) & (acceptor >= 0) & (np.abs(donor - acceptor) > 2) & np.isfinite(model[acceptor, C, 0])
    donor, acceptor = donor[mask], acceptor[mask]
    bond = model[:, O].take(acceptor, 0) - hydrogens.take(donor, 0)
    return (
        (np.abs(donor - acceptor) > 4).astype(int),
        _bin_values(compute_norms(bond), *HYDROGEN_BOND_RANGE, 18),
        _bin_angles((model[:, N] - hydrogens).take(donor, 0), bond, 9),
        _bin_angles((model[:, C] - model[:, O]).take(acceptor, 0), -bond, 9),
    )
