"""Score protein structure models, assess them without the native, and rank the methods that do.

The functions load on first use, so that importing the package, and `harness --help`, stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import InputError
from harness.version import __version__

if TYPE_CHECKING:
    from harness.api.assessing import assess
    from harness.api.comparing import Scorer, compare, compare_all_pairs
    from harness.api.evaluating import evaluate
    from harness.api.freezing import freeze, verify
    from harness.api.querying import sql
    from harness.api.running import run
    from harness.api.validating import validate
    from harness.methods.base import Learner, Method
    from harness.metrics.base import Metric, Score
    from harness.protein.pool import Estimates, Pool
    from harness.sources.base import Source

__all__ = [
    "Estimates",
    "InputError",
    "Learner",
    "Method",
    "Metric",
    "Pool",
    "Score",
    "Scorer",
    "Source",
    "__version__",
    "assess",
    "compare",
    "compare_all_pairs",
    "evaluate",
    "freeze",
    "run",
    "sql",
    "validate",
    "verify",
]

_MODULES = {
    "Estimates": "protein.pool",
    "Learner": "methods.base",
    "Method": "methods.base",
    "Metric": "metrics.base",
    "Pool": "protein.pool",
    "Score": "metrics.base",
    "Scorer": "api.comparing",
    "Source": "sources.base",
    "assess": "api.assessing",
    "compare": "api.comparing",
    "compare_all_pairs": "api.comparing",
    "evaluate": "api.evaluating",
    "freeze": "api.freezing",
    "run": "api.running",
    "sql": "api.querying",
    "validate": "api.validating",
    "verify": "api.freezing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
