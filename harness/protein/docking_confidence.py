"""A predictor's confidence in an interface, from its pLDDT and predicted aligned error (PAE).

ipSAE is from Dunbrack (2025), pDockQ from Bryant et al. (2022), pDockQ2 from Zhu et al. (2023) and LIS from Kim et al.
(2024). The details follow ipsae.py, with cut-offs of 10 Å for PAE and 8 Å for contacts.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from harness.protein.confidence import PAE_SCORES, compute_s_score
from harness.protein.structure import Chain, compute_beta_carbons

_PAE_CUTOFF, _CONTACT_DISTANCE, _LIS_CUTOFF, _MIN_ALIGNED_COUNT = 10, 8, 12, 26
MAX_PDOCKQ = 0.724 + 0.018


def compute_pdockq(plddt: Any, contact_count: Any) -> Any:
    """Compute pDockQ from the mean pLDDT (0 to 100) of the residues in contact, and the number of contacts."""
    return 0.724 / (1 + np.exp(-0.052 * (plddt * np.log10(contact_count) - 152.611))) + 0.018


def find_bottleneck_score(scores: np.ndarray) -> float:
    """Find the lowest score among the best interfaces that connect all chains. `scores` is symmetric (chains, chains).

    That is the lightest edge of a maximum spanning tree. Of a dimer it is the pair's score, and a chain that does not
    bind gives 0 however well the others do.

    >>> find_bottleneck_score(np.array([[0, 0.9, 0.1], [0.9, 0, 0.4], [0.1, 0.4, 0]]))
    0.4
    """
    is_connected, max_edge_scores, bottleneck = np.arange(len(scores)) == 0, scores[0], np.inf
    while not is_connected.all():
        chain = np.where(is_connected, -np.inf, max_edge_scores).argmax()
        is_connected[chain], bottleneck = True, np.minimum(bottleneck, max_edge_scores[chain])
        max_edge_scores = np.maximum(max_edge_scores, scores[chain])
    return float(bottleneck)


def compute_pae_scores(chains: Sequence[Chain], plddt: np.ndarray, pae: np.ndarray) -> dict[str, float]:
    """Compute those of `PAE_SCORES` that are defined, each as the bottleneck score over the chains.

    `plddt` (0 to 100, of the CB atoms, or NaN) and `pae` (Å) are indexed by the concatenated chains.
    """
    starts = np.cumsum([0, *(len(chain.sequence) for chain in chains)])
    slices = [slice(start, stop) for start, stop in pairwise(starts)]
    points = [compute_beta_carbons(chain.sequence, chain.coordinates).astype(float) for chain in chains]
    scores = np.zeros((len(chains), len(chains), len(PAE_SCORES)))
    for a, b in combinations(range(len(chains)), 2):
        squared_distances = (
            (points[a] ** 2).sum(axis=1)[:, None] + (points[b] ** 2).sum(axis=1) - 2 * points[a] @ points[b].T
        )
        pae_blocks, is_contact = (
            (pae[slices[a], slices[b]], pae[slices[b], slices[a]]),
            squared_distances <= _CONTACT_DISTANCE**2,
        )
        min_d0 = 1 if chains[a].polymer == chains[b].polymer == "protein" else 2
        pdockq2 = 0.0
        if is_contact.any():
            interface_plddt = np.append(
                plddt[slices[a]][is_contact.any(axis=1)], plddt[slices[b]][is_contact.any(axis=0)]
            ).mean()
            mean_ptm = max(
                compute_s_score(pae_blocks[0][is_contact], 10).mean(),
                compute_s_score(pae_blocks[1][is_contact.T], 10).mean(),
            )
            pdockq2 = 1.31 / (1 + np.exp(-0.075 * (interface_plddt * mean_ptm - 84.733))) + 0.005
        ipsae, lis = (
            max(_compute_ipsae(block, min_d0) for block in pae_blocks),
            np.mean(list(map(_compute_lis, pae_blocks))),
        )
        scores[a, b] = scores[b, a] = ipsae, pdockq2, lis
    bottlenecks = {name: find_bottleneck_score(scores[..., index]) for index, name in enumerate(PAE_SCORES)}
    return {name: score for name, score in bottlenecks.items() if np.isfinite(score)}


def _compute_d0(residue_count: Any, min_d0: float) -> Any:
    return np.maximum(1.24 * np.cbrt(np.maximum(residue_count, _MIN_ALIGNED_COUNT) - 15) - 1.8, min_d0)


def _compute_ipsae(errors: np.ndarray, min_d0: float) -> float:
    """Compute the maximum over residues of the TM-score on the other chain's residues with a low PAE."""
    is_aligned = errors < _PAE_CUTOFF
    counts = is_aligned.sum(axis=1, keepdims=True)
    d0 = _compute_d0(counts, min_d0)
    return float((compute_s_score(errors / d0, 1) * is_aligned / np.maximum(counts, 1)).sum(axis=1).max())


def compute_pair_iptm(errors: np.ndarray, reverse_errors: np.ndarray) -> float:
    """Approximate two chains' ipTM from both blocks of their PAE in Å, as ipsae.py's ipTM_d0chn. NaN is ignored."""
    return _compute_best_aligned_score(errors, reverse_errors, sum(errors.shape))


def _compute_best_aligned_score(errors: np.ndarray, reverse_errors: np.ndarray, residue_count: int) -> float:
    d0 = _compute_d0(residue_count, 1)
    return max(
        float((np.nansum(compute_s_score(block, d0), axis=1) / np.isfinite(block).sum(axis=1).clip(1)).max())
        for block in (errors, reverse_errors)
    )


def compute_actifptm(pae: np.ndarray, contacts: np.ndarray) -> float:
    """Approximate actifpTM (Varga et al., 2025) from the (L, L) `pae` in Å and the (2, contacts) residue indices.

    It is the ipTM of the residues in contact. ColabFold takes those from the distogram, and the TM-score's expectation
    over the PAE's bins; the files hold neither.
    """
    first, second = map(np.unique, contacts)
    return _compute_best_aligned_score(pae[np.ix_(first, second)], pae[np.ix_(second, first)], len(pae))


def _compute_lis(errors: np.ndarray) -> float:
    low_errors = errors[errors < _LIS_CUTOFF]
    return float(1 - low_errors.mean() / _LIS_CUTOFF) if len(low_errors) else 0.0
