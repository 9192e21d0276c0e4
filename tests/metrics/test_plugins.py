"""Selecting true scores, and adding one from outside the package."""

import math
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import harness
from harness import InputError, Metric, Score
from tests.support.browser import read_summary
from tests.support.data import ROOT, SAMPLE, make_random_walk

DIMER = SAMPLE / "1HPV-dimer/native.pdb.xz", SAMPLE / "1HPV-dimer/models.tar.xz"
MANUAL = (ROOT / "docs/own-metrics.md").read_text()


@dataclass
class FunctionMetric(Metric):
    function: object
    scores: tuple = field(default=(Score("mine", "Mine"),))

    def compute(self, batch):
        return self.function(batch)


@pytest.fixture
def example(cli):
    Path("datasets").symlink_to(ROOT / "datasets")
    for name, text in re.findall(r"`(\w+\.(?:py|yaml))`:\n\n```\w+\n(.*?)```", MANUAL, re.DOTALL):
        Path(name).write_text(text)


def test_selected_scores_equal_the_default_ones(cli):
    selected = cli("compare", *DIMER, "--metrics", "lddt,dockq", "--format", "csv").table
    default_table = cli("compare", *DIMER, "--format", "csv").table
    assert list(selected)[:4] == ["model", "status", "lddt", "dockq"]
    assert "gdt_ts" not in selected
    pd.testing.assert_frame_equal(selected, default_table[list(selected)])
    assert "did you mean lddt" in cli("compare", *DIMER, "--metrics", "ldt").err


def test_the_example_equals_a_dense_computation(example, native, pool):
    is_contact = np.triu(squareform(pdist(native.coordinates[:, 1])) <= 8, 3)
    expected = [(squareform(pdist(trace))[is_contact] <= 8).mean() for trace in pool.traces]
    table = harness.compare(native.coordinates, pool.coordinates, sequence=native.sequence, metrics="overlap.yaml")
    np.testing.assert_allclose(table["contact_overlap"], expected, atol=1e-6)
    assert min(expected) < 0.9


def test_the_example_is_a_truth_and_is_in_the_report(cli, example):
    compare, run = (cli(*shlex.split(line)[1:]) for line in re.findall(r"^harness .*", MANUAL, re.MULTILINE))
    assert (compare.status, run.status) == (0, 0), run.err
    assert "Against Contact overlap" in run.out
    summary = read_summary("out/report.html")
    predictors = next(table for table in summary["tables"] if table["name"] == "predictors")
    assert "Contact overlap, top" in [column["title"] for column in predictors["columns"]]
    assert summary["truth"]["title"] == "Contact overlap"
    assert summary["models"]["contact_overlap"] == summary["models"]["truth"]

    labels = harness.sql("out", "select contact_overlap from labels where target = '1HPV-dimer' order by model")
    direct = harness.compare(*DIMER, metrics="overlap.yaml").sort_values("model")
    np.testing.assert_allclose(labels["contact_overlap"], direct["contact_overlap"])

    assert " 0 results computed" in cli("report", "out=out").err
    harness.freeze("out", "benchmark.zip")
    assert harness.verify("benchmark.zip")["matches"].all()
    frozen = cli("evaluate", "dataset=frozen", "dataset.path=benchmark.zip", "methods=[]", "out=frozen")
    assert "Against Contact overlap" in frozen.out


def test_a_changed_setting_or_source_recomputes_the_labels(example, dataset):
    def compute_mean(*overrides):
        harness.run(*overrides, stage="label", dataset="folder", path=dataset, metrics=["overlap.yaml"], targets="2SDF")
        return harness.sql("out", "select avg(contact_overlap) as mean from labels")["mean"][0]

    original = compute_mean()
    assert compute_mean("metric.overlap.cutoff=6") != original
    Path("halved.py").write_text(Path("overlap.py").read_text().replace(".mean(axis=1)", ".mean(axis=1) / 2"))
    Path("overlap.yaml").write_text("_target_: halved.ContactOverlap\n")
    assert compute_mean() == pytest.approx(original / 2)


@pytest.mark.parametrize(("level", "column_count"), [("chain", 2), ("interface", 1), ("residue", 198)])
def test_each_level_gets_its_rows(level, column_count):
    def enumerate_cells(batch):
        return {level: {"mine": np.arange(math.prod(shape := batch.get_shape(level))).reshape(shape)}}

    metric = FunctionMetric(enumerate_cells, (Score("mine", "Mine", [level], (0, math.inf)),))
    table = harness.compare(DIMER[0], {"a": DIMER[0]}, metrics=metric, **{f"per_{level}": True})
    assert sorted(table["mine"]) == list(range(column_count))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"model": {}}, "returned no mine at the level model"),
        ({"model": {"mine": [0.5, 0.5]}}, r"shape \(2,\); expected \(1,\)"),
        ({"model": {"mine": [50]}}, "mine = 50; its declared range is 0 to 1"),
        ([0.5], "must return arrays by level and name"),
    ],
)
def test_a_result_that_breaks_the_declaration_is_an_error(result, message):
    with pytest.raises(InputError, match=message):
        harness.compare(
            make_random_walk(20, 0), [make_random_walk(20, 1)], metrics=FunctionMetric(lambda batch: result)
        )


def test_an_exception_fails_only_its_model():
    def reject_bad_model(batch):
        return {"model": {"mine": [{"good": 0.25}[name] for name in batch.names]}}

    table = harness.compare(
        make_random_walk(20, 0),
        {"good": make_random_walk(20, 1), "bad": make_random_walk(20, 2)},
        metrics=FunctionMetric(reject_bad_model),
    )
    rows = table.set_index("model")
    assert (rows["mine"]["good"], rows["status"]["good"]) == (0.25, "ok")
    assert "KeyError: 'bad'" in rows["status"]["bad"]


@pytest.mark.parametrize("name", ["lddt", "model", "My score"])
def test_an_invalid_name_is_refused(name):
    with pytest.raises(InputError, match=name):
        harness.Scorer(make_random_walk(20, 0), metrics=FunctionMetric(None, (Score(name, "Mine"),)))
