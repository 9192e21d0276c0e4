"""Model files matched to one layout and stacked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.errors import InputError
from harness.io.entries import OK, ModelEntry
from harness.io.fasta import build_sequence_layout
from harness.protein.inference import infer_layout
from harness.protein.layout import Layout
from harness.protein.matching import MatchedStructure, match_to_layout
from harness.protein.placement import BY_SEQUENCE, MatchRules


@dataclass(frozen=True)
class MatchedModels:
    """All model entries in input order, and the successfully matched structures sorted by name."""

    layout: Layout
    entries: list[ModelEntry]  # with the outcome of matching in their status and notes
    structures: dict[str, MatchedStructure]
    is_inferred: bool = False  # the layout comes from the models, for lack of a sequence file

    @property
    def sequence(self) -> str:
        return self.layout.sequence

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(N, L, slots, 3) in Å. The structures become views of it, so that a large pool is in memory once."""
        stack = np.empty((len(self.structures), len(self.sequence), self.layout.slot_count, 3), np.float32)
        for row, (name, structure) in zip(stack, self.structures.items(), strict=True):
            row[:] = structure.coordinates
            self.structures[name] = replace(structure, coordinates=row)
        return stack

    @cached_property
    def bfactors(self) -> np.ndarray:
        stacked = [structure.bfactors for structure in self.structures.values()]
        return np.array(stacked, np.float32).reshape(len(stacked), len(self.sequence))

    def get_site_values(
        self, values: np.ndarray | None, names: Sequence[str] | None = None
    ) -> dict[str, dict[str, float]]:
        """Map the finite (N, L) `values` by model, and by each residue's name in that model's file."""
        if values is None:
            return {}
        site_values = {}
        for name, row in zip(names or self.structures, values, strict=True):
            if name in self.structures and len(residues := np.flatnonzero(np.isfinite(row))):
                sites = self.structures[name].format_residue_labels(self.layout, residues)
                site_values[name] = dict(zip(sites, row[residues].tolist(), strict=True))
        return site_values


def match_models(
    entries: Sequence[ModelEntry],
    target: Layout | Sequence[str] | None,
    rules: MatchRules = BY_SEQUENCE,
    is_inferred: bool = False,
) -> MatchedModels:
    """Match `entries` to `target`, which is a layout or the sequences of its chains.

    If `target` is None the layout is inferred, and it is empty if no model is readable.
    """
    model_chains = [entry.chains for entry in entries if entry.status == OK]
    if target is None:
        layout = infer_layout(model_chains, rules) if model_chains else Layout((), ())
    else:
        layout = (
            target
            if isinstance(target, Layout)
            else build_sequence_layout(target, (chain for chains in model_chains for chain in chains))
        )
    matched_entries, structures = [], {}
    for entry in entries:
        try:
            if entry.status == OK:
                structures[entry.name] = match_to_layout(layout, entry.chains, rules)
                entry = replace(entry, notes=entry.notes + structures[entry.name].notes)
        except InputError as error:
            entry = replace(entry, status=str(error))
        matched_entries.append(entry)
    return MatchedModels(layout, matched_entries, dict(sorted(structures.items())), is_inferred or target is None)
