"""The scores of ligand poses: symmetry-corrected RMSD, lDDT-PLI and lDDT-LP."""

from functools import partial

import numpy as np

from harness.metrics.base import DISTANCE_RANGE, LIGAND, MODEL, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch

MAX_SUCCESS_RMSD, MIN_SUCCESS_LDDT_PLI = 2.0, 0.8
MISSING_LIGAND_RMSD = 20.0
"""Å. On a leaderboard, a model without an RMSD counts as this, or as its target's worst if that is more."""

_declare_score = partial(Score, levels=(MODEL, LIGAND), is_headline=False)


class LigandMetric(Metric):
    """A model's score is the mean over the native's ligands, without its ions, additives and glycans."""

    scores = (
        _declare_score("ligand_rmsd", "ligand RMSD", range=DISTANCE_RANGE, lower_is_better=True, unit="Å"),
        _declare_score("lddt_pli", "lDDT-PLI"),
        _declare_score("lddt_lp", "lDDT-LP"),
        _declare_score("ligand_success", "ligand success"),
    )

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Compute all the scores from one assignment. A missing ligand has an lDDT-PLI of 0, and no RMSD."""
        values = [[(pose.rmsd, pose.lddt_pli, pose.lddt_lp) for pose in poses] for poses in batch.ligand_poses]
        rmsd, lddt_pli, lddt_lp = np.array(values).reshape(*batch.get_shape(LIGAND), 3).transpose(2, 0, 1)
        success = ((rmsd < MAX_SUCCESS_RMSD) & (lddt_pli > MIN_SUCCESS_LDDT_PLI)).astype(float)
        per_ligand = {"ligand_rmsd": rmsd, "lddt_pli": lddt_pli, "lddt_lp": lddt_lp, "ligand_success": success}
        return {MODEL: {name: batch.average_ligands(array) for name, array in per_ligand.items()}, LIGAND: per_ligand}
