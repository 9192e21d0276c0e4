"""Error rates of the marks and intervals on simulated leaderboards: `python -m benchmarks.significance [PART ...]`."""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import harness
from benchmarks import timing
from harness.evaluation import comparisons, statistics
from harness.evaluation.confidence_set import Sample, compute_corrected_p_values
from harness.evaluation.measures import MEASURES
from harness.evaluation.nested import compute_nested_estimate
from harness.evaluation.per_target import PerTargetResults
from harness.evaluation.protocol import Protocol

LEADERBOARD_COUNTS = {2: 2000, 10: 1000, 31: 600, 60: 600, 300: 200}
"""Number of methods: number of simulated leaderboards."""
Simulator = Callable[[np.random.Generator, int, int], np.ndarray]
"""Draws (targets, methods) values, of which higher is better."""


def draw_normal(random: np.random.Generator, target_count: int, method_count: int) -> np.ndarray:
    return random.normal(size=(target_count, method_count))


def draw_diff(
    random: np.random.Generator, target_count: int, method_count: int, first_noise: float = 0.1
) -> np.ndarray:
    """Draw −Diff of methods that estimate ten models as the truth plus normal noise of 0.1."""
    truth = random.uniform(0.2, 0.9, (target_count, 10))
    noise = random.normal(size=(target_count, 10, method_count)) * [first_noise, *[0.1] * (method_count - 1)]
    selected_indices = (truth[:, :, None] + noise).argmax(axis=1)
    return np.take_along_axis(truth, selected_indices, axis=1) - truth.max(axis=1, keepdims=True)


def draw_successes(random: np.random.Generator, target_count: int, method_count: int) -> np.ndarray:
    return (random.random((target_count, method_count)) < 0.1).astype(float)


def draw_unequal_variances(random: np.random.Generator, target_count: int, method_count: int) -> np.ndarray:
    return draw_normal(random, target_count, method_count) * np.geomspace(1, 4, method_count)


def draw_unequal_skewed(random: np.random.Generator, target_count: int, method_count: int) -> np.ndarray:
    return (1 - random.exponential(size=(target_count, method_count))) * np.geomspace(1, 2, method_count)


def draw_shifted(random: np.random.Generator, target_count: int, method_count: int, shift: float) -> np.ndarray:
    """Draw normal values, with the first method shifted by `shift` standard errors of its mean."""
    values = draw_normal(random, target_count, method_count)
    values[:, 0] += shift / target_count**0.5
    return values


def build_per_target_results(values: np.ndarray) -> PerTargetResults:
    """Wrap (targets, methods) `values` as the measure `top_z`."""
    method_count = values.shape[1]
    targets, methods = np.indices(values.shape).reshape(2, -1)
    by_target = pd.DataFrame({"method": methods, "target": targets, "family": None, "top_z": values.ravel()})
    eligibility = pd.DataFrame({"method": range(method_count), "coverage": 1.0, "ranked": True})
    return PerTargetResults({"top_z": MEASURES["top_z"]}, eligibility, by_target)


def find_behind(values: np.ndarray) -> np.ndarray:
    """Find the methods that a leaderboard of (targets, methods) `values` marks as behind."""
    results = build_per_target_results(values)
    leaderboard = results.eligibility.assign(top_z=values.mean(axis=0))
    marked = comparisons.add_significance_marks(
        leaderboard, comparisons.compare_methods(results, leaderboard, Protocol())
    )
    return (marked["top_z_mark"] == comparisons.BEHIND).to_numpy()


def has_false_behind(values: np.ndarray, equal_count: int | None = None) -> bool:
    """Check whether any of the first `equal_count` methods is marked as behind."""
    # Only a method outside the confidence set can be behind, so most leaderboards need no tables.
    sample, is_candidate = Sample.from_matrix(values, np.arange(len(values))), np.ones(values.shape[1], bool)
    p_values = compute_corrected_p_values(sample, is_candidate, Protocol.seed)[:, :equal_count]
    return bool(p_values.min() < Protocol.significance and find_behind(values)[:equal_count].any())


def print_error_rates() -> None:
    scenarios: list[tuple[str, Simulator, int]] = [
        ("normal", draw_normal, 40),
        ("normal", draw_normal, 6),
        ("Diff", draw_diff, 40),
        ("Diff", draw_diff, 12),
        ("success rate of 10%", draw_successes, 20),
        ("standard deviations from 1 to 4", draw_unequal_variances, 20),
        ("exponential, standard deviations from 1 to 2", draw_unequal_skewed, 20),
    ]
    print("fraction of leaderboards with a false behind, for", *LEADERBOARD_COUNTS, "methods")
    for title, draw, target_count in scenarios:
        random = np.random.default_rng(0)
        rates = [
            np.mean([has_false_behind(draw(random, target_count, method_count)) for _ in range(leaderboard_count)])
            for method_count, leaderboard_count in LEADERBOARD_COUNTS.items()
        ]
        print(f"{title}, {target_count} targets:", *(f"{rate:.1%}" for rate in rates), flush=True)


