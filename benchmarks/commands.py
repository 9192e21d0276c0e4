"""Each command and Python call on real data: python -m benchmarks.commands [PART...]"""

import gzip
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pandas as pd

import harness
from benchmarks.pools import write_noisy_pool
from benchmarks.scale import WORK_DIRECTORY, measure_cold_run
from benchmarks.timing import measure_cpu_seconds, measure_seconds, measure_usage, run_benchmarks
from harness.io.files import write_file
from harness.parallel import set_workers
from tests.support.data import HARNESS, SHARED, read_archive
from tests.support.peers import run_tmscore

POOLS = ["dataset=folder", f"dataset.path={SHARED / 'casp-pools'}"]
TARGET = SHARED / "casp-pools/T0967"
NATIVE, MODELS, DISTANCES, MODEL = (
    TARGET / "native.pdb.gz",
    TARGET / "models.tar.xz",
    TARGET / "distances.npz",
    WORK_DIRECTORY / "one.pdb",
)


def benchmark_files() -> None:
    write_file(MODEL, next(iter(read_archive(MODELS).values())))
    cases = {
        "--help": (["--help"], None),
        "compare, one pair": (["compare", NATIVE, MODEL], lambda: harness.compare(NATIVE, MODEL)),
        "compare, 103 models": (["compare", NATIVE, MODELS], lambda: harness.compare(NATIVE, MODELS)),
        "compare --all-pairs": (["compare", "--all-pairs", MODELS], lambda: harness.compare_all_pairs(MODELS)),
        "assess, one model": (["assess", MODEL], lambda: harness.assess(MODEL)),
        "convert": (["convert", MODEL, "-o", WORK_DIRECTORY / "one.cif"], None),
    }
    for method in ("qdistance", "qdistance_plus"):
        arguments = ["assess", MODELS, "--distances", DISTANCES, "--method", method]
        cases[f"assess, 103 models, {method}"] = (
            arguments,
            lambda m=method: harness.assess(MODELS, distances=DISTANCES, method=m),
        )
    for name, (arguments, call) in cases.items():
        command_seconds = min(measure_usage(HARNESS, *arguments).seconds for _ in range(3))
        print(
            f"{name}: command {command_seconds:.2f} s" + (f", Python {measure_seconds(call):.3f} s" if call else ""),
            flush=True,
        )


def benchmark_runs() -> None:
    cold_usage, output_directory = measure_cold_run("pools", "run", *POOLS), WORK_DIRECTORY / "runs/pools"
    print(f"casp-pools: {cold_usage}; again: {measure_usage(HARNESS, 'run', *POOLS, f'out={output_directory}')}")
    print(f"sql: {measure_usage(HARNESS, 'sql', output_directory, 'select avg(lddt) from residue_labels')}")
    print(
        f"harness.evaluate: {measure_seconds(lambda: harness.evaluate(output_directory)):.2f} s; local "
        f"{measure_seconds(lambda: harness.evaluate(output_directory, 'local')):.2f} s"
    )
    values = ",".join(str(step / 20) for step in range(1, 21))
    sweep = measure_cold_run("sweep", "run", "-m", *POOLS, f"method.qdistance.top_fraction={values}")
    print(f"a cold sweep of 20 values: {sweep}, {sweep.seconds / cold_usage.seconds:.2f}× the cold run")


def benchmark_large_inputs() -> None:
    """Time the commands on 600 simulated models, on a screen of 196 dimers, and on CASP15's 10,472 models."""
    pool, native = write_noisy_pool(600, "T0951"), SHARED / "casp-pools/T0951/native.pdb.gz"
    directory, scores = WORK_DIRECTORY / "runs/large", SHARED / "assembly-scores/casp15-score.csv.gz"
    shutil.rmtree(directory, ignore_errors=True)
    submission = pd.read_csv(scores, usecols=["target", "model", "MUFold"]).rename(columns={"MUFold": "score"})
    write_file(directory / "mine.csv", submission.to_csv(index=False))
    cases = {
        "compare": ["compare", native, pool],
        "compare --per-residue": ["compare", native, pool, "--per-residue", "--format", "csv"],
        "assess": ["assess", pool],
        "assess --report": ["assess", pool, "--report", directory / "report.html"],
        "convert": ["convert", pool, "-o", directory / "converted", "--to", "cif"],
        "assess --per-target": ["assess", *SHARED.glob("elixir-homodimers/*/models.tar.xz"), "--per-target"],
        "run": ["run", "dataset=tables", f"dataset.path={scores}", f"out={directory}/out"],
        "freeze": ["freeze", directory / "out", "-o", directory / "frozen.zip"],
        "verify": ["verify", directory / "frozen.zip"],
        "validate": ["validate", directory / "frozen.zip", directory / "mine.csv"],
        "publish --no-run": ["publish", "leaderboards", "--no-run", "--site", directory / "site"],
    }
    for name, arguments in cases.items():
        print(f"{name}: {measure_usage(HARNESS, *arguments, cores=[0])}", flush=True)


def benchmark_compiling() -> None:
    """Time the first command after an installation, which has only the precompiled kernels."""
    write_file(MODEL, next(iter(read_archive(MODELS).values())))
    for name, run_command in (
        ("compare", lambda: measure_usage(HARNESS, "compare", NATIVE, MODEL)),
        ("run", lambda: measure_cold_run("sample", "run")),
    ):
        with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=scratch):
            print(f"the first {name}: {run_command()}; the second: {run_command()}")


def benchmark_peers() -> None:
    """Time one pair against `import numba`, and a pool's files against TMscore on one core."""
    write_file(MODEL, next(iter(read_archive(MODELS).values())))
    import_seconds = min(measure_usage(sys.executable, "-c", "import numba").seconds for _ in range(7))
    pair_seconds = min(measure_usage(HARNESS, "compare", NATIVE, MODEL).seconds for _ in range(7))
    print(f"compare, one pair: {pair_seconds:.2f} s, {pair_seconds / import_seconds:.1f} times `import numba`")

    target, native = SHARED / "casp-pools/T0951", WORK_DIRECTORY / "T0951.pdb"
    write_file(native, gzip.decompress((target / "native.pdb.gz").read_bytes()))
    models = {
        WORK_DIRECTORY / "T0951" / Path(name).name: text
        for name, text in read_archive(target / "models.tar.xz").items()
    }
    for path, text in models.items():
        write_file(path, text)
    set_workers(1)
    peer_seconds = measure_cpu_seconds(lambda: [run_tmscore(path, native) for path in models], 1)
    for name, metrics in (("every score", ["default"]), ("GDT_TS and TM-score", ["gdt_ts", "tm_score"])):
        seconds = measure_cpu_seconds(lambda: harness.compare(native, list(models), metrics=metrics))
        print(
            f"harness.compare on T0951's files, {name}: {seconds:.2f} s of CPU, {peer_seconds / seconds:.1f}× TMscore"
        )


if __name__ == "__main__":
    BENCHMARKS = {
        "files": benchmark_files,
        "runs": benchmark_runs,
        "large_inputs": benchmark_large_inputs,
        "compiling": benchmark_compiling,
        "peers": benchmark_peers,
    }
    run_benchmarks(BENCHMARKS, sys.argv[1:])
