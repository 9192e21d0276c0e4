"""Small surrogate models for ModelEvaluator, Qprob and DeepQA, with the same kinds of input.

They are trained on model pools, so they are fitted and cross-validated together with the regression.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.methods.features.potentials import REFIT_SUFFIX
from harness.pretrained.learning.networks import apply_network, fit_network

Columns = Mapping[str, np.ndarray]

GROUP_C = (
    "surface_score",
    "exposed_surface",
    "exposed_mass",
    "solvent_accessibility",
    "ss_similarity",
    "ss_penalty",
    "euclidean_compact",
)
# In dependency order: a surrogate may use the earlier ones as inputs.
INPUTS = {
    "model_evaluator": ("ss_similarity", "ss_penalty", "solvent_accessibility", "ss_pair"),
    "qprob": (*GROUP_C, "rf_cb_srs_od", "rwplus", "dfire2", "model_evaluator"),
    "deepqa": (
        "surface_score",
        "dope",
        "opus",
        "rwplus",
        "model_evaluator",
        "ss_penalty",
        "euclidean_compact",
        "qprob",
    ),
}
_MIN_ROW_COUNT = 50
_HIDDEN_SIZES, _DECAY, _EPOCHS = [6], 3.0, 200


def _stack_inputs(columns: Columns, names: list[str]) -> np.ndarray | None:
    return np.column_stack([columns[name] for name in names]) if columns.keys() >= set(names) else None


def fit_surrogates(columns: Columns, truth: np.ndarray) -> dict[str, Any]:
    """Fit a surrogate of each program that has no column and whose inputs are available. All arrays are (N,)."""
    surrogates: dict[str, Any] = {}
    for program, input_names in INPUTS.items():
        all_columns = add_surrogate_columns(columns, surrogates)
        names = [name if name in all_columns else name + REFIT_SUFFIX for name in input_names]
        inputs = _stack_inputs(all_columns, names)
        if (
            program in columns
            or inputs is None
            or (is_complete := np.isfinite(inputs.sum(axis=1) + truth)).sum() < _MIN_ROW_COUNT
        ):
            continue
        if program == "qprob":
            surrogates[program] = {"inputs": names, "lines": _fit_pooled_lines(inputs[is_complete], truth[is_complete])}
        else:
            surrogates[program] = {
                "inputs": names,
                "network": fit_network(inputs[is_complete], truth[is_complete], _HIDDEN_SIZES, _DECAY, _EPOCHS),
            }
    return surrogates


def _fit_pooled_lines(inputs: np.ndarray, truth: np.ndarray) -> list[list[float]]:
    """Fit a line with Gaussian errors per feature. Their joint density peaks at the precision-weighted mean."""
    slopes = (inputs - inputs.mean(axis=0)).T @ truth / np.maximum(len(truth) * inputs.var(axis=0), 1e-12)
    intercepts = truth.mean() - slopes * inputs.mean(axis=0)
    precisions = 1 / np.maximum((inputs * slopes + intercepts - truth[:, None]).var(axis=0), 1e-12)
    return (np.array([slopes, intercepts]) * precisions / precisions.sum()).tolist()


def add_surrogate_columns(columns: Columns, surrogates: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return the (N,) `columns`, with the prediction of each surrogate whose program has no column."""
    all_columns = dict(columns)
    for program, model in surrogates.items():
        if program not in columns and (inputs := _stack_inputs(all_columns, model["inputs"])) is not None:
            if "lines" in model:
                all_columns[program + REFIT_SUFFIX] = inputs @ model["lines"][0] + sum(model["lines"][1])
            else:
                all_columns[program + REFIT_SUFFIX] = apply_network(model["network"], inputs)[:, 0].astype(float)
    return all_columns
