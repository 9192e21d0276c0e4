"""Assemblies from files, on one core, beside dockq-rs: python -m benchmarks.assemblies [PART...]"""

import itertools
import os
import string
import sys
import time
from pathlib import Path

import numpy as np

import harness
from benchmarks.scale import WORK_DIRECTORY, measure_cold_run
from benchmarks.timing import measure_seconds, run_benchmarks
from harness import limits
from harness.io.files import DiskFile, read_bytes, write_file
from harness.protein.chemistry import ALPHABET
from harness.protein.entity_index import get_entity_index
from harness.protein.placement import compute_placement
from tests.support.assemblies import build_atom_lines, write_lines
from tests.support.data import SHARED, read_archive, read_sample_native

POOLS = SHARED / "casp15-assemblies"


def extract_target(directory: Path) -> tuple[str, list[str]]:
    """Write the native and the models uncompressed, so that neither program spends its time decompressing."""
    native_path = next(directory.glob("native.*"))
    files = {native_path.stem: read_bytes(DiskFile(native_path))} | read_archive(directory / "models.tar.xz")
    paths = [WORK_DIRECTORY / "assemblies" / directory.name / Path(name).name for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        write_file(path, content)
    return str(paths[0]), list(map(str, paths[1:]))


def measure_dockq_rs(native: str, models: list[str], repeats: int) -> float:
    import dockq_rs

    return measure_seconds(lambda: dockq_rs.score_one_vs_many(native, models), repeats) / len(models)


def benchmark_labels() -> None:
    """Time all scores against dockq-rs, which computes only DockQ."""
    for target in ("H1106", "T1187o", "T1109o", "H1171"):
        native, models = extract_target(POOLS / target)
        peer_seconds = measure_dockq_rs(native, models, 1 if target == "H1171" else 3)
        harness_seconds = measure_seconds(lambda: harness.compare(native, models)) / len(models)
        print(
            f"{target}: dockq-rs {peer_seconds * 1e3:.1f} ms a model; "
            f"harness {harness_seconds * 1e3:.2f} ms, {peer_seconds / harness_seconds:.1f}×"
        )


def benchmark_large() -> None:
    for directory in (SHARED / "assembly-cases/ost_3vcd_4ddf", POOLS / "H1111"):
        native, models = extract_target(directory)
        chain_count = len(harness.compare(native, models)["chains"][0].split())
        print(
            f"{directory.name}, {chain_count} chains: {measure_seconds(lambda: harness.compare(native, models)):.2f} s"
        )


def write_distinct_chains(chain_count: int, noise: float) -> str:
    """Write a simulated lattice of touching chains: one backbone of 64 residues, with a random sequence each."""
    random, backbone = np.random.default_rng(0), read_sample_native("2SDF").coordinates[:64, :4]
    lines = []
    for index, name in zip(range(chain_count), itertools.product(string.ascii_uppercase, repeat=2), strict=False):
        coordinates = np.full((64, 14, 3), np.nan, np.float32)
        offset = 20 * np.array(np.unravel_index(index, (100, 2, 2))) + noise * random.normal(size=3)
        coordinates[:, :4] = backbone + offset
        lines += [*build_atom_lines("".join(random.choice(list(ALPHABET[:20]), 64)), coordinates, "".join(name)), "TER"]
    return str(write_lines(WORK_DIRECTORY / "assemblies" / f"distinct_{chain_count}_{noise}.pdb", lines))


def benchmark_distinct_chains() -> None:
    """Time one model as the number of distinct chains grows to the limit, in CPU time and with no cached placements."""
    harness.compare(write_distinct_chains(2, 0), write_distinct_chains(2, 0.5))
    first_seconds = 0.0
    for chain_count in (8, 24, 80, limits.CHAINS.maximum):
        native, model = write_distinct_chains(chain_count, 0), write_distinct_chains(chain_count, 0.5)
        times = []
        for _ in range(3):
            compute_placement.cache_clear()
            get_entity_index.cache_clear()
            started = time.process_time()
            harness.compare(native, model)
            times.append(time.process_time() - started)
        first_seconds = first_seconds or min(times)
        print(f"{chain_count} distinct chains: {min(times):.3f} s, {min(times) / first_seconds:.1f}× the time of 8")


def benchmark_pairs() -> None:
    for target in ("H1106", "T1187o"):
        native, models = extract_target(POOLS / target)
        peer_seconds, count = measure_dockq_rs(native, models, 3), len(models) * (len(models) - 1) / 2
        harness_seconds = measure_seconds(lambda: harness.compare_all_pairs(models), 2) / count
        print(
            f"{target}: a pair {harness_seconds * 1e6:.0f} µs, "
            f"{peer_seconds / harness_seconds:.0f}× dockq-rs on one model"
        )


def benchmark_run() -> None:
    print(
        f"casp15-assemblies, files to labels: "
        f"{measure_cold_run('assemblies', 'label', 'dataset=folder', f'dataset.path={POOLS}')}"
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    BENCHMARKS = {
        "labels": benchmark_labels,
        "large": benchmark_large,
        "distinct_chains": benchmark_distinct_chains,
        "pairs": benchmark_pairs,
        "run": benchmark_run,
    }
    run_benchmarks(BENCHMARKS, sys.argv[1:])
