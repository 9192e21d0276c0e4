"""Estimates the DockQ of each interface of a complex, as a distribution. See docs/methods.md."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from harness.errors import InputError
from harness.geometry.binding import find_unbound_chains
from harness.methods.base import Example, Learner, Weights
from harness.methods.features.interfaces import InterfaceTable, compute_interface_table
from harness.methods.plus.network import compute_row_means
from harness.pretrained.learning.ordinal import QUANTILE_LEVELS, compute_quantiles, fit_ordinal, predict_log_odds
from harness.pretrained.learning.refinement import compute_logit
from harness.protein.chemistry import CA
from harness.protein.interface_estimates import ACCEPTABLE_DOCKQ, DOCKQ_COLUMNS, InterfaceEstimate
from harness.protein.pool import Estimates, Pool

_THRESHOLDS = {
    "if_wrong": np.array([0.02, 0.05, 0.1]),
    "acceptable": np.array([ACCEPTABLE_DOCKQ]),
    "if_acceptable": np.array([0.35, 0.49, 0.6, 0.7, 0.8, 0.87, 0.93]),
}
"""By part of the hurdle model: whether DockQ is acceptable, and its distribution on either side of that."""
_RIDGE, _MIN_TRAINING_ROWS = 0.001, 10
_PLDDT_CAP_FACTOR = 1.5
"""Multiplies positive log-odds from pLDDT before they cap those from ipTM, so that ipTM ranks the likely interfaces."""
_SUMMARY_LEVELS = (0.5, 0.04, 0.99)
"""The median and the 95% interval. Its tails are unequal, since a confident model's DockQ has a long lower tail."""
_FULL_WEIGHT_CONTACTS, _MAX_COUNTED_CONTACTS = 20, 60
_BASE_TERMS = (("iptm", "plddt", "size"), ("iptm", "size"), ("plddt", "size"), ("size", "energy"))
_TERM_SETS = [(*base, *extra) for base, extra in product(_BASE_TERMS, [("agreement",), ()])]
"""A hurdle model is fitted for each. An interface gets the first whose inputs it has."""
_FEATURE_NAMES = (
    *("contacts", "clashes", "pair_energy", "agreement"),
    *("weaker_side_plddt", "iptm", "pair_iptm", "pae_iptm"),
)
_BASIS_NAMES = {"iptm": "ipTM", "plddt": "interface pLDDT", "energy": "contact statistics", "agreement": "agreement"}

type Columns = dict[str, np.ndarray]


