"""Validation of a loaded estimator's indices and shapes, which compiled code uses without bounds checks."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.metrics._dist_metrics import DistanceMetric32, DistanceMetric64
from sklearn.neighbors import BallTree, KDTree
from sklearn.neighbors._ball_tree import BallTree32, BallTree64
from sklearn.neighbors._base import NeighborsBase
from sklearn.neighbors._kd_tree import KDTree32, KDTree64
from sklearn.svm._base import BaseLibSVM, BaseSVC
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import TREE_LEAF, Tree

from harness.errors import InputError
from harness.store.migrations.scikit_learn import add_new_parameters, migrate_tree

_MAX_FEATURE_COUNT = 10_000_000
_MERSENNE_TWISTER_WORDS, _PHILOX_WORDS = 624, 4


class StoredTree(NamedTuple):
    """A `Tree` as it was saved. Its constructor reads out of bounds too, so it is built only after validation."""

    arguments: tuple[Any, ...]
    state: dict[str, Any]


def validate_estimators(root: Any) -> None:
    """Validate every object inside `root`, innermost first, and replace each `StoredTree` with its `Tree`."""
    for instance in _walk_objects(root, {}):
        if isinstance(instance, BaseEstimator):
            add_new_parameters(instance)
        shadowed = [name for name in getattr(instance, "__dict__", ()) if _is_method(type(instance), name)]
        _require(not shadowed, instance, f"attributes that replace its methods {', '.join(shadowed)}")
        for classes, validate in _VALIDATORS:
            if isinstance(instance, classes):
                validate(instance)
        if isinstance(centers := getattr(instance, "__dict__", {}).get("cluster_centers_"), np.ndarray):
            _require(
                centers.shape[1:] == (_get_feature_count(instance),), instance, "cluster_centers_ of a wrong shape"
            )


def _walk_objects(value: Any, visited: dict[int, Any]) -> Iterator[Any]:
    if isinstance(value, str | int | float | type) or value is None or id(value) in visited:
        return
    visited[id(value)] = value
    children: Iterable[Any]
    if isinstance(value, StoredTree):
        raise InputError("the weights hold a Tree that is not the tree_ of a decision tree")
    if isinstance(value, np.ndarray):
        children = np.asarray(value).flat if value.dtype == object else ()
    elif isinstance(value, dict):
        children = value.values()
    elif isinstance(value, list | tuple | set):
        children = value
    else:
        attributes = getattr(value, "__dict__", {})
        children = [x for name, x in attributes.items() if name != "tree_" or not isinstance(value, BaseDecisionTree)]
    for child in children:
        yield from _walk_objects(child, visited)
    yield value


def _is_method(cls: type, name: str) -> bool:
    return inspect.isfunction(inspect.getattr_static(cls, name, None))


def _require(condition: object, instance: object, defect: str) -> None:
    if not condition:
        raise InputError(f"the weights hold an invalid {type(instance).__name__}: it has {defect}")


def _is_in_range(indices: Any, start: Any, stop: Any) -> bool:
    indices = np.asarray(indices)
    return indices.dtype.kind in "iu" and bool(((start <= indices) & (indices < stop)).all())


def _get_feature_count(estimator: Any) -> int:
    """Get `n_features_in_`, without which scikit-learn accepts an input of any width."""
    count = getattr(estimator, "n_features_in_", None)
    _require(
        isinstance(count, int | np.integer) and 0 < count <= _MAX_FEATURE_COUNT, estimator, f"n_features_in_={count}"
    )
    assert count
    return int(count)


def _validate_splits(
    estimator: Any, is_split: np.ndarray, left: np.ndarray, right: np.ndarray, features: np.ndarray
) -> None:
    """Check one tree's (node_count,) arrays. A child must follow its parent, which also rules out cycles."""
    _require(is_split.ndim == 1 and len(is_split), estimator, "a tree without nodes")
    _require(
        getattr(estimator, "_preprocessor", None) is None, estimator, "categorical features, which are unsupported"
    )
    parents, feature_count = np.flatnonzero(is_split), _get_feature_count(estimator)
    for children in (left[parents], right[parents]):
        _require(_is_in_range(children, parents + 1, len(is_split)), estimator, "a child index out of range")
    _require(
        _is_in_range(features[parents], 0, feature_count), estimator, f"a feature index outside 0..{feature_count - 1}"
    )


