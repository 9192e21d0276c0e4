"""The predictors' scores for each pair of chains, from their files to the estimated DockQ."""

import json
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.io.pair_confidence import parse_pair_scores
from harness.protein.docking_confidence import compute_actifptm
from tests.support.assemblies import read_protease_dimer, write_chains

MATRIX = [[0.9, 0.1, 0.3], [0.2, 0.9, None], [0.4, None, 0.9]]


@pytest.mark.parametrize(
    "field",
    [
        MATRIX,
        np.array([MATRIX], float),
        {str(row): dict(zip("012", values, strict=True)) for row, values in enumerate(MATRIX)},
        {"H-L": 0.2, "H-A": 0.4},
    ],
)
def test_each_form_gives_the_higher_direction(field):
    assert parse_pair_scores(field, ["H", "L", "A"]) == {("H", "L"): 0.2, ("A", "H"): 0.4}


@pytest.mark.parametrize(
    ("field", "message"), [(MATRIX, "has 2 chains"), ({"A-X": 1}, "not a number"), ([[0, 7], [7, 0]], "outside 0 to 1")]
)
def test_a_field_that_does_not_fit_the_model_is_refused(field, message):
    with pytest.raises(harness.InputError, match=message):
        parse_pair_scores(field, ["A", "B"])


def test_actifptm_reads_only_the_residues_in_contact():
    pae, d0 = np.full((140, 140), 30.0), 4.4  # 1.24 * 125 ** (1 / 3) - 1.8
    pae[3, [100, 101]] = d0, 2 * d0
    pae[50, 100:] = 0
    assert compute_actifptm(pae, np.array([[3, 4], [100, 101]])) == pytest.approx((1 / 2 + 1 / 5) / 2)


def test_each_interface_gets_its_own_iptm_in_assess_and_in_a_run(cli):
    sequence, first, second = read_protease_dimer()
    # Two identical dimers, whose chains are not in alphabetical order.
    chains = {"D": first, "A": second, "C": first + 200, "B": second + 200}
    directory = Path("data/job/models")
    directory.mkdir(parents=True)
    write_chains(directory / "job_model_0.pdb", {name: (sequence, atoms) for name, atoms in chains.items()})
    matrix = np.zeros((4, 4))
    matrix[0, 1], matrix[2, 3] = 0.9, 0.1
    (directory / "job_summary_confidences_0.json").write_text(
        json.dumps({"iptm": 0.5, "chain_pair_iptm": matrix.tolist()})
    )
    direct = harness.assess(directory, method="interface_quality", per_interface=True)
    estimates = dict(zip(map(frozenset, direct["interface"]), direct["p_acceptable"], strict=True))
    assert estimates[frozenset("A:D")] > estimates[frozenset("B:C")] + 0.5
    cli("predict", "dataset=folder", "dataset.path=data", "methods=[interface_quality]", "workers=1")
    stored = harness.sql("out", "select p_acceptable from dockq_estimates where interface is not null order by 1")
    assert stored["p_acceptable"].tolist() == pytest.approx(sorted(estimates.values()))
