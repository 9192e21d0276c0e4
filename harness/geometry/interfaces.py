"""Interface scores.

QS is from Bertoni et al. (2017), DockQ from Basu and Wallner (2016), and ICS and IPS from Lafita et al. (2018).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from harness.geometry import contacts
from harness.geometry.contacts import (
    ATOM_CONTACT_CUTOFF,
    POSITION_BITS,
    ChainContacts,
    compute_interface_sums,
    decode_first_positions,
)
from harness.geometry.rotation import POSE_SIZE
from harness.geometry.superposition import fill_distances, fit_least_squares
from harness.kernels import helper, kernel
from harness.parallel import run_in_parallel
from harness.protein.chemistry import CA, IS_BACKBONE, encode_sequence
from harness.protein.interface_estimates import ACCEPTABLE_DOCKQ
from harness.protein.structure import ExtraAtom

INTERFACE_CUTOFF = 10.0
"""iRMSD uses the native's residues within this distance in Å of the other side."""
DOCKQ_CLASSES = {"incorrect": 0, "acceptable": ACCEPTABLE_DOCKQ, "medium": 0.49, "high": 0.8}
Columns = dict[str, np.ndarray]

# Indices of the sums for each interface of a model. They follow those of `contacts`.
_WEIGHT, _CONTACT_COUNT, _PATCH_SIZE, _SHARED_PATCH_SIZE, _FNAT_CONTACTS, _IRMSD, _LRMSD, _SUM_COUNT = range(
    contacts.SUM_COUNT, contacts.SUM_COUNT + 8
)


class MappedModel(NamedTuple):
    """A model's contacts, with its chain mapping to the native."""

    contacts: ChainContacts  # including those of residues that the native lacks
    dockq_contacts: ChainContacts  # the same object, unless DockQ counts more atoms
    mapping: np.ndarray
    truncated_points: np.ndarray  # (atoms, 3): the model's coordinates of the atoms of the native's truncated residues
    substitutions: tuple[int, ...]  # the native's residues that DockQ treats as missing from the model


def classify_dockq(dockq: np.ndarray) -> np.ndarray:
    """Classify each DockQ value by `DOCKQ_CLASSES`.

    >>> classify_dockq(np.array([0.1, 0.23, 0.9])).tolist()
    ['incorrect', 'acceptable', 'high']
    """
    return np.array(list(DOCKQ_CLASSES))[np.searchsorted(list(DOCKQ_CLASSES.values())[1:], dockq, "right")]


def compute_dockq(fnat: np.ndarray, irmsd: np.ndarray, lrmsd: np.ndarray) -> np.ndarray:
    """Combine fnat with the RMSDs in Å. The result is 0 where one of them is undefined."""
    return np.nan_to_num((fnat + (1 / (1 + (irmsd / 1.5) ** 2) + 1 / (1 + (lrmsd / 8.5) ** 2))) / 3)


def compute_qs_best(sums: np.ndarray) -> np.ndarray:
    """Compute QS-best from (..., SUM_COUNT) `sums`. NaN if the shared residues have no contact in either structure."""
    return _divide_or_nan(
        sums[..., contacts.AGREEMENT], sums[..., contacts.SHARED_WEIGHT] + sums[..., contacts.UNSHARED_WEIGHT]
    )


def _divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _group_residues(residues: np.ndarray, groups: np.ndarray, group_count: int) -> list[np.ndarray]:
    """Split `residues` by their `groups`, keeping those from 0 up to `group_count`."""
    order = np.argsort(groups, kind="stable")
    return np.split(residues[order], np.searchsorted(groups[order], np.arange(group_count + 1)))[1:-1]


