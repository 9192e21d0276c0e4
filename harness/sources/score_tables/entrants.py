"""Entrants' submissions. Each is read in isolation, and contributes only the predictions of its own methods."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb

from harness import limits
from harness.errors import InputError, format_name_list
from harness.io.casp_qa import MAX_MAGNITUDE
from harness.io.files import DiskFile
from harness.sources.base import ScoreTables
from harness.sources.score_tables.casp_submissions import read_casp_submissions
from harness.sources.score_tables.classification import TableReader
from harness.sources.score_tables.parts import KEY_COLUMNS, TableParts, prefix_query_errors
from harness.sources.score_tables.submission_directories import DETAILS_FILE, REJECTED, SubmissionDirectory
from harness.sources.tables import get_submission_role, is_table
from harness.store.database import quote_identifier, quote_literal
from harness.store.rows import Rows

_BUILT_IN_OWNER = "the data set or the run"
_ESTIMATE_COLUMNS = {"score", "interface_score", "distance", "confidence", "rank"}


@dataclass(frozen=True)
class SubmittedTable:
    """The rows that one file, or one method's CASP QA files, submit to one stored table."""

    file_name: str
    short_name: str  # for notes
    entry_index: int  # of the item of `dataset.predictions` that it came from
    directory: SubmissionDirectory | None
    default_method: str  # the method that the file's name gives, which its content cannot change
    table: str
    parts: TableParts
    methods: frozenset[str]
    targets: frozenset[str]

    def is_named_after(self, method: str) -> bool:
        """Check whether the file's name gives `method`, ignoring case."""
        return method.lower() == self.default_method.lower()


@dataclass
class SubmissionGroup:
    """The files that share methods in one stored table. They are checked together, and accepted or rejected as one."""

    table: str
    methods: set[str] = field(default_factory=set)  # in lower case
    parts: TableParts = field(default_factory=TableParts)
    short_names: list[str] = field(default_factory=list)  # of its files


def read_submission_groups(
    database: duckdb.DuckDBPyConnection,
    source: ScoreTables,
    entries: Sequence[Sequence[Path]],
    directories: Sequence[SubmissionDirectory],
    reserved_methods: Mapping[str, Collection[str]],
    rows: Rows,
) -> list[SubmissionGroup]:
    """Read the files of `entries` and `directories`, and add each file or method that cannot be used to `rows`.

    `reserved_methods` are the data set's own methods by stored table. `database` must have `benchmark_models`.
    """
    query = "select target, list(model order by model) from benchmark_models group by all"
    reader = _SubmissionReader(database, source, dict(database.sql(query).fetchall()), rows)
    entry_indices: dict[Path, int] = {}
    for entry_index, paths in enumerate(entries):
        entry_indices = dict.fromkeys(paths, entry_index) | entry_indices
    submitted = list(reader.read_files(entry_indices))
    name_owners = _assign_directory_names(directories, submitted, reserved_methods, rows)
    for directory in name_owners.values():
        submitted += replace(reader, directory=directory).read_files(
            dict.fromkeys(directory.files, directory.entry_index)
        )
    accepted_pairs = _assign_methods(submitted, reserved_methods, name_owners, rows)
    groups: list[SubmissionGroup] = []
    for index, item in enumerate(submitted):
        methods = sorted(method for method in item.methods if (index, method) in accepted_pairs)
        if not methods:
            continue
        group = SubmissionGroup(item.table, {method.lower() for method in methods})
        for other in [other for other in groups if other.table == item.table and other.methods & group.methods]:
            groups.remove(other)
            group.methods |= other.methods
            group.parts.extend(other.parts)
            group.short_names += other.short_names
        group.short_names.append(item.short_name)
        group.parts.extend(item.parts, f"method in ({', '.join(map(quote_literal, methods))})")
        groups.append(group)
    return groups


