"""The targets of a unit, as decoded from the store after ingest. Each table is decoded on first use, and once."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from harness.io.names import to_name_list
from harness.methods.base import Method
from harness.pipeline.steps.results import UnitResults
from harness.pretrained.caching import CachedPredictor
from harness.pretrained.distances import Distances
from harness.protein.confidence import SELF_REPORTED_SCORES
from harness.protein.distogram import Distogram
from harness.protein.layout import Layout
from harness.protein.pair_scores import PairScores
from harness.protein.pool import Pool, Profile
from harness.store import decoding
from harness.store.cache import StoredStep, read_table
from harness.store.keys import compute_cache_key, compute_settings_key
from harness.store.rows import group_rows
from harness.target.files import TargetFiles
from harness.target.inputs import AuxiliaryFiles, FileInputProvider, InputProvider
from harness.target.loading import TargetSettings
from harness.target.models import MatchedModels
from harness.target.pools import TargetInputs

MODEL_CHAINS = "model chains"
"""The need of a step that reads each model's chains as they were parsed, and not only as matched to the target."""
MODEL_LIGANDS = "model ligands"
_TABLES_BY_NEED = {
    "pairs": ("pairs", "pair_slots"),
    "pairs if few": ("pairs", "pair_slots"),
    "duplicates": (),
    "distogram": ("distograms",),
    "references": ("reference_models",),
    "references if alone": ("reference_models",),
    "given references": ("reference_models",),
    "profile": ("profiles",),
    "pae": ("aligned_errors",),
    "confidence": ("pair_confidence",),
    MODEL_LIGANDS: ("ligands",),
    MODEL_CHAINS: ("model_chains", "model_sequences", "extra_atoms"),
}


def select_predictor(predictor: CachedPredictor, target: str) -> CachedPredictor:
    """Return `predictor`, or one that predicts nothing for a target outside `distances.targets`."""
    settings = predictor.settings
    if settings.targets is None or any(fnmatchcase(target, pattern) for pattern in to_name_list(settings.targets)):
        return predictor
    return CachedPredictor.from_settings(Distances(fold=settings.fold, references=settings.references))


class StoredUnit:
    """Decodes a unit's stored tables. `files` has the auxiliary files, if the unit is one target."""

    def __init__(
        self, results: UnitResults, files: TargetFiles | None, settings: TargetSettings, predictor: CachedPredictor
    ) -> None:
        self.results, self.files, self.settings = results, files or TargetFiles(""), settings
        self.predictor = select_predictor(predictor, results.name)
        self.auxiliary = AuxiliaryFiles(
            self.files.distances, self.files.msa, self.files.references, self.files.profiles
        )

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        return decoding.read_layouts(self.results.get_steps("ingest"))

    @cached_property
    def models(self) -> dict[str, MatchedModels]:
        ingest_steps = self.results.get_steps("ingest")
        return decoding.read_matched_models(ingest_steps, self.layouts) or decoding.read_feature_models(ingest_steps)

    @cached_property
    def targets(self) -> list[TargetInputs]:
        domains, settings = decoding.read_domain_indices(self.results.get_steps("ingest")), self.settings
        tables = _OptionalTables(self.results, self.layouts)
        return [
            TargetInputs(
                name,
                models,
                _StoredInputProvider(tables, name),
                settings.bfactor,
                settings.scoring.rules,
                domains.get(name),
                FileInputProvider(models.layout, self.auxiliary, self.predictor),
            )
            for name, models in self.models.items()
        ]

    @cached_property
    def confidence_key(self) -> str:
        """A hash of the columns of `models` that steps read. It excludes `file`, so that files can be moved."""
        columns = self.results.read_rows("models", ["chain", "bfactor_sign", "rank", *SELF_REPORTED_SCORES])
        return compute_cache_key(columns.to_pydict(), self.settings.bfactor)

    def select_method_inputs(self, method: Method) -> StoredPools:
        """Select everything that `method` can read: its optional parts, its features and the models' confidence."""
        if not self.results.has_rows("structures"):
            steps = [step for step in self.results.get_steps("ingest") if "features" in step.checksums]
        else:
            steps = [self.results.steps["features", compute_settings_key(group)] for group in method.feature_groups]
        features = [step.select_tables(["features", "residue_features"]) for step in steps]
        pools = StoredPools(self, {*method.needs, "confidence"}, features)
        if not (method.single and self.results.has_rows("model_chains")):
            return pools
        # If a model is assessed on its own residues, its features and distances are recomputed from the files.
        settings = self.predictor.settings
        predictor_inputs = (
            self.predictor,
            settings.fold,
            settings.references,
            self.auxiliary.needs_full_layout(self.predictor),
        )
        recompute_inputs = (
            predictor_inputs,
            self.files.references,
            list(map(compute_settings_key, method.feature_groups)),
        )
        return replace(
            pools, needs={*pools.needs, MODEL_CHAINS}, extra_key_parts=(self.settings.scoring.rules, recompute_inputs)
        )


