"""Backbone models from a distogram, by minimising its restraints over φ and ψ."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import shortest_path

from harness.errors import InputError
from harness.geometry.torsions import expand_backbone
from harness.parallel import run_in_parallel
from harness.pretrained.folding.energy import BASINS, IdealBackbone, Restraints, build_restraints
from harness.protein.distogram import Distogram

_INITIAL_RUN_COUNT, _PARENT_COUNT = 12, 3
_COARSE_BLUR, _FINE_BLUR = 2.0, 0.5
_MAX_LOCAL_SEPARATION = 8

_Fold = tuple[float, np.ndarray]


def fold_models(sequence: str, distogram: Distogram, count: int = 5, seed: int = 0) -> np.ndarray:
    """Fold (count, L, 14, 3) models in Å with N, CA, C, O and CB, lowest energy first.

    Distances fit a fold and its mirror image equally, so both are tried. Only the best of the first round are refined,
    which discards the wrong chirality.
    """
    if not distogram.has_distances:
        raise InputError("distogram must have distances for folding, got only contacts")
    if len(sequence) < 5:
        raise InputError(f"sequence must have at least 5 residues for folding, got {len(sequence)}")
    optimizer = _FoldOptimizer(IdealBackbone(sequence), distogram, seed)
    folds = _run_jobs([partial(optimizer.fold_from_scratch, run_index) for run_index in range(_INITIAL_RUN_COUNT)])
    for generation in (1, 2):
        best_torsions = folds[0][1]
        parents = [
            torsions for _, torsions in folds[:_PARENT_COUNT] if not optimizer.is_mirror_image(torsions, best_torsions)
        ]
        run_indices = range(100 * generation, 100 * generation + max(count, 6))
        children = _run_jobs(
            [
                partial(optimizer.fold_from_parent, parents[run_index % len(parents)], run_index)
                for run_index in run_indices
            ]
        )
        folds = sorted(folds[:1] + children, key=lambda result: result[0])
    backbones = [optimizer.chain.build_coordinates(torsions)[0].reshape(-1, 3, 3) for _, torsions in folds[:count]]
    return np.stack([expand_backbone(sequence, backbone - backbone.mean(axis=(0, 1))) for backbone in backbones])


def _run_jobs(jobs: list[Callable[[], _Fold]]) -> list[_Fold]:
    results: dict[int, _Fold] = {}
    run_in_parallel(lambda start, stop: results.update({start: jobs[start]()}), len(jobs), 1, "folding")
    return sorted((results[index] for index in range(len(jobs))), key=lambda result: result[0])


def _minimise_energy(
    compute_energy: Callable[[np.ndarray], tuple[float, np.ndarray]], torsions: np.ndarray, max_iterations: int
) -> _Fold:
    result = minimize(
        compute_energy, torsions, jac=True, method="L-BFGS-B", options={"maxiter": max_iterations, "ftol": 1e-7}
    )
    return result.fun, result.x


class _FoldOptimizer:
    def __init__(self, chain: IdealBackbone, distogram: Distogram, seed: int) -> None:
        self.chain, self._seed = chain, seed
        self._coarse_restraints, self._fine_restraints = (
            build_restraints(distogram, _COARSE_BLUR),
            build_restraints(distogram, _FINE_BLUR),
        )
        self._guide = _embed_distances(distogram)

    def _relax_torsions(
        self, torsions: np.ndarray, pair_restraints: Restraints, repulsion_weight: float, max_iterations: int
    ) -> _Fold:
        return _minimise_energy(
            lambda angles: self.chain.compute_energy(angles, pair_restraints, repulsion_weight),
            torsions,
            max_iterations,
        )

    def _sample_torsions(self, rng: np.random.Generator) -> np.ndarray:
        basins = (self.chain.basin_weights.cumsum(axis=1) < rng.random((len(self.chain.basin_weights), 1))).sum(axis=1)
        return np.radians(BASINS[basins.clip(max=len(BASINS) - 1), :2] + rng.normal(0, 10, (len(basins), 2))).ravel()

    def _refine_fold(self, torsions: np.ndarray) -> _Fold:
        return self._relax_torsions(
            self._relax_torsions(torsions, self._coarse_restraints, 0.2, 200)[1], self._fine_restraints, 1, 500
        )

    def _fit_to_guide(self, torsions: np.ndarray, guide: np.ndarray) -> np.ndarray:
        return _minimise_energy(partial(self.chain.compute_guide_energy, guide=guide), torsions, 300)[1]

    def fold_from_scratch(self, run_index: int) -> _Fold:
        """Fold local structure first. Two runs in three then follow an embedding of the distances, or its mirror."""
        torsions = self._sample_torsions(np.random.default_rng([self._seed, run_index]))
        torsions = self._relax_torsions(
            torsions, self._fine_restraints.select_by_separation(_MAX_LOCAL_SEPARATION), 0, 100
        )[1]
        if run_index % 3 < 2:
            return self._refine_fold(self._fit_to_guide(torsions, self._guide * (1 if run_index % 3 else -1)))
        for separation in (24, 72):
            torsions = self._relax_torsions(torsions, self._coarse_restraints.select_by_separation(separation), 0, 100)[
                1
            ]
        return self._refine_fold(torsions)

    def fold_from_parent(self, parent: np.ndarray, run_index: int) -> _Fold:
        """Resample the least likely torsions and some others, and fit the chain back to the shape of `parent`."""
        rng = np.random.default_rng([self._seed, run_index])
        betas = self.chain.build_coordinates(parent)[1]
        has_positive_phi = (np.sin(parent[::2]) > 0) & self.chain.has_beta
        is_resampled = np.repeat(rng.random(len(betas)) < np.where(has_positive_phi, 0.8, 0.15), 2)
        torsions = np.where(is_resampled, self._sample_torsions(rng), parent)
        torsions = self._relax_torsions(
            torsions, self._fine_restraints.select_by_separation(_MAX_LOCAL_SEPARATION), 0, 50
        )[1]
        return self._refine_fold(self._fit_to_guide(torsions, betas - betas.mean(axis=0)))

    def is_mirror_image(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Check whether one fold fits the other better when reflected."""
        first_points, second_points = (
            betas - betas.mean(axis=0) for _, betas in map(self.chain.build_coordinates, (first, second))
        )
        return bool(np.linalg.det(first_points.T @ second_points) < 0)


def _embed_distances(distogram: Distogram) -> np.ndarray:
    """Compute (L, 3) points by classical scaling, with shortest paths in place of the unknown distances."""
    distances = np.where(np.isfinite(distogram.mean), distogram.mean, 0).astype(float)
    indices = np.arange(len(distances) - 1)
    distances[indices, indices + 1] = 5.4
    squared = shortest_path(distances, directed=False) ** 2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1)[:, None] + squared.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    return vectors[:, -3:] * np.sqrt(values[-3:].clip(0))
