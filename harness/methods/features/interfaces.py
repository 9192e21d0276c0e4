"""Group G: features of each interface between two chains of a model."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from harness.geometry.binding import find_beta_contacts
from harness.geometry.neighbours import find_neighbours
from harness.geometry.surface import compute_residue_areas
from harness.methods.features.base import FeatureGroup
from harness.parallel import run_in_parallel
from harness.pretrained.potentials.residue_pairs import bin_rf_pairs
from harness.protein.chemistry import UNKNOWN, encode_sequence
from harness.protein.confidence import PAIR_SCORES, compute_s_score, estimate_from_bfactors
from harness.protein.docking_confidence import compute_actifptm, compute_pair_iptm
from harness.protein.layout import Layout
from harness.protein.pool import Pool
from harness.protein.structure import compute_beta_carbons
from harness.resources import load_packaged_arrays

_ATOM_CONTACT_DISTANCE, _CLASH_DISTANCE = 4.5, 2.5
"""Å, between heavy atoms."""
_IS_HYDROPHOBIC = np.isin(np.arange(UNKNOWN + 1), encode_sequence("ACFILMVWY"))
FEATURE_NAMES = (
    "contacts",  # pairs of CB atoms within 8 Å
    "atom_contacts",
    "clashes",
    "buried_area",  # Å², of both chains together
    "hydrophobic_fraction",  # of the buried area
    "pair_energy",  # our refit of RF_CB_SRS_OD, per contact
    "smaller_chain_length",
    "plddt",  # 0 to 1, over the contacts
    "weaker_side_plddt",
    "pae",  # Å, over the contacts
    "pae_iptm",  # ipTM of the two chains, from the PAE
    "iptm",  # as reported for the model
    "pair_iptm",  # as reported for the two chains
    "actifptm",  # as reported for the two chains, or else from the PAE
    "agreement",  # the mean fraction of the other models that have each contact
)


@dataclass(frozen=True)
class InterfaceTable:
    """A row for each pair of chains in contact in each model, sorted by model."""

    model_indices: np.ndarray  # (rows,)
    chain_indices: np.ndarray  # (rows, 2) in the pool's layout, the lower first
    features: dict[str, np.ndarray]  # each as (rows,), or NaN where the input is missing


@dataclass
class InterfaceFeatures(FeatureGroup):
    """Each feature's mean over a model's interfaces, weighted by their contacts."""

    agreement: bool = True
    """Whether to compare the models. Without that, a model's features do not depend on the pool."""
    assemblies = True
    retry_failures = False

    def __post_init__(self) -> None:
        self.needs = frozenset({"confidence", "pae", *(["duplicates"] if self.agreement else [])})

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        if not pool.layout.is_assembly:
            return {}
        table, count = compute_interface_table(pool), len(pool.names)
        weights = table.features["contacts"]
        totals = np.bincount(table.model_indices, weights, count)
        features = {
            f"interface_{name}": np.bincount(table.model_indices, weights * values, count)
            / np.where(totals, totals, np.nan)
            for name, values in table.features.items()
        }
        return features | {"interface_contacts": totals}


def compute_interface_table(pool: Pool, names: Collection[str] = FEATURE_NAMES) -> InterfaceTable:
    """Compute the features `names` of each interface of each model. `agreement` needs `pool.pairs`, for duplicates."""
    layout, count = pool.layout, len(pool.names)
    confidence = estimate_from_bfactors(pool.names, pool.bfactors, pool.bfactor_units or ["none"] * count, "")
    assert confidence.lddt is not None and confidence.distance is not None
    plddt = np.where(np.isnan(confidence.lddt), compute_s_score(confidence.distance), confidence.lddt)
    per_model: dict[int, list[tuple[tuple[int, int], np.ndarray, dict[str, float]]]] = {}

    def process_chunk(start: int, stop: int) -> None:
        for index in range(start, stop):
            per_model[index] = list(_describe_interfaces(pool, index, plddt[index], names))

    run_in_parallel(process_chunk, count, 4, "interfaces")
    rows = [(index, *interface) for index in range(count) for interface in per_model[index]]
    model_indices = np.array([row[0] for row in rows], int)
    features = {name: np.array([row[3].get(name, np.nan) for row in rows], float) for name in names}
    if "agreement" in names and pool.pairs and pool.pairs.distinct_count > 1 and rows:
        features["agreement"] = _compute_agreement(layout, [row[2] for row in rows], model_indices, pool.pairs.slots)
    return InterfaceTable(model_indices, np.array([row[1] for row in rows], int).reshape(-1, 2), features)


