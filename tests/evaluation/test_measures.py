import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

import harness
from harness.evaluation.measures import GLOBAL_MEASURES, LOCAL_MEASURES


def build_global_tables(truth, **methods):
    """`truth` and each method are {target: [a value for each model]}."""

    def build_rows(pools):
        return [(target, f"m{index}", value) for target, values in pools.items() for index, value in enumerate(values)]

    predictions = [(method, *row) for method, pools in methods.items() for row in build_rows(pools)]
    return {
        "labels": pd.DataFrame(build_rows(truth), columns=["target", "model", "gdt_ts"]),
        "predictions": pd.DataFrame(predictions, columns=["method", "target", "model", "score"]),
    }


def build_local_tables(distances, **methods):
    """`distances` and each method are a list of distances along one model."""

    def build_rows(values):
        return pd.DataFrame({"target": "T", "model": "m", "residue": np.arange(len(values)) + 1, "distance": values})

    predictions = pd.concat([build_rows(values).assign(method=method) for method, values in methods.items()])
    return {"residue_labels": build_rows(distances), "residue_predictions": predictions}


def compute_leaderboard(tables, kind="global", **settings):
    return harness.evaluate(tables, kind, **settings).set_index("method")


def test_tied_top_models_count_by_their_mean_and_a_constant_has_a_correlation_of_0():
    tables = build_global_tables({"A": [0.9, 0.5, 0.1], "B": [0.2, 0.4]}, x={"A": [0.7, 0.7, 0.1], "B": [0.3, 0.3]})
    row = compute_leaderboard(tables).loc["x"]
    assert row["diff"] == pytest.approx((20 + 10) / 2)
    assert row["loss"] == pytest.approx((40 / 3 + 10) / 2)
    assert (row["pearson"], row["pearson_targets"]) == (pytest.approx(3**0.5 / 4), 2)
    assert row[["auc", "top_z"]].tolist() == pytest.approx([(0.75 + 0.5) / 2, (3 / 8) ** 0.5 / 2])
    assert compute_leaderboard(tables, missing="common").loc["x", "pearson"] == pytest.approx(3**0.5 / 2)


def test_skipping_the_worst_targets_does_not_win():
    truth = {f"T{index}": [0.9, 0.8, 0.2] for index in range(10)}
    predictions = {name: np.eye(3)[2 * (index >= 8)] for index, name in enumerate(truth)}
    tables = build_global_tables(
        truth, rival=dict.fromkeys(truth, np.eye(3)[1]), skips=dict(list(predictions.items())[:8])
    )
    # A skipped target counts as selecting a model with the pool's mean score.
    assert compute_leaderboard(tables)["diff"].to_dict() == pytest.approx(
        {"rival": 10, "skips": 2 * (90 - 190 / 3) / 10}
    )
    assert compute_leaderboard(tables).loc["skips", ["targets", "coverage"]].tolist() == [10, 0.8]
    assert compute_leaderboard(tables, protocol="qdistance")["diff"].to_dict() == pytest.approx(
        {"skips": 0, "rival": 10}
    )


def test_missing_common_evaluates_only_shared_predictions():
    truth = {target: [0.9, 0.7, 0.5, 0.3, 0.1] for target in "ABCDE"}
    wrong_on_best = {target: [0.0, 0.7, 0.5, 0.3, 0.1] for target in "ABCDE"}
    skips_best = {target: [np.nan, 0.7, 0.5, 0.3, 0.1] for target in "ABCD"}
    tables = build_global_tables(truth, full=wrong_on_best, skips=skips_best, sparse={"A": truth["A"], "B": [0.9]})
    actual = compute_leaderboard(tables, missing="common")
    assert actual["coverage"].to_dict() == {"full": 1, "skips": 0.8, "sparse": 0.2}
    assert actual["targets"].to_dict() == {"full": 4, "skips": 4, "sparse": 1}
    assert actual["loss"].tolist() == [0, 0, 0]
    assert actual["diff"].tolist() == pytest.approx([20, 20, 0])
    assert actual["rank"].fillna(0).tolist() == [1, 1, 0]
    assert compute_leaderboard(tables, missing="common", target_share=0.9).loc["full", "loss"] == 18


