import biotite.structure as biotite
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from harness.geometry.drmsd import compute_running_drmsd, get_final_drmsd
from harness.geometry.lddt import LddtReference
from harness.geometry.stereochemistry import remove_violations
from harness.protein.chemistry import SWAPPED_SLOT, encode_sequence
from tests.support.data import (
    SAMPLE_MONOMERS,
    compute_scores,
    format_structure,
    make_random_walk,
    read_matched_native,
    read_pool,
    read_sample_native,
    to_residue_coordinates,
)
from tests.support.peers import run_openstructure_lddt


def test_lddt_equals_hand_computed_values():
    native = to_residue_coordinates([[0, 0, 0], [4, 0, 0], [8, 0, 0], [40, 0, 0]])
    model = to_residue_coordinates([[0, 0, 0], [4, 0, 0], [9.5, 0, 0], [0, 9, 0]])
    result = LddtReference("AAAA", native).score_models(model[None])
    # One pair is exact, and two are 1.5 Å off, which meets two of the four tolerances.
    assert result.score[0] == pytest.approx(8 / 12)
    np.testing.assert_allclose(result.per_residue[0], [0.75, 0.75, 0.5, np.nan])


@given(length=st.integers(5, 60), count=st.integers(1, 35), seed=st.integers(0, 100))
def test_ca_lddt_equals_biotite(length, count, seed):
    native = make_random_walk(length, seed)
    models = native + np.random.default_rng(seed).normal(size=(count, length, 3))
    atoms = biotite.AtomArray(length)
    atoms.coord, atoms.res_id = native, np.arange(length)
    result = LddtReference("A" * length, to_residue_coordinates(native), ca_only=True).score_models(
        np.array([*map(to_residue_coordinates, models)])
    )
    np.testing.assert_allclose(result.score, biotite.lddt(atoms, models), atol=1e-3)
    np.testing.assert_allclose(result.per_residue, biotite.lddt(atoms, models, aggregation="residue"), atol=0.02)


def test_swapping_equivalent_atoms_does_not_lower_the_score(native):
    swapped = np.take_along_axis(native.coordinates, SWAPPED_SLOT[encode_sequence(native.sequence), :14, None], axis=1)
    assert not np.array_equal(swapped, native.coordinates, equal_nan=True)
    assert LddtReference(native.sequence, native.coordinates).score_models(swapped[None]).score[0] == 1


def test_missing_atoms_never_change_the_definition_of_a_score(native):
    trace = to_residue_coordinates(native.coordinates[:, 1])
    trace_scores = compute_scores(native.sequence, native.coordinates, [trace], drmsd_atoms="backbone")
    assert (trace_scores["lddt_ca"][0], trace_scores["coverage"][0]) == (1, 1)
    assert trace_scores["lddt"][0] < 0.05
    assert np.isnan(trace_scores["drmsd"][0])
    assert np.isnan(compute_scores(native.sequence, trace, [native.coordinates])["lddt"][0])


@pytest.mark.parametrize("target", [*SAMPLE_MONOMERS, "T0644", "T0865", "T0967"])
def test_against_openstructure(find_pool_directory, tmp_path, target):
    directory = find_pool_directory(target)
    pool, native = read_pool(directory), read_matched_native(directory).coordinates
    models = pool.coordinates[:: 1 if target in SAMPLE_MONOMERS else 12]
    paths = [tmp_path / f"{index}.pdb" for index in range(len(models) + 1)]
    for path, structure in zip(paths, [native, *models], strict=True):
        path.write_text(format_structure(pool.sequence, structure))
    actual = LddtReference(pool.sequence, native).score_models(models).score
    np.testing.assert_allclose(actual, run_openstructure_lddt(paths[0], paths[1:]), atol=0.002)


def test_a_violation_removes_the_side_chain_or_the_residue(native):
    model = remove_violations(native.sequence, native.coordinates[None])
    side_chain_index, backbone_index = native.sequence.index("K"), native.sequence.index("F")
    model[0, side_chain_index, 8] += 2
    model[0, backbone_index, 3] = model[0, backbone_index, 2] + [0.2, 0, 0]
    atoms = np.isfinite(remove_violations(native.sequence, model)[0, :, :, 0]).sum(axis=1)
    assert (atoms[side_chain_index], atoms[backbone_index], (atoms == 0).sum()) == (4, 0, 1)


@given(length=st.integers(4, 70), seed=st.integers(0, 100))
def test_running_drmsd_is_that_of_each_prefix(length, seed):
    native, model = make_random_walk(length, seed), make_random_walk(length, seed + 1)
    model[1] = model[-1] = np.nan
    running, present_indices = compute_running_drmsd(native, model[None]), np.r_[0, 2 : length - 1]
    for count in (2, len(present_indices)):
        expected = np.sqrt(
            ((pdist(native[present_indices[:count]]) - pdist(model[present_indices[:count]])) ** 2).mean()
        )
        assert running[0, present_indices[count - 1]] == pytest.approx(expected, abs=1e-3)
    assert get_final_drmsd(running)[0] == pytest.approx(expected, abs=1e-3)


@given(seed=st.integers(0, 10**6))
def test_a_score_does_not_depend_on_the_batch(seed):
    native, random = read_sample_native("1ADZ"), np.random.default_rng(seed)
    models = native.coordinates + random.normal(0, random.uniform(0.1, 3), (17, *native.coordinates.shape))
    models[random.random(models.shape[:3]) < 0.05] = np.nan
    reference = LddtReference(native.sequence, native.coordinates)
    batch_result = reference.score_models(models)
    np.testing.assert_array_equal(reference.score_models(models[-1:]).per_residue, batch_result.per_residue[-1:])
    assert reference.compute_global_score(models[0]) == batch_result.score[0]
