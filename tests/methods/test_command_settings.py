"""A command's input files and environment, and scores that declare no true score."""

import json
import os
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
import pandas as pd
import pytest

import harness
from harness.errors import InputError
from harness.methods.base import Method
from harness.methods.command import Command
from harness.methods.features.originals import Originals
from harness.protein.layout import Layout
from harness.protein.pool import Estimates, Pool
from tests.support.assemblies import DIMER, read_protease_dimer
from tests.support.data import SAMPLE
from tests.support.outputs import write_colabfold_job
from tests.support.programs import create_environment, write_command_yaml, write_python_program

MODELS = SAMPLE / "1HPV/models.tar.xz"
ONE_TARGET = ("dataset.targets=[1HPV]", "workers=1")
COPY_ARGUMENTS = """
import shutil
for path in sys.argv[1:]:
    shutil.copy(path, os.environ["COPIES"])
print(0.5)
"""


@pytest.fixture
def copying_settings(tmp_path):
    """The settings of a command that copies its arguments to `tmp_path / "copies"`."""
    (tmp_path / "copies").mkdir()
    program = write_python_program(tmp_path / "copy", COPY_ARGUMENTS)
    variables = {"COPIES": str(tmp_path / "copies")}
    return {"command": [str(program), "{model}"], "score": r"(\S+)", "assemblies": True, "variables": variables}


def test_a_command_gets_mmcif_and_the_pae_of_the_residues_in_that_file(tmp_path, copying_settings):
    sequence, first, second = read_protease_dimer()
    pae = np.add.outer(np.arange(198) / 10, np.arange(198) / 100)
    write_colabfold_job(tmp_path / "job", "dimer", [[(sequence, first), (sequence, second)]], pae=pae)
    # The target has three more residues per chain than the model.
    (tmp_path / "target.fasta").write_text(f">a\nWWW{sequence}\n>b\nWWW{sequence}\n")
    copying_settings["command"].append("{pae}")
    method = Command(**copying_settings, structure_format="cif")
    table = harness.assess(tmp_path / "job", method=method, sequence=tmp_path / "target.fasta")
    assert table["score"].tolist() == [0.5]
    model = gemmi.read_structure(str(tmp_path / "copies/model00001.cif"))[0]
    assert [(chain.name, len(chain), chain[0].seqid.num) for chain in model] == [("A", 99, 4), ("B", 99, 4)]
    document = json.loads((tmp_path / "copies/model00001.json").read_text())
    np.testing.assert_allclose(document.pop("pae"), pae, atol=0.011)
    assert document.pop("plddt")[:4] == [88, 89, 90, 88]
    assert document.pop("ranking_score", 0.82) == pytest.approx(0.82)
    assert document == pytest.approx({"max_pae": 21.67, "ptm": 0.9, "iptm": 0.8}, abs=0.011)


def test_a_model_without_a_pae_is_left_out_of_a_batch(pool, tmp_path):
    source = """
for path in sys.argv[2:]:
    print(path, json.loads(Path(sys.argv[1], Path(path).stem + ".json").read_text())["max_pae"])
"""
    length = len(pool.sequence)
    pool = replace(pool, pae=lambda index: np.full((length, length), index) if index % 2 else None)
    command = [str(write_python_program(tmp_path / "rate", source)), "{pae}", "{paths}"]
    estimates = Command(command=command, score=r"(\S+) (\S+)").predict(pool)
    np.testing.assert_array_equal(estimates.score, [np.nan, 1, np.nan, 3, np.nan, 5, np.nan, 7])
    assert estimates.failures == dict.fromkeys(pool.names[::2], "it has no PAE, which the command takes as {pae}")
    assert Originals(programs={"rate": {"command": command, "score": r"(\S+) (\S+)"}}).needs == {"pae"}


