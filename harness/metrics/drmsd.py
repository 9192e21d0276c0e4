"""Distance RMSD."""

from harness.geometry.drmsd import get_final_drmsd
from harness.metrics.base import DISTANCE_RANGE, MODEL, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch


class DrmsdMetric(Metric):
    """Needs no superposition, and is invariant to reflection."""

    scores = (Score("drmsd", "dRMSD", (MODEL,), DISTANCE_RANGE, lower_is_better=True, unit="Å", is_headline=False),)

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Compare all pair distances of the CA atoms, or with `drmsd_atoms=backbone` of N, CA and C."""
        return {MODEL: {"drmsd": get_final_drmsd(batch.running_drmsd.reshape(len(batch.names), -1))}}
