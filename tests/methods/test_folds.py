"""Cross-validation keeps families and homologs together."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import harness
from harness.methods import folds
from harness.methods.base import Learner
from harness.methods.weights import parse_weights, train_method
from harness.protein.pool import Estimates
from tests.support.data import read_sample_native, unpack_sample

SPY = ("+method.spy._target_=tests.methods.test_folds.Spy", "methods=[spy]")


class Spy(Learner):
    """Reports its training targets as the basis of its estimates."""

    needs = frozenset()

    def __init__(self, weights="cross_validate"):
        self.weights = weights

    def digest(self, example):
        return example.pool.target

    def fit(self, digests):
        return {"targets": sorted(digests)}

    def predict_with(self, pool, weights):
        return Estimates(np.full(len(pool.names), 0.5), basis=" ".join(weights["targets"]))


def get_training_targets(out="out"):
    rows = harness.sql(out, "select distinct target, basis from predictions")
    return {target: set(basis.split()) for target, basis in rows.itertuples(index=False)}


def read_frozen_folds(path):
    with zipfile.ZipFile(path) as archive, archive.open("folds.parquet") as table:
        return pd.read_parquet(table).set_index("target")["fold"]


@given(
    relations=st.lists(st.tuples(st.integers(0, 6), st.sets(st.integers(0, 11), max_size=2)), min_size=2, max_size=14),
    sources=st.booleans(),
)
def test_no_weights_were_trained_on_a_target_of_the_same_connected_component(relations, sources):
    """Each target has a family (0 for none) and up to two of twelve unrelated protein domains."""
    rng, names = np.random.default_rng(0), [f"t{index:02}" for index in range(len(relations))]
    domains = ["".join(rng.choice(list("ACDEFGIKLMNPQRSTVWY"), 40)) for _ in range(12)]
    sequences = {
        name: "".join(domains[i] for i in sorted(ids)) for name, (_, ids) in zip(names, relations, strict=True)
    }
    families = {name: str(family) for name, (family, _) in zip(names, relations, strict=True) if family}
    edges = [[bool((a and a == b) or a_ids & b_ids) for b, b_ids in relations] for a, a_ids in relations]
    component = dict(zip(names, connected_components(np.array(edges))[1], strict=True))
    labelled = names[1:]
    fold_setting = {name: str(index % 3) for index, name in enumerate(names)} if sources else 3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folds, "_DATABASE_SIZE", 4)
        bundle = parse_weights(
            train_method(Spy(), {name: name for name in labelled}, sequences, fold_setting, families).to_json()
        )
    for name in names:
        weights = bundle.select_weights(name, sequences[name])
        unrelated = {other for other in labelled if component[other] != component[name]}
        assert bool(weights) == bool(unrelated)
        assert not weights or set(weights["targets"]) <= unrelated


@given(names=st.sets(st.text("ABC123", min_size=1, max_size=5), min_size=2, max_size=30))
def test_adding_an_unrelated_target_moves_no_other(names):
    _, *others = names
    before, after = (folds.assign_folds(folds.group_targets(dict.fromkeys(x, ""), {}), 5) for x in (others, names))
    assert before.items() <= after.items()


def test_a_family_and_a_homolog_link_three_targets(cli, dataset):
    unpack_sample(Path("more"), ["1HPV", "5EEP"])
    Path("more/1HPV").rename("more/protease")
    Path("data/targets.csv").write_text("target,family\n1HPV,x\n2SDF,x\n")
    group = {"1HPV", "2SDF", "protease"}
    for fold_setting in (2, "sources"):
        assert (
            cli("predict", "dataset=folder", "dataset.path=[data,more]", *SPY, f"train.folds={fold_setting}").status
            == 0
        )
        training_targets = get_training_targets()
        assert all(training_targets[name] and not training_targets[name] & group for name in group)
    cli("freeze", "out", "-o", "bench.zip")
    assert read_frozen_folds("bench.zip")[list(group)].nunique() == 1
    second_spy = ["+method.second._target_=tests.methods.test_folds.Spy", "methods=[second]"]
    cli("predict", "dataset=frozen", "dataset.path=bench.zip", *second_spy, "train.folds=sources", "out=extended")
    assert len(harness.sql("extended", "select distinct target, basis from predictions")) == len(training_targets)
    assert harness.sql("extended", "from predictions where method = 'second'")["target"].nunique() == 5


def write_feature_tables(directory, target_count, prefix="t"):
    rows = [(f"{prefix}{i}", model, f"f{i % 6}", 0.3, i) for i in range(target_count) for model in "ab"]
    table = pd.DataFrame(rows, columns=["target", "model", "family", "gdt_ts", "x"])
    Path(directory).mkdir()
    table.drop(columns="x").to_csv(f"{directory}/labels.csv", index=False)
    table[["target", "model", "x"]].to_csv(f"{directory}/features.csv", index=False)
    return dict(zip(table["target"], table["family"], strict=True))


def test_feature_tables_and_saved_weights_keep_families_together(cli):
    families = write_feature_tables("first", 24) | write_feature_tables("second", 6, "new")
    cli("predict", "dataset=tables", "dataset.path=first", *SPY)
    cli("freeze", "out", "-o", "bench.zip")
    frozen_folds = read_frozen_folds("bench.zip")
    for target, training_targets in get_training_targets().items():
        assert training_targets == set(frozen_folds.index[frozen_folds != frozen_folds[target]])
    cli("predict", "dataset=tables", "dataset.path=second", *SPY, "+method.spy.weights=out/weights/spy.json", "out=new")
    results = get_training_targets() | get_training_targets("new")
    assert len(results) == 30
    assert all(families[target] not in map(families.get, names) for target, names in results.items())


def test_weights_of_format_2_keep_their_folds():
    protease, kunitz = (read_sample_native(name).sequence for name in ("1HPV", "1ADZ"))
    fields = {"method": "Spy", "targets": {"a": protease, "b": kunitz}, "weights": "all", "fold_count": 2}
    bundle = parse_weights(json.dumps({"format": 2, **fields, "folds": [[["a"], "without a"], [["b"], "without b"]]}))
    actual = [bundle.select_weights(*query) for query in (("a", protease), ("copy", kunitz), ("c", ""))]
    assert actual == ["without a", "without b", "all"]
