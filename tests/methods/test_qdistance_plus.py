import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import QuantileRegressor

import harness
from harness.methods.features.sequence_fit import SequenceFit
from harness.methods.qdistance_plus import QDistancePlus
from harness.methods.verdict import build_verdict
from harness.methods.weights import train_method
from harness.pretrained.learning.refinement import RankingGroup, RefinementStep, fit_intervals, predict_interval
from harness.protein.layout import Layout
from harness.protein.matching import to_matched_structure
from harness.protein.pair_scores import PairScores, PairValues
from harness.protein.pool import Estimates
from harness.protein.structure import Structure
from tests.support.assemblies import DIMER, read_protease_dimer, write_chains
from tests.support.data import SAMPLE, format_structure, make_rotation, read_sample_native, unpack_sample
from tests.support.outputs import write_colabfold_job

MODELS = SAMPLE / "1HPV/models.tar.xz"


def test_sequence_fit_is_invariant_to_rigid_motion_and_low_for_a_shifted_sequence_or_mirror_image(pool, native):
    def compute_fit(sequence, model):
        single_pool = replace(
            pool, sequence=sequence, names=("m",), coordinates=model[None], bfactors=pool.bfactors[:1]
        )
        return SequenceFit().compute(single_pool)["residue_fit"].mean()

    native_fit = compute_fit(native.sequence, native.coordinates)
    assert native_fit > 0.4 > 0 > compute_fit(native.sequence[3:] + native.sequence[:3], native.coordinates)
    assert compute_fit(native.sequence, native.coordinates @ make_rotation(1).T + 20) == pytest.approx(
        native_fit, abs=1e-3
    )
    assert compute_fit(native.sequence, -native.coordinates) < native_fit - 0.3


def test_a_step_is_a_median_regression_that_keeps_its_signs():
    random = np.random.default_rng(0)
    terms = random.normal(size=(600, 2))
    truth = terms @ [2, -1] + random.standard_t(2, 600)
    groups = [RankingGroup(np.zeros(600), terms, truth, 1)]
    expected = QuantileRegressor(alpha=0, fit_intercept=False).fit(terms, truth).coef_
    assert RefinementStep([0, 0], 0, uses_logits=False).fit(groups, 0) == pytest.approx(expected, abs=0.02)
    assert RefinementStep([0, 0], 0, nonnegative_terms=[1], uses_logits=False).fit(groups, 0)[1] == 0
    assert RefinementStep([0.7], 1).fit([], 0) == [0.7]


def test_intervals_cover_95_percent_and_their_width_depends_on_the_terms():
    random = np.random.default_rng(0)
    terms, estimates = random.integers(0, 2, (8000, 1)), np.full(8000, 0.5)
    truth = 0.5 + random.normal(size=8000) * np.where(terms[:, 0], 0.03, 0.12)
    low, high = predict_interval(
        fit_intervals([RankingGroup(estimates[:4000], terms[:4000], truth[:4000], 1)]), estimates, terms, 1
    )
    assert ((low <= truth) & (truth <= high))[4000:].mean() == pytest.approx(0.95, abs=0.015)
    assert (high - low)[terms[:, 0] == 1].mean() < (high - low)[terms[:, 0] == 0].mean() / 2


def test_the_estimate_rises_with_plddt_and_falls_when_the_pae_splits_the_chain(tmp_path, native):
    for name, plddt in (("low", 50), ("middle", 75), ("high", 98), ("loose", 98)):
        write_colabfold_job(tmp_path / name, "job", [[(native.sequence, native.coordinates)]], pae=2.0, plddt=plddt)
    halves = np.arange(99) < 50
    next((tmp_path / "loose").glob("*scores*")).write_text(
        json.dumps({"pae": np.where(halves[:, None] == halves, 2, 28).tolist()})
    )
    rows = pd.concat({path.name: harness.assess(path) for path in tmp_path.iterdir()}).droplevel(1)
    assert rows["score"]["low"] < rows["score"]["middle"] < 0.9 < rows["score"]["high"]
    assert rows["score"]["loose"] < rows["score"]["high"] - 0.1
    widths = rows["score_high"] - rows["score_low"]
    assert widths["high"] < min(widths["low"], 0.18)
    assert rows["score_high"]["high"] == 1


def test_order_and_exact_copies_change_no_estimate(pool):
    def compute_scores(rows):
        return harness.assess(pool.coordinates[rows], sequence=pool.sequence)["score"].to_numpy()

    expected = compute_scores(np.arange(8))
    assert compute_scores(np.arange(8)[::-1])[::-1] == pytest.approx(expected, abs=0.01)
    assert compute_scores([*range(8), *[7] * 6])[:8] == pytest.approx(expected, abs=0.01)


