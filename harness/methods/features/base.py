"""The base class of feature groups, and helpers for computing features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from harness.parallel import run_in_parallel
from harness.protein.pool import Pool


class FeatureGroup(ABC):
    """Base class of feature groups. Name a dataclass subclass in a method's `features`.

    The subclass's fields are its cache key.
    """

    needs: frozenset[str] = frozenset({"distogram", "references", "profile", "confidence"})
    """The optional parts of a `Pool` that it reads."""
    assemblies: bool = False
    """Whether it can describe a target of several chains, or a nucleic acid."""
    retry_failures: bool = True
    """Whether its failures may be transient, such as a timeout, so that the next run retries them."""

    @abstractmethod
    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        """Compute each feature as (N,), or (N, L) if it is per residue. An undefined feature is NaN or omitted."""

    def get_fitted_settings(self) -> dict[str, Any]:
        """Return the settings that change the meaning of the features. Weights are valid only for equal values."""
        scalar_types = str | int | float | None
        return {
            name: value
            for name, value in vars(self).items()
            if not name.startswith("_") and isinstance(value, scalar_types)
        }


class Features(dict[str, np.ndarray]):
    """A result of `compute` that also has a failure message per failed model, to report to the user."""

    def __init__(self, features: Mapping[str, np.ndarray], failures: Mapping[str, str]) -> None:
        super().__init__(features)
        self.failures = dict(failures)


def compute_model_features(
    pool: Pool, compute: Callable[[np.ndarray], Mapping[str, Any]], label: str
) -> dict[str, np.ndarray]:
    """Call `compute` on each (L, 14, 3) model in parallel, and stack the results. An omitted feature is NaN."""
    results: dict[int, Mapping[str, Any]] = {}

    def process_chunk(start: int, stop: int) -> None:
        results.update({index: compute(pool.coordinates[index]) for index in range(start, stop)})

    run_in_parallel(process_chunk, len(pool.names), 4, label)
    features: dict[str, np.ndarray] = {}
    for index, values in sorted(results.items()):
        for feature, value in values.items():
            if feature not in features:
                features[feature] = np.full((len(pool.names), *np.shape(value)), np.nan)
            features[feature][index] = value
    present = pool.present
    return {
        name: np.where(present, values, np.nan) if values.ndim == 2 else values for name, values in features.items()
    }


def compute_moving_average(values: np.ndarray, radius: int) -> np.ndarray:
    """Average the defined values within `radius` along the last axis; NaN where the central value is undefined."""
    is_defined = np.isfinite(values)

    def sum_windows(series: np.ndarray) -> np.ndarray:
        padded = np.zeros((*series.shape[:-1], series.shape[-1] + 2 * radius + 1), np.result_type(series, np.float32))
        padded[..., radius + 1 : radius + 1 + series.shape[-1]] = series
        sums = padded.cumsum(axis=-1)
        return sums[..., 2 * radius + 1 :] - sums[..., : -2 * radius - 1]

    return sum_windows(np.where(is_defined, values, 0)) / np.where(is_defined, sum_windows(is_defined), np.nan)
