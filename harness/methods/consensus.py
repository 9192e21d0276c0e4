"""The consensus baseline for multi-model methods."""

from dataclasses import dataclass, replace

import numpy as np

from harness.errors import InputError, check_choice
from harness.geometry.pairs import compute_pair_deviations
from harness.geometry.references import RunningMean, iter_pool_cb_lddts
from harness.methods.base import Method
from harness.methods.duplicates import predict_on_distinct_models
from harness.progress import track_progress
from harness.protein.confidence import compute_s_score, invert_s_score
from harness.protein.pair_scores import divide_terms, get_fold_score_name
from harness.protein.pool import Estimates, Pool

_D0 = 3.8


@dataclass
class Consensus(Method):
    """The mean score against all other distinct models; per residue, the distance of their mean S-score.

    For an assembly, also the mean QS-best, and the mean lDDT of each interface residue.
    """

    score: str = "auto"
    needs = frozenset({"pairs"})
    assemblies = True
    retry_failures = False

    def __post_init__(self) -> None:
        check_choice("score", self.score, ["auto", "gdt_ts", "tm_score"])

    def predict(self, pool: Pool) -> Estimates:
        if len(pool.names) < 2 or pool.pairs is None:
            raise InputError("a consensus needs at least two models")
        if pool.pairs.distinct_count < 2:
            raise InputError(
                f"a consensus needs at least two distinct models, and these {len(pool.names)} are duplicates"
            )
        return predict_on_distinct_models(pool, self._predict_distinct)

    def _predict_distinct(self, pool: Pool) -> Estimates:
        assert pool.pairs
        present, references = pool.present, range(len(pool.names))
        truth = get_fold_score_name(pool.layout) if self.score == "auto" else self.score
        score_names = [truth, "qs_best"] if pool.layout.is_assembly else [truth]
        terms = {name: np.zeros((2, len(present))) for name in score_names}
        total, other_counts = np.zeros(present.shape), np.full(present.shape, -1)
        lddts, lddt_mean = iter_pool_cb_lddts(pool, references), RunningMean()
        # One pass, because the pairs of a very large pool are computed for each reference and not stored.
        for reference in track_progress(references, "consensus"):
            distances = compute_pair_deviations(pool, reference)
            total += np.fmax(compute_s_score(distances, _D0), 0)
            other_counts += np.isfinite(distances)
            for name, sums in terms.items():
                sums += pool.pairs.get_similarity_terms(name, reference)
            if pool.layout.is_assembly:
                lddt_mean.add_values(next(lddts))
        # Exclude each model's comparison with itself, whose S-score is 1.
        mean = ((total - 1) / np.maximum(other_counts, 1)).clip(1e-4, 1)
        distance = np.where(present & (other_counts > 0), invert_s_score(mean, _D0), np.nan)
        estimates = Estimates(divide_terms(*terms[truth]), distance, truth=truth)
        if not pool.layout.is_assembly:
            return estimates
        return replace(
            estimates, interface_score=divide_terms(*terms["qs_best"]), interface_confidence=lddt_mean.compute_mean()
        )
