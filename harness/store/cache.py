"""Results on disk, each under a hash of all its inputs."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness.errors import InputError
from harness.io.files import DiskFile, write_atomically, write_file
from harness.store.schemas import FILES, SCHEMAS

FORMAT_VERSION = 2
_VERSION_FILE, _CHECKSUM_FILE, _LAST_ATTEMPT_FILE = "format.json", "receipt.json", "last-attempt"
_OPENED_PATHS_FILE = "opened-files.json"

type Content = pa.Table | pa.RecordBatchReader


class RetryableResult(dict[str, pa.Table]):
    """Result tables that contain a transient failure, such as a timeout. Recomputed by the next run."""


@dataclass(frozen=True)
class StoredStep:
    """The stored tables of one step of a stage."""

    directory: Path
    checksums: Mapping[str, str]  # table: SHA-256 of its file
    is_computed: bool  # False for a cache hit

    def get_table_path(self, table: str) -> Path:
        """Get the path of the Parquet file of `table`."""
        return self.directory / f"{table}.parquet"

    def select_tables(self, tables: Collection[str]) -> StoredStep:
        """Return this result with only the named tables."""
        return replace(self, checksums={name: value for name, value in self.checksums.items() if name in tables})

    def get_cache_key(self) -> object:
        """Return the checksums, which identify the tables as the input of another step."""
        return self.checksums


def check_version(file: Path) -> int:
    """Return the format version in `file`, or 0 if it is absent. Raises for the format of a later release."""
    try:
        version = int(json.loads(file.read_bytes())["format"])
    except FileNotFoundError:
        return 0
    except ValueError, KeyError, TypeError:
        raise InputError(
            f"{file} is damaged, or is not this program's; delete it, or choose another directory"
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(f"{file} has store format {version} and this release reads {FORMAT_VERSION}; upgrade")
    return version


class Store:
    """A directory of cached results, by stage and cache key."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._version = check_version(self.root / _VERSION_FILE)

    def get_or_compute(self, stage: str, key: str, compute: Callable[[], Mapping[str, Content]]) -> StoredStep:
        """Return the stored result, or compute and store it if it is absent or damaged."""
        return self.find_result(stage, key) or self.save_result(stage, key, compute())

    def find_result(self, stage: str, key: str) -> StoredStep | None:
        """Find the stored result; None if it is absent or damaged."""
        return _load_verified_step(self.root / stage / key)

    def save_result(self, stage: str, key: str, tables: Mapping[str, Content]) -> StoredStep:
        """Store a result.

        The checksum file is written last, so a killed run leaves no result that counts as complete. If another run has
        stored the result meanwhile, its files are not replaced, as that run may be reading them.
        """
        directory = self.root / stage / key
        if stored := _load_verified_step(directory):
            return replace(stored, is_computed=True)
        if isinstance(tables, RetryableResult):
            directory = directory.with_name(f"{key}-{_hash_tables(tables.values())}")
        if self._version != FORMAT_VERSION:
            write_file(self.root / _VERSION_FILE, json.dumps({"format": FORMAT_VERSION}))
            self._version = FORMAT_VERSION
        checksums = {name: write_table(directory / f"{name}.parquet", content) for name, content in tables.items()}
        write_file(directory / _CHECKSUM_FILE, json.dumps(checksums))
        if isinstance(tables, RetryableResult):
            write_file(directory.with_name(key) / _LAST_ATTEMPT_FILE, directory.name.removeprefix(key))
        return StoredStep(directory, checksums, is_computed=True)

    def find_last_attempt(self, stage: str, key: str) -> StoredStep | None:
        """Find the `RetryableResult` that was last stored for `key`."""
        try:
            return _load_verified_step(
                self.root / stage / (key + (self.root / stage / key / _LAST_ATTEMPT_FILE).read_text("ascii"))
            )
        except OSError, ValueError:
            return None

    def read_opened_paths(self, stage: str, key: str) -> list[str]:
        """Read the paths that `write_opened_paths` last stored; none if the list is absent or damaged."""
        try:
            return list(map(str, json.loads((self.root / stage / key / _OPENED_PATHS_FILE).read_bytes())))
        except OSError, ValueError, TypeError:
            return []

    def write_opened_paths(self, stage: str, key: str, paths: Iterable[str]) -> None:
        """Store the paths of the files that a step opened."""
        write_file(self.root / stage / key / _OPENED_PATHS_FILE, json.dumps(sorted(paths)))

    def get_or_compute_bytes(self, stage: str, key: str, compute: Callable[[], bytes]) -> bytes:
        """Return the stored bytes of a single-file result, or compute and store them."""
        ((_, content),) = read_files([self.get_or_compute(stage, key, lambda: encode_files([("", compute())]))])
        return content


def encode_files(files: Iterable[tuple[str, str | bytes]]) -> dict[str, pa.RecordBatchReader]:
    """Encode named files as the table `files`, with one file in memory at a time."""
    batches = (pa.record_batch([[name], [content]], schema=FILES) for name, content in files)
    return {"files": pa.RecordBatchReader.from_batches(FILES, batches)}


def read_files(steps: Iterable[StoredStep]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each row of the table `files` in `steps`."""
    for step in steps:
        if "files" in step.checksums:
            for batch in pq.ParquetFile(step.get_table_path("files")).iter_batches(batch_size=1):
                yield batch["name"][0].as_py(), batch["content"][0].as_py()


def read_table(table: str, steps: Iterable[StoredStep], columns: Sequence[str] | None = None) -> pa.Table:
    """Read and concatenate `table` from all `steps`; an empty table if none has it."""
    parts = [
        pq.ParquetFile(step.get_table_path(table)).read(columns, use_threads=False)
        for step in steps
        if table in step.checksums
    ]
    return pa.concat_tables(parts) if parts else SCHEMAS[table].empty_table().select(columns or SCHEMAS[table].names)


def _hash_tables(tables: Iterable[pa.Table]) -> str:
    checksum = hashlib.sha256()
    for batch in (batch for table in tables for batch in table.to_batches()):
        checksum.update(batch.serialize())
    return checksum.hexdigest()[:16]


def _load_verified_step(directory: Path) -> StoredStep | None:
    try:
        step = StoredStep(directory, dict(json.loads((directory / _CHECKSUM_FILE).read_bytes())), is_computed=False)
    except OSError, ValueError, TypeError:
        return None
    is_intact = all(
        DiskFile(step.get_table_path(table)).compute_checksum() == checksum
        for table, checksum in step.checksums.items()
    )
    return step if is_intact else None


def write_table(path: Path, content: Content) -> str:
    """Write `content` atomically as a Parquet file, and return the file's checksum."""
    # Dictionary encoding and statistics help on name columns, and only cost time on numeric ones.
    names = [field.name for field in content.schema if pa.types.is_string(field.type) or field.name == "residue"]
    with write_atomically(path) as temporary_path:
        options = {"use_dictionary": names, "write_statistics": names, "compression": "zstd"}
        with pq.ParquetWriter(temporary_path, content.schema, **options) as writer:
            for batch in [content] if isinstance(content, pa.Table) else content:
                writer.write(batch)
        return DiskFile(temporary_path).compute_checksum()
