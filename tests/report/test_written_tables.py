"""Which tables a run writes as files, and their headings."""

import json
from pathlib import Path

import pandas as pd

import harness
from harness.io.files import write_file
from tests.support.browser import read_summary

RUN = ("dataset=sample", "dataset.targets=[1ADZ]", "workers=1", "evaluate.resamples=20")
PREDICTOR_STEMS = {"predictors", "predictors_by_target", "accuracy", "stability"}


def list_file_stems():
    return {path.stem for path in Path("out/leaderboards").iterdir()}


def test_predictor_files_are_written_on_request_or_without_qa_methods(cli):
    # A recipe that keeps one of them sets evaluate.predictor_tables=true. This one runs in out/.
    recipe = {"title": "T", "about": "A", "commands": [f"evaluate {' '.join(RUN)} methods=[consensus]"]}
    write_file(Path("site/recipes.yaml"), json.dumps({"out": recipe | {"keep": ["accuracy"]}}))
    assert cli("publish", "site", "--work", ".").status == 0
    assert {"global", *PREDICTOR_STEMS} <= list_file_stems()
    expected = pd.read_csv("out/leaderboards/predictors.csv")

    result = cli("run", *RUN, "store=store", "methods=[consensus]")
    assert result.status == 0
    assert "global" in list_file_stems()
    assert not [stem for stem in list_file_stems() if stem.startswith(tuple(PREDICTOR_STEMS))]
    assert harness.evaluate("out", "predictors")["lddt_top"].round(6).tolist() == expected["lddt_top"].tolist()
    summary = read_summary("out/report.html")
    assert {table["name"] for table in summary["tables"]} >= PREDICTOR_STEMS

    files = [Path(f"out/leaderboards/global.{suffix}") for suffix in ("md", "json", "svg")]
    for content in (result.out, json.dumps(summary["measures"]), *map(Path.read_text, files)):
        assert "Diff (ranking loss)" in content
        assert "Loss (MAE)" in content
    assert {"diff", "loss"} <= set(pd.read_csv("out/leaderboards/global.csv"))

    assert cli("evaluate", *RUN, "store=store", "methods=[]").status == 0
    assert list_file_stems() >= PREDICTOR_STEMS


def test_too_many_predictors_leave_out_only_their_tables(cli, monkeypatch):
    monkeypatch.setattr("harness.evaluation.predictors.MAX_PREDICTOR_COUNT", 1)
    result = cli("evaluate", *RUN, "methods=[consensus]", "evaluate.predictor_tables=true")
    assert (result.status, "2 predictors, over the limit of 1" in result.err) == (0, True)
    assert "global" in list_file_stems()
    assert "predictors" not in list_file_stems()
