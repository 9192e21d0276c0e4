from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import harness
from harness.geometry.pairs import score_pairs
from harness.methods.consensus import Consensus
from harness.methods.qdistance import QDistance
from harness.methods.weights import train_method
from harness.pretrained.learning.regression import compute_moments, predict_from_moments
from harness.protein.pool import Pool
from tests.support.data import SAMPLE, make_random_walk, read_sample_native


def build_shifted_pool(*shifts):
    """Models that agree on 80 residues, with the last 20 moved along x by each shift."""
    coordinates = np.full((len(shifts), 100, 14, 3), np.nan, np.float32)
    coordinates[:, :, 1] = make_random_walk(100, 0)
    coordinates[:, 80:, 1, 0] += np.array(shifts)[:, None]
    pairs = score_pairs(coordinates)
    return Pool(
        "T", "A" * 100, tuple(map(str, range(len(shifts)))), coordinates, np.zeros((len(shifts), 100)), pairs=pairs
    )


# The regression's estimate is the feature itself.
IDENTITY = {
    "stand_ins": {},
    "global": compute_moments({"x": np.arange(9.0), "true gdt_ts": np.arange(9.0)}),
    "local": [],
}


def test_consensus_by_hand():
    # The first two models are duplicates, and count once.
    pool = build_shifted_pool(0, 0, 200, 3)
    similarity = pool.pairs.matrix("gdt_ts")[0, 3]
    assert 0.9 <= similarity <= 0.95
    assert Consensus().predict(pool).score == pytest.approx(
        [(0.8 + similarity) / 2] * 2 + [0.8, (0.8 + similarity) / 2]
    )


def test_equations_5_and_6_by_hand():
    pool = replace(build_shifted_pool(0, 200, 600, 1200), features={"x": np.array([0.6, 0.2, 0.1, 0.1])})
    estimates = QDistance(top_fraction=0.5).predict_with(pool, IDENTITY)
    assert estimates.score == pytest.approx([(0.6 + 0.2 * 0.8) / 0.8, (0.6 * 0.8 + 0.2) / 0.8, 0.8, 0.8])
    # The first two are the references, and neither is compared with itself.
    expected = [200, 200, (600 * 0.95 + 400 * 0.85) / 1.8, (1200 * 0.95 + 1000 * 0.85) / 1.8]
    np.testing.assert_allclose(estimates.distance[:, 90], expected, atol=0.1)
    assert estimates.distance[:, :80].max() < 0.5


def test_equation_7_and_the_cameo_mode_by_hand():
    pool = replace(
        build_shifted_pool(0), references=build_shifted_pool(200, 600).coordinates, features={"x": np.array([0.4])}
    )
    estimates = QDistance(local="both").predict_with(pool, IDENTITY)
    assert estimates.score[0] == pytest.approx(0.4, abs=1e-6)
    assert estimates.distance[0, 90] == pytest.approx(400, abs=0.1)
    assert estimates.lddt[0, 10] == pytest.approx(1, abs=1e-6)


def test_missing_weights_are_reported_in_the_basis():
    assert "Yang-Server variant: no weights" in QDistance().predict(build_shifted_pool(0, 0, 200)).basis


def test_the_regression_is_ordinary_least_squares_on_the_available_features():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 3)) * [1, 50, 1e-3]
    y = 0.5 + x @ [0.05, 0.001, 20] + random.normal(0, 0.02, 200)
    incomplete_features = np.where(np.arange(200)[:, None] < [0, 0, 80], np.nan, x)
    columns = dict(zip("abc", incomplete_features.T, strict=True))
    actual, _ = predict_from_moments(compute_moments(columns | {"y": y}), columns, "y")
    np.testing.assert_allclose(actual[80:], LinearRegression().fit(x[80:], y[80:]).predict(x[80:]), atol=1e-8)
    np.testing.assert_allclose(actual[:80], LinearRegression().fit(x[:, :2], y).predict(x[:80, :2]), atol=1e-8)


