"""Duplicates count once, and fragments do not lower the estimate of a complete model."""

import numpy as np
import pandas as pd
import pytest

import harness
from harness.geometry.duplicates import find_duplicates
from harness.methods.plus.similarity import Similarities
from harness.methods.plus.steps import Agreement
from harness.protein.layout import Layout
from harness.protein.pair_scores import PairScores, PairValues, compute_covered_fractions
from tests.support.assemblies import build_ring, perturb_chains, read_protease_dimer, write_chains
from tests.support.data import SAMPLE, format_structure, make_random_walk, make_rotation, read_pool
from tests.support.outputs import write_colabfold_job

METHODS = ["consensus", "qdistance", "qdistance_plus"]


def transform_randomly(coordinates, seed, decimals=3):
    shift = np.random.default_rng(seed).normal(size=3) * 40
    return (coordinates @ make_rotation(seed).T + shift).round(decimals)


def assert_same_estimates(actual, expected, tolerance):
    columns = expected.select_dtypes(float).columns
    pd.testing.assert_frame_equal(actual[columns], expected[columns], atol=tolerance, rtol=0)


@pytest.mark.parametrize("decimals", [3, 2, 1])
def test_transformed_and_rounded_copies_are_duplicates_and_similar_models_are_not(decimals):
    trace, layout = make_random_walk(120, 0), Layout.from_sequences(["A" * 120])
    one_residue_off, partial = trace.copy(), trace.copy()
    one_residue_off[17] += 0.3
    partial[:2] = np.nan
    noisy = trace + np.random.default_rng(0).normal(0, 0.08, trace.shape)
    traces = [
        trace.round(decimals),
        one_residue_off,
        noisy,
        partial,
        -trace,
        *(transform_randomly(trace, n, decimals) for n in (1, 2)),
    ]
    traces.append(transform_randomly(partial, 3, decimals))
    assert find_duplicates(np.array(traces), layout).tolist() == [0, 1, 2, 3, 4, 0, 0, 3]


