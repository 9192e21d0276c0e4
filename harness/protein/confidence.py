"""Confidence estimates in the B-factor column of a model."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from harness.protein.pool import Estimates

BfactorUnits = str | Mapping[str, str]
"""One unit, or one for each pattern of model names."""
BFACTOR_UNITS = {
    "auto": "the unit of the model's predictor, or the one inferred from the values",
    "plddt": "pLDDT from 0 to 100",
    "fraction": "lDDT from 0 to 1",
    "error": "an error in Å",
    "none": "nothing",
}
EXPERIMENTAL, INCREASING_OUTWARDS = "experimental", "rising"
"""Signs that B-factors are not a confidence: the header names an experiment; they increase along the side chains."""
SIDECAR_SCORES = ("ptm", "iptm", "ranking_score")
"""The scores that a predictor writes to a model's sidecar files."""
PAIR_SCORES = ("pair_iptm", "pair_actifptm")
"""The scores that it writes for each pair of chains."""
PAE_SCORES = ("ipsae", "pdockq2", "lis")
SELF_REPORTED_SCORES = ("plddt", *SIDECAR_SCORES, "ipsae", "pdockq", "pdockq2", "lis")
PLDDT_SCALES = {"plddt": 100, "fraction": 1}
"""The maximum value in each pLDDT unit."""
_MIN_MEDIAN_PLDDT, _MIN_PLDDT = 15, 5
_MAX_MEDIAN_ERROR = 20


def resolve_bfactor_unit(unit: str, sign: str | None, bfactors: np.ndarray) -> str:
    """Resolve the unit of one model's (L,) B-factors. Returns a unit, `EXPERIMENTAL`, or auto if it is ambiguous."""
    if unit == "auto" and sign != EXPERIMENTAL:
        unit = sign if sign in BFACTOR_UNITS else _infer_unit(bfactors[bfactors >= 0], sign == INCREASING_OUTWARDS)
    # Predicted errors also increase along a side chain.
    is_contradicted = sign == EXPERIMENTAL or (sign == INCREASING_OUTWARDS and unit in ("plddt", "fraction"))
    return EXPERIMENTAL if is_contradicted and unit != "none" else unit


def _infer_unit(values: np.ndarray, increases_outwards: bool) -> str:
    if not len(values):
        return "auto"
    minimum, median, maximum = np.quantile(values, [0, 0.5, 1])
    if maximum <= 1:
        # A very good model's errors stay under 1 Å too. But errors are highest at the ends, and in a few residues.
        return "auto" if values[[0, -1]].min() > median and values.mean() > median else "fraction"
    if is_plausible_for_unit(values, "plddt") and minimum >= _MIN_PLDDT:
        return "plddt"
    # Every prediction has a high-confidence region, while crystallographic B-factors are rarely below 2 Å².
    return "error" if median < _MIN_MEDIAN_PLDDT and minimum < (1.5 if increases_outwards else 3) else "auto"


def compute_mean_plddt(bfactors: np.ndarray, unit: str) -> float:
    """Compute the mean pLDDT (0 to 1) of the residues that have one. Returns NaN if `bfactors` are not pLDDT."""
    values = bfactors[bfactors >= 0]
    is_plddt = (
        unit in PLDDT_SCALES and len(values) and values.min() < values.max() and is_plausible_for_unit(values, unit)
    )
    return float(values.mean(dtype=float)) / PLDDT_SCALES[unit] if is_plddt else np.nan


def is_percentage_scale(errors: np.ndarray) -> bool:
    """Check whether `errors` look like scores from 0 to 100, which would be inverted if read as errors in Å."""
    return bool(np.nanmedian(errors) > _MAX_MEDIAN_ERROR and np.nanmax(errors) <= 100)


def compute_s_score(distance: np.ndarray, d0: float = 3.8) -> np.ndarray:
    """Compute the S-score (0 to 1) of each `distance` in Å."""
    return 1 / (1 + (distance / d0) ** 2)


def invert_s_score(score: np.ndarray, d0: float) -> np.ndarray:
    """Compute the distance in Å that has each S-score.

    >>> invert_s_score(np.array([0.5, 0.2]), 5).tolist()
    [5.0, 10.0]
    """
    return d0 * np.sqrt(1 / score - 1)


def estimate_from_bfactors(names: Sequence[str], bfactors: np.ndarray, units: Sequence[str], setting: str) -> Estimates:
    """Convert (N, L) B-factors in each model's unit to estimates. `setting` is the option that declares the unit.

    The score is the mean over the target's length of the lDDT, or of the errors' S-scores.
    """
    values = np.where(bfactors >= 0, bfactors, np.nan).astype(np.float64)
    distance, lddt = np.full_like(values, np.nan), np.full_like(values, np.nan)
    score, failures = np.full(len(names), np.nan), {}
    # One accurate model may have all errors below 1 Å; if every model does, the values are scores.
    errors_exceed_one = bool((values[np.array(units) == "error"] > 1).any())
    for row, (name, unit) in enumerate(zip(names, units, strict=True)):
        finite_values = values[row][np.isfinite(values[row])]
        if unit == "none" or not len(finite_values) or finite_values.min() == finite_values.max():
            failures[name] = "no estimate in the B-factor column"
        elif unit == EXPERIMENTAL:
            failures[name] = "an experimental structure has no confidence: its B-factors are temperature factors"
        elif unit == "auto":
            failures[name] = (
                f"B-factors from {_format_range(finite_values)} may be in several units; declare theirs with {setting}"
            )
        elif not is_plausible_for_unit(finite_values, unit) or (unit == "error" and not errors_exceed_one):
            value_range = _format_range(finite_values)
            failures[name] = (
                f"B-factors from {value_range} do not look like {BFACTOR_UNITS[unit]}; "
                f"declare their unit with {setting}"
            )
        elif unit == "error":
            distance[row], score[row] = values[row], compute_s_score(finite_values).sum() / values.shape[1]
        else:
            lddt[row] = values[row] / PLDDT_SCALES[unit]
            score[row] = np.nansum(lddt[row]) / values.shape[1]
    return Estimates(score, distance, lddt, failures=failures)


def _format_range(values: np.ndarray) -> str:
    return f"{values.min():.3g} to {values.max():.3g}"


def is_plausible_for_unit(values: np.ndarray, unit: str) -> bool:
    """Check whether `values` are in a plausible range for `unit`."""
    if unit == "error":
        return not is_percentage_scale(values)
    if unit == "fraction":
        return bool(values.max() <= 1)
    return bool(values.max() <= 100 and np.median(values) >= _MIN_MEDIAN_PLDDT)


def get_declared_unit(units: BfactorUnits, model: str) -> str:
    """Return the unit that is declared for the model name `model`; "none" if no pattern matches.

    >>> get_declared_unit({"Robetta*": "error", "*": "plddt"}, "Robetta_1")
    'error'
    """
    if isinstance(units, str):
        return units
    return next((unit for pattern, unit in units.items() if fnmatchcase(model, pattern)), "none")
