from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.io.files import DiskFile
from harness.io.structures import read_chains
from harness.protein.inference import infer_layout
from harness.protein.matching import match_sequence
from harness.protein.structure import Chain, compute_beta_carbons
from tests.support.assemblies import DIMER
from tests.support.data import read_sample_native


def build_chain(structure, selection=slice(None), first_number=1, name="A"):
    rows = np.arange(len(structure.sequence))[selection]
    letters = "".join(structure.sequence[row] for row in rows)
    return Chain(
        name,
        letters,
        rows + first_number,
        structure.coordinates[rows],
        structure.bfactors[rows],
        rows + 1000 * ord(name),
    )


def match_chains(native, *chains):
    return match_sequence(native.sequence, chains)


@given(start=st.integers(3, 80), size=st.integers(2, 15), shift=st.integers(-150, 150), is_renumbered=st.booleans())
def test_a_gapped_chain_is_aligned_regardless_of_its_numbering(native, start, size, shift, is_renumbered):
    residue_indices = np.r_[:start, start + size : 99]
    chain = build_chain(native, residue_indices, 1 + shift)
    chain = replace(chain, numbers=np.arange(len(residue_indices)) + shift) if is_renumbered else chain
    np.testing.assert_array_equal(np.flatnonzero(match_chains(native, chain).present), residue_indices)


def test_the_matching_strategy_is_recorded(native):
    assert match_chains(native, build_chain(native, slice(10, 60))).matching == "numbering"
    assert match_chains(native, build_chain(native, slice(10, 60), first_number=7)).matching == "alignment"


def test_numbers_that_run_past_the_target_lose_no_residue(native):
    chain = build_chain(native)
    assert match_chains(native, replace(chain, numbers=chain.numbers + 1000 * (chain.numbers > 95))).present.all()


def test_the_matching_chain_of_an_assembly_is_selected(native):
    other = build_chain(read_sample_native("2SDF"), name="X")
    matched = match_chains(
        native, other, build_chain(native, slice(5, 90), name="B"), build_chain(native, slice(0, 80), name="C")
    )
    assert (matched.chains, matched.present.sum()) == (("B",), 85)


def test_a_model_split_into_chains_is_joined(native):
    assert match_chains(
        native, build_chain(native, slice(40)), build_chain(native, slice(40, None), -39, "B")
    ).present.all()


def test_another_protein_is_refused(native):
    with pytest.raises(InputError, match="not the target's"):
        match_chains(native, build_chain(read_sample_native("1CRJ")))


def test_a_mutated_residue_keeps_only_backbone_and_cb(native):
    row = native.sequence.index("W")
    mutant = replace(build_chain(native), sequence=native.sequence[:row] + "Y" + native.sequence[row + 1 :])
    assert np.isfinite(match_chains(native, mutant).coordinates[row, :, 0]).tolist() == [True] * 5 + [False] * 9


def test_the_sequence_is_merged_from_fragments_and_a_long_unrelated_chain_is_ignored(native):
    models = [
        [build_chain(native, slice(70))],
        [build_chain(native, slice(20, None), 50)],
        [build_chain(read_sample_native("5EEP"))],
    ]
    assert infer_layout(models).sequence == native.sequence


@pytest.mark.parametrize(("slots", "tolerance"), [([0, 1, 2], 0.15), ([1], 0.6)])
def test_missing_beta_carbons_are_reconstructed(native, slots, tolerance):
    partial_coordinates = np.full_like(native.coordinates, np.nan)
    partial_coordinates[:, slots] = native.coordinates[:, slots]
    errors = compute_beta_carbons(native.sequence, partial_coordinates) - compute_beta_carbons(
        native.sequence, native.coordinates
    )
    assert np.linalg.norm(errors, axis=1).mean() < tolerance


@pytest.mark.parametrize(("truncated_count", "residue_count"), [(1, 60), (1, 90), (3, 30)])
def test_copies_truncated_in_every_model_do_not_shorten_the_complete_chain(truncated_count, residue_count):
    complete_chain, other = read_chains(DiskFile(DIMER / "native.pdb.xz"))
    model = [complete_chain, *[other.select_residues(np.arange(99) < residue_count)] * truncated_count]
    assert [chain.sequence for chain in infer_layout([model] * 3).chains] == [complete_chain.sequence] * len(model)
