"""Caching of alignments, predicted distances and folded models, which take from seconds to hours to compute."""

import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.errors import prefix_errors
from harness.io.distances import write_npz
from harness.io.files import File, MemoryFile
from harness.io.msa import read_msa
from harness.pretrained.alignments import list_database_files, run_hhblits
from harness.pretrained.distances import Distances
from harness.progress import log
from harness.protein.distogram import Distogram
from harness.resources import get_cache_directory
from harness.store.cache import Store
from harness.store.code import compute_code_version
from harness.store.keys import compute_cache_key, compute_class_version, compute_settings_key

_SCHEDULING_SETTINGS = ("fold", "references", "replace_given", "database", "targets", "device", "mirror", "checksums")
"""Settings that decide when and where to predict, and do not affect the prediction."""
_prediction_lock = threading.Lock()
"""Only one network runs at a time, since each takes all cores and gigabytes of memory."""


@dataclass(frozen=True)
class CachedPredictor:
    """The `DistancePredictor` of a `distances` setting."""

    settings: Distances
    key: str

    @classmethod
    def from_settings(cls, settings: Distances) -> CachedPredictor:
        """Wrap `settings`. The key is computed before the predictor has loaded anything."""
        values = {name: value for name, value in vars(settings).items() if name not in _SCHEDULING_SETTINGS}
        return cls(
            settings,
            compute_cache_key(
                compute_class_version(type(settings)), compute_settings_key(values), settings.get_cache_dependencies()
            ),
        )

    def get_cache_key(self) -> object:
        """Return what `predict_distances` depends on, besides its arguments."""
        return self.key

    def should_predict(self, has_distances: bool) -> bool:
        """Check whether to predict the distances of a target that has, or has no, distance file."""
        return self.settings.can_predict and (self.settings.replace_given or not has_distances)

    def search_alignment(self, sequence: str) -> File | None:
        """Search the database with HHblits. Returns None if there is no database."""
        if not (database := self.settings.database):
            return None
        # A database is tens of gigabytes: hash its file names, sizes and modification times instead.
        listing = [(path.name, path.stat().st_size, path.stat().st_mtime) for path in list_database_files(database)]
        key = compute_cache_key(sequence, listing, compute_code_version(run_hhblits.__module__))
        with _prediction_lock:
            content = _get_or_compute("alignments", key, partial(run_hhblits, sequence, database))
        return MemoryFile("hhblits.a3m", content)

    def predict_distances(self, sequence: str, alignment: File | None) -> MemoryFile:
        """Predict the distances, as a file in trRosetta's layout."""
        msa = alignment if self.settings.needs_msa else None

        def predict_npz() -> bytes:
            with prefix_errors(msa and msa.name):
                rows = read_msa(msa, sequence) if msa else None
            with _prediction_lock:
                log.info(f"predicting distances for {len(sequence)} residues with {self.settings.name}")
                return write_npz(self.settings.predict(sequence, rows))

        key = compute_cache_key(sequence, self.key, msa and msa.compute_checksum())
        return MemoryFile("distances.npz", _get_or_compute("distances", key, predict_npz))

    def fold_references(self, sequence: str, distogram: Distogram | None) -> np.ndarray | None:
        """Fold (R, L, 14, 3) reference models. Returns None if folding is off, or without distances."""
        return fold_models_cached(sequence, distogram, self.settings.references) if self.settings.fold else None


def fold_models_cached(sequence: str, distogram: Distogram | None, count: int) -> np.ndarray | None:
    """Fold `count` models from the distances. Returns None if there are only contacts, or nothing."""
    if distogram is None or not distogram.has_distances:
        return None

    def fold_to_npy() -> bytes:
        from harness.pretrained.folding import minimization

        content = io.BytesIO()
        np.save(content, minimization.fold_models(sequence, distogram, count))
        return content.getvalue()

    version = compute_code_version("harness.pretrained.folding.minimization")
    key = compute_cache_key(sequence, distogram.probabilities, distogram.edges.tolist(), count, version)
    return np.load(io.BytesIO(_get_or_compute("references", key, fold_to_npy)), allow_pickle=False)


def _get_or_compute(kind: str, key: str, compute: Callable[[], bytes]) -> bytes:
    return Store(get_cache_directory() / "predictions").get_or_compute_bytes(kind, key, compute)
