"""Refitting of published potentials, by their published procedures, on a corpus of experimental chains."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from harness.geometry.secondary import assign_secondary_structure
from harness.pretrained.corpus import CorpusEntry
from harness.pretrained.potentials import residue_pairs, strand_pairing
from harness.pretrained.potentials.atom_pairs import (
    ATOM_TYPES,
    BIN_COUNT,
    BIN_WIDTH,
    MERGED_TYPE,
    AtomPairs,
    pack_triangle,
)
from harness.pretrained.potentials.residue_pairs import DIRECTION_BIN_COUNT, RF_SHAPE, TWIST_BIN_COUNT, TYPE_COUNT, Bins
from harness.progress import track_progress
from harness.protein.chemistry import CA, encode_sequence
from harness.protein.structure import Structure, compute_beta_carbons

_CENTRES = BIN_WIDTH * (np.arange(BIN_COUNT) + 0.5)
_MAX_ENERGY = 10.0
_PSEUDOCOUNT = 5.0
"""The weight, in expected pairs, of the average over all types. It smooths sparse bins."""
_DFIRE_POWER, _KUHN_AREA, _RW_THERMAL = 1.61, 460.0, 0.6


def fit_parameters(corpus: Sequence[CorpusEntry]) -> dict[str, np.ndarray]:
    """Fit the tables of all potentials, by name."""
    structures = [entry.structure for entry in corpus]
    return _fit_atom_potentials(structures) | {
        name: table.astype(np.float16) for name, table in _fit_residue_potentials(structures).items()
    }


def _fit_atom_potentials(structures: Sequence[Structure]) -> dict[str, np.ndarray]:
    shape = (len(ATOM_TYPES), len(ATOM_TYPES), BIN_COUNT)
    observed, expected_sphere, expected_walk = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for structure in track_progress(structures, "counting atom pairs"):
        pairs = AtomPairs.from_model(encode_sequence(structure.sequence), structure.coordinates)
        first = np.repeat(pairs.types, np.diff(pairs.starts.astype(int)))
        counts = _count_bins(
            shape,
            (first, pairs.types[pairs.partners], (pairs.distances / BIN_WIDTH).astype(int).clip(max=BIN_COUNT - 1)),
        )
        counts += counts.transpose(1, 0, 2).copy()
        observed += counts
        # DOPE: non-interacting atoms in a sphere of the protein's size.
        radius = np.sqrt(5 / 3) * residue_pairs.compute_radius_of_gyration(structure.coordinates[:, CA])
        sphere = _CENTRES**2 * (2 * radius - _CENTRES).clip(0) ** 2 * (_CENTRES + 4 * radius)
        expected_sphere += counts.sum(axis=2, keepdims=True) * sphere / sphere.sum()
        # RW: a random walk as long as the chain.
        steps = np.arange(1, structure.present.sum() + 1)[:, None]
        walk = _CENTRES**2 * (steps**-1.5 * np.exp(-3 * _CENTRES**2 / (2 * steps * _KUHN_AREA))).sum(axis=0)
        expected_walk += counts[..., -1:] * walk / walk[-1]

    ideal_gas = observed[..., -2:-1] * (_CENTRES[:-1] / _CENTRES[-2]) ** _DFIRE_POWER
    dope = _compute_energies(_merge_equivalent_types(observed), _merge_equivalent_types(expected_sphere))
    return {
        "dope": pack_triangle((dope - dope[..., -1:])[..., 1:].clip(max=_MAX_ENERGY)),
        "dfire2": pack_triangle(_compute_energies(observed[..., :-1], ideal_gas)),
        "rw": pack_triangle(
            _RW_THERMAL * _compute_energies(_merge_equivalent_types(observed), _merge_equivalent_types(expected_walk))
        ),
    }


def _count_bins(shape: tuple[int, ...], bins: Bins) -> np.ndarray:
    return np.bincount(np.ravel_multi_index(bins, shape), minlength=int(np.prod(shape))).reshape(shape).astype(float)


def _merge_equivalent_types(table: np.ndarray) -> np.ndarray:
    is_equivalent = (MERGED_TYPE[:, None] == MERGED_TYPE).astype(float)
    return np.einsum("ab,bcr,dc->adr", is_equivalent, table, is_equivalent, optimize=True)


def _compute_energies(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Compute -log(observed / expected). Rare pairs of types (the first two axes) shrink to the overall ratio."""
    overall_ratio = observed.sum(axis=(0, 1)) / np.maximum(expected.sum(axis=(0, 1)), 1e-9)
    return -np.log(
        np.maximum((observed + _PSEUDOCOUNT * overall_ratio) / (expected + _PSEUDOCOUNT), np.exp(-_MAX_ENERGY))
    )


