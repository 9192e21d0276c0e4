"""The allow-list of a blind benchmark. A table, column or setting that is not listed here is withheld."""

from collections.abc import Collection

import duckdb

from harness.io.entries import OK
from harness.metrics.selection import BUILT_IN_SCORES
from harness.protein.confidence import SELF_REPORTED_SCORES
from harness.sources.score_tables.columns import normalize_score_name
from harness.store.database import quote_identifier, quote_literal
from harness.store.schemas import SCHEMAS, get_sql_type

BLIND_COLUMNS = {
    # Not `class`: assessors assign it from the native and from the models' true scores.
    "targets": ("target", "status", "split", "length", "sequence", "is_inferred", "counts_unpredicted"),
    "target_facts": ("target", "family"),
    "folds": ("target", "fold"),
    "chains": ("target", "chain", "entity", "polymer", "first_residue", "last_residue", "sequence"),
    "domains": ("target", "first_residue", "last_residue", "is_from_native"),
    "models": (
        *("target", "model", "status", "predictor", "file", "chain", "matching", "coverage", "bfactor_sign", "rank"),
        *SELF_REPORTED_SCORES,
    ),
    "model_chains": (
        *("target", "model", "chain", "sequence"),
        *("numbers", "residues", "other_coordinates", "other_bfactors"),
    ),
    "model_sequences": ("target", "model", "sequence"),
    "structures": ("target", "model", "coordinates", "bfactors", "numbers", "insertion_codes"),
    "extra_atoms": ("target", "model", "chain", "residue", "atom", "x", "y", "z"),
    "ligands": (
        *("target", "model", "ligand", "name", "category", "chain", "number", "label_chain"),
        *("atom_names", "elements", "coordinates", "bonds", "bond_orders"),
    ),
    "distograms": ("target", "source", "residue", "edges", "probabilities"),
    "alignments": ("target", "sequences", "neff"),
    "profiles": ("target", "residue", "state", "buried"),
    "reference_models": ("target", "model", "source", "coordinates"),
    "pair_confidence": ("target", "model", "score", "first_chain", "second_chain", "value"),
    "aligned_errors": ("target", "model", "eighths"),
    "features": ("target", "model", "feature", "value"),
}
TRUTH_SETTINGS = ("truth", "interface_truth", "second_truth", "second_interface_truth")
BLIND_PROTOCOL_SETTINGS = (
    *("name", *TRUTH_SETTINGS, "interface_residue_truth", "local_truth", "rank_by", "local_rank_by"),
    *("missing", "models", "model_share", "target_share", "residue_share"),
)
_REDACTED_COLUMNS = {
    # The reason for a failure is free text, which may be about the native.
    "status": f"if(status = {quote_literal(OK)}, status, 'not usable')",
    "file": "parse_filename(file, 'both_slash')",
}
_MIN_COPY_CORRELATION, _MIN_CORRELATED_ROWS = 0.9999, 10
"""A feature with this correlation to a label, over this many models, is treated as a rescaled or rounded copy."""


def build_blind_query(table: str, label_features: Collection[str]) -> str:
    """Build the query for the allowed rows of `table`, with NULL in every column that is not allowed."""
    cells = [
        f"({_REDACTED_COLUMNS.get(field.name, field.name) if field.name in BLIND_COLUMNS[table] else 'null'})"
        f"::{get_sql_type(field)} as {field.name}"
        for field in SCHEMAS[table]
    ]
    query = f"select {', '.join(cells)} from {table}"
    if table == "domains":
        return f"{query} where not is_from_native"
    if table == "features":
        # The organiser's table may be sorted by the true score.
        return f"{query} where feature not in ({', '.join(map(quote_literal, ['', *label_features]))}) order by all"
    return query


def find_label_features(database: duckdb.DuckDBPyConnection, truths: Collection[str]) -> list[str]:
    """Find the features that are labels: by their name, or because their values copy a column of `labels`."""
    labels = database.table("labels")
    columns = [name for name, dtype in zip(labels.columns, labels.types, strict=True) if dtype == "double"]
    label_names = set(map(normalize_score_name, [*BUILT_IN_SCORES, *truths, *columns]))
    is_copy = " or ".join(
        f"bool_and(value = labels.{column}) or (regr_count(value, labels.{column}) >= {_MIN_CORRELATED_ROWS}"
        f" and abs(corr(value, labels.{column})) between {_MIN_COPY_CORRELATION} and 2)"  # NaN sorts above 2.
        for column in map(quote_identifier, columns)
    )
    rows = database.sql(f"""
        select feature, {is_copy} from features left join labels on
            features.target = labels.target and features.model = labels.model and isfinite(value)
        group by feature order by feature""").fetchall()
    return [feature for feature, is_label_copy in rows if is_label_copy or normalize_score_name(feature) in label_names]
