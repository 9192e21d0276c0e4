"""The error rate and power of the marks, and what they must not depend on."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import harness
from benchmarks import significance
from harness.evaluation.confidence_set import MAX_BLOCKS, Sample, compute_corrected_p_values
from tests.evaluation.test_leaderboards import simulate_tables


def compute_p_values(values):
    sample = Sample.from_matrix(values, np.arange(len(values)))
    means = np.nanmean(values, axis=0)
    return compute_corrected_p_values(sample, means == means.max(), seed=0)


def test_two_methods_get_the_exact_sign_flip_test():
    differences = np.array([3.0, 1, -2, 4, 0.5, 2, 5, -1])
    sums = [np.dot(signs, differences) for signs in itertools.product([1, -1], repeat=8)]
    expected = np.mean(np.abs(sums) >= differences.sum())
    assert compute_p_values(np.column_stack([differences, np.zeros(8)])).tolist() == [[1, expected], [1, 1]]


@pytest.mark.parametrize(
    ("draw", "target_count", "method_count", "trial_count"),
    [
        (significance.draw_normal, 6, 2, 400),
        (significance.draw_normal, 20, 10, 200),
        (significance.draw_diff, 40, 31, 100),
        (significance.draw_diff, 20, 60, 50),
        (significance.draw_diff, 20, 300, 4),
        (significance.draw_successes, 20, 31, 50),
        (significance.draw_unequal_variances, 12, 10, 200),
    ],
)
def test_equal_methods_are_rarely_behind(draw, target_count, method_count, trial_count):
    random = np.random.default_rng(0)
    errors = [significance.has_false_behind(draw(random, target_count, method_count)) for _ in range(trial_count)]
    assert sum(errors) <= stats.binom.ppf(0.99, trial_count, 0.05)


@pytest.mark.parametrize("method_count", [2, 10, 31, 60])
def test_a_worse_method_and_a_clear_winner_are_detected(method_count):
    random = np.random.default_rng(0)
    for shift, worse in ((-5.5, slice(1)), (6.5, slice(1, None))):
        trials = [significance.draw_shifted(random, 40, method_count, shift) for _ in range(10)]
        assert np.mean([significance.find_behind(values)[worse] for values in trials]) >= 0.8


def test_a_slightly_worse_copy_is_detected_among_noisy_methods():
    random = np.random.default_rng(0)
    values = random.normal(size=(40, 40))
    values[:, 0] += 1 - values[:, 0].mean()
    values[:, 1] = values[:, 0] - random.uniform(0, 0.01, 40)
    assert significance.find_behind(values)[1]


@pytest.mark.parametrize("missing_share", [0, 0.1])
def test_the_order_of_methods_changes_no_p_value(missing_share):
    random = np.random.default_rng(0)
    values = (random.random((25, 12)) < np.linspace(0.1, 0.9, 12)).astype(float)
    values[random.random(values.shape) < missing_share] = np.nan
    order, expected = random.permutation(12), compute_p_values(values)
    assert expected.min() < 0.05
    assert np.array_equal(compute_p_values(values[:, order]), expected[np.ix_(order, order)])


def test_a_weight_counts_as_copies_within_a_family():
    random = np.random.default_rng(0)
    values, copies = random.normal(np.arange(5) / 2, size=(9, 5)), random.integers(1, 4, 9)
    values[0, 0] = np.nan
    is_candidate, families = np.ones(5, bool), np.arange(9)
    weighted = Sample.from_matrix(values, families, copies[:, None] * 1.0)
    copied = Sample.from_matrix(values.repeat(copies, axis=0), families.repeat(copies))
    assert compute_corrected_p_values(weighted, is_candidate, 0) == pytest.approx(
        compute_corrected_p_values(copied, is_candidate, 0)
    )


def test_identical_methods_tie_and_a_constant_gap_needs_six_targets():
    assert compute_p_values(np.full((30, 3), 0.1)).min() == 1
    assert [compute_p_values(np.tile([0.3, 0.2], (count, 1)))[0, 1] for count in (1, 5, 6)] == [1, 2 / 32, 2 / 64]


def test_many_families_are_merged_and_a_p_value_can_be_far_below_the_resolution_of_the_flips():
    values = np.random.default_rng(0).normal([0.5, 0, 0.5], size=(10 * MAX_BLOCKS, 3))
    p_values = compute_p_values(values)
    assert p_values[:, 1].min() < 1e-20
    assert p_values[:, [0, 2]].min() > 0.05


@pytest.mark.parametrize("method_count", [30, 31])
def test_every_column_is_tested_and_the_names_do_not_matter(method_count):
    table = simulate_tables(
        targets=20, models=10, **{f"m{index:02}": 0.1 for index in range(method_count - 1)}, poor=0.6
    )
    leaderboard = harness.evaluate(table, rank_by="mean_rank").set_index("method")
    for name in ("pearson", "loss", "mean_rank", "z_sum"):
        assert leaderboard.index[leaderboard[f"{name}_mark"] == "behind"].tolist() == ["poor"], name
    assert leaderboard["rank"].tolist() == [1] * (method_count - 1) + [method_count]
    names = dict(zip(table.columns[3:], table.columns[:2:-1], strict=True))
    renamed = harness.evaluate(table.rename(columns=names), rank_by="mean_rank").set_index("method")
    columns = ["rank", *leaderboard.filter(like="_mark")]
    pd.testing.assert_frame_equal(renamed[columns].rename(index=names).sort_index(), leaderboard[columns].sort_index())


def test_marks_agree_with_the_table_of_tests():
    table = simulate_tables(targets=15, **{f"m{index}": 0.05 + index / 100 for index in range(8)})
    leaderboard, tests = harness.evaluate(table).set_index("method"), harness.evaluate(table, "global_tests")
    assert (tests["p_corrected"] >= tests["p_value"]).all()
    for name, rows in tests.groupby("measure"):
        marks = leaderboard[f"{name}_mark"]
        (best,) = marks.index[marks == "best"]
        rows = rows[rows["significant"] & ((rows["method"] == best) | (rows["other"] == best))]
        assert {*rows["method"], *rows["other"]} - {best} == set(marks.index[marks == "behind"]), name


def test_a_casp_score_of_means_is_tested():
    table = simulate_tables(sharp=0.05, twin=0.05, vague=0.4)
    leaderboard = harness.evaluate(table, rank_by="casp_score", casp_z="of_means")
    assert leaderboard["casp_score_mark"].tolist() == ["best", "tied", "behind"]


def test_a_measure_over_all_residues_is_tested():
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([list("ABCDEFGHIJ"), ["m"], range(1, 61)], names=["target", "model", "residue"])
    labels = index.to_frame(index=False).assign(lddt=random.random(600))
    errors = random.normal(0, 0.2, 600)
    predictions = pd.concat(
        labels.assign(method=method, lddt=(labels["lddt"] + error).clip(0, 1))
        for method, error in (("sharp", errors), ("twin", errors[::-1]), ("vague", 4 * errors))
    )
    leaderboard = harness.evaluate({"residue_labels": labels, "residue_predictions": predictions}, "local")
    for name in ("auc_r", "pcc_r", "pr_area", "mean_rank"):
        assert sorted(leaderboard[f"{name}_mark"]) == ["behind", "best", "tied"]
        assert leaderboard.set_index("method")[f"{name}_mark"]["vague"] == "behind"
