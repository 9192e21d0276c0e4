"""The forms of lDDT."""

import numpy as np

from harness.geometry.lddt import Lddt
from harness.geometry.stereochemistry import remove_violations
from harness.metrics.base import CHAIN, INTERFACE, MODEL, RESIDUE, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch

_LEVELS = (MODEL, CHAIN, RESIDUE)


class LddtMetric(Metric):
    """Only `lddt_ca` is defined against a native without side chains."""

    scores = (
        Score("lddt", "lDDT", _LEVELS),
        Score("lddt_ca", "CA lDDT", _LEVELS, is_headline=False),
        Score("lddt_stereo", "lDDT with stereochemistry checks", _LEVELS, is_headline=False),
        Score("ilddt", "interface lDDT", (MODEL, INTERFACE, RESIDUE), needs_interface=True, is_headline=False),
    )

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Compute the requested forms. The all-atom ones share one pass over the atom pairs."""
        reference, models = batch.reference, batch.by_contacts.coordinates
        requested = {score.name for score in self.scores if score.name in batch.requested_scores}
        if len(models) == len(requested) == 1 and requested <= {"lddt", "lddt_ca"} and {*batch.levels} == {MODEL}:
            # A validation loop asks for one score of one model, which needs no counts per residue or chain.
            (name,) = requested
            atom_pairs = reference.lddt if name == "lddt" else reference.lddt_ca
            return {MODEL: {name: np.array([atom_pairs.compute_global_score(models[0]) if atom_pairs else np.nan])}}

        results = {"lddt_ca": reference.lddt_ca.score_models(models)} if "lddt_ca" in requested else {}
        if requested - {"lddt_ca"} and reference.lddt:
            pruned = remove_violations(batch.sequence, models) if "lddt_stereo" in requested else None
            results["lddt"], results["lddt_stereo"] = reference.lddt.score_with_pruned(models, pruned)
        values = {level: {name: batch.fill_undefined(level) for name in requested} for level in batch.levels}
        for level, columns in values.items():
            if level != INTERFACE:
                columns |= {name: _aggregate_counts(batch, result, level) for name, result in results.items()}
            if level != CHAIN and "lddt" in results and batch.layout.is_assembly:
                columns["ilddt"] = _aggregate_between_chains(batch, results["lddt"], level)
        return values


def _aggregate_counts(batch: ModelBatch, result: Lddt, level: str) -> np.ndarray:
    if level != CHAIN:
        return result.score if level == MODEL else result.per_residue
    if not batch.layout.is_assembly:
        return result.score[:, None]
    return result.sum_within_chains(batch.layout.chain_of_residue).fractions


def _aggregate_between_chains(batch: ModelBatch, result: Lddt, level: str) -> np.ndarray:
    if level != INTERFACE:
        return result.between_chains.global_fraction if level == MODEL else result.between_chains.fractions
    interfaces = batch.reference.interfaces
    interface_indices, count = interfaces.interface_of_chains[*result.chain_pairs.T], len(interfaces.pairs)
    return result.by_chain_pair.sum_by_group(interface_indices, count + 1).fractions[:, :count]
