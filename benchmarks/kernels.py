"""Each kernel against its peer, on one core: python -m benchmarks.kernels [PART...]"""

import io
import itertools
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import biotite.structure as biotite
import numpy as np
from Bio.PDB import PDBParser
from biotite.structure.io import pdbx

from benchmarks.timing import measure_seconds, run_benchmarks
from harness.geometry.lddt import LddtReference
from harness.geometry.pairs import score_pairs
from harness.geometry.superposition import superpose_models
from harness.io.structures import read_chains
from harness.methods.features.distance import DistanceFeatures
from harness.methods.features.one_dimensional import OneDimensionalFeatures
from harness.methods.features.potentials import Potentials
from harness.parallel import set_workers
from harness.protein.distogram import Distogram
from harness.protein.structure import compute_beta_carbons
from tests.support.data import (
    SHARED,
    format_structure,
    make_memory_file,
    read_archive,
    read_matched_native,
    read_pool,
    to_residue_coordinates,
)
from tests.support.peers import run_tmscore

POOLS = [SHARED / "casp-pools" / name for name in ("T0967", "T0644", "T0951")]


def find_longest_pool() -> Path:
    return max((SHARED / "casp15-predictors").iterdir(), key=lambda directory: len(read_pool(directory).sequence))


def benchmark_pairs() -> None:
    """TMscore is given CA atoms only, its fastest input, and its start-up time is subtracted."""
    startup = measure_seconds(lambda: subprocess.run(["TMscore"], capture_output=True), 30)
    for directory in [*POOLS, find_longest_pool()]:
        pool = read_pool(directory)
        complete_indices = np.flatnonzero(pool.present.all(axis=1))
        traces = pool.traces[complete_indices[np.unique(pool.traces[complete_indices], axis=0, return_index=True)[1]]]
        sampled_pairs = np.random.default_rng(0).permutation(list(itertools.combinations(range(len(traces)), 2)))[:150]
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, f"{index}.pdb") for index in range(len(traces))]
            for path, trace in zip(paths, traces, strict=True):
                path.write_text(format_structure(pool.sequence, np.stack([trace * np.nan, trace], axis=1)))
            peer_scores = []
            peer_seconds = (
                measure_seconds(
                    lambda: peer_scores.extend(run_tmscore(paths[j], paths[i]) for i, j in sampled_pairs), 1
                )
                / len(sampled_pairs)
                - startup
            )
        models = to_residue_coordinates(traces)
        pair_scores = score_pairs(models)
        harness_seconds = measure_seconds(lambda: score_pairs(models)) / len(pair_scores.triangle.gdt_ts)
        label_seconds = measure_seconds(lambda: superpose_models(traces[0], traces)) / len(traces)
        mean_differences = {
            name: (pair_scores.matrix(name)[*sampled_pairs.T] - [row[name] for row in peer_scores]).mean()
            for name in peer_scores[0]
            if name != "rmsd"
        }
        print(
            f"{len(pool.sequence)} residues: TMscore {peer_seconds * 1e3:.2f} ms; fast {harness_seconds * 1e6:.1f} µs, "
            f"{peer_seconds / harness_seconds:.0f}×, GDT_TS "
            f"{100 * mean_differences['gdt_ts']:+.2f} points, "
            f"TM {mean_differences['tm_score']:+.4f}; thorough {label_seconds * 1e3:.2f} ms, "
            f"{peer_seconds / label_seconds:.1f}×"
        )


def benchmark_lddt() -> None:
    """With per-residue values, and the native's preparation included on both sides."""
    for directory in POOLS:
        pool, native = read_pool(directory), read_matched_native(directory).coordinates
        present = np.isfinite(native[..., 0])
        atoms = biotite.AtomArray(present.sum())
        atoms.coord, atoms.res_id = native[present], np.nonzero(present)[0]
        stack = np.nan_to_num(pool.coordinates[:24, present])
        peer_seconds = measure_seconds(lambda: biotite.lddt(atoms, stack, aggregation="residue"), 1) / len(stack)
        harness_seconds = measure_seconds(
            lambda: LddtReference(pool.sequence, native).score_models(pool.coordinates)
        ) / len(pool.names)
        peer_single_seconds = measure_seconds(lambda: biotite.lddt(atoms, stack[0], aggregation="residue"))
        single_seconds = measure_seconds(
            lambda: LddtReference(pool.sequence, native).score_models(pool.coordinates[:1])
        )
        print(
            f"{present.sum()} atoms: biotite {peer_seconds * 1e3:.1f} ms; "
            f"harness {harness_seconds * 1e6:.0f} µs, {peer_seconds / harness_seconds:.0f}×; "
            f"one model alone {peer_single_seconds / single_seconds:.0f}×"
        )


