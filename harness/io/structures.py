"""Models and natives from files, directories and archives, in any format."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from harness import limits
from harness.errors import InputError
from harness.io import mmcif, pdb
from harness.io.atoms import Atoms
from harness.io.chains import build_chains
from harness.io.entries import ModelEntry
from harness.io.files import (
    COMPRESSION_SUFFIX,
    File,
    MemoryFile,
    check_is_text,
    compress_file,
    get_base_name,
    is_archive,
    iter_archive_members,
    iter_member_streams,
    read_bytes,
)
from harness.io.jobs import select_and_rank_models
from harness.io.programs import is_non_structure_file, is_working_file, match_layouts
from harness.io.sdf import assign_sdf_files, is_sdf, merge_sdf_ligands
from harness.io.sidecars import Origin, SidecarFiles, describe_unread_files
from harness.progress import track_progress
from harness.protein.structure import Chain

_MAX_UNCOUNTED_MEMBERS = 10_000
"""A longer archive's models are counted before the rest is parsed, which takes a second pass of decompression."""
_MAX_SUMMARY_BYTES = 100_000
"""Bytes. A predictor's summary of a model is smaller, and its PAE mostly larger. A job's ranking may be of any size."""
_NO_ATOMS = "no atoms: not a PDB, mmCIF or CASP TS file"
_ASSEMBLY_FILE = re.compile(r"\.pdb\d+$", re.IGNORECASE)
"""The wwPDB's name for a biological assembly in PDB format, with a MODEL for each symmetry operator."""
STRUCTURE_SUFFIX = rf"(\.(pdb\d*|ent|cif|mmcif|bcif|ts|tertiary))?({COMPRESSION_SUFFIX})?$"


def get_model_name(file_name: str) -> str:
    """Get a model's name from the path of its file.

    >>> get_model_name("pool/ranked_0.v2.pdb.gz")
    'ranked_0.v2'
    """
    return strip_structure_suffix(PurePosixPath(file_name).name)


def strip_structure_suffix(name: str) -> str:
    """Remove the structure and compression suffixes from `name`."""
    return re.sub(STRUCTURE_SUFFIX, "", name, flags=re.IGNORECASE)


def read_chains(file: File) -> Sequence[Chain]:
    """Read the chains of the file's first model."""
    return build_chains(find_model_readers(read_bytes(file))[0][0]())


def read_models(files: Sequence[File], keep_atoms: bool = False, with_confidence: bool = False) -> list[ModelEntry]:
    """Read each model in the files and archives once, under unique names. Raises only if there are too many.

    Non-structure files are skipped. `with_confidence` also reads a predictor's large score files.
    """
    sidecars = SidecarFiles(file for file in files if is_non_structure_file(file.name))
    sdf_files = [file for file in files if is_sdf(file.name)]
    sources = {file.name: file for file in files if _may_be_model(file.name)}
    origins = {name: sidecars.find_origin(file) for name, file in sources.items()}
    working_files = find_working_files(origins)
    files = [file for name, file in sources.items() if name not in working_files]
    limits.MODELS.check_value(len(files))
    entries: list[ModelEntry] = []
    for file in track_progress(files, "reading models") if len(files) > 1 else files:
        entries += _read_input(file, sidecars, sdf_files, _ReadOptions(keep_atoms, with_confidence))
        limits.MODELS.check_value(len(entries))
    entries = _drop_extracted_duplicates(entries, set(sources))
    archived_files = {entry.file: MemoryFile(entry.file, b"") for entry in entries if entry.file not in sources}
    origins |= {name: sidecars.find_origin(file) for name, file in archived_files.items()}
    entries = _apply_origins(entries, origins, len(working_files))
    if with_confidence:
        sources |= archived_files
        unread_files = sidecars.find_unread_files(
            (sources[entry.file], entry.origin) for entry in entries if entry.chains
        )
        for index, entry in enumerate(entries):
            if entry.chains and (file_names := unread_files.pop(PurePosixPath(entry.file).parent, None)):
                entries[index] = entry.with_note(describe_unread_files(file_names))
    entries = _attach_sdf_ligands(entries, sdf_files)
    names = make_names_unique([(entry.file, entry.name) for entry in entries])
    return [replace(entry.with_details(), name=name) for entry, name in zip(entries, names, strict=True)]


def _may_be_model(file_name: str) -> bool:
    return not is_non_structure_file(file_name) and not is_sdf(file_name)


