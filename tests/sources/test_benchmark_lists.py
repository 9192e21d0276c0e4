"""Several benchmarks as one data set, and benchmarks in `train.exclude`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import harness
from harness.errors import InputError
from harness.pretrained.corpus import read_corpus
from harness.resources import CONF_DIRECTORY
from harness.sources.benchmark_lists import CombinedBenchmarks, open_benchmark
from harness.sources.excluded_targets import read_excluded_targets
from tests.support import data


@pytest.fixture
def write_manifest(dataset, tmp_path, monkeypatch):
    """Commit three targets, a copy of 1HPV and a table of labels, and write manifests of that repository."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(dataset / "1HPV", dataset / "renamed")
    (dataset / "labels.csv").write_text("target,model,gdt_ts\nT0001,a,0.5\nT0002,a,0.6\n")
    git = ["git", "-C", str(dataset), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "data"], ["rev-parse", "HEAD"]):
        output = subprocess.run([*git, *arguments], check=True, capture_output=True, text=True).stdout

    def write(name, targets=None, **keys):
        structures = {"native": "data/{target}/native.*", "models": "data/{target}/models/*", "targets": targets}
        manifest = {
            **dict.fromkeys(["title", "licence", "citation"], "test"),
            "truth": "gdt_ts",
            "sources": {"data": {"repository": str(dataset), "commit": output.strip()}},
            "layouts": [{"kind": "structures", **structures}],
        }
        Path(f"{name}.yaml").write_text(yaml.safe_dump(manifest | keys))
        return f"{name}.yaml"

    return write


SCORE_LAYOUTS = [{"kind": "scores", "path": "data/labels.csv", "labels": ["gdt_ts"]}]


def test_each_benchmark_is_a_split(write_manifest, user_cache):
    names = [
        write_manifest("first", ["1ADZ", "1HPV"], families={"protease": ["1HPV"]}),
        write_manifest("second", splits={"training": ["2SDF"], "test": ["renamed"]}) + ":training",
    ]
    assert [target.name for target in CombinedBenchmarks(names=names, targets=["2SDF"]).iter_units()] == ["2SDF"]
    assert {path.parent.name for path in user_cache.rglob("native.*")} == {"2SDF"}
    assert [(target.name, target.split, target.family) for target in CombinedBenchmarks(names=names).iter_units()] == [
        ("1ADZ", "first", None),
        ("1HPV", "first", "protease"),
        ("2SDF", "second", None),
    ]


def test_invalid_lists_are_refused(write_manifest):
    first, second = write_manifest("first", ["1HPV"]), write_manifest("second", ["1HPV", "2SDF"])
    for settings, message in [
        ({}, "dataset.names: expected a list of benchmarks"),
        ({"names": [first, second]}, "both first.yaml and second.yaml have the target 1HPV"),
        ({"names": [write_manifest("scores", layouts=SCORE_LAYOUTS)]}, "scores.yaml comes with its labels"),
        ({"names": ["casp_pool"]}, "there is no benchmark casp_pool"),
        ({"names": [first], "targets": ["2SDF"]}, "the data set has no 2SDF"),
    ]:
        with pytest.raises(InputError, match=message):
            list(CombinedBenchmarks(**settings).iter_units())


def test_excluded_targets_of_a_benchmark(write_manifest):
    split = write_manifest("all", splits={"test": ["renamed"]}) + ":test"
    assert read_excluded_targets(split) == [("renamed", data.read_sample_native("1HPV").sequence)]
    assert read_excluded_targets(write_manifest("scores", layouts=SCORE_LAYOUTS)) == [("T0001", ""), ("T0002", "")]
    with pytest.raises(InputError, match=r"casp_pool is neither a path nor a benchmark.*casp_pools"):
        read_excluded_targets("casp_pool")


def test_training_omits_the_homologs_of_an_excluded_benchmark(write_manifest, cli):
    names = [write_manifest("first", ["1ADZ", "1HPV"]), write_manifest("second", ["2SDF"])]
    result = cli(
        *("train", "dataset=benchmarks", f"dataset.names=[{','.join(names)}]", "methods=[qdistance_single]"),
        *("train.folds=sources", f"train.exclude=[{write_manifest('test', ['renamed'])}]", "workers=1"),
    )
    assert result.status == 0, result.err
    assert "1HPV overlaps renamed" in result.err
    assert sorted(json.loads(Path("out/weights/qdistance_single.json").read_text())["targets"]) == ["1ADZ", "2SDF"]


def test_corpus_omits_the_homologs_of_an_excluded_benchmark(write_manifest, dataset):
    assert [entry.name for entry in read_corpus([dataset], [write_manifest("test", ["renamed"])])] == ["1ADZ", "2SDF"]
    with pytest.raises(InputError, match="has no sequences"):
        read_corpus([dataset], [write_manifest("scores", layouts=SCORE_LAYOUTS)])


def test_shipped_training_sets_exclude_the_test_sets():
    settings = yaml.safe_load((CONF_DIRECTORY / "experiment/training_sets.yaml").read_text())
    training, excluded = (
        {(benchmark.name, benchmark.split) for benchmark in map(open_benchmark, entries)}
        for entries in (settings["dataset"]["names"], settings["train"]["exclude"])
    )
    assert excluded >= {("af3_rosettafold", None), ("casp15_assemblies", None), ("casp_pools", "test")}
    assert not training & excluded
    assert ("casp_pools", None) not in training


def test_models_without_natives_are_evaluated_against_a_table_of_labels(dataset, write_manifest):
    models = sorted(path.name.partition(".")[0] for path in (dataset / "1HPV/models").iterdir())
    Path("copy/1HPV").mkdir(parents=True)
    shutil.copytree(dataset / "1HPV/models", "copy/1HPV/models")
    Path("copy/labels.csv").write_text(
        f"target,model,gdt_ts\n1HPV,{models[0].removesuffix('_1')},0.9\nunpublished,a,0.5"
    )
    structures = {"kind": "structures", "models": "data/{target}/models/*"}
    manifest = write_manifest("labelled", layouts=[structures, SCORE_LAYOUTS[0] | {"model_suffix": "_1"}])
    run = harness.run(dataset=manifest, path="copy", methods=["consensus"], stage="evaluate", out="out")
    assert harness.sql(run, "select target, model, gdt_ts from labels").values.tolist() == [["1HPV", models[0], 0.9]]
    estimate = harness.assess("copy/1HPV/models", method="consensus")["score"][0]
    assert run["global"]["loss"].tolist() == pytest.approx([100 * abs(estimate - 0.9)], abs=1e-3)
    with pytest.raises(InputError, match="has no native, and no layout has labels"):
        open_benchmark(write_manifest("unlabelled", layouts=[structures]))


def test_declared_bfactor_units_are_merged_or_refused(write_manifest):
    def combine_units(*units):
        names = [write_manifest(f"set{n}", defaults={"dataset": {"bfactor": unit}}) for n, unit in enumerate(units)]
        return CombinedBenchmarks(names=names).bfactor

    assert combine_units("plddt", "auto") == "auto"
    assert combine_units("none", "none") == "none"
    assert combine_units({"dock/*": "none"}, "plddt") == {"dock/*": "none", "*": "auto"}
    with pytest.raises(InputError, match=r"set0\.yaml needs bfactor=none"):
        combine_units("none", "plddt")