def test_skipping_a_hard_residue_gains_nothing():
    tables = build_local_tables([0.0, 0, 0, 0, 5], right=[0.0, 0, 0, 0, 5], skips=[0.0, 0, 0, 0, np.nan])
    assert compute_leaderboard(tables, "local")["ase"].to_dict() == pytest.approx(
        {"right": 100, "skips": 100 * (1 - 0.5 / 5)}
    )
    assert compute_leaderboard(tables, "local", missing="common")["ase"].tolist() == [100, 100]


def build_random_tables(seed):
    """Build labels and three methods' estimates, with residues, models and targets missing."""
    random = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([list("ABCD"), list("abcde"), range(1, 9)], names=["target", "model", "residue"])

    def build_rows(**columns):
        rows = index.to_frame(index=False)
        return rows.assign(distance=random.exponential(4, len(rows)), lddt=random.random(len(rows)).round(2), **columns)

    def drop_random_rows(rows):
        for keys, share in ((["target"], 0.2), (["target", "model"], 0.2), (["target", "model", "residue"], 0.1)):
            groups = rows.groupby(keys).ngroup()
            rows = rows[(random.random(groups.max() + 1) > share)[groups] | (groups == 0)]
        return rows

    truth, predictions = build_rows(), pd.concat(drop_random_rows(build_rows(method=method)) for method in "xyz")
    return {
        "labels": truth.groupby(["target", "model"], as_index=False).agg(gdt_ts=("lddt", "first")),
        "predictions": predictions.groupby(["method", "target", "model"], as_index=False).agg(score=("lddt", "first")),
        "residue_labels": truth,
        "residue_predictions": predictions,
    }


def compute_independent_measures(tables, kind):
    measures = GLOBAL_MEASURES if kind == "global" else LOCAL_MEASURES
    return compute_leaderboard(tables, kind, resamples=50).sort_index()[
        [name + suffix for name in measures for suffix in ("", "_low")]
    ]


@pytest.mark.parametrize("kind", ["global", "local"])
@pytest.mark.parametrize("seed", range(2))
def test_no_method_changes_anothers_measures(seed, kind):
    tables = build_random_tables(seed)
    subset = {name: rows[rows["method"] != "y"] if "method" in rows else rows for name, rows in tables.items()}
    pd.testing.assert_frame_equal(
        compute_independent_measures(tables, kind).drop("y"), compute_independent_measures(subset, kind)
    )


@pytest.mark.parametrize(("kind", "prefix"), [("global", ""), ("local", "residue_")])
@pytest.mark.parametrize("seed", range(2))
def test_a_missing_prediction_equals_the_documented_imputed_value(seed, kind, prefix):
    tables = build_random_tables(seed)
    predictions, keys = tables[f"{prefix}predictions"], ["method", "target", "model"]
    if kind == "local":
        keys.append("residue")
    all_rows = (
        tables[f"{prefix}labels"][keys[1:]]
        .merge(pd.Series(list("xyz"), name="method"), "cross")
        .merge(predictions, "left")
    )
    filled, columns = all_rows.copy(), list(predictions.columns.difference(keys))
    for depth in range(len(keys) - 1, 0, -1):
        filled[columns] = filled[columns].fillna(all_rows.groupby(keys[:depth])[columns].transform("mean").round(12))
    assert filled[columns].notna().all(axis=None) and len(filled) > len(predictions)
    expected = compute_independent_measures(tables | {f"{prefix}predictions": filled}, kind)
    pd.testing.assert_frame_equal(compute_independent_measures(tables, kind), expected, atol=1e-3)


def test_ase_by_hand():
    assert compute_leaderboard(build_local_tables([0.0, 5], x=[5.0, 10]), "local").loc["x", "ase"] == pytest.approx(
        100 * (1 - (0.5 + 0.3) / 2)
    )


def test_unreliable_regions_by_hand():
    def build_distances(*segments):
        return [9.0 if any(first <= n <= last for first, last in segments) else 1.0 for n in range(1, 61)]

    # True: 1-7, once its gap closes, and 20-25; 40-41 is too short. Predicted: 3-9 matches; 20-28 and 50-55 do not.
    tables = build_local_tables(
        build_distances((1, 3), (5, 7), (20, 25), (40, 41)), x=build_distances((3, 9), (20, 28), (50, 55))
    )
    assert compute_leaderboard(tables, "local").loc["x", "ulr_f1"] == pytest.approx(stats.hmean([1 / 3, 1 / 2]))


