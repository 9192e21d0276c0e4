"""Training of the built-in predictor of secondary structure and burial."""

from collections.abc import Sequence

import numpy as np

from harness.geometry.secondary import assign_secondary_structure
from harness.geometry.surface import compute_residue_areas
from harness.pretrained.corpus import CorpusEntry
from harness.pretrained.learning.networks import fit_network
from harness.pretrained.profile.network import encode_windows
from harness.protein.chemistry import MAX_AREAS, encode_sequence
from harness.protein.pool import BURIAL_THRESHOLD
from harness.protein.structure import has_side_chains


def fit_parameters(corpus: Sequence[CorpusEntry]) -> dict[str, np.ndarray]:
    """Train both networks on labels computed from the structures. Burial uses only chains with side chains."""
    examples: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {"states": [], "buried": []}
    for structure in (entry.structure for entry in corpus):
        inputs, types = encode_windows(structure.sequence), encode_sequence(structure.sequence)
        states = assign_secondary_structure(types, structure.coordinates)
        examples["states"].append((inputs[states >= 0], np.eye(3)[states[states >= 0]]))
        if has_side_chains(structure.sequence, structure.coordinates):
            buried = compute_residue_areas(structure.coordinates) < BURIAL_THRESHOLD * MAX_AREAS[types]
            examples["buried"].append((inputs[structure.present], buried[structure.present]))
    arrays: dict[str, np.ndarray] = {}
    for output_name, pairs in examples.items():
        inputs, outputs = map(np.concatenate, zip(*pairs, strict=True))
        network = fit_network(inputs, outputs, [48 if output_name == "states" else 12], 0.1, 12, standardise=False)
        arrays |= {f"{output_name}.{name}": np.array(values, np.float16) for name, values in network.items()}
    return arrays
