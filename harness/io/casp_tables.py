"""The Prediction Center's result tables, LGA summaries, domain definitions and group lists."""

import csv
import hashlib
import html
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from harness.errors import InputError
from harness.io.files import File, MemoryFile, is_archive, iter_archive_members, read_bytes, read_text
from harness.io.structures import get_model_name, strip_structure_suffix

_SCORE_BY_COLUMN = {
    **{"GDT_TS": "gdt_ts", "GDT_HA": "gdt_ha", "NP_P": "coverage", "TMSCORE": "tm_score", "LDDT": "lddt"},
    **{"RMS_CA": "rmsd", "QSGLOB": "qs_global", "QSBEST": "qs_best", "DOCKQ_AVG": "dockq"},
    **{"ICS(F1)": "ics", "IPS": "ips", "IPS(JACCCOEF)": "ips"},
}
_NUMBERED_MODEL = re.compile(
    r"(?P<target>[A-Z]\d{4}[a-z\d]*)\.?(?P<kind>TS|AL)(?P<group>\d{3})_(?P<rank>\d+)(?P<part>o?(-D\d+)?)"
)
_CELL = re.compile(r"\[[^\]]*\]|(?:\S+,\s+)*\S+")
"""A cell of a result table. A list, such as `[0.9, 0.8]`, is one cell."""
_LIST_COLUMN = re.compile(r"QS_INTERFACES|\w+_PERINTERFACE", re.IGNORECASE)
_MASSIVEFOLD_PREFIX = re.compile(r"ranked_\d+_|unrelaxed_")
_DOMAIN = re.compile(r"(T\d{4}[a-z\d]*)-(D\d+)\s*:\s*(\d+\s*-\s*\d+(?:\s*[,;]\s*\d+\s*-\s*\d+)*)")
_CLASS = re.compile(r"(TBM|FM|easy|medium|hard|other|multidom|not evaluated)[-/_\w]*", re.IGNORECASE)
_CANONICAL_CLASS_NAMES = {"tbm": "TBM", "fm": "FM"}


@dataclass(frozen=True)
class Domain:
    """An evaluation unit of a CASP target."""

    target: str
    name: str
    ranges: tuple[tuple[int, int], ...]  # first and last residue of each segment
    category: str | None


def read_results(file: File) -> dict[str, dict[str, float]]:
    """Read each model's official scores, with percentages converted to fractions and NaN for N/A."""
    rows = [_split_cells(line) for line in read_text(file).splitlines() if line.strip()]
    start = next((index for index, row in enumerate(rows) if _is_header(row)), None)
    if start is None:
        raise InputError("not a CASP result table: no header with a score such as GDT_TS, and Model or NAME")
    header = [name.upper().lstrip("#") for name in rows[start]]
    for row in rows[start + 1 :]:
        if len(row) != len(header):
            raise InputError(f"the row of {' '.join(row[:2])} has {len(row)} columns, and the header {len(header)}")
    table = [dict(zip(header, row, strict=True)) for row in rows[start + 1 :]]
    # LGA names a row model.target.lga:SUMMARY(GDT).
    results: dict[str, dict[str, float]] = {cells.get("MODEL") or cells["NAME"].split(".")[0]: {} for cells in table}
    for name in (name for name in _SCORE_BY_COLUMN if name in header):
        values = {cells.get("MODEL") or cells["NAME"].split(".")[0]: _parse_number(cells[name]) for cells in table}
        # Which scores are percentages differs between single-chain and assembly tables.
        is_percent = _SCORE_BY_COLUMN[name] != "rmsd" and any(value > 1.5 for value in values.values())
        for model, value in values.items():
            results[model][_SCORE_BY_COLUMN[name]] = value / 100 if is_percent else value
    return results


def _split_cells(line: str) -> list[str]:
    return ["".join(cell.split()) for cell in _CELL.findall(line)]


