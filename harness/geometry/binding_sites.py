"""The scores of one ligand pose at one binding site, as OpenStructure defines them."""

from functools import cached_property

import numpy as np

from harness.geometry.lddt import LddtReference
from harness.geometry.lddt_kernels import TOLERANCES
from harness.geometry.ligand_graphs import AtomMappings
from harness.geometry.rigid_motion import fit_rigid_motion
from harness.protein.chemistry import ATOM_NAMES, CA, SWAPPED_SLOT, C, N, decode_sequence, is_nucleotide
from harness.protein.ligand import Ligand, compute_distances, select_near_box

POCKET_RADIUS, CONTACT_RADIUS = 4.0, 6.0
_MIN_TRACE_RESIDUES = 3
_NUCLEOTIDE_BACKBONE = [ATOM_NAMES["n"].index(name) for name in ("O5'", "C5'", "C4'", "C3'", "O3'")]


class BindingSite:
    """A native ligand with the R residues within 6 Å of it. The pocket is those within 4 Å."""

    def __init__(self, ligand: Ligand, types: np.ndarray, coordinates: np.ndarray) -> None:
        """`types` is (L,) and `coordinates` is (L, slots, 3) in Å, for all of the native's residues."""
        self.ligand = ligand
        residues, slots = np.nonzero(select_near_box(coordinates, ligand.coordinates, CONTACT_RADIUS))
        distances = compute_distances(ligand.coordinates, coordinates[residues, slots])
        # The contacts are sorted by ligand atom, and then by residue.
        self._ligand_atoms, site_atoms = np.nonzero(distances <= CONTACT_RADIUS)
        self._distances, self._slots = distances[self._ligand_atoms, site_atoms], slots[site_atoms]
        self.residues, self.contact_residues = np.unique(residues[site_atoms], return_inverse=True)
        self.types, self.coordinates = types[self.residues], coordinates[self.residues]
        self.is_pocket = np.isin(np.arange(len(self.residues)), self.contact_residues[self._distances <= POCKET_RADIUS])

    def superpose_pocket(self, model_site: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Fit the pocket of a model's (R, slots, 3) residues on the native's: CA atoms, or backbone if under three.

        Returns the rotation and translation, or None if the model lacks the pocket.
        """
        mask = np.isfinite(model_site[..., 0] + self.coordinates[..., 0]) & self.is_pocket[:, None]
        slots = np.arange(mask.shape[1])
        if mask[:, CA].sum() >= _MIN_TRACE_RESIDUES:
            mask &= slots == CA
        else:
            is_nucleic = is_nucleotide(self.types)[:, None]
            mask &= np.where(is_nucleic, np.isin(slots, _NUCLEOTIDE_BACKBONE), np.isin(slots, (N, CA, C)))
        return fit_rigid_motion(self.coordinates[mask], model_site[mask]) if mask.sum() >= 3 else None

    def compute_rmsd(self, points: np.ndarray, mappings: AtomMappings) -> tuple[float, bool]:
        """Compute the lowest RMSD in Å over `mappings`, for a model ligand's (m, 3) `points` in the native's frame.

        Also returns whether it is only an upper bound, because the search over the mappings stopped early.
        """
        costs = compute_distances(self.ligand.coordinates, points) ** 2
        candidates = mappings.list_candidates(costs)
        is_upper_bound = candidates is mappings.enumerated and not mappings.is_exhaustive
        return float(np.sqrt(costs[np.arange(len(costs)), candidates].mean(axis=1).min())), is_upper_bound

    def compute_lddt_pli(self, model_site: np.ndarray, points: np.ndarray, mappings: AtomMappings) -> float:
        """Compute the highest lDDT of the native's ligand-polymer contacts over `mappings`.

        `model_site` is (R, slots, 3) and `points` is (m, 3), both in the model's frame.
        """
        if not select_near_box(model_site, points, CONTACT_RADIUS + max(TOLERANCES)).any():
            return 0.0
        residues, slots = self.contact_residues, self._slots
        starts = np.flatnonzero(np.diff(self._ligand_atoms * len(self.residues) + residues, prepend=-1))
        group_atoms, group_residues = self._ligand_atoms[starts], residues[starts]
        distances = compute_distances(model_site.reshape(-1, 3), points).reshape(*model_site.shape[:2], -1)
        # (naming of equivalent atoms, native ligand atom and residue, model ligand atom)
        passed = np.empty((2, len(starts), len(points)), np.float32)
        for counts, naming in zip(passed, (slots, SWAPPED_SLOT[self.types[residues], slots]), strict=True):
            errors = np.abs(distances[residues, naming] - self._distances[:, None])
            counts[:] = np.add.reduceat(
                sum((errors <= limit).view(np.uint8) for limit in TOLERANCES), starts, dtype=int
            )
        costs = np.zeros((len(self.ligand.elements), len(points)))
        np.subtract.at(costs, group_atoms, passed.max(axis=0))
        by_group = passed[:, np.arange(len(starts)), mappings.list_candidates(costs)[:, group_atoms]]
        by_residue = by_group @ np.equal.outer(group_residues, np.arange(len(self.residues))).astype(np.float32)
        return float(by_residue.max(axis=0).sum(axis=1).max()) / (len(TOLERANCES) * len(slots))

    def compute_lddt_lp(self, model_site: np.ndarray) -> float:
        """Compute the all-atom lDDT within the pocket, for a model's (R, slots, 3) residues."""
        return self._pocket_lddt.compute_global_score(model_site[self.is_pocket])

    @cached_property
    def _pocket_lddt(self) -> LddtReference:
        return LddtReference(decode_sequence(self.types[self.is_pocket]), self.coordinates[self.is_pocket])
