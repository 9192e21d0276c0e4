"""Accuracy and calibration of estimated DockQ distributions, pooled over targets, beside the predictors' confidence."""

from collections.abc import Iterator
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from harness.evaluation import statistics
from harness.protein.interface_estimates import ACCEPTABLE_DOCKQ

MIN_TARGET_COUNT = 10
_BASELINES = ("iptm", "ranking_score", "ipsae", "pdockq")
_MAX_SCORE_BINS, _CALIBRATION_BIN_COUNT = 1000, 5
_QUERY = f"""
    select coalesce(split, '') as source, coalesce(predictor, '') as predictor, method, target, family, dockq,
        dockq_estimate, dockq_low, dockq_high, p_acceptable, {", ".join(_BASELINES)}
    from dockq_estimates join labels using (target, model) join models using (target, model)
        left join (select target, any_value(split) as split from targets group by all) using (target)
        left join (select target, any_value(family) as family from target_facts group by all) using (target)
    where interface is null and isfinite(dockq) and isfinite(p_acceptable)
    order by method, target, model
"""


def compute_dockq_tables(
    database: duckdb.DuckDBPyConnection, resample_count: int, seed: int
) -> dict[str, pd.DataFrame]:
    """Compute `dockq_accuracy` and `dockq_calibration`, for each predictor with `MIN_TARGET_COUNT` labelled targets."""
    estimates = database.execute(_QUERY).df()
    estimates["is_acceptable"] = estimates["dockq"] >= ACCEPTABLE_DOCKQ
    accuracy, calibration = [], []
    for (source, predictor, method), rows in estimates.groupby(["source", "predictor", "method"]):
        if rows["target"].nunique() >= MIN_TARGET_COUNT:
            keys = {"source": source, "predictor": predictor, "method": method}
            bootstrap = _Bootstrap(rows, resample_count, seed)
            accuracy += [keys | row for row in _iter_accuracy_rows(rows, bootstrap)]
            calibration += [keys | row for row in _iter_calibration_rows(rows, bootstrap)]
    tables = {"dockq_accuracy": accuracy, "dockq_calibration": calibration}
    return {name: pd.DataFrame(rows).round(9) for name, rows in tables.items() if rows}


class _Bootstrap:
    """Resamples the families of `rows`. Each statistic is (1 + resamples,), with the observed value first."""

    def __init__(self, rows: pd.DataFrame, resample_count: int, seed: int) -> None:
        target_families = statistics.index_families(rows.drop_duplicates("target")["family"])
        self.families = target_families[pd.factorize(rows["target"])[0]]
        self._family_count = int(self.families.max()) + 1
        batches = statistics.iterate_bootstrap_counts(np.arange(self._family_count), resample_count, seed)
        self._counts = np.concatenate(list(batches))

    def compute_means(self, values: pd.Series) -> np.ndarray:
        """Compute the mean of the rows' `values`."""
        totals = self._counts @ np.bincount(self.families, values.to_numpy(float))
        return totals / (self._counts @ np.bincount(self.families))

    def compute_aucs(self, scores: pd.Series, is_positive: pd.Series) -> np.ndarray:
        """Compute the area under the ROC curve of the rows whose score is defined."""
        mask = scores.notna().to_numpy()
        values, bins = np.unique(scores[mask], return_inverse=True)
        bin_count = min(len(values), _MAX_SCORE_BINS)
        histogram = np.zeros((self._family_count, 2, bin_count))
        cells = self.families[mask], 1 - is_positive[mask].to_numpy(int), bins * bin_count // len(values)
        np.add.at(histogram, cells, 1)
        return statistics.compute_pooled_areas(self._counts, histogram)[0]

    def summarise_replicates(self, name: str, replicates: np.ndarray) -> dict[str, float]:
        """Return the observed value and its confidence interval, as the columns of the measure `name`."""
        low, high = statistics.compute_percentile_interval(replicates[1:, None], np.array([self._family_count]))[:, 0]
        return {name: replicates[0], f"{name}_low": low, f"{name}_high": high}


def _summarise_proportion(name: str, outcomes: pd.Series, families: np.ndarray) -> dict[str, float]:
    low, high = statistics.compute_proportion_interval(outcomes.to_numpy(float)[:, None], families)[:, 0]
    return {name: outcomes.mean(), f"{name}_low": low, f"{name}_high": high}


def _iter_accuracy_rows(rows: pd.DataFrame, bootstrap: _Bootstrap) -> Iterator[dict[str, Any]]:
    """Yield the method's row, and one for each baseline with its paired difference from the method."""
    for score in ("p_acceptable", *_BASELINES):
        is_defined = rows[score].notna()
        if not is_defined.any():
            continue
        aucs = bootstrap.compute_aucs(rows[score], rows["is_acceptable"])
        row = {"score": score, "targets": rows["target"][is_defined].nunique(), "models": is_defined.sum()}
        row |= bootstrap.summarise_replicates("auc", aucs)
        if score in _BASELINES:
            method_aucs = bootstrap.compute_aucs(rows["p_acceptable"].where(is_defined), rows["is_acceptable"])
            yield row | bootstrap.summarise_replicates("auc_difference", aucs - method_aucs)
            continue
        errors, widths = (rows["dockq_estimate"] - rows["dockq"]).abs(), rows["dockq_high"] - rows["dockq_low"]
        is_covered = rows["dockq"].between(rows["dockq_low"], rows["dockq_high"])
        yield (
            row
            | bootstrap.summarise_replicates("mean_error", bootstrap.compute_means(errors))
            | _summarise_proportion("covered", is_covered, bootstrap.families)
            | bootstrap.summarise_replicates("mean_width", bootstrap.compute_means(widths))
        )


def _iter_calibration_rows(rows: pd.DataFrame, bootstrap: _Bootstrap) -> Iterator[dict[str, Any]]:
    """Yield the fraction of acceptable models in each bin of `p_acceptable`."""
    bins = (rows["p_acceptable"].to_numpy() * _CALIBRATION_BIN_COUNT).astype(int).clip(0, _CALIBRATION_BIN_COUNT - 1)
    for index in np.unique(bins):
        selected = rows[bins == index]
        yield {
            "probability_from": index / _CALIBRATION_BIN_COUNT,
            "models": len(selected),
            "mean_probability": selected["p_acceptable"].mean(),
        } | _summarise_proportion("acceptable", selected["is_acceptable"], bootstrap.families[bins == index])