def _build_decision_tree(estimator: BaseDecisionTree) -> None:
    if "tree_" not in vars(estimator):
        return
    _require(isinstance(estimator.tree_, StoredTree), estimator, "a tree_ that is no Tree")
    arguments, state = estimator.tree_
    _require(arguments[0] == _get_feature_count(estimator), estimator, f"a tree for {arguments[0]} features")
    (feature_count, class_counts, output_count, category_counts), nodes = migrate_tree(
        estimator, arguments, state["nodes"]
    )
    is_split = nodes["left_child"] != TREE_LEAF
    _validate_splits(estimator, is_split, nodes["left_child"], nodes["right_child"], nodes["feature"])
    _require((nodes["right_child"][~is_split] == TREE_LEAF).all(), estimator, "a leaf with a child")
    _require(state["node_count"] == len(nodes), estimator, f"node_count={state['node_count']} for {len(nodes)} nodes")
    has_outputs = output_count > 0 and class_counts.shape == (output_count,) and (class_counts > 0).all()
    _require(has_outputs, estimator, f"n_outputs={output_count} with n_classes={class_counts}")
    _require(category_counts.shape == (feature_count,), estimator, "n_categories of a wrong shape")
    estimator.tree_ = Tree(feature_count, class_counts, output_count, category_counts)
    estimator.tree_.__setstate__({**state, "nodes": nodes})


def _validate_gradient_boosting(estimator: BaseGradientBoosting) -> None:
    """Its compiled loop passes the input to every tree unchecked, and adds to the initial prediction in place."""
    if "estimators_" not in vars(estimator):
        return
    trees, feature_count = estimator.estimators_, _get_feature_count(estimator)
    _require(trees.ndim == 2 and trees.size, estimator, f"estimators_ of shape {trees.shape}")
    for tree in trees.flat:
        is_matching = isinstance(tree, BaseDecisionTree) and tree.tree_.n_features == feature_count
        _require(is_matching, estimator, f"a stage that is no tree for {feature_count} features")
    for row_count in (1, 2):
        shape = estimator._raw_predict_init(np.zeros((row_count, feature_count), np.float32)).shape
        _require(shape == (row_count, trees.shape[1]), estimator, f"an init_ that predicts the shape {shape}")