def test_copies_of_an_assembly_are_detected_in_any_chain_order():
    layout = Layout.from_sequences(["A" * 20] * 6 + ["G" * 30])
    trace, random = make_random_walk(150, 1), np.random.default_rng(1)
    trace[20:40] = trace[45:50] = np.nan
    copies = [
        transform_randomly(trace[layout.get_residue_permutation([*random.permutation(6), 6])], seed)
        for seed in range(8)
    ]
    redocked = trace + (np.arange(150) >= 120)[:, None] * 0.6
    assert find_duplicates(np.array([redocked, trace, *copies]), layout).tolist() == [0, *[1] * 9]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_a_transformed_copy_changes_no_estimate(method, seed):
    pool, random = read_pool(SAMPLE / "1HPV"), np.random.default_rng(seed)
    models = dict(zip(pool.names, pool.coordinates, strict=True))
    original = random.choice(pool.names)
    copies = {
        name: transform_randomly(models[original], seed + offset)
        for offset, name in enumerate(["a_copy", "z_copy", "zz"])
    }
    inputs = {"sequence": pool.sequence, "method": method}
    expected = harness.assess(models, **inputs).set_index("model")
    actual = harness.assess(models | copies, **inputs).set_index("model")
    # Rounding the moved coordinates can take a residue across one of GDT's cutoffs.
    assert_same_estimates(actual.loc[expected.index], expected, 2e-3)
    assert (actual.loc[list(copies), "score"] == actual.loc[original, "score"]).all()
    assert "3 duplicate" in actual["basis"].iloc[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_copy_with_reordered_chains_changes_no_estimate(method, tmp_path):
    sequence, first, _ = read_protease_dimer()
    models = [
        perturb_chains(build_ring(sequence, first, 3, spacing=24), size, seed)
        for seed, size in enumerate([0.5, 1, 2, 4])
    ]
    for index, chains in enumerate(models):
        write_chains(tmp_path / f"m{index}.pdb", dict(zip("ABC", chains, strict=True)))
    expected = [harness.assess(tmp_path, method=method, per_residue=per_residue) for per_residue in (False, True)]
    reordered = [(sequence, transform_randomly(models[2][chain][1], 5)) for chain in (1, 2, 0)]
    write_chains(tmp_path / "copy.pdb", dict(zip("BCA", reordered, strict=True)))
    for per_residue, table in zip((False, True), expected, strict=True):
        actual = harness.assess(tmp_path, method=method, per_residue=per_residue)
        others = [rows.query("model not in ('copy', 'm2')").reset_index(drop=True) for rows in (actual, table)]
        assert_same_estimates(*others, 0.02 if per_residue else 1e-3)
    errors = actual.set_index(["model", "chain", "residue"])["distance"].sort_index()
    assert errors["copy"].tolist() == errors["m2"].tolist()


def test_a_copy_without_score_files_gets_the_estimate_of_the_original(tmp_path):
    sequence, first, second = read_protease_dimer()
    models = [perturb_chains([(sequence, first), (sequence, second)], 1, seed) for seed in range(3)]
    write_colabfold_job(tmp_path, "job", models)
    expected = harness.assess(tmp_path)[["score", "interface_score"]]
    write_chains(tmp_path / "a_copy.pdb", {"A": models[0][1], "B": models[0][0]})
    actual = harness.assess(tmp_path)
    assert actual[expected.columns].to_numpy() == pytest.approx(expected.to_numpy()[[0, 0, 1, 2]], abs=1e-3)
    assert "duplicate of a_copy" in actual["notes"][1]


def test_copies_of_one_model_are_assessed_as_a_single_model():
    pool = read_pool(SAMPLE / "1HPV")
    models = [pool.coordinates[0], transform_randomly(pool.coordinates[0], 0)]
    single_score = harness.assess(models[:1], sequence=pool.sequence)["score"][0]
    assert harness.assess(models, sequence=pool.sequence)["score"].tolist() == pytest.approx([single_score] * 2)
    assert "two distinct models" in harness.assess(models, sequence=pool.sequence, method="consensus")["status"][0]


def test_a_run_counts_duplicates_once(tmp_path):
    pool = read_pool(SAMPLE / "1HPV")
    models = {"good": pool.coordinates[0], "other": pool.coordinates[1]}
    models |= {f"bad{seed}": transform_randomly(pool.coordinates[5], seed) for seed in range(4)}
    for name, coordinates in models.items():
        write_chains(tmp_path / "in/T/models" / f"{name}.pdb", {"A": (pool.sequence, coordinates)})
    run = harness.run(dataset="folder", path=tmp_path / "in", methods=METHODS, out=tmp_path / "out", stage="predict")
    stored = harness.sql(run, "select method, model, score from predictions").set_index(["method", "model"])["score"]
    distinct = [tmp_path / f"in/T/models/{name}.pdb" for name in ("bad3", "good", "other")]
    expected = harness.assess(distinct, method="consensus").set_index("model")["score"]
    assert stored["consensus"][expected.index].tolist() == pytest.approx(expected.tolist(), abs=2e-3)
    assert stored.filter(like="bad").groupby("method").nunique().tolist() == [1, 1, 1]


def test_agreement_is_exact_where_one_model_has_nearly_all_the_weight():
    agreement = Agreement.from_scores(
        np.array([0.95, 0.05]), Similarities.from_matrix(np.array([[1, 0.3], [0.3, 1]])), temperature=1e-3
    )
    assert agreement.terms[:, 1] == pytest.approx([0.3 - 0.95, 0.3 - 0.05], abs=1e-12)


def test_a_partial_reference_is_weighted_by_its_coverage():
    coverage, scores = np.array([1, 0.5, 0]), np.array([0.4, 0, 0])
    assert compute_covered_fractions(coverage).tolist() == [[1, 0.5, 0], [1, 1, 0], [1, 1, 1]]
    pairs = PairScores(np.arange(3), coverage, PairValues(scores, scores, np.empty((3, 7))))
    assert pairs.compute_reference_similarity("gdt_ts", [1, 2], np.ones(2)) == pytest.approx([0.8, 0.5, 0])
    assert pairs.compute_reference_similarity("gdt_ts", [2], np.ones(1)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("has_sequence", [False, True])
def test_fragments_do_not_outrank_a_complete_model(method, has_sequence, tmp_path):
    pool = read_pool(SAMPLE / "1HPV")
    write_chains(tmp_path / "complete.pdb", {"A": (pool.sequence, pool.coordinates[3])})
    for index, model in enumerate(pool.coordinates[:3]):
        write_chains(tmp_path / f"fragment{index}.pdb", {"A": (pool.sequence[:35], model[:35])})
    table = harness.assess(tmp_path, method=method, sequence=pool.sequence if has_sequence else None)
    assert table.attrs["verdict"].startswith("Take complete.")
    assert table["score"][0] > 0.45
    assert (table["score"][1:] < 0.4).all()


@pytest.mark.parametrize("method", ["confidence", "plddt"])
def test_a_confident_fragment_is_not_recommended_over_its_complete_model(method, tmp_path):
    sequence, atoms, _ = read_protease_dimer()
    plddt = np.linspace(95, 55, len(sequence))
    (tmp_path / "complete.pdb").write_text(format_structure(sequence, atoms, plddt))
    (tmp_path / "fragment.pdb").write_text(format_structure(sequence[:35], atoms[:35], plddt[:35]))
    table = harness.assess(tmp_path, method=method)
    assert table["score"].tolist() == pytest.approx([0.75, plddt[:35].mean() / 100], abs=1e-3)
    assert table.attrs["verdict"].startswith("Take complete.")
