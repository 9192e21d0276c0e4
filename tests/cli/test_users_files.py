"""No command overwrites a user's file or drops a model."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import gemmi
import pandas as pd
import pytest

import harness
from harness.io.files import write_file
from tests.support.data import HARNESS, SAMPLE, build_tarball, snapshot_directory

RUN_SETTINGS = ("dataset=folder", "dataset.path=data", "methods=[consensus]")
MODELS = "data/1HPV/models"


@pytest.mark.parametrize("seed", range(5))
def test_no_command_changes_a_file_that_it_did_not_write(cli, dataset, seed):
    """Output paths point at the inputs, and at directories with files that are named like the outputs."""
    shutil.copy(SAMPLE / "1HPV/models.tar.xz", "pool.tar.xz")
    for name in ("report.html", "catalogue.json", "leaderboards/global.csv", "leaderboards/query_x.md", "esm8M_1.cif"):
        write_file(Path(random.Random(seed).choice(["mine", "other"]), name), "the user's")
    Path("link").symlink_to(MODELS)
    rng, before = random.Random(seed), snapshot_directory(".")
    directories = [MODELS, "link", "data", "data/1HPV", "mine", "other", "."]
    for _ in range(3):
        directory, model = rng.choice(directories), f"{MODELS}/esm8M_1.pdb"
        for command in (
            ["convert", rng.choice([MODELS, "pool.tar.xz"]), "-o", directory, "--to", rng.choice(["pdb", "cif"])],
            ["convert", rng.choice([model, MODELS]), "-o", rng.choice([model, "link/esm8M_1.pdb"])],
            ["assess", rng.choice([MODELS, "pool.tar.xz"]), "--method", "consensus", "--write-structures", directory],
            [
                rng.choice(["evaluate", "run"]),
                *RUN_SETTINGS,
                "dataset.targets=[2SDF]",
                f"out={rng.choice(directories)}",
            ],
        ):
            assert "Traceback" not in cli(*command).err
            assert {path: path.read_bytes() for path in before} == before, command


def test_a_named_output_is_replaced_and_managed_files_are_updated(cli, dataset):
    write_file(Path("named.cif"), "old")
    assert cli("convert", f"{MODELS}/esm8M_1.pdb", "-o", "named.cif").status == 0
    assert len(gemmi.read_structure("named.cif")[0]["A"]) == 99
    assert cli("assess", MODELS, "--write-structures", "annotated").status == 0
    first = snapshot_directory("annotated")
    assert cli("assess", MODELS, "--write-structures", "annotated", "--method", "consensus").status == 0
    assert all(content != first[path] for path, content in snapshot_directory("annotated").items())


def test_a_table_that_the_user_edited_is_not_overwritten(cli, dataset):
    cli("evaluate", *RUN_SETTINGS)
    Path("out/leaderboards/global.md").write_text("my notes")
    result = cli("evaluate", *RUN_SETTINGS, "evaluate.truth=lddt")
    assert (result.status, "global.md would overwrite" in result.err) == (2, True)
    assert pd.read_csv("out/leaderboards/global.csv")["truth"][0] == "gdt_ts"


def test_a_failed_run_preserves_the_tables_and_a_stale_report_is_removed(cli, dataset):
    cli("run", *RUN_SETTINGS)
    before = snapshot_directory("out/leaderboards")
    write_file(Path("bad/T/models/empty.pdb"), "")
    result = cli("run", "dataset=folder", "dataset.path=bad")
    assert (result.status, "no target could be used" in result.err) == (1, True)
    assert (snapshot_directory("out/leaderboards"), Path("out/report.html").exists()) == (before, True)
    assert len(harness.evaluate("out")) == 1
    cli("evaluate", *RUN_SETTINGS, "evaluate.truth=lddt")
    assert not Path("out/report.html").exists()
    assert not Path("out/leaderboards/global.svg").exists()


def test_a_run_without_a_table_says_why(cli, dataset):
    for native in dataset.glob("*/native.pdb"):
        native.unlink()
    result = cli("run", *RUN_SETTINGS)
    assert (result.status, "no leaderboard: no model has a true score" in result.err) == (1, True)


def test_an_output_directory_stores_the_settings_of_its_run(cli, dataset, monkeypatch):
    cli("evaluate", *RUN_SETTINGS, "evaluate.truth=lddt")
    first_table = pd.read_csv("out/leaderboards/global.csv")
    assert harness.evaluate("out")["pearson"][0] == pytest.approx(first_table["pearson"][0], abs=1e-6)
    monkeypatch.chdir(dataset)
    assert cli("evaluate", "out=../out", "evaluate.rank_by=pearson").status == 0
    second_table = pd.read_csv("../out/leaderboards/global.csv")
    assert second_table.loc[0, ["targets", "truth", "ranked_by"]].tolist() == [3, "lddt", "pearson"]
    assert second_table["pearson"].tolist() == first_table["pearson"].tolist()


def test_models_behind_links_and_in_an_archive_beside_the_directory_are_ingested(cli, dataset):
    model = Path(MODELS, "esm8M_1.pdb").read_bytes()
    write_file(Path("elsewhere/linked.pdb"), model)
    Path(MODELS, "more").symlink_to(Path("elsewhere").resolve())
    Path(MODELS, "loop").symlink_to(".")
    Path("data/1HPV/models.tar.gz").write_bytes(build_tarball({"packed.pdb": model, "esm8M_1.pdb": model}))
    cli("ingest", "dataset=folder", "dataset.path=data/1HPV")
    names = harness.sql("out", "from models")["model"].tolist()
    assert (len(names), {"linked", "packed"} <= set(names)) == (10, True)


def test_duplicate_names_in_nested_directories_survive_conversion_and_casps_format(cli, dataset):
    for number, directory in enumerate(("run 1", "run2", "run2/again"), start=1):
        write_file(Path("q/T/models", directory, "model.pdb"), Path(MODELS, f"esm8M_{number}.pdb").read_bytes())
    shutil.copy("data/1HPV/native.pdb", "q/T")
    assert cli("convert", "q/T/models", "-o", "cif", "--to", "cif").status == 0
    assert harness.compare("q/T/native.pdb", "cif")["lddt"].nunique() == 3
    submission = cli("assess", "q/T/models", "--format", "casp", "--method", "consensus").out
    write_file(Path("q/T/predictions/mine.qa"), submission)
    cli("evaluate", "dataset=folder", "dataset.path=q", "methods=[consensus]")
    leaderboard = harness.evaluate("out")
    assert (leaderboard["models"].tolist(), leaderboard["loss"][0]) == (
        [3, 3],
        pytest.approx(leaderboard["loss"][1], abs=1e-3),
    )


@pytest.mark.parametrize(
    "query",
    [
        "copy (from labels) to 'exported.csv'",
        "from read_text('secret.txt')",
        "from 'secret.txt'",
        "attach 'exported.db'; from labels",
        "set enable_external_access = true; from read_text('secret.txt')",
    ],
)
def test_sql_from_a_configuration_reaches_only_the_runs_tables(cli, dataset, query):
    Path("secret.txt").write_text("a\n1\n")
    result = cli("evaluate", *RUN_SETTINGS, "dataset.targets=[2SDF]", f'+evaluate.queries.mine="{query}"')
    assert (result.status, "evaluate.queries.mine" in result.err) == (2, True)
    assert not list(Path().glob("exported.*"))


def test_duckdb_spills_elsewhere_and_obeys_the_memory_setting(cli, dataset, tmp_path):
    query = "select current_setting('memory_limit') as memory, current_setting('temp_directory') as spill"
    cli("evaluate", *RUN_SETTINGS, "dataset.targets=[2SDF]", "memory=512MiB", f'+evaluate.queries.mine="{query}"')
    memory, temp_directory = pd.read_csv("out/leaderboards/query_mine.csv").iloc[0]
    assert (memory, Path(temp_directory).resolve().is_relative_to(tmp_path)) == ("512.0 MiB", False)


def test_output_is_utf8_under_a_legacy_code_page(dataset, tmp_path):
    result = subprocess.run(
        [HARNESS, "evaluate", *RUN_SETTINGS, "dataset.targets=[2SDF]"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (result.returncode, "≥" in result.stdout.decode()) == (0, True)


def test_a_store_on_another_drive(cli, dataset, monkeypatch):
    def raise_drive_mismatch(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", raise_drive_mismatch)
        assert cli("label", *RUN_SETTINGS, "store=elsewhere").status == 0
    assert len(harness.sql("out", "from labels")) == 24
