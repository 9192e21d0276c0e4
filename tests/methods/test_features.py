import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial.distance import cdist

from harness.geometry.secondary import assign_secondary_structure
from harness.geometry.surface import compute_residue_areas
from harness.methods.features import preparation
from harness.methods.features.distance import DistanceFeatures
from harness.methods.features.distribution import DistributionFeatures
from harness.methods.features.one_dimensional import OneDimensionalFeatures, compute_euclidean_compactness
from harness.methods.features.potentials import Potentials
from harness.pretrained.corpus import read_corpus
from harness.pretrained.potentials import residue_pairs
from harness.pretrained.profile.network import complete_profile
from harness.protein.chemistry import ATOM_NAMES, MAX_AREAS, THREE_LETTER, encode_sequence
from harness.protein.distogram import Distogram
from harness.protein.pool import Profile
from harness.protein.structure import compute_beta_carbons
from tests.support.data import SAMPLE, read_archive, read_pool, read_sample_native


def replace_models(pool, *models):
    return replace(pool, names=tuple(map(str, range(len(models)))), coordinates=np.array(models))


def compute_reference_features(predicted, model, pairs):
    """Equations 1 to 4 and the contact precision and recall, as the paper writes them."""
    length = len(model)
    terms = []
    for i in range(length):
        partners = [j for j in range(length) if abs(i - j) >= 12 and predicted[i, j] <= 20]
        terms += [np.mean(np.abs(predicted[i, partners] - model[i, partners]) <= t) for t in (1, 2, 4, 8) if partners]
    is_off_diagonal = ~np.eye(length, dtype=bool)
    mask = is_off_diagonal & (predicted <= 20) if pairs == "predicted" else is_off_diagonal
    dt, dm = np.minimum(predicted[mask], 20), np.nan_to_num(np.minimum(model[mask], 20 if pairs == "all" else np.inf))
    shared_contact_count = (is_off_diagonal & (predicted < 8) & (model < 8)).sum()
    return {
        "s1": np.mean(terms),
        "s2": 1 - dt @ dm / np.linalg.norm(dt) / np.linalg.norm(dm),
        "s3": 1 - ((dt - dm) ** 2).sum() / max(dt @ dt, dm @ dm),
        "s4": 1 - np.linalg.norm(dt - dm) / max(np.linalg.norm(dt), np.linalg.norm(dm)),
        "contact_recall": shared_contact_count / (is_off_diagonal & (predicted < 8)).sum(),
        "contact_precision": shared_contact_count / (is_off_diagonal & (model < 8)).sum(),
    }


@pytest.mark.parametrize(("pairs", "kind"), list(itertools.product(["predicted", "all"], ["mean", "mode"])))
def test_distance_features_against_the_equations(pool, pairs, kind):
    model = pool.coordinates[6].copy()
    model[30:40] = np.nan
    actual = DistanceFeatures(pairs).compute(replace_models(pool, model))
    betas = compute_beta_carbons(pool.sequence, model)
    assert len(actual) == 14
    for name, value in compute_reference_features(
        getattr(pool.distogram, kind).astype(float), cdist(betas, betas), pairs
    ).items():
        suffix = "_all_pairs" if pairs == "all" and name in ("s2", "s3", "s4") else ""
        assert actual[f"{name}_{kind}{suffix}"][0] == pytest.approx(value, abs=1e-4), name


def test_contacts_give_only_the_contact_features(pool):
    contacts = replace(pool, distogram=Distogram.from_contacts(pool.distogram.compute_probability_below(8)))
    assert set(DistanceFeatures().compute(contacts)) == {"contact_recall_probability", "contact_precision_probability"}


def test_the_native_satisfies_its_true_distances(pool, native):
    betas = compute_beta_carbons(pool.sequence, native.coordinates)
    exact = replace(
        replace_models(pool, native.coordinates, pool.coordinates[7]),
        distogram=Distogram.from_distances(cdist(betas, betas)),
    )
    features = DistributionFeatures().compute(exact)
    assert features["expected_lddt"][0] > 0.95 > 0.7 > features["expected_lddt"][1]
    assert features["log_odds"][0] > 0 > features["log_odds"][1]


def test_small_terms_by_hand():
    line = np.array([[0.0, 0, 0], [3.8, 0, 0], [3.8, 3.8, 0]])
    assert compute_euclidean_compactness(encode_sequence("AAG"), line) == pytest.approx(
        1 - (3.8 + (3.8 * 2**0.5 + 3.8) / 2) / (3.8 + 5.7)
    )
    assert residue_pairs.compute_radius_of_gyration(np.array([[-1.0, 0, 0], [1, 0, 0]])) == pytest.approx(2**0.5)
    positions = np.array([[0.0, 0, 0], [30, 0, 0], [60, 0, 0], [5, 0, 0], [90, 0, 0], [31, 0, 0]])
    assert residue_pairs.compute_contact_order(positions) == 3.5