@pytest.mark.parametrize(("bisect", "failure_count"), [(True, 1), (False, 8)])
def test_bisect_isolates_the_model_that_fails_a_batch(pool, tmp_path, bisect, failure_count):
    source = """
for path in sys.argv[1:]:
    print(path, path[-5] if path[-5] != "3" else sys.exit("no contact"))
"""
    command = [str(write_python_program(tmp_path / "rate", source)), "{paths}"]
    estimates = Command(command=command, score=r"(\S+) (\S+)", bisect=bisect).predict(pool)
    assert list(estimates.failures.values()) == ["rate exited with status 1: no contact"] * failure_count
    np.testing.assert_array_equal(estimates.score, [1, 2, np.nan, 4, 5, 6, 7, 8] if bisect else np.full(8, np.nan))


def test_mmcif_holds_more_chains_than_pdb(tmp_path):
    layout = Layout.from_sequences(["GG"] * 63)
    coordinates = np.arange(126 * 14 * 3.0).reshape(1, 126, 14, 3)
    pool = Pool("T", layout.sequence, ("m",), coordinates, np.zeros((1, 126)), assembly=layout)
    program = write_python_program(tmp_path / "rate", "print('score 1'); print('AA 2 7.5')")
    settings = {"command": [str(program), "{model}"], "score": r"score (\S+)", "residue": r"(\w+) (\d) (\S+)"}
    with pytest.raises(InputError, match="structure_format=pdb holds at most 62 chains, got 63"):
        Command(**settings).predict(pool)
    distance = Command(**settings, structure_format="cif").predict(pool).distance
    assert np.flatnonzero(distance[0] == 7.5).tolist() == [125]


@pytest.mark.parametrize(
    ("marker", "variable"), [("pyvenv.cfg", "VIRTUAL_ENV"), ("conda-meta/history", "CONDA_PREFIX")]
)
def test_a_command_runs_in_its_environment_and_working_directory(tmp_path, monkeypatch, pool, marker, variable):
    source = "Path('seen.json').write_text(json.dumps(dict(os.environ))); print(0.5)"
    environment = create_environment(tmp_path / "my env", {"rate": source}, marker)
    (tmp_path / "checkout").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INHERITED", "yes")
    command = Command(
        command=["rate", "{model}"], score=r"(\S+)", environment="my env", folder="checkout", variables={"SEED": 3}
    )
    assert command.predict(pool.select_models([0])).score.tolist() == [0.5]
    variables = json.loads((tmp_path / "checkout/seen.json").read_text())
    assert (variables[variable], variables["SEED"], variables["INHERITED"]) == (str(environment), "3", "yes")
    assert variables["PATH"] == os.pathsep.join([str(environment / "bin"), os.environ["PATH"]])
    assert "SEED" not in os.environ


def test_a_run_keeps_a_commands_python_path_and_still_traces_its_files(cli, tmp_path):
    module = tmp_path / "library/rating.py"
    module.parent.mkdir()
    module.write_text("print(open('score.txt').read())")
    command = [sys.executable, "-B", "-m", "rating", "{list}"]
    variables = {"PYTHONPATH": str(module.parent)}
    write_command_yaml("mine.yaml", command=command, score=r"(\S+) (\S+)", variables=variables)
    for score in (0.25, 0.75):
        Path("score.txt").write_text(f"model00001 {score}")
        cli("predict", *ONE_TARGET, "methods=[mine.yaml]")
        assert harness.sql("out", "from predictions")["score"].max() == score


