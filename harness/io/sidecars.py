"""The score files next to a model: the program that wrote them, and the model's scores and rank."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from harness.errors import InputError, format_name_list, prefix_errors
from harness.io.files import COMPRESSION_SUFFIX, DiskFile, File, open_decompressed
from harness.io.programs import LayoutMatch, Program, identify_program, is_unknown_score_file, match_layouts
from harness.io.self_reported_scores import Summary, read_details, read_summary

_HEADER_BYTES = 256
_COMPRESSION_SUFFIXES = ("", *COMPRESSION_SUFFIX.replace("\\", "").split("|"))


def strip_compression_suffix(name: str) -> str:
    """Remove a compression suffix, such as `.gz`, from `name`."""
    return re.sub(f"({COMPRESSION_SUFFIX})$", "", name)


@dataclass(frozen=True)
class Origin:
    """A model file's program, job, score files and rank."""

    layout_match: LayoutMatch
    program_name: str
    summaries: tuple[File, ...]
    details: tuple[File, ...]
    scores: Mapping[str, float]  # those of `SIDECAR_SCORES` that the summaries give
    rank: int | None  # from 1, if the names or the summaries give it
    notes: tuple[str, ...]
    pair_fields: Mapping[str, Any] = field(default_factory=dict)  # those of `PAIR_SCORES`, unparsed

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for all files of one model."""
        groups = self.layout_match.groups
        if groups.get("key"):
            return *self.layout_match.job, groups.get("run", ""), groups["key"]
        return *self.layout_match.job, *sorted((name, value) for name, value in groups.items() if name != "form")

    def read_details(self, quantities: Collection[str]) -> dict[str, Any]:
        """Read those of `quantities` that the large score files have. The earlier file takes precedence."""
        values: dict[str, Any] = {}
        for file in self.details:
            with prefix_errors(PurePosixPath(file.name).name):
                values = read_details(file, quantities) | values
        return values


class SidecarFiles:
    """The input files that are not structures."""

    def __init__(self, files: Iterable[File] = ()) -> None:
        self._files = {strip_compression_suffix(file.name): file for file in files}
        self._headers: dict[str, bytes] = {}
        # All models of a job share its ranking file.
        self._read_summary: Callable[..., Summary] = lru_cache(16)(read_summary)

    def add_file(self, file: File) -> None:
        """Register a file under its name without a compression suffix."""
        self._files[strip_compression_suffix(file.name)] = file

    def read_header(self, model: File) -> bytes:
        """Read and cache the first bytes of `model`, if they can identify its program.

        For an archive member, call this while its content is in memory.
        """
        if model.name not in self._headers and any(match.program.header_marker for match in match_layouts(model.name)):
            try:
                with open_decompressed(model) as stream:
                    self._headers[model.name] = stream.read(_HEADER_BYTES)
            except InputError:
                self._headers[model.name] = b""  # Reading the model reports the cause.
        return self._headers.get(model.name, b"")

    def find_origin(self, model: File) -> Origin | None:
        """Find the layout whose score files `model` has, or else one that its name identifies, or else None."""
        origins = [self._build_origin(model, match) for match in match_layouts(model.name)]
        for origin in origins:
            if origin.details or any(map(self._is_summary_candidate, origin.summaries)):
                return origin
        for origin in origins:
            program, marker = origin.layout_match.program, origin.layout_match.program.header_marker
            has_marker = bool(marker) and marker in self.read_header(model)
            if not program.is_generic_name or origin.layout_match.groups.get("seed") or has_marker:
                return origin
        return None

    def find_unread_files(self, models: Iterable[tuple[File, Origin | None]]) -> dict[PurePosixPath, list[str]]:
        """Find, by directory, the names of the score files beside `models` that no known layout explains."""
        programs: dict[PurePosixPath, set[Program]] = {}
        candidates = dict(self._files)
        for model, origin in models:
            programs.setdefault(PurePosixPath(model.name).parent, set()).update(
                [origin.layout_match.program] if origin else []
            )
            if origin is None:
                path = PurePosixPath(strip_compression_suffix(model.name))
                names = [path.with_suffix(suffix).as_posix() for suffix in (".json", ".npz", ".npy")]
                candidates |= {strip_compression_suffix(file.name): file for file in self._find_files(names, model)}
        unread_files: dict[PurePosixPath, list[str]] = {}
        for name, file in sorted(candidates.items()):
            directory = PurePosixPath(name).parent
            if directory in programs and is_unknown_score_file(name, programs[directory]):
                unread_files.setdefault(directory, []).append(PurePosixPath(file.name).name)
        return unread_files

    def _is_summary_candidate(self, file: File) -> bool:
        try:
            return self._read_summary(file).has_known_fields
        except InputError:
            return True  # The file is corrupt, which the origin's notes report.

    def _find_files(self, paths: Sequence[str], model: File) -> tuple[File, ...]:
        """Look up `paths` among the registered files, and else on disk, for a model that was passed alone."""
        files = []
        for path in paths:
            file = self._files.get(path)
            if file is None and isinstance(model, DiskFile):
                variants = (Path(path + suffix) for suffix in _COMPRESSION_SUFFIXES)
                file = next((DiskFile(variant) for variant in variants if variant.is_file()), None)
            if file is not None:
                files.append(file)
        return tuple(files)

    def _build_origin(self, model: File, match: LayoutMatch) -> Origin:
        program, groups = match.program, match.groups
        files = self._find_files(match.expand_paths(program.summaries), model)
        rank = int(groups["rank"]) - program.first_rank + 1 if "rank" in groups else None
        key = groups.get("key") or f"{groups.get('seed')}_{groups.get('sample')}"
        program_name, scores, pair_fields, notes = program.name, dict[str, float](), dict[str, Any](), []
        for file in files:
            try:
                summary = self._read_summary(file)
                if rank and rank <= len(summary.order) and "key" not in groups:
                    key = summary.order[rank - 1]
                    match = replace(match, groups=groups | {"key": key})
                elif "rank" not in groups:
                    rank = summary.ranks.get(key, rank)
                scores |= summary.get_scores(key)
                pair_fields |= summary.get_pair_fields()
                program_name = identify_program(summary.fields) or program_name
            except InputError as error:
                notes.append(f"{PurePosixPath(file.name).name} is not used: {error}")
        details = self._find_files(match.expand_paths(program.details), model)
        return Origin(match, program_name, files, details, scores, rank, tuple(notes), pair_fields)


def describe_unread_files(names: Sequence[str]) -> str:
    """Describe the result of `SidecarFiles.find_unread_files` for one directory."""
    return (
        f"{len(names)} score file(s) beside the models are not understood, and not used: {format_name_list(names, 3)}"
    )
