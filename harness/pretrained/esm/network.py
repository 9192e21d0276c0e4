"""Distance prediction from one sequence: ESM-2 (Lin et al., 2023) with a small custom head."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from harness.errors import InputError
from harness.protein.distogram import STANDARD_EDGES, Distogram

ATTENTION_CHANNELS = 48
BIN_COUNT = len(STANDARD_EDGES)
_WIDTH, _RESIDUE_CHANNELS = 48, 16
_DILATIONS = (1, 2, 4, 1, 2)
_SEPARATION_EDGES = np.array([*range(1, 13), 14, 16, 20, 24, 32, 48, 64, 96])
_ATTENTION_SCALE = 0.01
_MAX_TIMEOUT_SECONDS = 2_000_000
"""The hub's HTTP client raises `OverflowError` on a timeout of 2³¹ ms or more, which users set to mean none."""


class LanguageModel:
    """ESM-2, processed one layer at a time so that its hundreds of attention maps are never all in memory."""

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        import transformers
        from huggingface_hub import constants

        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            model = transformers.EsmForMaskedLM.from_pretrained(name, attn_implementation="eager", use_safetensors=True)
        except OSError as error:
            raise InputError(f"cannot load {name}: {str(error).splitlines()[0]}") from None
        self._model = model.esm.eval().to(device, dtype)
        self._device = device
        config = model.config
        self.head_count, self.width = config.num_hidden_layers * config.num_attention_heads, config.hidden_size

    @torch.no_grad()
    def embed_sequence(
        self, sequence: str, callback: Callable[[slice, torch.Tensor], None]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Compute the (L, width) embedding, and the (L, L) logits of ESM-2's contact head.

        `callback` is called with each layer's slice of heads and their (heads, L, L) attention maps.
        """
        regression = self._model.contact_head.regression
        logits = regression.bias.float().expand(len(sequence), len(sequence)).clone()

        def process_layer(layer: int, module: nn.Module, inputs: Any, outputs: Any) -> None:
            maps = outputs[1][0, :, 1:-1, 1:-1].float()
            maps = maps + maps.mT
            sums = maps.sum(dim=2, keepdim=True)
            maps -= sums * (sums.mT / sums.sum(dim=1, keepdim=True).clamp(min=1e-12))
            heads = slice(layer * len(maps), (layer + 1) * len(maps))
            logits.add_(torch.tensordot(regression.weight[0, heads].float(), maps, dims=1))
            maps /= _ATTENTION_SCALE
            callback(heads, maps.sign() * maps.abs().log1p())

        layers = enumerate(self._model.encoder.layer)
        hooks = [layer.attention.self.register_forward_hook(partial(process_layer, index)) for index, layer in layers]
        try:
            tokens = self._tokenizer(sequence, return_tensors="pt").input_ids.to(self._device)
            return self._model(tokens).last_hidden_state[0, 1:-1].float(), logits
        finally:
            for hook in hooks:
                hook.remove()

    def compute_features(self, sequence: str, projection: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Compute the embedding and (channels + 1, L, L) pair features: projected attention, then contact logits."""
        pairs = torch.zeros(len(projection) + 1, len(sequence) ** 2, device=self._device)

        def accumulate_projection(heads: slice, maps: torch.Tensor) -> None:
            pairs[:-1].addmm_(projection[:, heads], maps.flatten(1))

        embedding, logits = self.embed_sequence(sequence, accumulate_projection)
        pairs[-1] = logits.flatten()
        return embedding, pairs.unflatten(1, logits.shape)


def classify_separations(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Classify the sequence separation of each pair of residue indices."""
    return torch.bucketize((first - second).abs(), torch.as_tensor(_SEPARATION_EDGES, device=first.device), right=True)


def create_separation_embedding(channels: int) -> nn.Embedding:
    """Create an embedding of the sequence separation classes."""
    return nn.Embedding(len(_SEPARATION_EDGES) + 1, channels)


class DistanceHead(nn.Module):
    """A shallow residual network. Its receptive field is local, so it can be trained on crops."""

    projection: torch.Tensor

    def __init__(self, heads: int, width: int) -> None:
        super().__init__()
        self.register_buffer("projection", torch.zeros(ATTENTION_CHANNELS, heads))
        self.residues = nn.Sequential(nn.LayerNorm(width), nn.Dropout(0.3), nn.Linear(width, _RESIDUE_CHANNELS))
        self.separation = create_separation_embedding(_WIDTH)
        inputs = ATTENTION_CHANNELS + 1 + 2 * _RESIDUE_CHANNELS
        self.stem = nn.Sequential(nn.BatchNorm2d(inputs), nn.Conv2d(inputs, _WIDTH, 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(*_build_layer(dilation), *_build_layer(dilation)) for dilation in _DILATIONS
        )
        self.bins = nn.Sequential(nn.BatchNorm2d(_WIDTH), nn.ReLU(), nn.Conv2d(_WIDTH, BIN_COUNT, 1))

    def forward(
        self, pairs: torch.Tensor, embeddings: tuple[torch.Tensor, ...], positions: tuple[torch.Tensor, ...]
    ) -> torch.Tensor:
        """Compute (batch, bins, rows, columns) logits. `embeddings` and `positions` are (rows, columns) pairs."""
        rows, columns = (self.residues(embedding).mT for embedding in embeddings)
        rows, columns = rows[..., :, None], columns[..., None, :]
        inputs = torch.cat([pairs, rows + columns, rows * columns], dim=1).contiguous(memory_format=torch.channels_last)
        classes = classify_separations(positions[0][:, :, None], positions[1][:, None, :])
        hidden = self.stem(inputs) + self.separation(classes).permute(0, 3, 1, 2)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.bins(hidden)

    @torch.no_grad()
    def predict_distogram(self, embedding: torch.Tensor, pairs: torch.Tensor) -> Distogram:
        """Predict the distogram from an (L, width) `embedding` and (channels + 1, L, L) `pairs`."""
        positions = torch.arange(len(embedding), device=embedding.device)[None]
        logits = self(pairs[None], (embedding[None],) * 2, (positions,) * 2)[0].permute(1, 2, 0)
        probabilities = (logits + logits.transpose(0, 1)).div_(2).softmax(dim=2)
        probabilities[positions, positions] = torch.eye(BIN_COUNT, device=logits.device)[-1]
        return Distogram(probabilities.cpu().numpy(), STANDARD_EDGES)


def _build_layer(dilation: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(_WIDTH), nn.ReLU(), nn.Conv2d(_WIDTH, _WIDTH, 3, padding=dilation, dilation=dilation)]


class EsmDistances:
    """ESM-2 with a trained distance head."""

    def __init__(self, model: str, head: Path, device: torch.device) -> None:
        self.language_model = LanguageModel(model, device)
        self.head = DistanceHead(self.language_model.head_count, self.language_model.width).eval()
        with np.load(head, allow_pickle=False) as arrays:
            weights = {name: torch.from_numpy(arrays[name]) for name in arrays if name != "provenance"}
        try:
            self.head.load_state_dict(weights)
        except RuntimeError:
            raise InputError(f"{head} was not trained on {model}") from None
        self.head.to(device)

    def predict(self, sequence: str) -> Distogram:
        """Predict the distogram of `sequence`."""
        return self.head.predict_distogram(*self.language_model.compute_features(sequence, self.head.projection))