@dataclass(frozen=True)
class _SubmissionReader:
    """Reads submitted files. Those of a `directory` are all of the one method that its details name."""

    database: duckdb.DuckDBPyConnection
    source: ScoreTables
    models: Mapping[str, Sequence[str]]  # of the data set, by target
    rows: Rows
    directory: SubmissionDirectory | None = None

    def read_files(self, entry_indices: Mapping[Path, int]) -> Iterator[SubmittedTable]:
        paths = sorted(entry_indices, key=lambda path: (entry_indices[path], path))
        for path in filter(is_table, paths):
            inputs: Sequence[tuple[str, object]] = [(get_submission_role(path), path)]
            yield from self._read_file(self._qualify_name(DiskFile(path).name), path, entry_indices[path], inputs)
        casp_paths, casp_rows = [path for path in paths if not is_table(path)], Rows()
        for method, path, tables in read_casp_submissions(casp_paths, self.models, self.source.groups, casp_rows):
            nonempty_tables = {
                role: table.select([name for name in table.column_names if table[name].null_count < len(table)])
                for role, table in tables.items()
            }
            inputs = [
                (role, table) for role, table in nonempty_tables.items() if _ESTIMATE_COLUMNS & set(table.column_names)
            ]
            file_name = self._qualify_name(f"the CASP QA files of {method}")
            yield from self._read_file(file_name, path, entry_indices[path], inputs, method)
        self._add_diagnostics(casp_rows)

    def _qualify_name(self, file_name: str) -> str:
        """Prefix `file_name` with the directory, whose files may have the same names as another submission's."""
        return self.directory.prefix + file_name.removeprefix(self.directory.prefix) if self.directory else file_name

    def _add_diagnostics(self, diagnostics: Rows) -> None:
        for name, table in diagnostics.to_tables().items():
            for row in table.to_pylist():
                self.rows.add(name, **row | {"item": self._qualify_name(row["item"])})

    def _read_file(
        self, file_name: str, path: Path, entry_index: int, inputs: Sequence[tuple[str, object]], method: str = ""
    ) -> list[SubmittedTable]:
        name, diagnostics = self.directory.details.name if self.directory and self.directory.details else "", Rows()
        reader = TableReader(self.database, self.source, diagnostics, self.models.keys(), name)
        origin = file_name, self._qualify_name(Path(file_name).name), entry_index, self.directory
        try:
            for role, table in inputs:
                reader.add_table(role, table, file_name)
            default_method, tables = name or method or reader.get_default_method(path), []
            with prefix_query_errors(file_name):
                for table, parts in reader.parts_by_table.items():
                    methods, targets = _validate_parts(self.database, table, parts)
                    if count := _count_repeated_rows(self.database, table, parts):
                        diagnostics.add_notes(None, Path(file_name).name, [f"{count} duplicate row(s) are used once"])
                    submitted = SubmittedTable(*origin, default_method, table, parts, methods, targets)
                    tables.append(_rename_method(submitted, name) if name and methods else submitted)
            if not any(table.methods for table in tables):
                raise InputError("it has no row with an estimate")
        except InputError as error:
            diagnostics.add_problem(None, file_name, f"{REJECTED}: {str(error).removeprefix(f'{file_name}: ')}")
            tables = []
        self._add_diagnostics(diagnostics)
        return tables


def _rename_method(submitted: SubmittedTable, name: str) -> SubmittedTable:
    """Rename the one method of `submitted` to `name`. Raises if it has several."""
    if len(submitted.methods) > 1:
        methods = format_name_list(sorted(submitted.methods), 4)
        raise InputError(f"it has several methods ({methods}); each needs its own directory and {DETAILS_FILE}")
    queries, summary_queries = (
        [f"from (select * replace ({quote_literal(name)} as method) {query})" for query in original_queries]
        for original_queries in (submitted.parts.queries, submitted.parts.summary_queries)
    )
    parts = TableParts(queries, summary_queries, submitted.parts.values, [submitted.file_name])
    return replace(submitted, parts=parts, methods=frozenset([name]))


def _count_repeated_rows(database: duckdb.DuckDBPyConnection, table: str, parts: TableParts) -> int:
    """Count the rows that equal an earlier one. Tables of residues are too large to check twice, and give 0."""
    if "residue" in KEY_COLUMNS[table]:
        return 0
    rows = f"({' union all by name '.join(parts.summary_queries)})"
    return int(
        database.sql(
            f"select count(*) - (select count(*) from (select distinct * from {rows})) from {rows}"
        ).fetchall()[0][0]
    )


