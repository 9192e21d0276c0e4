"""One method's measures on each target, from its score of each model. They need sorting, which is slow in SQL."""

import numpy as np

from harness.evaluation.protocol import Protocol
from harness.evaluation.ranks import Groups


def fill_missing_scores(scores: np.ndarray, target_ids: np.ndarray) -> np.ndarray:
    """Replace each NaN in the (models,) `scores` with the mean over its target, or else over all targets."""
    is_predicted = np.isfinite(scores)
    predicted_scores, targets = scores[is_predicted], Groups(target_ids[is_predicted])
    (overall_mean,) = _compute_exact_means(Groups(np.zeros(len(predicted_scores), int)), predicted_scores)
    means = np.full(target_ids[-1] + 1, overall_mean)
    means[targets.ids] = _compute_exact_means(targets, predicted_scores)
    return np.where(is_predicted, scores, means[target_ids])


def measure_top_models(targets: Groups, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Compute the (targets,) true score of the top model from (models,) arrays. Tied top models count by their mean."""
    is_top = scores == targets.expand_values(targets.reduce_values(np.maximum, scores))
    return _compute_exact_means(Groups(targets.row_ids[is_top]), truth[is_top])


def measure_agreement(
    targets: Groups, scores: np.ndarray, truth: np.ndarray, is_positive: np.ndarray, protocol: Protocol
) -> dict[str, np.ndarray]:
    """Compute the (targets,) Loss, correlations and AUC from (models,) arrays. `truth` ascends within each target."""
    order = targets.sort_rows(scores)
    score_lower_counts, score_ranks = targets.rank_sorted(scores[order])
    truth_lower_counts, truth_ranks = targets.rank_sorted(truth)
    positive_counts = targets.compute_sums(is_positive)
    with np.errstate(all="ignore"):
        correlations = {
            "pearson": targets.compute_pearson(scores, truth),
            "spearman": targets.compute_pearson(score_ranks, truth_ranks[order]),
            "kendall": targets.compute_kendall(score_lower_counts, truth_lower_counts[order]),
        }
        ordered_pairs = targets.compute_sums(score_ranks * is_positive[order])
        ordered_pairs -= positive_counts * (positive_counts + 1) / 2
        auc = ordered_pairs / (positive_counts * (targets.sizes - positive_counts))
    # As in the macro `correlation`: 0 where only the truth varies, except under `missing=common`.
    score_varies, truth_varies = (
        targets.compute_sums(counts) > 0 for counts in (score_lower_counts, truth_lower_counts)
    )
    for values in correlations.values():
        values[~score_varies] = np.nan if protocol.missing == "common" else 0
        values[~truth_varies | np.isinf(values)] = np.nan
    return {
        "models": targets.sizes,
        "loss": 100 * targets.compute_means(np.abs(scores - truth)),
        **correlations,
        "auc": np.fmax(auc, protocol.auc_floor) if protocol.auc_floor > 0 else auc,
    }


def _compute_exact_means(groups: Groups, values: np.ndarray) -> np.ndarray:
    """Compute means as the macro `exact_mean` does, so that the mean of equal values ties with them."""
    means = groups.compute_means(values)
    with np.errstate(over="ignore"):
        rounded_means = means.round(12)
    bounds = (groups.reduce_values(operation, values) for operation in (np.minimum, np.maximum))
    return np.where(np.isfinite(rounded_means), rounded_means, means).clip(*bounds)
