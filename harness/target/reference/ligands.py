"""The native's ligands that are bound to the chains of a reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harness.geometry.binding_sites import POCKET_RADIUS, BindingSite
from harness.io.natives import Native
from harness.protein.chemistry import CA
from harness.protein.ligand import Ligand, compute_distances, select_near_box
from harness.target.reference.chains import Reference

_MIN_CONTACT_SHARE = 1 / 3
"""Of a ligand's contacts with all polymers. With less, it belongs to another copy of the molecule in the crystal."""


@dataclass(frozen=True)
class BoundLigands:
    """The binding sites of one reference."""

    sites: Sequence[BindingSite] = ()
    omitted: Sequence[Ligand] = ()  # the native's ligands that are bound to other chains, or to none


class NativeLigands:
    """Selects a native's ligands for each reference, once."""

    def __init__(self, native: Native) -> None:
        self._native, self._bound_ligands = native, dict[bytes, BoundLigands]()

    def find_sites(self, reference: Reference) -> BoundLigands:
        """Find the ligands that are bound to `reference`, each with its binding site."""
        if not self._native.ligands:
            return BoundLigands()
        if (key := reference.trace.tobytes()) not in self._bound_ligands:
            bound, omitted = self.partition_ligands(reference.coordinates)
            sites = [BindingSite(ligand, reference.types, reference.coordinates) for ligand in bound]
            self._bound_ligands[key] = BoundLigands(sites, omitted)
        return self._bound_ligands[key]

    def partition_ligands(self, coordinates: np.ndarray) -> tuple[list[Ligand], list[Ligand]]:
        """List the ligands that are bound to some of the native's residues, given as (L, slots, 3), and the others."""
        if not self._native.ligands:
            return [], []
        trace = _collect_points(coordinates[np.isfinite(coordinates[:, CA, 0]), CA])
        source = next(
            (
                source
                for source in self._iterate_sources()
                if trace <= _collect_points(np.concatenate([chain.coordinates[:, CA] for chain in source.chains]))
            ),
            self._native,
        )
        all_points = _sort_along_x(np.concatenate([chain.coordinates.reshape(-1, 3) for chain in source.chains]))
        points, bound, omitted = _sort_along_x(coordinates.reshape(-1, 3)), list[Ligand](), list[Ligand]()
        for ligand in source.ligands:
            count = _count_contacts(ligand, points)
            is_bound = count and count >= _MIN_CONTACT_SHARE * _count_contacts(ligand, all_points)
            (bound if is_bound else omitted).append(ligand)
        return bound, omitted

    def _iterate_sources(self) -> Iterator[Native]:
        yield self._native
        yield from map(self._native.select_assembly, self._native.assemblies)


def _collect_points(points: np.ndarray) -> set[tuple[float, ...]]:
    return set(map(tuple, points.tolist()))


def _sort_along_x(points: np.ndarray) -> np.ndarray:
    points = points[np.isfinite(points[:, 0])]
    return points[np.argsort(points[:, 0])]


def _count_contacts(ligand: Ligand, sorted_points: np.ndarray) -> int:
    x_values = ligand.coordinates[:, 0]
    start, stop = np.searchsorted(sorted_points[:, 0], [x_values.min() - POCKET_RADIUS, x_values.max() + POCKET_RADIUS])
    points = sorted_points[start:stop]
    points = points[select_near_box(points, ligand.coordinates, POCKET_RADIUS)]
    return int((compute_distances(ligand.coordinates, points) <= POCKET_RADIUS).sum())
