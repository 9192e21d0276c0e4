"""Reading the estimators that an earlier scikit-learn saved in a weights file."""

import inspect
from functools import cache
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF

from harness.progress import log

_VERIFIED_SERIES = {("1.9", "1.10")}
"""Pairs of scikit-learn releases, saving and loading, for which tests show the same predictions."""


def add_new_parameters(estimator: BaseEstimator) -> None:
    """Give the parameters that a later scikit-learn added their defaults."""
    if type(estimator).__module__.startswith("sklearn."):
        for name, parameter in inspect.signature(type(estimator)).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(estimator, name):
                setattr(estimator, name, parameter.default)


def migrate_tree(
    estimator: BaseDecisionTree, arguments: tuple[Any, ...], stored_nodes: np.ndarray
) -> tuple[tuple[Any, ...], np.ndarray]:
    """Convert a saved `Tree`'s constructor `arguments` and (node_count,) nodes to the installed release's."""
    nodes = np.zeros(len(stored_nodes), NODE_DTYPE)
    for name in stored_nodes.dtype.names or ():
        nodes[name] = stored_nodes[name]
    if len(arguments) == 3:  # Before scikit-learn 1.10 every split was numeric.
        arguments = (*arguments, np.full(arguments[0], -1, np.intp))
        nodes["split_kind"] = np.where(nodes["left_child"] != TREE_LEAF, 0, -1)
        estimator.is_categorical_ = None
    return arguments, nodes


def describe_versions(version: str) -> str:
    """Describe the mismatch between the saving `version` and the installed one."""
    return f"the weights were fitted with scikit-learn {version}, and {sklearn.__version__} is installed"


@cache
def report_version(version: str) -> None:
    """Log a warning, once, unless estimators saved by `version` are known to predict the same values."""
    saved, installed = (".".join(name.split(".")[:2]) for name in (version, sklearn.__version__))
    if saved != installed and (saved, installed) not in _VERIFIED_SERIES:
        log.warning(f"note: {describe_versions(version)}; its predictions may differ until `harness train` refits it")
