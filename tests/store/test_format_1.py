"""Files that release 0.1.0 wrote."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import harness
from tests.support.data import SAMPLE, snapshot_directory


@pytest.fixture(autouse=True)
def extract_archives(cli, tmp_path):
    for path in Path(__file__).with_name("format_1").glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path, filter="data")


@pytest.mark.parametrize("output_directory", ["pools", "tables"])
def test_every_stored_row_and_column_opens_and_no_file_changes(output_directory):
    before, catalogue = (
        snapshot_directory(output_directory),
        json.loads(Path(output_directory, "catalogue.json").read_text()),
    )
    assert catalogue["format"] == 1
    files = {}
    for tables in catalogue["stages"].values():
        for table, paths in tables.items():
            files.setdefault(table, []).extend(paths)
    for table, paths in files.items():
        expected = pd.concat(pd.read_parquet(Path(output_directory, path)) for path in paths)
        actual = harness.sql(output_directory, f"from {table}")
        assert (len(actual), list(actual)[: expected.shape[1]]) == (len(expected), list(expected)), table
        numeric_columns = expected.select_dtypes("number").columns
        assert actual[numeric_columns].sum().tolist() == pytest.approx(
            expected[numeric_columns].sum().tolist(), rel=1e-4
        )
    assert harness.sql(output_directory, "select count(dockq) from labels").iloc[0, 0] == 0
    assert snapshot_directory(output_directory) == before


@pytest.mark.parametrize("output_directory", ["pools", "tables"])
def test_leaderboard_is_reproduced(output_directory):
    columns = ["method", "truth", "diff", "loss", "pearson"]
    expected = pd.read_csv(f"{output_directory}/leaderboards/global.csv")[columns]
    pd.testing.assert_frame_equal(harness.evaluate(output_directory)[columns], expected, atol=1e-5)


def test_weights_give_the_same_estimates():
    settings = {"weights": "pools/weights/qdistance_single.json", "columns": ["rg"]}
    actual = harness.assess(SAMPLE / "5EEP/models.tar.xz", method="qdistance_single", settings=settings)
    assert actual["score"].tolist() == pytest.approx(pd.read_csv("assessed.csv")["score"].tolist(), abs=1e-5)


def test_qdistance_plus_weights_give_the_same_estimates():
    inputs = {"distances": SAMPLE / "1HPV/distances.npz", "settings": {"weights": "qdistance_plus.json"}}
    actual, columns = harness.assess(SAMPLE / "1HPV/models.tar.xz", **inputs), ["score", "score_low", "score_high"]
    assert actual[columns].to_numpy() == pytest.approx(pd.read_csv("plus.csv")[columns].to_numpy(), abs=1e-3)


def test_run_continues_in_the_output_directory_with_its_settings(cli):
    expected, labels = pd.read_csv("pools/leaderboards/global.csv"), snapshot_directory("pools/store/label")
    assert cli("run", "out=pools").status == 0
    leaderboards = (pd.read_csv("pools/leaderboards/global.csv"), expected)
    # The labels are recomputed, and a superposition search may differ by one residue.
    pd.testing.assert_frame_equal(
        *(leaderboard.set_index("method")[["truth", "loss"]].sort_index() for leaderboard in leaderboards), atol=0.3
    )
    assert labels.items() <= snapshot_directory("pools/store/label").items()
