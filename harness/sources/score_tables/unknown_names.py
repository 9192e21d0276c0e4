"""Description of the targets and models that a submission has and the data set lacks."""

import difflib
from collections.abc import Iterable

import duckdb

_MAX_EXAMPLES = 3


def format_with_near_match(name: str, known_names: Iterable[str]) -> str:
    """Format `name` with the closest of `known_names`, if any is close.

    >>> format_with_near_match("T0951x", ["T0951", "H1106"]), format_with_near_match("other", ["T0951"])
    ('T0951x (did you mean T0951?)', 'other')
    """
    matches = difflib.get_close_matches(name, sorted(known_names), n=1)
    return f"{name} (did you mean {matches[0]}?)" if matches else name


def describe_unknown_names(database: duckdb.DuckDBPyConnection, models: str) -> str:
    """Count the targets and models of the FROM item `models` that `benchmark_models` lacks, with examples."""
    unknown_targets = database.sql(
        f"select distinct target from {models} anti join benchmark_models using (target) order by all"
    ).fetchall()
    unknown_models = database.sql(
        f"from {models} anti join benchmark_models using (target, model) semi join benchmark_models using (target) "
        "order by all"
    ).fetchall()

    def list_candidates(column: str, condition: str, *parameters: str) -> list[str]:
        # A name that the submission also has is not the one that it misspelt.
        query = " except ".join(
            f"select {column} from {table} where {condition}" for table in ("benchmark_models", models)
        )
        return [name for (name,) in database.execute(query, parameters).fetchall()]

    descriptions = []
    if unknown_targets:
        candidates = list_candidates("target", "true")
        examples = (format_with_near_match(target, candidates) for (target,) in unknown_targets[:_MAX_EXAMPLES])
        descriptions.append(f"{len(unknown_targets)} unknown target(s), such as {', '.join(examples)}")
    if unknown_models:
        examples = (
            f"{target} {format_with_near_match(model, list_candidates('model', 'target = $1', target))}"
            for target, model in unknown_models[:_MAX_EXAMPLES]
        )
        descriptions.append(f"{len(unknown_models)} unknown model(s) of known targets, such as {', '.join(examples)}")
    return "; ".join(descriptions)