def _align_to_header(row: list[str], header: list[str]) -> list[str]:
    """Blank the columns of per-interface lists, which take any number of cells, so that the other cells align."""
    indices = [index for index, name in enumerate(header) if _LIST_COLUMN.fullmatch(name)]
    if not indices or indices[-1] - indices[0] + 1 != len(indices) or len(row) < len(header) - len(indices):
        return row
    trailing_count = len(header) - indices[-1] - 1
    return row[: indices[0]] + ["-"] * len(indices) + row[len(row) - trailing_count :]


def _is_header(row: list[str]) -> bool:
    names = {name.upper().lstrip("#") for name in row}
    return bool(names & {"MODEL", "NAME"} and names & _SCORE_BY_COLUMN.keys())


def split_table_by_target(file: File) -> dict[str, File]:
    """Split a table into one for each target, such as T1201-D1 or T1201o. Incomplete rows are skipped.

    The section `Target: H1265_v2` scores the models of H1265 against a second native, and becomes a separate table.
    """
    header, rows_by_target, section = list[str](), dict[str, list[list[str]]](), ""
    for row in map(_split_cells, read_text(file).splitlines()):
        if row[:1] == ["Target:"]:
            section = "".join(row[1:2])
        elif _is_header(row):
            header = row
        elif model := next(filter(None, map(_NUMBERED_MODEL.fullmatch, row[:2])), None):
            # A row may lack its number under `#`.
            cells = _align_to_header(["-", *row] if header[:1] == ["#"] and row[0] == model[0] else row, header)
            if len(cells) == len(header):
                name = section if re.search(r"_v\d$", section) else model["target"] + model["part"]
                rows_by_target.setdefault(name, [header]).append(cells)
    if not rows_by_target:
        raise InputError("not a CASP result table: it lists no model")
    return {
        name: MemoryFile(file.name, "\n".join(map(" ".join, rows)).encode()) for name, rows in rows_by_target.items()
    }


def read_stoichiometries(file: File) -> dict[str, list[int]]:
    """Read subunit copy counts from the target list. A2B1 means two copies of subunit A and one of B."""
    rows = csv.DictReader(read_text(file).splitlines(), delimiter=";")
    if not {"Target", "Oligo.State"} <= set(rows.fieldnames or ()):
        raise InputError("not CASP's list of targets, which has the columns Target and Oligo.State")
    states = {row["Target"].strip(): (row["Oligo.State"] or "").strip() for row in rows}
    return {
        name: [int(count) for count in re.findall(r"\d+", state)] if re.fullmatch(r"([A-Z]\d{1,3})+", state) else []
        for name, state in states.items()
    }


def _parse_number(cell: str) -> float:
    try:
        # -1 marks a model that could not be scored.
        return math.nan if cell in ("N/A", "-") or float(cell) == -1 else float(cell)
    except ValueError:
        raise InputError(f"{cell!r} is not a number") from None


def _read_rows(file: File) -> Iterator[list[str]]:
    """Read the cells of a saved web page, of CSV, or of two columns of plain text."""
    text = read_text(file)
    if re.search("<t[dh]", text, re.IGNORECASE):
        for row in re.split(r"<tr\b", text, flags=re.IGNORECASE)[1:]:
            cells = re.split(r"<t[dh]\b[^>]*>", row, flags=re.IGNORECASE)[1:]
            yield [" ".join(html.unescape(re.sub("<[^>]*>", " ", cell)).split()) for cell in cells]
    else:
        separator = max(",;\t ", key=text.partition("\n")[0].count if re.search("[,;\t]", text) else " ".count)
        for cells in csv.reader(text.splitlines(), delimiter=separator):
            yield [cell.strip() for cell in cells]


def read_domains(file: File) -> list[Domain]:
    """Read CASP's domain definitions from HTML, CSV or plain text."""
    domains = {}
    for cells in _read_rows(file):
        classes = [cell for cell in cells if _CLASS.fullmatch(cell)]
        category = (
            re.sub("tbm|fm", lambda word: _CANONICAL_CLASS_NAMES[word.group()], classes[0].lower()) if classes else None
        )
        for target, number, spans in _DOMAIN.findall(" | ".join(cells)):
            domains[target, number] = Domain(target, f"{target}-{number}", _parse_ranges(spans), category)
    if not domains:
        raise InputError("it defines no domain; a definition looks like 'T0950-D1: 12-353'")
    return list(domains.values())