class _ReadOptions(NamedTuple):
    keep_atoms: bool
    with_confidence: bool


def _attach_sdf_ligands(entries: list[ModelEntry], sdf_files: Sequence[File]) -> list[ModelEntry]:
    """Add the SDF files' ligands to their models. Several files that are not named after it are a model each."""
    if not sdf_files:
        return entries
    named_files, pose_files, result = dict[str, list[File]](), dict[str, list[File]](), []
    for file, owners, is_named in assign_sdf_files((entry.file for entry in entries if entry.chains), sdf_files):
        for owner in owners:
            (named_files if is_named else pose_files).setdefault(owner, []).append(file)
        if not owners:
            status = "no structure file belongs to this SDF file; name them NAME.pdb and NAME.sdf"
            result.append(ModelEntry(get_base_name(file.name), file.name, status=status))
    for entry in entries:
        poses = pose_files.get(entry.file, [])
        variants = {get_base_name(file.name)[: -len(".sdf")]: [file] for file in poses}
        for name, files in (variants if len(poses) > 1 else {entry.name: poses}).items():
            try:
                files = [*files, *named_files.get(entry.file, ())]
                ligands, notes = merge_sdf_ligands(entry.ligands, files) if files else (entry.ligands, ())
                result.append(replace(entry, name=name, ligands=ligands, notes=entry.notes + notes))
            except InputError as error:
                result.append(ModelEntry(name, entry.file, status=str(error)))
    limits.MODELS.check_value(len(result))
    return result


def find_working_files(origins: Mapping[str, Origin | None]) -> set[str]:
    """Find the templates, recycles and alignments of predictors' jobs. `origins` has every file that may be a model."""
    job_directories = {origin.layout_match.job_directory for origin in origins.values() if origin}
    if not job_directories:
        return set()
    return {name for name, origin in origins.items() if not origin and is_working_file(name, job_directories)}


def _apply_origins(
    entries: list[ModelEntry], origins: Mapping[str, Origin | None], skipped_count: int
) -> list[ModelEntry]:
    """Drop a predictor's duplicates and working files, and add its ranks. `skipped_count` files were not read."""
    if not any(origins.values()):
        return entries
    indices_by_file: dict[str, list[int]] = {}
    for index, entry in enumerate(entries):
        indices_by_file.setdefault(entry.file, []).append(index)
    single_model_origins, selected_origins, working_files = (
        dict[int, Origin](),
        dict[int, Origin](),
        find_working_files(origins),
    )
    for name, indices in indices_by_file.items():
        if (origin := origins[name]) and len(indices) == 1:
            single_model_origins[indices[0]] = origin
        elif origin:
            # A file of several models, such as Robetta's, has them in the order of their ranks.
            selected_origins |= {index: replace(origin, rank=rank) for rank, index in enumerate(indices, start=1)}
    contents = [b"".join(chain.coordinates.tobytes() for chain in entry.chains) or None for entry in entries]
    selected_origins |= select_and_rank_models(single_model_origins, [entry.file for entry in entries], contents)
    models = [
        entry.with_origin(selected_origins[index]) if index in selected_origins else entry
        for index, entry in enumerate(entries)
        if index in selected_origins or not (index in single_model_origins or entry.file in working_files)
    ]
    first_index = next((index for index, entry in enumerate(models) if entry.origin), None)
    if first_index is not None and (count := skipped_count + len(entries) - len(models)):
        note = f"{count} file(s) beside it are left out, as a predictor's second copies, recycles or templates"
        models[first_index] = models[first_index].with_note(note)
    return models


def find_model_readers(
    content: bytes, is_assembly: bool = False
) -> tuple[list[Callable[[], Atoms]], mmcif.Block | None]:
    """Find a reader for each model, and the first model's block if the file is mmCIF.

    With `is_assembly`, the MODELs of a PDB file are parts of one structure.
    """
    first_block = None
    if mmcif.is_mmcif(content):
        reader_blocks = [(read, block) for block in mmcif.read_blocks(content) for read in mmcif.split_models(block)]
        readers, first_block = [read for read, _ in reader_blocks], reader_blocks[0][1] if reader_blocks else None
    else:
        check_is_text(content)
        readers = pdb.split_models(content, is_assembly)
    if not readers:
        raise InputError(_NO_ATOMS)
    limits.MODELS.check_value(len(readers))
    return readers, first_block


