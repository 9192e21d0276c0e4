"""The accuracy and stability tables of structure predictors (PRRGNVis, Tables 2 and 3)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from harness.evaluation import statistics
from harness.evaluation.measures import ACCURACY_MEASURES, STABILITY_MEASURES, Measure
from harness.evaluation.per_target import add_families
from harness.evaluation.protocol import Protocol
from harness.evaluation.queries import QueryRunner
from harness.evaluation.summaries import compute_interval


def compute_accuracy_tables(runner: QueryRunner) -> dict[str, pd.DataFrame]:
    """Compute the tables `accuracy` and `stability`. The result is empty if there are no predicted chains."""
    chains = runner.fetch_frame("select_predicted_chains('models', 'labels', 'geometry', 'targets')")
    protocol = runner.protocol
    if chains["is_native"].all():
        return {}
    chains["family"] = add_families(runner, chains[["target"]].copy())["family"]
    predicted_chains = chains[~chains["is_native"]]
    return {
        "accuracy": _build_table(predicted_chains, ACCURACY_MEASURES, "gdt_mean", protocol),
        "stability": _build_table(chains, STABILITY_MEASURES, "favoured", protocol),
    }


def _build_table(
    chains: pd.DataFrame, measures: Mapping[str, Measure], sort_by: str, protocol: Protocol
) -> pd.DataFrame:
    """Build a row for each predictor over all chains, and one for each predictor and class."""
    rows = []
    classes = [(name, class_chains) for name, class_chains in chains.groupby("class")]
    for class_name, class_chains in [("all", chains), *classes]:
        target_count = class_chains["target"].nunique()
        for predictor, predictor_chains in class_chains.groupby("predictor"):
            values = predictor_chains[list(measures)].to_numpy(float, na_value=np.nan)
            means = statistics.compute_weighted_means(np.ones((1, len(predictor_chains))), values)[0]
            row = {
                "predictor": predictor,
                "class": class_name,
                "chains": len(predictor_chains),
                **dict(zip(measures, means, strict=True)),
            }
            row["coverage"] = len(predictor_chains) / target_count
            families = statistics.index_families(predictor_chains["family"])
            replicates = _resample_means(values, families, protocol)
            for index, (name, measure) in enumerate(measures.items()):
                interval = compute_interval(measure, values[:, [index]], families, replicates[:, [index]])
                row[f"{name}_low"], row[f"{name}_high"] = interval[:, 0]
            rows.append(row)
    table = pd.DataFrame(rows).round(9)
    # A predictor of a few easy targets must not rank first, so those with a low coverage sort last.
    table = table.iloc[np.lexsort((-table[sort_by], table["coverage"] < protocol.target_share))]
    return table.sort_values("class", key=lambda names: names.replace("all", ""), kind="stable", ignore_index=True)


def _resample_means(values: np.ndarray, families: np.ndarray, protocol: Protocol) -> np.ndarray:
    batches = statistics.iterate_bootstrap_counts(families, protocol.resamples, protocol.seed)
    return np.concatenate([statistics.compute_weighted_means(counts, values) for counts in batches])[1:]
