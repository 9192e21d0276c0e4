"""Coverage, and the scores that need a superposition: GDT, TM-score, RMSD and the distance of each residue."""

import numpy as np

from harness.geometry.superposition import THOROUGH_SEARCH, Superpositions, compute_model_deviations, superpose_models
from harness.metrics.base import CHAIN, DISTANCE_RANGE, MODEL, RESIDUE, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch
from harness.protein.chemistry import CA, is_mostly_nucleic


class SuperpositionMetric(Metric):
    """Scores CA atoms, or C3' of nucleotides, normalised by the residues that the native has."""

    scores = (
        Score("coverage", "coverage", (MODEL, CHAIN), is_headline=False),
        Score("gdt_ts", "GDT_TS", (MODEL, CHAIN)),
        Score("gdt_ha", "GDT_HA", (MODEL, CHAIN), is_headline=False),
        Score("tm_score", "TM-score", (MODEL, CHAIN)),
        Score("rmsd", "RMSD", (MODEL, CHAIN), DISTANCE_RANGE, lower_is_better=True, unit="Å", is_headline=False),
        Score("distance", "distance", (RESIDUE,), DISTANCE_RANGE, lower_is_better=True, unit="Å"),
    )

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Superpose the whole structure once, and for the level `chain` each chain separately."""
        native, traces = batch.reference.trace, batch.by_superposition.coordinates[:, :, CA]
        values = {MODEL: _collect_scores(native, traces, batch.superpositions)}
        if RESIDUE in batch.levels:
            values[RESIDUE] = {"distance": compute_model_deviations(native, traces, batch.superpositions.poses)}
        if CHAIN in batch.levels:
            count = len(batch.layout.chains)
            chains = [_score_chain(batch, index) for index in range(count)] if count > 1 else [values[MODEL]]
            values[CHAIN] = {name: np.column_stack([chain[name] for chain in chains]) for name in values[MODEL]}
        return values


def _score_chain(batch: ModelBatch, chain_index: int) -> dict[str, np.ndarray]:
    rows = batch.layout.get_residue_slice(chain_index)
    native, traces = batch.reference.trace[rows], batch.by_contacts.coordinates[:, rows, CA]
    superpositions = superpose_models(native, traces, THOROUGH_SEARCH, is_mostly_nucleic(batch.reference.types[rows]))
    return _collect_scores(native, traces, superpositions)


def _collect_scores(native: np.ndarray, traces: np.ndarray, superpositions: Superpositions) -> dict[str, np.ndarray]:
    coverage = np.isfinite(traces[:, np.isfinite(native[:, 0]), 0]).mean(axis=1)
    names = ("gdt_ts", "gdt_ha", "tm_score", "rmsd")
    return {"coverage": coverage} | {name: getattr(superpositions, name) for name in names}
