"""The optional inputs of a QA method: distances, reference models and profiles, from files or from a predictor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from harness.errors import prefix_errors
from harness.geometry.pairs import score_pairs
from harness.io.distances import read_distances, validate_distogram_length
from harness.io.files import File, MemoryFile
from harness.io.inputs import Models, load_model_entries
from harness.io.profiles import read_profile
from harness.io.structures import read_models
from harness.protein.distogram import Distogram
from harness.protein.layout import Layout
from harness.protein.pair_scores import PairScores
from harness.protein.pool import Pool, Profile
from harness.target.models import MatchedModels, match_models


class DistancePredictor(Protocol):
    """Predicts from a sequence what a target's files lack. `pretrained.caching` implements it."""

    def should_predict(self, has_distances: bool) -> bool:
        """Check whether to predict the distances of a target that has, or has no, distance file."""

    def search_alignment(self, sequence: str) -> File | None:
        """Search the sequence database for an alignment. Returns None if there is no database."""

    def predict_distances(self, sequence: str, alignment: File | None) -> MemoryFile:
        """Predict the distances, as a file in trRosetta's layout."""

    def fold_references(self, sequence: str, distogram: Distogram | None) -> np.ndarray | None:
        """Fold (R, L, 14, 3) reference models. Returns None if folding is off, or without distances."""


@dataclass(frozen=True)
class AuxiliaryFiles:
    """What a user supplies besides the models."""

    distances: File | Distogram | None = None
    msa: File | None = None
    references: Sequence[File] = ()
    profiles: Sequence[File] = ()
    reference_objects: Models | None = None  # paths, arrays or other libraries' objects

    def needs_full_layout(self, predictor: DistancePredictor | None) -> bool:
        """Check whether a file covers the target's full sequence, and so does not fit a model of other residues."""
        is_replaced = predictor and predictor.should_predict(has_distances=True)
        return bool(self.profiles or self.msa or (self.distances and not is_replaced))


class InputProvider(ABC):
    """Provides the optional parts of one target's pool: a run reads them from its store, and `assess` from files."""

    @abstractmethod
    def get_distogram(self) -> Distogram | None:
        """Return the predicted distances."""

    @abstractmethod
    def get_supplied_references(self) -> np.ndarray | None:
        """Return the user's reference models, with shape (R, L, slots, 3)."""

    @abstractmethod
    def get_folded_references(self) -> np.ndarray | None:
        """Return the reference models that are folded from the distances, with shape (R, L, 14, 3)."""

    @abstractmethod
    def get_profile(self) -> Profile:
        """Return the predicted secondary structure and burial."""

    @abstractmethod
    def get_pairs(self, pool: Pool) -> PairScores | None:
        """Return the scores of each pair of the pool's models."""

    @abstractmethod
    def get_pae(self, models: MatchedModels, name: str) -> np.ndarray | None:
        """Return the (L, L) predicted aligned error of the model `name`, in Å."""


@dataclass
class FileInputProvider(InputProvider):
    """Reads or predicts each part on first use."""

    layout: Layout
    files: AuxiliaryFiles
    predictor: DistancePredictor | None = None

    @property
    def is_predicted(self) -> bool:
        has_distances = self.files.distances is not None
        return self.layout.is_protein_monomer and bool(self.predictor and self.predictor.should_predict(has_distances))

    @cached_property
    def alignment(self) -> File | None:
        if self.files.msa or not self.predictor or not self.layout.is_protein_monomer:
            return self.files.msa
        return self.predictor.search_alignment(self.layout.sequence)

    @cached_property
    def reference_models(self) -> MatchedModels:
        files = self.files
        entries = read_models(files.references) if files.references else []
        if files.reference_objects is not None:
            entries = load_model_entries(files.reference_objects, [self.layout])
        return match_models(entries, self.layout)

    @cached_property
    def _distogram(self) -> Distogram | None:
        source = self.files.distances
        if self.predictor and self.is_predicted:
            source = self.predictor.predict_distances(self.layout.sequence, self.alignment)
        if source is None or isinstance(source, Distogram):
            with prefix_errors("distances"):
                return source and validate_distogram_length(source, self.layout.sequence)
        with prefix_errors(source.name):
            return read_distances(source, self.layout.sequence)

    @cached_property
    def _profile(self) -> Profile:
        """Of two files that predict the same property, the first is used."""
        states = buried = None
        for file in self.files.profiles:
            with prefix_errors(file.name):
                profile = read_profile(file, self.layout.sequence)
            states, buried = profile.states if states is None else states, profile.buried if buried is None else buried
        return Profile(states, buried)

    def get_distogram(self) -> Distogram | None:
        return self._distogram

    def get_supplied_references(self) -> np.ndarray | None:
        return self.reference_models.coordinates if self.reference_models.structures else None

    def get_folded_references(self) -> np.ndarray | None:
        if not self.predictor or not self.layout.is_protein_monomer:
            return None
        return self.predictor.fold_references(self.layout.sequence, self.get_distogram())

    def get_profile(self) -> Profile:
        return self._profile

    def get_pairs(self, pool: Pool) -> PairScores | None:
        return score_pairs(pool.coordinates, pool.assembly)

    def get_pae(self, models: MatchedModels, name: str) -> np.ndarray | None:
        return next(entry for entry in models.entries if entry.name == name).read_aligned_errors(
            models.structures[name].ids
        )
