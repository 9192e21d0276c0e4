"""Tables of residues: with a column of chains, and with repeated rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.errors import InputError
from harness.sources.base import ScoreTables
from harness.sources.score_tables.importing import import_scores
from tests.support.assemblies import perturb_chains, read_protease_dimer, write_chains

NAMES = {"target": "T1", "model": "a"}
LABELS = pd.DataFrame(NAMES | {"chain": list("AABB"), "residue": [1, 2, 1, 2], "distance": [0.0, 0, 5, 5]})


def compute_ase(labels, estimates):
    tables = {"residue_labels": labels, "residue_predictions": estimates.assign(method="x")}
    return harness.evaluate(tables, "local", target_share=0)[["ase", "coverage"]].iloc[0].tolist()


def test_chains_numbered_from_one_are_joined_to_their_labels():
    assert compute_ase(LABELS, LABELS[::-1]) == [100, 1]
    # Chain A gets the method's mean of 5 Å, whose S-score is a half.
    assert compute_ase(LABELS, LABELS[2:]) == [75, 0.5]
    assert compute_ase(LABELS.assign(residue=[-1, 0, 0, 1]), LABELS.assign(residue=[-1, 0, 0, 1])[2:]) == [75, 0.5]


def test_the_name_of_an_only_chain_does_not_matter():
    assert (
        compute_ase(LABELS[:2], LABELS[:2].assign(chain="X"))
        == compute_ase(LABELS[:2].drop(columns="chain"), LABELS[:2])
        == [100, 1]
    )


def test_chains_in_only_one_table_are_refused():
    with pytest.raises(
        InputError, match="residue_labels gives the chains of T1, and rows of residue_predictions do not"
    ):
        compute_ase(LABELS, LABELS.drop(columns="chain").assign(residue=[1, 2, 3, 4]))


def test_submitted_assess_output_equals_the_predictions_of_the_method(cli, tmp_path):
    sequence, first, second = read_protease_dimer()
    chains = [(sequence, first), (sequence[:40], second[:40])]
    write_chains(tmp_path / "data/pair/native.pdb", dict(zip("AB", chains, strict=True)))
    for seed, names in enumerate(["AB", "BA", "YX"]):
        model = dict(zip(names, perturb_chains(chains, 1 + seed, seed), strict=True))
        write_chains(tmp_path / f"data/pair/models/m{seed}.pdb", dict(sorted(model.items())))
    estimates = harness.assess("data/pair/models", method="consensus", per_residue=True).assign(target="pair")

    def submit_table(table):
        table.to_csv("mine.csv", index=False)
        return cli(
            "predict", "dataset=folder", "dataset.path=data", "methods=[consensus]", "dataset.predictions=mine.csv"
        )

    assert submit_table(estimates).status == 0
    stored = harness.sql("out", "from residue_predictions").pivot(columns="method", index=["model", "residue"])
    assert len(stored) == 3 * 139
    np.testing.assert_allclose(stored["distance", "mine"], stored["distance", "consensus"], atol=1e-5)
    assert "m2 of pair has no chain A, only" in submit_table(estimates.replace({"chain": {"X": "A"}})).err
    assert "has no residue 199" in submit_table(estimates.assign(residue=estimates["residue"] + 100)).err


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([-65, -64, -1, 0, 1, 63, 64, 65, 127, 128]), min_size=1, max_size=6))
def test_each_residue_is_stored_once_and_two_values_for_one_are_refused(numbers):
    def import_distances(distances):
        table = pd.DataFrame(NAMES | {"residue": numbers, "distance": distances})
        return import_scores(ScoreTables("", ()), {"residue_labels": table})["residue_labels"].read_all()

    assert sorted(import_distances(1.0)["residue"].to_pylist()) == sorted(set(numbers))
    if len(set(numbers)) < len(numbers):
        with pytest.raises(InputError, match="appears twice with different values"):
            import_distances(range(len(numbers)))
