"""Contacts and connectivity between the chains of a model."""

import numpy as np

from harness.geometry.neighbours import find_neighbours
from harness.protein.chemistry import CA
from harness.protein.layout import Layout
from harness.protein.structure import compute_beta_carbons

CONTACT_DISTANCE = 8.0
"""Å."""


def find_beta_contacts(layout: Layout, model: np.ndarray) -> np.ndarray:
    """Find the pairs of residues of different chains whose CB atoms are in contact.

    `model` is (L, slots, 3) in Å. The result is (2, contacts), with the lower residue index first.
    """
    return _find_contacts(layout, compute_beta_carbons(layout.sequence, model)[:, None])


def find_unbound_chains(layout: Layout, model: np.ndarray) -> np.ndarray:
    """Find the indices of the chains that no contacts link to the largest connected part of the (L, slots, 3) model."""
    residue_counts = np.add.reduceat(np.isfinite(model[:, CA, 0]), layout.starts[:-1], dtype=int)
    is_bound = _select_largest_component(layout, find_beta_contacts(layout, model), residue_counts)
    if not is_bound[residue_counts > 0].all():
        # The slower search over all atoms also finds base pairs, and contacts through long side chains.
        is_bound = _select_largest_component(layout, _find_contacts(layout, model), residue_counts)
    return np.flatnonzero(~is_bound & (residue_counts > 0))


def _find_contacts(layout: Layout, atoms: np.ndarray) -> np.ndarray:
    residues, slots = np.nonzero(np.isfinite(atoms[..., 0]))
    starts, partners, _ = find_neighbours(atoms[residues, slots], layout.chain_of_residue[residues], CONTACT_DISTANCE)
    return np.stack([np.repeat(residues, np.diff(starts).astype(int)), residues[partners]])


def _select_largest_component(layout: Layout, contacts: np.ndarray, residue_counts: np.ndarray) -> np.ndarray:
    """Return a mask of the chains in the connected component with the most residues."""
    is_linked = np.zeros((len(residue_counts), len(residue_counts)), bool)
    is_linked[tuple(layout.chain_of_residue[contacts])] = True
    labels = np.arange(len(residue_counts))
    for first, second in np.argwhere(is_linked):
        labels[labels == labels[second]] = labels[first]
    return labels == np.bincount(labels, residue_counts).argmax()
