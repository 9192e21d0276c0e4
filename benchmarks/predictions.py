"""Comparing structure predictors, on simulated output: python -m benchmarks.predictions [PART...]"""

import io
import sys
from pathlib import Path

import biotite.structure as biotite
import numpy as np
from biotite.structure.io.pdb import PDBFile

import harness
from benchmarks import simulated
from benchmarks.scale import WORK_DIRECTORY, measure_cold_run
from benchmarks.timing import measure_seconds, run_benchmarks
from harness.parallel import set_workers


def _score_with_biotite(root: Path, target: str) -> list[float]:
    native = PDBFile.read(root / "natives" / f"{target}.pdb").get_structure(model=1)
    models = (PDBFile.read(path).get_structure(model=1) for path in (root / "v1").glob(f"{target}_unrelaxed*"))
    return [biotite.lddt(native, model) for model in models]


def benchmark_directories() -> None:
    root = simulated.write_colabfold_output(WORK_DIRECTORY / "colabfold", 1000, 5)
    settings = ["dataset=predictions", f"dataset.path={root / 'v1'}", f"dataset.natives={root / 'natives'}"]
    peer_seconds = 50 * measure_seconds(lambda: [_score_with_biotite(root, f"S{index:04}") for index in range(20)], 1)
    print(f"biotite, reading and lDDT on one core: {peer_seconds:.0f} s (50 times 20 targets)")
    for cores in ([0], None):
        usage = measure_cold_run("predictions", "run", *settings, cores=cores)
        print(
            f"1,000 targets of 5 models, {'one core' if cores else 'all cores'}: "
            f"{usage}, {peer_seconds / usage.seconds:.1f}×"
        )


def benchmark_scorer() -> None:
    set_workers(1)
    random = np.random.default_rng(0)
    sequence, native = simulated.build_native(300, random)
    model, format_model = simulated.deform_chain(native, random), simulated.PdbWriter(sequence, native)
    peer_structures = [
        PDBFile.read(io.StringIO(format_model(coordinates))).get_structure(model=1) for coordinates in (native, model)
    ]
    peer_seconds, scorer = (
        measure_seconds(lambda: biotite.lddt(*peer_structures), 5),
        harness.Scorer(native, sequence=sequence),
    )
    for name, call in (("lDDT", lambda: scorer(model)["lddt"]), ("every score", lambda: dict(scorer(model)))):
        harness_seconds = measure_seconds(call, 200)
        print(
            f"300 residues, {name}: {harness_seconds * 1e3:.2f} ms; "
            f"biotite's lDDT {peer_seconds * 1e3:.1f} ms, {peer_seconds / harness_seconds:.0f}×"
        )


if __name__ == "__main__":
    BENCHMARKS = {"folders": benchmark_directories, "scorer": benchmark_scorer}
    run_benchmarks(BENCHMARKS, sys.argv[1:])
