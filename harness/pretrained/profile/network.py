"""The built-in predictor of secondary structure and burial, for targets without such predictions."""

import numpy as np

from harness.pretrained.learning.networks import apply_network
from harness.protein.chemistry import UNKNOWN, encode_sequence
from harness.protein.pool import Profile
from harness.resources import load_packaged_arrays

_WINDOW_RADIUS, _WIDE_WINDOW_RADIUS = 7, 20


def encode_windows(sequence: str) -> np.ndarray:
    """Encode (L, inputs): a one-hot window around each residue, the composition of a wider window, and the length."""
    one_hot = np.eye(UNKNOWN + 1, dtype=np.float32)[encode_sequence(sequence)][:, :UNKNOWN]

    def get_windows(radius: int) -> np.ndarray:
        return np.lib.stride_tricks.sliding_window_view(
            np.pad(one_hot, ((radius, radius), (0, 0))), 2 * radius + 1, axis=0
        )

    log_length = np.full((len(sequence), 1), np.log(len(sequence) / 100), np.float32)
    return np.hstack(
        [
            get_windows(_WINDOW_RADIUS).reshape(len(sequence), -1),
            5 * get_windows(_WIDE_WINDOW_RADIUS).mean(axis=2),
            log_length,
        ]
    )


def _predict_output(sequence: str, output_name: str) -> np.ndarray:
    """Predict (L, 3) values if `output_name` is "states", or (L, 1) if it is "buried"."""
    network = {
        name.removeprefix(f"{output_name}."): values
        for name, values in load_packaged_arrays("profile").items()
        if name.startswith(output_name)
    }
    return apply_network(network, encode_windows(sequence))


def complete_profile(profile: Profile, sequence: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the (L,) states and burial of `profile`, and predict whichever is missing."""
    states, buried = profile.states, profile.buried
    if states is None:
        probabilities = np.pad(_predict_output(sequence, "states"), ((1, 1), (0, 0)), "edge")
        states = (probabilities[:-2] + probabilities[1:-1] + probabilities[2:]).argmax(axis=1)
    return states, _predict_output(sequence, "buried")[:, 0] > 0.5 if buried is None else buried
