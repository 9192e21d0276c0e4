"""Large pools, on one core: python -m benchmarks.pools [PART...]

The pools are SIMULATED: real CASP models, by default T1187o's dimers, repeated with Gaussian noise on each atom.
"""

import os
import shutil
import sys
from pathlib import Path

import numpy as np

import harness
from benchmarks.scale import WORK_DIRECTORY, measure_cold_run
from benchmarks.timing import Usage, measure_usage, run_benchmarks
from harness import limits
from harness.io.files import write_file
from tests.support.data import HARNESS, SHARED, read_archive

NOISE = 0.3
"""Standard deviation in Å of each coordinate."""


def write_noisy_pool(model_count: int, target: str = "T1187o") -> Path:
    directory, random = WORK_DIRECTORY / "pools" / f"{target}-{model_count}", np.random.default_rng(0)
    if (directory / f"m{model_count - 1:05}.pdb").exists():
        return directory
    texts = list(read_archive(next(SHARED.glob(f"casp*/{target}/models.tar.xz"))).values())
    for first, text in enumerate(texts[:model_count]):
        lines = [line for line in text.decode().splitlines() if line.startswith("ATOM")]
        coordinates = np.array([[line[30:38], line[38:46], line[46:54]] for line in lines], float)
        template = "".join(f"{line[:30]}%8.3f%8.3f%8.3f{line[54:]}\n" for line in lines)
        for index in range(first, model_count, len(texts)):
            noisy = coordinates + random.normal(0, NOISE, coordinates.shape)
            write_file(directory / f"m{index:05}.pdb", template % tuple(noisy.ravel().tolist()))
    return directory


def measure_command(*arguments: object, program: object = HARNESS) -> Usage:
    """Measure a command on one core, after a run on three models has compiled its kernels."""
    *options, directory = arguments
    measure_usage(program, *options, *sorted(directory.iterdir())[:3])
    return measure_usage(program, *arguments, cores=[0])


def benchmark_assess() -> None:
    for model_count in (1, 1500, 8000):
        directory = write_noisy_pool(model_count)
        compare = measure_command("compare", SHARED / "casp15-assemblies/T1187o/native.pdb.gz", directory)
        assess = measure_command("assess", directory)
        print(
            f"{model_count} dimers: compare {compare}; assess {assess}; {assess.cpu_seconds / compare.cpu_seconds:.1f}×"
        )


def benchmark_limits() -> None:
    """Time pools at the limit on models, and above that on stored pairs."""
    native, root = SHARED / "casp-pools/T0865/native.pdb.gz", WORK_DIRECTORY / "pools/run"
    largest, unpaired = (write_noisy_pool(model_count, "T0865") for model_count in (limits.MODELS.maximum, 10_200))
    print(f"compare, {largest.name}: {measure_command('compare', native, largest)}", flush=True)
    print(f"assess, {largest.name}: {measure_command('assess', '--report', root.with_suffix('.html'), largest)}")
    write_file(root / "T0865" / native.name, native.read_bytes())
    shutil.copytree(unpaired, root / "T0865/models", dirs_exist_ok=True)
    settings = "dataset=folder", f"dataset.path={root}", "methods=[qdistance_plus]"
    print(f"run, {unpaired.name}: {measure_cold_run('limits', 'run', *settings, cores=[0])}", flush=True)
    print(f"qdistance, {unpaired.name}: {measure_command('assess', '--method', 'qdistance', unpaired)}")


def benchmark_consensus() -> None:
    """PEER is the path of the `harness` command of release 0.2.0."""
    directory = write_noisy_pool(1500)
    peer, current = (
        measure_command("assess", "--method", "consensus", directory, program=program)
        for program in (os.environ["PEER"], HARNESS)
    )
    print(f"1500 dimers: peer {peer}; harness {current}; {current.cpu_seconds / peer.cpu_seconds:.2f} of its time")


def benchmark_accuracy() -> None:
    """Compare the default estimates with those from all pairs."""
    for target, model_count in (("H1106", 600), ("T0644", 600), ("T0951", 600), ("T1187o", 1500), ("T1187o", 8000)):
        sampled, exact = (
            harness.assess(write_noisy_pool(model_count, target), settings={"all_pairs": all_pairs})["score"]
            for all_pairs in (False, True)
        )
        errors = (sampled - exact).abs()
        print(
            f"{target}, {model_count} models: mean difference {errors.mean():.4f}, largest {errors.max():.4f}",
            flush=True,
        )


if __name__ == "__main__":
    BENCHMARKS = {
        "assess": benchmark_assess,
        "consensus": benchmark_consensus,
        "accuracy": benchmark_accuracy,
        "limits": benchmark_limits,
    }
    run_benchmarks(BENCHMARKS, sys.argv[1:])
