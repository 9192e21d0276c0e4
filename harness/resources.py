"""The package's own data and classes, and the user's cache directory."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
# A wheel holds conf/ and datasets/ inside the package; a checkout, beside it.
_ROOT = PACKAGE_DIRECTORY if (PACKAGE_DIRECTORY / "conf").is_dir() else PACKAGE_DIRECTORY.parent
CONF_DIRECTORY = _ROOT / "conf"
DATASETS_DIRECTORY = _ROOT / "datasets"
DATA_DIRECTORY = PACKAGE_DIRECTORY / "data"


def get_cache_directory() -> Path:
    """Return the directory that caches downloads and predictions between runs."""
    return Path(os.environ.get("HARNESS_CACHE") or platformdirs.user_cache_path("protein-qa-harness"))


def is_built_in(component: object) -> bool:
    """Check whether the class of a method, feature group, source or distance predictor is part of this package."""
    return type(component).__module__.startswith("harness.")


@cache
def load_packaged_arrays(name: str) -> dict[str, Any]:
    """Load the arrays of the fitted table `harness/data/<name>.npz`."""
    import numpy as np

    with np.load(DATA_DIRECTORY / f"{name}.npz", allow_pickle=False) as arrays:
        return {key: arrays[key] for key in arrays if key != "provenance"}