def _parse_ranges(text: str) -> tuple[tuple[int, int], ...]:
    return tuple((int(first), int(last)) for first, last in re.findall(r"(\d+)\s*[-–]\s*(\d+)", text))


def read_ranges(file: File) -> tuple[tuple[int, int], ...]:
    """Read a domain's inclusive residue ranges, written as `12-80, 140-200`."""
    ranges = sorted(_parse_ranges(read_text(file).rpartition(":")[2]))
    ends = [0, *(last for _, last in ranges)]
    if not ranges or any(not end < first <= last for end, (first, last) in zip(ends, ranges, strict=False)):
        raise InputError("it must list ranges of residues that do not overlap, such as 12-80, 140-200")
    return tuple(ranges)


def find_identical_models(anonymous_files: Iterable[File], named_files: Iterable[File]) -> dict[str, list[str]]:
    """Find, for each anonymous model of stage 1, the named models that have the same atom lines."""

    def compute_checksums(files: Iterable[File]) -> Iterator[tuple[str, bytes]]:
        for file in (
            member
            for source in files
            for member in (iter_archive_members(source) if is_archive(source.name) else [source])
        ):
            with suppress(InputError):
                atoms = re.findall(rb"^ATOM.{8}(.{42})", read_bytes(file), re.MULTILINE)
                yield get_model_name(file.name), hashlib.sha256(b"".join(atoms)).digest()

    names: dict[bytes, list[str]] = {}
    for name, checksum in sorted(compute_checksums(named_files)):
        names.setdefault(checksum, []).append(name)
    return {name: names.get(checksum, []) for name, checksum in compute_checksums(anonymous_files)}


def read_groups(file: File) -> dict[str, str]:
    """Read group names by three-digit group number. They are the first two columns, in either order."""
    groups = {}
    for cells in _read_rows(file):
        if len(cells) < 2:
            continue
        for number, name in (cells[:2], cells[1::-1]):
            if match := re.fullmatch(r"(?:QA|TS)?(\d{1,3})s?", number):
                groups[match.group(1).zfill(3)] = name
                break
    if not groups:
        raise InputError("it lists no group number beside a name")
    return groups


def build_model_resolver(models: Iterable[str], groups: Mapping[str, str]) -> Callable[[str], str | None]:
    """Build a function that resolves a name, with a group number or group name, to one of `models`.

    It ignores letter case, punctuation, file suffixes and parent directories that the names in `models` lack.

    >>> build_model_resolver(["QUARK_TS1"], {"145": "QUARK"})("T0949TS145_1-D1")
    'QUARK_TS1'
    """

    def normalize_name(name: str) -> str:
        if match := _NUMBERED_MODEL.fullmatch(name):
            name = f"{groups.get(match['group'], match['group'])}_{match['kind']}{match['rank']}"
        return re.sub(r"[\W_]", "", name).casefold()

    def strip_prefixes(name: str) -> str:
        """CASP16's selections name MassiveFold's models with and without `ranked_N_` and `unrelaxed_`."""
        return normalize_name(_MASSIVEFOLD_PREFIX.sub("", strip_structure_suffix(name)))

    model_names = set(models)
    models_by_stem: dict[str, list[str]] = {}
    models_by_key: dict[str, list[str]] = {}
    for model in model_names:
        models_by_key.setdefault(normalize_name(model), []).append(model)
        models_by_stem.setdefault(strip_prefixes(model), []).append(model)

    def resolve_name(name: str) -> str | None:
        parts = strip_structure_suffix(name).replace("\\", "/").split("/")
        for path_suffix in ("/".join(parts[start:]) for start in range(len(parts))):
            if (
                candidates := [path_suffix]
                if path_suffix in model_names
                else models_by_key.get(normalize_name(path_suffix))
            ):
                return candidates[0] if len(candidates) == 1 else None
        candidates = models_by_stem.get(strip_prefixes(parts[-1]), [])
        return candidates[0] if len(candidates) == 1 else None

    return resolve_name