def _fit_residue_potentials(structures: Sequence[Structure]) -> dict[str, np.ndarray]:
    shapes = {**strand_pairing.SHAPES, "rf_cb_srs_od": RF_SHAPE}
    for name in ("rwplus", "opus"):
        shapes |= {
            f"{name}_direction": (TYPE_COUNT, TYPE_COUNT, DIRECTION_BIN_COUNT),
            f"{name}_twist": (TYPE_COUNT, TYPE_COUNT, TWIST_BIN_COUNT),
        }
    observed, expected_shuffled = {name: np.zeros(shape) for name, shape in shapes.items()}, np.zeros(RF_SHAPE)
    for structure in track_progress(structures, "counting residue pairs"):
        counts = {name: _count_bins(shapes[name], bins) for name, bins in _compute_all_bins(structure).items()}
        for name, bin_counts in counts.items():
            observed[name] += bin_counts
        # The expected counts for a shuffled sequence.
        fractions = (
            np.bincount(encode_sequence(structure.sequence)[structure.present], minlength=TYPE_COUNT)
            / structure.present.sum()
        )
        expected_shuffled += np.multiply.outer(np.outer(fractions, fractions), counts["rf_cb_srs_od"].sum(axis=(0, 1)))

    observed_counts = observed["rf_cb_srs_od"]
    tables = {
        "rf_cb_srs_od": _compute_energies(
            observed_counts + observed_counts.transpose(1, 0, 2, 3), 2 * expected_shuffled
        )
    }
    isotropic = _count_bins(
        (DIRECTION_BIN_COUNT,),
        (residue_pairs.compute_direction_bin(*np.random.default_rng(0).normal(size=(10**6, 3)).T),),
    )
    for name in ("rwplus", "opus"):
        for part, fractions in (
            ("direction", isotropic / isotropic.sum()),
            ("twist", np.full(TWIST_BIN_COUNT, 1 / TWIST_BIN_COUNT)),
        ):
            observed_counts = observed[f"{name}_{part}"]
            tables[f"{name}_{part}"] = _compute_energies(
                observed_counts, observed_counts.sum(axis=2, keepdims=True) * fractions
            )
    # OPUS also rewards the contact itself, by the log-odds of a contact between the two block types.
    contacts = observed["opus_twist"].sum(axis=2) + 1
    preference = -np.log(contacts * contacts.sum() / np.outer(contacts.sum(axis=0), contacts.sum(axis=0)))
    tables["opus_twist"] += preference[..., None] - 1
    return tables | _fit_pairing_tables(observed)


def _compute_all_bins(structure: Structure) -> dict[str, Bins]:
    types, model = encode_sequence(structure.sequence), structure.coordinates
    bins, _ = strand_pairing.compute_pairing_bins(model, assign_secondary_structure(types, model))
    bins["cen_hb"] = strand_pairing.compute_hydrogen_bond_bins(types, model)
    bins["rf_cb_srs_od"] = residue_pairs.compute_rf_bins(types, model, compute_beta_carbons(structure.sequence, model))
    frames = residue_pairs.compute_block_frames(types, model)
    zero_table = np.zeros((len(ATOM_TYPES), len(ATOM_TYPES), BIN_COUNT + 1, 3), np.float32)
    block_contacts = AtomPairs.from_model(types, model).sum_energies(zero_table, len(model))[2]
    for name, pairs in (
        ("rwplus", residue_pairs.find_side_chain_neighbours(residue_pairs.compute_centroids(model))),
        ("opus", block_contacts),
    ):
        bins[f"{name}_direction"], bins[f"{name}_twist"] = residue_pairs.compute_orientation_bins(frames, *pairs)
    return bins


def _fit_pairing_tables(observed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Compute smoothed log-odds against uniformly random positions and orientations."""

    def compute_solid_angles(count: int) -> np.ndarray:
        return -np.diff(np.cos(np.linspace(0, np.pi, count + 1)))

    def compute_shell_volumes(distance_range: tuple[float, float], count: int) -> np.ndarray:
        return np.diff(np.linspace(*distance_range, count + 1) ** 3)

    def compute_log_odds(name: str, volumes: np.ndarray, widths: tuple[float, ...], is_stratified: bool) -> np.ndarray:
        observed_counts, volumes = observed[name], np.broadcast_to(volumes, observed[name].shape)
        axes = tuple(range(is_stratified, observed_counts.ndim))
        expected = volumes * observed_counts.sum(axis=axes, keepdims=True) / volumes.sum(axis=axes, keepdims=True)
        return -np.log((gaussian_filter(observed_counts, widths) + 1) / (gaussian_filter(expected, widths) + 1))

    angles = compute_solid_angles(strand_pairing.ANGLE_BINS)[:, None]
    register = np.outer(compute_shell_volumes(strand_pairing.STRAND_RANGE, 12), compute_solid_angles(18))[
        ..., None, None
    ]
    bonds = np.einsum(
        "d,h,o->dho",
        compute_shell_volumes(strand_pairing.HYDROGEN_BOND_RANGE, 18),
        compute_solid_angles(9),
        compute_solid_angles(9),
    )
    return {
        "hs_pair": compute_log_odds("hs_pair", angles, (0, 0.7, 0.7), True),
        "ss_pair": compute_log_odds("ss_pair", angles, (0, 0.7, 0.7), True),
        "rsigma": compute_log_odds("rsigma", register, (0.7, 0.7, 0, 0), False),
        "sheet": -np.log((observed["sheet"] + 1) / (observed["sheet"].max() + 1)),
        # Only favourable bins count, as in Rosetta's sum of attractive wells; the term decays to 0 with distance.
        "cen_hb": compute_log_odds("cen_hb", bonds, (0, 0.7, 0.5, 0.5), True).clip(max=0)
        * np.linspace(1, 0, 18)[:, None, None],
    }
