"""QA of assemblies: the methods, CASP15's format, and its three leaderboards."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import harness
from harness.io.casp_qa import extract_predictions, read_submissions, write_submission
from harness.protein.structure import compute_beta_carbons
from tests.support.assemblies import (
    DIMER,
    build_atom_lines,
    build_ring,
    perturb_chains,
    read_protease_dimer,
    write_chains,
    write_lines,
)
from tests.support.data import make_memory_file, require_program

MODELS = DIMER / "models.tar.xz"


@pytest.fixture
def trimers(tmp_path):
    """Five models of a ring, with their chains in various orders."""
    sequence, first, _ = read_protease_dimer()
    native, random = build_ring(sequence, first, 3), np.random.default_rng(0)
    write_chains(tmp_path / "data/T1o/native.pdb", dict(zip("ABC", native, strict=True)))
    models = {f"m{n}": [perturb_chains(native, 0.3 + 0.4 * n, n)[k] for k in random.permutation(3)] for n in range(5)}
    for name, chains in models.items():
        # Residue numbers continue across chains, as in some programs' output.
        lines = [
            build_atom_lines(*chain, "XYZ"[k], numbers=np.arange(99) + 200 * k + 1) for k, chain in enumerate(chains)
        ]
        write_lines(tmp_path / f"data/T1o/models/{name}.pdb", [line for chain_lines in lines for line in chain_lines])
    return models


def test_consensus_and_equation_5_follow_from_the_pairs():
    pairs = harness.compare_all_pairs(MODELS)
    merged = pd.concat([pairs, pairs.rename(columns={"model_a": "model_b", "model_b": "model_a"})])
    consensus, qdistance = (
        harness.assess(MODELS, method=name).set_index("model").sort_index() for name in ("consensus", "qdistance")
    )
    for column, score in (("score", "tm_score"), ("interface_score", "qs_best")):
        matrix = merged.pivot(index="model_a", columns="model_b", values=score)
        means = matrix.mean(axis=1)
        assert consensus[column].tolist() == pytest.approx(means.tolist(), abs=1e-6)
        top = means.nlargest(round(0.2 * len(means)))
        expected = matrix.fillna(1)[top.index] @ top / top.sum()
        assert qdistance[column].tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_interface_confidence_is_the_mean_lddt_against_the_others(trimers, tmp_path):
    points = {
        name: np.concatenate([compute_beta_carbons(*chain) for chain in chains]) for name, chains in trimers.items()
    }
    chains, model_distances = np.repeat(range(3), 99), cdist(points["m1"], points["m1"])
    scores = []
    for other in ("m0", "m2", "m3", "m4"):
        paths = [tmp_path / f"data/T1o/models/{name}.pdb" for name in ("m1", other)]
        chain_mapping = harness.compare(*paths, per_chain=True)["superposed_chain"]
        other_points = points[other].reshape(3, 99, 3)[["XYZ".index(name) for name in chain_mapping]].reshape(-1, 3)
        distances = cdist(other_points, other_points)
        is_tested = (distances < 15) & (distances > 0)
        preserved_fractions = np.mean([np.abs(model_distances - distances) < limit for limit in (0.5, 1, 2, 4)], axis=0)
        scores.append((preserved_fractions * is_tested).sum(axis=1) / is_tested.sum(axis=1))
    expected = np.where(
        ((model_distances < 8) & (chains[:, None] != chains)).any(axis=1), np.mean(scores, axis=0), np.nan
    )
    actual = harness.assess(tmp_path / "data/T1o/models", method="consensus", per_residue=True).query("model == 'm1'")
    assert np.isfinite(expected).sum() > 20
    assert actual["interface_confidence"].tolist() == pytest.approx(expected.tolist(), abs=0.01, nan_ok=True)


@pytest.mark.parametrize("submission_path", ["data/T1o/predictions/mine.qa", "qa/mine/T1o.txt"])
def test_a_written_submission_is_read_back_and_ranked_as_the_method_is(cli, trimers, submission_path):
    text = cli("assess", "data/T1o/models", "--method", "consensus", "--format", "casp", "--target", "T1o").out
    assert "QMODE 2" in text
    assert " Y2" in text
    assert write_submission(read_submissions(make_memory_file(text))[0]) == text
    Path(submission_path).parent.mkdir(parents=True)
    Path(submission_path).write_text(text)
    overrides = ["dataset.predictions=qa"] if submission_path.startswith("qa") else []
    assert cli("run", "dataset=folder", "dataset.path=data", "methods=[consensus]", *overrides).status == 0
    for name, measure in (("global", "loss"), ("interface", "loss"), ("interface_residues", "pcc_t")):
        leaderboard = harness.evaluate("out", name).set_index("method")
        assert leaderboard["coverage"].to_dict() == {"mine": 1, "consensus": 1}
        assert leaderboard.loc["mine", measure] == pytest.approx(leaderboard.loc["consensus", measure], abs=1e-3)

    assert (
        cli("convert", submission_path, "-o", "mine.csv").status
        == cli("convert", "mine.csv", "-o", "again.qa").status
        == 0
    )
    assert Path("again.qa").read_text().split("QMODE")[1] == text.split("QMODE")[1]


def test_interface_residues_are_evaluated_against_their_local_lddt(cli, trimers):
    cli("evaluate", "dataset=folder", "dataset.path=data", "methods=[consensus]", "evaluate.good_lddt=0.8")
    estimates = harness.assess("data/T1o/models", method="consensus", per_residue=True).dropna(
        subset="interface_confidence"
    )
    labels = harness.compare("data/T1o/native.pdb", "data/T1o/models", per_residue=True)
    chain_mapping = harness.compare("data/T1o/native.pdb", "data/T1o/models", per_chain=True)[
        ["model", "chain", "model_chain"]
    ]
    labels = labels.merge(chain_mapping).drop(columns="chain").rename(columns={"model_chain": "chain"})
    merged = estimates.drop(columns="lddt").merge(labels, on=["model", "chain", "residue"])
    row = harness.evaluate("out", "interface_residues").squeeze()
    assert row["pcc_t"] == pytest.approx(merged["interface_confidence"].corr(merged["lddt"]), abs=1e-4)
    assert row["auc_r"] == pytest.approx(roc_auc_score(merged["lddt"] >= 0.8, merged["interface_confidence"]), abs=1e-4)


def test_interface_tokens_as_groups_write_them():
    text = "QMODE 2\nm1 0.8 X\nA22:0.97 A23:X\nB1:0.5,\nm2 0.1 0.2 A5:high\n"
    predictions = extract_predictions(read_submissions(make_memory_file(text))[0], None)
    assert predictions.interface_confidences == {"m1": {"A22": 0.97, "B1": 0.5}}
    assert predictions.estimates.distance is None
    assert predictions.notes == ["1 interface residue(s) with something other than a number"]


def test_voromqa_scores_every_chain(tmp_path):
    sequence, first, second = read_protease_dimer()
    path = write_chains(tmp_path / "m.pdb", {"H": (sequence[:30], first[:30]), "L": (sequence[:30], second[:30])})
    command = [
        require_program("voronota-voromqa"),
        "-i",
        path,
        "--score-inter-chain",
        "--output-residue-scores",
        tmp_path / "r",
    ]
    output_fields = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split()
    row = harness.assess(path, method="voromqa").squeeze()
    assert row["interface_score"] > 0
    assert (row["score"], row["interface_score"]) == pytest.approx((float(output_fields[1]), float(output_fields[4])))
    expected = [float(word) for word in (tmp_path / "r").read_text().split()[1::2]]
    assert harness.assess(path, method="voromqa", per_residue=True)["lddt"].tolist() == pytest.approx(expected)


def test_a_single_chain_method_reports_that_assemblies_are_unsupported():
    assert harness.assess(MODELS, method="qdistance_single")["status"].str.contains("single protein chains only").all()
