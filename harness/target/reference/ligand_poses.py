"""The assignment of a model's ligands to the native's, and the scores that decide it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from harness.geometry.binding_sites import BindingSite
from harness.geometry.ligand_graphs import AtomMappings, match_ligands
from harness.geometry.rigid_motion import fit_rigid_motion
from harness.io.entries import OK
from harness.protein.chemistry import CA
from harness.protein.ligand import Ligand, compute_distances
from harness.target.reference.pairing import PairedModel

MISSING_LIGAND, MISSING_SITE = "missing from the model", "its binding site is missing from the model"
_COVERAGE_TOLERANCE = 0.2
"""As in OpenStructure: a pair whose coverage is lower than another's by more than this is assigned after it."""
_MAX_ANCHOR_CHAINS = 3
_MAX_ANCHOR_DISTANCE = 5.0
"""Å. A chain is tried as a ligand's site if it is at most this much further from it than the nearest copy."""
_MAX_COPIES_PER_ROUND = 4

type _Pair = tuple[int, int]
"""The indices of a native's and a model's ligand."""


@dataclass(frozen=True)
class LigandPose:
    """A model's pose of one native ligand. The defaults are those of a failure."""

    status: str = MISSING_LIGAND
    model_ligand: Ligand | None = None
    mappings: AtomMappings | None = None
    coverage: float = np.nan  # the native ligand's atom count over the model ligand's
    rmsd: float = np.nan
    lddt_pli: float = 0.0
    lddt_lp: float = np.nan
    is_upper_bound: bool = False  # `rmsd` is the lowest of only some symmetries


class _ModelSite:
    """The model's residues at a binding site, under one chain mapping."""

    def __init__(self, site: BindingSite, paired: PairedModel, mapping: np.ndarray) -> None:
        self.site = site
        self.coordinates, _ = paired.model.get_aligned_atoms(paired.reference, mapping, site.residues)

    @cached_property
    def motion(self) -> tuple[np.ndarray, np.ndarray] | None:
        return self.site.superpose_pocket(self.coordinates)


class _Fit(NamedTuple):
    rmsd: float = np.inf
    is_upper_bound: bool = False
    model_site: _ModelSite | None = None


class _PoseScorer:
    """Scores pairs of ligands on demand. As in OpenStructure, a site may be on any copy of its chains."""

    def __init__(self, paired: PairedModel, sites: Sequence[BindingSite]) -> None:
        self._paired, self._sites = paired, sites
        self._model_sites: dict[tuple[int, int], _ModelSite] = {}
        self._fits: dict[_Pair, _Fit] = {}
        self._centres = np.array([ligand.coordinates.mean(axis=0) for ligand in paired.ligands]).reshape(-1, 3)

    def find_mappings(self, pair: _Pair) -> AtomMappings | None:
        return match_ligands(self._sites[pair[0]].ligand, self._paired.ligands[pair[1]])

    def compute_coverage(self, pair: _Pair) -> float:
        return len(self._sites[pair[0]].ligand.elements) / len(self._paired.ligands[pair[1]].elements)

    def sort_by_proximity(self, site_index: int) -> list[int]:
        """Sort the model's ligands by their distance from a site under the model's own chain mapping."""
        if len(self._centres) <= _MAX_COPIES_PER_ROUND:
            return list(range(len(self._centres)))
        trace = self._get_model_site(site_index, -1).coordinates[:, CA]
        return np.argsort(np.nansum(compute_distances(self._centres, trace), axis=1), kind="stable").tolist()

    def find_best_fit(self, pair: _Pair, mappings: AtomMappings) -> _Fit:
        """Find the site with the lowest RMSD in Å, which is infinite if the model lacks the site."""
        if pair not in self._fits:
            points = self._paired.ligands[pair[1]].coordinates
            fits = [
                _Fit(*model_site.site.compute_rmsd(points @ motion[0] + motion[1], mappings), model_site)
                for model_site in self._list_model_sites(pair)
                if (motion := model_site.motion)
            ]
            self._fits[pair] = min(fits, key=lambda fit: fit.rmsd, default=_Fit())
        return self._fits[pair]

    def compute_lddt_pli(self, pair: _Pair, mappings: AtomMappings) -> float:
        site, points = self._sites[pair[0]], self._paired.ligands[pair[1]].coordinates
        return max(site.compute_lddt_pli(other.coordinates, points, mappings) for other in self._list_model_sites(pair))

    @cached_property
    def _chain_distances(self) -> np.ndarray:
        """(model ligands, model chains): the distance in Å from the ligand's centre to the nearest CA atom."""
        model = self._paired.model
        return np.minimum.reduceat(
            compute_distances(self._centres, model.coordinates[:, CA]), model.starts[:-1], axis=1
        )

    def _list_site_chains(self, site: BindingSite) -> list[int]:
        return list_site_chains(site, self._paired.reference.layout.chain_of_residue)

    def _list_copies(self, native_chain: int) -> list[int]:
        entity = self._paired.reference.layout.entity_of_chain[native_chain]
        return [index for index, copy in enumerate(self._paired.model.copies) if copy.entity == entity]

    def _list_model_sites(self, pair: _Pair) -> list[_ModelSite]:
        """List the site under the model's own chain mapping, and on the copies nearest to the model's ligand."""
        chains, mapping = self._list_site_chains(self._sites[pair[0]]), self._paired.mappings.by_contacts
        anchors = []
        if any(self._list_copies(chain) not in ([], [mapping[chain]]) for chain in chains):
            distances = self._chain_distances[pair[1]]
            copies = sorted(self._list_copies(chains[0]), key=distances.__getitem__)
            anchors = [chain for chain in copies if distances[chain] <= distances[copies[0]] + _MAX_ANCHOR_DISTANCE]
        anchors = [chain for chain in anchors[:_MAX_ANCHOR_CHAINS] if len(chains) > 1 or chain != mapping[chains[0]]]
        return [self._get_model_site(pair[0], anchor) for anchor in (-1, *anchors)]

    def _get_model_site(self, site_index: int, anchor: int) -> _ModelSite:
        if (site_index, anchor) not in self._model_sites:
            site = self._sites[site_index]
            mapping = self._paired.mappings.by_contacts if anchor < 0 else self._map_site_chains(site, anchor)
            self._model_sites[site_index, anchor] = _ModelSite(site, self._paired, mapping)
        return self._model_sites[site_index, anchor]

    def _map_site_chains(self, site: BindingSite, anchor: int) -> np.ndarray:
        """Map the site's main chain to the model's chain `anchor`, and each other to the nearest copy after that."""
        reference, model = self._paired.reference, self._paired.model
        main_chain, *other_chains = self._list_site_chains(site)
        mapping = np.full(len(reference.names), -1)
        mapping[main_chain] = anchor
        if not other_chains:
            return mapping
        rows = model.find_rows(reference, mapping)
        is_shared = (rows >= 0) & reference.present
        if not is_shared.any():
            return mapping
        rotation, translation = fit_rigid_motion(reference.trace[is_shared], model.coordinates[rows[is_shared], CA])
        moved_trace = model.coordinates[:, CA] @ rotation + translation
        for chain in other_chains:
            residues = site.residues[reference.layout.chain_of_residue[site.residues] == chain]
            distances = np.minimum.reduceat(
                compute_distances(reference.trace[residues], moved_trace), model.starts[:-1], axis=1
            )
            copies = [copy for copy in self._list_copies(chain) if copy not in mapping]
            mapping[chain] = min(copies, key=distances.sum(axis=0).__getitem__, default=-1)
        return mapping