class Interfaces:
    """A native's interfaces, precomputed to score any number of models.

    An interface is a pair of sides in contact. Each chain is a separate side, unless `partners` assigns the chains to
    side 0, side 1, or -1 for neither.
    """

    def __init__(
        self,
        sequence: str,
        native: np.ndarray,
        native_contacts: ChainContacts,
        dockq_contacts: ChainContacts,
        partners: np.ndarray | None,
        ranks: np.ndarray,
        truncated_atoms: Sequence[ExtraAtom],
    ) -> None:
        """`dockq_contacts` is for DockQ and needs the cutoff `INTERFACE_CUTOFF`; `native_contacts` is for the others.

        `ranks` has each chain's index in the native's file.
        """
        self._dockq_contacts = dockq_contacts
        self._native_contacts = native_contacts
        self._has_partners = partners is not None
        chains = np.arange(len(native_contacts.entities))
        self.sides = chains if partners is None else partners
        self._side_ranks = ranks if partners is None else chains
        self.is_between_sides = (np.minimum.outer(self.sides, self.sides) >= 0) & (self.sides[:, None] != self.sides)
        first, second = np.divmod(np.repeat(np.arange(len(chains) ** 2), np.diff(dockq_contacts.offsets)), len(chains))
        atom_distances, is_counted = dockq_contacts.distances[:, 2], self.is_between_sides[first, second]
        side_pairs = np.sort([self.sides[first], self.sides[second]], axis=0)[
            :, is_counted & (atom_distances <= ATOM_CONTACT_CUTOFF)
        ]
        self.pairs = np.unique(side_pairs, axis=1).T
        # Contacts are summed in one row per interface, and one more for all other contacts. The last row and column of
        # this lookup table are for a model's unmapped chains.
        self._interface_of_sides = np.full((len(chains) + 1,) * 2, len(self.pairs))
        self._interface_of_sides[*self.pairs.T] = self._interface_of_sides[*self.pairs.T[::-1]] = np.arange(
            len(self.pairs)
        )
        self.interface_of_chains = np.where(
            self.is_between_sides, self._interface_of_sides[np.ix_(self.sides, self.sides)], -1
        )

        self._sums = np.zeros((len(self.pairs) + 2, _SUM_COUNT))
        self._patches = _add_contacts(native_contacts, chains, self.sides, self._interface_of_sides, self._sums)
        is_contact = is_counted & (atom_distances <= ATOM_CONTACT_CUTOFF) & (first < second)
        self.contacts = np.bincount(self.interface_of_chains[first, second][is_contact], minlength=len(self.pairs))
        """The number of residue pairs in contact in each interface, by DockQ's definition."""
        self._points = np.vstack(
            [native.reshape(-1, 3), *(atom.position for atom in truncated_atoms)], dtype=np.float32
        )
        self._contact_residues = native_contacts.starts[first] + decode_first_positions(dockq_contacts.keys)
        self._partner_residues = native_contacts.starts[second] + dockq_contacts.keys % (1 << POSITION_BITS)
        is_near = is_counted & (atom_distances <= INTERFACE_CUTOFF)
        near_residues = _group_residues(
            self._contact_residues[is_near], self.interface_of_chains[first, second][is_near], len(self.pairs)
        )
        self._atoms, self._atom_starts = self._list_backbones(sequence, native, near_residues, truncated_atoms)

    def _list_backbones(
        self, sequence: str, native: np.ndarray, near_residues: list[np.ndarray], truncated_atoms: Sequence[ExtraAtom]
    ) -> tuple[np.ndarray, np.ndarray]:
        """List three groups of backbone atoms per interface: the interface's, the larger side's and the smaller's.

        Of two sides of equal length the second counts as the larger, as in DockQ. `near_residues` has each interface's
        residues that are near its other side. Returns indices into `_points`, and the start of each group.
        """
        is_backbone = IS_BACKBONE[encode_sequence(sequence), : native.shape[1]] & np.isfinite(native[..., 0])
        atoms = np.where(is_backbone, np.arange(is_backbone.size).reshape(is_backbone.shape), -1)
        side_of_residue = np.repeat(self.sides, np.diff(self._native_contacts.starts))
        present = np.flatnonzero(np.isfinite(native[:, CA, 0]))
        side_residues = _group_residues(present, side_of_residue[present], len(self.sides))
        # By side, then by residue: indices into `_points`.
        truncated: list[dict[tuple[int, int], list[int]]] = [{} for _ in self.sides]
        for index, atom in enumerate(truncated_atoms, start=is_backbone.size):
            key = atom.residue_index, atom.residue_offset
            truncated[side_of_residue[atom.residue_index]].setdefault(key, []).append(index)

        def list_atoms(residues: np.ndarray, truncated_residues: Iterable[list[int]]) -> np.ndarray:
            return np.concatenate([atoms[residues][atoms[residues] >= 0], *truncated_residues])

        def is_near(indices: list[int], side: int) -> bool:
            distances = np.linalg.norm(native[side_residues[side], :, None] - self._points[indices], axis=-1)
            return bool((distances <= INTERFACE_CUTOFF).any())

        atom_groups = []
        for pair, residues in zip(self.pairs, near_residues, strict=True):
            near_truncated = [
                indices
                for side, other_side in (pair, pair[::-1])
                for indices in truncated[side].values()
                if is_near(indices, other_side)
            ]
            atom_groups.append(list_atoms(np.unique(residues), near_truncated))
            sizes = {side: (len(side_residues[side]) + len(truncated[side]), self._side_ranks[side]) for side in pair}
            for side in sorted(pair, key=sizes.__getitem__, reverse=True):
                atom_groups.append(list_atoms(side_residues[side], truncated[side].values()))
        return np.concatenate([np.empty(0, int), *atom_groups]), np.cumsum([0, *map(len, atom_groups)])

    def score_models(self, models: np.ndarray, mapped_models: Sequence[MappedModel]) -> tuple[Columns, Columns]:
        """Compute the (N,) scores of the assembly, and the (N, interfaces) scores of each of `pairs`.

        `models` is (N, L, slots, 3) in Å, aligned to the native's residues.
        """
        sums = np.zeros((len(models), *self._sums.shape))

        def process_chunk(start: int, stop: int) -> None:
            for index in range(start, stop):
                self._add_contact_sums(mapped_models[index], sums[index])
                self._add_dockq_terms(models[index], mapped_models[index], sums[index])

        run_in_parallel(process_chunk, len(models), 16, "interfaces")
        # Drop the row of all other contacts: the last row, which is the assembly's total, includes them.
        native_sums, model_sums = (np.moveaxis(np.delete(array, -2, axis=-2), -1, 0) for array in (self._sums, sums))
        weights, shared_count = native_sums[_WEIGHT] + model_sums[_WEIGHT], model_sums[contacts.SHARED_CONTACT_COUNT]
        scores = {
            "qs_global": _divide_or_nan(model_sums[contacts.AGREEMENT], weights - model_sums[contacts.COMMON_WEIGHT]),
            # A model without any contact between the native's residues scores 0.
            "qs_best": np.where(weights > 0, np.nan_to_num(compute_qs_best(np.moveaxis(model_sums, 0, -1))), np.nan),
            "ics": _divide_or_nan(2 * shared_count, native_sums[_CONTACT_COUNT] + model_sums[_CONTACT_COUNT]),
            "ips": _divide_or_nan(
                model_sums[_SHARED_PATCH_SIZE],
                native_sums[_PATCH_SIZE] + model_sums[_PATCH_SIZE] - model_sums[_SHARED_PATCH_SIZE],
            ),
            "fnat": _divide_or_nan(model_sums[_FNAT_CONTACTS], np.append(self.contacts, self.contacts.sum())),
        }
        per_model = {name: values[:, -1] for name, values in scores.items()}
        per_interface = {name: values[:, :-1] for name, values in scores.items()}
        per_interface["irmsd"], per_interface["lrmsd"] = model_sums[_IRMSD, :, :-1], model_sums[_LRMSD, :, :-1]
        per_interface["dockq"] = compute_dockq(per_interface["fnat"], per_interface["irmsd"], per_interface["lrmsd"])
        if len(self.pairs):
            per_model |= {name: per_interface[name].mean(axis=1) for name in ("dockq", "irmsd", "lrmsd")}
            per_model["dockq_wave"] = per_interface["dockq"] @ self.contacts / self.contacts.sum()
        return per_model, per_interface

    def _add_contact_sums(self, model: MappedModel, sums: np.ndarray) -> None:
        model_contacts, mapping = model.contacts, model.mapping
        # A mapped chain takes the index of its native chain; an unmapped chain takes an index past those.
        mapped_chains = np.flatnonzero(mapping >= 0)
        chain_indices = len(mapping) + np.arange(len(model_contacts.entities))
        sides = np.full(len(chain_indices), -1) if self._has_partners else chain_indices.copy()
        chain_indices[mapping[mapped_chains]], sides[mapping[mapped_chains]] = mapped_chains, self.sides[mapped_chains]
        patches = _add_contacts(model_contacts, chain_indices, sides, self._interface_of_sides, sums)
        _add_agreement(
            compute_interface_sums(self._native_contacts, model_contacts, mapping),
            self.interface_of_chains,
            self._patches,
            patches,
            sums,
        )

    def _add_dockq_terms(self, coordinates: np.ndarray, model: MappedModel, sums: np.ndarray) -> None:
        """Fill in the contacts of fnat, iRMSD and LRMSD, after `_add_contact_sums`. `coordinates` is (L, slots, 3)."""
        contact_sums = sums
        if model.substitutions or model.dockq_contacts is not model.contacts:
            coordinates, distances = coordinates.copy(), self._dockq_contacts.distances.copy()
            coordinates[list(model.substitutions)] = np.nan
            is_missing = np.isin([self._contact_residues, self._partner_residues], model.substitutions).any(axis=0)
            distances[is_missing, 2] = np.inf
            pair_sums = compute_interface_sums(
                self._dockq_contacts._replace(distances=distances), model.dockq_contacts, model.mapping
            )
            contact_sums = np.zeros_like(sums)
            _add_agreement(pair_sums, self.interface_of_chains, self._patches, self._patches[:0], contact_sums)
        sums[:, _FNAT_CONTACTS] = contact_sums[:, contacts.SHARED_CONTACT_COUNT]
        points = np.concatenate([coordinates.reshape(-1, 3), model.truncated_points], dtype=np.float32)
        sums[:-2, _IRMSD], sums[:-2, _LRMSD] = compute_docking_rmsds(
            self._points, points, self._atoms, self._atom_starts
        )


