"""Scores from the contacts between a model's chains that need no PAE: pDockQ, and the unbound chains."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from harness.geometry.binding import CONTACT_DISTANCE, find_beta_contacts, find_unbound_chains
from harness.io.entries import ModelEntry
from harness.protein.confidence import PLDDT_SCALES, compute_mean_plddt
from harness.protein.docking_confidence import compute_pdockq, find_bottleneck_score
from harness.protein.layout import Layout
from harness.protein.matching import MatchedStructure
from harness.target.models import MatchedModels
from harness.target.pools import get_bfactor_units


def annotate_binding(models: MatchedModels, bfactor: str | Mapping[str, str]) -> MatchedModels:
    """Give each model of an assembly its pDockQ, and a note on its unbound chains. `bfactor` is the declared unit."""
    if not models.layout.is_assembly:
        return models
    units, entries = dict(zip(models.structures, get_bfactor_units(models, bfactor), strict=True)), []
    for entry in models.entries:
        if structure := models.structures.get(entry.name):
            if np.isfinite(compute_mean_plddt(structure.bfactors, unit := units[entry.name])):
                plddt = _get_beta_bfactors(entry, structure) * (100 / PLDDT_SCALES[unit])
                if np.isfinite(score := _compute_pdockq(models.layout, structure, plddt)):
                    entry = replace(entry, self_reported_scores={**entry.self_reported_scores, "pdockq": score})
            if note := describe_unbound_chains(models.layout, structure):
                entry = entry.with_note(note)
        entries.append(entry)
    return replace(models, entries=entries)


def describe_unbound_chains(layout: Layout, structure: MatchedStructure) -> str:
    """Name the chains that are not bound, as in the model's file. Returns an empty string if all are bound."""
    names = [structure.chains[chain] for chain in find_unbound_chains(layout, structure.coordinates)]
    if not names:
        return ""
    subject = f"chain {names[0]} is" if len(names) == 1 else f"chains {', '.join(names)} are"
    return f"{subject} not bound: no atom is within {CONTACT_DISTANCE:g} Å of the rest of the model"


def _get_beta_bfactors(entry: ModelEntry, structure: MatchedStructure) -> np.ndarray:
    """Return (L,) B-factors of the CB atoms, or of the CA atoms for a model that was not read from a file."""
    if entry.tokens is None:
        return structure.bfactors
    return np.where(structure.ids >= 0, entry.tokens.beta_bfactors[entry.find_rows(structure.ids)], np.nan)


def _compute_pdockq(layout: Layout, structure: MatchedStructure, plddt: np.ndarray) -> float:
    """Compute pDockQ from (L,) pLDDT from 0 to 100. It is NaN for a model of one chain."""
    contacts, chain_count = find_beta_contacts(layout, structure.coordinates), len(layout.chains)
    pair_indices = np.ravel_multi_index(tuple(layout.chain_of_residue[contacts]), (chain_count, chain_count))
    scores = np.zeros((chain_count, chain_count))
    for pair_index in np.unique(pair_indices):
        residues = contacts[:, pair_indices == pair_index]
        scores.flat[pair_index] = compute_pdockq(plddt[np.unique(residues)].mean(dtype=float), residues.shape[1])
    present = np.unique(layout.chain_of_residue[structure.present])
    return find_bottleneck_score((scores + scores.T)[np.ix_(present, present)]) if len(present) > 1 else np.nan
