"""The scores by which CASP judges the confidence in interface residues: PatchQS and PatchDockQ."""

import numpy as np

from harness.geometry.patches import compute_patch_scores
from harness.metrics.base import RESIDUE, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch
from harness.protein.chemistry import resize_slots


class PatchMetric(Metric):
    """Defined for the amino acids at the model's own interfaces, so a wrong interface scores 0."""

    scores = (
        Score("patch_qs", "PatchQS", (RESIDUE,), needs_interface=True, is_headline=False),
        Score("patch_dockq", "PatchDockQ", (RESIDUE,), needs_interface=True, is_headline=False),
    )

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Score the patches on all of each model's residues, and report those that the native has."""
        if not batch.layout.is_assembly:
            return {}
        values = np.full((len(self.scores), *batch.get_shape(RESIDUE)), np.nan)
        for index, paired in enumerate(batch.paired.values()):
            model, rows = paired.model, paired.model.find_rows(batch.reference, paired.mappings.by_contacts)
            native = np.full((len(model.sequence), *batch.native.shape[1:]), np.nan, np.float32)
            native[rows[rows >= 0]] = batch.native[rows >= 0]
            chains = np.repeat(np.arange(len(model.copies)), np.diff(model.starts))
            scores = compute_patch_scores(
                model.sequence, chains, resize_slots(model.coordinates, native.shape[1]), native
            )
            values[:, index] = np.where(rows >= 0, scores[:, rows], np.nan)
        return {RESIDUE: {score.name: array for score, array in zip(self.scores, values, strict=True)}}
