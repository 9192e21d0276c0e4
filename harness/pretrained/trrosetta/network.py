"""trRosetta (Yang et al., PNAS 2020): distances and orientations from an alignment."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

from harness.pretrained.alignments import compute_sequence_weights
from harness.progress import track_progress
from harness.protein.chemistry import ALPHABET
from harness.protein.distogram import STANDARD_EDGES, Distogram

BLOCK_COUNT = 61
_HEAD_LAYERS = {"theta": 123, "phi": 124, "dist": 125, "omega": 127}
"""The number of each output's convolution in the checkpoint."""
_LETTER_COUNT = 21
_LETTER_ORDER = np.array(["ARNDCQEGHILKMFPSTWYVX".index(letter) for letter in ALPHABET])
_SHRINKAGE = 4.5

Checkpoint = Mapping[str, np.ndarray]
"""Arrays under the names of the official TensorFlow variables."""


def format_variable_name(layer: str, number: int, name: str) -> str:
    """Format the name of a TensorFlow variable.

    >>> format_variable_name("conv2d", 0, "bias"), format_variable_name("InstanceNorm", 7, "gamma")
    ('conv2d/bias', 'InstanceNorm_7/gamma')
    """
    return f"{layer}_{number}/{name}" if number > 0 else f"{layer}/{name}"


def compute_msa_features(msa: np.ndarray, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Compute (L, 42) residue features and (L, L, 442) pair features from a (rows, L) alignment."""
    weights = torch.tensor(compute_sequence_weights(msa), dtype=torch.float32, device=device)
    one_hot = torch.eye(_LETTER_COUNT, device=device)[torch.from_numpy(_LETTER_ORDER[msa]).to(device)]
    frequencies = torch.tensordot(weights, one_hot, dims=1) / weights.sum() + 1e-9
    entropy = -(frequencies * frequencies.log()).sum(dim=1, keepdim=True)
    residues = torch.cat([one_hot[0, :, :-1], frequencies, entropy], dim=1)
    length = msa.shape[1]
    pairs = torch.zeros(length, length, _LETTER_COUNT**2 + 1, device=device)
    if len(msa) > 1:
        blocks = _invert_covariance(one_hot.flatten(1), weights).view(length, _LETTER_COUNT, length, _LETTER_COUNT)
        pairs[..., :-1].unflatten(2, (_LETTER_COUNT, _LETTER_COUNT)).copy_(blocks.permute(0, 2, 1, 3))
        norms = torch.linalg.vector_norm(blocks[:, :-1, :, :-1], dim=(1, 3)).fill_diagonal_(0)
        pairs[..., -1] = (norms - norms.sum(dim=0) * norms.sum(dim=1, keepdim=True) / norms.sum()).fill_diagonal_(0)
    return residues, pairs.nan_to_num_()


def _invert_covariance(rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    effective_count = weights.sum() - weights.mean().sqrt()
    rows -= weights @ rows / effective_count
    rows *= (weights / effective_count).sqrt()[:, None]
    ridge = _SHRINKAGE / weights.sum().sqrt()
    if len(rows) >= rows.shape[1]:
        covariance = rows.T @ rows
        covariance.diagonal().add_(ridge)
        return torch.cholesky_inverse(torch.linalg.cholesky(covariance))
    # Woodbury's identity inverts a matrix with one row per sequence, not one per column and letter.
    # It needs double precision, which Apple's GPUs lack.
    double_rows = rows.cpu().double()
    gram = double_rows @ double_rows.T
    gram.diagonal().add_(float(ridge))
    whitened = (
        torch.linalg.solve_triangular(torch.linalg.cholesky(gram), double_rows, upper=False).float().to(rows.device)
    )
    inverse = whitened.T @ whitened
    inverse.diagonal().sub_(1)
    return inverse.div_(-ridge)


class Network:
    """One trRosetta network, for inference only."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self._weights = {
            name: torch.tensor(np.asarray(values, np.float32), device=device) for name, values in checkpoint.items()
        }

    def _apply_convolution(self, maps: torch.Tensor, number: int, dilation: int = 1) -> torch.Tensor:
        kernel, bias = (self._weights[format_variable_name("conv2d", number, name)] for name in ("kernel", "bias"))
        return functional.conv2d(maps, kernel.permute(3, 2, 0, 1), bias, 1, dilation * (len(kernel) // 2), dilation)

    def _apply_instance_norm(self, maps: torch.Tensor, number: int) -> torch.Tensor:
        gamma, beta = (self._weights[format_variable_name("InstanceNorm", number, name)] for name in ("gamma", "beta"))
        # With one map in the batch this is instance normalisation, and it keeps the faster channels-last layout.
        return functional.batch_norm(maps, None, None, gamma, beta, training=True, eps=1e-5)

    def __call__(self, residues: torch.Tensor, pairs: torch.Tensor) -> dict[str, torch.Tensor]:
        """Predict (L, L, bins) probabilities for each head, with "no contact" first."""
        # The first convolution is 1 × 1, so the residues' features need not be tiled over the map.
        rows, columns, couplings = self._weights["conv2d/kernel"][0, 0].split([42, 42, 442])
        stem = pairs @ couplings + (residues @ rows)[:, None] + (residues @ columns + self._weights["conv2d/bias"])
        maps = functional.elu_(self._apply_instance_norm(stem[None].permute(0, 3, 1, 2), 0))
        for block in track_progress(range(BLOCK_COUNT), "trRosetta"):
            first, second, dilation = 2 * block + 1, 2 * block + 2, 2 ** (block % 5)
            hidden = functional.elu_(self._apply_instance_norm(self._apply_convolution(maps, first, dilation), first))
            maps = functional.elu_(
                self._apply_instance_norm(self._apply_convolution(hidden, second, dilation), second).add_(maps)
            )
        symmetric = (maps + maps.mT) / 2
        return {
            name: self._apply_convolution(maps if name in ("theta", "phi") else symmetric, number)[0]
            .permute(1, 2, 0)
            .softmax(2)
            for name, number in _HEAD_LAYERS.items()
        }


@torch.no_grad()
def predict_distogram(msa: np.ndarray, checkpoints: Sequence[Checkpoint], device: torch.device) -> Distogram:
    """Predict the mean distogram of an ensemble of networks from a (rows, L) alignment."""
    features = compute_msa_features(msa, device)
    means: dict[str, np.ndarray] = {}
    for checkpoint in track_progress(checkpoints, "networks"):
        for name, values in Network(checkpoint, device)(*features).items():
            means[name] = means.get(name, 0) + values.cpu().numpy() / len(checkpoints)
    return Distogram(np.roll(means.pop("dist"), -1, axis=2), STANDARD_EDGES, means)