def print_mixed_error_rates() -> None:
    random = np.random.default_rng(0)
    for equal_count, shift in ((2, 3), (10, 2), (10, 4), (30, 2), (30, 4)):
        offsets = (np.arange(60) >= equal_count) * shift / 40**0.5
        rate = np.mean([has_false_behind(draw_normal(random, 40, 60) - offsets, equal_count) for _ in range(300)])
        print(f"{equal_count} equal best methods of 60, the others {shift} standard errors worse: {rate:.1%}")


def print_power(find: Callable[[np.ndarray], np.ndarray] = find_behind) -> None:
    scenarios: list[tuple[str, Simulator, slice]] = [
        ("one method 4 standard errors worse", partial(draw_shifted, shift=-4), slice(1)),
        ("one method 5 standard errors worse", partial(draw_shifted, shift=-5), slice(1)),
        ("all others 6 standard errors worse than one", partial(draw_shifted, shift=6), slice(1, None)),
        ("Diff, one method with three times the noise", partial(draw_diff, first_noise=0.3), slice(1)),
    ]
    print("fraction of the worse methods that are marked behind on 40 targets, for", *LEADERBOARD_COUNTS, "methods")
    for title, draw, worse in scenarios:
        random = np.random.default_rng(0)
        rates = [
            np.mean([find(draw(random, 40, method_count))[worse] for _ in range(min(leaderboard_count // 3, 150))])
            for method_count, leaderboard_count in LEADERBOARD_COUNTS.items()
        ]
        print(f"{title}:", *(f"{rate:.0%}" for rate in rates), flush=True)


def print_proportion_coverage() -> None:
    random, rates = np.random.default_rng(0), np.linspace(0.02, 0.98, 25).tolist()
    for family_count, family_size, correlation in ((7, 1, 0), (40, 1, 0), (8, 5, 0.3), (8, 5, 0.9), (30, 4, 0.5)):
        coverages = []
        for rate in rates:
            family_rates = np.full((family_count, 4000), rate)
            if correlation:
                concentration = 1 / correlation - 1
                family_rates = random.beta(rate * concentration, (1 - rate) * concentration, family_rates.shape)
            families = np.arange(family_count).repeat(family_size)
            outcomes = random.random((len(families), 4000)) < family_rates[families]
            low, high = statistics.compute_proportion_interval(outcomes.astype(float), families)
            coverages.append(np.mean((low <= rate) & (rate <= high)))
        print(f"{family_count} families of {family_size}, correlation {correlation}: at least {min(coverages):.1%}")


def print_sweep_bias() -> None:
    random, estimates = np.random.default_rng(0), []
    for _ in range(2000):
        values = draw_normal(random, 20, 10) * 20**0.5
        nested = compute_nested_estimate(build_per_target_results(values), "top_z", np.arange(10))
        estimates.append((values.mean(axis=0).max(), nested))
    print("bias in standard errors, 10 equal variants: best {:.2f}, nested {:.2f}".format(*np.mean(estimates, axis=0)))


def print_cpu_time() -> None:
    random = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([range(40), range(10)], names=["target", "model"]).to_frame(index=False)
    truth = random.uniform(0.2, 0.9, len(table))
    estimates = pd.DataFrame(truth[:, None] + random.normal(0, 0.1, (len(table), 300))).add_prefix("method_")
    table = pd.concat([table.astype(str).assign(gdt_ts=truth), estimates.clip(0, 1)], axis=1)
    harness.evaluate(table.iloc[:, :5])
    started = time.process_time()
    harness.evaluate(table)
    print(f"harness.evaluate of 300 methods on 40 targets: {time.process_time() - started:.1f} s of CPU")


if __name__ == "__main__":
    BENCHMARKS: dict[str, Callable[[], None]] = {
        "errors": print_error_rates,
        "mixed": print_mixed_error_rates,
        "power": print_power,
        "proportions": print_proportion_coverage,
        "sweep": print_sweep_bias,
        "time": print_cpu_time,
    }
    with threadpool_limits(1, "blas"):
        timing.run_benchmarks(BENCHMARKS, sys.argv[1:])