@dataclass
class InterfaceQuality(Learner):
    """Cumulative logit regressions on the predictor's confidence, the geometry, and the pool's agreement."""

    weights: str = "shipped"
    single: bool = False
    confidence: bool = True
    estimates = "dockq"
    assemblies, monomers = True, False
    retry_failures = False
    fits_single_folds = True

    def __post_init__(self) -> None:
        self.needs = frozenset({"pae"} if self.single else {"pae", "duplicates"})

    def get_training_settings(self) -> object:
        return self.single

    def digest(self, example: Example) -> Columns:
        if "dockq" not in example.interface_labels:
            return {}
        table = compute_interface_table(example.pool, _FEATURE_NAMES)
        # An interface that the native lacks is wrong.
        dockq = np.nan_to_num(example.interface_labels["dockq"][table.model_indices, *table.chain_indices.T])
        is_labelled = np.isfinite(example.labels["dockq"][table.model_indices])
        weights = _weigh_interfaces(table) / max(is_labelled.sum(), 1)
        columns = _compute_terms(table, example.pool, with_confidence=True) | {"dockq": dockq, "weight": weights}
        return {name: values[is_labelled] for name, values in columns.items()}

    def fit(self, digests: Iterable[Columns]) -> Weights:
        digests, weights = [digest for digest in digests if digest], Weights()
        columns = {name: np.concatenate([digest[name] for digest in digests]) for name in next(iter(digests), ())}
        if not columns:
            return weights
        for names in [*_TERM_SETS, *((*names, "no_clashes") for names in _TERM_SETS if "iptm" not in names)]:
            terms = np.column_stack([columns[name] for name in names])
            rows = np.isfinite(terms).all(axis=1)
            if rows.sum() >= _MIN_TRAINING_ROWS:
                weights[" ".join(names)] = _fit_hurdle(terms[rows], columns["dockq"][rows], columns["weight"][rows])
        return weights

    def predict_with(self, pool: Pool, weights: Weights | None) -> Estimates:
        if not weights:
            raise InputError(f"there are no weights; fitting needs {_MIN_TRAINING_ROWS} interfaces of other targets")
        table = compute_interface_table(pool, _FEATURE_NAMES)
        quantiles, used_terms = _predict_interfaces(_compute_terms(table, pool, self.confidence), weights)
        row_values, row_weights = _summarise_quantiles(quantiles), _weigh_interfaces(table)
        starts = np.searchsorted(table.model_indices, np.arange(len(pool.names) + 1))
        interfaces, model_quantiles = np.empty(len(pool.names), object), np.zeros((len(pool.names), quantiles.shape[1]))
        for index, model in enumerate(pool.coordinates):
            rows = slice(starts[index], starts[index + 1])
            interfaces[index] = tuple(
                InterfaceEstimate(((first,), (second,)), int(count), tuple(values))
                for (first, second), count, values in zip(
                    table.chain_indices[rows].tolist(),
                    table.features["contacts"][rows],
                    row_values[rows].tolist(),
                    strict=True,
                )
            )
            # DockQ is a mean over the native's interfaces, so an unbound or absent chain adds a 0.
            missing_count = _count_missing_links(pool, model)
            model_quantiles[index] = (
                row_weights[rows] @ quantiles[rows] / (row_weights[rows].sum() + missing_count or 1)
            )
        extras = dict(zip(DOCKQ_COLUMNS, _summarise_quantiles(model_quantiles).T, strict=True))
        basis = ", ".join(title for name, title in _BASIS_NAMES.items() if name in used_terms) or "no contact"
        if any(chain.polymer != "protein" for chain in pool.layout.chains):
            basis += "; fitted on protein interfaces only"
        dockq = extras["dockq_estimate"]
        return Estimates(dockq, basis=basis, extras=extras, interface_score=dockq, interfaces=interfaces)


def _fit_hurdle(terms: np.ndarray, dockq: np.ndarray, row_weights: np.ndarray) -> Weights:
    """Fit a regression on (rows, T) `terms` for each part of `_THRESHOLDS`. A part with no rows is fitted on all."""
    is_acceptable, all_rows = dockq >= ACCEPTABLE_DOCKQ, np.ones(len(dockq), bool)
    masks = {"if_wrong": ~is_acceptable, "acceptable": all_rows, "if_acceptable": is_acceptable}
    masks = {part: mask if mask.any() else all_rows for part, mask in masks.items()}
    return {
        part: fit_ordinal(terms[mask], dockq[mask], row_weights[mask], _THRESHOLDS[part], _RIDGE)
        for part, mask in masks.items()
    }


def _compute_terms(table: InterfaceTable, pool: Pool, with_confidence: bool) -> Columns:
    """Compute the (rows,) regression terms. Each rises with quality, and is NaN where its input is missing."""
    features = table.features
    ranking_scores = pool.confidence.get("ranking_score", np.full(len(pool.names), np.nan))[table.model_indices]
    # AlphaFold-Multimer reports only its ranking score, which is 0.8 ipTM + 0.2 pTM.
    of_model, of_pair = np.where(np.isnan(features["iptm"]), ranking_scores, features["iptm"]), features["pair_iptm"]
    if len(pool.layout.chains) == 2:
        of_pair = np.where(np.isnan(of_pair), of_model, of_pair)
    # No training set has a PAE, so it enters by a fixed, monotone rule: as a second reading of the pair's ipTM.
    iptm = compute_row_means(np.column_stack([of_pair, features["pae_iptm"]]))
    # With more chains, the model's ipTM is of all interfaces together, and so the last choice.
    iptm = np.where(np.isnan(iptm), of_model, iptm)
    confidence = {"iptm": compute_logit(iptm), "plddt": compute_logit(features["weaker_side_plddt"])}
    return {name: values if with_confidence else values * np.nan for name, values in confidence.items()} | {
        "size": np.log(features["contacts"].clip(max=_MAX_COUNTED_CONTACTS)),
        "energy": -features["pair_energy"],
        "agreement": features["agreement"],
        "no_clashes": -np.log1p(20 * features["clashes"] / features["contacts"]),
    }


