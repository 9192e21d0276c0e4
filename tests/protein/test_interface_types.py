"""Molecule types, interface types and sequence clusters."""

import numpy as np
import pytest

from harness.io.files import DiskFile
from harness.io.structures import read_chains
from harness.protein.antibodies import HEAVY, LIGHT, SCFV, classify_antibody
from harness.protein.clustering import cluster_molecules, count_identical_residues, find_homolog
from harness.protein.interface_types import Molecule, classify_interface
from tests.support.assemblies import read_protease_dimer


def read_sequences(directory):
    return {chain.name: chain.sequence for chain in read_chains(DiskFile(next(directory.glob("native.*"))))}


def mutate_sequence(sequence, fraction):
    """Substitute evenly spread residues, but not the first and last five."""
    letters = list(sequence)
    for index in np.linspace(5, len(letters) - 6, round(fraction * len(letters))).round().astype(int):
        letters[index] = "S" if letters[index] == "A" else "A"
    return "".join(letters)


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        pytest.param("assembly-cases/8tuz", [HEAVY, LIGHT], id="human Fab"),
        pytest.param("bm55-afm-boltz/1VFB", [HEAVY, LIGHT], id="mouse Fv"),
        pytest.param("bm55-afm-boltz/5CBA", [HEAVY, LIGHT], id="lambda Fv"),
        pytest.param("bm55-afm-boltz/4POU", [HEAVY], id="nanobody"),
        pytest.param("bm55-afm-boltz/1SBB", [], id="T-cell receptor"),
        pytest.param("bm55-afm-boltz/1QA9", [], id="CD2 and CD58"),
        pytest.param("bm55-afm-boltz/3BX7", [], id="CTLA-4"),
        pytest.param("bm55-afm-boltz/1FC2", [], id="Fc"),
    ],
)
def test_antibody_chains_of_real_complexes(shared, directory, expected):
    assert sorted(filter(None, map(classify_antibody, read_sequences(shared / directory).values()))) == expected


def test_variable_domains_are_found_in_a_fusion(shared):
    chains = read_sequences(shared / "assembly-cases/8tuz")
    heavy, light, linker = chains["H"][:122], chains["L"][:107], "GGGGS" * 3
    assert classify_antibody(heavy + linker + light) == classify_antibody(light + linker + heavy) == SCFV
    assert classify_antibody(chains["A"] + linker + heavy) == HEAVY
    assert classify_antibody(chains["H"][122:]) is None


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("protein", "protein", "protein_protein"),
        ("protein", "peptide", "protein_peptide"),
        ("peptide", "peptide", "protein_protein"),
        ("dna", "protein", "protein_dna"),
        ("rna", "peptide", "protein_rna"),
        ("dna", "rna", "nucleic_acid"),
        ("protein rna", "dna dna", "protein_dna"),
        (HEAVY, LIGHT, "antibody_internal"),
        (HEAVY, HEAVY, "protein_protein"),
        (SCFV, "protein", "antibody_antigen"),
        (f"{HEAVY} {LIGHT}", "peptide", "antibody_antigen"),
        (f"{HEAVY} {LIGHT}", f"{HEAVY} {LIGHT}", "protein_protein"),
    ],
)
def test_interface_type_follows_from_the_molecules(first, second, expected):
    sides = [[Molecule(molecule_type, "") for molecule_type in side.split()] for side in (first, second)]
    assert classify_interface(*sides) == classify_interface(*sides[::-1]) == expected


def test_a_peptide_has_under_25_residues():
    assert [Molecule.from_sequence("A" * length, "protein").type for length in (24, 25)] == ["peptide", "protein"]


def test_proteins_cluster_at_40_percent_of_the_longest():
    sequence = read_protease_dimer()[0]
    assert count_identical_residues(sequence, mutate_sequence(sequence, 0.2)) == 79
    longest = sequence + "G"
    members = [longest, mutate_sequence(sequence, 0.4), sequence[:45]]
    others = [sequence[:35], sequence[::-1]]
    representatives = cluster_molecules(Molecule("protein", letters) for letters in members + others)
    actual = {molecule.sequence: representative.sequence for molecule, representative in representatives.items()}
    assert actual == dict.fromkeys(members, longest) | {letters: letters for letters in others}


def test_homolog_needs_the_identity_over_the_query():
    sequence = read_protease_dimer()[0]
    database = sequence[::-1], sequence[:30], mutate_sequence(sequence, 0.2), "TTACGTTT"
    assert find_homolog(Molecule("protein", sequence), database, 0.4) == (2, 79 / 99)
    assert find_homolog(Molecule("protein", sequence), database, 0.85) is None
    assert find_homolog(Molecule("dna", "acgt"), database, 0.4) == (3, 1)
    assert find_homolog(Molecule("dna", "acga"), database, 0.4) is None
