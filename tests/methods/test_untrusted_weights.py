"""A weights file is untrusted input. Each crafted file here is harmless, and stays in a temporary directory."""

import base64
import io
import json
import sys
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn import ensemble, gaussian_process, linear_model, neighbors, neural_network, svm, tree
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from harness import InputError
from harness.methods.estimators import deserialize_weights, serialize_value
from harness.progress import log

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FEATURES = np.random.default_rng(0).random((80, 4))
LABELS = FEATURES @ [0.1, 0.2, 0.3, 0.4]
USER_MODULE = """
from pathlib import Path
from sklearn.base import BaseEstimator

class Estimator(BaseEstimator):
    def __init__(self, path=None):
        if path:
            Path(path).touch()

class Record:
    pass

class Writer:
    def __setstate__(self, state):
        Path(state["path"]).touch()
"""


def load_archive(content, packages=("sklearn",)):
    (key,) = serialize_value(np.zeros(1))
    return deserialize_weights({key: base64.b64encode(content).decode()}, frozenset(packages))


def get_schema(value):
    return json.loads(zipfile.ZipFile(io.BytesIO(skops.io.dumps(value))).read("schema.json"))


def build_edited_archive(value, edit_schema):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(value))) as original, zipfile.ZipFile(content, "w") as crafted:
        schema = json.loads(original.read("schema.json"))
        edit_schema(schema)
        for name in original.namelist():
            crafted.writestr(name, json.dumps(schema) if name == "schema.json" else original.read(name))
    return content.getvalue()


def build_node_archive(loader, dotted_name, content):
    module, _, name = dotted_name.rpartition(".")
    fields = {"__loader__": loader, "__module__": module, "__class__": name, "content": get_schema(content)}
    return build_edited_archive([], lambda schema: schema.update(fields))


