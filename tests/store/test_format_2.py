"""Stores, weights and frozen benchmarks that commit 75c99d3 wrote; see format_2/README.md."""

import json
import tarfile
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest

import harness
from tests.support.data import snapshot_directory

GLOBAL_MEASURES = ["diff", "loss", "pearson"]
METHODS = ["regression", "network", "radius_learner", "ridge", "svr", "neighbors", "perceptron"]
METHODS += ["forest", "boosting", "histogram"]


@pytest.fixture(autouse=True)
def extract_archive(cli, tmp_path):
    with tarfile.open(Path(__file__).with_name("format_2") / "written.tar.xz") as archive:
        archive.extractall(tmp_path)


def read_leaderboard(output_directory, name="global"):
    return pd.read_csv(f"{output_directory}/leaderboards/{name}.csv").set_index("method").sort_index()


def read_stored_tables(output_directory):
    catalogue = json.loads(Path(output_directory, "catalogue.json").read_text())
    assert catalogue["format"] == 2
    parts = defaultdict(list)
    for tables in catalogue["stages"].values():
        for name, paths in tables.items():
            parts[name] += [pd.read_parquet(Path(output_directory, path)) for path in paths]
    return {name: pd.concat(frames) for name, frames in parts.items()}


@pytest.mark.parametrize("output_directory", ["pools", "tables"])
def test_every_stored_row_and_column_opens_and_no_file_changes(output_directory):
    before = snapshot_directory(output_directory)
    for name, expected in read_stored_tables(output_directory).items():
        actual = harness.sql(output_directory, f"from {name}")
        assert len(actual) == len(expected), name
        assert actual[list(expected)].count().tolist() == expected.count().tolist(), name
        numeric = expected.select_dtypes("number").columns
        assert actual[numeric].sum().tolist() == pytest.approx(expected[numeric].sum().tolist(), rel=1e-4), name
    assert snapshot_directory(output_directory) == before


@pytest.mark.parametrize(
    ("output_directory", "name", "measures"),
    [
        ("tables", "global", GLOBAL_MEASURES),
        ("pools", "global", GLOBAL_MEASURES),
        ("pools", "interface", GLOBAL_MEASURES),
        ("pools", "local", ["ase", "pcc", "auc_r"]),
        ("pools", "interface_residues", ["pcc_t", "auc_r"]),
    ],
)
def test_leaderboard_is_reproduced(output_directory, name, measures):
    actual = harness.evaluate(output_directory, name).set_index("method").sort_index()
    pd.testing.assert_frame_equal(actual[measures], read_leaderboard(output_directory, name)[measures], atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", METHODS)
def test_weights_give_the_same_estimates_without_a_warning(name):
    actual = harness.assess(
        "data/2SDF/models",
        distances="data/2SDF/distances.npz",
        method=f"methods/{name}.yaml",
        settings={"weights": f"weights/{name}.json"},
    ).set_index("model")
    expected = pd.read_csv(f"estimates/{name}.csv", index_col="model").filter(like="score")
    # The models' GDT_TS to each other comes from a heuristic search, which may differ by one residue of the 67.
    assert actual.loc[expected.index, expected.columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=0.004)


def test_run_continues_in_the_output_directory_with_its_settings(cli):
    expected, labels = read_leaderboard("pools"), snapshot_directory("pools/store/label")
    result = cli("run", "out=pools")
    assert result.status == 0, result.err
    # The labels are recomputed, and a superposition search may differ by one residue.
    pd.testing.assert_series_equal(read_leaderboard("pools")["loss"], expected["loss"], atol=0.3)
    assert labels.items() <= snapshot_directory("pools/store/label").items()


@pytest.mark.parametrize("file", ["benchmark.zip", "scores.zip"])
def test_frozen_benchmark_verifies(file):
    result = harness.verify(file)
    assert "global" in result["table"].tolist()
    assert result["matches"].all(), result["difference"].tolist()


@pytest.mark.parametrize(("file", "source"), [("benchmark.zip", "pools"), ("scores.zip", "tables")])
def test_frozen_benchmark_accepts_a_new_entrant(cli, file, source):
    query = "select 'oracle' as method, target, model, gdt_ts as score from labels"
    harness.sql(source, query).to_csv("oracle.csv", index=False)
    result = cli("evaluate", "dataset=frozen", f"dataset.path={file}", "dataset.predictions=oracle.csv", "out=extended")
    assert result.status == 0, result.err
    actual = read_leaderboard("extended")[GLOBAL_MEASURES]
    assert actual.loc["oracle"].tolist() == pytest.approx([0, 0, 1], abs=1e-4)
    pd.testing.assert_frame_equal(actual.drop("oracle"), read_leaderboard(source)[GLOBAL_MEASURES], atol=1e-5)


def test_method_runs_on_a_blind_benchmark(cli):
    assert cli("verify", "blind.zip").status == 0
    result = cli("predict", "dataset=frozen", "dataset.path=blind.zip", "methods=[consensus]", "out=entrant")
    assert result.status == 0, result.err
    query = "select score from predictions where method = 'consensus' order by target, model"
    actual, expected = (harness.sql(directory, query)["score"].tolist() for directory in ("entrant", "pools"))
    assert len(actual) == 11
    assert actual == pytest.approx(expected, abs=0.005)