def test_no_target_gets_weights_trained_on_it_or_a_homolog():
    class RecordingLearner(QDistance):
        def fit(self, digests):
            return {"training_targets": dict.fromkeys(digests)}

    protease, chemokine, kunitz = (read_sample_native(name).sequence for name in ("1HPV", "2SDF", "1ADZ"))
    sequences = {"a": protease, "a mutant": protease.replace("G", "A"), "T0865-D1": chemokine, "c": kunitz}
    bundle = train_method(RecordingLearner(), {name: name for name in sequences}, sequences, 3)
    assert bundle.select_weights("a", protease)["training_targets"].keys() <= {"T0865-D1", "c"}
    assert bundle.select_weights("a mutant", sequences["a mutant"])["training_targets"].keys() <= {"T0865-D1", "c"}
    assert bundle.select_weights("T0865", "")["training_targets"].keys() <= {"a", "a mutant", "c"}
    assert bundle.select_weights("new", read_sample_native("5EEP").sequence)["training_targets"].keys() == set(
        sequences
    )
    with pytest.raises(harness.InputError, match="fitted on its homologs"):
        bundle.select_weights("fusion", protease + kunitz + chemokine)


@pytest.mark.parametrize("method", ["qdistance", "qdistance_single", "qdistance_plus", "qdistance_plus_single"])
def test_shipped_weights_support_each_kind_of_input(pool, method):
    models, settings = SAMPLE / "1HPV/models.tar.xz", {"distances.fold": False}
    truth = harness.compare(SAMPLE / "1HPV/native.pdb.xz", models)["gdt_ts"]
    bases = ["with distances", "contacts only", "without distances"]
    if "plus" in method:
        bases = ["geometry, predicted distances", "geometry, predicted contacts", "geometry"]
    for basis, distances in zip(
        bases, (pool.distogram, pool.distogram.compute_probability_below(8), None), strict=True
    ):
        estimates = harness.assess(models, method=method, distances=distances, settings=settings)
        assert basis in estimates["basis"][0]
        assert estimates["score"].corr(truth) > 0.7


def test_all_36_features_are_in_the_shipped_regression(cli):
    cli("predict", "dataset.targets=[2SDF]", "methods=[qdistance]")
    groups = harness.sql("out", "from coefficients")["feature_group"]
    assert groups.value_counts().to_dict() == {"A": 14, "B": 15, "C": 7}


def test_an_original_programs_scores_replace_the_refit(cli, dataset, tmp_path):
    models = [
        (directory.name, path.stem) for directory in dataset.iterdir() for path in (directory / "models").iterdir()
    ]
    pd.DataFrame(models, columns=["target", "model"]).assign(DOPE=-50.0 * np.arange(24), gdt_ts=1).to_csv(
        "dope.csv", index=False
    )
    settings = [
        "dataset=folder",
        "dataset.path=data",
        "methods=[qdistance]",
        "method.qdistance.features.originals.table=dope.csv",
    ]
    assert "fitted on our refit of dope" in cli("predict", *settings).err
    cli(
        "predict",
        *settings,
        "method.qdistance.weights=cross_validate",
        "method.qdistance.columns=[dope,dope_refit,rg,gdt_ts]",
    )
    assert set(harness.sql("out", "from coefficients")["feature"]) == {"dope", "rg"}


def test_precomputed_features_from_casp12_to_casp13(cli, shared):
    common = ["dataset=tables", "methods=[qdistance]"]
    column_override = "method.qdistance.columns=[dope,opus,rwplus,rf_cb_srs_od,voromqa,sbrod]"
    casp12, casp13 = (f"dataset.path={shared}/casp-features/casp{n}.parquet" for n in (12, 13))
    cli("train", *common, column_override, casp12, "out=trained")
    cli("evaluate", *common, column_override, casp13, "method.qdistance.weights=trained/weights/qdistance.json")
    assert harness.evaluate("out").loc[0, ["diff", "loss", "pearson"]].tolist() == pytest.approx(
        [9.92, 12.41, 0.732], rel=0.003
    )
    cli("evaluate", *common, casp13)
    assert harness.evaluate("out").loc[0, ["diff", "loss", "pearson"]].tolist() == pytest.approx(
        [7.1, 8.6, 0.86], rel=0.08
    )
