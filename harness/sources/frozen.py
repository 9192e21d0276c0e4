"""A benchmark that `harness freeze` packed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.io.frozen import extract_frozen_tables, read_manifest
from harness.sources.base import FrozenPart, Unit, require_dataset_path
from harness.sources.tables import SourceWithPredictions


@dataclass(kw_only=True)
class Frozen(SourceWithPredictions):
    """The targets and tables of the frozen benchmark file at `path`."""

    path: str | None = None

    def __post_init__(self) -> None:
        if self.path:
            manifest = read_manifest(self.file)
            self.bfactor = manifest.bfactor
            self.note = f"{self.note} {manifest.note} Frozen benchmark {manifest.checksum[:12]}.".strip()
        super().__post_init__()

    @property
    def file(self) -> Path:
        return require_dataset_path(self.path, "a file from `harness freeze`")

    @property
    def provides_labels(self) -> bool:
        return True

    def iter_units(self) -> Iterator[Unit]:
        manifest = read_manifest(self.file)
        files = extract_frozen_tables(self.file, manifest)
        requested_targets = (
            None if self.requested_targets is None else tuple(self.select_targets(_read_target_names(files["models"])))
        )
        for index, (first, last) in enumerate(manifest.parts):
            yield FrozenPart(f"{first} to {last}", manifest.checksum, files, first, last, index == 0, requested_targets)
        if self.predictions:
            yield self.collect_predictions()


def _read_target_names(models_path: Path) -> list[str]:
    import pyarrow.parquet as pq

    return list(pq.read_table(models_path, columns=["target"])["target"].unique().to_pylist())
