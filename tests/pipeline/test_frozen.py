"""Frozen benchmarks, used without the original dataset and run."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.evaluation.measures import GLOBAL_MEASURES, LOCAL_MEASURES
from harness.io import frozen
from harness.io.files import DiskFile
from tests.pipeline.datasets import add_dimer, write_small_dataset

FROZEN_SETTINGS = ("dataset=frozen", "dataset.path=bench.zip")


@pytest.fixture(scope="module")
def frozen_run(tmp_path_factory):
    """Freeze a run, and delete its dataset and output directory. Returns the frozen files and the leaderboards."""
    root = tmp_path_factory.mktemp("frozen")
    dataset, output_directory = write_small_dataset(root / "data"), root / "out"
    add_dimer(dataset)
    (dataset / "2SDF/sequence.fasta").unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_CACHE", str(root / "cache"))
        settings = {"truth": "lddt", "seed": 7}
        harness.run(dataset="folder", path=dataset, evaluate=settings, out=output_directory, stage="evaluate")
        tables = {kind: harness.evaluate(output_directory, kind).set_index("method") for kind in ("global", "local")}
        for name in ("bench", "blind"):
            harness.freeze(output_directory, root / f"{name}.zip", blind=name == "blind")
    shutil.rmtree(output_directory)
    shutil.rmtree(dataset)
    return list(root.glob("*.zip")), tables


@pytest.fixture
def original_leaderboards(cli, frozen_run):
    """Copy bench.zip and blind.zip to the working directory, and return the leaderboards of their run."""
    paths, tables = frozen_run
    for path in paths:
        shutil.copy(path, ".")
    return tables


def rewrite_frozen_file(table_transforms=None, **manifest_changes):
    """Modify the tables or the manifest of bench.zip, and update its checksums."""
    manifest = frozen.read_manifest(Path("bench.zip"))
    files = frozen.extract_frozen_tables(Path("bench.zip"), manifest, Path("unpacked"))
    for name, transform in (table_transforms or {}).items():
        transform(pd.read_parquet(files[name])).to_parquet(files[name])
    checksums = {name: DiskFile(file).compute_checksum() for name, file in files.items()}
    frozen.write_frozen(Path("bench.zip"), replace(manifest, tables=checksums, **manifest_changes), files)


def test_adding_methods_leaves_the_frozen_results_unchanged(cli, original_leaderboards):
    result = cli("verify", "bench.zip")
    assert (result.status, result.out.endswith("The tables match.\n")) == (0, True)
    cli("convert", "bench.zip", "-o", "targets", "--to", "pdb")
    estimates = [
        harness.assess(f"targets/{name}/models", method="consensus").assign(target=name) for name in ("1ADZ", "dimer")
    ]
    pd.concat(estimates)[["target", "model", "score"]].to_csv("mine.csv", index=False)
    method_settings = ["+method@method.again=qdistance", "methods=[again]"]
    result = cli("run", *FROZEN_SETTINGS, "dataset.predictions=mine.csv", *method_settings)
    assert "Frozen benchmark" in result.out
    for kind, measures in (("global", GLOBAL_MEASURES), ("local", LOCAL_MEASURES)):
        columns = ["truth", *(name + suffix for name in measures for suffix in ("", "_low", "_high"))]
        leaderboard = harness.evaluate("out", kind).set_index("method")[columns]
        pd.testing.assert_frame_equal(
            leaderboard.loc[original_leaderboards[kind].index], original_leaderboards[kind][columns]
        )
        assert leaderboard.loc["again"].tolist() == leaderboard.loc["qdistance"].tolist()
    losses = harness.evaluate("out", "global_by_target").set_index(["target", "method"])["loss"]
    assert losses["dimer", "mine"] == pytest.approx(losses["dimer", "consensus"], abs=0.01)
    assert "has a method named consensus" in cli("run", *FROZEN_SETTINGS, "methods=[consensus]").err
    assert cli("freeze", "out", "-o", "second.zip").out == cli("freeze", "out", "-o", "again.zip").out
    assert Path("second.zip").read_bytes() == Path("again.zip").read_bytes()
    assert frozen.read_manifest(Path("second.zip")).checksum != frozen.read_manifest(Path("bench.zip")).checksum
    assert harness.verify("second.zip")["matches"].all()


def test_a_blind_file_has_inputs_and_no_labels(cli, original_leaderboards):
    with zipfile.ZipFile("blind.zip") as archive:
        names = {name.partition(".")[0] for name in archive.namelist()}
    assert names == {"manifest", "targets", "folds", "chains", "models", "model_chains", "structures", "distograms"}
    method_settings = ["+method@method.mine=consensus", "methods=[mine]"]
    assert cli("predict", "dataset=frozen", "dataset.path=blind.zip", *method_settings, "out=entrant").status == 0
    Path("entry.csv").write_text(
        cli("sql", "entrant", "select method, target, model, score from predictions", "--format", "csv").out
    )
    cli("evaluate", *FROZEN_SETTINGS, "dataset.predictions=entry.csv")
    # The CSV file has six decimals, and Loss is 100 times the error.
    assert harness.evaluate("out").set_index("method")["loss"]["mine"] == pytest.approx(
        original_leaderboards["global"]["loss"]["consensus"], abs=5e-5
    )


def test_verify_finds_a_changed_file_and_an_irreproducible_table(cli, original_leaderboards):
    content = Path("bench.zip").read_bytes()
    with zipfile.ZipFile("bench.zip") as original, zipfile.ZipFile("changed.zip", "w") as copy:
        copy.comment = original.comment
        for name in original.namelist():
            copy.writestr(name, original.read("predictions.parquet" if name == "labels.parquet" else name))
    result = cli("verify", "changed.zip")
    assert (result.status, "its table labels has been changed" in result.out) == (1, True)
    assert cli("evaluate", "dataset=frozen", "dataset.path=changed.zip").status == 2
    Path("cut.zip").write_bytes(content[: len(content) // 2])
    assert "truncated" in cli("verify", "cut.zip").err
    rewrite_frozen_file({"leaderboard_global": lambda table: table.assign(loss=table["loss"] / 2)})
    result = cli("verify", "bench.zip")
    assert (result.status, "loss of " in result.out) == (1, True)


def test_nothing_in_a_frozen_file_is_executed(cli, original_leaderboards, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    protocol = {"name": "${oc.env:SECRET}", "queries": {"mine": "copy labels to 'written.csv'"}}
    rewrite_frozen_file(protocol=protocol, note="${oc.env:SECRET}")
    result = cli("evaluate", *FROZEN_SETTINGS)
    assert (result.status, "hunter2" in result.out + Path("out/catalogue.json").read_text()) == (0, False)
    cli("verify", "bench.zip")
    assert not Path("written.csv").exists()
    rewrite_frozen_file(protocol={"_target_": "os.mkdir", "path": "created"})
    assert (cli("evaluate", *FROZEN_SETTINGS).status, Path("created").exists()) == (2, False)
    rewrite_frozen_file({"structures": lambda table: table.assign(coordinates=table["bfactors"])}, protocol={})
    assert "are inconsistent" in cli("evaluate", *FROZEN_SETTINGS).err


def test_score_tables_freeze_with_a_custom_truth_and_directions(cli):
    Path("wide.csv").write_text("target,model,cad,DOPE\nT1,a,0.9,-50\nT1,b,0.5,-20\nT2,a,0.4,-70\nT2,b,0.6,-10\n")
    cli("evaluate", "dataset=tables", "dataset.path=wide.csv", "evaluate.truth=cad", "dataset.lower_is_better=[DOPE]")
    cli("freeze", "out", "-o", "bench.zip")
    Path("mine.csv").write_text("target,model,cad,mine\nT1,a,0,0.9\nT1,b,1,0.5\nT2,a,1,0.4\nT2,b,0,0.6\n")
    cli("run", *FROZEN_SETTINGS, "dataset.predictions=mine.csv", "out=second")
    assert harness.evaluate("second").set_index("method")["diff"].to_dict() == {"mine": 0, "DOPE": 10}


def test_a_truth_that_an_earlier_release_froze_among_the_features_is_no_feature(cli):
    Path("data").mkdir()
    Path("data/labels.csv").write_text("target,model,cad\nT1,a,0.9\nT1,b,0.5\n")
    Path("data/features.csv").write_text("target,model,x,y\nT1,a,1,0.9\nT1,b,2,0.5\n")
    cli("ingest", "dataset=tables", "dataset.path=data", "evaluate.truth=cad")
    cli("freeze", "out", "-o", "bench.zip")
    rewrite_frozen_file({"features": lambda table: table.replace({"feature": {"y": "cad"}})})
    assert "not features: cad" in cli("ingest", *FROZEN_SETTINGS, "out=second").err
    assert harness.sql("second", "from features")["feature"].tolist() == ["x", "x"]


def test_provenance_has_a_hash_of_a_custom_method(cli, dataset, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("custom_consensus.py").write_text(
        "from harness.methods.consensus import Consensus\nclass Mine(Consensus): pass"
    )
    cli(
        "evaluate",
        "dataset=folder",
        "dataset.path=data/2SDF",
        "+method.mine._target_=custom_consensus.Mine",
        "methods=[mine,consensus]",
    )
    assert list(json.loads(Path("out/leaderboards/provenance.json").read_text())["method_code"]) == ["mine"]
