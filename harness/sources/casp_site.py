"""The Prediction Center's files for one CASP edition. Each file is fetched on first use."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from harness.errors import InputError, prefix_errors
from harness.io import casp_tables, fasta
from harness.io.casp_tables import Domain
from harness.io.files import DiskFile, File, get_base_name, is_archive, require_existing_path
from harness.sources.base import Problem
from harness.sources.bundles import list_archive_members
from harness.sources.downloads import Site

_TARGET_PATTERN = r"[THR]\d{4}(?:s\d+)?(?:v\d)?"
NATIVE_PATTERN = rf"{_TARGET_PATTERN}o?(?:v\d)?(?:-D\d+)?"
_SUBMISSION_PATTERN = rf"({_TARGET_PATTERN})QA(\d{{3}})_(\d)$"
_PAGES = {
    "domains": "domains_summary.cgi",
    "groups": "docs.cgi?view=groupsbyname",
    "target_list": "targetlist.cgi?type=csv",
}


def _read_sequence_records(file: File) -> list[tuple[str, list[str]]]:
    records = fasta.split_records(file)
    if not any(header for header, _ in records):
        raise InputError("not a FASTA file: no line starts with >")
    return records


class CaspSite:
    """Parsed files of one CASP edition. Those that cannot be read are recorded in `problems`."""

    def __init__(self, edition: int, manifest: Mapping[str, Any], site: Site, pages: Mapping[str, str | None]) -> None:
        """Initialize the site. `pages` maps setting names to the user's files that replace the site's pages."""
        self._edition, self._manifest, self._pages = edition, manifest, pages
        self.site, self.area = site, f"download_area/CASP{edition}"
        self.problems: list[Problem] = []

    @cached_property
    def sequences(self) -> dict[str, list[str]]:
        """The distinct subunits of each target. Those of H1106 are also the targets T1106s1 and T1106s2."""
        paths = (f"{self.area}/{entry}" for entry in self._manifest.get("sequences", ()))
        subunits: dict[str, dict[int, str]] = {}
        for header, lines in (
            record for path in paths for record in self._try_read(path, _read_sequence_records) or ()
        ):
            name, sequence = re.split(r"[\s,]", header)[0], "".join(lines)
            if name.startswith("H"):
                number = re.search(r"\bsubunit\s+(\d+)", header)
                name = f"T{name[1:]}s{number[1] if number else len(subunits.get(name, ())) + 1}"
            if re.fullmatch(_TARGET_PATTERN, name):
                subunits[name] = {1: sequence}
                if match := re.fullmatch(r"T(\d{4})s(\d+)", name):
                    subunits.setdefault(f"H{match[1]}", {})[int(match[2])] = sequence
        return {
            name: list(dict.fromkeys(by_number[index] for index in sorted(by_number)))
            for name, by_number in subunits.items()
        }

    @cached_property
    def domains(self) -> list[Domain]:
        return self._read_page("domains", casp_tables.read_domains) or []

    @cached_property
    def groups(self) -> dict[str, str]:
        return dict(self._manifest.get("groups", {})) | (self._read_page("groups", casp_tables.read_groups) or {})

    @cached_property
    def stoichiometries(self) -> dict[str, list[int]]:
        return self._read_page("target_list", casp_tables.read_stoichiometries) or {}

    def fetch_natives(self, kind: str) -> dict[str, File]:
        """Fetch the natives by name. `kind` is "targets", "domains" or "assemblies"."""
        if not (entry := self._manifest["natives"].get(kind)):
            return {}
        path, pattern = f"{self.area}/{entry}", rf"(^|/){NATIVE_PATTERN}\.pdb(\.gz)?$"
        # Failure to fetch the first archive is fatal, as it means that the site is unreachable.
        is_first = kind == next(iter(self._manifest["natives"])) and not self.site.local_copy
        files = (
            list_archive_members(self.site.require_file(path), pattern)
            if is_first
            else self._try_read(path, lambda archive: list_archive_members(archive, pattern))
        )
        return {get_base_name(file.name).removesuffix(".pdb"): file for file in files or ()}

    def fetch_result_table(self, name: str) -> File | None:
        """Fetch the official result table of a target or domain; None if it has none."""
        entries = [entry.format(target=name) for entry in self._manifest["results"] if "{target}" in entry]
        tables = (self.site.get_file(f"{self.area}/{entry}", casp_tables.read_results) for entry in entries)
        return self.collected_results.get(name) or next(filter(None, tables), None)

    @cached_property
    def collected_results(self) -> dict[str, File]:
        """The result tables that come in one archive or file for many targets."""

        def read_tables(file: DiskFile) -> dict[str, File]:
            if not is_archive(file.name):
                return casp_tables.split_table_by_target(file)
            return {
                get_base_name(member.name).removesuffix(".txt"): member
                for member in list_archive_members(file, r"\.txt$")
            }

        paths = (f"{self.area}/{entry}" for entry in self._manifest["results"] if "{target}" not in entry)
        return {name: table for path in paths for name, table in (self._try_read(path, read_tables) or {}).items()}

    def list_submission_archives(self, targets: Collection[str], stage: str) -> list[str]:
        """List the QA archives of `targets`. A manifest entry names a file, or a directory if it ends in a slash."""
        numbers, paths = {int(name[1:5]) for name in targets}, []
        for entry, (first, last, *stages) in self._manifest.get("submissions", {}).items():
            if any(first <= number <= last for number in numbers) and stages in ([], [1 if stage == "1" else 2]):
                location = f"{self.area}/{entry}"
                try:
                    listed_paths = self.site.list_directory(location[:-1]) if entry.endswith("/") else [location]
                except InputError as error:
                    self.problems.append(Problem(entry, str(error)))
                    continue
                if not (
                    archives := [
                        path for path in listed_paths if is_archive(path) and "QA" in path.removeprefix(self.area)
                    ]
                ):
                    self.problems.append(Problem(entry, "no archive of QA submissions is listed there"))
                paths += archives
        return paths

    def fetch_submissions(self, archives: Collection[str], stage: str) -> dict[str, dict[str, File]]:
        """Fetch the submissions for `stage`, by target and group. For the stage "all", each group's last one."""
        files = [
            file
            for path in archives
            for file in self._try_read(path, lambda archive: list_archive_members(archive, _SUBMISSION_PATTERN)) or ()
        ]
        submissions: dict[str, dict[str, File]] = {}
        for file in sorted(files, key=lambda file: get_base_name(file.name)):
            (target, group, number), *_ = re.findall(_SUBMISSION_PATTERN, file.name)
            if stage in (number, "all"):
                submissions.setdefault(target, {})[self.groups.get(group, f"QA{group}")] = file
        return submissions

    def _try_read[T](self, path: str, read: Callable[[DiskFile], T]) -> T | None:
        try:
            return read(self.site.require_file(path, None if is_archive(path) else read))
        except InputError as error:
            self.problems.append(Problem(PurePosixPath(path).name, str(error)))
            return None

    def _read_page[T](self, setting: str, read: Callable[[File], T]) -> T | None:
        if path := self._pages[setting]:
            with prefix_errors(f"dataset.{setting}"):
                return read(DiskFile(require_existing_path(path)))
        return self._try_read(f"casp{self._edition}/{_PAGES[setting]}", read)
