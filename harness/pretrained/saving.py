"""Saving of fitted parameters as plain arrays, with their provenance."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from harness.io.files import write_file


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray], provenance: Mapping[str, Any]) -> None:
    """Save `arrays` to a compressed npz file, with `provenance` as JSON."""
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, provenance=json.dumps(provenance), **arrays)
    write_file(path, content.getvalue())
