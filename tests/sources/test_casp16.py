"""CASP16's phases and its table of oligomers."""

import pytest

from harness.io.casp_tables import read_results, split_table_by_target
from harness.io.files import MemoryFile, write_file
from harness.sources.casp import Casp
from harness.target.files import TargetFiles
from tests.support.data import build_tarball

OLIGOMERS = """
Target: H1265
# Model Gr.Code QSbest ICS(F1) IPS(JaccCoef) QS_Interfaces QSglob_perInterface TMscore
1 H1265TS001_1 001 0.9 80.0 0.85 [A:B, A:C] [0.9, 0.8] 0.95
2 H1265TS002_1 002 0.8 70.0 0.75 A:B A:C 0.8, 0.7 0.90
3 H1265TS003_1 003 0.0 0.0 0.25 0.50
H1265TS004_1 004 0.1 10.0 0.15 [] [] -1
Target: H1265_v2
# Model Gr.Code QSbest ICS(F1) IPS(JaccCoef) QS_Interfaces QSglob_perInterface TMscore
1 H1265TS001_1 001 0.2 20.0 0.25 [A:B] [0.2] 0.35
"""


def test_every_row_of_the_oligomer_table_is_read():
    tables = split_table_by_target(MemoryFile("scores.csv", OLIGOMERS.encode()))
    results = read_results(tables["H1265"])
    assert results["H1265TS001_1"] == {"qs_best": 0.9, "ics": 0.8, "ips": 0.85, "tm_score": 0.95}
    assert [scores["ips"] for scores in results.values()] == [0.85, 0.75, 0.25, 0.15]
    actual = [scores["tm_score"] for scores in results.values()]
    assert actual == pytest.approx([0.95, 0.9, 0.5, float("nan")], nan_ok=True)
    assert read_results(tables["H1265_v2"])["H1265TS001_1"]["tm_score"] == 0.35


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["T1206-D1", "T2207-D1"]),
        ({"phase": 0}, ["T0206-D1"]),
        ({"targets": ["T2206"]}, ["T2206-D1"]),
    ],
)
def test_the_phase_copies_of_a_target_count_once(tmp_path, settings, expected):
    names = ["T0206", "T1206", "T2206", "T2207"]
    write_file(tmp_path / "casp16.T1.seq.txt", ">T1206 first\nACDEF\n>T1207 second\nGHIKL\n")
    natives = build_tarball({f"{name}-D1.pdb": "ATOM" for name in names})
    write_file(tmp_path / "casp16.targets_monomer_trimmed2domains.tgz", natives)
    for name in names:
        write_file(tmp_path / f"{name}.tar.gz", build_tarball({"model": "ATOM"}))
    source = Casp(edition=16, stage="all", unit="domains", path=str(tmp_path), **settings)
    targets = [unit for unit in source.iter_units() if isinstance(unit, TargetFiles) and not unit.skipped]
    assert [target.name for target in targets] == expected
    assert all(target.sequence for target in targets)
