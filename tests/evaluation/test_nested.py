"""The nested estimate of a sweep."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.significance import build_per_target_results
from harness.evaluation.nested import compute_nested_estimate


def test_nested_estimate_by_hand():
    # Without target 0 the second variant is selected, without target 1 the first, and without target 2 they tie.
    results = build_per_target_results(np.array([[5.0, 1], [0, 4], [3, 2], [9, np.nan]]))
    assert compute_nested_estimate(results, "top_z", np.arange(2)) == pytest.approx((1 + 0 + 2.5) / 3)


def test_a_family_is_held_out_as_a_group():
    results = build_per_target_results(np.array([[5.0, 0], [5, 0], [0, 1]]))
    assert compute_nested_estimate(results, "top_z", np.arange(2)) == pytest.approx((5 + 5 + 0) / 3)
    for families, expected in (("aab", 0), ("aaa", np.nan)):
        clustered = replace(results, by_target=results.by_target.assign(family=np.repeat(list(families), 2)))
        assert compute_nested_estimate(clustered, "top_z", np.arange(2)) == pytest.approx(expected, nan_ok=True)


def test_the_best_of_equal_variants_is_biased_and_the_nested_estimate_is_not():
    trials = np.random.default_rng(0).normal(scale=20**0.5, size=(200, 20, 10))
    nested = [compute_nested_estimate(build_per_target_results(values), "top_z", np.arange(10)) for values in trials]
    assert trials.mean(axis=1).max(axis=1).mean() > 1.4
    assert abs(np.mean(nested)) < 0.3


def test_a_sweep_prints_and_publishes_the_nested_estimate(cli, dataset):
    result = cli("evaluate", "-m", "dataset=folder", "dataset.path=data", "method.qdistance.top_fraction=0.1,1.0")
    paths = [f"out/sweep/{number}/leaderboards/global_by_target.csv" for number in range(2)]
    losses = np.array([pd.read_csv(path).query("method == 'qdistance'")["loss"] for path in paths]).T
    expected = np.mean([row[np.delete(losses, index, 0).mean(axis=0).argmin()] for index, row in enumerate(losses)])
    table = pd.read_csv("out/leaderboards/sweep.csv")
    assert table["loss_nested"].tolist() == pytest.approx([expected, expected, np.nan], abs=1e-5, nan_ok=True)
    for text in (result.out, *(Path(f"out/leaderboards/sweep.{suffix}").read_text() for suffix in ("md", "tex"))):
        # LaTeX splits a wide table, so a row may have several lines.
        assert f"{expected:.2f}" in "".join(line for line in text.splitlines() if "qdistance (nested estimate)" in line)
        assert "optimistic" in text
    assert set(pd.read_csv("out/leaderboards/sweep_local.csv")["auc_r_mark"].dropna()) == {"best"}
