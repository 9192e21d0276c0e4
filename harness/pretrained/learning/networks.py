"""A small feed-forward regression network."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Network = dict[str, Any]
"""`mean` and `scale` of the inputs, then `weights_0`, `biases_0` and so on."""

_MAX_Z_SCORE = 4
"""Inputs are clipped to this many standard deviations, since extrapolation is unreliable."""


def fit_network(
    inputs: np.ndarray,
    outputs: np.ndarray,
    hidden_sizes: Sequence[int],
    weight_decay: float,
    epochs: int,
    seed: int = 0,
    standardise: bool = True,
) -> Network:
    """Fit a multilayer perceptron to (rows, inputs) `inputs` and (rows,) or (rows, outputs) `outputs`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    mean, scale = np.zeros(inputs.shape[1]), np.ones(inputs.shape[1])
    if standardise:
        mean, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-6)
    regressor = MLPRegressor(
        hidden_layer_sizes=tuple(hidden_sizes),
        alpha=weight_decay,
        solver="lbfgs" if len(inputs) < 5000 else "adam",
        batch_size=min(256, len(inputs)),
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=seed,
    )
    with warnings.catch_warnings():
        # A fixed number of epochs is part of the regularisation.
        warnings.simplefilter("ignore", ConvergenceWarning)
        regressor.fit(_standardise_inputs(inputs, mean, scale), outputs.astype(np.float32))
    network = {"mean": mean, "scale": scale}
    for layer, (weights, biases) in enumerate(zip(regressor.coefs_, regressor.intercepts_, strict=True)):
        network |= {
            f"weights_{layer}": weights.astype(float).round(4),
            f"biases_{layer}": biases.astype(float).round(4),
        }
    return {name: values.tolist() for name, values in network.items()}


def _standardise_inputs(inputs: np.ndarray, mean: Any, scale: Any) -> np.ndarray:
    centred = np.asarray(inputs, np.float32) - np.asarray(mean, np.float32)
    return (centred / np.asarray(scale, np.float32)).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)


def apply_network(network: Mapping[str, Any], inputs: np.ndarray) -> np.ndarray:
    """Predict (rows, outputs) from (rows, inputs). A row with an undefined input gives NaN."""
    values = _standardise_inputs(inputs, network["mean"], network["scale"])
    for layer in range(len(network) // 2 - 1):
        weights, biases = (np.asarray(network[f"{name}_{layer}"], np.float32) for name in ("weights", "biases"))
        values = (np.maximum(values, 0) if layer else values) @ weights + biases
    return values
