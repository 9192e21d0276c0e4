"""ProteinNet, streamed from a file, a directory or a published archive, with predictions for its records."""

import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from harness.errors import InputError, check_choice, prefix_errors
from harness.io import proteinnet
from harness.io.files import (
    ARCHIVE_SUFFIX,
    DiskFile,
    File,
    is_archive,
    iter_member_streams,
    list_files_recursively,
    open_decompressed,
    require_existing_path,
    translate_read_errors,
)
from harness.io.structures import get_model_name
from harness.sources.base import Problem, ProteinNetRecords, Unit
from harness.sources.bundles import list_archive_members
from harness.sources.public import PublicSource, read_manifest

_SPLITS = ("testing", "validation", "training")
_MEAN_BATCH_SIZE, _MAX_BATCH_BYTES = 256, 32_000_000


@dataclass(kw_only=True)
class ProteinNet(PublicSource):
    """ProteinNet records from `path`, or from the download of `edition`."""

    edition: int | None = None
    split: str | None = None
    thinning: int = 30
    predictions: str | Mapping[str, str] | None = None

    def iter_units(self) -> Iterator[Unit]:
        check_choice("dataset.split", self.split, [None, "all", *_SPLITS])
        check_choice("dataset.thinning", self.thinning, [30, 50, 70, 90, 95, 100])
        predictions = self._find_predictions()
        seen_ids: set[str] = set()
        for name, split, stream in self._iter_streams():
            try:
                with translate_read_errors():
                    for batch in self._iter_batches(stream, seen_ids):
                        files = [
                            (record_id, *prediction)
                            for record_id in batch
                            for prediction in _pop_predictions(predictions, record_id)
                        ]
                        yield ProteinNetRecords(name, tuple(batch.values()), split, tuple(files))
            except InputError as error:
                yield Problem(name, str(error))
        self.select_targets(seen_ids)
        if not self.requested_targets:
            for unmatched in predictions.values():
                yield from (Problem(file.name, "no record has its id") for _, file in unmatched)

    def _iter_batches(self, stream: IO[bytes], seen_ids: set[str]) -> Iterator[dict[str, bytes]]:
        batch: dict[str, bytes] = {}
        byte_count = 0
        for record in proteinnet.split_records(stream):
            record_id = proteinnet.parse_record_id(record)
            name = (
                record_id
                if self.requested_targets is None or record_id in self.requested_targets
                else record_id.rpartition("#")[2]
            )
            if name in seen_ids or (self.requested_targets is not None and name not in self.requested_targets):
                continue
            seen_ids.add(name)
            batch[record_id] = record
            byte_count += len(record)
            # Batch boundaries depend on the ids, so adding or removing a record leaves the other batches cached.
            if zlib.crc32(record_id.encode()) % _MEAN_BATCH_SIZE == 0 or byte_count > _MAX_BATCH_BYTES:
                yield batch
                batch, byte_count = {}, 0
        if batch:
            yield batch

    def _iter_streams(self) -> Iterator[tuple[str, str | None, IO[bytes]]]:
        manifest = read_manifest("proteinnet")
        site = self.create_site(manifest)
        if not site.local_copy and self.edition is None:
            raise InputError("set dataset.path to a ProteinNet file, or dataset.edition to download one (7 to 12)")
        if site.local_copy:
            files = list_files_recursively(site.local_copy)
        else:
            check_choice("dataset.edition", self.edition, manifest["editions"])
            files = [site.require_file(manifest["archive"].format(edition=self.edition))]
        for file in files:
            if is_archive(file.name):
                with prefix_errors(file.name):
                    for name, _, stream in iter_member_streams(file):
                        if self._is_selected(name):
                            yield f"{file.path.name}/{name}", _detect_split(name), stream
            elif site.local_copy and (
                file.path == site.local_copy or self._is_selected(file.path.relative_to(site.local_copy).as_posix())
            ):
                with prefix_errors(file.name), open_decompressed(file) as stream:
                    yield file.name, _detect_split(file.path.name), stream

    def _is_selected(self, name: str) -> bool:
        """Check that a file is of `split`, which defaults to the test set, and of `thinning` if it has one."""
        thinning = re.search(r"training[_/](\d+)(?:[./]|$)", name)
        is_requested_split = _detect_split(name) in (None, self.split or "testing") or self.split == "all"
        return is_requested_split and (not thinning or int(thinning[1]) == self.thinning)

    def _find_predictions(self) -> dict[str, list[tuple[str, File]]]:
        """Map each record id to its predictors and their files. Subdirectories are separate predictors."""
        predictions: dict[str, list[tuple[str, File]]] = {}
        with prefix_errors("dataset.predictions"):
            if isinstance(self.predictions, Mapping):
                roots = {str(name): require_existing_path(path) for name, path in self.predictions.items()}
            else:
                roots = (
                    _find_predictor_directories(require_existing_path(str(self.predictions)))
                    if self.predictions
                    else {}
                )
        for predictor, root in roots.items():
            for file in (
                list_archive_members(DiskFile(root), "") if is_archive(root.name) else list_files_recursively(root)
            ):
                if not file.name.endswith(".recurrent_states"):
                    predictions.setdefault(get_model_name(file.name), []).append((predictor, file))
        return predictions


def _find_predictor_directories(root: Path) -> dict[str, Path]:
    children = sorted(path for path in root.iterdir() if not path.name.startswith(".")) if root.is_dir() else []
    if children and all(path.is_dir() and not path.name.startswith("outputs") for path in children):
        return {path.name: path for path in children}
    return {re.sub(ARCHIVE_SUFFIX, "", root.resolve().name): root}


def _pop_predictions(predictions: dict[str, list[tuple[str, File]]], record_id: str) -> list[tuple[str, File]]:
    """Remove and return a record's predictions, which are named by its full id or by the part after its class."""
    return [
        prediction
        for name in dict.fromkeys([record_id, record_id.rpartition("#")[2]])
        for prediction in predictions.pop(name, [])
    ]


def _detect_split(name: str) -> str | None:
    return next((split for split in _SPLITS if split in name.lower()), None)
