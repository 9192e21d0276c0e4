"""Reading and writing of CASP's QA submissions."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.io.files import File, read_text
from harness.io.structures import get_model_name, make_names_unique, strip_structure_suffix
from harness.protein.confidence import is_percentage_scale
from harness.protein.pool import Estimates

_HEADERS = ("PFRMAT", "TARGET", "AUTHOR", "REMARK", "METHOD", "MODEL", "QMODE")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[Xx]|(?i:[-+]?(?:nan|inf))"
_VALUES = re.compile(rf"(?:(?:{_NUMBER})(?:\s+|$))*+")
_INTERFACE = re.compile(r"[\w#+-]+:\S+")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_S_SCORE_REMARK = re.compile(r"S-score 1/\(1\+rms\^2/(\d+\.?\d*)\)")
_TOKENS_PER_LINE = 20
SELECTION_SIZE = 5
"""The number of models in a QMODE 3 submission."""
DEFAULT_AUTHOR = "0000-0000-0000"
"""A placeholder in the format of CASP's registration codes."""
MAX_MAGNITUDE = 1e30
"""A larger estimate would overflow a 32-bit column, or the sums of squares of a correlation."""
InterfaceConfidences = Mapping[str, Mapping[str, float]]
"""By model, the confidence in each interface residue, which is named as in A22."""


@dataclass(frozen=True, eq=False)
class Record:
    """One model's values as parsed from the file; NaN for X."""

    model: str
    score: float
    extra_values: np.ndarray  # after the global score: per-residue errors in Å, or an interface score
    interface: tuple[str, ...] = ()  # CASP15's `A22:0.97` tokens


@dataclass(frozen=True)
class Submission:
    """One MODEL block of a QA file."""

    headers: tuple[tuple[str, str], ...]
    records: tuple[Record, ...]

    def get_header(self, keyword: str) -> str:
        """Get the values of all header records named `keyword`, joined by spaces."""
        return " ".join(value for name, value in self.headers if name == keyword)

    @property
    def is_selection(self) -> bool:
        """Whether this is CASP16's QMODE 3, whose records are model names without numbers, best first."""
        return self.get_header("QMODE").endswith("3")


def read_submissions(file: File) -> list[Submission]:
    """Read one submission for each MODEL block."""
    text = read_text(file)
    if not text.isascii():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    submissions = [_parse_block(headers, lines) for headers, lines in _split_blocks(text) if lines]
    if not submissions:
        raise InputError("the file has no model scores")
    if (format_name := submissions[0].get_header("PFRMAT").upper()) not in ("QA", ""):
        raise InputError(f"PFRMAT must be QA, got {format_name}")
    return submissions


def _split_blocks(text: str) -> Iterator[tuple[tuple[tuple[str, str], ...], list[str]]]:
    headers: list[tuple[str, str]] = []
    lines: list[str] = []
    for line in map(str.strip, text.splitlines()):
        keyword, *rest = line.split(maxsplit=1) or ["#"]
        # A model may be named "model" or "target", so keywords are case-insensitive only before the records.
        keyword = keyword if lines and rest else keyword.upper()
        if keyword == "END" or (keyword in ("PFRMAT", "MODEL") and lines):
            yield tuple(headers), lines
            headers, lines = [entry for entry in headers if entry[0] not in ("MODEL", "QMODE")], []
        if keyword == "PFRMAT":
            headers, lines = [], []
        if keyword in _HEADERS and not (line.startswith(keyword.lower()) and "." in line and keyword == "MODEL"):
            headers.append((keyword, "".join(rest)))
        elif keyword != "END" and not keyword.startswith("#"):
            lines.append(line)
    yield tuple(headers), lines


def _parse_block(headers: tuple[tuple[str, str], ...], lines: list[str]) -> Submission:
    if not Submission(headers, ()).is_selection:
        return Submission(headers, tuple(_parse_records(lines)))
    names = " ".join(lines).replace(",", " ").split()
    if number := next(filter(_VALUES.fullmatch, names), None):
        raise InputError(f"QMODE 3 lists model names without scores, but the file has {number[:40]!r}")
    if len(names) > SELECTION_SIZE:
        raise InputError(f"QMODE 3 selects {SELECTION_SIZE} models, but the file lists {len(names)}")
    return Submission(headers, tuple(Record(name, math.nan, np.empty(0)) for name in names))


