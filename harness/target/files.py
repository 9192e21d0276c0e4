"""The files of one target, as a source lists them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.io.files import File

Ranges = tuple[tuple[int, int], ...]
"""The first and last residue of each segment."""
MODEL_NUMBER = r"_(TS|AL)?\d+$"


@dataclass(frozen=True)
class BfactorEstimate:
    """A method's estimates for one model, in the B-factor column of a copy of it."""

    method: str
    model: str
    file: File
    unit: str
    setting: str  # where a user declares the unit


@dataclass(frozen=True)
class TargetFiles:
    """One target's files. Only the models are required."""

    name: str
    models: tuple[File, ...] = ()
    outputs: tuple[tuple[str, tuple[File, ...]], ...] = ()  # more models: each predictor with its files
    native: File | None = None
    # Other conformations or biological units, of which a model is scored against its best fit; and natives' SDF files.
    other_natives: tuple[File, ...] = ()
    sequence: File | None = None
    distances: File | None = None
    msa: File | None = None
    references: tuple[File, ...] = ()
    profiles: tuple[File, ...] = ()
    submissions: tuple[tuple[str, File], ...] = ()  # method, CASP QA file
    estimates: tuple[BfactorEstimate, ...] = ()
    official: File | None = None  # a CASP result table, to label with in place of computed scores
    has_label_table: bool = False  # its labels are in the data set's score tables, so it needs no native
    groups: Mapping[str, str] = field(default_factory=dict)  # CASP's group numbers, with their names
    named_models: tuple[File, ...] = ()  # anonymous models again, under the names that the result table has
    model_number: str = MODEL_NUMBER  # the pattern that follows the predictor's name in a model's name
    domain: Ranges = ()  # the part of the sequence that is labelled and assessed; all if empty
    is_domain: bool = False  # without ranges, a domain has the extent of its native
    has_other_domains: bool = False  # if so, a submission's global score does not apply to this domain
    category: str | None = None
    family: str | None = None  # related targets share one
    confidence: Mapping[str, float] = field(default_factory=dict)  # scores from a table, for a target of one model
    split: str | None = None  # which of several directories it is from
    counts_unpredicted: bool = False  # without models, it counts as a missing prediction of every predictor
    skipped: str = ""  # why the target cannot be used

    @property
    def natives(self) -> list[File]:
        return [self.native, *self.other_natives] if self.native else []