def _predict_interfaces(terms: Mapping[str, np.ndarray], weights: Weights) -> tuple[np.ndarray, set[str]]:
    """Predict (rows, levels) quantiles of DockQ, and return the names of the terms that were used."""
    is_pending, used_terms = np.ones(len(terms["size"]), bool), set[str]()
    quantiles = np.zeros((len(is_pending), len(QUANTILE_LEVELS)))
    for names in (names for names in _TERM_SETS if " ".join(names) in weights):
        rows = is_pending & np.isfinite([terms[name] for name in names]).all(axis=0)
        if rows.any():
            quantiles[rows] = _predict_quantiles({name: values[rows] for name, values in terms.items()}, names, weights)
            is_pending, used_terms = is_pending & ~rows, used_terms | set(names)
    return quantiles, used_terms


def _predict_quantiles(terms: Mapping[str, np.ndarray], names: tuple[str, ...], weights: Weights) -> np.ndarray:
    """Predict (rows, levels) quantiles of DockQ for interfaces that have all the terms `names`."""

    def predict_part(part: str, term_names: Sequence[str]) -> np.ndarray:
        matrix = np.column_stack([terms[name] for name in term_names])
        return predict_log_odds(weights[" ".join(term_names)][part], matrix)

    log_odds = {part: predict_part(part, names) for part in _THRESHOLDS}
    if "iptm" not in names:
        # Relaxation removes the clashes of a wrong interface too, so they can only lower an estimate.
        with_clashes = predict_part("acceptable", [*names, "no_clashes"])
        log_odds["acceptable"] = np.minimum(log_odds["acceptable"], with_clashes)
    elif "plddt" in names:
        # Well-folded chains have a high pLDDT in a wrong docking too, so it only caps the probability from ipTM.
        without_plddt, without_iptm = ([name for name in names if name != other] for other in ("plddt", "iptm"))
        cap = predict_part("acceptable", without_iptm)
        cap = np.maximum(cap, _PLDDT_CAP_FACTOR * cap)
        log_odds["acceptable"] = np.minimum(predict_part("acceptable", without_plddt), cap)
        log_odds["if_acceptable"] = np.minimum(log_odds["if_acceptable"], predict_part("if_acceptable", without_iptm))
    if_wrong, acceptable, if_acceptable = (1 / (1 + np.exp(-values)) for values in log_odds.values())
    survival = np.hstack([acceptable + (1 - acceptable) * if_wrong, acceptable, acceptable * if_acceptable])
    return compute_quantiles(survival, np.concatenate(list(_THRESHOLDS.values())))


def _summarise_quantiles(quantiles: np.ndarray) -> np.ndarray:
    """Summarise (rows, levels) quantiles as (rows, `DOCKQ_COLUMNS`)."""
    points = np.quantile(quantiles, _SUMMARY_LEVELS, axis=1, method="hazen")
    return np.column_stack([*points, (quantiles >= ACCEPTABLE_DOCKQ).mean(axis=1)])


def _weigh_interfaces(table: InterfaceTable) -> np.ndarray:
    return np.minimum(table.features["contacts"] / _FULL_WEIGHT_CONTACTS, 1)


def _count_missing_links(pool: Pool, model: np.ndarray) -> int:
    if len(pool.layout.chains) == 2:
        return 0
    is_present = np.logical_or.reduceat(np.isfinite(model[:, CA, 0]), pool.layout.starts[:-1])
    return len(find_unbound_chains(pool.layout, model)) + int(np.count_nonzero(~is_present))
