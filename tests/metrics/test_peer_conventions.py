"""Conventions of US-align and DockQ: the d0 of nucleic acids, and which of two equal chains is superposed."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import harness
from harness.geometry.superposition import compute_tm_scale
from tests.support.assemblies import read_protease_dimer, write_chains
from tests.support.data import make_random_walk


@pytest.mark.parametrize(
    ("length", "expected"),
    [(1, 0.3), (11, 0.3), (12, 0.4), (16, 0.5), (20, 0.6), (24, 0.7), (29, 0.7), (30, 0.759), (61, 2.167)],
)
def test_d0_of_nucleic_acids(length, expected):
    assert compute_tm_scale(length, is_nucleic=True) == pytest.approx(expected, abs=1e-3)


def build_chain(letters, length, seed, displacement=0):
    """Build a trace whose last residue is displaced. Returns its sequence and coordinates."""
    coordinates = np.full((length, 23 if letters.islower() else 14, 3), np.nan, np.float32)
    coordinates[:, 1] = make_random_walk(length, seed)
    coordinates[-1, 1, 0] += displacement
    return "".join(np.random.default_rng(seed).choice(list(letters), length)), coordinates


def compute_tm_score(length, d0, displacement=6):
    return pytest.approx(1 - (1 - 1 / (1 + (displacement / d0) ** 2)) / length, abs=2e-4)


@pytest.mark.parametrize("letters", ["acgu", "acgt"])
def test_the_nucleic_d0_applies_against_the_native_and_between_models(cli, letters):
    native = write_chains("data/T/native.pdb", {"A": build_chain(letters, 61, 0)})
    for name, displacement in (("a", 6), ("b", 0)):
        write_chains(f"data/T/models/{name}.pdb", {"A": build_chain(letters, 61, 0, displacement)})
    expected = compute_tm_score(61, 2.167)
    assert harness.compare(native, "data/T/models")["tm_score"][0] == expected
    assert harness.compare_all_pairs("data/T/models")["tm_score"][0] == expected
    cli("label", "dataset=folder", "dataset.path=data")
    assert harness.sql("out", "from labels order by model")["tm_score"][0] == expected


@pytest.mark.parametrize(("protein_length", "d0"), [(60, 0.6 * 120.5**0.5 - 2.5), (61, 1.24 * 107 ** (1 / 3) - 1.8)])
def test_a_mixed_complex_takes_the_d0_of_most_residues(tmp_path, protein_length, d0):
    protein = build_chain("ADEFGHIKLMNPQRSVWY", protein_length, 1)
    native = write_chains(tmp_path / "n.pdb", {"A": protein, "R": build_chain("acgu", 61, 0)})
    model = write_chains(tmp_path / "m.pdb", {"A": protein, "R": build_chain("acgu", 61, 0, 6)})
    assert harness.compare(native, model)["tm_score"][0] == compute_tm_score(protein_length + 61, d0)
    assert harness.compare(native, model, per_chain=True)["tm_score"][1] == compute_tm_score(61, 2.167)


@pytest.mark.parametrize("order", ["AB", "BA"])
def test_of_equal_chains_the_second_of_the_native_is_superposed(tmp_path, order):
    sequence, first, second = read_protease_dimer()
    backbones = {"A": first.copy(), "B": second.copy()}
    for coordinates in backbones.values():
        coordinates[:, 4:] = np.nan
    sequences = {"A": sequence, "B": sequence[::-1]}
    pivot, rotation = first[0, 1], Rotation.from_rotvec([0, 0.2, 0])
    moved = backbones | {"B": (backbones["B"] - pivot) @ rotation.as_matrix().T + pivot}
    native = write_chains(tmp_path / "n.pdb", {name: (sequences[name], backbones[name]) for name in order})
    model = write_chains(tmp_path / "m.pdb", {name: (sequences[name], moved[name]) for name in "AB"})
    # Either way, the first chain is off by this rotation or its inverse.
    points = backbones[order[0]][:, :4].reshape(-1, 3) - pivot
    expected = np.sqrt(((rotation.apply(points) - points) ** 2).sum(axis=1).mean())
    assert harness.compare(native, model, per_interface=True)["lrmsd"][0] == pytest.approx(expected, abs=2e-3)


def test_dna_interfaces_against_dockq(shared):
    """DockQ 2.1.3's values. The strands are equally long only with a last nucleotide that has no C3' atom."""
    directory = shared / "assembly-cases/8e3r"
    rows = harness.compare(directory / "native.cif.gz", directory / "models.tar.xz", per_interface=True)[:3]
    expected = [[0.725, 2.279, 3.240], [0.693, 1.438, 3.516], [0.818, 1.304, 2.561]]
    np.testing.assert_allclose(rows[["dockq", "irmsd", "lrmsd"]], expected, atol=1e-3)