def test_a_supplied_profile_is_used(pool, native):
    states = assign_secondary_structure(encode_sequence(pool.sequence), native.coordinates)
    swapped = np.where(states > 0, 3 - states, 0)
    matching, mismatching = (
        OneDimensionalFeatures().compute(
            replace(replace_models(pool, native.coordinates), profile=Profile(profile_states))
        )
        for profile_states in (states, swapped)
    )
    assert (matching["ss_similarity"][0], matching["ss_penalty"][0]) == (1, 1)
    assert mismatching["ss_similarity"][0] == mismatching["ss_penalty"][0] == pytest.approx((states == 0).mean())
    assert sum(values.ndim == 1 for values in matching.values()) == 7


def test_the_refits_prefer_the_native_and_need_their_atoms():
    pool, native = read_pool(SAMPLE / "5EEP"), read_sample_native("5EEP")
    trace = np.where((np.arange(14) == 1)[:, None], native.coordinates, np.nan)
    features = Potentials().compute(replace_models(pool, native.coordinates, pool.coordinates[7], trace))
    assert sum(values.ndim == 1 for values in features.values()) == 12
    for name in ("dope", "dfire2", "opus", "cen_hb", "ss_pair", "rsigma"):
        assert features[f"{name}_refit"][0] > features[f"{name}_refit"][1], name
        assert np.isnan(features[f"{name}_refit"][2])


def test_original_tables_against_a_reference_implementation(shared, tmp_path, native):
    files = read_archive(shared / "reference/original-potentials.tar.xz")
    tables = {}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        rows = (line.replace("_", " ").split() for line in content.decode().splitlines()[1:])
        tables[name] = {key: np.array(row[4:], float) for row in rows for key in ((*row[:4],), (*row[2:4], *row[:2]))}
    sequence, model = native.sequence[:22], native.coordinates[:22]
    atoms = [
        (i, THREE_LETTER[a], name, point)
        for i, a in enumerate(sequence)
        for name, point in zip(ATOM_NAMES[a], model[i], strict=False)
    ]
    equivalent_atoms = "ARG NH2 ASP OD2 GLU OE2 LEU CD2 VAL CG2 PHE CD2 PHE CE2 TYR CD2 TYR CE2"
    dope = dfire = 0
    for first, second in itertools.combinations(atoms, 2):
        if first[0] != second[0] and (distance := np.linalg.norm(first[3] - second[3])) < 15:
            dfire += tables["dfire_pair.lib"][(*first[1:3], *second[1:3])][int(2 * distance)] / 100
            merged = [
                word
                for _, a, n, _ in (first, second)
                for word in (a, n[:-1] + "1" if f"{a} {n}" in equivalent_atoms and len(n) == 3 else n)
            ]
            dope += CubicSpline(np.arange(0.75, 15.5, 0.5), tables["dope_score.lib"][(*merged,)], bc_type="natural")(
                distance
            )
    actual = Potentials(str(tmp_path / "dope_score.lib"), str(tmp_path / "dfire_pair.lib")).compute_energies(
        sequence, model
    )[0]
    assert (actual["dope"], actual["dfire2"]) == pytest.approx((dope, dfire), rel=1e-4)


def test_refits_correlate_with_the_published_scores(shared):
    rows = [
        {"target": pool.target, "model": name, **Potentials().compute_energies(pool.sequence, model)[0]}
        for pool in map(read_pool, (shared / "casp12-domains").glob("T*"))
        for name, model in zip(pool.names, pool.coordinates, strict=True)
    ]
    by_target = pd.DataFrame(rows).merge(pd.read_csv(shared / "casp12-domains/published.csv")).groupby("target")
    for refit_name, published_name in (("rwplus_refit", "rwplus"), ("dfire2_refit", "dfire")):
        assert np.mean([part[refit_name].corr(part[published_name]) for _, part in by_target]) >= 0.9


def test_repacking_and_minimising_keep_the_backbone(native):
    pytest.importorskip("pyfaspr")
    pytest.importorskip("openmm")
    sequence, model = native.sequence[:25], native.coordinates[:25]
    packed = preparation.repack_side_chains(sequence, np.where((np.arange(14) < 4)[:, None], model, np.nan))
    np.testing.assert_array_equal(np.isnan(packed), np.isnan(model))
    np.testing.assert_allclose(packed[:, :3], model[:, :3], atol=0.002)
    assert 0.01 < np.linalg.norm(preparation.minimize_energy(sequence, packed)[:, 1] - model[:, 1], axis=1).mean() < 1


def test_the_embedded_predictor_beats_the_majority_class_on_test_natives(shared):
    rows = []
    for entry in read_corpus([shared / "casp-pools", shared / "casp15-predictors"]):
        sequence, native = entry.structure.sequence, entry.structure.coordinates
        states = assign_secondary_structure(encode_sequence(sequence), native)
        buried = compute_residue_areas(native) < 0.25 * MAX_AREAS[encode_sequence(sequence)]
        rows.append(np.column_stack([states, buried, *complete_profile(Profile(), sequence)])[states >= 0])
    true, predicted = np.hsplit(np.concatenate(rows).astype(int), 2)
    correct = (true == predicted).mean(axis=0)
    assert (correct > [np.bincount(column).max() / len(column) + 0.05 for column in true.T]).all()