def test_z_scores_by_hand():
    truth = {"A": [0.9, 0.8, 0.7], "too hard": [0.3, 0.2, 0.1]}
    predictions = {name: dict.fromkeys(truth, np.eye(3)[index]) for index, name in enumerate("xyz")}
    assert compute_leaderboard(build_global_tables(truth, **predictions))["z_sum"].tolist() == pytest.approx(
        [1.5**0.5, 0, -(1.5**0.5)]
    )
    assert compute_leaderboard(build_global_tables(truth, **predictions), z_floor=0)["z_sum"].tolist() == pytest.approx(
        [1.5**0.5, 0, 0]
    )


@pytest.mark.parametrize("seed", range(3))
def test_correlations_with_ties_match_scipy(seed):
    random = np.random.default_rng(seed)
    truth, estimates = ({target: random.random(25).round(1) for target in "ABC"} for _ in range(2))
    row = compute_leaderboard(build_global_tables(truth, x=estimates)).loc["x"]
    for name, function in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)):
        assert row[name] == pytest.approx(np.mean([function(truth[target], estimates[target])[0] for target in truth]))


@pytest.mark.parametrize("threshold", [0.6, 0.7])
def test_areas_with_ties_match_scikit_learn(threshold):
    random = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([list("ABC"), list("abcd"), range(1, 31)], names=["target", "model", "residue"])
    rows = rows.to_frame(index=False).assign(lddt=random.random(360).round(1), guess=random.random(360))
    rows.loc[:29, "lddt"] = 0.9
    rows = rows.assign(guess=((rows.guess + rows.lddt) / 2).round(1), good=rows.lddt >= threshold)
    tables = {"residue_labels": rows, "residue_predictions": rows.assign(lddt=rows.guess, method="x")}
    actual = compute_leaderboard(tables, "local", good_lddt=threshold).loc["x"]

    def compute_mean_auc(keys):
        return np.mean(
            [roc_auc_score(part.good, part.guess) for _, part in rows.groupby(keys) if part.good.nunique() > 1]
        )

    assert actual["auc_r"] == pytest.approx(roc_auc_score(rows.good, rows.guess))
    assert actual["pr_area"] == pytest.approx(average_precision_score(rows.good, rows.guess))
    assert actual["pcc_r"] == pytest.approx(rows.guess.corr(rows.lddt))
    assert (actual["auc_m"], actual["auc_t"]) == pytest.approx(
        (compute_mean_auc(["target", "model"]), compute_mean_auc("target"))
    )
    assert actual["auc_m_models"] == 11


def test_a_clear_winner_is_not_tied_and_equal_methods_are():
    truth = {f"T{index}": [0.9, 0.5 + index / 100] for index in range(15)}
    right, wrong = dict.fromkeys(truth, (0.8, 0.2)), dict.fromkeys(truth, (0.2, 0.8))
    assert compute_leaderboard(build_global_tables(truth, a=wrong, b=right, c=wrong))["rank"].to_dict() == {
        "b": 1,
        "a": 2,
        "c": 2,
    }


REFERENCE = {
    ("ResNetQA", "global"): {"diff": 8.565, "loss": 7.886, "pearson": 0.8225},
    ("ResNetQA", "local"): {
        "ase": 84.5,
        "pcc": 0.5395,
        "ase_05": 96.638,
        "ase_1": 93.155,
        "ase_2": 89.107,
        "ase_4": 85.436,
    },
    ("ResNetQA-lDDT", "local"): {"auc_r": 0.8810, "auc_m": 0.7750, "auc_t": 0.8608, "auc_m_models": 2196}
    | {"pcc_r": 0.7598, "pcc_m": 0.6059, "pcc_t": 0.7197},
}


@pytest.mark.parametrize(("method", "kind"), REFERENCE)
def test_the_papers_table_4(shared, method, kind):
    directory = shared / "casp13-scores"
    row = compute_leaderboard(directory, kind, methods=[method], targets=directory / "table4-targets.txt").loc[method]
    for name, value in REFERENCE[method, kind].items():
        assert row[name] == pytest.approx(value, abs=0.005 if value > 1 else 0.002), name


def test_proq3d_on_all_targets(shared):
    row = compute_leaderboard(shared / "casp13-scores", methods=["ProQ3D"], protocol="qdistance").loc["ProQ3D"]
    assert (row["targets"], round(row["diff"], 1), round(row["loss"], 1), round(row["pearson"], 3)) == (
        76,
        8.5,
        10.6,
        0.654,
    )
