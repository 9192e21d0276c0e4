"""A predictor's scores for each pair of chains, in the three forms that the programs write."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.errors import InputError

type ScoresByChainPair = dict[tuple[str, str], float]
"""By two chain ids, in sorted order."""


def parse_pair_scores(value: Any, chain_ids: Sequence[str]) -> ScoresByChainPair:
    """Parse a matrix, Boltz's mapping of mappings, or ColabFold's mapping from `A-B`.

    `chain_ids` are all chains of the model's file in its order, ligands included. Of a pair's two directions, the
    higher score is kept, as in the programs' overall ipTM.

    >>> parse_pair_scores([[0.9, 0.5], [0.7, 0.8]], ["H", "L"])
    {('H', 'L'): 0.7}
    """
    try:
        if isinstance(value, dict) and not isinstance(next(iter(value.values()), None), dict):
            matrix = np.full((len(chain_ids), len(chain_ids)), np.nan)
            for key, score in value.items():
                first, second = map(chain_ids.index, re.findall(r"\w+", key))
                matrix[first, second] = score
        elif isinstance(value, dict):
            indices = list(map(str, range(len(value))))
            matrix = np.array([[value[row][column] for column in indices] for row in indices], float)
        else:
            matrix = np.asarray(value, float).squeeze()
    except ValueError, TypeError, KeyError:
        raise InputError(f"it is not a number for each pair of the chains {', '.join(chain_ids)}") from None
    if matrix.shape != (len(chain_ids),) * 2:
        raise InputError(f"it has shape {matrix.shape}, but the model has {len(chain_ids)} chains, ligands included")
    if ((matrix < 0) | (matrix > 1.001)).any():
        raise InputError("it has a value outside 0 to 1")
    matrix = np.fmax(matrix, matrix.T)
    return {
        (chain_ids[first], chain_ids[second]): float(matrix[first, second])
        for first, second in np.argwhere(np.isfinite(matrix)).tolist()
        if chain_ids[first] < chain_ids[second]
    }
