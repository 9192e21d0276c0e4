"""The one composition that all models of a target are scored against, so that leaving out a chain never helps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from harness.protein.layout import Entity
from harness.protein.structure import Chain
from harness.target.reference.candidates import Candidate, CopyCounts, NativeChains

_COMPLEMENT = str.maketrans("acgtu", "tgcaa")
_MIN_DUPLEX_LENGTH = 4

type FrozenCopyCounts = frozenset[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Composition:
    """The copy counts that a target's models are scored against, with the native's candidates for them."""

    native: NativeChains
    copy_counts: CopyCounts
    candidates: Sequence[Candidate]  # if empty, each model's chain mapping selects the chains
    notes: tuple[str, ...]

    def format_counts(self) -> str:
        """Format the composition, as in `2×A + B`."""
        return format_composition(self.native, self.copy_counts)

    def get_example_chains(self) -> list[Chain]:
        """Return the chains of the most complete candidate, to show where no model has selected one."""
        sources = self.native.find_sources(self.copy_counts)
        candidates = self.candidates or [sources[0].select_entities(self.copy_counts)]
        best = max(candidates, key=lambda candidate: sum(copy.placement.mapped_count for copy in candidate.copies))
        return [copy.chain for copy in best.copies]


def format_composition(native: NativeChains, copy_counts: CopyCounts) -> str:
    """Name each molecule after the native's first chain of it, as in `2×A + B`."""
    names = {copy.entity: copy.chain.name for copy in reversed(native.copies)}
    terms = sorted((names[entity], count) for entity, count in copy_counts.items() if entity in names)
    return " + ".join(name if count == 1 else f"{count}×{name}" for name, count in terms)


def select_largest_composition(native: NativeChains, model_counts: Mapping[FrozenCopyCounts, int]) -> CopyCounts:
    """Select the models' composition of which the native supports the most residues.

    `model_counts` gives the number of models with each composition. A composition that shares no molecule with most
    models, such as that of a misplaced file, is not selected.
    """
    compositions = {key: Counter(dict(key)) for key in model_counts}

    def compute_sort_key(key: FrozenCopyCounts) -> tuple[object, ...]:
        overlapping = sum(count for other, count in model_counts.items() if compositions[key] & compositions[other])
        supported = native.find_supported_part(compositions[key])
        return overlapping, native.count_residues(supported), model_counts[key], sorted(key)

    return compositions[max(compositions, key=compute_sort_key) if len(compositions) > 1 else next(iter(compositions))]


def add_complementary_strands(native: NativeChains, copy_counts: CopyCounts) -> CopyCounts:
    """Add the other strand of each duplex in a complex: both strands are scored, or neither."""
    entities, completed = native.layout.entities, copy_counts.copy()
    strands = [index for index, entity in enumerate(entities) if entity.polymer != "protein"]
    if copy_counts.total() > 1:
        present = [strand for strand in strands if copy_counts[strand]]
        for absent in set(strands) - set(present):
            partners = [strand for strand in present if _is_complement(entities[strand], entities[absent])]
            # A strand whose partner is there already needs no other, such as one of a second duplex in the crystal.
            unpaired = [
                strand
                for strand in partners
                if not any(_is_complement(entities[strand], entities[other]) for other in present)
            ]
            completed += Counter({absent: max((copy_counts[strand] for strand in unpaired), default=0)})
    return completed


def _is_complement(first: Entity, second: Entity) -> bool:
    """Check whether more than half of the longer strand pairs with the other contiguously."""
    reverse_complement, sequence = first.sequence.translate(_COMPLEMENT)[::-1], second.sequence.replace("u", "t")
    min_length = max(_MIN_DUPLEX_LENGTH, max(len(first), len(second)) // 2 + 1)
    if min(len(first), len(second)) < min_length:
        return False
    return SequenceMatcher(None, reverse_complement, sequence, autojunk=False).find_longest_match().size >= min_length
