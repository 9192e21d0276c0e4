"""The network that predicts each residue's amino acid from its environment."""

from collections.abc import Mapping
from typing import Any


def compute_logits(layers: Mapping[str, Any], residue_features: Any, pair_features: Any, weights: Any) -> Any:
    """Compute (L, 20) logits from `environments`, as numpy arrays or as torch tensors."""

    def apply_layer(name: str, inputs: Any) -> Any:
        return (inputs @ layers[name] + layers[f"{name}_bias"]).clip(0, None)

    messages = apply_layer("pair_2", apply_layer("pair_1", pair_features.reshape(-1, pair_features.shape[2]))).reshape(
        *pair_features.shape[:2], -1
    )
    aggregated_messages = (weights[:, None] @ messages)[:, 0]
    hidden = apply_layer("joined", aggregated_messages @ layers["gathered"] + apply_layer("own", residue_features))
    return hidden @ layers["out"] + layers["out_bias"]