@kernel
def _add_contacts(
    structure: ChainContacts,
    chain_indices: np.ndarray,
    sides: np.ndarray,
    interface_of_sides: np.ndarray,
    sums: np.ndarray,
) -> np.ndarray:
    """Add one structure's contacts to their interfaces' rows of `sums` and to the last row. Return its sorted patches.

    A patch is the set of contact residues of one interface. Each packs (interface, chain, position) in an integer.
    """
    chain_count, unmapped_side, total_row = len(sides), len(interface_of_sides) - 1, len(sums) - 1
    patches, patch_count = np.empty(2 * len(structure.keys), np.int64), 0
    for a in range(chain_count):
        for b in range(chain_count):
            if min(sides[a], sides[b]) < 0 or sides[a] == sides[b]:
                continue
            for row in range(structure.offsets[a * chain_count + b], structure.offsets[a * chain_count + b + 1]):
                # Each contact is listed in both directions.
                for interface in (
                    interface_of_sides[min(sides[a], unmapped_side), min(sides[b], unmapped_side)],
                    total_row,
                ):
                    sums[interface, _WEIGHT] += structure.distances[row, 1] / 2
                    if structure.distances[row, 2] <= ATOM_CONTACT_CUTOFF:
                        sums[interface, _CONTACT_COUNT] += 0.5
                        chain = (interface << POSITION_BITS) + chain_indices[a]
                        patches[patch_count] = (chain << POSITION_BITS) + (structure.keys[row] >> POSITION_BITS)
                        patch_count += 1
    unique_count = 0
    for patch in patches[:patch_count][np.argsort(patches[:patch_count])]:
        if not unique_count or patch != patches[unique_count - 1]:
            patches[unique_count], unique_count = patch, unique_count + 1
            sums[patch >> 2 * POSITION_BITS, _PATCH_SIZE] += 1
    return patches[:unique_count]


