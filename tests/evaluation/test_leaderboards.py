"""Marks, ranks, tests and families, and how they are written."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from tests.support.data import require_program


def simulate_tables(targets=30, models=12, **noises):
    random = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([[f"T{n}" for n in range(targets)], range(models)], names=["target", "model"])
    table = table.to_frame(index=False).assign(gdt_ts=random.uniform(0.3, 0.9, targets * models))
    estimates = {
        name: (table.gdt_ts + random.normal(0, noise, len(table))).clip(0, 1) for name, noise in noises.items()
    }
    return pd.concat([table, pd.DataFrame(estimates)], axis=1)


def test_each_column_is_marked_independently():
    table = simulate_tables(sharp=0.02, twin=0.02, vague=0.2).assign(scaled=lambda rows: rows.gdt_ts / 2)
    leaderboard = harness.evaluate(table).set_index("method")
    assert leaderboard["pearson_mark"].to_dict() == {
        "scaled": "best",
        "sharp": "behind",
        "twin": "behind",
        "vague": "behind",
    }
    assert sorted(leaderboard["loss_mark"][["sharp", "twin"]]) == ["best", "tied"]
    assert leaderboard["loss_mark"][["scaled", "vague"]].tolist() == ["behind"] * 2
    assert leaderboard["place"].tolist() == [1, 2, 3, 4]
    for rank_by, first in (("loss", {"sharp", "twin"}), ("z_sum", {"scaled"}), ("auc", {"scaled"})):
        assert harness.evaluate(table, rank_by=rank_by)["method"][0] in first
    mean_ranks = harness.evaluate(table, rank_by="mean_rank").set_index("method")["mean_rank"]
    assert (mean_ranks["scaled"], mean_ranks.is_monotonic_increasing) == ((1 + 4 + 1) / 3, True)


def test_ranks_average_the_same_measures_for_all_methods():
    table = simulate_tables(sharp=0.02, vague=0.2).assign(energy=lambda rows: -900 * rows.gdt_ts)
    ranks = harness.evaluate(table, "ranks", lower_is_better=["energy"]).set_index("method")
    assert ranks["mean_rank"].to_dict() == {"energy": 1, "sharp": 2, "vague": 3}


def test_a_test_weighs_targets_as_its_column_does():
    """One method is better on the one large pool, and the other on the two small ones."""
    rows = [
        (method, target, model, residue, residue == 1)
        for method in ("large", "small")
        for target, count in (("A", 10), ("B", 1), ("C", 1))
        for model in range(count)
        for residue in (1, 2)
    ]
    rows = pd.DataFrame(rows, columns=["method", "target", "model", "residue", "is_good"])
    is_right = (rows.method == "large") == (rows.target == "A")
    tables = {
        "residue_labels": rows.assign(lddt=rows.is_good * 1.0).drop(columns="method"),
        "residue_predictions": rows.assign(lddt=(rows.is_good == is_right) * 1.0),
    }
    leaderboard, tests = harness.evaluate(tables, "local").set_index("method"), harness.evaluate(tables, "local_tests")
    for measure in ("auc_m", "auc_t", "auc_r"):
        (row,) = tests[tests["measure"] == measure].itertuples()
        assert row.difference == pytest.approx(leaderboard[measure][row.method] - leaderboard[measure][row.other])
    assert leaderboard["auc_m_mark"]["large"] == leaderboard["auc_t_mark"]["small"] == "best"


def test_copies_of_a_target_in_one_family_do_not_narrow_the_interval():
    table = simulate_tables(targets=8, sharp=0.05, vague=0.1).assign(family=lambda rows: rows.target)
    copies = pd.concat(table.assign(target=table.target + f"-{copy}") for copy in range(5))
    original, replicated = (harness.evaluate(scores, rank_by="loss") for scores in (table, copies))
    pd.testing.assert_frame_equal(original.filter(regex="^loss"), replicated.filter(regex="^loss"))
    assert harness.evaluate(copies.drop(columns="family"), rank_by="loss")["loss_low"][0] > original["loss_low"][0]
    assert harness.evaluate(copies, "global_tests")["p_value"].min() == pytest.approx(2 / 2**8)


def test_published_files(cli):
    table = simulate_tables(targets=80, sharp=0.01, vague=0.3)
    table.assign(**{"class": np.where(table.index < 120, "FM", None)}).to_csv("wide.csv", index=False)
    result = cli("run", "dataset=tables", "dataset.path=wide.csv", "evaluate.test=t")
    assert re.search(r"1  sharp +80 +1.00 +[\d.]+\*.*\n", result.out)
    assert "Z sum (Diff)" in result.out
    directory = Path("out/leaderboards")
    for path in [*directory.glob("*.md"), *directory.glob("*.tex"), directory / "global.svg"]:
        assert "Protocol: harness-2, with test=t." in path.read_text(), path
    assert len(pd.read_csv(directory / "global_by_target.csv")) == 160
    assert "by class covers 10 of 80 targets" in (directory / "global_breakdown.md").read_text()
    assert (directory / "global.pdf").read_bytes().startswith(b"%PDF")
    tests = json.loads((directory / "global_tests.json").read_text())
    min_p_value = min(row["p_value"] for row in tests["rows"])
    assert 0 < min_p_value < 1e-30
    assert pd.read_csv(directory / "global_tests.csv")["p_value"].min() == pytest.approx(min_p_value, abs=0)
    assert all(f"{min_p_value:.3g}" in (directory / f"global_tests.{kind}").read_text() for kind in ("md", "tex"))
    assert json.loads((directory / "provenance.json").read_text())["libraries"]["numpy"] == np.__version__


def test_a_long_table_fits_the_page_and_has_its_best_in_bold(cli):
    simulate_tables(targets=10, **{f"method_{n}": 0.02 + n / 300 for n in range(90)}).to_csv("wide.csv", index=False)
    cli("evaluate", "dataset=tables", "dataset.path=wide.csv")
    body = Path("out/leaderboards/global.tex").read_text()
    best = pd.read_csv("out/leaderboards/global.csv")["loss"].min()
    assert (rf"\textbf{{{best:.2f}}}" in body, body.count(r"\label{tab:global}"), body.count("method\\_")) == (
        True,
        1,
        2 * 90,  # The columns are split into two blocks.
    )
    Path("a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    result = subprocess.run([require_program("pdflatex"), "-halt-on-error", "a.tex"], capture_output=True, text=True)
    assert (result.returncode, re.findall("Overfull|too large", result.stdout)) == (0, [])
    tests = pd.read_csv("out/leaderboards/global_tests.csv")
    assert tests.groupby("measure")["method"].agg(["size", "nunique"]).drop_duplicates().to_numpy().tolist() == [
        [89, 1]
    ]


def test_a_sweep_lists_a_baseline_once_and_tests_its_variants(cli, dataset):
    cli("run", "-m", "dataset=folder", "dataset.path=data", "method.qdistance.top_fraction=0.1,1.0")
    table = pd.read_csv("out/leaderboards/sweep.csv")
    assert table["method"].tolist() == ["qdistance", "qdistance", "consensus"]
    tests = pd.read_csv("out/leaderboards/sweep_tests.csv").query("measure == 'loss'")
    assert tests.iloc[0, 1:3].tolist() == ["qdistance (variant 0)", "qdistance (variant 1)"]
    assert tests["difference"].iloc[0] == pytest.approx(table["loss"][0] - table["loss"][1], abs=1e-5)
    assert table["loss_mark"][table["loss"].idxmin()] == "best"


def test_a_protocol_replaces_the_one_stored_in_the_output_directory(cli):
    simulate_tables(sharp=0.02).rename(columns={"gdt_ts": "TM-score"}).to_csv("wide.csv", index=False)
    assert "Protocol: psbench-1." in cli("evaluate", "dataset=tables", "dataset.path=wide.csv", "protocol=psbench").out
    assert "Protocol: psbench-1, with seed=3." in cli("evaluate", "evaluate.seed=3").out
    assert (
        "Protocol: harness-2, with truth=tm_score."
        in cli("evaluate", "protocol=harness", "evaluate.truth=tm_score").out
    )
