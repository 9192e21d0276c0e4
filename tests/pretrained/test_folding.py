import numpy as np
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

import harness
from harness.geometry.superposition import superpose_models
from harness.pretrained.folding.energy import IdealBackbone, build_restraints
from harness.pretrained.folding.minimization import fold_models
from harness.protein.distogram import Distogram
from harness.protein.structure import compute_beta_carbons
from tests.support.data import read_matched_native, read_pool, read_sample_native


def test_the_gradient_equals_finite_differences(pool):
    chain, restraints = IdealBackbone(pool.sequence), build_restraints(pool.distogram, 0.5)
    torsions = np.random.default_rng(0).normal(size=198)
    for packing, step, tolerance in ((0, 1e-7, 1e-4), (1, 1e-4, 2e-2)):
        numeric = approx_fprime(
            torsions, lambda angles, packing=packing: chain.compute_energy(angles, restraints, packing)[0], step
        )
        assert (
            np.abs(chain.compute_energy(torsions, restraints, packing)[1] - numeric).max()
            < tolerance * np.abs(numeric).max()
        )


def test_true_distances_give_the_fold_with_the_correct_chirality():
    # The folded core, without the disordered termini.
    native = read_sample_native("2SDF")
    sequence, coordinates = native.sequence[8:65], native.coordinates[8:65]
    betas = compute_beta_carbons(sequence, coordinates)
    models = fold_models(sequence, Distogram.from_distances(cdist(betas, betas)))
    assert superpose_models(coordinates[:, 1], models[:, :, 1]).tm_score.min() > 0.85


def test_a_casp_target_from_trrosettas_distogram(shared):
    directory = shared / "casp-pools/T0967"
    pool = read_pool(directory)
    scores = superpose_models(
        read_matched_native(directory).coordinates[:, 1], fold_models(pool.sequence, pool.distogram)[:, :, 1]
    ).tm_score
    print(scores)
    assert len(scores) == 5
    assert scores.min() >= 0.7


def test_the_single_model_method_gets_folded_references(cli):
    cli("predict", "dataset.targets=[2SDF]", "methods=[qdistance_single]")
    assert harness.sql("out", "from predictions")["basis"][0].endswith("5 references")
    assert harness.compare_all_pairs("out/predicted/2SDF/references")["tm_score"].mean() > 0.5
