"""Methods that users write: a regressor in YAML, a `Learner`, a command."""

import base64
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import harness
from harness.methods.weights import hash_to_fold
from tests.support.data import SAMPLE

TARGETS = ["1ADZ", "1CRJ", "1HPV", "2SDF", "5EEP"]
SINGLE_CHAINS = f"dataset.targets=[{','.join(TARGETS)}]"
MODELS = SAMPLE / "1HPV" / "models.tar.xz"
BOOSTING_CONFIG = """defaults: [regressor, _self_]
estimator: {_target_: sklearn.ensemble.HistGradientBoostingRegressor, max_iter: 5}
groups: [C, D]
level: residue
"""


def test_a_regressor_is_cross_validated_as_scikit_learn_would(cli):
    assert cli("evaluate", SINGLE_CHAINS, "methods=[regressor]", "method.regressor.groups=[A]").status == 0
    table = harness.sql("out", "pivot (select target, model, feature, value from features) on feature using max(value)")
    table = table.merge(
        harness.sql("out", "select target, model, gdt_ts, score from labels join predictions using (target, model)")
    )
    inputs, is_held_out = (
        table.iloc[:, 2:-2],
        table["target"].map(lambda name: hash_to_fold(name, 5)) == hash_to_fold("1HPV", 5),
    )
    scaler = StandardScaler().fit(inputs[~is_held_out])
    ridge = Ridge().fit(scaler.transform(inputs[~is_held_out]), table["gdt_ts"][~is_held_out])
    expected = ridge.predict(scaler.transform(inputs[is_held_out])).clip(0, 1)
    assert table["score"][is_held_out].tolist() == pytest.approx(expected, abs=1e-3)


def test_a_yaml_file_is_trained_stored_and_swept(cli):
    Path("trees.yaml").write_text(BOOSTING_CONFIG)
    assert cli("train", SINGLE_CHAINS, "methods=[trees.yaml]").status == 0
    assert json.loads(Path("out/weights/trees.json").read_text())["method"] == "Regressor"
    residues = harness.assess(
        MODELS, method="trees.yaml", settings={"weights": "out/weights/trees.json"}, per_residue=True
    )
    assert residues["distance"].gt(0).all()
    result = cli(
        "evaluate", "-m", SINGLE_CHAINS, "methods=[trees.yaml]", "method.trees.estimator.max_iter=1,9", "out=swept"
    )
    assert result.status == 0
    assert pd.read_csv("swept/leaderboards/sweep.csv")["loss"].nunique() == 2


def test_weights_that_would_call_a_function_are_refused(cli):
    assert cli("train", SINGLE_CHAINS, "methods=[regressor]").status == 0
    weights = json.loads(Path("out/weights/regressor.json").read_text())
    serialized_function = base64.b64encode(skops.io.dumps(FunctionTransformer(print))).decode()
    for fold_weights in [weights["weights"], *(fold for _, fold in weights["folds"] if fold)]:
        fold_weights["estimator"] = dict.fromkeys(fold_weights["estimator"], serialized_function)
    Path("other.json").write_text(json.dumps(weights))
    statuses = harness.assess(MODELS, method="regressor", settings={"weights": "other.json"})["status"]
    assert statuses.str.contains("builtins.print").all()


def test_settings_that_an_estimator_rejects_give_a_one_line_error(cli):
    result = cli("evaluate", SINGLE_CHAINS, "methods=[regressor]", "+method.regressor.estimator.alpha=-1")
    assert result.status
    assert "could not be fitted" in result.err
    assert "Traceback" not in result.err


def test_a_command_runs_in_the_working_directory(cli):
    Path("rate.py").write_text("print(open('value.txt').read())")
    Path("value.txt").write_text("0.25")
    command = json.dumps([sys.executable, "rate.py", "{model}"])
    Path("rate.yaml").write_text(f"_target_: harness.methods.command.Command\ncommand: {command}\nscore: '([0-9.]+)'\n")
    assert np.all(harness.assess(MODELS, method="rate.yaml")["score"] == 0.25)