def list_site_chains(site: BindingSite, chain_of_residue: np.ndarray) -> list[int]:
    """List the indices of the chains at a site, the one with the most contacts first."""
    counts = np.bincount(chain_of_residue[site.residues[site.contact_residues]])
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()


def score_poses(paired: PairedModel, sites: Sequence[BindingSite]) -> list[LigandPose]:
    """Score the model's pose of each native ligand.

    As in OpenStructure, copies are assigned greedily, once by RMSD and once by lDDT-PLI.
    """
    scorer = _PoseScorer(paired, sites)
    candidates = [scorer.sort_by_proximity(index) for index in range(len(sites))]
    by_rmsd = _assign_ligands(scorer, candidates, by_rmsd=True)
    by_lddt_pli = _assign_ligands(scorer, candidates, by_rmsd=False)
    poses = [LigandPose()] * len(sites)
    for index, (pair, mappings, _) in by_rmsd.items():
        rmsd, is_upper_bound, model_site = scorer.find_best_fit(pair, mappings)
        lddt_pli = -by_lddt_pli[index][2] if index in by_lddt_pli else 0.0
        match = paired.ligands[pair[1]], mappings, scorer.compute_coverage(pair)
        if model_site:
            lddt_lp = sites[index].compute_lddt_lp(model_site.coordinates)
            poses[index] = LigandPose(OK, *match, rmsd, lddt_pli, lddt_lp, is_upper_bound)
        else:
            poses[index] = LigandPose(MISSING_SITE, *match, lddt_pli=lddt_pli)
    return poses


def _assign_ligands(
    scorer: _PoseScorer, candidates: Sequence[Sequence[int]], by_rmsd: bool
) -> Mapping[int, tuple[_Pair, AtomMappings, float]]:
    """Give each native ligand its pair, atom mappings and cost. A round scores only the nearest unassigned copies."""
    assigned, used = dict[int, tuple[_Pair, AtomMappings, float]](), set[int]()
    pending = {index: iter(indices) for index, indices in enumerate(candidates)}
    while pending:
        options = []
        for index, indices in list(pending.items()):
            pairs = ((index, other) for other in indices if other not in used)
            matches = ((pair, mappings) for pair in pairs if (mappings := scorer.find_mappings(pair)))
            if not (nearest := list(islice(matches, _MAX_COPIES_PER_ROUND))):
                del pending[index]
            for pair, mappings in nearest:
                cost = (
                    scorer.find_best_fit(pair, mappings).rmsd if by_rmsd else -scorer.compute_lddt_pli(pair, mappings)
                )
                options.append((pair, mappings, cost))
        options.sort(key=lambda option: (option[2], scorer.find_best_fit(*option[:2]).rmsd))
        while options:
            min_coverage = max(scorer.compute_coverage(option[0]) for option in options) - _COVERAGE_TOLERANCE
            best = next(option for option in options if scorer.compute_coverage(option[0]) >= min_coverage)
            index, other = best[0]
            assigned[index] = best
            used.add(other)
            del pending[index]
            options = [option for option in options if option[0][0] != index and option[0][1] != other]
    return assigned