def test_separated_chains_have_no_interface(tmp_path):
    sequence, first, second = read_protease_dimer()
    paths = [
        write_chains(tmp_path / f"{shift}.pdb", {"A": (sequence, first), "B": (sequence, second + shift)})
        for shift in (0, 60)
    ]
    docked, separated = (harness.assess(path).squeeze() for path in paths)
    assert 0 == separated["interface_score"] < 0.5 < docked["interface_score"]
    assert separated["score"] < 0.5 < docked["score"]
    table = harness.assess(DIMER / "models.tar.xz").merge(
        harness.compare(DIMER / "native.pdb.xz", DIMER / "models.tar.xz"), on="model"
    )
    assert min(table["score"].corr(table["tm_score"]), table["interface_score"].corr(table["qs_best"])) > 0.8


def test_each_source_is_scored_by_weights_not_trained_on_it(cli):
    class RecordingLearner(QDistancePlus):
        def fit(self, digests):
            return {"training_targets": digests}

    sequences = {name: read_sample_native(name).sequence for name in ("1ADZ", "1HPV", "2SDF")}
    sequences["mutant"] = sequences["1HPV"].replace("G", "A")
    bundle = train_method(
        RecordingLearner(),
        {name: name for name in sequences},
        sequences,
        {"1ADZ": "a", "1HPV": "a", "2SDF": "b", "mutant": "c"},
    )
    training_targets = {
        name: bundle.select_weights(name, sequence)["training_targets"] for name, sequence in sequences.items()
    }
    assert training_targets == {
        "1ADZ": ["2SDF"],
        "1HPV": ["2SDF"],
        "2SDF": ["1ADZ", "1HPV", "mutant"],
        "mutant": ["1ADZ", "2SDF"],
    }

    unpack_sample(Path("a"), ["1ADZ", "1HPV"])
    unpack_sample(Path("b"), ["2SDF"])
    settings = ["methods=[qdistance_plus]", "method.qdistance_plus.weights=cross_validate", "train.folds=sources"]
    assert cli("evaluate", "dataset=folder", "dataset.path=[a,b]", *settings).status == 0
    assert harness.evaluate("out", "global_breakdown").query("breakdown == 'source'")["targets"].tolist() == [2, 1]


def test_the_verdict_names_the_best_model_its_ties_and_the_unreliable_ranges():
    layout, errors = Layout.from_sequences(["A" * 20]), np.ones((3, 20))
    structure = replace(
        to_matched_structure(Structure("A" * 20, np.zeros((20, 14, 3)), np.zeros(20))), numbers=np.arange(101, 121)
    )
    errors[1, [0, 1, 3, 10, 17, 18, 19]] = 9
    extras = {"score_low": np.full(3, 0.6), "score_high": np.full(3, 0.9)}
    estimates = Estimates(np.array([0.77, 0.8, 0.77]), errors, basis="test inputs", extras=extras)
    similarity = np.array([0.5, 0.5, 0.99])
    pairs = PairScores(np.arange(3), np.ones(3), PairValues(similarity, similarity, np.zeros((3, 7))))
    assert build_verdict(dict.fromkeys("abc", structure), layout, estimates, "gdt_ts", pairs).sentences == [
        "Take b. Its estimated GDT_TS is 0.80 (95% interval 0.60 to 0.90).",
        "Models tied with it: a.",
        "Unreliable residues: 101-104, 118-120 (an estimated error over 3.8 Å).",
        "Based on: test inputs.",
    ]


def test_assess_ends_with_the_verdict_and_keeps_it_out_of_csv(cli, tmp_path, native):
    table = harness.assess(MODELS)
    best = table["model"][table["score"].idxmax()]
    assert f"\n\nTake {best}." in cli("assess", MODELS).out
    assert table.attrs["verdict"].startswith(f"Take {best}.")
    result = cli("assess", MODELS, "--format", "csv")
    assert (len(result.table), "Take" in result.err) == (8, True)
    Path("model.pdb").write_text(format_structure(native.sequence, native.coordinates))
    assert "would overwrite the input" in cli("assess", "model.pdb", "--report", "model.pdb").err


@pytest.mark.parametrize(
    ("source", "targets"), [("membrane-decoys", 1), ("casp15-predictors", 8), ("casp12-domains", 4)]
)
def test_qdistance_plus_is_no_worse_than_consensus_on_real_pools(shared, tmp_path, source, targets):
    names = sorted(path.name for path in (shared / source).iterdir() if path.is_dir())[:targets]
    methods = ["qdistance_plus", "consensus"]
    run = harness.run(
        dataset="folder", path=shared / source, targets=names, methods=methods, out=tmp_path, stage="evaluate"
    )
    plus_row, consensus_row = run["global"].set_index("method").loc[methods].itertuples()
    assert plus_row.pearson > consensus_row.pearson - 0.02
    assert plus_row.loss < consensus_row.loss + 1
