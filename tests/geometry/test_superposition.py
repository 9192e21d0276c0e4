from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from Bio.SVDSuperimposer import SVDSuperimposer
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.geometry.pairs import compute_pair_deviations, score_pairs
from harness.geometry.superposition import FAST_SEARCH, compute_model_deviations, superpose_models
from tests.support.data import (
    SAMPLE_MONOMERS,
    format_structure,
    make_random_walk,
    make_rotation,
    read_matched_native,
    read_pool,
    to_residue_coordinates,
)
from tests.support.peers import run_tmscore


@given(length=st.integers(1, 120), seed=st.integers(0, 1000))
def test_a_rigidly_transformed_copy_has_perfect_scores(length, seed):
    trace = make_random_walk(length, seed)
    moved = (trace @ make_rotation(seed) + 300)[None]
    result = superpose_models(trace, moved)
    assert (result.gdt_ts[0], result.gdt_ha[0]) == (1, 1)
    assert result.tm_score[0] == pytest.approx(1, abs=1e-4)
    assert max(result.rmsd[0], compute_model_deviations(trace, moved, result.poses).max()) < 2e-3


@given(length=st.integers(3, 80), seed=st.integers(0, 1000))
def test_rmsd_equals_biopython(length, seed):
    first, second = make_random_walk(length, seed), make_random_walk(length, seed + 1)
    fit = SVDSuperimposer()
    fit.set(first, second)
    fit.run()
    assert superpose_models(first, second[None]).rmsd[0] == pytest.approx(fit.get_rms(), abs=2e-3)


@pytest.mark.parametrize("axes", [[1, 0, 0], [1, 1, 0]], ids=["collinear", "flat"])
def test_degenerate_chains(axes):
    trace = make_random_walk(40, 0) * axes
    result = superpose_models(trace, (trace @ make_rotation(1))[None])
    assert result.gdt_ha[0] == 1
    assert result.rmsd[0] < 0.01


def test_a_mirror_image_is_not_reflected_back(native):
    trace = native.coordinates[:, 1]
    assert superpose_models(trace, -trace[None]).tm_score[0] < 0.45


def test_each_cutoff_is_superposed_separately_and_missing_residues_lower_the_score():
    native = make_random_walk(100, 3)
    model = native.copy()
    model[60:90] += 500
    model[90:] = np.nan
    result = superpose_models(native, model[None])
    assert result.gdt_ts[0] == pytest.approx(0.6)
    distances = compute_model_deviations(native, model[None], result.poses)[0]
    np.testing.assert_allclose(distances[60:90], 500 * 3**0.5, atol=0.5)
    assert np.isnan(distances[90:]).all()


def test_no_shared_residue_scores_zero():
    native, model = make_random_walk(20, 0), make_random_walk(20, 1)
    native[10:], model[:10] = np.nan, np.nan
    result = superpose_models(native, model[None])
    assert (result.gdt_ts[0], result.tm_score[0], np.isnan(result.rmsd[0])) == (0, 0, True)


def test_pairs_with_duplicates_equal_pairs_scored_singly(pool):
    traces = pool.traces[[0, 5, 0, 2, 5, 7]]
    pairs = score_pairs(to_residue_coordinates(traces))
    duplicated_pool = replace(pool, names=tuple("abcdef"), coordinates=to_residue_coordinates(traces), pairs=pairs)
    assert len(pairs.triangle.gdt_ts) == 6
    for i, j in [(0, 1), (2, 3), (3, 5), (1, 5)]:
        pair_result = superpose_models(traces[i], traces[j][None], FAST_SEARCH)
        assert pairs.matrix("gdt_ts")[j, i] == pytest.approx(pair_result.gdt_ts[0])
        expected = compute_model_deviations(traces[i], traces[j][None], pair_result.poses)[0]
        np.testing.assert_allclose(compute_pair_deviations(duplicated_pool, i)[j], expected, atol=1e-3)
        np.testing.assert_allclose(compute_pair_deviations(duplicated_pool, j)[i], expected, atol=1e-3)
    assert pairs.matrix("tm_score")[1, 4] == 1
    assert not compute_pair_deviations(duplicated_pool, 0)[2].any()


def test_labels_agree_with_official_casp_scores(shared):
    tables = []
    for target in ("T0951", "T0953s1", "T0967", "T0980s1"):
        directory = shared / "casp-pools" / target
        tables.append(
            harness.compare(next(directory.glob("native.*")), directory / "models.tar.xz").assign(target=target)
        )
    merged = pd.concat(tables).merge(pd.read_csv(shared / "casp-pools/official.csv"), on=["target", "model"])
    assert len(merged) == 571
    assert (merged.gdt_ts_x - merged.gdt_ts_y).abs().mean() < 0.0045
    assert (merged.rmsd_x - merged.rmsd_y).abs().max() < 0.002
    unchanged = merged[merged.target == "T0951"]
    assert ((unchanged.lddt_stereo - unchanged.lddt_y).abs() <= 0.01).mean() >= 0.95


@pytest.mark.parametrize("target", [*SAMPLE_MONOMERS, "T0644", "T0865", "T0951", "T0953s1", "T0967", "T0980s1"])
def test_against_tmscore(find_pool_directory, tmp_path, target):
    directory = find_pool_directory(target)
    pool, native = read_pool(directory), read_matched_native(directory).coordinates
    (tmp_path / "native").write_text(format_structure(pool.sequence, native[:, :2]))
    expected = []
    for model in pool.coordinates:
        (tmp_path / "model").write_text(format_structure(pool.sequence, model[:, :2]))
        expected.append(run_tmscore(tmp_path / "model", tmp_path / "native"))
    expected = pd.DataFrame(expected)
    assert (superpose_models(native[:, 1], pool.traces).tm_score - expected.tm_score).min() > -0.001
    # Either search may find the better fit for one model, so a pool of eight has a sampling error of about 0.002.
    differences = superpose_models(native[:, 1], pool.traces, FAST_SEARCH).gdt_ts - expected.gdt_ts
    assert differences.mean() > (-0.001 if len(differences) > 100 else -0.002)
