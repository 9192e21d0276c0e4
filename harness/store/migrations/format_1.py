"""Reading what release 0.1.0 stored. Its files are never changed: views give them the current tables and columns."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from harness.protein.confidence import SELF_REPORTED_SCORES
from harness.store.schemas import SCHEMAS, get_sql_type
from harness.target.files import MODEL_NUMBER

_NULL_SCORES = ", ".join(f"null::double as {name}" for name in SELF_REPORTED_SCORES)
DERIVED_TABLES = {
    "chains": """
        select target, 'A' as chain, 1 as entity, 'protein' as polymer, 1 as first_residue, length as last_residue,
            sequence
        from targets where sequence is not null""",
    "models": f"""
        select target, model, 'ok' as status, regexp_replace(model, '{MODEL_NUMBER}', '') as predictor,
            null::varchar as file, null::varchar as chain, null::varchar as matching, null::double as coverage,
            null::varchar as bfactor_sign, null::integer as rank, {_NULL_SCORES}
        from labels""",
}
"""For a run that lacks them. Every target was one protein chain, and score tables listed no models."""
_FIGURES = ("global", "local", "local_auc", "accuracy")


def build_missing_columns_sql(table: str, file: Path) -> str:
    """Build the SQL that follows `select *` to add, as NULL, the columns that `file` lacks."""
    stored_columns = pq.read_schema(file).names
    return "".join(
        f", null::{get_sql_type(field)} as {field.name}"
        for field in SCHEMAS.get(table, ())
        if field.name not in stored_columns
    )


def recover_settings(out: Path, stages: Mapping[str, Mapping[str, Sequence[str]]]) -> dict[str, Any]:
    """Recover a run's settings from provenance.json, and its store from the paths in `stages`."""
    try:
        settings = dict(json.loads((out / "leaderboards" / "provenance.json").read_bytes())["config"])
    except OSError, ValueError, KeyError, TypeError:
        return {}
    settings["evaluate"] = {**settings.get("evaluate", {}), "name": "harness-1", "missing": "common"}
    stored_paths = [path for tables in stages.values() for paths in tables.values() for path in paths]
    return settings | ({"store": str((out / stored_paths[0]).resolve().parents[2])} if stored_paths else {})


def iter_written_files(out: Path, stages: Mapping[str, Mapping[str, Sequence[str]]]) -> Iterator[Path]:
    """Yield the files that a run wrote to `out`, since format 1 had no output manifest."""
    yield out / "catalogue.json"
    yield from out.glob("predicted/*/distances.npz")
    yield from out.glob("predicted/*/references/folded_*.pdb")
    yield from (path for path in out.glob("weights/*.json") if _has_prefix(path, b'{"format":1,"method":'))
    directory = out / "leaderboards"
    if not _has_prefix(directory / "provenance.json", b'{\n "version": '):
        return
    yield directory / "provenance.json"
    tables = {table.removeprefix("leaderboard_") for table in stages.get("evaluate", ())}
    for name in tables | {path.stem for path in directory.glob("*.json") if _has_prefix(path, b'{\n "title": ')}:
        yield from (directory / f"{name}{suffix}" for suffix in (".csv", ".md", ".tex", ".json"))
    yield from (directory / f"{name}.svg" for name in _FIGURES)
    if (out / "report.html").is_file() and b"receiveDetail" in (out / "report.html").read_bytes():
        yield out / "report.html"
        yield from out.glob("report_files/" + "[0-9a-f]" * 16 + ".js")


def iter_sweep_files(out: Path) -> Iterator[Path]:
    """Yield the leaderboard files that a sweep wrote to `out`."""
    for path in out.glob("leaderboards/sweep*.json"):
        if _has_prefix(path, b'{\n "title": '):
            yield from (path.with_suffix(suffix) for suffix in (".csv", ".md", ".tex", ".json", ".svg"))


def _has_prefix(path: Path, prefix: bytes) -> bool:
    return path.is_file() and path.read_bytes().startswith(prefix)
