"""PRRGNVis's difference and stability levels. A model and its native are both evaluated on the native's residues."""

from dataclasses import dataclass

import numpy as np

from harness.geometry.stability import compute_stability
from harness.geometry.superposition import FAST_SEARCH, superpose_models
from harness.geometry.torsions import TORSIONS
from harness.metrics.base import MODEL, RESIDUE
from harness.metrics.labels import Columns, Labels
from harness.protein.chemistry import CA, PROTEIN_SLOT_COUNT, UNKNOWN, is_nucleotide

_MIRROR_MARGIN = 0.02
"""The minimum TM-score gain of the mirror image, so that search noise does not set the flag."""
_DEVIATION_CUTOFF, _MIN_SEGMENT_LENGTH, _MAX_SEGMENTS = 3.8, 3, 3


@dataclass(frozen=True)
class Differences:
    """Backbone checks, torsions and per-residue classes of N models and their native."""

    native_checks: Columns  # each (1,)
    checks: Columns  # each (N,)
    angles: Columns  # degrees along the reference: (N, L) of the models, (L,) of the native
    codes: Columns  # the same for Ramachandran regions and secondary structure; -1 where undefined


def compute_differences(labels: Labels) -> Differences:
    """Compare the backbone geometry of a batch of models with that of their native."""
    batch, reference = labels.batch, labels.batch.reference
    mask = reference.present & ~is_nucleotide(reference.types)
    structures = np.concatenate(
        [reference.coordinates[None, :, :PROTEIN_SLOT_COUNT], batch.by_contacts.coordinates[:, :, :PROTEIN_SLOT_COUNT]]
    )
    structures[:, ~mask] = np.nan
    # Without a sequence file, the two sides of a gap in the native are neighbours along the reference.
    segment_ids = np.cumsum(np.concatenate([np.append(True, entity.breaks) for entity in reference.layout.chains]))
    geometry = compute_stability(np.minimum(reference.types, UNKNOWN), structures, segment_ids)

    mirrored_traces = -batch.by_superposition.coordinates[:, :, CA]
    mirror_tm_score = superpose_models(reference.trace, mirrored_traces, FAST_SEARCH, reference.is_nucleic).tm_score
    checks = {name: values[1:] for name, values in geometry.checks.items()} | {
        "mirrored": mirror_tm_score > labels.values[MODEL]["tm_score"] + _MIRROR_MARGIN,
        "mirror_tm_score": mirror_tm_score,
        "largest_distance": np.fmax.reduce(labels.values[RESIDUE]["distance"], axis=1),
    }
    degrees, angles = np.degrees(geometry.torsions).astype(np.float32), dict[str, np.ndarray]()
    for axis, name in enumerate(TORSIONS):
        native_angles, model_angles = degrees[0, :, axis], degrees[1:, :, axis]
        angles |= {
            name: model_angles,
            f"native_{name}": native_angles,
            f"delta_{name}": (model_angles - native_angles + 180) % 360 - 180,
        }
    codes = {"region": geometry.regions[1:], "native_region": geometry.regions[0]}
    codes |= {"secondary": geometry.states[1:], "native_secondary": geometry.states[0]}
    return Differences({name: values[:1] for name, values in geometry.checks.items()}, checks, angles, codes)


def find_deviating_segments(distances: np.ndarray) -> list[tuple[int, int, float, float]]:
    """Find the three segments beyond 3.8 Å with the largest summed deviation: (first, last residue, mean, max in Å).

    >>> find_deviating_segments(np.array([9, 9, 0, 4, 5, 6, 0]))
    [(4, 6, 5.0, 6.0)]
    """
    is_deviating = np.concatenate([[False], distances > _DEVIATION_CUTOFF, [False]])
    bounds = np.flatnonzero(is_deviating[1:] != is_deviating[:-1]).reshape(-1, 2).tolist()
    runs = [(start, distances[start:stop].tolist()) for start, stop in bounds if stop - start >= _MIN_SEGMENT_LENGTH]
    runs.sort(key=lambda run: -sum(run[1]))
    return [(start + 1, start + len(run), sum(run) / len(run), float(max(run))) for start, run in runs[:_MAX_SEGMENTS]]
