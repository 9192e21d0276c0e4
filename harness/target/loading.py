"""`load_target`, which turns a target's files into models, natives and inputs for methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from harness.errors import prefix_errors
from harness.io.entries import OK, ModelEntry
from harness.io.fasta import build_sequence_layout, read_composition
from harness.io.files import File
from harness.io.inputs import Models
from harness.io.natives import Native
from harness.io.sdf import add_sdf_siblings
from harness.io.structures import read_models
from harness.protein.confidence import BfactorUnits
from harness.protein.distogram import Distogram
from harness.protein.inference import infer_layout
from harness.protein.layout import Layout
from harness.protein.placement import MatchRules
from harness.target.files import TargetFiles
from harness.target.inputs import AuxiliaryFiles, DistancePredictor, FileInputProvider
from harness.target.models import MatchedModels, match_models
from harness.target.natives import Natives
from harness.target.pools import TargetInputs
from harness.target.reference.options import ScoringOptions
from harness.target.reference.pairing import PairedModel
from harness.target.reference.selector import Model


@dataclass(frozen=True)
class TargetSettings:
    """The settings that decide how a target's files are read."""

    scoring: ScoringOptions = field(default_factory=ScoringOptions)
    bfactor: BfactorUnits = "auto"
    predictor: DistancePredictor | None = None


@dataclass(frozen=True)
class ParsedInputs:
    """Inputs that the Python interface has parsed already, since they may be arrays or other libraries' objects."""

    models: Sequence[ModelEntry] = ()
    natives: Sequence[Native] = ()
    sequence: Sequence[str] | Layout | None = None  # the letters of each chain, or their layout
    distances: File | Distogram | None = None
    references: Models | None = None  # parsed once the layout is known, which an array needs


@dataclass(frozen=True)
class ModelFiles:
    """A target's model files, parsed on first use."""

    sources: Sequence[File] = ()
    outputs: Sequence[tuple[str, Sequence[File]]] = ()  # further models: each predictor with its files
    parsed: Sequence[ModelEntry] = ()  # further models that need no parsing, such as arrays
    confidence: Mapping[str, float] = field(default_factory=dict)  # `TargetFiles.confidence`

    @property
    def files(self) -> list[File]:
        return [*self.sources, *(file for _, files in self.outputs for file in files)]

    @cached_property
    def entries(self) -> list[ModelEntry]:
        entries = [*self.parsed, *(read_models(self.sources, with_confidence=True) if self.sources else ())]
        for predictor, output_files in self.outputs:
            for entry in read_models(output_files, with_confidence=True):
                entries.append(replace(entry, name=f"{predictor}/{entry.name.removeprefix(f'{predictor}/')}"))
        if self.confidence and len(entries) > 1:
            return [entry.with_note("the table's confidence is not used, as it is of one model") for entry in entries]
        if self.confidence:
            return [
                replace(entry, self_reported_scores={**self.confidence, **entry.self_reported_scores})
                for entry in entries
            ]
        return entries


@dataclass(frozen=True)
class Target:
    """One target. Each file is parsed on first use, and once."""

    name: str
    model_source: ModelFiles | MatchedModels  # the latter if they come from the store
    sequence: File | Sequence[str] | Layout | None
    natives: Natives
    auxiliary: AuxiliaryFiles = field(default_factory=AuxiliaryFiles)
    settings: TargetSettings = field(default_factory=TargetSettings)

    @cached_property
    def declared_layout(self) -> Layout | None:
        """The layout that the sequence file declares; None without one."""
        if isinstance(self.model_source, MatchedModels):
            return None if self.model_source.is_inferred else self.model_source.layout
        if self.sequence is None or isinstance(self.sequence, Layout):
            return self.sequence
        if isinstance(self.sequence, Sequence):
            sequences = self.sequence
        else:
            with prefix_errors(self.sequence.name):
                sequences = read_composition(self.sequence)
        return build_sequence_layout(
            sequences, (chain for entry in self.model_source.entries for chain in entry.chains)
        )

    @cached_property
    def models(self) -> MatchedModels:
        """The models along the declared layout, or else along one that is inferred from them."""
        if isinstance(self.model_source, MatchedModels):
            return self.model_source
        layout, entries, rules = self.declared_layout, self.model_source.entries, self.settings.scoring.rules
        if layout:
            return match_models(entries, layout, rules)
        if arrays := [entry.chains for entry in entries if entry.chains and not entry.file]:
            # Coordinate arrays have no sequence, so only their row numbers can be matched.
            length = max(chains[0].numbers[-1] for chains in arrays)
            return match_models(entries, Layout.from_sequences(["X" * length]), MatchRules("number"))
        return match_models(entries, self._infer_scored_layout(entries), rules, is_inferred=True)

    @cached_property
    def inputs(self) -> TargetInputs:
        """What a method may read of this target."""
        provider = FileInputProvider(self.models.layout, self.auxiliary, self.settings.predictor)
        rules = self.settings.scoring.rules
        return TargetInputs(self.name, self.models, provider, self.settings.bfactor, rules, file_provider=provider)

    def pair_models(self) -> tuple[list[dict[str, PairedModel]], dict[str, str]]:
        """Pair each model with its reference. Returns the models of each usable native, and why any other has none."""
        source = self.model_source
        models: dict[str, Model] = {entry.name: entry.chains for entry in source.entries if entry.chains}
        if isinstance(source, MatchedModels) and not source.is_inferred:
            models = dict(source.structures)
        pairings, failures = self.natives.pair_models(models, self.declared_layout)
        for entry, paired in product((entry for entry in source.entries if entry.ligands), pairings):
            if entry.name in paired:
                paired[entry.name] = replace(paired[entry.name], ligands=entry.ligands)
        return pairings, failures

    def _infer_scored_layout(self, entries: Sequence[ModelEntry]) -> Layout | None:
        """Where the models differ in their chains, infer the layout from those with the composition that is scored."""
        models = [entry.chains for entry in entries if entry.status == OK]
        if len({len(chains) for chains in models}) < 2:
            return None
        candidates = [selector.find_complete_models(models) for _, selector in self.natives.list_selectors(None)]
        complete = max(candidates, key=lambda selected: min(map(len, selected), default=0), default=None)
        return infer_layout(complete, self.settings.scoring.rules) if complete else None


def load_target(files: TargetFiles, settings: TargetSettings, parsed: ParsedInputs | None = None) -> Target:
    """Load a target for `compute_metrics` and `build_pool`. `parsed` holds any inputs that are not files."""
    parsed = parsed or ParsedInputs()
    outputs = tuple((predictor, add_sdf_siblings(output_files)) for predictor, output_files in files.outputs)
    return Target(
        files.name,
        ModelFiles(add_sdf_siblings(files.models), outputs, parsed.models, files.confidence),
        files.sequence or parsed.sequence,
        Natives([*add_sdf_siblings(files.natives), *parsed.natives], settings.scoring, files.domain, files.is_domain),
        AuxiliaryFiles(
            files.distances or parsed.distances, files.msa, files.references, files.profiles, parsed.references
        ),
        settings,
    )
