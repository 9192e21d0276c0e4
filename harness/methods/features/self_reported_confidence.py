"""Group E: the confidence that a model's predictor reported."""

from dataclasses import dataclass

import numpy as np

from harness.methods.features.base import FeatureGroup, compute_moving_average
from harness.protein.confidence import compute_s_score, estimate_from_bfactors
from harness.protein.pool import Pool


@dataclass
class SelfReportedConfidence(FeatureGroup):
    """Self-reported global scores, and per-residue confidence from the B-factors."""

    needs = frozenset({"confidence"})
    assemblies = True
    retry_failures = False

    def compute(self, pool: Pool) -> dict[str, np.ndarray]:
        estimates = estimate_from_bfactors(pool.names, pool.bfactors, pool.bfactor_units, "")
        assert estimates.lddt is not None and estimates.distance is not None
        residue_confidence = np.fmax(estimates.lddt, compute_s_score(estimates.distance))
        global_features = {f"own_{name}": values for name, values in pool.confidence.items()}
        return global_features | {
            "own_confidence": estimates.score,
            "own_local": residue_confidence,
            "own_local_smoothed": compute_moving_average(residue_confidence, 5),
        }