def _parse_records(lines: list[str]) -> Iterator[Record]:
    """Parse the records. Each starts at a token that is neither a number nor X, and may span many lines."""
    text, position = " ".join(lines), 0
    token_pattern = re.compile(r"(\S+)\s*")
    while token := token_pattern.match(text, position):
        name, values = token.group(1), _VALUES.match(text, token.end())
        assert values
        position, interface = values.end(), []
        while (token := token_pattern.match(text, position)) and _INTERFACE.fullmatch(token.group(1)):
            position = token.end()
            interface.append(token.group(1))
        if token and _DECIMAL_COMMA.fullmatch(token.group(1)):
            raise InputError(f"{token.group(1)!r} has a decimal comma; CASP's format needs a point")
        if not values.group():
            raise InputError(f"not a QA submission: no score follows {name[:40]!r}")
        if _VALUES.fullmatch(name):
            raise InputError(f"not a QA submission: a model's name must come before {name[:40]!r}")
        numbers = np.array(values.group().lower().replace("x", "nan").split(), float)
        yield Record(name, float(numbers[0]), numbers[1:], tuple(interface))


def write_submission(submission: Submission) -> str:
    """Serialize a submission in CASP's QA format."""
    lines = [f"{keyword} {value}".rstrip() for keyword, value in submission.headers]
    for record in submission.records:
        name = record.model
        if len(name.split()) != 1 or _VALUES.fullmatch(name) or name in (*_HEADERS, "END") or name[0] == "#":
            raise InputError(f"CASP's format cannot hold the model name {name!r}; rename the file")
        numbers = ["X" if math.isnan(value) else repr(value) for value in [record.score, *record.extra_values.tolist()]]
        tokens = [name] if submission.is_selection else [name, *numbers, *record.interface]
        lines += [
            " ".join(tokens[start : start + _TOKENS_PER_LINE]) for start in range(0, len(tokens), _TOKENS_PER_LINE)
        ]
    return "\n".join([*lines, "END", ""])


def set_author(submission: Submission, author: str | None) -> Submission:
    """Return the submission with `author` as its AUTHOR record, which follows PFRMAT and TARGET.

    None leaves it unchanged.
    """
    if author is None:
        return submission
    if not author.strip() or not author.isprintable():
        raise InputError(f"author must be one line of text, such as a CASP registration code, got {author!r}")
    leading = [header for header in submission.headers if header[0] in ("PFRMAT", "TARGET")]
    trailing = [header for header in submission.headers if header[0] not in ("PFRMAT", "TARGET", "AUTHOR")]
    return replace(submission, headers=(*leading, ("AUTHOR", author.strip()), *trailing))


def build_selection(target: str, method: str, names: Sequence[str]) -> Submission:
    """Build a QMODE 3 submission from model names, best first."""
    headers = ("PFRMAT", "QA"), ("TARGET", target), ("AUTHOR", DEFAULT_AUTHOR), ("METHOD", method), ("MODEL", "2")
    records = tuple(Record(name, math.nan, np.empty(0)) for name in names[:SELECTION_SIZE])
    return Submission((*headers, ("QMODE", "3")), records)