def _validate_parts(
    database: duckdb.DuckDBPyConnection, table: str, parts: TableParts
) -> tuple[frozenset[str], frozenset[str]]:
    """Raise for a repeated key or a number out of range, so that the message names the one file that has it.

    Returns the methods and the lower-case targets.
    """
    summary_query, keys = f"({' union all by name '.join(parts.summary_queries)})", KEY_COLUMNS[table]
    bounds = dict.fromkeys(parts.values, MAX_MAGNITUDE)
    if "residue" in keys:
        bounds["residue"] = limits.RESIDUES.maximum
    else:
        duplicates_query = (
            f"select {', '.join(keys)} from (select distinct * from {summary_query}) group by all having count(*) > 1"
        )
        if duplicates := database.sql(f"{duplicates_query} order by all limit 1").fetchall():
            raise InputError(f"{', '.join(duplicates[0])} appears twice with different values")
    magnitudes = ", ".join(f"max(abs({quote_identifier(column)}::double))" for column in bounds)
    query = f"select list(distinct method), list(distinct lower(target)), {magnitudes} from {summary_query}"
    methods, targets, *max_magnitudes = database.sql(query).fetchall()[0]
    for (column, bound), magnitude in zip(bounds.items(), max_magnitudes, strict=True):
        if magnitude is not None and magnitude > bound:
            raise InputError(f"column {column} has a value of magnitude {magnitude:g}; the limit is {bound:g}")
    return frozenset(methods or ()), frozenset(targets or ())


def _assign_directory_names(
    directories: Sequence[SubmissionDirectory],
    submitted: Sequence[SubmittedTable],
    reserved_methods: Mapping[str, Collection[str]],
    rows: Rows,
) -> dict[str, SubmissionDirectory]:
    """Map each lower-case name to the directory that may use it, in every table. Adds a problem for the others.

    The data set has precedence, then an earlier entry, then an earlier date.
    """
    owners: dict[str, SubmissionDirectory] = {}
    reserved_names = {method.lower() for methods in reserved_methods.values() for method in methods}
    claims = [(directory, directory.details) for directory in directories if directory.details]
    for directory, details in sorted(claims, key=lambda claim: (claim[0].entry_index, claim[1].date, claim[0].path)):
        name = details.name.lower()
        if name in owners:
            owner = f"the submission {Path(owners[name].prefix).name}"
        elif name in reserved_names or any(
            item.entry_index < directory.entry_index and name in map(str.lower, item.methods) for item in submitted
        ):
            owner = _BUILT_IN_OWNER
        else:
            owners[name] = directory
            continue
        reason = f"{REJECTED}: the name {details.name} is taken by {owner}; choose another"
        rows.add_problem(None, directory.prefix + DETAILS_FILE, reason)
    return owners


def _assign_methods(
    submitted: Sequence[SubmittedTable],
    reserved_methods: Mapping[str, Collection[str]],
    name_owners: Mapping[str, SubmissionDirectory],
    rows: Rows,
) -> set[tuple[int, str]]:
    """Decide which files may supply each method. Returns the accepted pairs of an index in `submitted` and a method.

    An earlier entry has precedence, and within an entry the file that is named after the method.
    """
    claims = [
        (item.entry_index, not item.is_named_after(method), index, method)
        for index, item in enumerate(submitted)
        for method in item.methods
    ]
    owners: dict[tuple[str, str], list[SubmittedTable]] = {}
    accepted: set[tuple[int, str]] = set()
    rejected: dict[tuple[str, str], set[str]] = {}
    for _, _, index, method in sorted(claims):
        item = submitted[index]
        # Scores also enter the leaderboard of selections, so the two tables share their method names.
        table = re.sub("^selection_", "", item.table)
        method_owners = owners.setdefault((table, method.lower()), [])
        conflicting = next((other for other in method_owners if not _can_share_method(other, item, method)), None)
        if method in reserved_methods.get(table, ()):
            rejected.setdefault((item.file_name, _BUILT_IN_OWNER), set()).add(method)
        elif (directory := name_owners.get(method.lower())) and directory is not item.directory:
            rejected.setdefault((item.file_name, directory.prefix), set()).add(method)
        elif conflicting:
            rejected.setdefault((item.file_name, conflicting.file_name), set()).add(method)
        else:
            method_owners.append(item)
            accepted.add((index, method))
    for (file_name, owner), methods in rejected.items():
        names = format_name_list(sorted(methods), 4)
        rows.add_problem(
            None, file_name, f"{REJECTED} for {names}: {owner} already has a method of that name; rename one"
        )
    return accepted


def _can_share_method(first: SubmittedTable, second: SubmittedTable, method: str) -> bool:
    """Check whether two tables are parts of one submission, as when it has a file for each target."""
    if first.file_name == second.file_name:
        return True
    if first.table == second.table and first.targets & second.targets:
        return False
    if first.is_named_after(method) or second.is_named_after(method):
        return first.is_named_after(method) and second.is_named_after(method)
    return first.entry_index == second.entry_index
