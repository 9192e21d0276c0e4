import os
import re
import subprocess
import sys

import numpy as np
import pytest

import harness
from harness.methods.command import Command
from harness.protein.confidence import estimate_from_bfactors
from tests.support.assemblies import build_atom_lines, write_lines
from tests.support.data import require_program


@pytest.mark.parametrize(
    ("unit", "values", "expected"),
    [
        ("plddt", [90, 50], 0.7),
        ("fraction", [0.9, 0.5], 0.7),
        ("error", [0, 3.8], 0.75),
        ("plddt", [0, 0], "no estimate"),
        ("error", [np.nan, np.nan], "no estimate"),
        ("plddt", [0.9, 0.5], "do not look like pLDDT"),
        ("plddt", [1.5, 9], "do not look like pLDDT"),
        ("fraction", [90, 50], "do not look like lDDT"),
        ("error", [90, 50], "do not look like an error"),
        ("error", [0.9, 0.5], "do not look like an error"),
    ],
)
def test_confidence_units(unit, values, expected):
    estimates = estimate_from_bfactors(["a"], np.array([values], float), [unit], "the setting")
    assert (
        expected in estimates.failures["a"]
        if isinstance(expected, str)
        else estimates.score[0] == pytest.approx(expected)
    )


@pytest.mark.parametrize("indicator", ["header", "side chains"])
def test_an_experimental_structure_has_no_confidence(tmp_path, native, indicator):
    lines = build_atom_lines(native.sequence, native.coordinates, bfactors=np.linspace(20, 60, 99))
    assert harness.assess(write_lines(tmp_path / "model.pdb", lines), method="confidence")["score"][0] == pytest.approx(
        0.4
    )
    if indicator == "header":
        lines = ["EXPDTA    X-RAY DIFFRACTION", *lines]
    else:
        lines = [f"{line[:60]}{float(line[60:66]) + 2 * 'ABGDEZH'.find(line[14]):6.2f}{line[66:]}" for line in lines]
    status = harness.assess(write_lines(tmp_path / "crystal.pdb", lines), method="confidence")["status"][0]
    assert "an experimental structure has no confidence" in status


def test_command_failures_are_reported_per_model(pool, monkeypatch):
    monkeypatch.delattr(os, "killpg")  # as on Windows
    script = """
import sys, time
number = int(sys.argv[1][-5])
if number == 2: sys.exit("scoring failed")
if number == 3: time.sleep(30)
if number != 4: print(f"score {number / 10}\\nresidue 7 2.5")"""
    command = Command(
        command=[sys.executable, "-c", script, "{model}"],
        score=r"score (\S+)",
        residue=r"residue (\d+) (\S+)",
        timeout=3,
    )
    estimates = command.predict(pool)
    np.testing.assert_array_equal(estimates.score, [0.1, np.nan, np.nan, np.nan, 0.5, 0.6, 0.7, 0.8])
    assert estimates.distance[0, 6] == 2.5
    assert re.search("status 1: scoring failed.*timeout of 3 s.*no score", " ".join(estimates.failures.values()))


def test_a_command_scores_the_pool_in_one_call(pool):
    script = "import sys\nfor n, path in enumerate(open(sys.argv[1])): print(path.strip(), n / 10)"
    estimates = Command(command=[sys.executable, "-c", script, "{list}"], score=r"(\S+) (\S+)").predict(pool)
    assert estimates.score == pytest.approx(np.arange(8) / 10)


def test_voromqa_estimates_equal_the_program_output(dataset):
    model = dataset / "2SDF/models/esm650M_1.pdb"
    output = subprocess.check_output([require_program("voronota-voromqa"), "-i", model], text=True)
    assert harness.assess(model, method="voromqa")["score"][0] == pytest.approx(float(output.split()[1]))
    assert harness.assess(model, method="voromqa", per_residue=True)["lddt"].between(0, 1).all()
