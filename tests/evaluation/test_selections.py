"""CASP16's QMODE 3: a method selects five models of each target."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.io.files import write_file

TRUTH = {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.6, "e": 0.5, "f": 0.3, "g": 0.1}
MEASURES = ["top5_diff", "first_diff", "ranking_error"]


def format_selection(target, names):
    return f"PFRMAT QA\nTARGET {target}\nMODEL 2\nQMODE 3\n{' '.join(names)}\nEND\n"


def compute_expected(prefix):
    """Average the measures over every order of the models that starts with `prefix`."""
    best = np.array(sorted(TRUTH.values(), reverse=True)[:5])
    completions = itertools.permutations(TRUTH.keys() - set(prefix), 5 - len(prefix))
    gaps = best - [[TRUTH[name] for name in (*prefix, *completion)] for completion in completions]
    return [100 * gaps.mean(), 100 * gaps[:, 0].mean(), (gaps**2).sum(axis=1).mean()]


@pytest.fixture
def labels(cli):
    rows = [(target, model, truth, 1 - truth) for target in ("T1", "T2") for model, truth in TRUTH.items()]
    pd.DataFrame(rows, columns=["target", "model", "gdt_ts", "reversed"]).to_csv("scores.csv", index=False)
    return "dataset=tables", "dataset.path=scores.csv"


def test_selections_are_ranked_by_the_quality_of_their_models(cli, labels):
    for target in ("T1", "T2"):
        write_file(Path(f"qa/{target}QA001_2"), format_selection(target, [f"ranked_7_{name}.pdb" for name in "abcde"]))
        write_file(Path(f"qa/{target}QA002_2"), format_selection(target, "bacdg"))
    write_file(Path("qa/T1QA002_1"), "PFRMAT QA\nTARGET T1\nQMODE 1\na 0.1\nb 0.2\nEND")
    write_file(Path("qa/T1QA003_2"), format_selection("T1", ["f", "unknown", "a", "a"]))
    result = cli("run", *labels, "dataset.predictions=qa")
    assert (result.status, "not CASP16's official ranking" in " ".join(result.out.split())) == (0, True)
    leaderboard = harness.evaluate("out", "selection").set_index("method")
    assert leaderboard.index[leaderboard["ranked"]].tolist() == ["QA001", "QA002", "reversed"]
    assert leaderboard.loc["QA001", MEASURES].tolist() == [0, 0, 0]
    assert leaderboard.loc["QA002", MEASURES].tolist() == pytest.approx([8, 10, 0.18])
    assert leaderboard.loc["reversed", MEASURES].tolist() == pytest.approx(compute_expected("gfedc"))
    partial = np.mean([compute_expected("fa"), compute_expected("")], axis=0)
    assert leaderboard.loc["QA003", [*MEASURES, "coverage"]].tolist() == pytest.approx([*partial, 0.2], abs=1e-5)
    assert set(harness.evaluate("out")["method"]) == {"QA002", "reversed"}


def test_a_selection_converts_to_a_table_and_back(cli):
    write_file(Path("T1QA002_2"), format_selection("T1", "bacdg").replace(" c", "\nc"))
    assert cli("convert", "T1QA002_2", "-o", "mine.csv").status == 0
    expected = {"target": ["T1"] * 5, "model": list("bacdg"), "rank": [1, 2, 3, 4, 5]}
    assert pd.read_csv("mine.csv").to_dict("list") == expected
    cli("convert", "mine.csv", "-o", "mine.qa", "--author", "1234-5678-9000")
    assert Path("mine.qa").read_text().splitlines() == [
        *("PFRMAT QA", "TARGET T1", "AUTHOR 1234-5678-9000", "METHOD mine", "MODEL 2", "QMODE 3"),
        *"bacdg",
        "END",
    ]


def test_a_table_of_ranks_is_a_selection_and_is_frozen(cli, labels):
    pd.DataFrame({"target": "T1", "model": list("bacdg"), "rank": range(5)}).to_csv("mine.csv", index=False)
    cli("evaluate", *labels, "dataset.predictions=mine.csv", "dataset.targets=[T1]")
    assert harness.evaluate("out", "selection").set_index("method")["top5_diff"]["mine"] == pytest.approx(8)
    harness.freeze("out", "benchmark.zip")
    assert harness.verify("benchmark.zip").set_index("table")["matches"]["selection"]


@pytest.mark.parametrize(("names", "cause"), [("abcdef", "lists 6"), (["a", "0.5"], "without scores")])
def test_a_malformed_selection_names_the_cause(cli, names, cause):
    write_file(Path("T1QA002_2"), format_selection("T1", names))
    assert cause in cli("convert", "T1QA002_2", "-o", "mine.csv").err


def test_a_selection_in_a_targets_directory_is_evaluated(cli, dataset):
    cli("label", "dataset=folder", "dataset.path=data", "dataset.targets=[1ADZ]")
    names = harness.sql("out", "select model from labels order by gdt_ts desc limit 5")["model"]
    write_file(dataset / "1ADZ/predictions/oracle.qa", format_selection("1ADZ", names))
    assert cli("evaluate", "methods=[]").status == 0
    assert harness.evaluate("out", "selection")[["method", *MEASURES]].to_numpy().tolist() == [["oracle", 0, 0, 0]]
