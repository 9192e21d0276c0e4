"""Converts the `qdistance_plus` weights of format 2, so that they give the estimates and intervals that they did."""

from collections.abc import Mapping
from typing import Any

_POOL_WIDTH_FACTOR = 1.05


def migrate_format_2(weights: Mapping[str, Any]) -> dict[str, Any]:
    """Return one fold's weights in the current format. Current weights are returned unchanged."""
    if "confident_low" in weights["gdt_ts"]:
        return dict(weights)
    return {**weights, **{truth: _migrate_intervals(weights[truth]) for truth in ("gdt_ts", "lddt")}}


def _migrate_intervals(score_weights: Mapping[str, Any]) -> dict[str, Any]:
    """Give confident models neither a bound of their own nor a term in the regression of the width."""
    intervals = score_weights["intervals"]
    return {
        **score_weights,
        "intervals": intervals and {**intervals, "size": [*intervals["size"], 0]},
        "confident_low": None,
        "pool_width_factor": _POOL_WIDTH_FACTOR,
    }
