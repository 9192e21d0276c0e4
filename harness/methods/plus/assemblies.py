"""The TM-score of an assembly in `qdistance_plus`. These rules are not fitted."""

import numpy as np

from harness.geometry.pairs import compute_pair_deviations
from harness.geometry.superposition import compute_tm_scale
from harness.methods.plus.network import compute_row_means
from harness.methods.plus.similarity import ColumnFunction
from harness.protein.chemistry import encode_sequence, is_mostly_nucleic
from harness.protein.confidence import compute_s_score
from harness.protein.pool import Pool


def estimate_fold_scores(pool: Pool, chain_scores: np.ndarray, dockq: np.ndarray) -> np.ndarray:
    """Estimate (N,) TM-scores from the (N,) `chain_scores`, reduced by up to half for a low `dockq`, and any pTM."""
    ptm = pool.confidence.get("ptm", np.full(len(dockq), np.nan))
    return compute_row_means(np.column_stack([chain_scores * (1 + dockq) / 2, ptm]))


def build_ordered_similarity(pool: Pool, lddt: np.ndarray) -> tuple[ColumnFunction, np.ndarray]:
    """Build the TM-score over the residues that the (N, L) `lddt` marks as ordered. A native lacks the others.

    Also returns each model's (N,) score against itself.
    """
    layout, mean_lddt = pool.layout, np.nan_to_num(compute_row_means(lddt.T))
    for entity in range(len(layout.entities)):
        copies = [
            layout.get_residue_slice(chain) for chain, index in enumerate(layout.entity_of_chain) if index == entity
        ]
        mean = np.mean([mean_lddt[rows] for rows in copies], axis=0)
        for rows in copies:
            mean_lddt[rows] = mean
    weights = ((mean_lddt / max(np.quantile(mean_lddt, 0.9), 1e-6) - 0.55) / 0.25).clip(0.02, 1)
    scale = compute_tm_scale(weights.sum(), is_mostly_nucleic(encode_sequence(layout.sequence)))
    weights = (weights / weights.sum()).astype(np.float32)

    def compute_column(reference: int) -> np.ndarray:
        return np.fmax(compute_s_score(compute_pair_deviations(pool, reference), scale), 0) @ weights

    return compute_column, pool.present @ weights
