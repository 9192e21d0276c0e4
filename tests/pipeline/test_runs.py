import json
import subprocess
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import harness
from harness.pipeline import variants
from harness.pipeline.launch import start_jobs
from harness.pipeline.plan import make_plan
from harness.resources import CONF_DIRECTORY
from tests.pipeline.datasets import write_small_dataset
from tests.support.data import HARNESS, require_program

DATASET_SETTINGS = ("dataset=folder", "dataset.path=data")
OPTIONS = [
    f"{path.parent.name}={path.stem}"
    for group in ("dataset", "distances", "executor", "experiment", "protocol")
    for path in sorted((CONF_DIRECTORY / group).iterdir())
]
# The adapters of programs that the user installs are built in tests/methods/test_baselines.py.
METHOD_OPTIONS = [
    f"methods=[{path.stem}]"
    for path in sorted((CONF_DIRECTORY / "method").iterdir())
    if "install_hint:" not in path.read_text("utf-8")
]


@pytest.fixture
def small_dataset(tmp_path):
    return write_small_dataset(tmp_path / "data")


@pytest.mark.parametrize("option", OPTIONS + METHOD_OPTIONS)
def test_every_option_builds(option, tmp_path):
    for keyword, module in (
        ("esm", "transformers"),
        ("trrosetta", "torch"),
        ("executor", "dask_jobqueue"),
        ("side_chains", "openmm"),
    ):
        if keyword in option:
            pytest.importorskip(module)
    if "voromqa" in option:
        require_program("voronota-voromqa")
    overrides = [option, f"distances.weights={tmp_path}"] if "trrosetta" in option else [option]
    if option == "dataset=benchmarks":
        overrides.append("dataset.names=[bm55]")
    config = start_jobs(lambda config, number: config, "run", [*overrides, f"out={tmp_path}"])[0]
    assert [method.name for method in make_plan(config).methods] == config["methods"]


def test_bad_inputs_are_listed_and_the_run_continues(cli, dataset):
    (dataset / "1HPV/models/empty.pdb").touch()
    (dataset / "1HPV/models/other_target.pdb").write_bytes((dataset / "2SDF/native.pdb").read_bytes())
    (dataset / "1HPV/distances.npz").write_bytes((dataset / "2SDF/distances.npz").read_bytes())
    (dataset / "1ADZ/native.pdb").unlink()
    (dataset / "2SDF/sequence.fasta").write_text(">a\nMK?\n")
    result = cli("run", *DATASET_SETTINGS)
    assert result.status == 0
    for cause in (
        "the file is empty",
        "not the target's",
        "for 67 residues",
        "not evaluated",
        "'?' is not an amino acid",
    ):
        assert cause in result.err
    assert harness.evaluate("out")[["targets", "models"]].to_numpy().tolist() == [[1, 8]] * 2
    excluded_targets = json.loads(Path("out/leaderboards/provenance.json").read_text())["targets_left_out"]
    assert [entry["target"] for entry in excluded_targets] == ["1ADZ", "2SDF"]


