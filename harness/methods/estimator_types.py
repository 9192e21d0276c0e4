"""The allow-list of types in a stored estimator.

skops trusts a name whatever its node does with it, and several nodes call the named object with stored arguments.
So each name is resolved, and checked together with the kind of its node, before anything is built.
"""

import inspect
import re
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Collection
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from harness.errors import InputError

_TYPES_BY_LOADER: dict[str, tuple[type, ...]] = {
    "DictNode": (dict, OrderedDict, Bunch),
    "DefaultDictNode": (defaultdict,),
    "ListNode": (list,),
    "SetNode": (set,),
    "TupleNode": (tuple,),
    "SliceNode": (slice,),
    "BytesNode": (bytes,),
    "BytearrayNode": (bytearray,),
    "JsonNode": (str,),
    "DTypeNode": (np.dtype,),
    "NdArrayNode": (np.ndarray, *np.sctypeDict.values()),
    "MaskedArrayNode": (np.ma.MaskedArray,),
    "RandomStateNode": (np.random.RandomState,),
    "RandomGeneratorNode": (np.random.Generator,),
    "TypeNode": (bool, int, float, str, list, set, tuple, *np.sctypeDict.values()),
}
_DATA_PACKAGES = ("builtins", "collections", "numpy")
_LOSS_MODULES = ("sklearn._loss._loss", "sklearn.linear_model._sgd_fast")
_INTERNAL_MODULES = (
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "sklearn.calibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor",
    "sklearn.gaussian_process.kernels",
    "sklearn.metrics._dist_metrics",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
    "sklearn.neighbors._ball_tree",
    "sklearn.neighbors._kd_tree",
    "sklearn.neural_network._stochastic_optimizers",
    "sklearn.utils._metadata_requests",
)
"""Modules that define the other classes inside a fitted scikit-learn estimator."""
_TEST_MODULE = re.compile(r"sklearn\.(.*\.)?(tests|_testing|_mocking|estimator_checks)(\.|$)")
_LOAD_HOOKS = {"__new__", "__setstate__", "__del__"}


def check_type(loader: str, module_name: str, name: str, packages: Collection[str]) -> None:
    """Raise `InputError` unless a skops node of the kind `loader` may name this object.

    `packages` are the top-level packages whose estimators are permitted.
    """
    package = module_name.partition(".")[0]
    if loader == "FunctionNode" and package in ("numpy", "scipy"):
        return  # Of these, skops accepts the ufuncs only.
    resolved = None
    if package in packages and not _TEST_MODULE.match(module_name):
        resolved = _resolve_class(module_name, name)
    elif package in _DATA_PACKAGES:
        resolved = getattr(sys.modules.get(module_name), name, None)
    if not (isinstance(resolved, type) and _is_allowed(loader, resolved, packages)):
        raise InputError(
            f"the weights hold a {module_name}.{name}, which is no estimator class of {' or '.join(sorted(packages))}"
        )


def _resolve_class(module_name: str, name: str) -> Any:
    """Look up `name`. Importing runs a module, so one that is not loaded yet must first be seen to define the class."""
    if module_name not in sys.modules:
        try:
            spec: Any = find_spec(module_name)
            source = spec.loader.get_source(module_name)
        except ImportError, AttributeError:
            return None
        # A compiled extension has no source.
        if source is not None and not re.search(rf"^class {re.escape(name)}\b", source, re.MULTILINE):
            return None
    return vars(import_module(module_name)).get(name)


def _is_allowed(loader: str, cls: type, packages: Collection[str]) -> bool:
    if cls in _TYPES_BY_LOADER.get(loader, ()):
        return True
    package = cls.__module__.partition(".")[0]
    if package not in packages:
        return False
    if loader == "LossNode":
        return cls.__module__ in _LOSS_MODULES
    if loader == "TupleNode":
        return cls.__bases__ == (tuple,) and hasattr(cls, "_fields")
    if loader != "ObjectNode":  # The one node that builds an instance without calling its class.
        return False
    if package == "sklearn":
        return issubclass(cls, BaseEstimator) or cls.__module__ in _INTERNAL_MODULES
    is_estimator = any(inspect.isroutine(getattr(cls, name, None)) for name in ("fit", "predict", "transform"))
    return is_estimator or issubclass(cls, BaseEstimator) or _is_plain_record(cls)


def _is_plain_record(cls: type) -> bool:
    """Tell whether loading an instance only fills its `__dict__`, and so runs no code of `cls`."""
    return all(_LOAD_HOOKS.isdisjoint(vars(base)) for base in cls.__mro__[:-1])
