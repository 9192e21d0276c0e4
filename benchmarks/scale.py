"""Commands at full size, on simulated data: python -m benchmarks.scale [PART...]"""

import itertools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks import simulated
from benchmarks.timing import Usage, measure_seconds, measure_usage, run_benchmarks
from harness import limits
from harness.io.files import DiskFile, write_file
from harness.io.tertiary import read_tertiary
from tests.support.data import HARNESS, build_tarball, format_structure
from tests.support.peers import run_tmscore

WORK_DIRECTORY = Path("out/benchmarks")
# From 50 to 1,000 residues, with a mean of about 280 as in CASP13.
CASP_LENGTHS = [50, 1000, *np.exp(np.random.default_rng(0).normal(5.5, 0.55, 78)).clip(50, 1000).astype(int).tolist()]


def measure_cold_run(name: str, *arguments: object, **options: object) -> Usage:
    shutil.rmtree(WORK_DIRECTORY / "runs" / name, ignore_errors=True)
    return measure_usage(HARNESS, *arguments, f"out={WORK_DIRECTORY / 'runs' / name}", **options)


def benchmark_casp() -> None:
    settings = [
        "run",
        "dataset=folder",
        f"dataset.path={simulated.write_pools(WORK_DIRECTORY / 'casp', CASP_LENGTHS, 150)}",
    ]
    print(f"80 targets of 150 models, {150 * sum(CASP_LENGTHS):,} residues: {measure_cold_run('casp', *settings)}")
    print(f"again: {measure_usage(HARNESS, *settings, f'out={WORK_DIRECTORY}/runs/casp')}")


def benchmark_casp15() -> None:
    """The stoichiometries are in the proportions of CASP15's assemblies."""
    stoichiometries = (
        [[2]] * 15 + [[1, 1]] * 12 + [[3]] * 5 + [[1, 1, 1], [4], [6, 1], [6, 2], [9, 3], [10], [16], [9, 9, 9]]
    )
    settings = ["run", "dataset=folder", "methods=[consensus]"]
    directory = simulated.write_assembly_pools(WORK_DIRECTORY / "casp15", stoichiometries, 250)
    print(f"40 assemblies of 250 models: {measure_cold_run('casp15', *settings, f'dataset.path={directory}')}")


def benchmark_assembly_pairs() -> None:
    for model_count in (25, 50, 100):
        directory = simulated.write_assembly_pools(WORK_DIRECTORY / f"rings{model_count}", [[9, 9, 9]], model_count)
        usage = measure_cold_run("rings", "run", "dataset=folder", "methods=[consensus]", f"dataset.path={directory}")
        print(f"{model_count} models of 27 chains, {model_count * (model_count - 1) // 2} pairs: {usage}")


def benchmark_growth() -> None:
    for count in (80, 800):
        directory = simulated.write_pools(WORK_DIRECTORY / f"small{count}", [50] * count, 10)
        print(
            f"{count} targets of 10 models of 50 residues: "
            f"{measure_cold_run('growth', 'run', 'dataset=folder', f'dataset.path={directory}')}"
        )


def benchmark_large_pool() -> None:
    directory = simulated.write_pools(WORK_DIRECTORY / "crowd", [50], 5000)
    print(
        f"5,000 models of 50 residues: "
        f"{measure_cold_run('crowd', 'run', 'dataset=folder', f'dataset.path={directory}')}"
    )


def benchmark_evaluator() -> None:
    directory = simulated.write_score_tables(WORK_DIRECTORY / "tables", 40)
    settings = ["dataset=tables", f"dataset.path={directory}"]
    print(f"importing 40 methods × 3.4 million residues: {measure_cold_run('tables', 'ingest', *settings)}")
    usage = measure_usage(HARNESS, "evaluate", *settings, f"out={WORK_DIRECTORY}/runs/tables")
    labels = pd.read_parquet(directory / "residue_labels.parquet")
    peer_seconds = 40 * measure_seconds(lambda: _evaluate_with_pandas(directory, labels), 1)
    print(
        f"evaluating: {usage}; pandas with scikit-learn {peer_seconds:.0f} s (40 times one method), "
        f"{peer_seconds / usage.seconds:.1f}×"
    )