@kernel
def _add_agreement(
    pair_sums: np.ndarray,
    interface_of_chains: np.ndarray,
    native_patches: np.ndarray,
    model_patches: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the sums of each chain pair to `sums`, and count the residues shared by both structures' patches."""
    for a in range(len(pair_sums)):
        for b in range(len(pair_sums)):
            if interface_of_chains[a, b] < 0:
                continue
            for column in range(contacts.SUM_COUNT):
                sums[interface_of_chains[a, b], column] += pair_sums[a, b, column]
                sums[-1, column] += pair_sums[a, b, column]
    index = 0
    for patch in model_patches:
        while index < len(native_patches) and native_patches[index] < patch:
            index += 1
        sums[patch >> 2 * POSITION_BITS, _SHARED_PATCH_SIZE] += (
            index < len(native_patches) and native_patches[index] == patch
        )


@helper
def _gather_points(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    selected = np.empty((len(rows), 3), np.float32)
    for index, row in enumerate(rows):
        for axis in range(3):
            selected[index, axis] = points[row, axis]
    return selected


@kernel
def compute_docking_rmsds(native: np.ndarray, model: np.ndarray, atoms: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Compute (2, interfaces) RMSDs in Å: iRMSD, and the smaller side's RMSD with the larger side superposed.

    NaN where the model lacks a side.
    """
    rmsds, pose = np.full((2, len(starts) // 3), np.nan), np.empty(POSE_SIZE, np.float32)
    for interface in range(rmsds.shape[1]):
        group = 3 * interface
        interface_atoms = atoms[starts[group] : starts[group + 1]]
        receptor = atoms[starts[group + 1] : starts[group + 2]]
        ligand = atoms[starts[group + 2] : starts[group + 3]]
        fit_least_squares(_gather_points(native, receptor), _gather_points(model, receptor), pose)
        distances = np.empty(len(ligand), np.float32)
        fill_distances(_gather_points(native, ligand), _gather_points(model, ligand), pose, distances)
        squared_sum, count = 0.0, 0
        for distance in distances:
            if np.isfinite(distance):
                squared_sum, count = squared_sum + float(distance) ** 2, count + 1
        if count:
            rmsds[0, interface] = fit_least_squares(
                _gather_points(native, interface_atoms), _gather_points(model, interface_atoms), pose
            )
            rmsds[1, interface] = np.sqrt(squared_sum / count)
    return rmsds
