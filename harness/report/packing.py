"""Encodes arrays and tables for the report's JavaScript."""

import base64
import json
from typing import Any

import numpy as np
import pandas as pd

_NAN_CODE, _MAX_CODE = -32768, 32767

type Json = dict[str, Any]


def pack_int16(values: np.ndarray) -> dict[str, Any]:
    """Encode each row of `values` as 16-bit integers with a scale factor, in base64."""
    rows = values.reshape(len(values), -1)
    scales = np.maximum(np.fmax.reduce(np.abs(rows), axis=1, initial=0), 1e-6) / _MAX_CODE
    integers = np.round(rows / scales[:, None])
    integers[np.isnan(integers)] = _NAN_CODE
    return {
        "scales": scales.astype(float).tolist(),
        "data": base64.b64encode(integers.astype("<i2").tobytes()).decode(),
    }


def pack_float32(values: np.ndarray) -> str:
    """Encode `values` as 32-bit floats in base64, for numbers whose order must be preserved."""
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def to_columns(table: pd.DataFrame) -> dict[str, Any]:
    """Convert `table` to lists by column, with enough digits that no value crosses a threshold by rounding."""
    split = json.loads(table.to_json(orient="split", double_precision=9))
    return dict(zip(split["columns"], map(list, zip(*split["data"], strict=True)), strict=False))
