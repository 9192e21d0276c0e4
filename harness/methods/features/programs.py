"""External programs, run on normalized copies of a pool's models."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from harness.errors import InputError, check_choice, prefix_errors
from harness.io.files import DiskFile, read_text, require_existing_path
from harness.io.names import to_name_list
from harness.io.opened_files import trace_program
from harness.methods.features.program_environment import build_variables
from harness.methods.features.program_inputs import CHAIN_NAMES, PLACEHOLDER, InputFiles
from harness.parallel import run_in_parallel
from harness.protein.pool import Pool


class _ExitStatusError(InputError):
    """A program exited with a non-zero status."""


@dataclass(frozen=True)
class ProgramResults:
    """The values parsed from a program's output; NaN where it gave none."""

    score: np.ndarray  # (N,)
    per_residue: np.ndarray  # (N, L)
    failures: dict[str, str]
    interface_score: np.ndarray  # (N,)


@dataclass(kw_only=True)
class Program:
    """A command line, run without a shell. docs/own-methods.md describes the placeholders and patterns."""

    command: Sequence[str]
    score: str
    score_file: str | None = None
    residue: str | None = None
    residue_file: str | None = None
    folder: str | None = None
    timeout: float = 300
    assemblies: bool = False
    assembly_arguments: Sequence[str] = ()
    interface_score: str | None = None
    inputs: Sequence[str] = ()
    """Further files and directories that the program reads. Like any setting's files, they are in the cache key."""
    structure_format: str = "pdb"
    environment: str | None = None
    """The directory of a venv or a conda prefix, whose programs come first on the PATH."""
    variables: Mapping[str, Any] = field(default_factory=dict)
    """Environment variables, added to the inherited ones."""
    requires: Sequence[str] = ()
    """Further programs on the PATH, or files in `folder`, without which the command cannot run."""
    bisect: bool = False
    """Whether a call on several models that exits with an error is repeated on each half, to isolate the bad models."""
    install_hint: str | None = None
    """Appended to the error message for a missing program or requirement."""

    def __post_init__(self) -> None:
        if isinstance(self.command, str) or not self.command:
            raise InputError(f"command must be a list of the program and its arguments, got {self.command!r}")
        check_choice("structure_format", self.structure_format, CHAIN_NAMES)
        self._variables = build_variables(self.environment, self.variables)
        self._working_directory = Path(str(self.folder or os.curdir)).expanduser()
        if not self._working_directory.is_dir():
            raise InputError(f"folder must be an existing directory, got {self.folder}")
        self._program, *self._requirements = self._find_required_files()
        self._is_per_model = any("{model}" in str(argument) for argument in self.command)
        self._reads_pae = any("{pae}" in str(argument) for argument in [*self.command, *self.assembly_arguments])
        self.needs = frozenset({"pae"} if self._reads_pae else ())
        with prefix_errors("inputs"):
            for path in to_name_list(self.inputs):
                require_existing_path(path)
        score_group_counts = [1 if self._is_per_model else 2]
        for name, group_counts in (
            ("score", score_group_counts),
            ("interface_score", score_group_counts),
            ("residue", [2, 3]),
        ):
            try:
                if (pattern := getattr(self, name)) and re.compile(pattern).groups not in group_counts:
                    raise InputError(f"the pattern {name} needs {group_counts[0]} capture group(s), got {pattern!r}")
            except re.error as error:
                raise InputError(f"the pattern {name} is not a regular expression ({error})") from None

    def version(self) -> str:
        """Return the checksums of the program, its requirements, and the files in `folder` that its arguments name."""
        argument_paths = (
            [Path(self.folder, str(argument)).expanduser() for argument in self.command[1:]] if self.folder else []
        )
        paths = [self._program, *self._requirements, *filter(os.path.isfile, argument_paths)]
        return " ".join(DiskFile(path).compute_checksum() for path in paths)

    def score_models(self, pool: Pool) -> ProgramResults:
        """Run the program on all models of `pool`, and parse its output."""
        missing_values = np.full(len(pool.names), np.nan)
        results = ProgramResults(missing_values.copy(), np.full(pool.bfactors.shape, np.nan), {}, missing_values)
        if len(pool.layout.chains) > (max_chain_count := len(CHAIN_NAMES[self.structure_format])):
            raise InputError(
                f"structure_format={self.structure_format} holds at most {max_chain_count} chains, "
                f"got {len(pool.layout.chains)}"
            )

        def process_chunk(start: int, stop: int) -> None:
            try:
                self._score_chunk(pool, range(start, stop), results, variables)
                reason = "its output has no score for it"
            except InputError as error:
                if self.bisect and stop - start > 1 and isinstance(error, _ExitStatusError):
                    process_chunk(start, middle := (start + stop) // 2)
                    process_chunk(middle, stop)
                    return
                reason = str(error)
            for index in range(start, stop):
                if np.isnan(results.score[index]):
                    results.failures.setdefault(pool.names[index], reason)

        argv = [str(self._program), *map(str, [*self.command[1:], *self.assembly_arguments])]
        with trace_program(argv, self._working_directory, self._variables) as variables:
            run_in_parallel(
                process_chunk, len(pool.names), 1 if self._is_per_model else len(pool.names), self._program.name
            )
        return replace(results, failures=dict(sorted(results.failures.items())))

    def _find_required_files(self) -> list[Path]:
        """Find the program and then each of `requires`. Raises `InputError` with the names of the missing ones."""

        def find_executable(name: str) -> str | None:
            return shutil.which(os.path.expanduser(name), path=self._variables.get("PATH"))  # noqa: PTH111 - keeps ./

        program = str(self.command[0])
        paths: dict[str, str | Path | None] = {program: find_executable(program)}
        for name in to_name_list(self.requires):
            path = self._working_directory / name
            paths[name] = path if path.is_file() else find_executable(name)
        if missing_names := [name for name, path in paths.items() if not path]:
            if program in missing_names:
                message = f"the program {program} is not installed, or not on the PATH"
            else:
                message = f"cannot find {', '.join(missing_names)} on the PATH or in the working directory"
            raise InputError(f"{message}; {self.install_hint}" if self.install_hint else message)
        return [Path(path).absolute() for path in paths.values() if path]

    def _score_chunk(self, pool: Pool, indices: range, results: ProgramResults, variables: Mapping[str, str]) -> None:
        with TemporaryDirectory() as temp_directory:
            files = InputFiles(Path(temp_directory), self.structure_format, self._is_per_model)
            results.failures.update(files.write_files(pool, indices, self._reads_pae))
            if not files.model_paths:
                return
            arguments = [*self.command[1:], *(self.assembly_arguments if pool.layout.is_assembly else ())]
            argv = [str(self._program), *files.expand_arguments(list(map(str, arguments)))]
            output = self._run_process(argv, files, variables)

            def find_matches(pattern: str, file: str | None) -> list[Any]:
                text = read_text(DiskFile(files.directory / files.expand_placeholders(file))) if file else output
                return re.findall(pattern, text, re.MULTILINE)

            index_by_stem = {path.stem: index for index, path in files.model_paths.items()}
            interface_pattern = self.interface_score if pool.layout.is_assembly else None
            for pattern, scores in ((self.score, results.score), (interface_pattern, results.interface_score)):
                matches = find_matches(pattern, self.score_file) if pattern else []
                for name, value in zip(index_by_stem, matches, strict=False) if self._is_per_model else matches:
                    if Path(name).stem in index_by_stem:
                        scores[index_by_stem[Path(name).stem]] = _parse_number(value)
            if self.residue and self._is_per_model:
                for *chain, number, value in find_matches(self.residue, self.residue_file):
                    if (residue := files.find_residue_index(pool.layout, "".join(chain), number)) is not None:
                        results.per_residue[indices[0], residue] = _parse_number(value)

    def _run_process(self, argv: list[str], files: InputFiles, variables: Mapping[str, str]) -> str:
        """Run the command and return its standard output. On a timeout, its descendants are killed too."""
        temp_directory, list_path = files.directory, files.paths["list"]
        stdout_path = temp_directory / "stdout"
        stderr_path = temp_directory / "stderr"
        with list_path.open("rb") as stdin, stdout_path.open("wb") as stdout, stderr_path.open("wb") as stderr:
            # A program that writes results to its working directory runs in the temporary one, not in the user's.
            writes_to_cwd = any(file and not PLACEHOLDER.search(file) for file in (self.score_file, self.residue_file))
            cwd = temp_directory if writes_to_cwd and not self.folder else self._working_directory
            if cwd == temp_directory:
                argv = [os.path.abspath(argument) if os.path.isfile(argument) else argument for argument in argv]  # noqa: PTH100, PTH113
            process = subprocess.Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr, cwd=cwd, env=variables)
            try:
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                raise InputError(f"{self._program.name} exceeded its timeout of {self.timeout:g} s") from None
            finally:
                _kill_process_tree(process)
        if status:
            last_line = (
                stderr_path.read_text("utf-8", "replace").strip().rpartition("\n")[2].replace(str(temp_directory), "")
            )
            raise _ExitStatusError(f"{self._program.name} exited with status {status}: {last_line[:200]}")
        return stdout_path.read_text("utf-8", "replace")


def _kill_process_tree(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        process.kill()
        process.wait()


def _parse_number(text: str) -> float:
    try:
        return float(text) if np.isfinite(float(text)) else np.nan
    except ValueError:
        return np.nan
