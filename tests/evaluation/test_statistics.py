import numpy as np
import pandas as pd
import pytest
from scipy import stats

import harness
from harness.evaluation import statistics
from tests.evaluation.test_leaderboards import simulate_tables


@pytest.mark.parametrize(("targets", "draw", "truth"), [(8, "normal", 0), (20, "normal", 0), (76, "exponential", 1)])
def test_intervals_cover_a_known_mean(targets, draw, truth):
    samples = getattr(np.random.default_rng(1), draw)(size=(targets, 2000))
    replicates = statistics.compute_weighted_means(statistics.draw_bootstrap_counts(targets, 2000, 0), samples)
    low, high = statistics.compute_percentile_interval(replicates, np.full(2000, targets))
    coverage = ((low <= truth) & (truth <= high)).mean()
    print(f"coverage {coverage}")
    assert 0.925 <= coverage <= 0.97


def test_paired_tests_by_hand():
    differences = np.array([[1, 2, 3, 4, 5, np.nan], [1, 2, 3, 4, -5, 0], [0, 0, 0, 0, 0, 0], [1, *[np.nan] * 5]])
    # Of the 32 ways to sign five ranks, one has no negative rank, and ten have negative ranks that sum to 5 or less.
    assert statistics.compute_paired_p_values(differences, "wilcoxon") == pytest.approx([2 / 32, 20 / 32, 1, 1])
    assert statistics.compute_paired_p_values(differences[:1], "t") == pytest.approx(2 * stats.t.sf(3 / 0.5**0.5, 4))


@pytest.mark.parametrize(("successes", "targets"), [(7, 7), (0, 7), (3, 10), (39, 40)])
def test_a_proportion_gets_the_exact_binomial_interval(successes, targets):
    outcomes = np.append(np.arange(targets) < successes, np.nan)[:, None]
    expected = stats.binomtest(successes, targets).proportion_ci()
    assert statistics.compute_proportion_interval(outcomes, np.arange(targets + 1))[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("successes", [7, 4])
def test_copies_in_a_family_do_not_narrow_a_proportions_interval(successes):
    families = np.arange(7).repeat(5)
    interval = statistics.compute_proportion_interval((families < successes)[:, None] * 1.0, families)
    assert interval[:, 0] == pytest.approx(stats.binomtest(successes, 7).proportion_ci())


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_a_proportions_interval_covers_the_rate_of_correlated_families(rate):
    random, families = np.random.default_rng(0), np.arange(10).repeat(4)
    outcomes = random.random((40, 2000)) < random.beta(rate, 1 - rate, (10, 2000))[families]
    low, high = statistics.compute_proportion_interval(outcomes * 1.0, families)
    assert np.mean((low <= rate) & (rate <= high)) >= 0.94


def test_a_measure_that_never_varies_has_no_interval():
    row = harness.evaluate(simulate_tables(targets=7).assign(half=lambda rows: rows["gdt_ts"] / 2)).iloc[0]
    assert (row["diff"], row["pearson"]) == pytest.approx((0, 1))
    assert pd.isna(row[["diff_low", "diff_high", "pearson_low", "pearson_high"]]).all()
    assert row["loss_low"] < row["loss"] < row["loss_high"]