def benchmark_methods() -> None:
    random, names = np.random.default_rng(0), ([f"T{n}" for n in range(40)], [f"m{n}" for n in range(50)])
    labels = pd.MultiIndex.from_product(names, names=["target", "model"]).to_frame(index=False)
    labels["gdt_ts"] = random.random(len(labels))
    estimates = {
        f"method{n}": (labels["gdt_ts"] + random.normal(0, 0.1 + n / 900, len(labels))).clip(0, 1) for n in range(300)
    }
    predictions = (
        labels[["target", "model"]]
        .join(pd.DataFrame(estimates))
        .melt(["target", "model"], var_name="method", value_name="score")
    )
    for name, table in (("labels", labels), ("predictions", predictions)):
        write_file(WORK_DIRECTORY / f"methods/{name}.csv", table.round(4).to_csv(index=False))
    for command in ("evaluate", "run"):
        usage = measure_cold_run("methods", command, "dataset=tables", f"dataset.path={WORK_DIRECTORY / 'methods'}")
        directories = (WORK_DIRECTORY / "runs/methods/leaderboards", WORK_DIRECTORY / "runs/methods")
        sizes = [sum(path.stat().st_size for path in directory.rglob("*")) / 1e6 for directory in directories]
        print(
            f"{command}, 300 methods on 600,000 scores: {usage}, {usage.cpu_seconds:.1f} s of CPU; "
            f"{sizes[0]:.1f} MB of tables, {sizes[1]:.1f} in all"
        )


def benchmark_million_models() -> None:
    """Time 1,000,000 models with 20 methods on one core, in pools of 8,000 and two of 48,000."""
    directory = simulated.write_model_scores(WORK_DIRECTORY / "million", [8000] * 113 + [48_000] * 2, 20)
    for layout in ("wide.csv", "long"):
        usage = measure_cold_run("million", "run", "dataset=tables", f"dataset.path={directory / layout}", cores=[0])
        print(f"{layout}, to the report: {usage}, {usage.cpu_seconds:.1f} s of CPU", flush=True)
    started = time.process_time()
    rows = pd.read_csv(directory / "wide.csv")
    for _, pool in rows.groupby("target"):
        for method in rows.filter(like="method"):
            scores = pool[method].fillna(pool[method].mean())
            for function in (stats.pearsonr, stats.spearmanr, stats.kendalltau):
                function(scores, pool["gdt_ts"])
    print(f"pandas with SciPy, the three correlations only: {time.process_time() - started:.1f} s of CPU")


def _evaluate_with_pandas(directory: Path, labels: pd.DataFrame) -> list[object]:
    """The main measures only: no coverage rule, unreliable regions or intervals."""
    estimates = pd.read_parquet(directory / "residue_predictions.parquet", filters=[("method", "=", "q0")])
    rows = labels.merge(estimates, on=["target", "model", "residue"], suffixes=("", "_estimate"))

    def compute_s_score(column: str, d0: float) -> pd.Series:
        return 1 / (1 + (rows[column] / d0) ** 2)

    rows = rows.assign(
        good=rows.lddt >= 0.6, quality=compute_s_score("distance_estimate", 3.8), truth=compute_s_score("distance", 3.8)
    )
    errors = [
        (compute_s_score("distance_estimate", d0) - compute_s_score("distance", d0)).abs() for d0 in (5, 0.5, 1, 2, 4)
    ]
    results: list[object] = [
        error.groupby([rows.target, rows.model]).mean().groupby("target").mean().mean() for error in errors
    ]
    for parts in ([(None, rows)], rows.groupby("target"), rows.groupby(["target", "model"])):
        results.append([(roc_auc_score(part.good, part.quality), part.quality.corr(part.lddt)) for _, part in parts])
    return [*results, [part.quality.corr(part.truth) for _, part in rows.groupby("target")]]


def benchmark_chains() -> None:
    directory = simulated.write_proteinnet_chains(WORK_DIRECTORY / "chains", 10_000)
    usage = measure_cold_run(
        "chains",
        "evaluate",
        "dataset=proteinnet",
        f"dataset.path={directory}/testing",
        f"dataset.predictions={directory}/rgn",
        cores=[0],
    )
    from harness.pretrained.corpus import read_corpus

    pairs = []
    for index, entry in enumerate(
        read_corpus([simulated.write_proteinnet_chains(WORK_DIRECTORY / "chains50", 50) / "testing"])
    ):
        model = read_tertiary(DiskFile(directory / "rgn" / f"{entry.name}.tertiary"), entry.structure.sequence)
        pairs.append([WORK_DIRECTORY / f"pairs/{index}{kind}.pdb" for kind in "ab"])
        for path, structure in zip(pairs[-1], (model, entry.structure), strict=True):
            write_file(path, format_structure(structure.sequence, structure.coordinates))
    peer_seconds = 200 * measure_seconds(lambda: list(itertools.starmap(run_tmscore, pairs)))
    print(
        f"10,000 chains on one core: {usage}; "
        f"TMscore {peer_seconds:.0f} s (200 times 50 pairs), {peer_seconds / usage.seconds:.1f}×"
    )


