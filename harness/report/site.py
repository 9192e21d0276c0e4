"""The static site of a directory of published leaderboards: an index, and a page for each recipe."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from harness.report.assets import TEMPLATES, escape_json_for_script, read_bundle_file
from harness.report.datasets import load_shipped_manifests
from harness.report.declarations import get_measures
from harness.report.figures import get_figure_caption
from harness.report.packing import Json
from harness.report.published import DATE_FILE, SUBMISSIONS_TABLE, PublishedTable, read_csv_table, read_published_table
from harness.report.recipes import Entrant, Recipe, Site, TableText
from harness.report.tables import COMPARISON_KINDS, describe_comparisons, describe_measures, describe_table
from harness.report.text import parse_marked_cell
from harness.sources.score_tables.submission_directories import is_http_url

PAGE_FILE = "index.html"
_BUNDLE_FILES = ("site.js", "style.css", "licences.txt")
_ENTRANT_COLUMNS = ("method", "predictor")
_PREVIEW_ROW_COUNT = 3
_BIBTEX_ESCAPES = {"\\": r"\textbackslash{}", **{character: "\\" + character for character in "&%$#_{}"}}


def list_drill_down_files(kind: str) -> list[str]:
    """List the files from which a page compares the entrants of the leaderboard `kind`. Empty for another table."""
    return [f"{kind}_by_target.csv", f"{kind}_tests.csv"] if kind in COMPARISON_KINDS else []


@dataclass(frozen=True)
class _Benchmark:
    name: str
    recipe: Recipe
    files: list[str]
    date: str
    provenance: Json | None
    data: Json  # for the front end


def render_site(directory: Path, site: Site, recipes: Mapping[str, Recipe]) -> dict[str, str]:
    """Render the pages of the results in `directory`, with their scripts and styles, by relative path."""
    benchmarks = [_read_benchmark(directory / name, recipe, site) for name, recipe in recipes.items()]
    tasks: dict[str, list[_Benchmark]] = {task: [] for task in site.tasks}
    for benchmark in benchmarks:
        tasks.setdefault(benchmark.recipe.task, []).append(benchmark)
    tasks = {task: members for task, members in tasks.items() if members}
    previews = {benchmark.name: _build_preview(benchmark.data["tables"]) for benchmark in benchmarks}
    files = {name: read_bundle_file(name) for name in _BUNDLE_FILES}
    files[PAGE_FILE] = TEMPLATES.get_template("site_index.html").render(site=site, tasks=tasks, previews=previews)
    for benchmark in benchmarks:
        files[f"{benchmark.name}/{PAGE_FILE}"] = TEMPLATES.get_template("site_benchmark.html").render(
            site=site,
            benchmark=benchmark,
            task_index=list(tasks).index(benchmark.recipe.task) + 1,
            manifests=load_shipped_manifests(benchmark.provenance) if benchmark.provenance else [],
            figures={name: get_figure_caption(name[:-4]) for name in benchmark.files if name.endswith(".svg")},
            file_groups=_group_files(benchmark.files),
            commands=_list_commands(benchmark.recipe),
            bibtex=_format_bibtex(site, benchmark),
            summary=escape_json_for_script(msgspec.json.encode(benchmark.data)),
        )
    return files


def list_result_files(directory: Path) -> list[Path]:
    """List the files that one recipe published in `directory`."""
    return sorted(path for path in directory.glob("*") if path.is_file() and path.name != PAGE_FILE)


def _read_benchmark(directory: Path, recipe: Recipe, site: Site) -> _Benchmark:
    paths = {path.name: path for path in list_result_files(directory)}
    provenance = json.loads(paths["provenance.json"].read_bytes()) if "provenance.json" in paths else None
    measures = get_measures(provenance or {})
    tables = {
        name: read_published_table(paths[f"{name}.json"] if f"{name}.json" in paths else paths[f"{name}.csv"], measures)
        for name in [*recipe.keep, SUBMISSIONS_TABLE]
        if paths.keys() & {f"{name}.json", f"{name}.csv"}
    }
    frames = {name: table.values for name, table in tables.items()}
    for file_name in (name for kind in tables for name in list_drill_down_files(kind) if name in paths):
        frames[file_name.removesuffix(".csv")] = read_csv_table(paths[file_name])
    descriptions = []
    for name, table in tables.items():
        text = recipe.tables.get(name, TableText())
        description = describe_table(
            name, text.title or table.title, table.formatted, table.values, table.notes, measures
        )
        for column in description["columns"]:
            column["definition"] = text.columns.get(column["name"], column["definition"])
        descriptions.append(description)
    data = {
        "tables": descriptions,
        "mainTables": list(tables),
        "measures": describe_measures(measures),
        "comparisons": describe_comparisons(frames, measures),
        "entrants": _describe_entrants(tables, recipe, site),
    }
    date = json.loads(paths[DATE_FILE].read_bytes())["date"] if DATE_FILE in paths else ""
    return _Benchmark(directory.name, recipe, [name for name in paths if name != DATE_FILE], date, provenance, data)


def _describe_entrants(tables: Mapping[str, PublishedTable], recipe: Recipe, site: Site) -> list[Json]:
    """Describe each entrant: from its submission, or else by its name, or else by the recipe's first pattern."""
    submitted = {}
    submissions = tables[SUBMISSIONS_TABLE].rows if SUBMISSIONS_TABLE in tables else []
    for row in submissions:
        if row["status"] == "accepted":
            # The link is checked again, since a frozen benchmark's details were not read from a submission.yaml.
            link = row["link"] if is_http_url(row["link"] or "") else ""
            submitted[row["name"]] = Entrant("", row["authors"] or "", row["date"] or "", link)
    entrants_by_name, names = site.entrants | recipe.entrants | submitted, list[str]()
    for table in tables.values():
        if column := next((column for column in _ENTRANT_COLUMNS if column in table.values), None):
            names += map(str, table.values[column].dropna())
    descriptions = []
    for name in dict.fromkeys(names):
        matches = (entrant for pattern, entrant in recipe.entrants.items() if fnmatchcase(name, pattern))
        entrant = entrants_by_name.get(name) or next(matches, Entrant())
        details = msgspec.structs.asdict(entrant) | {"authors": _join_authors(entrant.authors, ", ")}
        descriptions.append({"name": name, **details})
    return descriptions