def build_submission(
    target: str,
    method: str,
    names: Sequence[str],
    estimates: Estimates,
    confidences: InterfaceConfidences | None = None,
) -> Submission:
    """Build a QMODE 2 submission if there are per-residue errors in Å, otherwise QMODE 1.

    With `confidences` or an interface score, use CASP15's form: SCORE, QSCORE, and in QMODE 2 the interface residues.
    """
    has_residues = estimates.distance is not None and bool(np.isfinite(estimates.distance).any())
    extra_values = estimates.distance if estimates.distance is not None and has_residues else np.empty((len(names), 0))
    interface_score = np.full(len(names), np.nan) if estimates.interface_score is None else estimates.interface_score
    is_assembly = bool(confidences) or np.isfinite(interface_score).any()
    if is_assembly:
        has_residues, extra_values = bool(confidences), interface_score[:, None]
    remark = [("REMARK", estimates.basis)] if estimates.basis else []
    headers = [("PFRMAT", "QA"), ("TARGET", target), ("AUTHOR", DEFAULT_AUTHOR), *remark, ("METHOD", method)]
    # MODEL 2 is the second stage up to CASP14, and the selection in CASP16.
    headers.append(("MODEL", "1" if is_assembly else "2"))
    # The format allows no whitespace in a name. Name matching ignores punctuation, so the names round-trip.
    output_names = ["_".join(name.split()) for name in names]
    output_names = output_names if len(set(output_names)) == len(names) else list(names)
    records = []
    for name, output_name, score, row in zip(
        names, output_names, estimates.score.tolist(), extra_values.astype(float), strict=True
    ):
        tokens = tuple(f"{residue}:{value:.6g}" for residue, value in (confidences or {}).get(name, {}).items())
        if tokens or not np.isnan([score, *row]).all():
            records.append(Record(output_name, score, row, tokens))
    return Submission((*headers, ("QMODE", "2" if has_residues else "1")), tuple(records))


@dataclass(frozen=True)
class SubmissionPredictions:
    """The validated predictions of one submission."""

    models: list[str]
    estimates: Estimates
    interface_confidences: InterfaceConfidences
    notes: list[str]  # one for each kind of value that was discarded
    is_selection: bool = False  # QMODE 3: `models` are in order, best first, and have no estimates

    def match_to_pool(self, resolve_name: Callable[[str], str | None], example_name: str) -> SubmissionPredictions:
        """Select the models that `resolve_name` finds, under their pool names. `example_name` is for the error."""
        row_by_name = {
            name: row for row, submitted_name in enumerate(self.models) if (name := resolve_name(submitted_name))
        }
        if not row_by_name:
            raise InputError(f"none of its models is in the pool, which has names such as {example_name}")
        unknown_names = [submitted_name for submitted_name in self.models if not resolve_name(submitted_name)]
        notes = [f"{len(unknown_names)} model(s) not in the pool, such as {unknown_names[0]}"] if unknown_names else []
        confidences = {
            name: self.interface_confidences[self.models[row]]
            for name, row in row_by_name.items()
            if self.models[row] in self.interface_confidences
        }
        estimates = self.estimates.select_models(list(row_by_name.values()))
        return SubmissionPredictions(list(row_by_name), estimates, confidences, self.notes + notes, self.is_selection)


def extract_predictions(submission: Submission, length: int | None) -> SubmissionPredictions:
    """Extract the predictions. `length` is the target's; it defaults to the most frequent per-residue error count."""
    notes: list[str] = []
    records = _deduplicate_records(submission.records, notes)
    if submission.is_selection and len(records) < SELECTION_SIZE:
        notes.append(f"QMODE 3 selects {SELECTION_SIZE} models, but the file lists {len(records)} distinct one(s)")
    score, interface = _validate_scores([record.score for record in records], "global", notes), None
    if _is_assembly_format(records):
        interface = _validate_scores(
            [next(iter(record.extra_values), np.nan) for record in records], "interface", notes
        )
    estimates = Estimates(score, _extract_errors(submission, records, length, notes), interface_score=interface)
    names = make_names_unique([(record.model, get_model_name(record.model)) for record in records])
    return SubmissionPredictions(
        names, estimates, _parse_interface_confidences(names, records, notes), notes, submission.is_selection
    )


def _parse_interface_confidences(
    names: Sequence[str], records: Sequence[Record], notes: list[str]
) -> InterfaceConfidences:
    tokens = [
        (name, *token.split(":", 1)) for name, record in zip(names, records, strict=True) for token in record.interface
    ]
    values = pd.to_numeric(pd.Series([value.rstrip(",") for *_, value in tokens]), errors="coerce").to_numpy(float)
    if invalid_count := sum(
        value.upper() != "X" for (*_, value), number in zip(tokens, values, strict=True) if np.isnan(number)
    ):
        notes.append(f"{invalid_count} interface residue(s) with something other than a number")
    confidences: dict[str, dict[str, float]] = {}
    for (name, residue, _), value in zip(
        tokens, _validate_scores(values, "interface residues'", notes).tolist(), strict=True
    ):
        if not math.isnan(value):
            confidences.setdefault(name, {})[residue] = value
    return confidences


