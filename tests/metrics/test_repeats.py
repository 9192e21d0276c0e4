"""The registers of a repeat are selected in the frame of the assembly, regardless of the residue numbers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import harness
from tests.support.assemblies import build_atom_lines, read_protease_dimer, write_chains, write_lines
from tests.support.data import make_random_walk, to_residue_coordinates
from tests.support.scoring import ROUTES, score_interfaces

UNIT = "NAGQPW"
SCORES = ["gdt_ts", "tm_score", "rmsd", "lddt_ca", "qs_global", "dockq", "ics", "ips"]


def build_residues(trace):
    """Put each CB on its CA, so that no contact depends on the neighbouring residues."""
    coordinates = to_residue_coordinates(trace)
    coordinates[:, 4] = trace
    return coordinates


def build_peptide(unit_count, bound_unit):
    """Build a screw-symmetric repeat, in which two units from `bound_unit` on lie on the protease's first chain."""
    steps = np.arange(unit_count * len(UNIT)) - bound_unit * len(UNIT)
    helix = np.column_stack([2.3 * np.cos(1.75 * steps), 2.3 * np.sin(1.75 * steps), 1.5 * steps - 8])
    trace = read_protease_dimer()[1][:, 1]
    return build_residues(helix + trace[trace[:, 0].argmax()] + [4, 0, 0])


def build_complex(sequence, peptide, first_number=1):
    receptor_sequence, receptor, _ = read_protease_dimer()
    numbers = np.arange(len(sequence)) + first_number
    return [
        *build_atom_lines(receptor_sequence, receptor),
        "TER",
        *build_atom_lines(sequence, peptide, "P", numbers=numbers),
    ]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("is_model_longer", [True, False])
def test_the_register_in_the_binding_site_is_scored(cli, route, is_model_longer):
    """All registers have one shape, so only the frame of the assembly distinguishes them."""
    short, long = build_complex(UNIT * 2, build_peptide(2, 0)), build_complex(UNIT * 5, build_peptide(5, 2))
    native, model = (short, long) if is_model_longer else (long, short)
    row = score_interfaces(cli, route, native, model, [read_protease_dimer()[0], UNIT * 5]).iloc[0]
    assert row[["irmsd", "lrmsd"]].tolist() == pytest.approx([0, 0], abs=0.01)
    assert row["qs_best"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("route", ["compare with sequence", "run with sequence"])
def test_a_sequence_file_with_fewer_repeats_keeps_the_bound_ones(cli, route):
    peptide = build_peptide(5, 2)
    peptide[: 2 * len(UNIT)] += [30, 0, 0]
    peptide[4 * len(UNIT) :] += [30, 0, 0]
    native, model = build_complex(UNIT * 2, build_peptide(2, 0)), build_complex(UNIT * 5, peptide)
    rows = score_interfaces(cli, route, native, model, [read_protease_dimer()[0], UNIT * 2])
    assert rows["dockq"].tolist() == pytest.approx([1], abs=1e-3)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), first_numbers=st.tuples(st.integers(-5, 25), st.integers(-5, 25)))
def test_renumbering_changes_no_score(tmp_path_factory, seed, first_numbers):
    directory = tmp_path_factory.mktemp("repeat")
    # The first unit is imperfect, and numbers that point at it must not select it.
    model_sequence = "NAGQPF" + UNIT * 4
    peptide = build_peptide(5, 2) + np.random.default_rng(seed).normal(size=3) * 3
    tables = []
    for native_number, model_number in ((1, 1), first_numbers):
        native = write_lines(directory / "n.pdb", build_complex(UNIT * 2, build_peptide(2, 0), native_number))
        model = write_lines(directory / "m.pdb", build_complex(model_sequence, peptide, model_number))
        for sequence in (None, f"{read_protease_dimer()[0]}:{model_sequence}"):
            tables.append(harness.compare(native, model, sequence=sequence)[SCORES])
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0], atol=1e-4)


def test_contacts_and_superposition_select_registers_independently(tmp_path):
    """A quarter of the receptor and the peptide are moved together by one unit, so that another unit takes its site."""
    sequence, receptor, _ = read_protease_dimer()
    native_peptide = build_peptide(2, 0)
    is_near = np.linalg.norm(receptor[:, None, 1] - native_peptide[:, 1], axis=2).min(axis=1) < 14
    shift = np.array([0, 0, 1.5 * len(UNIT)], np.float32)
    native = write_chains(tmp_path / "n.pdb", {"A": (sequence, receptor), "P": (UNIT * 2, native_peptide)})
    moved = receptor + is_near[:, None, None] * shift
    model = write_chains(tmp_path / "m.pdb", {"A": (sequence, moved), "P": (UNIT * 5, build_peptide(5, 2) + shift)})
    assert harness.compare(native, model, per_interface=True)["fnat"].tolist() == [1]
    residues = harness.compare(native, model, per_residue=True).query("chain == 'P'")
    assert residues["distance"].max() < 5 < np.linalg.norm(shift)


def test_copies_of_a_repeat_get_a_register_each(tmp_path):
    """Three identical strands, each cut from another part of the model's, and listed in another order."""
    random = np.random.default_rng(0)
    axis = make_random_walk(30, 4)
    strands = [build_residues(axis + offset + random.normal(size=(30, 3)) * 0.1) for offset in np.eye(3) * 5]
    fragments = {
        name: (UNIT * 3, strand[start : start + 18])
        for name, strand, start in zip("ABC", strands, (0, 12, 6), strict=True)
    }
    rotation = Rotation.random(rng=1).as_matrix()
    model = {name: (UNIT * 5, strands[index] @ rotation) for name, index in zip("XYZ", (2, 0, 1), strict=True)}
    row = harness.compare(write_chains(tmp_path / "n.pdb", fragments), write_chains(tmp_path / "m.pdb", model)).iloc[0]
    assert row["chains"] == "A:Y B:Z C:X"
    assert row[["gdt_ts", "lddt_ca", "qs_best", "dockq"]].tolist() == pytest.approx([1] * 4, abs=1e-3)
    assert "ambiguous" in row["notes"]


def test_no_register_beats_an_exact_one(tmp_path):
    """In a stack of homopolymers, other stretches of the model are packed more tightly than the native's."""
    strands = dict(
        zip(
            "ABCDEF",
            (build_residues(make_random_walk(60, 4) + np.array([0, 0, 4.8]) * index) for index in range(6)),
            strict=True,
        )
    )
    native = write_chains(tmp_path / "n.pdb", {name: ("Q" * 20, strand[20:40]) for name, strand in strands.items()})
    model = write_chains(tmp_path / "m.pdb", {name: ("Q" * 60, strand) for name, strand in strands.items()})
    row = harness.compare(native, model).iloc[0]
    assert row[["gdt_ts", "lddt_ca", "qs_best", "dockq"]].tolist() == pytest.approx([1] * 4, abs=1e-3)
