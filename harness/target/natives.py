"""A target's natives, cropped to its domain, and the selection among several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.errors import InputError
from harness.io.files import File
from harness.io.natives import Native, read_native
from harness.io.sdf import assign_sdf_files, is_sdf
from harness.protein.layout import Layout
from harness.protein.matching import MatchedStructure, match_to_layout
from harness.protein.placement import MatchRules
from harness.protein.structure import Chain
from harness.target.files import Ranges
from harness.target.reference.best_fit import compute_fit
from harness.target.reference.options import ScoringOptions
from harness.target.reference.pairing import PairedModel
from harness.target.reference.selector import Model, ReferenceSelector

_MAX_LOOP_LENGTH = 50
"""A longer gap in a domain's native is treated as another domain that is inserted in it."""


@dataclass(frozen=True)
class Natives:
    """A target's natives, parsed on first use. A `Native` stands for a file that is parsed already."""

    sources: Sequence[File | Native]
    options: ScoringOptions
    domain: Ranges = ()
    is_domain: bool = False  # without ranges, a domain has the extent of its native

    @cached_property
    def _parsed_natives(self) -> dict[str, Native | InputError]:
        natives: dict[str, Native | InputError] = {}
        files = [source for source in self.sources if not isinstance(source, Native)]
        structure_files = [file for file in files if not is_sdf(file.name)]
        sdf_files = [file for file in files if is_sdf(file.name)]
        assignments = assign_sdf_files((file.name for file in structure_files), sdf_files)
        for file in structure_files:
            try:
                ligand_files = [sdf_file for sdf_file, owners, _ in assignments if file.name in owners]
                natives[file.name] = read_native(file).with_sdf_ligands(ligand_files)
            except InputError as error:
                natives[file.name] = error
        for file in (sdf_file for sdf_file, owners, _ in assignments if not owners):
            natives[file.name] = InputError("no structure file belongs to this SDF file")
        for source in self.sources:
            if isinstance(source, Native):
                natives[""] = source
        return natives

    @cached_property
    def _selectors(self) -> dict[Layout | None, dict[str, ReferenceSelector | InputError]]:
        return {}

    @cached_property
    def _match_cache(self) -> dict[tuple[ReferenceSelector, Layout], MatchedStructure | None]:
        return {}

    def prepare_selectors(self, declared_layout: Layout | None) -> dict[str, ReferenceSelector | InputError]:
        """Prepare each native for scoring, by file name. The value is the error for one that cannot be used."""
        if (selectors := self._selectors.get(declared_layout)) is None:
            selectors = {
                name: self._build_selector(native, declared_layout) for name, native in self._parsed_natives.items()
            }
            self._selectors[declared_layout] = selectors
        return selectors

    def list_selectors(self, declared_layout: Layout | None) -> list[tuple[str, ReferenceSelector]]:
        """List the usable natives with their file names, in the order of the result of `pair_models`."""
        selectors = self.prepare_selectors(declared_layout)
        return [(name, selector) for name, selector in selectors.items() if not isinstance(selector, InputError)]

    def pair_models(
        self, models: Mapping[str, Model], declared_layout: Layout | None
    ) -> tuple[list[dict[str, PairedModel]], dict[str, str]]:
        """Pair each model with the native that it fits best, of those that support the most chains of the composition.

        Returns the models of each usable native, and why each other model cannot be paired with any.
        """
        selectors = [selector for _, selector in self.list_selectors(declared_layout)]
        compositions = [selector.select_composition(models.values()) for selector in selectors]
        max_chain_count = max((composition.copy_counts.total() for composition in compositions), default=0)
        pairings: list[dict[str, PairedModel]] = []
        failures: dict[str, str] = {}
        for selector, composition in zip(selectors, compositions, strict=True):
            is_complete = composition.copy_counts.total() == max_chain_count
            paired, errors = selector.pair_all(models if is_complete else {}, composition)
            pairings.append(paired)
            failures = errors | failures
        if len(pairings) > 1:
            for name in models:
                alternatives = [paired for paired in pairings if name in paired]
                for paired in sorted(alternatives, key=lambda paired: compute_fit(paired[name]), reverse=True)[1:]:
                    del paired[name]
        return pairings, {name: error for name, error in failures.items() if not any(name in p for p in pairings)}

    def match_layout(self, selector: ReferenceSelector, layout: Layout) -> MatchedStructure | None:
        """Match a native to the target's layout, for display. Returns None if the layout is another protein's."""
        if (selector, layout) not in self._match_cache:
            chains = selector.select_example_chains(layout)
            self._match_cache[selector, layout] = match_native_chains(layout, chains, self.options.rules)
        return self._match_cache[selector, layout]

    def find_domain(self, native: MatchedStructure, has_sequence: bool) -> Ranges:
        """Find the ranges along the target that are assessed, given a native along it. Empty for a whole target."""
        if (self.domain and has_sequence) or not (self.domain or self.is_domain):
            return self.domain
        numbers = np.flatnonzero(native.present) + 1
        segments = np.split(numbers, np.flatnonzero(np.diff(numbers) > _MAX_LOOP_LENGTH) + 1)
        return tuple((int(segment[0]), int(segment[-1])) for segment in segments)

    def _build_selector(self, native: Native | InputError, layout: Layout | None) -> ReferenceSelector | InputError:
        if isinstance(native, InputError):
            return native
        try:
            if self.domain:
                native = Native(self._crop_to_domain(native, layout), native.notes, ligands=native.ligands)
            return ReferenceSelector(native, layout, self.options)
        except InputError as error:
            return error

    def _crop_to_domain(self, native: Native, layout: Layout | None) -> list[Chain]:
        """Crop to `domain`, whose ranges are positions in `layout` or, without one, the native's residue numbers."""
        matched = match_to_layout(layout, native.chains, self.options.rules) if layout else None
        chains = []
        for chain in native.chains:
            numbers = matched.find_residue_indices(chain.ids) + 1 if matched else chain.numbers
            is_inside = np.any([(first <= numbers) & (numbers <= last) for first, last in self.domain], axis=0)
            if is_inside.any():
                chains.append(replace(chain, numbers=numbers, file_numbers=chain.numbers).select_residues(is_inside))
        if not chains:
            raise InputError("it has no residue of the domain")
        return chains


def match_native_chains(layout: Layout, chains: Sequence[Chain], rules: MatchRules) -> MatchedStructure | None:
    """Match a native's chains to the target's layout. Returns None if the layout is another protein's."""
    try:
        return match_to_layout(layout, sorted(chains, key=lambda chain: chain.ids[0]), rules)
    except InputError:
        return None
