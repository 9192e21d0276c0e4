"""Pools too large to compare all pairs, which `qdistance_plus` compares with representatives."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import harness
from harness import limits, progress
from harness.errors import InputError
from harness.geometry.pairs import ModelComparer, compute_pair_deviations, score_pairs, score_pairs_lazily
from harness.methods.plus.similarity import Similarities
from harness.protein.layout import Layout
from harness.protein.pair_scores import compute_covered_fractions
from harness.protein.pool import Pool
from tests.support.assemblies import build_ring, perturb_chains
from tests.support.data import read_sample_native

MODEL_COUNT = 330


def simulate_pool(chain_count, model_count):
    """Simulate models in twelve clusters of different sizes, from the first 40 residues of a real chain."""
    native, random = read_sample_native("1CRJ"), np.random.default_rng(0)
    ring = build_ring(native.sequence[:40], native.coordinates[:40], 2, 9)
    centres = [
        np.concatenate([atoms for _, atoms in perturb_chains(ring, index / 2, index)[:chain_count]])
        + random.normal(0, index / 16, (40 * chain_count, 1, 3)).cumsum(axis=0)
        for index in range(12)
    ]
    models = [
        centres[min(cluster, 11)] + random.normal(0, random.uniform(0.2, 0.8), (40 * chain_count, 1, 3))
        for cluster in random.geometric(0.2, model_count) - 1
    ]
    return [native.sequence[:40]] * chain_count, np.array(models, np.float32)


@pytest.mark.parametrize("chain_count", [1, 2])
def test_estimates_are_close_to_those_of_all_pairs_in_any_order(chain_count, monkeypatch):
    sequences, models = simulate_pool(chain_count, MODEL_COUNT)
    sequence, pair_counts, compare_pairs = ":".join(sequences), [], ModelComparer.compare_pairs
    expected = harness.assess(models, sequence=sequence, settings={"all_pairs": True})

    def count_pairs(self, fixed, moving):
        pair_counts.append(len(fixed))
        return compare_pairs(self, fixed, moving)

    monkeypatch.setattr(ModelComparer, "compare_pairs", count_pairs)
    actual = harness.assess(models, sequence=sequence)
    assert sum(pair_counts) <= (112 + 24 + 1) * MODEL_COUNT
    assert expected["score"].std() > 0.02
    assert 0 < (actual["score"] - expected["score"]).abs().max() < 0.01
    order = np.random.default_rng(1).permutation(MODEL_COUNT)
    reordered = harness.assess(models[order], sequence=sequence)
    np.testing.assert_allclose(reordered["score"], actual["score"][order], atol=1e-5)


def test_lazy_pairs_equal_those_computed_in_advance():
    sequences, models = simulate_pool(2, 6)
    models, layout = models[[0, 1, 2, 0, 3, 4, 5]], Layout.from_sequences(sequences)
    models[2] = np.roll(models[2], 40, axis=0)
    eager, lazy = (
        Pool(
            "",
            layout.sequence,
            tuple("abcdefg"),
            models,
            np.zeros((7, 80)),
            pairs=score(models, layout),
            assembly=layout,
        )
        for score in (score_pairs, score_pairs_lazily)
    )
    subset = np.array([5, 0, 3, 2])
    for name in ("tm_score", "qs_best"):
        matrix = eager.pairs.matrix(name)
        np.testing.assert_allclose(lazy.pairs.matrix(name, subset), matrix[np.ix_(subset, subset)], atol=1e-4)
        np.testing.assert_allclose(lazy.pairs.get_column(name, 4), matrix[:, 4], atol=1e-4)
    np.testing.assert_array_equal(lazy.pairs.get_chain_orders(4), eager.pairs.get_chain_orders(4))
    np.testing.assert_allclose(compute_pair_deviations(lazy, 4), compute_pair_deviations(eager, 4), atol=0.02)


def test_sums_equal_those_over_the_matrix():
    random = np.random.default_rng(0)
    coverage, weights = random.choice([0.2, 0.5, 0.9, 1], 20), random.random(20)
    matrix = random.random((20, 20))
    np.fill_diagonal(matrix, coverage)
    similarities = Similarities.from_matrix(matrix)
    np.testing.assert_allclose(similarities.sum_over_others(weights), matrix @ weights - coverage * weights)
    np.testing.assert_allclose(
        similarities.sum_uncovered_fractions(weights), (1 - compute_covered_fractions(coverage)) @ weights, atol=1e-5
    )


@pytest.mark.parametrize(("method", "chain_count"), [("consensus", 1), ("consensus", 2), ("qdistance", 2)])
def test_exact_methods_compute_pairs_on_demand_above_the_limit_on_stored_pairs(monkeypatch, method, chain_count):
    sequences, models = simulate_pool(chain_count, 12)
    options = {"sequence": ":".join(sequences), "method": method}
    expected = [harness.assess(models, per_residue=per_residue, **options) for per_residue in (False, True)]
    monkeypatch.setattr(limits, "PAIRED_MODELS", limits.Limit(3, limits.PAIRED_MODELS.unit))
    monkeypatch.setattr("harness.protein.pair_scores._MAX_CACHED_COLUMNS", 2)
    for per_residue, table in enumerate(expected):
        actual = harness.assess(models, per_residue=bool(per_residue), **options)
        pd.testing.assert_frame_equal(actual, table, atol=0.005, rtol=0.02)
    with pytest.raises(InputError, match="over the limit of 3 models of which all pairs are stored in memory"):
        harness.compare_all_pairs(models, sequence=options["sequence"])


def test_default_method_scores_a_pool_above_the_limit_on_stored_pairs(monkeypatch):
    sequences, models = simulate_pool(1, 4)
    monkeypatch.setattr(limits, "PAIRED_MODELS", limits.Limit(3, limits.PAIRED_MODELS.unit))
    monkeypatch.setattr("harness.target.pools.MAX_ALL_PAIRS_MODELS", 3)
    assert harness.assess(models, sequence=sequences[0])["score"].notna().all()


def test_all_pairs_above_the_limit_is_refused_before_any_feature_is_computed(monkeypatch):
    sequences, models = simulate_pool(1, 4)
    monkeypatch.setattr(limits, "PAIRED_MODELS", limits.Limit(3, limits.PAIRED_MODELS.unit))
    monkeypatch.setattr("harness.api.assessing.compute_features", lambda *_: pytest.fail("features were computed"))
    table = harness.assess(models, sequence=sequences[0], settings={"all_pairs": True})
    assert table["score"].isna().all()
    assert table["status"].str.contains("all_pairs=true takes at most 3 models, got 4").all()


@pytest.mark.parametrize(
    ("method", "expected_totals"),
    [
        ("consensus", {"comparing pairs of models": 190, "consensus": 20}),
        (
            "qdistance",
            {"comparing with references": 4, "residue errors": 2, "interface residues": 2},
        ),
    ],
)
def test_each_quadratic_step_has_a_progress_bar_with_its_total(monkeypatch, capsys, method, expected_totals):
    totals, display = {}, Mock(tasks=[])
    display.add_task.side_effect = lambda description, total, completed: totals.update({description: total}) or 1
    monkeypatch.setattr(progress, "_get_display", lambda: display)
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", -1)
    monkeypatch.setattr(progress, "parent_process", lambda: None)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    sequences, models = simulate_pool(2, 20)
    harness.assess(models, sequence=":".join(sequences), method=method)
    assert totals.items() >= expected_totals.items()
