import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.io.files import DiskFile, write_file
from harness.io.structures import read_chains
from harness.io.tertiary import write_tertiary
from tests.support.data import format_structure
from tests.support.records import format_record

NATIVE, MODELS = "data/1HPV/native.pdb", "data/1HPV/models"


def test_compare_gives_a_row_and_a_reason_for_each_model(cli, dataset):
    result = cli("compare", NATIVE, NATIVE, "--format", "csv", "data/2SDF/native.pdb", MODELS)
    assert result.status == 1
    assert result.out.startswith("model,status,coverage,gdt_ts,gdt_ha,tm_score,rmsd,drmsd,lddt,lddt_ca")
    assert result.table["status"].tolist() == ["ok", "its sequence is not the target's"] + ["ok"] * 8
    assert result.table.loc[0, "coverage":"lddt_ca"].tolist() == pytest.approx([1, 1, 1, 1, 0, 0, 1, 1], abs=1e-4)
    assert json.loads(cli("compare", NATIVE, "data/2SDF/native.pdb", "--format", "json").out)[0]["gdt_ts"] is None


def test_renumbering_rechaining_compressing_and_converting_change_no_score(cli, dataset, pool, native):
    domain, model = native.coordinates.copy(), pool.coordinates[0].copy()
    domain[:8] = domain[40:47] = model[70:74] = np.nan
    write_file(Path("native.cif"), format_structure(pool.sequence, domain, suffix=".cif"))
    pdb_text = format_structure(pool.sequence, model)
    write_file(Path("m/plain.pdb"), pdb_text)
    write_file(Path("m/renumbered.pdb"), format_structure(pool.sequence, model, numbers=np.arange(99) - 3))
    write_file(Path("m/rechained.pdb.gz"), gzip.compress(pdb_text.replace(" A ", " Q ").encode()))
    cli("convert", "m/renumbered.pdb", "-o", "m/converted.cif")
    table = harness.compare("native.cif", "m").set_index("model").drop(columns="chains")
    assert (len(table), len(table.drop_duplicates()), table["coverage"].iloc[0]) == (4, 1, 80 / 84)


def test_all_pairs_and_per_residue(cli, dataset):
    pairs = cli("compare", "--all-pairs", MODELS, "--format", "csv").table
    assert (list(pairs), len(pairs)) == (["model_a", "model_b", "gdt_ts", "tm_score"], 28)
    residues = cli("compare", NATIVE, MODELS, "--per-residue", "--format", "csv").table
    assert residues["residue"].tolist() == list(range(1, 100)) * 8


def test_arrays_score_as_files_do(dataset, pool, native):
    expected = harness.compare(dataset / "1HPV/native.pdb", dataset / "1HPV/models").drop(columns="model")
    pd.testing.assert_frame_equal(
        harness.compare(native.coordinates, pool.coordinates, sequence=pool.sequence).drop(columns="model"), expected
    )
    assert harness.compare(native.coordinates[:, 1], pool.traces)["gdt_ts"].equals(expected["gdt_ts"])
    assert harness.assess(pool.traces, method="consensus")["score"].equals(
        harness.assess(dataset / "1HPV/models", method="consensus")["score"]
    )


@pytest.mark.parametrize("method", ["qdistance", "qdistance_plus"])
def test_assess_gives_what_a_run_gives(cli, dataset, method):
    cli("predict", "dataset=folder", "dataset.path=data/1HPV", f"methods=[{method}]")
    actual = cli(
        "assess", MODELS, "--method", method, "--distances", "data/1HPV/distances.npz", "--format", "csv"
    ).table
    np.testing.assert_allclose(
        actual["score"], harness.sql("out", "from predictions order by model")["score"], atol=1e-5
    )


def test_a_single_model_gets_a_score_and_errors_as_b_factors(cli, dataset):
    result = cli(
        "assess", f"{MODELS}/esm650M_1.pdb", "--per-residue", "--format", "csv", "--write-structures", "annotated"
    )
    assert result.status == 0
    assert result.table["distance"].between(0.1, 40).all()
    np.testing.assert_allclose(
        read_chains(DiskFile(Path("annotated/esm650M_1.pdb")))[0].bfactors, result.table["distance"], atol=0.006
    )
    assert "would overwrite" in cli("assess", MODELS, "--write-structures", MODELS).err


def test_explicit_references_are_used(cli, dataset):
    model = f"{MODELS}/esm650M_1.pdb"
    result = cli("assess", model, "--method", "qdistance", "--references", model, "--per-residue", "--format", "csv")
    assert result.table["distance"].max() < 0.01


