"""Residue numbers that occur twice in one chain."""

import pytest

from harness.errors import InputError
from harness.io.structures import read_chains
from tests.support.assemblies import build_atom_lines, read_protease_dimer
from tests.support.data import make_memory_file


def build_file_with_reused_number(residue_name):
    """Build a chain in which methionine 36 is named `residue_name` and has the number of methionine 46."""
    sequence, coordinates, _ = read_protease_dimer()
    lines = [
        f"{line[:17]}{residue_name}{line[20:22]}  46{line[26:]}" if int(line[22:26]) == 36 else line
        for line in build_atom_lines(sequence, coordinates)
    ]
    return make_memory_file("\n".join(lines))


def test_modified_residue_may_reuse_the_number_of_its_parent_type():
    (chain,) = read_chains(build_file_with_reused_number("MSE"))
    assert chain.sequence == read_protease_dimer()[0]
    assert chain.numbers[34:37].tolist() == [35, 46, 37]


def test_same_name_and_number_is_a_duplicate():
    with pytest.raises(InputError, match="residue 46 is repeated"):
        read_chains(build_file_with_reused_number("MET"))
