"""The report's data for a target without a native: each method's recommendation and its supporting data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from harness.geometry.superposition import FAST_SEARCH, superpose_models
from harness.methods.verdict import Verdict, build_verdict
from harness.protein.chemistry import CA
from harness.protein.layout import Layout
from harness.protein.ligand import Ligand
from harness.protein.matching import MatchedStructure
from harness.protein.pair_scores import PairScores, get_fold_score_name
from harness.protein.pool import Estimates
from harness.report.packing import Json, pack_int16
from harness.report.structures import compute_confidence_series, describe_structures, drop_empty_series

_MAX_PAE_CELLS, _MAX_PAE_COUNT, _MAX_MODEL_COUNT = 2_000_000, 25, 300
SELF_REPORTED_COLUMNS = ("rank", "plddt", "ptm", "iptm", "ipsae")


@dataclass(frozen=True)
class UnlabelledTarget:
    """A target's models with their estimates. Every sequence and array is in the order of `structures`."""

    layout: Layout
    structures: Mapping[str, MatchedStructure]
    bfactor_units: Sequence[str]
    self_reported: Sequence[Json]  # each model's `SELF_REPORTED_COLUMNS`
    estimates: Mapping[str, Estimates]  # by method
    pairs: PairScores | None
    load_pae: Callable[[str], np.ndarray | None]  # (L, L) in Å, by model
    ligands: Sequence[Sequence[Ligand]]


def describe_axes(names: Sequence[str], layout: Layout, length: int, residue_estimates: Mapping[str, Json]) -> Json:
    """Describe a target's models and residues, with each method's (N, L) estimates by their name."""
    return {
        "models": names,
        "length": length,
        "sequence": layout.sequence,
        "starts": layout.starts.tolist() if layout.chains else [0, length],
        "estimates": [
            {"method": method, **{name: pack_int16(values) for name, values in series.items()}}
            for method, series in residue_estimates.items()
            if series
        ],
    }


def describe_unlabelled_target(target: UnlabelledTarget) -> Json:
    """Describe everything that the view of model selection shows. Of a large pool, it has only the best models."""
    all_names, layout, pairs = list(target.structures), target.layout, target.pairs
    verdicts = {
        method: build_verdict(target.structures, layout, estimates, estimates.truth or "", pairs)
        for method, estimates in target.estimates.items()
    }
    # Each model's best rank by any method. A method without any estimate ranks none.
    ranks = [np.argsort(verdict.order) for verdict in verdicts.values() if verdict.model is not None]
    order = np.argsort(np.min(ranks or [np.arange(len(all_names))], axis=0), kind="stable")
    indices = np.sort(order[:_MAX_MODEL_COUNT])
    names = [all_names[index] for index in indices]
    structures = [target.structures[name] for name in names]
    top_trace = target.structures[all_names[order[0]]].coordinates[:, CA]
    centre, traces = np.nanmean(top_trace, axis=0), np.array([entry.coordinates[:, CA] for entry in structures])
    poses = superpose_models(top_trace, traces, FAST_SEARCH).poses
    series = compute_confidence_series(structures, [target.bfactor_units[index] for index in indices])
    residue_estimates = {
        method: {
            name: values[indices]
            for name, values in drop_empty_series({"distance": estimates.distance, "lddt": estimates.lddt}).items()
        }
        for method, estimates in target.estimates.items()
    }
    return {
        **describe_axes(names, layout, len(layout.sequence), residue_estimates),
        "poolSize": len(all_names),
        "centre": centre.tolist(),
        "structures": describe_structures(layout, structures, [target.ligands[i] for i in indices], poses, centre),
        "verdicts": [
            _describe_verdict(method, verdict, target.estimates[method], indices)
            for method, verdict in verdicts.items()
        ],
        "selfReported": [target.self_reported[index] for index in indices],
        "similarity": None if pairs is None else pack_int16(pairs.matrix(get_fold_score_name(layout), indices)),
        "pae": _describe_pae(target, [all_names[index] for index in np.sort(order[:_MAX_PAE_COUNT])]),
        "series": {name: pack_int16(values) for name, values in series.items()},
    }


def _describe_verdict(method: str, verdict: Verdict, estimates: Estimates, indices: np.ndarray) -> Json:
    """Describe a method's verdict, with its order and scores of the models at `indices`."""
    scores = {name: estimates.extras.get(name) for name in ("score_low", "score_high")}
    scores |= {"score": estimates.score, "interface_score": estimates.interface_score}
    return {
        "method": method,
        **asdict(verdict),
        "order": np.argsort(np.argsort(verdict.order)[indices]).tolist(),
        **{name: [] if values is None else values[indices].tolist() for name, values in scores.items()},
    }


def _describe_pae(target: UnlabelledTarget, names: Sequence[str]) -> list[Json]:
    """Describe the PAE of each model in `names`, subsampled so that all have at most `_MAX_PAE_CELLS` together."""
    step = math.ceil(len(target.layout.sequence) / math.sqrt(_MAX_PAE_CELLS / len(names)))
    maps = ((name, target.load_pae(name)) for name in names)
    return [{"model": name, "step": step, **pack_int16(pae[::step, ::step])} for name, pae in maps if pae is not None]