def test_a_method_that_crashes_or_writes_to_the_pool_does_not_stop_other_methods(
    cli, small_dataset, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from harness.methods.base import Method\nclass M(Method):\n needs = frozenset()\n"
    source += " def predict(self, pool): pool.coordinates[:] = 0"
    (tmp_path / "mutating.py").write_text(source)
    result = cli("evaluate", *DATASET_SETTINGS, "+method.mutating._target_=mutating.M", "methods=[mutating,consensus]")
    assert "ValueError: assignment destination is read-only" in result.err
    assert harness.evaluate("out")["method"].tolist() == ["consensus"]


def test_a_submission_written_by_assess_scores_as_the_method_itself(cli, dataset):
    for directory in dataset.iterdir():
        (directory / "predictions").mkdir()
        (directory / "predictions/consensus.qa").write_text(
            cli("assess", directory / "models", "--method", "consensus", "--format", "casp").out
        )
    cli("evaluate", *DATASET_SETTINGS, "methods=[consensus]")
    for kind, measure in (("global", "loss"), ("local", "ase")):
        scores = harness.evaluate("out", kind).set_index("method")[measure]
        assert scores["consensus (submitted)"] == pytest.approx(scores["consensus"], abs=0.002)


def test_training_drops_what_overlaps_the_evaluation_set(cli, dataset, tmp_path):
    (tmp_path / "test/renamed").mkdir(parents=True)
    (tmp_path / "test/renamed/sequence.fasta").write_bytes((dataset / "1HPV/sequence.fasta").read_bytes())
    assert "1HPV overlaps renamed" in cli("train", *DATASET_SETTINGS, "methods=[qdistance]", "train.exclude=[test]").err
    assert list(json.loads(Path("out/weights/qdistance.json").read_text())["targets"]) == ["1ADZ", "2SDF"]


def test_a_sweep_ends_in_one_table_and_shares_its_stages(cli, dataset):
    result = cli("run", "-m", *DATASET_SETTINGS, "method.qdistance.top_fraction=0.1,0.5,1.0", "methods=[qdistance]")
    assert result.err.count(": 4 results computed") == 2
    table = pd.read_csv("out/leaderboards/sweep.csv")
    assert table.iloc[:, :3].to_numpy().tolist() == [[0, 0.1, "qdistance"], [1, 0.5, "qdistance"], [2, 1, "qdistance"]]
    assert table["loss"][1] == pytest.approx(harness.evaluate("out/sweep/1")["loss"][0], abs=1e-6)
    assert table["loss"].nunique() == 3
    assert "method.qdistance.top_fraction" in Path("out/leaderboards/sweep.svg").read_text()


def test_parallel_variants_give_the_same_tables_and_an_invalid_variant_fails_early(cli, small_dataset, monkeypatch):
    settings = ["evaluate", "-m", *DATASET_SETTINGS, "workers=2", "methods=[qdistance]"]
    assert "top_fraction" in cli(*settings, "method.qdistance.top_fraction=0.1,7").err
    assert not Path("out/store").exists()
    settings.append("method.qdistance.top_fraction=0.1,0.5,1.0")
    monkeypatch.setattr(variants, "_MAX_FAST_VARIANT_SECONDS", 0)
    sequential = cli(*settings)
    monkeypatch.setattr(variants, "_MAX_FAST_VARIANT_SECONDS", 1000)
    monkeypatch.setattr(variants, "_MIN_REMAINING_SECONDS", 0)
    monkeypatch.setattr(variants, "run_stages", mock.Mock(wraps=variants.run_stages))
    parallel = cli(*settings, "out=other")
    assert variants.run_stages.call_count == 1
    assert (parallel.out, parallel.err.replace("other", "out")) == (sequential.out, sequential.err)
    assert (
        Path("other/leaderboards/sweep_local.csv").read_text() == Path("out/leaderboards/sweep_local.csv").read_text()
    )


def test_a_sweep_through_submitit(cli, small_dataset):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    settings = ["evaluate", "-m", *DATASET_SETTINGS, "methods=[consensus]", "evaluate.truth=gdt_ts,lddt"]
    cli(*settings)
    subprocess.run([HARNESS, *settings, "hydra/launcher=submitit_local", "out=other"], check=True, capture_output=True)
    assert Path("other/leaderboards/sweep.csv").read_text() == Path("out/leaderboards/sweep.csv").read_text()


@pytest.mark.parametrize(
    ("experiment", "table", "row_count"),
    [
        ("feature_groups", "global", 5),
        ("regression_weights", "query_regression_weights", 8),
        ("reference_count", "sweep_local", 7),
        ("reference_models", "query_reference_models", 2),
        ("msa_depth", "query_msa_depth", 2),
        ("yang_server", "global", 3),
    ],
)
def test_experiment_writes_its_table(cli, dataset, experiment, table, row_count):
    (dataset / "2SDF/msa.a3m").write_bytes((dataset / "2SDF/sequence.fasta").read_bytes())
    assert cli("evaluate", *DATASET_SETTINGS, "dataset.targets=[2SDF]", f"experiment={experiment}").status == 0
    assert len(pd.read_csv(f"out/leaderboards/{table}.csv")) == row_count


def test_publish(cli, small_dataset, tmp_path):
    (tmp_path / "site").mkdir()
    recipe = {
        "title": "<b>Mine</b>",
        "about": "x",
        "commands": [f"run {' '.join(DATASET_SETTINGS)} methods=[consensus]"],
        "keep": ["global"],
    }
    (tmp_path / "site/recipes.yaml").write_text(json.dumps({"mine": recipe}))
    assert cli("publish", "site").status == 0
    assert {path.name for path in Path("site/mine").iterdir()} == {
        *("provenance.json", "published.json", "index.html"),
        *(f"global.{suffix}" for suffix in ("csv", "md", "tex", "no-intervals.tex", "json", "svg", "pdf")),
    }
    page = Path("site/index.html").read_text()
    assert "&lt;b&gt;Mine" in page
    assert "<td>consensus</td>" in page
