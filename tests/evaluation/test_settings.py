"""Each setting of a protocol that no named protocol changes, on a case computed by hand."""

import numpy as np
import pandas as pd
import pytest

import harness


def evaluate_residues(labels, predictions, **settings):
    """Evaluate one method on one model, given its per-residue columns."""
    keys = {"target": "T", "model": "m"}
    tables = {
        "residue_labels": pd.DataFrame(keys | labels),
        "residue_predictions": pd.DataFrame({"method": "a", **keys, **predictions}),
    }
    tables = {name: table.assign(residue=table.index + 1) for name, table in tables.items()}
    return harness.evaluate(tables, "local", **settings).iloc[0]


def build_score_tables(truths, estimates):
    """`truths` is (targets, models), and so is each method's entry in `estimates`."""
    targets, models = (np.ravel(axis) for axis in np.indices(np.shape(truths)))
    keys = {"target": [f"T{index}" for index in targets], "model": [f"m{index}" for index in models]}
    predictions = [pd.DataFrame({"method": name, **keys, "score": np.ravel(rows)}) for name, rows in estimates.items()]
    return {"labels": pd.DataFrame(keys | {"gdt_ts": np.ravel(truths)}), "predictions": pd.concat(predictions)}


def test_local_truth_and_good_distance_define_a_good_residue():
    labels = {"lddt": [0.9, 0.9, 0.1, 0.1], "distance": [5.0, 1.0, 3.0, 9.0]}
    predictions = {"distance": [1.0, 2.0, 3.0, 4.0]}
    assert evaluate_residues(labels, predictions)["auc_r"] == 1
    assert evaluate_residues(labels, predictions, local_truth="distance")["auc_r"] == 0.5
    assert evaluate_residues(labels, predictions, local_truth="distance", good_distance=6)["auc_r"] == 1


def test_pcc_on_correlates_distances_or_s_scores():
    true, estimated = np.array([1.0, 2.0, 4.0, 30.0]), np.array([2.0, 1.0, 9.0, 10.0])
    for pcc_on, transform in {"distance": np.copy, "s_score": lambda values: 1 / (1 + (values / 3.8) ** 2)}.items():
        actual = evaluate_residues({"distance": true}, {"distance": estimated}, pcc_on=pcc_on)["pcc"]
        assert actual == pytest.approx(np.corrcoef(transform(true), transform(estimated))[0, 1], abs=1e-6)


def test_residue_share_decides_whether_a_model_counts_as_predicted():
    labels, predictions = {"distance": np.arange(10.0)}, {"distance": np.arange(7.0)}
    assert evaluate_residues(labels, predictions, missing="common", residue_share=0.7)["coverage"] == 1
    assert evaluate_residues(labels, predictions, missing="common", residue_share=0.8)["coverage"] == 0


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, 2 / 3), ({"ulr_least_length": 4}, 1), ({"ulr_tolerance": 1}, 0)],
)
def test_unreliable_region_settings(settings, expected):
    true, estimated = np.ones((2, 30))
    true[2:8] = true[20:23] = estimated[4:10] = 9
    actual = evaluate_residues({"distance": true}, {"distance": estimated}, **settings)["ulr_f1"]
    assert actual == pytest.approx(expected)


def test_z_of_and_z_least_best_select_the_measure_and_the_targets():
    # Of two methods, the better gets a Z-score of 1 on each target. `offset` wins Diff, and `swapped` wins Loss.
    truths = np.array([[0.6, 0.5], [0.3, 0.2]])
    tables = build_score_tables(truths, {"offset": truths + 0.3, "swapped": truths[:, ::-1]})

    def compute_z_sum(**settings):
        return harness.evaluate(tables, **settings).set_index("method")["z_sum"]["offset"]

    assert [compute_z_sum(), compute_z_sum(z_least_best=0.3), compute_z_sum(z_of="loss")] == [1, 2, -1]


def test_significance_is_the_level_of_the_marks():
    # One method wins on each of five targets, so the two-sided p-value is 2 / 2**5.
    truths = np.array([[0.9, 0.1 * index] for index in range(1, 6)])
    tables = build_score_tables(truths, {"right": truths, "wrong": truths[:, ::-1]})
    marks = [harness.evaluate(tables, significance=level)["diff_mark"].tolist() for level in (0.05, 0.1)]
    assert marks == [["best", "tied"], ["best", "behind"]]


def test_predictors_rank_by_orders_the_predictors(cli, dataset):
    harness.run(dataset="folder", path=dataset, methods=[], stage="label")
    table = harness.evaluate("out", "predictors", predictors_rank_by="rmsd_mean")
    assert set(table["ranked_by"]) == {"rmsd_mean"}
    assert table["rmsd_mean"].is_monotonic_increasing
    with pytest.raises(harness.InputError, match="predictors_rank_by"):
        harness.evaluate("out", "predictors", predictors_rank_by="rmsd")
