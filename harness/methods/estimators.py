"""Serialization of estimators and tensors in JSON weights. Unlike pickle, skops builds only allow-listed classes."""

import base64
import sys
from functools import lru_cache
from typing import Any

import numpy as np

from harness.errors import InputError

_SKOPS_KEY = "skops, in base64"
_SAFETENSORS_KEY = "safetensors, in base64"


def serialize_value(value: Any) -> Any:
    """Serialize a value that JSON has no type for. Serves as the `default` of `json.dumps`."""
    if isinstance(value, np.generic):
        return value.item()
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        from safetensors.torch import save

        return {_SAFETENSORS_KEY: base64.b64encode(save({"tensor": value.detach().cpu().contiguous()})).decode()}
    import skops.io

    try:
        return {_SKOPS_KEY: base64.b64encode(skops.io.dumps(value, compression=8)).decode()}
    except Exception as error:  # skops propagates any exception from the object's methods.
        raise InputError(f"the weights cannot be serialized: they contain a {type(value).__name__} ({error})") from None


def deserialize_weights(weights: Any, packages: frozenset[str]) -> Any:
    """Rebuild the values that `serialize_value` serialized. `packages` are trusted, since the user runs them anyway."""
    if isinstance(weights, dict):
        if _SKOPS_KEY in weights:
            return _decode_estimator(weights[_SKOPS_KEY], packages)
        if _SAFETENSORS_KEY in weights:
            return _decode_tensor(weights[_SAFETENSORS_KEY])
        return {name: deserialize_weights(value, packages) for name, value in weights.items()}
    # A long list that starts with a number contains only numbers, and is not traversed.
    may_be_nested = isinstance(weights, list) and (len(weights) < 8 or not isinstance(weights[0], int | float))
    return [deserialize_weights(value, packages) for value in weights] if may_be_nested else weights


def _decode_tensor(text: str) -> Any:
    try:
        from safetensors import SafetensorError
        from safetensors.torch import load
    except ImportError:
        raise InputError("these weights hold PyTorch tensors; install the networks extra") from None
    try:
        return load(base64.b64decode(text))["tensor"]
    except (SafetensorError, ValueError, TypeError, KeyError) as error:
        raise InputError(f"a tensor in the weights cannot be read ({error})") from None


@lru_cache(maxsize=32)
def _decode_estimator(text: str, packages: frozenset[str]) -> Any:
    from harness.methods.estimator_loading import load_estimator

    try:
        return load_estimator(base64.b64decode(text), packages)
    except InputError:
        raise
    except Exception as error:  # As in `serialize_value`.
        raise InputError(f"the estimator in the weights cannot be read ({' '.join(str(error).split())})") from None
