"""A run's provenance, its counts of valid inputs, and the reason for a missing leaderboard."""

import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from typing import Any

import duckdb
import pandas as pd

from harness.evaluation.protocol import Protocol
from harness.methods.base import Method
from harness.metrics.selection import BUILT_IN_SCORES
from harness.pipeline.plan import Plan
from harness.progress import log
from harness.report.layout import get_table_layout
from harness.resources import is_built_in
from harness.store.database import quote_identifier
from harness.store.keys import compute_cache_key, compute_class_version
from harness.store.scores import encode_score, read_scores
from harness.version import __version__

_PACKAGE = "protein-qa-harness"
_UNLABELLED_MODELS_QUERY = """
    select method, count(*), min(target || ' ' || model)
    from predictions semi join labels using (target) anti join labels using (target, model) group by all order by all
"""


def build_provenance(
    database: duckdb.DuckDBPyConnection, plan: Plan, problems: pd.DataFrame, excluded_targets: pd.DataFrame | None
) -> dict[str, Any]:
    """Build the content of provenance.json: the versions, settings and inputs of a run."""
    inputs = database.sql("select distinct target, file, sha256 from inputs order by all").fetchall()
    sources = database.sql("select distinct split_part(source, ' ', 1) from labels order by all").fetchall()
    unlabelled_targets = database.sql("""
        select target, if(status = 'ok', 'it has no labels', status) as reason
        from targets anti join labels using (target) order by all""").df()
    custom_scores = [score for name, score in read_scores(database).items() if name not in BUILT_IN_SCORES]
    excluded_records = [] if excluded_targets is None else excluded_targets.to_dict("records")
    return {
        **get_software_versions(),
        "note": plan.source.note,
        "protocol": plan.protocol.description,
        "bfactor": plan.source.bfactor,
        "method_code": {
            named_method.name: code_hash
            for named_method in plan.methods
            if (code_hash := _hash_custom_code(named_method.method))
        },
        **({"custom_scores": list(map(encode_score, custom_scores))} if custom_scores else {}),
        "config": _hide_variables(plan.config),
        "label_sources": [source for (source,) in sources],
        "targets_left_out": unlabelled_targets.to_dict("records") + excluded_records,
        "inputs_not_used": len(problems),
        "inputs_sha256": compute_cache_key(sorted(sha256 for _, _, sha256 in inputs)),
        "inputs": [f"{sha256}  {f'{target}/' if target else ''}{file}" for target, file, sha256 in inputs],
    }


def _hide_variables(settings: Any, is_variables: bool = False) -> Any:
    """Replace the text of a program's environment `variables`, which may be secret, with a hash. Numbers stay."""
    if isinstance(settings, Mapping):
        return {name: _hide_variables(value, is_variables or name == "variables") for name, value in settings.items()}
    if isinstance(settings, list):
        return [_hide_variables(item, is_variables) for item in settings]
    return f"hidden:{compute_cache_key(settings)[:6]}" if is_variables and isinstance(settings, str) else settings


@cache
def get_software_versions() -> dict[str, Any]:
    """Return the versions of this package, Python, and each installed dependency."""
    libraries = {"python": platform.python_version()}
    for name in sorted({re.split(r"[^\w.-]", line)[0] for line in requires(_PACKAGE) or () if "'dev'" not in line}):
        with suppress(PackageNotFoundError):
            libraries[name] = version(name)
    return {"version": __version__, "libraries": libraries}


def _hash_custom_code(method: Method) -> str | None:
    """Hash a custom method's class with all its imports, or its external program. None for a built-in method."""
    return (
        None
        if is_built_in(method) and not method.version()
        else compute_cache_key(compute_class_version(type(method)), method.version())
    )


def count_valid_inputs(database: duckdb.DuckDBPyConnection) -> dict[str, int]:
    """Count the targets and models that were ingested successfully or have labels."""
    query = """select
        greatest(
            (select count(*) from targets where status = 'ok'),
            (select count(distinct target) from labels),
            (select count(distinct target) from residue_labels where not exists (from labels))),
        greatest((select count(*) from models where status = 'ok'), (select count(*) from labels))"""
    target_count, model_count = database.sql(query).fetchall()[0]
    return {"targets": target_count, "models": model_count}


def can_select_models(database: duckdb.DuckDBPyConnection) -> bool:
    """Check whether any model of an unlabelled target has both a structure and a prediction."""
    query = "from predictions semi join models using (target, model) anti join labels using (target)"
    return bool(database.sql(f"select exists ({query}) and exists (from chains)").fetchall()[0][0])


def warn_about_unlabelled_models(database: duckdb.DuckDBPyConnection) -> None:
    """Log a warning for each method that predicts unlabelled models of labelled targets."""
    for method, count, example in database.sql(_UNLABELLED_MODELS_QUERY).fetchall():
        log.warning(f"{method}: {count} estimate(s) are of models that have no label, such as {example}")


def has_measures(name: str, table: pd.DataFrame) -> bool:
    """Check whether the leaderboard `name` has a value in any measure column."""
    return bool(table.filter(get_table_layout(name).measures).notna().any(axis=None))


def explain_missing_leaderboard(database: duckdb.DuckDBPyConnection, protocol: Protocol) -> str:
    """Return the reason why the run has no leaderboard."""

    def has_rows(query: str) -> bool:
        return bool(database.sql(f"select exists ({query})").fetchall()[0][0])

    truth_query = f"from labels where {quote_identifier(protocol.truth)} is not null"
    if not has_rows("from labels") and not has_rows("from residue_labels"):
        return "no model has a true score"
    if not has_rows(truth_query) and not has_rows("from residue_labels"):
        return f"no model has a true {protocol.truth}; evaluate.truth chooses another score"
    if not has_rows("from predictions where score is not null") and not has_rows("from residue_predictions"):
        return "no method gave an estimate"
    if not has_rows(f"from predictions semi join ({truth_query}) using (target, model)"):
        return "no model has both a true score and an estimate"
    if protocol.least_best and not has_rows(
        f"{truth_query} and {quote_identifier(protocol.truth)} >= {protocol.least_best}"
    ):
        return f"no target has a model that reaches evaluate.least_best={protocol.least_best}"
    return "the methods have too few targets and models in common; see evaluate.target_share and model_share"
