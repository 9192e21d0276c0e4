"""Training of the network that predicts the amino acid at each position of a CA trace."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from harness.geometry.environments import PAIR_FEATURE_COUNT, RESIDUE_FEATURE_COUNT, compute_environments
from harness.pretrained.corpus import CorpusEntry
from harness.pretrained.sequence_fit.network import compute_logits
from harness.progress import log, track_progress
from harness.protein.chemistry import CA, UNKNOWN, encode_sequence

_SHAPES = {
    "pair_1": (PAIR_FEATURE_COUNT, 64),
    "pair_2": (64, 48),
    "gathered": (48, 128),
    "own": (RESIDUE_FEATURE_COUNT, 128),
    "joined": (128, 128),
    "out": (128, UNKNOWN),
}
_EPOCHS, _BATCH_SIZE, _LEARNING_RATE = 5, 4, 4e-3
# Å on each coordinate. Without it the network would reward exact bond geometry, and not the fold.
_NOISE_RANGE = (0.1, 0.4)
_VALIDATION_STRIDE = 100


def _generate_batches(chains: Sequence[CorpusEntry], rng: np.random.Generator) -> Iterator[list[torch.Tensor]]:
    for start in range(0, len(chains), _BATCH_SIZE):
        parts = []
        for structure in (entry.structure for entry in chains[start : start + _BATCH_SIZE]):
            types, trace = encode_sequence(structure.sequence).astype(np.int64), structure.coordinates[:, CA]
            noisy_trace = trace + rng.normal(0, rng.uniform(*_NOISE_RANGE), trace.shape)
            is_known = structure.present & (types < UNKNOWN)
            inputs = [*compute_environments(noisy_trace.astype(np.float32), types)[:3], types]
            parts.append(inputs if is_known.all() else [values[is_known] for values in inputs])
        yield [torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True)]


def fit_parameters(corpus: Sequence[CorpusEntry]) -> dict[str, np.ndarray]:
    """Train the network. Returns its weights and the amino acid frequencies of the training chains."""
    rng, generator = np.random.default_rng(0), torch.Generator().manual_seed(0)
    layers = {name: torch.randn(shape, generator=generator) / shape[0] ** 0.5 for name, shape in _SHAPES.items()}
    layers |= {f"{name}_bias": torch.zeros(shape[1]) for name, shape in _SHAPES.items() if name != "gathered"}
    validation_chains, chains = (
        corpus[::_VALIDATION_STRIDE],
        [entry for index, entry in enumerate(corpus) if index % _VALIDATION_STRIDE],
    )
    optimiser = torch.optim.Adam([values.requires_grad_() for values in layers.values()])
    step_count = -(-len(chains) // _BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, total_steps=_EPOCHS * step_count, pct_start=0.05
    )
    for epoch in range(_EPOCHS):
        shuffled_chains = [chains[index] for index in rng.permutation(len(chains))]
        for *inputs, types in track_progress(_generate_batches(shuffled_chains, rng), "training", step_count):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(compute_logits(layers, *inputs), types).backward()
            optimiser.step()
            schedule.step()
        is_correct = [
            compute_logits(layers, *inputs).argmax(dim=1) == types
            for *inputs, types in _generate_batches(validation_chains, rng)
        ]
        log.info(
            f"epoch {epoch + 1}: {torch.cat(is_correct).float().mean():.1%} of the held-out residues are recovered"
        )
    counts = (
        np.bincount(encode_sequence("".join(entry.structure.sequence for entry in chains)), minlength=UNKNOWN)[:UNKNOWN]
        + 1
    )
    arrays = {name: values.detach().numpy().astype(np.float16) for name, values in layers.items()}
    return arrays | {"frequencies": counts / counts.sum()}
