"""The recurrent geometric network (AlQuraishi, Cell Systems 2019)."""

import math

import torch
from torch import nn

from harness.geometry.torsions import IDEAL_ANGLES, IDEAL_LENGTHS

AMINO_ACID_COUNT = 20


class Rgn(nn.Module):
    """Bidirectional LSTM layers, then a soft choice among a learned alphabet of torsion triplets."""

    def __init__(self, profile_rows: int, units: int, layers: int, alphabet: int, dropout: float) -> None:
        super().__init__()
        widths = [AMINO_ACID_COUNT + profile_rows, *[2 * units] * (layers - 1)]
        # One module per direction: padding then never reaches a residue, without the slow path of packed sequences.
        self.onward = nn.ModuleList(nn.LSTM(width, units, batch_first=True) for width in widths)
        self.backward = nn.ModuleList(nn.LSTM(width, units, batch_first=True) for width in widths)
        self.dropout = nn.Dropout(dropout)
        self.letters = nn.Linear(2 * units, alphabet)
        # A uniform mixture of letters has a circular mean of length near zero, where its angle's gradient explodes.
        nn.init.normal_(self.letters.bias, std=2)
        self.alphabet = nn.Parameter(torch.empty(alphabet, 3).uniform_(-math.pi, math.pi))

    def forward(self, inputs: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """Predict (batch, L, 3) ω, φ and ψ, in RGN's order, from (batch, L, channels) padded at the end."""
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        reverse = (lengths[:, None] - 1 - steps) % inputs.shape[1]
        rows = torch.arange(len(inputs), device=inputs.device)[:, None]
        hidden = inputs
        for onward, backward in zip(self.onward, self.backward, strict=True):
            hidden = self.dropout(hidden)
            hidden = torch.cat([onward(hidden)[0], backward(hidden[rows, reverse])[0][rows, reverse]], dim=2)
        mixture_weights = self.letters(hidden).softmax(dim=2)
        return torch.atan2(mixture_weights @ self.alphabet.sin(), mixture_weights @ self.alphabet.cos())


def build_chains(torsions: torch.Tensor) -> torch.Tensor:
    """Build (batch, L, 3, 3) N, CA and C in Å from (batch, L, 3) ω, φ and ψ, with the first N at the origin.

    Each atom is a rigid transform of the previous one. A prefix scan composes the transforms in log L products.
    """
    # A residue's triplet positions its CA, its C and the next N.
    lengths, angles = (
        torsions.new_tensor(values).roll(-1).expand_as(torsions) for values in (IDEAL_LENGTHS, IDEAL_ANGLES)
    )
    cos_torsion, sin_torsion, cos_bend, sin_bend = torsions.cos(), torsions.sin(), -angles.cos(), angles.sin()
    zero = torch.zeros_like(torsions)
    bond_direction = [cos_bend, cos_torsion * sin_bend, sin_torsion * sin_bend]
    entries = [
        [bond_direction[0], -sin_bend, zero, lengths * bond_direction[0]],
        [bond_direction[1], cos_torsion * cos_bend, -sin_torsion, lengths * bond_direction[1]],
        [bond_direction[2], sin_torsion * cos_bend, cos_torsion, lengths * bond_direction[2]],
        [zero, zero, zero, zero + 1],
    ]
    first, second, third = torch.stack([torch.stack(row, dim=-1) for row in entries], dim=-2).unbind(dim=2)
    to_carbon = first @ second
    frames, stride = to_carbon @ third, 1
    while stride < frames.shape[1]:
        frames = torch.cat([frames[:, :stride], frames[:, :-stride] @ frames[:, stride:]], dim=1)
        stride *= 2
    origin = torch.eye(4, dtype=frames.dtype, device=frames.device).expand(len(frames), 1, 4, 4)
    at_nitrogen = torch.cat([origin, frames[:, :-1]], dim=1)
    local_positions = torch.stack([origin.expand_as(first)[..., 3], first[..., 3], to_carbon[..., 3]], dim=-1)
    return (at_nitrogen @ local_positions)[..., :3, :].mT


def compute_drmsd_loss(predicted: torch.Tensor, native: torch.Tensor) -> torch.Tensor:
    """Compute the (batch,) dRMSD in Å of (batch, points, 3). Points that are NaN in `native` are masked."""
    is_defined = native.isfinite().all(dim=2)
    pairs = (is_defined[:, :, None] & is_defined[:, None, :]).triu(1)

    def compute_distances(points: torch.Tensor) -> torch.Tensor:
        return torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")

    squared_errors = ((compute_distances(predicted) - compute_distances(native.nan_to_num())) ** 2 * pairs).sum(
        dim=(1, 2)
    )
    return (squared_errors / pairs.sum(dim=(1, 2)).clamp(min=1) + 1e-12).sqrt()


def compute_torsion_loss(predicted: torch.Tensor, native: torch.Tensor) -> torch.Tensor:
    """Compute (batch,): the mean of 1 − cos(error) over the angles that `native` defines."""
    is_defined = native.isfinite()
    errors = (1 - (predicted - native.nan_to_num()).cos()) * is_defined
    return errors.sum(dim=(1, 2)) / is_defined.sum(dim=(1, 2)).clamp(min=1)
