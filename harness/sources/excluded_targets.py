"""The targets that an entry of `train.exclude` names, with their sequences."""

from collections.abc import Iterable
from pathlib import Path

from harness.errors import InputError, suggest_choice
from harness.io.fasta import clean_sequence, read_composition
from harness.io.files import DiskFile, File, read_text, require_existing_path
from harness.io.structures import read_chains
from harness.sources.benchmark_lists import is_benchmark_entry, iter_target_files, list_target_names, open_benchmark
from harness.sources.benchmarks.manifest import list_benchmarks
from harness.sources.score_tables.reading import open_table
from harness.store.database import connect_database


def read_excluded_targets(entry: str) -> list[tuple[str, str]]:
    """Read (name, sequence or "") of each target in a benchmark, a `dataset=folder` directory, a table or a list."""
    if is_benchmark_entry(entry):
        return _read_benchmark_targets(entry)
    if entry.replace(":", "_").isidentifier() and not Path(entry).exists():
        raise InputError(f"{entry} is neither a path nor a benchmark; {suggest_choice(entry, list_benchmarks())}")
    return _read_path_targets(require_existing_path(entry))


def _read_benchmark_targets(entry: str) -> list[tuple[str, str]]:
    benchmark = open_benchmark(entry)
    if benchmark.provides_labels:
        return [(name, "") for name in list_target_names(benchmark)]
    return [
        (target.name, sequence)
        for target in iter_target_files(benchmark)
        for sequence in _read_sequences([target.sequence] if target.sequence else [], target.natives)
    ]


def _read_path_targets(path: Path) -> list[tuple[str, str]]:
    if path.suffix == ".txt":
        return [(name, "") for name in read_text(DiskFile(path)).split()]
    if path.is_file():
        database = connect_database()
        table = open_table(database, path, ["target"])
        return database.sql(f"select distinct target::varchar, '' from {table.sql} order by all").fetchall()
    targets = [target for table in sorted(path.glob("labels.*")) for target in _read_path_targets(table)]
    for directory in [path] if any(path.glob("native*")) else sorted(filter(Path.is_dir, path.iterdir())):
        fasta_files, natives = (map(DiskFile, directory.glob(pattern)) for pattern in ("sequence.fa*", "native*"))
        targets += [(directory.name, sequence) for sequence in _read_sequences(fasta_files, natives)]
    if not targets:
        raise InputError(f"{path} contains no targets")
    return targets


def _read_sequences(fasta_files: Iterable[File], natives: Iterable[File]) -> list[str]:
    """Read the distinct sequences in `fasta_files`, or else the protein sequences in `natives`, or else [""]."""
    sequences = [clean_sequence(chain) for file in fasta_files for chain in read_composition(file)] or [
        chain.sequence for file in natives for chain in read_chains(file) if chain.polymer == "protein"
    ]
    return list(dict.fromkeys(sequences or [""]))