def benchmark_reading() -> None:
    warnings.simplefilter("ignore")
    for directory in POOLS:
        files = list(read_archive(directory / "models.tar.xz").values())[:60]
        peer_seconds = measure_seconds(
            lambda: [
                np.array(
                    [a.coord for a in PDBParser(QUIET=True).get_structure("", io.StringIO(f.decode())).get_atoms()]
                )
                for f in files
            ],
            1,
        )
        harness_seconds = measure_seconds(lambda: [read_chains(make_memory_file(content)) for content in files])
        print(
            f"{directory.name}: Bio.PDB {peer_seconds / 60 * 1e3:.1f} ms; "
            f"harness {harness_seconds / 60 * 1e3:.2f} ms, {peer_seconds / harness_seconds:.0f}×"
        )
    for archive in sorted((SHARED / "predictor-outputs").glob("af3_*")):
        content = next(member for name, member in read_archive(archive).items() if name.endswith(".cif"))
        peer_seconds = measure_seconds(
            lambda: pdbx.get_structure(pdbx.CIFFile.read(io.StringIO(content.decode())), model=1), 5
        )
        harness_seconds = measure_seconds(lambda: read_chains(make_memory_file(content)), 5)
        print(
            f"mmCIF of {archive.name}: biotite {peer_seconds * 1e3:.1f} ms; "
            f"harness {harness_seconds * 1e3:.2f} ms, {peer_seconds / harness_seconds:.0f}×"
        )


def benchmark_features() -> None:
    from dataclasses import replace

    from harness.methods.qdistance import QDistance
    from harness.methods.weights import load_weights

    pool = read_pool(POOLS[2])
    betas = compute_beta_carbons(pool.sequence, pool.coordinates[0])
    pool = replace(pool, distogram=Distogram.from_distances(np.linalg.norm(betas[:, None] - betas, axis=2)))
    method = QDistance(single=True, local="lddt")
    weights = load_weights(method).weights

    def predict_from_all_features() -> None:
        groups = (DistanceFeatures(), Potentials(), OneDimensionalFeatures())
        method.predict_with(
            replace(pool, features={k: v for group in groups for k, v in group.compute(pool).items()}), weights
        )

    with tempfile.NamedTemporaryFile("w", suffix=".pdb") as file:
        file.write(format_structure(pool.sequence, pool.coordinates[0]))
        file.flush()
        peer_seconds = measure_seconds(
            lambda: subprocess.run(["taskset", "-c", "0", "voronota-voromqa", "-i", file.name], capture_output=True), 2
        )
    harness_seconds = measure_seconds(predict_from_all_features, 2) / len(pool.names)
    print(
        f"T0951: voronota-voromqa {peer_seconds:.2f} s; "
        f"36 features {harness_seconds * 1e3:.1f} ms, {peer_seconds / harness_seconds:.0f}×"
    )


def benchmark_cores() -> None:
    pool, native = read_pool(POOLS[2]), read_matched_native(POOLS[2]).coordinates
    reference, tiled_models = LddtReference(pool.sequence, native), np.tile(pool.coordinates, (8, 1, 1, 1))
    for name, function in (
        ("pairs", lambda: score_pairs(pool.coordinates)),
        ("lDDT", lambda: reference.score_models(tiled_models)),
    ):
        times = []
        for workers in (1, 2):
            set_workers(workers)
            times.append(measure_seconds(function, 5))
        print(f"{name}: two cores {times[0] / times[1]:.2f}× one")
    set_workers(1)


if __name__ == "__main__":
    set_workers(1)
    BENCHMARKS = {
        "pairs": benchmark_pairs,
        "lddt": benchmark_lddt,
        "reading": benchmark_reading,
        "features": benchmark_features,
        "cores": benchmark_cores,
    }
    run_benchmarks(BENCHMARKS, sys.argv[1:])
