"""Published results, reproduced from their original score files."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import harness


@pytest.fixture
def scores(shared):
    return shared / "assembly-scores"


def test_casp15s_groups_on_all_40_targets(scores):
    leaderboard = harness.evaluate(scores / "casp15-score.csv.gz", truth="tm_score").set_index("method")
    expected = {
        "ModFOLDdock": [13.111, 24.958, 0.5893],
        "Manifold": [15.443, 19.992, 0.4964],
        "Bhattacharya": [19.593, 33.887, 0.3559],
    }
    np.testing.assert_allclose(
        leaderboard.loc[list(expected), ["diff", "loss", "pearson"]], list(expected.values()), rtol=2e-4
    )
    assert set(leaderboard["targets"]) == {40}


@pytest.mark.parametrize(
    ("file", "protocol", "expected"),
    [
        ("casp15-score", "casp15", {"H1106": [0.973, 0.517], "T1187o": [0.412, -0.209]}),
        ("casp15-qscore", "casp15_qscore", {"H1106": [0.985, 0.985], "T1187o": [0.483, -0.102]}),
    ],
)
def test_casp15s_best_group_and_baseline(scores, file, protocol, expected):
    rows = harness.evaluate(scores / f"{file}.csv.gz", "global_by_target", protocol=protocol)
    for target, (best, baseline) in expected.items():
        correlations = rows[rows["target"] == target].set_index("method")["pearson"]
        assert [correlations.max(), correlations["assessors_consensus"]] == pytest.approx([best, baseline], abs=6e-4)


def test_casp15s_ranking_against_a_plain_implementation(scores):
    wide, total = pd.read_csv(scores / "casp15-score.csv.gz"), pd.Series(dtype=float)
    for truth in ("tm_score", "gdt_ts"):
        for _, pool in wide.groupby("target"):
            if pool[truth].max() < 0.6:
                continue
            measures, is_good = {}, pool[truth] > pool[truth].quantile(0.75)
            for method, estimates in pool.iloc[:, 4:].items():
                if estimates.count() >= 0.8 * len(pool):
                    x, y, good = estimates.dropna(), pool[truth][estimates.notna()], is_good[estimates.notna()]
                    r = [x.corr(y, method=kind) if x.nunique() > 1 else 0 for kind in ("pearson", "spearman")]
                    area = max(roc_auc_score(good, x), 0.5) if good.nunique() > 1 else 0.5
                    measures[method] = [*r, area, y[x == x.max()].mean()]
            table = pd.DataFrame(measures).T.round(9)
            total = total.add(
                ((table - table.mean()) / table.std(ddof=0)).fillna(0).clip(0) @ [0.5, 0.5, 1, 1], fill_value=0
            )
    leaderboard = harness.evaluate(scores / "casp15-score.csv.gz", protocol="casp15").set_index("method")
    np.testing.assert_allclose(leaderboard["casp_score"][total.index], total, atol=1e-3)
    assert leaderboard.index[0] == total.idxmax()


def test_psbench_on_casp16(scores):
    tables = {"labels": scores / "casp16-labels.csv.xz", "predictions": scores / "casp16-score.csv.xz"}
    row = harness.evaluate(tables, protocol="psbench", truth="tmscore_mmalign").set_index("method").loc["MULTICOM_GATE"]
    assert [row.pearson, row.spearman, row["diff"] / 100, row.auc] == pytest.approx(
        [0.6731, 0.4561, 0.1345, 0.6818], abs=1e-4
    )


def test_psbench_gives_a_target_with_a_gap_the_worst_values():
    wide = pd.DataFrame(
        {"target": "T", "model": list("abc"), "tm_score": [0.9, 0.5, 0.1], "x": [0.9, 0.5, None], "y": 0.3}
    )
    row = harness.evaluate(wide, protocol="psbench").set_index("method").loc["x"]
    assert row[["pearson", "auc", "diff"]].tolist() == [0, 0.5, 90]


def test_eggs_published_losses(scores):
    cell_count = 0
    for file, kind, truth in (("score", "tm", "tm_score"), ("qscore", "qs", "qs_best")):
        wide = pd.read_csv(scores / f"casp15-{file}.csv.gz")
        wide = wide[~wide["model"].isin(pd.read_csv(scores / f"casp15-egg-excluded-models-{kind}.csv")["mdl"])]
        actual = harness.evaluate(wide, "global_by_target", truth=truth, missing="own", model_share=0)
        published = pd.read_csv(scores / f"casp15-published-egg-loss-{kind}.csv").melt("target", var_name="method")
        published["target"] = published["target"].str.removesuffix("v1")
        merged = (
            published.assign(value=pd.to_numeric(published["value"], errors="coerce")).dropna().merge(actual, "left")
        )
        np.testing.assert_allclose(merged["diff"] / 100, merged["value"], atol=1e-6)
        cell_count += len(merged)
    assert cell_count > 400


@pytest.mark.parametrize("edition", [11, 12, 13])
def test_every_row_that_p3cmqa_published(shared, edition):
    file = shared / f"casp11-13-scores/casp{edition}.csv"
    published = pd.read_csv(file.with_name("published.csv")).query(f"dataset == 'CASP{edition}'").set_index("method")
    leaderboard = harness.evaluate(file, protocol="p3cmqa").set_index("method").loc[published.index]
    tests = harness.evaluate(file, "global_tests", protocol="p3cmqa")
    tests = pd.concat([tests, tests.rename(columns={"method": "other", "other": "method"})]).query("other == 'P3CMQA'")
    for measure, published_column in {
        "pearson": "pearson",
        "spearman": "spearman",
        "diff": "loss",
        "top_z": "zscore",
    }.items():
        np.testing.assert_allclose(leaderboard[measure], published[published_column], atol=2e-5, rtol=1e-5)
        p_values = tests[tests["measure"] == measure].set_index("method")["p_value"][published.index[1:]]
        # The published p-values use the normal approximation; the computed ones are exact for up to 50 differences.
        np.testing.assert_allclose(
            stats.norm.isf(p_values / 2), stats.norm.isf(published[f"{published_column}_p"][1:] / 2), rtol=0.04
        )
    assert np.isnan(leaderboard.loc["SBROD", "loss"])