def _read_input(file: File, sidecars: SidecarFiles, sdf_files: list[File], options: _ReadOptions) -> list[ModelEntry]:
    """Read a file or an archive, whose score files and SDF files are added to `sidecars` and `sdf_files`."""
    if not is_archive(file.name):
        return list(_read_file(file, options))
    entries: list[ModelEntry] = []
    try:
        for index, member in enumerate(track_progress(iter_archive_members(file), "reading models")):
            if index == _MAX_UNCOUNTED_MEMBERS:
                limits.MODELS.check_value(sum(_may_be_model(name) for name, *_ in iter_member_streams(file)))
            member = replace(member, name=f"{file.name}/{member.name}")
            if is_sdf(member.name):
                sdf_files.append(member)
            elif not is_non_structure_file(member.name):
                entries += _read_file(member, options)
                sidecars.read_header(member)
                limits.MODELS.check_value(len(entries))
            elif get_base_name(member.name).endswith((".json", ".npz", ".npy", ".csv", ".tsv")) and (
                options.with_confidence
                or len(member.content) < _MAX_SUMMARY_BYTES
                or get_base_name(member.name).startswith("ranking_")
            ):
                sidecars.add_file(compress_file(member))
        if not entries:
            raise InputError("the archive holds no model")
    except InputError as error:
        # A partial pool would shift every consensus score, so a corrupt archive yields no model.
        return [ModelEntry(PurePosixPath(file.name).name, file.name, status=str(error))]
    return sorted(entries, key=lambda entry: entry.file)


def _read_file(file: File, options: _ReadOptions) -> Iterator[ModelEntry]:
    name = get_model_name(file.name)
    try:
        readers, _ = find_model_readers(read_bytes(file), bool(_ASSEMBLY_FILE.search(get_base_name(file.name))))
    except InputError as error:
        # A text file may be a model in CASP's format, and is not an error otherwise.
        if str(error) != _NO_ATOMS or not get_base_name(file.name).lower().endswith(".txt"):
            yield ModelEntry(name, file.name, status=str(error))
        return
    keep_tokens = options.with_confidence and any(match.program.details for match in match_layouts(file.name))
    for number, read in enumerate(readers, start=1):
        entry_name = name if len(readers) == 1 else f"{name}_{number}"
        try:
            yield ModelEntry.from_atoms(entry_name, file.name, read(), options.keep_atoms, keep_tokens)
        except InputError as error:
            yield ModelEntry(entry_name, file.name, status=str(error))


def _drop_extracted_duplicates(entries: list[ModelEntry], source_names: set[str]) -> list[ModelEntry]:
    """Drop the archive members that were also read as extracted files."""
    extracted_entries: dict[str, list[ModelEntry]] = {}
    for entry in entries:
        if entry.file in source_names:
            extracted_entries.setdefault(entry.name, []).append(entry)

    def get_content(entry: ModelEntry) -> object:
        return entry.status, [(chain.sequence, chain.coordinates.tobytes()) for chain in entry.chains]

    return [
        entry
        for entry in entries
        if entry.file in source_names
        or not any(get_content(entry) == get_content(other) for other in extracted_entries.get(entry.name, ()))
    ]


def make_names_unique(models: Sequence[tuple[str, str]]) -> list[str]:
    """Return a unique name for each (file, name). Prefix duplicates with parent directories, or else number them.

    >>> make_names_unique([("x/a/m.pdb", "m"), ("x/b/m.pdb", "m"), ("x/b/m.cif", "m"), ("x/b/n.pdb", "n")])
    ['a/m', 'b/m', 'b/m~2', 'n']
    """
    names = [name for _, name in models]
    indices_by_name: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        indices_by_name.setdefault(name, []).append(index)
    for name, indices in indices_by_name.items():
        directories = [PurePosixPath(models[index][0]).parent.parts for index in indices if len(indices) > 1]
        depth = 0
        while len({parts[max(0, len(parts) - depth) :] for parts in directories}) < len(set(directories)):
            depth += 1
        for index, parts in zip(indices, directories, strict=False):
            names[index] = PurePosixPath(*parts[max(0, len(parts) - depth) :], name).as_posix()
    name_counts: Counter[str] = Counter()
    for index, name in enumerate(names):
        while name_counts[names[index]]:
            name_counts[name] += 1
            names[index] = f"{name}~{name_counts[name]}"
        name_counts[names[index]] += 1
    return names
