"""The network that predicts each residue's quality from the model's geometry and any predicted distances."""

from collections.abc import Sequence

import numpy as np

from harness.pretrained.learning.networks import Network, apply_network, fit_network
from harness.protein.confidence import compute_s_score
from harness.protein.pool import Pool

# Grouped by the input that they need; any kind but the first may be missing. Energies are excluded, since a potential
# rewards the relaxation protocol of the program that made the model.
_RESIDUE_FEATURES = {
    "trace": (
        "fit",
        "fit_wide",
        "fit_near",
        "fit_region",
        "expected_fit",
        "crowding",
        "tertiary",
        "end",
        "spread",
        "size",
    ),
    "backbone": ("ss_agreement", "coil", "strand"),
    "side chains": ("exposure", "burial_agreement"),
    "distances": (
        "expected_lddt",
        "expected_long_lddt",
        "log_odds",
        "contacts_met",
        "predicted_confidence",
        "predicted_contacts",
    ),
}
_AVERAGED_FEATURES = {
    "trace": ("fit",),
    "backbone": ("ss_agreement", "coil"),
    "side chains": ("burial_agreement",),
    "distances": _RESIDUE_FEATURES["distances"][:4],
}
_INPUT_KINDS = np.array(
    [kind for kind, names in (*_RESIDUE_FEATURES.items(), *_AVERAGED_FEATURES.items()) for _ in names]
)
# The probability of masking these kinds in a training row, so that one network handles any missing input.
_MASK_PROBABILITIES = {
    (): 0.55,
    ("distances",): 0.3,
    ("side chains", "backbone"): 0.05,
    ("side chains", "backbone", "distances"): 0.1,
}
_INDICATOR_COLUMNS = [int(np.flatnonzero(kind == _INPUT_KINDS)[-1]) for kind in _RESIDUE_FEATURES if kind != "trace"]
_BLOCK_ROW_COUNT = 10_000
D0 = 5.0
GDT, S_SCORE, LDDT = range(3)


def compute_row_means(values: np.ndarray) -> np.ndarray:
    """Compute the (N,) means of the defined elements of (N, L) `values`; NaN for a row without any."""
    counts = np.isfinite(values).sum(axis=1)
    return np.nansum(values, axis=1, dtype=float) / np.where(counts, counts, np.nan)


def build_inputs(pool: Pool, residues: np.ndarray | slice) -> np.ndarray:
    """Build (N, residues, inputs) inputs: the per-residue features, and the means of some over the model."""
    missing_values = np.full(pool.bfactors.shape, np.nan, np.float32)
    residue_columns, columns_to_average = (
        [pool.features.get(f"residue_{name}", missing_values) for names in kinds.values() for name in names]
        for kinds in (_RESIDUE_FEATURES, _AVERAGED_FEATURES)
    )
    columns = np.broadcast_arrays(
        *(column[:, residues] for column in residue_columns),
        *(compute_row_means(column)[:, None] for column in columns_to_average),
    )
    return np.stack(columns, axis=2, dtype=np.float32, casting="same_kind")


def mask_distances(inputs: np.ndarray) -> np.ndarray:
    """Set the columns of (..., inputs) `inputs` that need predicted distances to NaN."""
    return np.where(_INPUT_KINDS == "distances", np.nan, inputs)


def build_labels(distance: np.ndarray, lddt: np.ndarray) -> np.ndarray:
    """Build (..., 3) labels from errors in Å and lDDT: each residue's GDT_TS contribution, S-score and lDDT."""
    gdt_fraction = np.where(
        np.isnan(distance), np.nan, np.mean([distance <= cutoff for cutoff in (1, 2, 4, 8)], axis=0)
    )
    return np.stack([gdt_fraction, compute_s_score(distance, D0), lddt], axis=-1).astype(np.float32)


def _impute_inputs(inputs: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.hstack([np.where(np.isnan(inputs), means, inputs), np.isnan(inputs[:, _INDICATOR_COLUMNS])])


def fit_residue_network(
    inputs: np.ndarray, labels: np.ndarray, hidden: Sequence[int], decay: float, epochs: int
) -> Network:
    """Fit the network on (rows, inputs) `inputs` and (rows, 3) `labels`."""
    defined_counts = np.isfinite(inputs).sum(axis=0)
    means = (np.nansum(inputs, axis=0, dtype=float) / np.maximum(defined_counts, 1)).astype(np.float32)
    masks = np.array([np.isin(_INPUT_KINDS, kinds) for kinds in _MASK_PROBABILITIES])
    is_masked = masks[np.random.default_rng(0).choice(len(masks), len(inputs), p=list(_MASK_PROBABILITIES.values()))]
    network = fit_network(_impute_inputs(np.where(is_masked, np.nan, inputs), means), labels, hidden, decay, epochs)
    return {"means": means.tolist(), "seen": (defined_counts > 0).tolist(), "network": network}


def apply_residue_network(weights: Network, inputs: np.ndarray, with_distances: bool = True) -> np.ndarray:
    """Compute (N, R, 3) outputs from 0 to 1 from (N, R, inputs) `inputs`; NaN for a missing residue."""
    outputs, means = np.empty((*inputs.shape[:-1], 3), np.float32), np.array(weights["means"], np.float32)
    mask = np.array(weights["seen"]) & (with_distances | (_INPUT_KINDS != "distances"))
    # Blocks of models bound the memory of the hidden layer.
    block_size = max(1, _BLOCK_ROW_COUNT // inputs.shape[1])
    for start in range(0, len(inputs), block_size):
        block = inputs[start : start + block_size]
        rows = _impute_inputs(np.where(mask, block.reshape(-1, block.shape[-1]), np.nan), means)
        values = apply_network(weights["network"], rows).clip(0, 1).reshape(*block.shape[:-1], 3)
        outputs[start : start + block_size] = np.where(np.isnan(block[..., :1]), np.nan, values)
    return outputs
