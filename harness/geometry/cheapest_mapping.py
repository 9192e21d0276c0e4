"""The cheapest mapping of one molecular graph into another, by dynamic programming and without enumeration.

Once an atom's neighbours are mapped, the branches beyond them are independent, so their symmetries add and do not
multiply. That needs only that each atom's neighbours have distinct images, which for two whole molecules implies that
all atoms have.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

_MAX_STEPS = 100_000

type _Neighbours = Sequence[Sequence[int]]
type _Solution = tuple[float, tuple[tuple[int, int], ...]]
"""A cost, and the image of each atom that was mapped for it."""


class _Step(NamedTuple):
    """Maps the unmapped neighbours of one mapped atom."""

    atom: int
    new_atoms: tuple[int, ...]
    context: tuple[int, ...]  # the mapped atoms that the result depends on
    branches: list[_Step]


def find_cheapest_mapping(native: _Neighbours, model: _Neighbours, costs: np.ndarray) -> np.ndarray | None:
    """Find the (n,) images of the native's atoms with the lowest sum of the (n, m) `costs`, which may be infinite.

    Returns None if there is no mapping, if two atoms of an incomplete native collide, or after 100,000 steps.
    """
    cost_rows, images, solutions, step_count = costs.tolist(), [-1] * len(native), dict[object, _Solution](), 0

    def solve_step(step: _Step) -> _Solution:
        nonlocal step_count
        key = id(step), *(images[atom] for atom in step.context)
        if key not in solutions:
            used = [images[atom] for atom in native[step.atom] if atom not in step.new_atoms]
            free = [image for image in model[images[step.atom]] if image not in used]
            best: _Solution = np.inf, ()
            is_consistent = len(free) + len(used) == len(model[images[step.atom]])
            for choice in permutations(free, len(step.new_atoms)) if is_consistent else ():
                if (step_count := step_count + 1) > _MAX_STEPS:
                    break
                pairs = tuple(zip(step.new_atoms, choice, strict=True))
                total = sum(cost_rows[atom][image] for atom, image in pairs)
                for atom, image in pairs:
                    images[atom] = image
                for branch in step.branches:
                    if total < np.inf:
                        cost, branch_pairs = solve_step(branch)
                        total, pairs = total + cost, pairs + branch_pairs
                if total < best[0]:
                    best = total, pairs
            solutions[key] = best
        return solutions[key]

    mapping, candidate_counts = np.full(len(native), -1), np.isfinite(costs).sum(axis=1)
    for fragment in _split_branches(native, set(range(len(native))), set()):
        root = min(fragment, key=candidate_counts.__getitem__)
        plan, options = _plan_steps(native, fragment, {root}), list[_Solution]()
        for image in np.flatnonzero(np.isfinite(costs[root])).tolist():
            images[root] = image
            cost, pairs = solve_step(plan)
            options.append((cost + cost_rows[root][image], ((root, image), *pairs)))
        cost, pairs = min(options)
        if cost == np.inf or step_count > _MAX_STEPS:
            return None
        solutions.clear()
        mapping[[atom for atom, _ in pairs]] = [image for _, image in pairs]
    return mapping if len(set(mapping.tolist())) == len(mapping) else None


def _plan_steps(neighbours: _Neighbours, branch: set[int], mapped: set[int]) -> _Step:
    """Plan a step for each atom of `branch`. The atom with the fewest unmapped neighbours is first, to close rings."""
    frontier = sorted(branch & mapped)
    atom = min(frontier, key=lambda index: len(set(neighbours[index]) - mapped))
    context = {other for index in frontier for other in (index, *neighbours[index])} & mapped
    step = _Step(atom, tuple(other for other in neighbours[atom] if other not in mapped), tuple(context), [])
    mapped = mapped.union(step.new_atoms)
    for atoms in _split_branches(neighbours, branch - {atom}, mapped):
        # A terminal atom's only bond has been checked from its other end.
        if len(atoms) > 1 or len(neighbours[min(atoms)]) > 1:
            step.branches.append(_plan_steps(neighbours, atoms, mapped))
    return step


def _split_branches(neighbours: _Neighbours, atoms: set[int], mapped: set[int]) -> list[set[int]]:
    """Split `atoms` into the sets that are connected by bonds with an unmapped end."""
    branches, remaining = [], set(atoms)
    while remaining:
        queue = [remaining.pop()]
        for atom in queue:
            reached = [other for other in neighbours[atom] if other in remaining and not {atom, other} <= mapped]
            remaining.difference_update(reached)
            queue += reached
        branches.append(set(queue))
    return branches
