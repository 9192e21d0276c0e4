"""Submissions that are a directory with the estimates of one method, and its details in submission.yaml."""

import datetime
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import yaml

from harness import limits
from harness.errors import InputError
from harness.io.files import DiskFile, normalize_file_name, read_text
from harness.store.rows import Rows

DETAILS_FILE = "submission.yaml"
REJECTED = "submission rejected"
"""The start of the reason in `problems`."""
_MAX_LENGTHS = {"name": 60, "authors": 1000, "link": 1000}


class SubmissionDetails(msgspec.Struct, forbid_unknown_fields=True):
    """The keys of submission.yaml."""

    name: str
    date: datetime.date
    authors: str | list[str]
    link: str

    @property
    def author_text(self) -> str:
        return self.authors if isinstance(self.authors, str) else ", ".join(self.authors)


@dataclass(frozen=True)
class SubmissionDirectory:
    """One submission's directory."""

    path: Path
    entry_index: int  # of the item of `dataset.predictions` that it came from
    files: tuple[Path, ...]  # of estimates
    details: SubmissionDetails | None  # None if the directory is rejected

    @property
    def prefix(self) -> str:
        """The start of the name of each of its files in `problems`."""
        return f"{DiskFile(self.path.absolute() if self.path == Path() else self.path).name}/"


def is_http_url(text: str) -> bool:
    """Check whether `text` is an http or https URL, and so is safe as the target of a link.

    >>> is_http_url("https://example.org/a?b=1"), is_http_url("javascript:alert(1)")
    (True, False)
    """
    return text.isprintable() and bool(re.fullmatch(r"https?://[^\s/\\?#]+([/?#]\S*)?", text))


def read_details(path: Path) -> SubmissionDetails:
    """Read and validate a submission.yaml."""
    text = read_text(DiskFile(path))
    limits.SUBMISSION_DETAILS.check_value(len(text))
    try:
        # BaseLoader reads every scalar as text, so that a name such as 007 is not converted.
        details = msgspec.convert(yaml.load(text, yaml.BaseLoader), SubmissionDetails)
    except yaml.MarkedYAMLError as error:
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"not valid YAML{line}: {error.problem}") from None
    except yaml.YAMLError, RecursionError, OverflowError:
        raise InputError("not valid YAML") from None
    except ValueError as error:  # msgspec's ValidationError, or an escape that is not a character
        cause = str(error).replace("`$.", "`").removeprefix("Object ").encode(errors="replace").decode()
        raise InputError(f"{cause}; expected the keys name, date (YYYY-MM-DD), authors and link") from None
    for key, value in (("name", details.name), ("authors", details.author_text), ("link", details.link)):
        if not 0 < len(value) <= _MAX_LENGTHS[key]:
            raise InputError(f"{key} must have 1 to {_MAX_LENGTHS[key]} characters, got {len(value)}")
        if not value.isprintable() or value != value.strip():
            raise InputError(f"{key} must be one line of printable text with no surrounding spaces, got {value!r}")
    if not is_http_url(details.link):
        raise InputError("link must be a URL that starts with http:// or https://")
    return details


def split_entries(entries: Sequence[Sequence[Path]], rows: Rows) -> tuple[list[list[Path]], list[SubmissionDirectory]]:
    """Split the files of each entry into submission directories and the rest, and add the problems to `rows`.

    In an entry that has any submission.yaml, a file without one is rejected.
    """
    plain_entries: list[list[Path]] = []
    directories: dict[Path, SubmissionDirectory] = {}
    for entry_index, entry in enumerate(entries):
        paths = [path for path in entry if path.name.lower() != "readme.md"]
        files: dict[Path, list[Path]] = {path.parent: [] for path in paths if path.name == DETAILS_FILE}
        plain_entries.append([] if files else paths)
        if not files:
            continue
        roots = {directory.parent for directory in files}
        for path in paths:
            # The other subdirectories beside a submission's are submissions without details.
            candidates = [
                *(parent for parent in path.parents if parent in files),
                *(parent for parent in path.parents if parent.parent in roots and parent not in roots),
            ]
            if candidates:
                files.setdefault(candidates[0], []).append(path)
            else:
                rows.add_problem(None, DiskFile(path).name, f"{REJECTED}: its directory has no {DETAILS_FILE}")
        for directory, directory_files in files.items():
            if directory.resolve() not in directories:
                directories[directory.resolve()] = _open_directory(directory, entry_index, directory_files, rows)
    return plain_entries, list(directories.values())


def _open_directory(directory: Path, entry_index: int, paths: Sequence[Path], rows: Rows) -> SubmissionDirectory:
    files = tuple(path for path in paths if path.name != DETAILS_FILE)
    rejected = SubmissionDirectory(directory, entry_index, (), None)
    try:
        for path in paths:
            # A symbolic link could enter the benchmark's labels, or another entrant's estimates.
            if not path.resolve().is_relative_to(directory.resolve()):
                name = normalize_file_name(path.relative_to(directory).as_posix())
                raise InputError(f"{name} is a symbolic link to a file outside the submission")
        if directory / DETAILS_FILE not in paths:
            raise InputError(f"its directory has no {DETAILS_FILE}")
        details = read_details(directory / DETAILS_FILE)
        if not files:
            raise InputError("its directory has no file of estimates")
    except InputError as error:
        rows.add_problem(None, rejected.prefix + DETAILS_FILE, f"{REJECTED}: {error}")
        return rejected
    return SubmissionDirectory(directory, entry_index, files, details)


def record_submissions(directories: Sequence[SubmissionDirectory], accepted_files: Collection[str], rows: Rows) -> None:
    """Add each of `directories` to the table `submissions` of `rows`, which must have all their problems."""
    problems = tables["problems"].to_pylist() if directories and "problems" in (tables := rows.to_tables()) else []
    for directory in directories:
        prefix, details = directory.prefix, directory.details
        reasons = [
            f"{problem['item']}: {problem['reason'].removeprefix(f'{REJECTED}: ')}".replace(prefix, "")
            for problem in problems
            if problem["item"].startswith(prefix)
        ]
        rows.add(
            "submissions",
            submission=Path(prefix).name,
            name=details and details.name,
            date=details and details.date.isoformat(),
            authors=details and details.author_text,
            link=details and details.link,
            status="accepted" if any(name.startswith(prefix) for name in accepted_files) else "rejected",
            reason=" ".join([*reasons[:1], *([f"(and {len(reasons) - 1} more)"] if reasons[1:] else [])]) or None,
        )
