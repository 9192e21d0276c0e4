import numpy as np
import pytest
from scipy import stats

from harness.evaluation.ranks import Groups
from harness.evaluation.statistics import compute_paired_p_values


@pytest.mark.parametrize("sizes", [[50_000, 2, 8000], [5] * 300])
@pytest.mark.parametrize("decimals", [1, 9])
def test_ranks_and_kendalls_tau_match_scipy_in_each_group(sizes, decimals):
    random = np.random.default_rng(0)
    groups = Groups(np.repeat(3 * np.arange(len(sizes)), sizes))
    y = random.normal(size=sum(sizes)).round(decimals)
    y = y[groups.sort_rows(y)]
    x = (y + random.normal(size=len(y))).round(decimals)
    order = groups.sort_rows(x)
    x_lower_counts, x_ranks = groups.rank_sorted(x[order])
    x_parts, y_parts = (np.split(values, np.cumsum(sizes)[:-1]) for values in (x, y))

    assert x_ranks.tolist() == np.concatenate([stats.rankdata(part) for part in x_parts])[order].tolist()
    assert groups.compute_kendall(x_lower_counts, groups.rank_sorted(y)[0][order]) == pytest.approx(
        [stats.kendalltau(*pair).statistic for pair in zip(x_parts, y_parts, strict=True)], abs=1e-12
    )


@pytest.mark.parametrize("count", [2, 3, 9, 50, 51, 400])
@pytest.mark.parametrize("decimals", [0, 6])
def test_paired_tests_match_scipy(count, decimals):
    random = np.random.default_rng(count)
    differences = random.normal(np.linspace(-2, 2, 30)[:, None], size=(30, count)).round(decimals)
    differences[differences == 0] = 1
    expected = stats.wilcoxon(differences, axis=1, method="exact" if count <= 50 else "asymptotic").pvalue
    assert compute_paired_p_values(differences, "wilcoxon") == pytest.approx(expected, rel=1e-10, abs=0)

    differences = differences[np.ptp(differences, axis=1) > 0]
    expected = stats.ttest_1samp(differences, 0, axis=1).pvalue
    assert compute_paired_p_values(differences, "t") == pytest.approx(expected.clip(1e-300), rel=1e-10, abs=0)
