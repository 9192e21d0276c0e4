"""Predicted distances between CB atoms (CA for glycine)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

CONTACT_THRESHOLD = 8.0
MAX_PREDICTED_DISTANCE = 20.0
STANDARD_EDGES = np.linspace(2, MAX_PREDICTED_DISTANCE, 37)
"""trRosetta's bins, 0.5 Å wide."""
_CONTACT_EDGES = np.array([0, CONTACT_THRESHOLD])


@dataclass(frozen=True)
class Distogram:
    """Distance distributions. Bin k is from `edges[k]` to `edges[k + 1]`; the last bin has all larger distances."""

    probabilities: np.ndarray  # (L, L, B) float32, symmetric
    edges: np.ndarray  # (B,) Å
    orientations: Mapping[str, np.ndarray] = field(default_factory=dict)  # trRosetta's omega, theta and phi

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def has_distances(self) -> bool:
        """False for a prediction of contacts only."""
        return len(self.edges) > 2

    @property
    def centres(self) -> np.ndarray:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def _compute_fractions_below(self, distance: float) -> np.ndarray:
        return ((distance - self.edges[:-1]) / np.diff(self.edges)).clip(0, 1).astype(np.float32)

    def compute_probability_below(self, distance: float) -> np.ndarray:
        """Compute the (L, L) probability of a distance below `distance` (Å). A partial bin counts in proportion."""
        return self.probabilities @ np.append(self._compute_fractions_below(distance), np.float32(0))

    @cached_property
    def mean(self) -> np.ndarray:
        """(L, L) expected distance given that it is under 20 Å; infinite where it more likely is not."""
        near_probability = self.compute_probability_below(MAX_PREDICTED_DISTANCE)
        total = self.probabilities @ np.append(
            self._compute_fractions_below(MAX_PREDICTED_DISTANCE) * self.centres, 0
        ).astype(np.float32)
        return np.where(near_probability > 0.5, total / np.maximum(near_probability, 0.5), np.inf)

    @cached_property
    def mode(self) -> np.ndarray:
        """(L, L) centre of the most probable bin; infinite where that is above 20 Å."""
        centres = np.append(np.where(self.centres <= MAX_PREDICTED_DISTANCE, self.centres, np.inf), np.inf)
        return centres.astype(np.float32)[self.probabilities.argmax(axis=2)]

    @classmethod
    def from_distances(cls, distances: np.ndarray, max_distance: float = MAX_PREDICTED_DISTANCE) -> Distogram:
        """Convert (L, L) distances in Å. Each is split between the two nearest bins, so that `mean` reproduces it.

        >>> round(float(Distogram.from_distances(np.array([[0, 6.1], [6.1, 0]])).mean[0, 1]), 4)
        6.1
        """
        edges = STANDARD_EDGES[: np.searchsorted(STANDARD_EDGES, max_distance, "right")]
        is_near, bin_count = distances < edges[-1], len(edges) - 1
        position = ((np.where(is_near, distances, 0) - edges[0]) / 0.5 - 0.5).clip(0, bin_count - 1)
        lower_bin = np.minimum(position.astype(int), bin_count - 2)
        probabilities = np.zeros((*distances.shape, bin_count + 1), np.float32)
        for offset, fraction in enumerate((lower_bin + 1 - position, position - lower_bin)):
            np.put_along_axis(probabilities, (lower_bin + offset)[..., None], (fraction * is_near)[..., None], axis=2)
        probabilities[..., -1] = ~is_near
        return cls(probabilities, edges)

    @classmethod
    def from_contacts(cls, contacts: np.ndarray) -> Distogram:
        """Convert (L, L) contact probabilities to a distogram with two bins."""
        return cls(np.stack([contacts, 1 - contacts], axis=2).astype(np.float32), _CONTACT_EDGES)
