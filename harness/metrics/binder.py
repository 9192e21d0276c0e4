"""The RMSD of a designed binder in the frame of its target."""

import numpy as np

from harness.geometry.rigid_motion import fit_rigid_motion
from harness.metrics.base import DISTANCE_RANGE, MODEL, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch
from harness.protein.chemistry import CA

_MIN_FITTED_ATOMS = 3


class BinderMetric(Metric):
    """Undefined without `partners`, whose first group is the binder and whose second is the target.

    Unlike DockQ's LRMSD, it superposes the target even if that is the smaller side.
    """

    scores = (
        Score(
            "binder_rmsd",
            "binder RMSD",
            range=DISTANCE_RANGE,
            lower_is_better=True,
            unit="Å",
            needs_interface=True,
            is_headline=False,
            is_component=True,
        ),
    )

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Superpose the target's CA atoms by least squares, and compute the RMSD of the binder's."""
        rmsds = batch.fill_undefined(MODEL)
        if batch.reference.partner_sides is not None:
            sides, native = batch.reference.partner_sides[batch.layout.chain_of_residue], batch.native[:, CA]
            for index, model in enumerate(batch.models[:, :, CA]):
                is_shared = np.isfinite(model[:, 0] + native[:, 0])
                is_binder, is_target = is_shared & (sides == 0), is_shared & (sides == 1)
                if is_binder.any() and is_target.sum() >= _MIN_FITTED_ATOMS:
                    rotation, translation = fit_rigid_motion(native[is_target], model[is_target])
                    deviations = model[is_binder] @ rotation + translation - native[is_binder]
                    rmsds[index] = np.sqrt(np.square(deviations).sum(axis=1).mean())
        return {MODEL: {"binder_rmsd": rmsds}}
