"""The tables of estimated DockQ, on simulated estimates."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness.evaluation.dockq_accuracy import compute_dockq_tables
from harness.report.figures import draw_figures


def simulate_rows(copy_count=1):
    random = np.random.default_rng(0)
    dockq = random.uniform(size=60)
    estimate = (dockq + random.normal(0, 0.2, 60)).clip(0, 1)
    rows = pd.DataFrame({"target": [f"t{index:02}" for index in range(60)], "dockq": dockq, "dockq_estimate": estimate})
    rows = rows.assign(p_acceptable=estimate, dockq_low=estimate - 0.3, dockq_high=estimate + 0.3)
    rows["iptm"] = np.where(np.arange(60) < 40, (dockq + random.normal(0, 0.4, 60)).round(1), np.nan)
    return pd.concat([rows.assign(model=f"m{index}") for index in range(copy_count)])


def compute_tables(rows):
    with duckdb.connect() as database:
        database.register("rows", rows)
        database.execute("""
            create view labels as select target, model, dockq from rows;
            create view models as select target, model, 'p' as predictor, iptm, null::double as ranking_score,
                null::double as ipsae, null::double as pdockq from rows;
            create view targets as select distinct target, null::text as split from rows;
            create table target_facts (target text, family text);
            create view dockq_estimates as select 'mine' as method, null as interface, * exclude (dockq, iptm) from rows
        """)
        return compute_dockq_tables(database, 400, 0)


def test_measures_equal_a_direct_computation():
    rows = simulate_rows()
    tables, is_acceptable = compute_tables(rows), rows["dockq"] >= 0.23
    method, baseline = tables["dockq_accuracy"].to_dict("records")
    errors = (rows["dockq"] - rows["dockq_estimate"]).abs()
    assert method["auc"] == pytest.approx(roc_auc_score(is_acceptable, rows["p_acceptable"]))
    assert (method["mean_error"], method["covered"]) == pytest.approx((errors.mean(), (errors <= 0.3).mean()))
    assert method["mean_error_high"] - method["mean_error_low"] == pytest.approx(4 * errors.sem(), rel=0.15)
    iptm_auc, method_auc = (roc_auc_score(is_acceptable[:40], rows[name][:40]) for name in ("iptm", "p_acceptable"))
    assert (baseline["auc"], baseline["auc_difference"]) == pytest.approx((iptm_auc, iptm_auc - method_auc))
    lowest_bin = tables["dockq_calibration"].iloc[0]
    assert lowest_bin["acceptable"] == pytest.approx(is_acceptable[rows["p_acceptable"] < 0.2].mean())
    assert b"mine: p" in draw_figures(tables, {})["dockq_calibration.svg"]


def test_copies_of_a_model_do_not_narrow_the_intervals():
    one, five = (compute_tables(simulate_rows(count))["dockq_accuracy"] for count in (1, 5))
    columns = ["auc_low", "auc_high", "mean_error_low", "mean_error_high"]
    np.testing.assert_allclose(five[columns], one[columns], atol=1e-6)


def test_a_few_targets_give_no_table():
    assert compute_tables(simulate_rows()[:9]) == {}