def _validate_histogram_boosting(estimator: BaseHistGradientBoosting) -> None:
    _require(not getattr(estimator, "_in_fit", False), estimator, "_in_fit set, which skips the check of its input")
    for iteration in getattr(estimator, "_predictors", ()):
        for predictor in iteration:
            _require(isinstance(predictor, TreePredictor), estimator, "a stage that is no TreePredictor")
            nodes = predictor.nodes
            _validate_splits(estimator, nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"])
            _require(not nodes["is_categorical"].any(), estimator, "categorical splits, which are unsupported")


def _validate_bin_mapper(mapper: _BinMapper) -> None:
    lengths = set(map(len, (mapper.bin_thresholds_, mapper.is_categorical_, mapper.n_bins_non_missing_)))
    _require(len(lengths) == 1, mapper, f"arrays for different numbers of features, {sorted(lengths)}")


def _validate_svm(estimator: BaseLibSVM) -> None:
    if "support_" not in vars(estimator):
        return
    _require("_impl" not in vars(estimator) and not estimator._sparse, estimator, "another or a sparse implementation")
    class_count, vector_count = len(estimator._n_support), len(estimator.support_)
    pair_count = class_count * (class_count - 1) // 2
    expected_shapes = {"_dual_coef_": (class_count - 1, vector_count), "_intercept_": (pair_count,)}
    if estimator._probA.size or estimator._probB.size:
        expected_shapes |= dict.fromkeys(["_probA", "_probB"], (pair_count,))
    if estimator.kernel == "precomputed" or callable(estimator.kernel):
        _require(_is_in_range(estimator.support_, 0, estimator.shape_fit_[0]), estimator, "support_ out of range")
    else:
        expected_shapes["support_vectors_"] = vector_count, _get_feature_count(estimator)
    for name, expected in expected_shapes.items():
        shape = getattr(estimator, name).shape
        _require(shape == expected, estimator, f"{name} of shape {shape}; expected {expected}")
    counts = estimator._n_support
    is_partition = _is_in_range(counts, 0, vector_count + 1) and counts.sum() == vector_count
    is_consistent = class_count > 1 and is_partition if isinstance(estimator, BaseSVC) else class_count == 2
    _require(is_consistent, estimator, f"_n_support={counts} for {vector_count} support vectors")


def _validate_neighbors(estimator: NeighborsBase) -> None:
    if "_fit_X" not in vars(estimator):
        return
    expected = estimator.n_samples_fit_, _get_feature_count(estimator)
    _require(
        estimator._fit_X.shape == expected, estimator, f"_fit_X of shape {estimator._fit_X.shape}; expected {expected}"
    )
    if hasattr(estimator, "_y"):
        _require(len(estimator._y) == expected[0], estimator, f"{len(estimator._y)} labels for {expected[0]} samples")
    if hasattr(estimator, "classes_") and not estimator.outputs_2d_:
        _require(_is_in_range(estimator._y, 0, len(estimator.classes_)), estimator, "a class index out of range")


def _validate_search_tree(tree: KDTree | BallTree) -> None:
    points, indices, nodes, bounds, _, _, node_count, *_, metric, sample_weights = tree.__getstate__()
    point_count, feature_count = points.shape
    bound_count = 2 if isinstance(tree, KDTree32 | KDTree64) else 1
    _require(node_count == len(nodes) > 0, tree, f"n_nodes={node_count} for {len(nodes)} nodes")
    _require(bounds.shape == (bound_count, node_count, feature_count), tree, f"node_bounds of shape {bounds.shape}")
    _require(len(indices) == point_count and _is_in_range(indices, 0, point_count), tree, "a point index out of range")
    starts, ends = nodes["idx_start"], nodes["idx_end"]
    _require(_is_in_range(starts, 0, ends + 1) and _is_in_range(ends, 0, point_count + 1), tree, "a node out of range")
    parents = np.flatnonzero(nodes["is_leaf"] == 0)
    _require(_is_in_range(2 * parents + 2, 0, node_count), tree, "a child index out of range")
    # A radius query writes the points of all leaves into one array of point_count entries.
    left, right = 2 * parents + 1, 2 * parents + 2
    splits = starts[left] == starts[parents], ends[left] == starts[right], ends[right] == ends[parents]
    _require(np.all(splits), tree, "a node whose children do not partition it")
    _require(sample_weights is None or len(sample_weights) == point_count, tree, "sample weights of a wrong length")
    _validate_metric(metric)
    metric._validate_data(points)


def _validate_metric(metric: DistanceMetric32 | DistanceMetric64) -> None:
    _, _, matrix = metric.__getstate__()
    _require(matrix.shape[0] == matrix.shape[1], metric, f"a matrix of shape {matrix.shape}")


def _validate_random_state(generator: np.random.RandomState | np.random.Generator) -> None:
    state: Any = (
        generator.bit_generator.state if isinstance(generator, np.random.Generator) else generator.get_state(False)
    )
    _require(0 <= state["state"].get("pos", 0) <= _MERSENNE_TWISTER_WORDS, generator, "a position out of range")
    _require(0 <= state.get("buffer_pos", 0) <= _PHILOX_WORDS, generator, "a position out of range")


_VALIDATORS: list[tuple[Any, Any]] = [
    (BaseDecisionTree, _build_decision_tree),
    (BaseGradientBoosting, _validate_gradient_boosting),
    (BaseHistGradientBoosting, _validate_histogram_boosting),
    (_BinMapper, _validate_bin_mapper),
    (BaseLibSVM, _validate_svm),
    (NeighborsBase, _validate_neighbors),
    (KDTree32 | KDTree64 | BallTree32 | BallTree64, _validate_search_tree),
    (DistanceMetric32 | DistanceMetric64, _validate_metric),
    (np.random.RandomState | np.random.Generator, _validate_random_state),
]
