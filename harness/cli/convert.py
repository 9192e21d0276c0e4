"""`harness convert`: structures to PDB, mmCIF or torsion tables, and QA submissions to and from CSV."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from harness.api.columns import concatenate_tables, to_string_array
from harness.errors import InputError, prefix_errors
from harness.geometry.torsions import TORSIONS, compute_backbone_torsions
from harness.io import proteinnet
from harness.io.entries import OK, ModelEntry
from harness.io.fasta import clean_sequence, read_sequences
from harness.io.files import (
    DiskFile,
    File,
    escape_file_name,
    is_archive,
    iter_archive_members,
    iter_member_streams,
    list_files_recursively,
    open_decompressed,
    require_existing_path,
    write_file,
)
from harness.io.frozen import is_frozen
from harness.io.inputs import parse_composition
from harness.io.outputs import OutputDirectory, validate_output_path
from harness.io.structures import get_model_name, make_names_unique, read_models
from harness.io.tertiary import is_tertiary, read_tertiary
from harness.io.writing import broadcast_to_atoms, write_atoms, write_structure
from harness.progress import log, track_progress
from harness.protein.layout import Layout
from harness.protein.matching import find_copies
from harness.protein.structure import Chain, Structure
from harness.report.text import to_csv

_STRUCTURE_SUFFIXES = (".pdb", ".cif", ".csv")
_QA_START = re.compile(rb"PFRMAT\s+QA|^\s*QMODE\s", re.MULTILINE | re.IGNORECASE)

Writer = Callable[[str], str]
"""Formats one structure as the text of a file with the given suffix."""
SequenceLookup = Callable[[str], Sequence[str]]
"""Returns the candidate sequences of the structure with the given name."""


def run_convert_command(arguments: Namespace) -> int:
    """Run `harness convert`, and return its exit status."""
    source, output = require_existing_path(arguments.input), Path(arguments.output).expanduser()
    suffix = f".{arguments.to}" if arguments.to else output.suffix.lower()
    inputs = [file.path for file in list_files_recursively(source)]
    inputs += [Path(arguments.sequence).expanduser()] if arguments.sequence and _is_file(arguments.sequence) else []
    get_sequences = _build_sequence_lookup(arguments.sequence)
    with prefix_errors(source):
        if source.is_file() and not is_archive(source.name) and (suffix == ".qa" or _is_submission(DiskFile(source))):
            from harness.cli import submissions

            converted = submissions.convert_submission(
                DiskFile(source), suffix, "".join(get_sequences("")) or None, arguments.author
            )
            write_file(validate_output_path(output, inputs), converted)
            return 0
        if suffix not in _STRUCTURE_SUFFIXES:
            raise InputError("the output must end in .pdb, .cif or .csv; for a directory of outputs, add --to")
        if is_frozen(source):
            if arguments.to not in ("pdb", "cif"):
                raise InputError("a frozen benchmark converts to a directory of models; add --to pdb or --to cif")
            from harness.api.freezing import iterate_model_files

            directory = OutputDirectory(output, inputs, is_user_directory=True)
            for name, text in track_progress(iterate_model_files(source, suffix), "converting"):
                directory.write({name: text})
            return 0
        structures = _iter_structures(source, get_sequences)
        if arguments.to:
            return _write_structures(structures, OutputDirectory(output, inputs, is_user_directory=True), suffix)
        first_two = list(islice(structures, 2))
        if len(first_two) != 1:
            raise InputError(
                f"expected exactly one structure; for several, name a directory with -o and add --to {suffix[1:]}"
            )
        write_file(validate_output_path(output, inputs), first_two[0][1](suffix))
    return 0


def _write_structures(structures: Iterator[tuple[str, Writer]], directory: OutputDirectory, suffix: str) -> int:
    written_names, failure_count = set[str](), 0
    for name, write in track_progress(structures, "converting"):
        file = f"{escape_file_name(name)}{suffix}"
        try:
            # Some file systems are case-insensitive.
            if file.casefold() in written_names and (directory.root / file).exists():
                raise InputError(f"{file} is the output of another structure of this name")
            directory.write({file: write(suffix)})
            written_names.add(file.casefold())
        except InputError as error:
            log.warning(f"{name}: {error}")
            failure_count += 1
    log.info(f"wrote {len(written_names)} files to {directory.root}")
    return int(failure_count > 0 or not written_names)


def _is_file(text: str) -> bool:
    return len(text) < 255 and Path(text).expanduser().is_file()


def _read_header(file: File) -> bytes:
    with open_decompressed(file) as stream:
        return stream.read(4096).removeprefix(b"\xef\xbb\xbf")


def _is_submission(file: File) -> bool:
    return bool(_QA_START.search(_read_header(file))) or get_model_name(file.name).lower().endswith(".qa")


def _is_proteinnet(file: File) -> bool:
    header = _read_header(file)
    # A TFRecord opens with a length of eight bytes, whose upper half is zero.
    return header.lstrip().startswith(b"[ID]") or header[4:8] == bytes(4)


def _build_sequence_lookup(path: str | None) -> SequenceLookup:
    """Look up sequences by name in a ProteinNet or FASTA file. An unknown name gets all sequences."""
    if path is None or not _is_file(path):
        return lambda name: list(map(clean_sequence, parse_composition(path) or ()))
    file = DiskFile(require_existing_path(path))
    with prefix_errors(path):
        if _is_proteinnet(file):
            with open_decompressed(file) as stream:
                records = map(proteinnet.parse_record, proteinnet.split_records(stream))
                sequences_by_name = {record.id: [record.sequence] for record in records}
        else:
            sequences_by_name = read_sequences(file)
    all_sequences = list(dict.fromkeys(sequence for sequences in sequences_by_name.values() for sequence in sequences))
    sequences_by_name |= {name.rpartition("#")[2]: sequences for name, sequences in sequences_by_name.items()}
    return lambda name: sequences_by_name.get(name, all_sequences)


def _iter_structures(source: Path, get_sequences: SequenceLookup) -> Iterator[tuple[str, Writer]]:
    """Yield each structure's name and writer, with one file in memory at a time.

    All paths are listed first, so that equal names in different directories can be disambiguated.
    """
    source_files = list_files_recursively(source)
    paths = [
        f"{file.name}/{name}".rstrip("/")
        for file in source_files
        for name in ([name for name, _, _ in iter_member_streams(file)] if is_archive(file.name) else [""])
    ]
    names = iter(make_names_unique([(path, get_model_name(path)) for path in paths]))
    for file in (
        member
        for source_file in source_files
        for member in (iter_archive_members(source_file) if is_archive(source_file.name) else [source_file])
    ):
        name, base_name = next(names), get_model_name(file.name)
        try:
            if is_tertiary(file.name):
                yield name, partial(_convert_tertiary, file, get_sequences(base_name))
            elif _is_proteinnet(file):
                with open_decompressed(file) as stream:
                    for raw in proteinnet.split_records(stream):
                        yield proteinnet.parse_record_id(raw), partial(_convert_record, raw)
            else:
                for entry in read_models([file], keep_atoms=True):
                    yield (
                        name + entry.name.removeprefix(base_name),
                        partial(_convert_entry, entry, get_sequences(entry.name)),
                    )
        except InputError as error:
            yield name, partial(_convert_entry, ModelEntry(name, file.name, status=str(error)), ())


def _convert_tertiary(file: File, sequences: Sequence[str], suffix: str) -> str:
    if len(sequences) > 1:
        raise InputError(f"there is no sequence named {get_model_name(file.name)}")
    return _convert_structure(read_tertiary(file, next(iter(sequences), None)), suffix)


def _convert_record(raw: bytes, suffix: str) -> str:
    native = proteinnet.parse_record(raw).native
    if native is None:
        raise InputError("the record has no coordinates")
    return _convert_structure(native, suffix)


def _convert_structure(structure: Structure, suffix: str) -> str:
    if suffix != ".csv":
        return write_structure(structure, suffix)
    numbers = np.arange(1, len(structure.sequence) + 1)
    return _format_torsion_table(
        [Chain("", structure.sequence, numbers, structure.coordinates, structure.bfactors, numbers)]
    )


def _convert_entry(entry: ModelEntry, sequences: Sequence[str], suffix: str) -> str:
    if entry.status != OK or not entry.atoms:
        raise InputError(entry.status)
    atoms, chains = entry.atoms, list(entry.chains)
    if sequences:
        layout = Layout.from_sequences(sequences)
        copies, other_chains = find_copies(layout, chains)
        renumbered = [
            replace(copy.chain, numbers=_compute_residue_numbers(copy.placement.positions)) for copy in copies
        ]
        chains = sorted(renumbered + other_chains, key=lambda chain: chain.ids[0])
        ids, numbers = (np.concatenate([getattr(chain, name) for chain in renumbered]) for name in ("ids", "numbers"))
        is_renumbered = broadcast_to_atoms(atoms, ids, np.ones(len(ids)), 0) > 0
        insertions = np.where(is_renumbered, b" ", atoms.insertion_codes)
        atoms = replace(
            atoms,
            residue_numbers=broadcast_to_atoms(atoms, ids, numbers, atoms.residue_numbers),
            insertion_codes=insertions,
        )
    return _format_torsion_table(chains) if suffix == ".csv" else write_atoms(atoms, chains, suffix)


def _compute_residue_numbers(positions: np.ndarray) -> np.ndarray:
    """Number residues by sequence position, extrapolating over terminal tags. An insertion shifts later numbers."""
    rows = np.arange(len(positions))
    offsets = np.where(positions >= 0, positions - rows, -len(positions))
    offsets[0] = offsets[np.argmax(positions >= 0)]
    return rows + np.maximum.accumulate(offsets) + 1


def _format_torsion_table(chains: Sequence[Chain]) -> str:
    parts = []
    for chain in (chain for chain in chains if chain.polymer == "protein"):
        angles = dict(zip(TORSIONS, np.degrees(compute_backbone_torsions(chain.coordinates)).round(3).T, strict=True))
        names = {"chain": to_string_array([chain.name] * len(chain.sequence)), "residue": chain.numbers}
        parts.append(names | {"amino_acid": to_string_array(chain.sequence)} | angles)
    if not parts:
        raise InputError("it has no protein chain, so no φ, ψ or ω")
    return to_csv(
        {name: values for name, values in concatenate_tables(parts).items() if name != "chain" or len(parts) > 1}
    )