def test_no_published_file_has_the_text_of_a_commands_variables(cli):
    command = ["sh", "-c", 'test "$TOKEN" && echo 0.5', "{model}"]
    write_command_yaml("mine.yaml", command=command, score=r"(\S+)", variables={"TOKEN": "s3cr3t", "SEED": 3})
    assert cli("run", *ONE_TARGET, "methods=[mine.yaml]").status == cli("freeze", "out", "-o", "out.zip").status == 0
    with zipfile.ZipFile("out.zip") as archive:
        archive.extractall("frozen")
    paths = [path for name in ("out", "frozen") for path in Path(name).rglob("*") if path.is_file()]
    assert [path for path in paths if b"s3cr3t" in path.read_bytes()] == [Path("out/catalogue.json")]
    provenance = json.loads(Path("out/leaderboards/provenance.json").read_text())
    variables = provenance["config"]["method"]["mine"]["variables"]
    assert (variables["TOKEN"][:7], variables["SEED"]) == ("hidden:", 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"environment": "/"}, "environment must be the directory of a venv or a conda prefix; / has no pyvenv.cfg"),
        ({"folder": "no such directory"}, "folder must be an existing directory, got no such directory"),
        ({"variables": ["A=1"]}, r"variables must be a mapping of names to values, got \['A=1'\]"),
        ({"variables": {"A": None}}, "variables.A must be a string or a number, got None"),
        ({"structure_format": "xyz"}, "structure_format"),
        ({"requires": ["sh", "no-a", "no-b"], "install_hint": "ask"}, "cannot find no-a, no-b on the PATH .*; ask$"),
    ],
)
def test_invalid_settings_are_refused_before_any_work(settings, message):
    with pytest.raises(InputError, match=message):
        Command(command=["sh", "{model}"], score="(.)", **settings)


class Undeclared(Method):
    needs = frozenset()

    def __init__(self, scores):
        self.scores = scores

    def predict(self, pool):
        return Estimates(np.array(self.scores), lddt=np.zeros(pool.bfactors.shape))


def test_the_verdict_says_gdt_ts_only_of_a_score_that_declares_it():
    method = Undeclared(np.linspace(0.3, 0, 8) ** 2)
    verdict = harness.assess(MODELS, method=method).attrs["verdict"]
    assert verdict.startswith("Take esm650M_1. Its score is 0.09. Models tied with it:")
    assert verdict.endswith("(a residue score under 0.6).")
    method.estimates = "gdt_ts"
    verdict = harness.assess(MODELS, method=method).attrs["verdict"]
    assert verdict.startswith("Take esm650M_1. Its estimated GDT_TS is 0.09. It is probably wrong as a whole.")


@pytest.mark.parametrize(("second_score", "ending"), [(-2.001, ""), (-2, " Models tied with it: esm650M_2.")])
def test_only_equal_scores_are_tied_on_an_unknown_scale(second_score, ending):
    verdict = harness.assess(MODELS, method=Undeclared([-2, second_score, *[-3] * 6])).attrs["verdict"]
    assert verdict.partition(" Unreliable")[0] == f"Take esm650M_1. Its score is -2.00.{ending}"


def test_the_store_and_the_notes_name_a_true_score_only_where_it_is_declared(cli, tmp_path):
    program = write_python_program(tmp_path / "rate", "for n, path in enumerate(sys.argv[1:]): print(path, n / 10)")
    settings = {"command": [str(program), "{paths}"], "score": r"(\S+) (\S+)"}
    write_command_yaml("command.yaml", **settings)
    write_command_yaml("declared.yaml", **settings, estimates="gdt_ts")
    Path("class.yaml").write_text(json.dumps({"_target_": f"{__name__}.Undeclared", "scores": [0.5] * 8}))
    pd.DataFrame({"target": "1HPV", "model": ["esm650M_1", "esm650M_2"], "imported": [0.1, 0.2]}).to_csv(
        "table.csv", index=False
    )
    methods = "methods=[command.yaml,declared.yaml,class.yaml]"
    result = cli("run", *ONE_TARGET, methods, "dataset.predictions=table.csv", "evaluate.truth=lddt")
    assert result.status == 0, result.err
    rows = harness.sql("out", "select distinct method, coalesce(estimates, '') from predictions")
    assert dict(rows.to_numpy()) == {"command": "", "class": "", "imported": "", "declared": "gdt_ts"}
    assert "these estimate GDT_TS: declared." in next(Path("out").rglob("global.md")).read_text()


def test_an_interface_method_gives_a_monomer_no_estimate(tmp_path, copying_settings):
    method = Command(**copying_settings, monomers=False)
    statuses = harness.assess(MODELS, method=method)["status"]
    assert set(statuses) == {"the method assesses interfaces only, and this target has one chain"}
    assert not list((tmp_path / "copies").iterdir())
    assert harness.assess(DIMER / "native.pdb.xz", method=method)["score"].tolist() == [0.5]
