"""The declarations of a run's true scores and measures, from the provenance that accompanies its tables."""

from collections.abc import Mapping
from typing import Any

from harness.evaluation.measures import MEASURES, Measure, build_measures
from harness.metrics.base import Score
from harness.store.scores import decode_scores


def get_scores(provenance: Mapping[str, Any]) -> dict[str, Score]:
    """Return the built-in and custom scores by name."""
    return decode_scores(provenance.get("custom_scores", ()))


def get_measures(provenance: Mapping[str, Any]) -> Mapping[str, Measure]:
    """Return every measure that the run's tables can have, by column name."""
    return build_measures(get_scores(provenance).values()) if "custom_scores" in provenance else MEASURES
