"""Accuracy, time and memory of the predictors: python -m benchmarks.predictors [PART...]"""

import itertools
import os
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist

from benchmarks.simulated import build_native
from benchmarks.timing import measure_seconds, measure_usage, run_benchmarks
from harness.geometry.superposition import superpose_models
from harness.geometry.torsions import build_backbone
from harness.pretrained.corpus import read_corpus
from harness.pretrained.distances import Esm, TrRosetta, _load_esm
from harness.pretrained.folding.minimization import fold_models
from harness.protein.distogram import Distogram
from harness.protein.structure import Structure, compute_beta_carbons
from tests.support.data import SHARED

TEST_SETS = [SHARED / "casp-pools", SHARED / "casp15-predictors", SHARED / "proteinnet/casp7-testing-six.txt.gz"]


def compute_true_distances(structure: Structure) -> np.ndarray:
    betas = compute_beta_carbons(structure.sequence, structure.coordinates)
    return cdist(betas, betas)


def benchmark_esm() -> None:
    """Top-L precision at separations from 24; mean error of pairs truly within 16 Å, at separations from 6."""
    for size in ("t6_8M", "t33_650M"):
        settings, rows = Esm(model=f"facebook/esm2_{size}_UR50D"), []
        network = _load_esm(settings.model, settings.get_cache_dependencies(), "auto")
        for entry in read_corpus(TEST_SETS):
            # ProteinNet has no CB, so it is reconstructed from the backbone.
            structure, truth = entry.structure, compute_true_distances(entry.structure)
            first, last = np.flatnonzero(structure.present)[[0, -1]]
            resolved_range = slice(first, last + 1)
            embedding, pairs = network.language_model.compute_features(
                structure.sequence[resolved_range], network.head.projection
            )
            distogram, truth = network.head.predict_distogram(embedding, pairs), truth[resolved_range, resolved_range]
            far, near, length = np.triu(np.isfinite(truth), 24), np.triu(truth < 16, 6), structure.present.sum()
            if (truth[far] < 8).any():
                probabilities = {"harness": distogram.compute_probability_below(8), "ESM-2's": pairs[-1].cpu().numpy()}
                row = {
                    name: (truth[far][np.argsort(-values[far])[:length]] < 8).mean()
                    for name, values in probabilities.items()
                }
                rows.append(
                    row | {"error": np.abs(np.minimum(distogram.mean, 20) - truth)[near].mean(), "length": length}
                )
        table = pd.DataFrame(rows)
        by_length = table.groupby(pd.cut(table["length"], [0, 149, 299, 2000]))
        print(
            size,
            by_length.mean().assign(chains=by_length.size()).round(3),
            table.mean().round(3).to_dict(),
            sep="\n",
            flush=True,
        )


def benchmark_folding() -> None:
    """Fold the first ten gapless test natives of at most 170 residues, from their true distances."""
    entries = [e for e in read_corpus(TEST_SETS) if 70 <= e.structure.present.sum() <= 170]
    contiguous_chains = []
    for entry in entries:
        rows = np.flatnonzero(entry.structure.present)
        if (np.diff(rows) == 1).all():
            sequence = entry.structure.sequence[rows[0] : rows[-1] + 1]
            contiguous_chains.append((entry.name, Structure(sequence, entry.structure.coordinates[rows], rows)))
    for name, structure in contiguous_chains[:10]:
        models, distogram = [], Distogram.from_distances(compute_true_distances(structure))
        elapsed_seconds = measure_seconds(lambda: models.extend(fold_models(structure.sequence, distogram)[:, :, 1]), 1)
        scores, mirrored = (
            superpose_models(structure.coordinates[:, 1], chirality * np.array(models)).tm_score
            for chirality in (1, -1)
        )
        print(
            f"{name}, {len(structure.sequence)} residues, {elapsed_seconds:.1f} s: TM-score {scores.round(2)}, "
            f"{(mirrored > scores).sum()} mirrored",
            flush=True,
        )


def benchmark_helix() -> None:
    """The baseline for RGN: one ideal helix for every validation chain."""
    scores = []
    for entry in read_corpus([SHARED / "proteinnet/short-chains-validation.txt.gz"]):
        trace = entry.structure.coordinates[:, 1]
        ideal = build_backbone(np.tile(np.radians([-57, -47, 180]), (len(trace), 1))).reshape(-1, 3, 3)[:, 1]
        scores.append(np.sqrt(np.nanmean((pdist(trace) - pdist(ideal)) ** 2)))
    print(f"{len(scores)} chains: dRMSD {np.mean(scores):.2f} Å")


_PREDICTION_SCRIPT = """
import sys, time, numpy as np
from benchmarks.simulated import build_native
kind, length = sys.argv[1], int(sys.argv[2])
random = np.random.default_rng(0)
sequence, coordinates = build_native(length, random)
if kind == "esm":
    from harness.pretrained.distances import Esm
    Esm().predict(sequence, None)
elif kind == "trrosetta":
    from harness.pretrained.distances import TrRosetta
    TrRosetta(weights=sys.argv[3], networks=1).predict(sequence, random.integers(21, size=(200, length)).astype("u1"))
else:
    from benchmarks.predictors import Distogram, Structure, compute_true_distances, fold_models
    distances = compute_true_distances(Structure(sequence, coordinates, None))
    fold_models(sequence, Distogram.from_distances(distances))
"""


def benchmark_cost() -> None:
    """Time one process each. trRosetta is one network on 200 random rows; TRROSETTA is the path of its weights."""
    for kind in ("esm", "trrosetta", "folding"):
        for length in (100, 300, 1000):
            print(
                f"{kind}, {length} residues: "
                f"{measure_usage(sys.executable, '-c', _PREDICTION_SCRIPT, kind, length, os.environ['TRROSETTA'])}",
                flush=True,
            )


def benchmark_gpu() -> None:
    """Compare a GPU with the processor, without loading. ESM is the model's name or directory; TRROSETTA as above."""
    import torch

    predictors = {
        "esm": Esm(model=os.environ["ESM"]),
        "trrosetta": TrRosetta(weights=os.environ["TRROSETTA"], networks=1),
    }
    for (name, predictor), length in itertools.product(predictors.items(), (100, 300, 1000)):
        random, probabilities, seconds = np.random.default_rng(0), {}, {}
        sequence, msa = build_native(length, random)[0], random.integers(21, size=(200, length)).astype("u1")
        torch.cuda.reset_peak_memory_stats()
        for device in ("cpu", "cuda"):
            predict = partial(replace(predictor, device=device).predict, sequence, msa)
            probabilities[device], seconds[device] = predict().probabilities, measure_seconds(predict, 1)
        difference = np.abs(probabilities["cpu"].astype(float) - probabilities["cuda"]).max()
        print(
            f"{name}, {length} residues: processor {seconds['cpu']:.2f} s; GPU {seconds['cuda']:.2f} s, "
            f"{torch.cuda.max_memory_allocated() / 1e9:.1f} GB; probabilities differ by at most {difference:.1e}",
            flush=True,
        )


if __name__ == "__main__":
    BENCHMARKS = {
        "esm": benchmark_esm,
        "folding": benchmark_folding,
        "helix": benchmark_helix,
        "cost": benchmark_cost,
        "gpu": benchmark_gpu,
    }
    run_benchmarks(BENCHMARKS, sys.argv[1:])
