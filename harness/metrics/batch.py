"""The input of a `Metric`: models aligned to the residues of one reference."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.geometry.drmsd import compute_running_drmsd
from harness.geometry.superposition import ASSEMBLY_SEARCH, THOROUGH_SEARCH, Superpositions, superpose_models
from harness.protein.chemistry import CA, C
from harness.protein.layout import Layout
from harness.protein.ligand import LIGAND_CATEGORY, Ligand
from harness.target.reference.chains import Reference
from harness.target.reference.ligand_poses import LigandPose, score_poses
from harness.target.reference.ligands import BoundLigands
from harness.target.reference.options import DRMSD_ATOMS
from harness.target.reference.pairing import PairedModel


class AlignedCoordinates(NamedTuple):
    """N models along the reference's L residues, under one of their two chain mappings."""

    coordinates: np.ndarray  # (N, L, slots, 3) in Å; NaN for an absent atom
    ids: np.ndarray  # (N, L) the `IdealBackbone.ids` of the models' residues, or -1


@dataclass(frozen=True)
class ModelBatch:
    """N models that share a reference of L residues. Each array is computed on first use, and shared by all metrics."""

    paired: Mapping[str, PairedModel]
    levels: Collection[str]
    requested_scores: Collection[str]
    drmsd_atoms: str = "ca"

    @cached_property
    def names(self) -> list[str]:
        return list(self.paired)

    @cached_property
    def reference(self) -> Reference:
        return next(iter(self.paired.values())).reference

    @property
    def sequence(self) -> str:
        return self.reference.sequence

    @property
    def layout(self) -> Layout:
        """The reference's chains, in the order of the columns at the level `chain`."""
        return self.reference.layout

    @property
    def interfaces(self) -> list[tuple[list[int], list[int]]]:
        """The chain indices of both sides of each interface, in the order of the columns at the level `interface`."""
        return self.reference.chains_of_interfaces if self.layout.is_assembly else []

    @property
    def native(self) -> np.ndarray:
        """(L, slots, 3) in Å, with NaN for an absent atom."""
        return _make_read_only(self.reference.coordinates)

    @property
    def models(self) -> np.ndarray:
        """(N, L, slots, 3) in Å, with NaN for an absent atom, under the chain mapping with the highest QS-global."""
        return _make_read_only(self.by_contacts.coordinates)

    @cached_property
    def by_contacts(self) -> AlignedCoordinates:
        return _stack_models(
            [p.model.get_aligned_atoms(self.reference, p.mappings.by_contacts) for p in self.paired.values()]
        )

    @cached_property
    def by_superposition(self) -> AlignedCoordinates:
        """The models under the chain mapping with the lowest RMSD."""
        if any(paired.superposed_model or not np.array_equal(*paired.mappings) for paired in self.paired.values()):
            return _stack_models([paired.get_superposed_atoms() for paired in self.paired.values()])
        return self.by_contacts

    @cached_property
    def superpositions(self) -> Superpositions:
        search_parameters = ASSEMBLY_SEARCH if self.layout.is_assembly else THOROUGH_SEARCH
        traces = self.by_superposition.coordinates[:, :, CA]
        return superpose_models(self.reference.trace, traces, search_parameters, self.reference.is_nucleic)

    @cached_property
    def running_drmsd(self) -> np.ndarray:
        """(N, L, atoms): the dRMSD in Å of all atoms up to each one."""
        return self.compute_running_drmsd(slice(None), slice(None))

    def compute_running_drmsd(self, model_indices: slice | list[int], residues: slice | np.ndarray) -> np.ndarray:
        """Compute `running_drmsd` for some models, along the reference's `residues` in that order."""
        atoms, native = DRMSD_ATOMS[self.drmsd_atoms], self.reference.coordinates[residues]
        models = self.by_superposition.coordinates[model_indices][:, residues]
        values = compute_running_drmsd(native[:, atoms].reshape(-1, 3), models[:, :, atoms].reshape(len(models), -1, 3))
        if self.drmsd_atoms != "ca":
            # For two CA traces, the backbone's dRMSD would be another score under the same name.
            values[~np.isfinite(models[:, :, C, 0] + native[:, C, 0]).any(axis=1)] = np.nan
        return values.reshape(*models.shape[:2], -1)

    @cached_property
    def bound_ligands(self) -> BoundLigands:
        native_ligands = next(iter(self.paired.values())).native_ligands
        return native_ligands.find_sites(self.reference) if native_ligands else BoundLigands()

    @property
    def ligands(self) -> list[Ligand]:
        """The native's ligands, in the order of the columns at the level `ligand`."""
        return [site.ligand for site in self.bound_ligands.sites]

    @cached_property
    def ligand_poses(self) -> list[list[LigandPose]]:
        """For each model, its pose of each of `ligands`."""
        sites = self.bound_ligands.sites
        return [score_poses(paired, sites) if sites else [] for paired in self.paired.values()]

    def average_ligands(self, values: np.ndarray) -> np.ndarray:
        """Average (N, ligands) `values` to (N,), without ions, additives and glycans. NaN if any value is NaN."""
        mask = [ligand.category == LIGAND_CATEGORY for ligand in self.ligands]
        return values[:, mask].mean(axis=1) if any(mask) else self.fill_undefined("model")

    def get_shape(self, level: str) -> tuple[int, ...]:
        """Return the shape of a score's array at `level`."""
        match level:
            case "model":
                return (len(self.paired),)
            case "chain":
                return len(self.paired), len(self.layout.chains)
            case "interface":
                return len(self.paired), len(self.interfaces)
            case "ligand":
                return len(self.paired), len(self.ligands)
        return len(self.paired), len(self.sequence)

    def fill_undefined(self, level: str) -> np.ndarray:
        """Return an array of NaN with the shape of a score at `level`."""
        return np.full(self.get_shape(level), np.nan)


def _make_read_only(values: np.ndarray) -> np.ndarray:
    """Metrics share the coordinates, so none may change them."""
    view = values.view()
    view.flags.writeable = False
    return view


def _stack_models(models: Sequence[tuple[np.ndarray, np.ndarray]]) -> AlignedCoordinates:
    return AlignedCoordinates(*map(np.array, zip(*models, strict=True)))
