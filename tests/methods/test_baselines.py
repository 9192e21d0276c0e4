"""The adapters in conf/method/, on fake programs that print the real ones' formats and scores for H1106TS037_3."""

import os
from pathlib import Path

import pytest

import harness
from harness.resources import CONF_DIRECTORY
from tests.support.assemblies import DIMER
from tests.support.programs import create_environment

NATIVE = DIMER / "native.pdb.xz"
PROGRAMS = {
    "prodigy": r"""
assert "--quiet" in sys.argv
print(f"{Path(sys.argv[-1]).stem}_model0\t -12.813")
""",
    "deeprank-gnn-esm-predict": r"""
workspace, paths = Path(get_option("--output-dir")), sys.argv[3:]
assert all(map(os.path.isfile, paths))
workspace.mkdir()
rows = "".join(f"{Path(path).stem},1.019\n" for path in paths)
(workspace / "GNN_esm_prediction_summary.csv").write_text("pdb_id,combined_fnat\n" + rows)
Path("GNN_esm_prediction.csv").touch()
""",
    "voronota-js-voroif-gnn": r"""
assert os.environ["CONDA_DEFAULT_ENV"] and get_option("--local-column") == "true"
print(
    "input_name sum_of_gnn_scores sum_of_areas average_gnn_score voromqa_energy mock_voromqa_energy num_of_residues",
    "average_pcadscore weighted_average_pcadscore local_column",
)
print(
    Path(get_option("--input")).name,
    "5170.03290739333 1770.0267 2.92087848584054 -1384.60521698 -1178.80721813 91 0.90338048174855 0.948466936083583",
    "A1:0.25,A2:1,B99:0.5",
)
""",
    "voronota-js-only-global-voromqa": r"""
print("input_name full_dark_score full_light_score full_atoms full_residues")
print(Path(get_option("--input")).name, "0.55576 0.38289 1890 236")
Path(get_option("--output-dark-pdb")).write_text(
    "ATOM      5  CA  MET A   1      39.194 -63.430  53.332  1.00 32.75           C  \n"
    "ATOM      6  C   MET A   1      39.194 -63.430  53.332  1.00 99.99           C  \n"
    "ATOM   1033  CA  ARG B  99    -137.056-166.076-148.765  1.00100.00           C  \n"
)
""",
    "python": r"""
assert os.path.isfile(sys.argv[1]) and get_option("--score_only") == "1" and get_option("--seed") != "0"
print("-" * 40, "Number of edges: 48", "Training noise level: 0.2A", sep="\n")
print(
    f"Score for {Path(get_option('--pdb_path')).stem} from PDB, mean: 2.0303, std: 0.0214, sample size: 8, ",
    "global score, mean: 2.0303, std: 0.0214, sample size: 8",
)
""",
    "voronota-js": "",
    "R": "",
}
EXPECTED_SCORES = {
    "prodigy": 12.813,
    "deeprank_gnn_esm": 1.019,
    "voroif_gnn": 0.90338048,
    "voromqa_dark": 0.55576,
    "proteinmpnn": -2.0303,
}
INTERFACE_METHODS = {"prodigy", "deeprank_gnn_esm", "voroif_gnn"}


@pytest.fixture
def fake_programs(cli, tmp_path):
    create_environment(tmp_path / "venv", PROGRAMS)
    Path("checkout").mkdir()
    Path("checkout/protein_mpnn_run.py").touch()


def test_every_adapter_has_an_expected_score():
    paths = (CONF_DIRECTORY / "method").iterdir()
    assert {path.stem for path in paths if "install_hint:" in path.read_text("utf-8")} == set(EXPECTED_SCORES)


@pytest.mark.parametrize("method", EXPECTED_SCORES)
def test_assess_reads_the_score_with_higher_as_better(fake_programs, method):
    settings = {"environment": "venv"} | ({"folder": "checkout"} if method == "proteinmpnn" else {})
    table = harness.assess(NATIVE, method=method, settings=settings)
    assert table["score"].tolist() == pytest.approx([EXPECTED_SCORES[method]])
    assert ("interface_score" in table) == (method in INTERFACE_METHODS)
    assert f"Its score is {EXPECTED_SCORES[method]:.2f}." in table.attrs["verdict"]
    assert sorted(path.name for path in Path().iterdir()) == ["checkout", "venv"]


@pytest.mark.parametrize(
    ("method", "column", "expected"),
    [
        ("voroif_gnn", "interface_confidence", {("A", 1): 0.25, ("A", 2): 1, ("B", 99): 0.5}),
        ("voromqa_dark", "lddt", {("A", 1): 0.3275, ("B", 99): 1}),
    ],
)
def test_assess_reads_the_residue_scores(fake_programs, method, column, expected):
    table = harness.assess(NATIVE, method=method, settings={"environment": "venv"}, per_residue=True)
    assert table.set_index(["chain", "residue"])[column].dropna().to_dict() == pytest.approx(expected)


def test_a_run_stores_every_adapters_scores(cli, fake_programs):
    result = cli(
        "predict",
        "dataset.targets=[1HPV-dimer]",
        "workers=1",
        f"methods=[{','.join(EXPECTED_SCORES)}]",
        *(f"method.{method}.environment=venv" for method in EXPECTED_SCORES),
        "method.proteinmpnn.folder=checkout",
    )
    assert result.status == 0, result.err
    rows = harness.sql("out", "from predictions").groupby("method")
    assert rows["score"].mean().to_dict() == pytest.approx(EXPECTED_SCORES)
    assert set(rows["score"].count()) == {6}
    assert not rows["estimates"].count().any()


@pytest.mark.parametrize(
    ("method", "hint"),
    [
        ("prodigy", "pip install prodigy-prot"),
        ("deeprank_gnn_esm", "pip install deeprank-gnn-esm"),
        ("voroif_gnn", "with voronota-js built"),
        ("voromqa_dark", "with voronota-js built"),
        ("proteinmpnn", "folder to a checkout"),
    ],
)
def test_a_missing_program_is_reported_before_any_work(cli, monkeypatch, method, hint):
    monkeypatch.setenv("PATH", os.devnull)
    for arguments in (["run", f"methods=[{method}]"], ["assess", NATIVE, "--method", method]):
        result = cli(*arguments)
        assert (result.status, result.err.count("\n")) == (2, 1)
        assert "is not installed, or not on the PATH" in result.err
        assert hint in result.err
    assert not list(Path().iterdir())
