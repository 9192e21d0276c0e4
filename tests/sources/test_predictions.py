"""Comparison of two versions of a predictor."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import harness
from tests.support.assemblies import perturb_chains, read_protease_dimer, write_chains
from tests.support.data import format_structure, read_archive, read_sample_native
from tests.support.outputs import write_colabfold_job

MONOMERS = ["1ADZ", "1CRJ", "2SDF", "5EEP"]


def add_noise(chains, size, seed):
    random = np.random.default_rng(seed)
    return [
        (sequence, atoms + random.normal(0, size, (len(sequence), 1, 3)))
        for sequence, atoms in perturb_chains(chains, 2 * size, seed)
    ]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """v2 is more accurate. The second model of each version is its best, and v1 lacks the last dimer."""
    root, (sequence, first, second) = tmp_path_factory.mktemp("versions"), read_protease_dimer()
    natives = {
        name: [(native.sequence, native.coordinates)] for name in MONOMERS for native in [read_sample_native(name)]
    }
    natives |= {f"dimer_{n}": [(sequence[n:], first[n:]), (sequence[n:], second[n:])] for n in (1, 2, 10)}
    for seed, (name, chains) in enumerate(natives.items()):
        write_chains(root / "natives" / f"{name}.pdb", dict(zip("AB", chains, strict=False)))
        for version, size in (("v1", 1.2), ("v2", 0.3)):
            if (version, name) != ("v1", "dimer_10"):
                models = [add_noise(chains, size * factor, seed) for factor in (1, 0.5, 2)]
                write_colabfold_job(root / version, name.lower(), models, pae=4 * size)
    return root


@pytest.fixture(scope="module")
def run(versions):
    paths = [versions / "v1", versions / "v2"]
    return harness.run(
        dataset="predictions", path=paths, natives=versions / "natives", out=versions / "out", stage="evaluate"
    )


def test_top_best_and_mean_follow_from_compare(versions, run):
    leaderboard = run["predictors"].set_index("predictor")
    assert leaderboard.index.tolist() == ["v2", "v1"]
    assert leaderboard["targets"].tolist() == [7, 7]
    assert leaderboard["coverage"].tolist() == pytest.approx([1, 6 / 7])
    assert run.problems.empty
    top_scores = {}
    for version in ("v1", "v2"):
        scores = np.zeros((7, 3))
        for row, native in enumerate(sorted((versions / "natives").iterdir())):
            if models := sorted((versions / version).glob(f"{native.stem.lower()}_unrelaxed*")):
                scores[row] = harness.compare(native, models)["lddt"]
        expected, top_scores[version] = [scores[:, 0].mean(), scores.max(axis=1).mean(), scores.mean()], scores[:, 0]
        assert leaderboard.loc[version, ["lddt_top", "lddt_best", "lddt_mean"]].tolist() == pytest.approx(
            expected, abs=1e-5
        )
    test = run["predictors_tests"].set_index("measure").loc["lddt_top"]
    assert test["p_value"] == pytest.approx(stats.wilcoxon(top_scores["v1"], top_scores["v2"]).pvalue, abs=1e-5)


def test_docking_success_is_over_the_assemblies_and_counts_a_missing_one(run):
    leaderboard = run["predictors"].set_index("predictor")
    assert leaderboard["dockq_acceptable_best"].to_dict() == pytest.approx({"v2": 1, "v1": 2 / 3})
    interval = leaderboard.loc["v2", ["dockq_acceptable_best_low", "dockq_acceptable_best_high"]].tolist()
    assert interval == pytest.approx([0.025 ** (1 / 3), 1])
    for row in run["accuracy"].itertuples():
        expected = stats.binomtest(round(row.gdt_share * row.chains), row.chains).proportion_ci()
        assert (row.gdt_share_low, row.gdt_share_high) == pytest.approx(expected)


def test_self_reported_confidence_is_stored_and_evaluated(run):
    models = harness.sql(
        run, "select rank, ptm, lis from models where target = 'dimer_1' and predictor = 'v2' order by 1"
    )
    assert models.to_numpy() == pytest.approx(np.array([[1, 0.9, 0.9], [2, 0.8, 0.9], [3, 0.7, 0.9]]))
    row = run["predictors_confidence"].set_index(["predictor", "confidence"]).loc["v2", "ptm"]
    pairs = harness.sql(
        run, "select ptm, tm_score from models join labels using (target, model) where predictor = 'v2'"
    )
    assert row["pearson"] == pytest.approx(stats.pearsonr(pairs["ptm"], pairs["tm_score"])[0], abs=1e-5)
    assert row["bias"] == pytest.approx(100 * (pairs["ptm"] - pairs["tm_score"]).mean(), abs=1e-4)


def test_the_command_reports_the_better_version_and_lists_unmatched_files(versions, cli, tmp_path):
    shutil.copytree(versions, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))
    other = read_sample_native("1CRJ")
    (tmp_path / "v2" / "unknown.pdb").write_text(format_structure(other.sequence, other.coordinates))
    (tmp_path / "v2" / "2sdf_mislabelled.pdb").write_text(format_structure(other.sequence, other.coordinates))
    result = cli("run", "dataset=predictions", "dataset.path=[v1,v2]", "dataset.natives=natives")
    assert "v2 is significantly better than v1" in result.out
    problems = harness.sql("out", "from problems")
    assert sorted(problems["item"].str.extract("(unknown|mislabelled)")[0]) == ["mislabelled", "unknown"]


def test_self_reported_scores_are_methods_and_a_custom_method_receives_the_pae(versions, cli, tmp_path):
    (tmp_path / "mean_pae.py").write_text(
        "import numpy as np\n"
        "from harness.methods.base import Method\n"
        "from harness.protein.pool import Estimates\n"
        "class MeanPae(Method):\n"
        "    assemblies = True\n"
        "    def predict(self, pool):\n"
        "        errors = np.array([pool.pae(model).mean() for model in range(len(pool.names))])\n"
        "        return Estimates(pool.confidence['ptm'] - errors / 100)\n"
    )
    (tmp_path / "mine.yaml").write_text("_target_: mean_pae.MeanPae\n")
    settings = [f"dataset.path={versions / 'v2'}", f"dataset.natives={versions / 'natives'}"]
    assert cli("evaluate", "dataset=predictions", *settings, "methods=[mine.yaml,ptm,ipsae]").status == 0
    scores = harness.sql("out", "pivot (select method, model, score from predictions) on method using max(score)")
    assert (scores["ptm"] - scores["mine"]).tolist() == pytest.approx([0.012] * 21, abs=1e-3)
    assert scores["ipsae"].count() == 9
    assert set(harness.evaluate("out")["method"]) == {"mine", "ptm", "ipsae"}


def test_a_version_number_is_part_of_a_predictors_name(tmp_path):
    for target in MONOMERS[:2]:
        native = read_sample_native(target)
        for path in ("native.pdb", "models/alphafold_2.pdb", "models/alphafold_3.pdb"):
            write_chains(tmp_path / "in" / target / path, {"A": (native.sequence, native.coordinates)})
    run = harness.run(dataset="folder", path=tmp_path / "in", methods=[], out=tmp_path / "out", stage="evaluate")
    assert (
        sorted(run["predictors"]["predictor"])
        == sorted(set(run["accuracy"]["predictor"]))
        == ["alphafold_2", "alphafold_3"]
    )


def test_real_predictor_outputs_are_matched_to_their_natives(shared, tmp_path):
    for name in ("pdl1_binder", "barnase_barstar"):
        for path, content in read_archive(shared / "predictor-outputs" / f"{name}.tar.xz").items():
            _, program, rest = path.split("/", 2)
            destination = tmp_path / program.split("_")[0].removesuffix("2") / name / rest
            destination.parent.mkdir(parents=True, exist_ok=True)
            destination.write_bytes(content)
        (tmp_path / "natives").mkdir(exist_ok=True)
        shutil.copy(next(tmp_path.glob(f"boltz/{name}/*model_0.cif")), tmp_path / "natives" / f"{name.upper()}.cif")
    paths = [tmp_path / program for program in ("af3", "boltz", "colabfold", "chai1")]
    run = harness.run(
        dataset="predictions", path=paths, natives=tmp_path / "natives", out=tmp_path / "out", stage="evaluate"
    )
    by_target = run["predictors_by_target"].pivot(index="predictor", columns="target")
    assert by_target["models"].to_numpy().tolist() == [[1, 3], [1, 3], [1, 0], [1, 3]]
    assert by_target["lddt_top"].loc["boltz"].tolist() == [1, 1]
    pd.testing.assert_frame_equal(run["predictors"], harness.evaluate(run, "predictors"))