def _describe_interfaces(
    pool: Pool, index: int, plddt: np.ndarray, names: Collection[str]
) -> Iterator[tuple[tuple[int, int], np.ndarray, dict[str, float]]]:
    """Yield the chain indices, (2, contacts) residue indices and features of each interface of one model."""
    layout, model, pae = pool.layout, pool.coordinates[index], pool.pae(index)
    types, betas = np.minimum(encode_sequence(layout.sequence), UNKNOWN), compute_beta_carbons(layout.sequence, model)
    all_contacts, areas_alone = find_beta_contacts(layout, model), dict[int, np.ndarray]()
    max_distance = _ATOM_CONTACT_DISTANCE if "atom_contacts" in names else _CLASH_DISTANCE
    chain_pairs, interface_of_contact = np.unique(layout.chain_of_residue[all_contacts], axis=1, return_inverse=True)
    for interface, (first, second) in enumerate(chain_pairs.T.tolist()):
        contacts = all_contacts[:, interface_of_contact == interface]
        sides = layout.get_residue_slice(first), layout.get_residue_slice(second)
        residues = np.r_[sides]
        distances = _find_atom_distances(model[residues], layout.chain_of_residue[residues], max_distance)
        pair_bins = bin_rf_pairs(types, model, betas, *contacts)
        features = {
            "contacts": contacts.shape[1],
            "atom_contacts": len(distances),
            "clashes": np.count_nonzero(distances < _CLASH_DISTANCE),
            "pair_energy": load_packaged_arrays("potentials")["rf_cb_srs_od"][pair_bins].mean(dtype=float),
            "smaller_chain_length": min(np.count_nonzero(np.isfinite(betas[side, 0])) for side in sides),
            "plddt": plddt[contacts].mean(),
            "weaker_side_plddt": plddt[contacts].mean(axis=1).min(),
            "iptm": pool.confidence["iptm"][index] if "iptm" in pool.confidence else np.nan,
        }
        if "buried_area" in names or "hydrophobic_fraction" in names:
            for chain, side in zip((first, second), sides, strict=True):
                if chain not in areas_alone:
                    areas_alone[chain] = compute_residue_areas(model[side])
            buried = np.append(areas_alone[first], areas_alone[second]) - compute_residue_areas(model[residues])
            features["buried_area"] = buried.sum()
            features["hydrophobic_fraction"] = buried[_IS_HYDROPHOBIC[types[residues]]].sum() / max(buried.sum(), 1)
        reported = {name: float(values[index, first, second]) for name, values in pool.pair_confidence.items()}
        features["pair_iptm"], features["actifptm"] = (reported.get(name, np.nan) for name in PAIR_SCORES)
        if pae is not None:
            if "actifptm" in names and np.isnan(features["actifptm"]):
                features["actifptm"] = compute_actifptm(pae, contacts)
            features["pae"] = (pae[*contacts].mean() + pae[*contacts[::-1]].mean()) / 2
            features["pae_iptm"] = compute_pair_iptm(pae[sides], pae[sides[::-1]])
        yield (first, second), contacts, features


def _find_atom_distances(model: np.ndarray, chain_of_residue: np.ndarray, max_distance: float) -> np.ndarray:
    residues, slots = np.nonzero(np.isfinite(model[..., 0]))
    return find_neighbours(model[residues, slots], chain_of_residue[residues], max_distance)[2]


def _compute_agreement(
    layout: Layout, contacts: list[np.ndarray], model_indices: np.ndarray, slots: np.ndarray
) -> np.ndarray:
    """Compute each interface's agreement. Copies of a chain share residue ids, so it needs no chain mapping."""
    first_copies = np.array([layout.entity_of_chain.index(entity) for entity in layout.entity_of_chain])
    length = len(layout.sequence)
    residue_ids = np.arange(length) + (layout.starts[first_copies] - layout.starts[:-1])[layout.chain_of_residue]
    low, high = np.sort(residue_ids[np.concatenate(contacts, axis=1)], axis=0).astype(np.int64)
    row_of_contact = np.repeat(np.arange(len(contacts)), [pairs.shape[1] for pairs in contacts])
    _, contact_ids = np.unique(low * length + high, return_inverse=True)
    slot_count = int(slots.max()) + 1
    occurrences = np.unique(contact_ids * slot_count + slots[model_indices[row_of_contact]])
    fractions = (np.bincount(occurrences // slot_count) - 1) / (slot_count - 1)
    return np.bincount(row_of_contact, fractions[contact_ids]) / np.bincount(row_of_contact)
