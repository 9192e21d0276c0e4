"""Training of the distance head on ESM-2.

The attention maps of a corpus would not fit in memory. A first, per-pair network learns on a sample how to project them
to a few channels; the head is then trained on crops of the projected maps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from harness.pretrained.corpus import CorpusEntry
from harness.pretrained.esm.network import (
    ATTENTION_CHANNELS,
    BIN_COUNT,
    DistanceHead,
    LanguageModel,
    classify_separations,
    create_separation_embedding,
)
from harness.progress import log, track_progress
from harness.protein.distogram import STANDARD_EDGES
from harness.protein.structure import Structure, compute_beta_carbons

_IGNORE_INDEX = -100
_CROP_SIZE, _BATCH_SIZE = 56, 8
_SAMPLE_CHAIN_COUNT, _PAIRS_PER_RESIDUE = 300, 25
_MAX_CHAIN_LENGTH = 700


@dataclass(frozen=True)
class _Example:
    embedding: torch.Tensor
    pairs: torch.Tensor
    bins: torch.Tensor


def train_head(
    language_model: LanguageModel, corpus: Sequence[CorpusEntry], step_count: int, bfloat16: bool
) -> DistanceHead:
    """Train a distance head on `corpus`, for `step_count` optimiser steps."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    structures = [entry.structure for entry in corpus if len(entry.structure.sequence) <= _MAX_CHAIN_LENGTH]
    # Long chains are few, but only they show how rare contacts are between distant residues.
    probabilities = np.array([len(structure.sequence) for structure in structures]) ** 1.5
    probabilities /= probabilities.sum()
    head = DistanceHead(language_model.head_count, language_model.width)
    sample = rng.choice(len(structures), min(_SAMPLE_CHAIN_COUNT, len(structures)), replace=False, p=probabilities)
    head.projection.copy_(_fit_projection(language_model, [structures[index] for index in sample], step_count, rng))

    examples = []
    for structure in track_progress(structures, "reading chains with ESM-2"):
        embedding, pairs = language_model.compute_features(structure.sequence, head.projection)
        examples.append(_Example(embedding.half(), pairs.half(), _compute_true_bins(structure)))

    def compute_loss() -> torch.Tensor:
        crops = [
            _sample_crop(examples[index], rng) for index in rng.choice(len(examples), _BATCH_SIZE, p=probabilities)
        ]
        pairs, rows, columns, row_positions, column_positions, bins = map(torch.stack, zip(*crops, strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            logits = head(pairs.float(), (rows.float(), columns.float()), (row_positions, column_positions))
        return cross_entropy(logits.float(), bins.long())

    _minimise_loss(head, compute_loss, step_count, "head")
    return head.eval()


def _compute_true_bins(structure: Structure) -> torch.Tensor:
    """Compute the (L, L) bin indices of the CB distances, with `_IGNORE_INDEX` where a distance is undefined."""
    points = compute_beta_carbons(structure.sequence, structure.coordinates)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    np.fill_diagonal(distances, np.nan)
    bins = np.searchsorted(STANDARD_EDGES[1:], distances)
    return torch.from_numpy(np.where(np.isnan(distances), _IGNORE_INDEX, bins).astype(np.int8))


def _minimise_loss(network: nn.Module, compute_loss: Callable[[], torch.Tensor], step_count: int, name: str) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=step_count, pct_start=0.15)
    losses = []
    for step in track_progress(range(1, step_count + 1), f"training the {name}"):
        optimiser.zero_grad()
        (loss := compute_loss()).backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 1000 == 0:
            log.info(f"{name}, step {step}: cross-entropy {np.nanmean(losses[-1000:]):.3f}")


def _fit_projection(
    language_model: LanguageModel, structures: Sequence[Structure], step_count: int, rng: np.random.Generator
) -> torch.Tensor:
    samples = [
        _sample_pairs(language_model, structure, rng) for structure in track_progress(structures, "sampling pairs")
    ]
    attention, separations, bins = map(torch.cat, zip(*samples, strict=True))
    projection, separation = nn.Linear(language_model.head_count, ATTENTION_CHANNELS), create_separation_embedding(128)
    expansion = nn.Linear(ATTENTION_CHANNELS, 128)
    classifier = nn.Sequential(nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, BIN_COUNT))

    def compute_loss() -> torch.Tensor:
        rows = torch.randint(len(bins), (1024,))
        hidden = expansion(projection(attention[rows].float())) + separation(separations[rows])
        return cross_entropy(classifier(hidden), bins[rows].long())

    _minimise_loss(
        nn.ModuleList([projection, separation, expansion, classifier]), compute_loss, step_count, "projection"
    )
    return projection.weight.detach().half().float()


def _sample_pairs(
    language_model: LanguageModel, structure: Structure, rng: np.random.Generator
) -> tuple[torch.Tensor, ...]:
    bins = _compute_true_bins(structure)
    first, second = torch.nonzero(bins.triu(1) > 0).T
    sample_indices = torch.from_numpy(rng.permutation(len(first))[: _PAIRS_PER_RESIDUE * len(bins)])
    first, second = first[sample_indices], second[sample_indices]
    attention = torch.empty(len(sample_indices), language_model.head_count, dtype=torch.half)

    def store_attention(heads: slice, maps: torch.Tensor) -> None:
        attention[:, heads] = maps[:, first, second].T

    language_model.embed_sequence(structure.sequence, store_attention)
    return attention, classify_separations(first, second), bins[first, second]


def _sample_crop(example: _Example, rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
    """Sample a square crop of the map. Past the end of a short chain it repeats the last residue, unlabelled."""
    length = len(example.bins)
    starts = rng.integers(-_CROP_SIZE // 4, max(length - 3 * _CROP_SIZE // 4, 1), 2).clip(
        0, max(length - _CROP_SIZE, 0)
    )
    rows, columns = (torch.arange(start, start + _CROP_SIZE) for start in starts)
    is_padding = (rows[:, None] >= length) | (columns >= length)
    rows, columns = rows.clamp(max=length - 1), columns.clamp(max=length - 1)
    bins = example.bins[rows[:, None], columns].masked_fill(is_padding, _IGNORE_INDEX)
    pairs = example.pairs[:, rows[:, None], columns]
    return pairs, example.embedding[rows], example.embedding[columns], rows, columns, bins


def fit_parameters(corpus: Sequence[CorpusEntry], model: str, step_count: int, bfloat16: bool) -> dict[str, np.ndarray]:
    """Train the head, and return its weights in half precision."""
    language_model = LanguageModel(model, torch.device("cpu"), torch.bfloat16 if bfloat16 else torch.float32)
    weights = train_head(language_model, corpus, step_count, bfloat16).state_dict()
    # Variances can exceed the range of half precision.
    return {name: (tensor.half() if tensor.dim() > 1 else tensor).numpy() for name, tensor in weights.items()}