def test_submissions_convert_to_csv_and_back(cli):
    Path("in").write_text("PFRMAT QA\nTARGET T1\nQMODE 2\n=a 0.123456789 1.5 X 3\nb X 2 2 2\nc 0.5\nEND\n")
    assert [
        cli("convert", *pair).status
        for pair in (("in", "-o", "a.csv"), ("a.csv", "-o", "b.qa"), ("b.qa", "-o", "c.csv"))
    ] == [0] * 3
    assert Path("a.csv").read_text() == Path("c.csv").read_text()
    assert "=a 0.123456789 1.5 X 3.0" in Path("b.qa").read_text()


def test_rgn_files_and_records_convert_singly_or_by_directory(cli, native):
    backbone = native.coordinates[:, :3]
    Path("records").write_text(
        format_record("TBM#T1", native.sequence, backbone) + format_record("FM#T2", native.sequence[:9], backbone[:9])
    )
    write_file(Path("rgn/TBM#T1.tertiary"), write_tertiary(backbone))
    write_file(Path("rgn/unknown.tertiary"), write_tertiary(backbone))
    assert cli("convert", "records", "-o", "natives", "--to", "cif").status == 0
    assert (
        "no sequence named unknown" in cli("convert", "rgn", "-o", "models", "--to", "pdb", "--sequence", "records").err
    )
    assert harness.compare("natives/TBM#T1.cif", "models")["gdt_ha"].tolist() == [1]
    cli("convert", "rgn/TBM#T1.tertiary", "-o", "torsions.csv")
    assert pd.read_csv("torsions.csv")["omega"].abs().median() > 170
    assert "add --to pdb" in cli("convert", "records", "-o", "one.pdb").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu", "did you mean run?"),
        ("run datset=folder", "did you mean dataset?"),
        ("run dataset=foldr", "did you mean folder?"),
        ("run method.qdistance.top_fracton=0.1", "did you mean method.qdistance.top_fraction?"),
        ("run method.qdistance.top_fraction=20", "must be a number from 0 to 1"),
        ("run method.qdistance.top_fraction=0.1,0.2", "add -m to sweep"),
        ("run methods=[consensos]", "did you mean consensus?"),
        ("run dataset=folder", "set dataset.path"),
        ("run dataset=folder dataset.path=nowhere", "nowhere: no such file"),
        ("run dataset.path=x", "such as dataset=folder"),
        ("run dataset.targets=[1HVP]", "did you mean 1HPV?"),
        ("run evaluate.truth=gdt", "did you mean gdt_ts?"),
        ("run workers=0", "workers must be"),
        ("run data", "write KEY=VALUE"),
        ("run --bogus", "--bogus"),
        ("compare a.pdb", "at least one model"),
        ("compare a.pdb b.pdb", "a.pdb: no such file"),
        ("assess . --method nope", "there is no method nope"),
        ("assess . --set top=1", "has no setting top"),
        ("sql . select", "not the output directory"),
    ],
)
def test_invalid_arguments_give_a_one_line_error(cli, arguments, message):
    result = cli(*arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not Path("out").exists()


def test_a_path_that_duckdb_cannot_read_is_named(cli, dataset):
    result = cli("ingest", "dataset=folder", f"dataset.path={dataset}", "out=[a]\\b")
    assert (result.status, "both a backslash" in result.err) == (2, True)


@pytest.mark.parametrize("name", ["Zoë's runs, (2) [a]*=${x}", "back\\slash\\"])
def test_paths_with_special_characters_need_no_quotes(cli, dataset, name):
    dataset.rename(name)
    assert cli("label", "dataset=folder", f"dataset.path={name}", f"out={name} out").status == 0
    assert (
        pd.read_csv(io.StringIO(cli("sql", f"{name} out", "select count(*) n from labels", "--format", "csv").out)).n[0]
        == 24
    )


def test_help_imports_neither_numpy_nor_hydra():
    code = "import sys\nfrom harness.cli.main import run_command_line\n"
    code += "try: run_command_line(['run', '-h'])\nfinally: print({'numpy', 'hydra'} & set(sys.modules))"
    stdout = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "dataset=folder" in stdout
    assert stdout.endswith("set()\n")


def test_one_setting_of_the_config_is_printed(cli):
    assert cli("run", "out=mine", "--cfg", "job", "-p", "out").out == "mine\n"
    result = cli("run", "--cfg", "job", "-p", "absent")
    assert (result.status, result.err) == (2, "harness: --package absent: there is no such setting\n")