@dataclass(frozen=True)
class StoredPools:
    """The input of a step that builds pools. Its cache key covers the tables behind `needs`."""

    unit: StoredUnit
    needs: Collection[str] = ()
    feature_tables: Sequence[StoredStep] = ()
    extra_key_parts: object = None

    def get_cache_key(self) -> object:
        """Return everything that pools with these optional parts are built from."""
        names = {table for need in self.needs for table in _TABLES_BY_NEED[need]}
        tables = self.unit.results.select_tables("chains", "structures", "domains", *names)
        confidence = self.unit.confidence_key if "confidence" in self.needs else None
        return tables, confidence, self.feature_tables, self.extra_key_parts

    def iterate_with_features(self) -> Iterator[tuple[TargetInputs, dict[str, np.ndarray]]]:
        """Yield each target's inputs with its stored features."""
        per_model = dict(group_rows(read_table("features", self.feature_tables)))
        per_residue = dict(group_rows(read_table("residue_features", self.feature_tables)))
        for inputs in self.unit.targets:
            names = list(inputs.models.structures)
            yield inputs, decoding.decode_features(names, per_model.get(inputs.name), per_residue.get(inputs.name))


@dataclass(frozen=True)
class _OptionalTables:
    """Apart from `StoredUnit`, since a reference cycle would keep each unit's coordinates until the next collection."""

    results: UnitResults
    layouts: dict[str, Layout]

    @cached_property
    def pairs(self) -> dict[str, PairScores]:
        return decoding.read_pair_scores(self.results.get_steps("features"), self.layouts)

    @cached_property
    def distograms(self) -> dict[str, Distogram]:
        return decoding.read_distograms(self.results.get_steps("distances"))

    @cached_property
    def references(self) -> dict[tuple[str, str], np.ndarray]:
        return decoding.read_reference_models(self.results.get_steps("distances"), self.layouts)

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        return decoding.read_profiles(self.results.get_steps("distances"))

    @cached_property
    def aligned_errors(self) -> dict[tuple[str, str], np.ndarray]:
        return decoding.read_aligned_errors(self.results.get_steps("distances"))


@dataclass(frozen=True)
class _StoredInputProvider(InputProvider):
    tables: _OptionalTables
    target: str

    def get_distogram(self) -> Distogram | None:
        return self.tables.distograms.get(self.target)

    def get_supplied_references(self) -> np.ndarray | None:
        return self.tables.references.get((self.target, "given"))

    def get_folded_references(self) -> np.ndarray | None:
        return self.tables.references.get((self.target, "folded"))

    def get_profile(self) -> Profile:
        return self.tables.profiles.get(self.target, Profile())

    def get_pairs(self, pool: Pool) -> PairScores | None:
        return self.tables.pairs.get(self.target)

    def get_pae(self, models: MatchedModels, name: str) -> np.ndarray | None:
        encoded_pae = self.tables.aligned_errors.get((self.target, name))
        return None if encoded_pae is None else decoding.decode_aligned_errors(encoded_pae)