def benchmark_ingest() -> None:
    os.environ["HARNESS_CACHE"] = str(WORK_DIRECTORY / "runs/cache")
    sequence, coordinates = simulated.build_native(150, np.random.default_rng(0))
    model = simulated.PdbWriter(sequence, coordinates)(coordinates)
    pool, qa = (
        build_tarball({f"p{n}_TS1": model for n in range(150)}),
        "".join(f"p{n}_TS1 0.5{' 2.5' * 150}\n" for n in range(150)),
    )
    for scale in (1, 10):
        root, names = WORK_DIRECTORY / f"sources{scale}", [f"T{950 + n:04}" for n in range(6 * scale)]
        for name in names:
            write_file(root / f"folder/{name}/models.tar.gz", pool)
            write_file(root / f"casp/{name}.stage2.3D.srv.tar.gz", pool)
        write_file(
            root / "casp/casp13.targets.T.4public.tar.gz", build_tarball({f"{name}.pdb": model for name in names})
        )
        write_file(
            root / "casp/QA2.T095_.tar.gz",
            build_tarball({f"{name}QA{n:03}_2": qa for name in names for n in range(10)}),
        )
        files = ["target", "model", *(f"servers/server{n}/qe_pred-1" for n in (8, 32, 33))]
        write_file(
            root / "cameo.tar.gz",
            build_tarball({f"2020.06.20/{t}_A_{m}_1/{f}.pdb": model for t in names for m in range(20) for f in files}),
        )
        sources = {
            "folder": (root / "folder", 900, "models"),
            "casp13": (root / "casp", 900, "models with 10 submissions"),
            "cameo": (root / "cameo.tar.gz", 120, "models with 3 servers"),
            "proteinnet": (
                simulated.write_proteinnet_chains(root / "proteinnet", 5000 * scale, has_predictions=False) / "testing",
                5000,
                "records",
            ),
            "tables": (simulated.write_score_tables(root / "tables", 2 * scale, target_count=20), 1_704_000, "rows"),
        }
        for kind, (path, count, unit) in sources.items():
            shutil.rmtree(WORK_DIRECTORY / "runs/cache", ignore_errors=True)
            usage = measure_cold_run("ingest", "ingest", f"dataset={kind}", f"dataset.path={path}")
            rate = count * scale / usage.seconds
            print(f"{kind}, {count * scale:,} {unit}: {usage}, {rate:,.0f} a second", flush=True)


def benchmark_limit_rejection() -> None:
    """Time the rejection of a directory and an archive with more models than the limit."""
    text = next(iter(simulated.write_pools(WORK_DIRECTORY / "one", [50], 1).glob("*/native*"))).read_bytes()
    files = {f"m{number}.pdb": text for number in range(limits.MODELS.maximum + 1)}
    for name, content in files.items():
        write_file(WORK_DIRECTORY / "too_many" / name, content)
    write_file(WORK_DIRECTORY / "too_many.tar.gz", build_tarball(files))
    for input_name in ("too_many", "too_many.tar.gz"):
        elapsed_seconds = measure_seconds(
            lambda: subprocess.run([HARNESS, "assess", WORK_DIRECTORY / input_name], capture_output=True), 1
        )
        print(f"refusing {input_name}: {elapsed_seconds:.1f} s")


if __name__ == "__main__":
    BENCHMARKS = {
        "casp": benchmark_casp,
        "casp15": benchmark_casp15,
        "assembly_pairs": benchmark_assembly_pairs,
        "growth": benchmark_growth,
        "crowd": benchmark_large_pool,
        "evaluator": benchmark_evaluator,
        "methods": benchmark_methods,
        "million": benchmark_million_models,
        "chains": benchmark_chains,
        "ingest": benchmark_ingest,
        "refusing": benchmark_limit_rejection,
    }
    run_benchmarks(BENCHMARKS, sys.argv[1:])