def _validate_scores(values: Sequence[float] | np.ndarray, kind: str, notes: list[str]) -> np.ndarray:
    """Replace overflowing values with NaN, and all values if their median is outside [0, 1]."""
    scores = np.where(np.abs(values) <= MAX_MAGNITUDE, values, np.nan)
    finite_scores = scores[np.isfinite(scores)]
    if len(finite_scores) and not 0 <= np.median(finite_scores) <= 1:
        notes.append(f"{kind} scores run from {finite_scores.min():.3g} to {finite_scores.max():.3g}, not from 0 to 1")
        scores[:] = np.nan
    return scores


def _is_assembly_format(records: Sequence[Record]) -> bool:
    """Since CASP15, a second number is the score of an assembly's interface."""
    return max((len(record.extra_values) for record in records), default=0) == 1 or any(
        record.interface for record in records
    )


def _deduplicate_records(records: Sequence[Record], notes: list[str]) -> list[Record]:
    records_by_name: dict[str, Record] = {}
    conflicting_names = set()
    for record in records:
        first = records_by_name.setdefault(strip_structure_suffix(record.model), record)
        if not np.array_equal(
            [first.score, *first.extra_values[:1]], [record.score, *record.extra_values[:1]], equal_nan=True
        ):
            conflicting_names.add(strip_structure_suffix(record.model))
    if conflicting_names:
        notes.append(
            f"{len(conflicting_names)} model(s) repeated with different scores, such as {min(conflicting_names)}"
        )
    return [record for name, record in records_by_name.items() if name not in conflicting_names]


def _extract_errors(
    submission: Submission, records: list[Record], length: int | None, notes: list[str]
) -> np.ndarray | None:
    counts = np.array([len(record.extra_values) for record in records], int)
    if not counts.any() or _is_assembly_format(records):
        return None
    if submission.get_header("QMODE").endswith("1"):
        notes.append("QMODE 1 has no per-residue errors; the numbers after each score are of unknown meaning")
        return None
    length = length or int(np.bincount(counts[counts > 0]).argmax())
    if invalid_counts := [count for count in counts.tolist() if count not in (0, length)]:
        notes.append(
            f"{len(invalid_counts)} model(s) with errors for {invalid_counts[0]} residues; the target has {length}"
        )
    errors = np.full((len(records), length), np.nan)
    for row in np.flatnonzero(counts == length):
        errors[row] = records[row].extra_values
    if (errors < 0).any():
        notes.append(f"{(errors < 0).sum()} negative errors")
    errors[(errors < 0) | (errors > MAX_MAGNITUDE)] = np.nan
    if formula := _S_SCORE_REMARK.search(submission.get_header("REMARK")):
        # Scores are printed to three decimals, so 0 stands for anything under 0.0005.
        return np.sqrt(float(formula.group(1)) * (1 / errors.clip(0.0005, 1) - 1))
    if _resembles_scores(errors, np.array([record.score for record in records])):
        notes.append("the per-residue numbers all lie between 0 and 1: they are scores, not errors in Å")
        return None
    if _resembles_percentages(errors, np.array([record.score for record in records])):
        notes.append("the per-residue numbers look like scores from 0 to 100, not errors in Å")
        return None
    return errors


def _resembles_percentages(errors: np.ndarray, scores: np.ndarray) -> bool:
    """Detect scores from 0 to 100. Real errors may be large too, but they decrease as the global score increases."""
    has_errors = np.isfinite(errors).any(axis=1)
    if not has_errors.any() or not is_percentage_scale(errors[has_errors]):
        return False
    means, scores = np.nanmean(errors[has_errors], axis=1), np.nan_to_num(scores[has_errors], nan=1)
    return bool((means - means.mean()) @ (scores - scores.mean()) > 0 or np.median(scores) > 0.5)


def _resembles_scores(errors: np.ndarray, scores: np.ndarray) -> bool:
    """Detect scores from 0 to 1. A model with all errors below 1 Å would have a global score near 1."""
    has_errors = np.isfinite(errors).any(axis=1)
    return bool(has_errors.any() and np.nanmax(errors) <= 1 and not (scores[has_errors] >= 0.9).all())
