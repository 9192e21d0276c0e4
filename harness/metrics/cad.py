"""CAD-score, from the contact areas of Voronota-LT."""

from functools import lru_cache

import numpy as np

from harness.metrics.base import INTERFACE, MODEL, RESIDUE, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch
from harness.protein.chemistry import ATOM_NAMES, THREE_LETTER
from harness.target.reference.chains import Reference

_NOT_PEPTIDE_BOND = "(not [-a1 [-aname C] -a2 [-aname N] -max-dist 1.6])"
"""The contacts that voronota-cadscore counts, in Voronota-LT's filter syntax."""

type _ContactAreas = dict[tuple[int, int], float]
"""In Å², by the indices of two residues, the lower first."""


class CadMetric(Metric):
    """1 - Σ min(|native area - model area|, native area) / Σ native area, over the native's residue contacts."""

    scores = (Score("cad_score", "CAD-score", (MODEL, INTERFACE, RESIDUE), is_headline=False),)

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Compute the all-atom score. Residues that only the model has still take area from their neighbours."""
        reference = batch.reference
        values = {level: batch.fill_undefined(level) for level in (MODEL, INTERFACE, RESIDUE)}
        if native_areas := reference.lddt and _compute_native_areas(reference):
            pairs, areas = np.array(list(native_areas)), np.array(list(native_areas.values()))
            groups = {MODEL: np.zeros((len(pairs), 1), int), RESIDUE: pairs}
            if batch.interfaces:
                chain_pairs = batch.layout.chain_of_residue[pairs]
                groups[INTERFACE] = reference.interfaces.interface_of_chains[*chain_pairs.T][:, None]
            for index, paired in enumerate(batch.paired.values()):
                model_areas = _compute_contact_areas(paired.model.sequence, paired.model.coordinates)
                rows = np.sort(paired.model.find_rows(reference, paired.mappings.by_contacts)[pairs], axis=1)
                differences = np.abs(areas - [model_areas.get((first, second), 0) for first, second in rows.tolist()])
                for level, indices in groups.items():
                    row = values[level][index : index + 1].reshape(-1)
                    row[:] = 1 - _divide_sums(np.minimum(differences, areas), areas, indices, len(row))
        return {level: {"cad_score": array} for level, array in values.items()}


def _divide_sums(numerators: np.ndarray, denominators: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    """Divide the sums of each group. `groups` is (contacts, groups of a contact); other indices are ignored."""
    contacts, columns = np.nonzero((groups >= 0) & (groups < group_count))
    sums = [
        np.bincount(groups[contacts, columns], array[contacts], group_count) for array in (numerators, denominators)
    ]
    return sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


@lru_cache(1)
def _compute_native_areas(reference: Reference) -> _ContactAreas:
    return _compute_contact_areas(reference.sequence, reference.coordinates)


def _compute_contact_areas(sequence: str, coordinates: np.ndarray) -> _ContactAreas:
    """Tessellate (L, slots, 3) `coordinates` in Å, with Voronota's atomic radii."""
    import voronotalt

    residues, slots = np.nonzero(np.isfinite(coordinates[..., 0]))
    balls = [
        voronotalt.MolecularAtomBall("A", residue, "", THREE_LETTER.get(letter, letter.upper()), names[slot], *point)
        for residue, slot, point in zip(
            residues.tolist(), slots.tolist(), coordinates[residues, slots].tolist(), strict=True
        )
        if slot < len(names := ATOM_NAMES[letter := sequence[residue]])
    ]
    tessellation = voronotalt.MolecularRadicalTessellation.from_atoms(
        balls,
        restrict_contacts_for_output=_NOT_PEPTIDE_BOND,
        compute_only_inter_residue_contacts=True,
        record_everything_possible=False,
        record_inter_residue_contact_summaries=True,
    )
    areas = {}
    for contact in tessellation.inter_residue_contact_summaries:
        first, second = sorted((contact.ID1_residue_seq_number, contact.ID2_residue_seq_number))
        areas[first, second] = contact.area
    return areas