def _join_authors(authors: str | list[str], separator: str) -> str:
    return authors if isinstance(authors, str) else separator.join(authors)


def _build_preview(tables: list[Json]) -> Json | None:
    """Build the first rows of a recipe's first table for the index, if that table is one ranking."""
    columns = {column["name"]: column for column in tables[0]["columns"]} if tables else {}
    if "place" not in columns or not (measure := columns.get(tables[0]["rankedBy"])):
        return None
    names = next(columns[name]["cells"] for name in _ENTRANT_COLUMNS if name in columns)
    rows = zip(columns["place"]["cells"], names, map(parse_marked_cell, measure["cells"]), strict=True)
    return {
        "measure": measure,
        "entrant_count": len(names),
        "target_count": max(filter(None, columns["targets"]["values"]), default=0) if "targets" in columns else 0,
        "rows": [(rank, name, value, mark) for rank, name, (value, mark, _) in rows][:_PREVIEW_ROW_COUNT],
    }


def _list_commands(recipe: Recipe) -> list[str]:
    return [shlex.join(["harness", *arguments]) for arguments in recipe.parse_commands("out/publish")]


def _group_files(names: list[str]) -> dict[str, dict[str, str]]:
    """Group file names by their stem, and then by their suffix."""
    groups: dict[str, dict[str, str]] = {}
    for name in names:
        stem, _, suffix = name.partition(".")
        groups.setdefault(stem, {})[suffix] = name
    return groups


def _format_bibtex(site: Site, benchmark: _Benchmark) -> str:
    provenance: Mapping[str, Any] = benchmark.provenance or {}
    remarks = [f"Results of {benchmark.date}"] if benchmark.date else []
    if provenance:
        remarks.append(f"protein-qa-harness {provenance['version']}; inputs {provenance['inputs_sha256'][:12]}")
    texts = {
        "title": benchmark.recipe.title,
        "author": _join_authors(site.authors, " and "),
        "howpublished": site.title,
        "year": benchmark.date[:4],
        "note": "; ".join(remarks),
    }
    fields = {key: text.translate(str.maketrans(_BIBTEX_ESCAPES)) for key, text in texts.items() if text}
    # Braces keep the capitals of a title, and an organisation's name in one piece.
    for key in {"title", "author"} & fields.keys():
        if key == "title" or isinstance(site.authors, str):
            fields[key] = f"{{{fields[key]}}}"
    if site.url:
        fields["url"] = f"{site.url.rstrip('/')}/{benchmark.name}/"
    lines = "".join(f"  {key} = {{{value}}},\n" for key, value in fields.items())
    return f"@misc{{{re.sub('[^A-Za-z0-9]+', '-', benchmark.name)},\n{lines}}}"
