"""The residues of a model that lie at an interface, as CASP's QA assessment defines them."""

import numpy as np

from harness.geometry.binding import find_beta_contacts
from harness.protein.layout import Layout


def find_interface_residues(layout: Layout, models: np.ndarray) -> np.ndarray:
    """Compute an (N, L) mask of the residues of (N, L, slots, 3) `models` with CB within 8 Å of another chain's CB."""
    mask = np.zeros(models.shape[:2], bool)
    for row, model in zip(mask, models, strict=True):
        row[find_beta_contacts(layout, model)] = True
    return mask
