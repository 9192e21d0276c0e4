"""Atoms without a slot, substituted residues and truncated residues in the interface scores."""

import numpy as np
import pytest

import harness
from harness.io.structures import read_chains
from tests.support.assemblies import write_lines
from tests.support.data import make_memory_file
from tests.support.scoring import ROUTES, score_interfaces

RECEPTOR, LIGAND = "AVLSKDEFGHIW", "MNPQRTYC"
THREE_LETTER = dict(
    zip(
        RECEPTOR + LIGAND,
        "ALA VAL LEU SER LYS ASP GLU PHE GLY HIS ILE TRP MET ASN PRO GLN ARG THR TYR CYS".split(),  # noqa: SIM905
        strict=True,
    )
)


def format_atom(name, residue_name, chain, number, position):
    x, y, z = position
    return f"ATOM      1  {name:<3} {residue_name} {chain}{number:4d}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00"


def build_strands(residue_name="SER", atoms=(), ligand_atoms=()):
    """Build two backbones 9 Å apart, of which only the first residues touch, through their CB atoms.

    `atoms` are added to the receptor's fourth residue, and `ligand_atoms` to the ligand's last: (name, x, y).
    """
    lines = []
    for chain, sequence, y in (("A", RECEPTOR, 0), ("B", LIGAND, 9)):
        for index, letter in enumerate(sequence):
            is_modified, x = (chain, index) == ("A", 3), 3.8 * index
            rows = [("N", x - 0.5, y), ("CA", x, y), ("C", x + 0.5, y)]
            if index == 0:
                rows.append(("CB", x - 3, abs(y - 3)))
            if is_modified:
                rows += atoms
            if (chain, index) == ("B", len(LIGAND) - 1):
                rows += ligand_atoms
            name = residue_name if is_modified else THREE_LETTER[letter]
            lines += [format_atom(row[0], name, chain, index + 1, (*row[1:], index % 2)) for row in rows]
        lines.append("TER")
    return lines


BOUND, UNBOUND = (11.4, 4.5), (11.4, -4.5)
"""Positions for an atom of the receptor's fourth residue. At the first, it touches the ligand's fourth residue."""


@pytest.mark.parametrize("route", ROUTES)
def test_extra_atoms_count_where_both_structures_have_them(cli, route):
    native = build_strands("SEP", [("O1P", *BOUND)])
    row = score_interfaces(cli, route, native, build_strands("SEP", [("OP1", *BOUND)]), [RECEPTOR, LIGAND]).iloc[0]
    assert row[["contacts", "fnat", "ics"]].tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    ("native_residue", "model_residue", "expected"),
    [
        (("SEP", [("P", *BOUND)]), ("SEP", [("P", *UNBOUND)]), [2, 0.5]),
        (("SEP", [("P", *BOUND)]), ("SER", []), [1, 1]),
        (("SEP", [("P", *BOUND), ("O1P", *UNBOUND)]), ("SEP", [("O1P", *UNBOUND)]), [1, 1]),
        (("SER", []), ("SEP", [("P", *BOUND)]), [1, 1]),
        (("SEP", [("HB2", *BOUND)]), ("SEP", [("HB2", *BOUND)]), [1, 1]),
        (("ZZZ", [("P", *BOUND)]), ("ZZZ", [("P", *BOUND)]), [2, 1]),
    ],
)
def test_which_extra_atoms_count(cli, native_residue, model_residue, expected):
    rows = score_interfaces(cli, "compare", build_strands(*native_residue), build_strands(*model_residue), [])
    assert rows.loc[0, ["contacts", "fnat"]].tolist() == expected


def test_models_with_and_without_extra_atoms_share_a_table(tmp_path):
    native = write_lines(tmp_path / "native.pdb", build_strands("SEP", [("P", *BOUND)]))
    plain = write_lines(tmp_path / "plain.pdb", build_strands())
    assert harness.compare(native, [native, plain], per_interface=True)["contacts"].tolist() == [2, 1]


def test_a_terminal_oxygen_counts_in_dockq_but_not_in_ics(cli):
    native, model = (build_strands(ligand_atoms=[("O", 26.6, 6), ("OXT", 26.6, y)]) for y in (4.5, 11))
    row = score_interfaces(cli, "compare", native, model, []).iloc[0]
    assert row[["contacts", "fnat", "ics", "ips"]].tolist() == [2, 0.5, 1, 1]


def test_extra_atoms_follow_their_residue():
    lines = build_strands("TYS", [("O1", *BOUND), ("O", 12, -1)])
    chain = read_chains(make_memory_file("\n".join(lines)))[0]
    assert chain.coordinates[3, 3].tolist() == [12, -1, 1]
    operator = np.eye(4)
    operator[:3, 3] = [1, 2, 3]
    (atom,) = chain.transform(operator).select_residues(np.arange(2, 6)).extra_atoms
    assert (atom.residue_index, atom.name, atom.position.tolist()) == (1, "O1", pytest.approx([12.4, 6.5, 4]))
    assert chain.select_residues(np.arange(4, 8)).extra_atoms == ()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("target_residue", ["S", "T"])
def test_a_substituted_residue_reproduces_no_contact_in_dockq(cli, route, target_residue):
    atoms = [("CB", *BOUND)]
    native = build_strands("SER", [*atoms, ("OG", 15.2, 4.5)])
    sequences = [RECEPTOR.replace("S", target_residue), LIGAND]
    row = score_interfaces(cli, route, native, build_strands("THR", atoms), sequences).iloc[0]
    assert row[["contacts", "fnat"]].tolist() == pytest.approx([3, 1 / 3])


def test_a_homolog_keeps_the_contacts_of_substituted_residues(tmp_path):
    native = write_lines(tmp_path / "native.pdb", build_strands("SER", [("CB", *BOUND)]))
    model = write_lines(tmp_path / "model.pdb", build_strands("THR", [("CB", *BOUND)]))
    assert harness.compare(native, model, identity=0.5, per_interface=True)["fnat"].tolist() == [1]
    assert "1 residue(s) differ in type" in harness.compare(native, model)["notes"][0]


def test_a_truncated_residue_counts_in_lrmsd(cli):
    """The native's last residue has only its N atom, which the model has 2 Å away. The other 21 atoms are exact."""
    native = [line for line in build_strands() if not (line[17:20] == "CYS" and line[13:15] != "N ")]
    model = [
        format_atom("N", "CYS", "B", 8, (26.1, 11, 1)) if line[13:20] == "N   CYS" else line for line in build_strands()
    ]
    row = score_interfaces(cli, "compare", native, model, []).iloc[0]
    assert row["lrmsd"] == pytest.approx(np.sqrt(2**2 / (7 * 3 + 1)), abs=1e-3)