@pytest.mark.parametrize(
    "estimator",
    [
        linear_model.SGDRegressor(),
        linear_model.TweedieRegressor(),
        ensemble.ExtraTreesRegressor(2),
        ensemble.BaggingRegressor(n_estimators=2, max_features=2),
        ensemble.GradientBoostingRegressor(n_estimators=2, loss="huber", init=linear_model.Ridge()),
        ensemble.HistGradientBoostingRegressor(max_iter=2),
        ensemble.VotingRegressor([("tree", tree.DecisionTreeRegressor()), ("svm", svm.NuSVR())]),
        gaussian_process.GaussianProcessRegressor(optimizer=None),
        neighbors.KNeighborsRegressor(algorithm="ball_tree", metric="seuclidean", metric_params={"V": np.ones(4)}),
        neighbors.RadiusNeighborsRegressor(leaf_size=3),
        neural_network.MLPRegressor(hidden_layer_sizes=2, max_iter=2),
        GridSearchCV(linear_model.Ridge(), {"alpha": [1, 2]}, cv=KFold(2)),
        make_pipeline(FunctionTransformer(np.log1p), KMeans(2), svm.SVR()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_fitted_estimator_predicts_the_same_after_loading(estimator):
    expected = estimator.fit(FEATURES, LABELS).predict(FEATURES)
    assert load_archive(skops.io.dumps(estimator)).predict(FEATURES).tolist() == expected.tolist()


@pytest.mark.parametrize("loader", ["ConstructorFromReduceNode", "ObjectNode", "TypeNode", "FunctionNode", "LossNode"])
@pytest.mark.parametrize(
    "name", ["sklearn.datasets._base.NamedTemporaryFile", "sklearn.datasets._base.Path", "sklearn.pipeline.Parallel"]
)
def test_a_name_that_scikit_learn_only_imports_is_refused(tmp_path, loader, name):
    arguments = ("w", -1, None, None, None, None, str(tmp_path))
    with pytest.raises(InputError, match=f"hold a {name}, which is no estimator class"):
        load_archive(build_node_archive(loader, name, arguments))
    assert not list(tmp_path.iterdir())


def test_a_users_package_gives_estimators_and_records_and_runs_nothing_else(tmp_path, monkeypatch):
    package, marker = tmp_path / "user_package", str(tmp_path / "marker")
    package.mkdir()
    (package / "models.py").write_text(USER_MODULE)
    (package / "script.py").write_text(f"open({marker!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("Estimator", "Record"):
        content = build_node_archive("ObjectNode", f"user_package.models.{name}", {"slope": 2})
        assert load_archive(content, ["sklearn", "user_package"]).slope == 2
        with pytest.raises(InputError, match="no estimator class of sklearn"):
            load_archive(content)
    for loader, name, content in [
        ("ConstructorFromReduceNode", "models.Estimator", (marker,)),
        ("ObjectNode", "models.Writer", {"path": marker}),
        ("ObjectNode", "models.Path", {}),
        ("ObjectNode", "script.Estimator", {}),
    ]:
        with pytest.raises(InputError, match="no estimator class"):
            load_archive(build_node_archive(loader, f"user_package.{name}", content), ["sklearn", "user_package"])
    assert "user_package.script" not in sys.modules
    assert not (tmp_path / "marker").exists()


def make_tree_editor(field, value):
    def corrupt_estimator(estimator):
        state = estimator.tree_.__getstate__()
        state["nodes"][field][0] = value

    return corrupt_estimator


def make_histogram_tree_editor(field, value):
    return lambda estimator: estimator._predictors[0][0].nodes[field].put(0, value)


def make_attribute_editor(name, value):
    return lambda estimator: setattr(estimator, name, value)


def make_search_tree_editor(index, field, position, value):
    def corrupt_estimator(estimator):
        array = estimator._tree.get_arrays()[index]
        (array[field] if field else array)[position] = value

    return corrupt_estimator


BOOSTING = ensemble.GradientBoostingRegressor(n_estimators=2)
HISTOGRAM = ensemble.HistGradientBoostingRegressor(max_iter=2)
NARROW_TREE = tree.DecisionTreeRegressor(max_depth=1).fit(FEATURES[:, :1], LABELS)


@pytest.mark.parametrize(
    ("estimator", "corrupt_estimator", "message"),
    [
        (tree.DecisionTreeRegressor(), make_tree_editor("left_child", 10**6), "child index"),
        (tree.DecisionTreeRegressor(), make_tree_editor("right_child", 0), "child index"),
        (tree.DecisionTreeRegressor(), make_tree_editor("right_child", -1), "child index"),
        (tree.DecisionTreeRegressor(), make_tree_editor("feature", 4), "feature index outside 0..3"),
        (tree.DecisionTreeRegressor(), make_tree_editor("feature", -2), "feature index"),
        (tree.DecisionTreeRegressor(), make_attribute_editor("n_features_in_", 1), "a tree for 4 features"),
        (tree.DecisionTreeRegressor(), lambda estimator: delattr(estimator, "n_features_in_"), "n_features_in_=None"),
        (tree.DecisionTreeRegressor(), make_attribute_editor("_validate_X_predict", np.add), "replace its methods"),
        (linear_model.Ridge(), make_attribute_editor("tree_", NARROW_TREE.tree_), "not the tree_ of a decision tree"),
        (ensemble.RandomForestRegressor(2), lambda forest: make_tree_editor("feature", 9)(forest[1]), "feature index"),
        (BOOSTING, lambda estimator: estimator.estimators_.put(0, NARROW_TREE), "no tree for 4 features"),
        (BOOSTING, lambda estimator: setattr(estimator, "estimators_", estimator.estimators_.T), "init_"),
        (HISTOGRAM, make_histogram_tree_editor("left", 10**6), "child index"),
        (HISTOGRAM, make_histogram_tree_editor("right", 0), "child index"),
        (HISTOGRAM, make_histogram_tree_editor("feature_idx", 4), "feature index"),
        (HISTOGRAM, make_histogram_tree_editor("is_categorical", 1), "categorical"),
        (svm.SVR(), make_attribute_editor("_dual_coef_", np.zeros((1, 1))), "_dual_coef_ of shape"),
        (svm.SVR(), make_attribute_editor("_intercept_", np.zeros(0)), "_intercept_ of shape"),
        (neighbors.KNeighborsRegressor(), make_search_tree_editor(1, None, 0, 80), "point index"),
        (neighbors.KNeighborsRegressor(), make_search_tree_editor(2, "idx_end", -1, 81), "node out of range"),
        (neighbors.KNeighborsRegressor(), make_search_tree_editor(2, "is_leaf", -1, 0), "child index"),
        (neighbors.KNeighborsRegressor(algorithm="brute"), make_attribute_editor("_fit_X", FEATURES[:, :1]), "_fit_X"),
        (KMeans(2), make_attribute_editor("cluster_centers_", np.zeros((2, 1))), "cluster_centers_"),
    ],
)
def test_an_index_or_shape_that_compiled_code_would_trust_is_refused(estimator, corrupt_estimator, message):
    corrupt_estimator(estimator.fit(FEATURES, LABELS))
    with pytest.raises(InputError, match=message):
        load_archive(skops.io.dumps(make_pipeline(estimator)))


@pytest.mark.parametrize("field", ["node_count", "n_outputs"])
def test_the_counts_of_a_tree_are_checked_before_it_is_built(field):
    def edit_schema(schema):
        node = schema["content"]["content"]["tree_"]
        count = node["content"]["content"][field] if field == "node_count" else node["__reduce__"]["args"]["content"][2]
        count.update(content="1000000", __id__=1)

    with pytest.raises(InputError, match=f"{field}=1000000"):
        load_archive(build_edited_archive(NARROW_TREE, edit_schema))


@pytest.mark.filterwarnings("error")
def test_an_unverified_scikit_learn_version_gets_one_note(monkeypatch):
    def edit_schema(schema):
        schema["content"]["content"]["_sklearn_version"]["content"] = '"0.99.0"'

    messages = []
    monkeypatch.setattr(log, "warning", messages.append)
    for alpha in (1, 2):
        assert load_archive(build_edited_archive(linear_model.Ridge(alpha), edit_schema)).alpha == alpha
    assert len(messages) == 1
    assert "fitted with scikit-learn 0.99.0" in messages[0]
