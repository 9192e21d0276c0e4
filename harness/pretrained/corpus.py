"""Loading of experimental chains as training data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.errors import InputError, prefix_errors
from harness.io import promod3, proteinnet
from harness.io.fasta import clean_sequence, read_composition
from harness.io.files import (
    DiskFile,
    File,
    get_base_name,
    is_archive,
    iter_archive_members,
    open_decompressed,
    read_text,
    require_existing_path,
)
from harness.io.structures import get_model_name, read_chains
from harness.progress import log, track_progress
from harness.protein.chemistry import PROTEIN_SLOT_COUNT, UNKNOWN, decode_sequence, encode_sequence
from harness.protein.matching import match_sequence
from harness.protein.similarity import has_homolog
from harness.protein.structure import Chain, Structure
from harness.sources.benchmark_lists import is_benchmark_entry
from harness.sources.excluded_targets import read_excluded_targets

_MAX_GAP_LENGTH = 50
_MIN_CHAIN_LENGTH = 20


@dataclass(frozen=True)
class CorpusEntry:
    """One chain of the training corpus."""

    name: str
    structure: Structure


def read_corpus(paths: Sequence[str | Path], exclude: Sequence[str | Path] = ()) -> list[CorpusEntry]:
    """Read the chains in `paths`, except homologs of any chain in `exclude`.

    A path is a ProteinNet file, ProMod3's database, a structure, an archive of structures (where a `chains.txt` of
    lines such as 1A4IA selects the chains), or a `dataset=folder` directory, whose natives are read. An entry of
    `exclude` may also be a benchmark, as NAME or NAME:SPLIT.
    """
    entries = [entry for path in paths for entry in _read_entries(require_existing_path(path))]
    entries = [entry for entry in entries if entry.structure.present.sum() >= _MIN_CHAIN_LENGTH]
    if not exclude:
        return entries
    excluded_sequences = {sequence for path in exclude for sequence in _read_excluded_sequences(path)}
    filtered_entries = [
        entry
        for entry in track_progress(entries, "removing homologs")
        if not has_homolog(entry.structure.sequence, excluded_sequences)
    ]
    log.info(f"removed {len(entries) - len(filtered_entries)} of {len(entries)} chains as homologs of excluded chains")
    if not filtered_entries:
        raise InputError("no training chain is left after removing the homologs of excluded chains")
    return filtered_entries


def _read_excluded_sequences(entry: str | Path) -> list[str]:
    if not is_benchmark_entry(str(entry)):
        return [corpus_entry.structure.sequence for corpus_entry in _read_entries(require_existing_path(entry))]
    if sequences := [sequence for _, sequence in read_excluded_targets(str(entry)) if sequence]:
        return sequences
    raise InputError(f"the benchmark {entry} has no sequences, so its homologs cannot be excluded")


def _read_entries(path: Path) -> Iterator[CorpusEntry]:
    file = DiskFile(path)
    with prefix_errors(path):
        if path.is_dir():
            yield from (entry for native in sorted(path.glob("*/native.*")) for entry in _read_target_natives(native))
        elif path.name == promod3.FILE_NAME:
            yield from _convert_records(promod3.read_records(file))
        elif is_archive(path.name):
            yield from _read_archive_entries(file)
        elif get_model_name(path.name) != get_base_name(path.name):
            yield CorpusEntry(get_model_name(path.name), _fill_gaps(_read_protein_chains(file)[0]))
        else:
            with open_decompressed(file) as stream:
                yield from _convert_records(map(proteinnet.parse_record, proteinnet.split_records(stream)))


def _convert_records(records: Iterator[proteinnet.Record]) -> Iterator[CorpusEntry]:
    return (CorpusEntry(record.id, record.native) for record in records if record.native)


def _read_protein_chains(file: File) -> list[Chain]:
    chains = [chain for chain in read_chains(file) if chain.polymer == "protein"]
    if not chains:
        raise InputError("it has no protein chain")
    return chains


def _read_target_natives(path: Path) -> list[CorpusEntry]:
    """Read one entry for each distinct chain of the native at `path`."""
    chains, fasta = _read_protein_chains(DiskFile(path)), path.with_name("sequence.fasta")
    if fasta.exists() and len(composition := read_composition(DiskFile(fasta))) == 1:
        return [CorpusEntry(path.parent.name, match_sequence(clean_sequence(composition[0]), chains))]
    return [
        CorpusEntry(path.parent.name, _fill_gaps(chain))
        for chain in {chain.sequence: chain for chain in chains[::-1]}.values()
    ]


def _read_archive_entries(archive: File) -> Iterator[CorpusEntry]:
    structures, selected_names = {}, []
    for member in iter_archive_members(archive):
        if get_base_name(member.name) == "chains.txt":
            selected_names = read_text(member).split()
        else:
            try:
                structures[get_model_name(member.name)] = _read_protein_chains(member)
            except InputError as error:
                log.warning(f"{member.name}: {error}")
    for name in selected_names or structures:
        structure_id, chain_id = (name, "") if name in structures else (name[:4], name[4:])
        if chains := structures.get(structure_id):
            yield CorpusEntry(name, _fill_gaps(next((chain for chain in chains if chain.name == chain_id), chains[0])))


def _fill_gaps(chain: Chain) -> Structure:
    """Insert as many unknown residues into each break as the numbering skips, to preserve sequence separations."""
    steps = np.where(chain.breaks, np.diff(chain.numbers).clip(2, _MAX_GAP_LENGTH), 1)
    positions = np.concatenate([[0], np.cumsum(steps)])
    types = np.full(positions[-1] + 1, UNKNOWN)
    coordinates = np.full((len(types), PROTEIN_SLOT_COUNT, 3), np.nan, np.float32)
    bfactors = np.full(len(types), np.nan, np.float32)
    types[positions], coordinates[positions] = encode_sequence(chain.sequence), chain.coordinates
    bfactors[positions] = chain.bfactors
    return Structure(decode_sequence(types), coordinates, bfactors)
