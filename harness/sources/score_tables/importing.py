"""Validation of precomputed scores, and their conversion to the columns and scales of the stored tables."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa

from harness.errors import InputError, format_name_list, suggest_choice
from harness.metrics.base import MODEL
from harness.metrics.selection import BUILT_IN_SCORES, list_built_in_scores
from harness.sources.base import CASP_MODEL_PATTERN, VERSION_SUFFIX, ScoreTables
from harness.sources.score_tables.classification import TableReader
from harness.sources.score_tables.columns import normalize_score_name, resembles_true_score
from harness.sources.score_tables.entrants import SubmissionGroup, read_submission_groups
from harness.sources.score_tables.name_normalization import build_renamed_sql, normalize_name_case
from harness.sources.score_tables.parts import KEY_COLUMNS, TableParts, prefix_query_errors
from harness.sources.score_tables.residues import (
    add_reference_chains,
    build_duplicate_residues_sql,
    build_renumbered_sql,
    create_chain_starts,
    create_reference_chains,
)
from harness.sources.score_tables.scales import build_rescaled_sql
from harness.sources.score_tables.submission_directories import REJECTED, record_submissions, split_entries
from harness.sources.score_tables.unknown_names import describe_unknown_names
from harness.store.cache import Content
from harness.store.database import connect_database, quote_identifier, quote_literal
from harness.store.rows import Rows
from harness.store.schemas import SCHEMAS, get_sql_type
from harness.target.files import MODEL_NUMBER

KNOWN_COLUMNS = {"models": ["target", "model", "chain"], "chains": ["target", "first_residue", "last_residue"]}


def import_scores(
    source: ScoreTables,
    frames: Mapping[str, object] | None = None,
    known: Mapping[str, pa.Table] | None = None,
    reserved_methods: Collection[str] = (),
) -> dict[str, Content]:
    """Import the tables of `source` as streams. `frames` maps roles to DataFrames, which are read besides any files.

    `known` has the `KNOWN_COLUMNS` of the models that the tables refer to, if another source has listed them.
    No submission may use a name in `reserved_methods`.
    """
    database, notes = connect_database(), Rows()
    for name in KNOWN_COLUMNS:
        database.register(f"stored_{name}", known[name] if known else SCHEMAS[name].empty_table())
    create_reference_chains(database)
    input_tables = _read_input_tables(database, source, frames or {}, notes)
    with prefix_query_errors("the tables"):
        _define_views(database, input_tables, "stored_models", notes)
    if "labels" in input_tables:
        source = replace(source, label_columns=(*source.label_columns, *input_tables["labels"].values))
    queries: dict[str, str] = {}
    for table, parts in input_tables.items():
        with prefix_query_errors(", ".join(parts.file_names[:3])):
            queries |= _build_validated_queries(database, table, parts.values, source, "labels" in input_tables, notes)
    if "labels" in queries:
        queries["models"] = _build_models_query(database, "labels" if "labels" in input_tables else "features")
    if source.targets is not None:
        available_targets = {
            row[0]
            for table in input_tables
            for row in database.sql(f"select distinct target from summary_{table}").fetchall()
        }
        if unknown_names := set(source.targets) - available_targets:
            name = min(unknown_names)
            raise InputError(f"dataset.targets: the data set has no {name}; {suggest_choice(name, available_targets)}")
    parts_by_table = {table: [f"({query})"] for table, query in queries.items()}
    for table, query in _import_submissions(database, source, input_tables.keys(), reserved_methods, notes):
        parts_by_table.setdefault(table, []).append(query)
    queries = {table: " union all ".join(table_parts) for table, table_parts in parts_by_table.items()}
    target_filter = f"target in ({', '.join(map(quote_literal, source.targets))})" if source.targets else "true"
    streams: dict[str, Content] = {
        name: _stream_query(database, f"from ({query}) where {target_filter}") for name, query in queries.items()
    }
    return streams | notes.to_tables()


def _read_input_tables(
    database: duckdb.DuckDBPyConnection, source: ScoreTables, frames: Mapping[str, object], notes: Rows
) -> dict[str, TableParts]:
    reader = TableReader(database, source, notes)
    for role, table_source in [*source.files, *frames.items()]:
        try:
            reader.add_table(role, table_source)
        except InputError as error:
            if role != "targets":
                raise
            notes.add_problem(None, "targets", error)
    return {table: reader.parts_by_table[table] for table in KEY_COLUMNS if table in reader.parts_by_table}


def _import_submissions(
    database: duckdb.DuckDBPyConnection,
    source: ScoreTables,
    benchmark_tables: Collection[str],
    reserved_methods: Collection[str],
    notes: Rows,
) -> Iterator[tuple[str, str]]:
    """Yield a stored table and a query for its rows, for each accepted group of submitted files.

    The benchmark's views must be complete. Each group gets a separate schema, so it cannot change them.
    """
    if not source.submissions:
        return
    model_tables = [f"summary_{table}" for table in benchmark_tables if table.endswith(("labels", "features"))]
    models = " union all ".join(f"select target, model from {table}" for table in ["stored_models", *model_tables])
    database.execute(f"create table benchmark_models as select distinct * from ({models})")
    add_reference_chains(database, _get_residue_keys(benchmark_tables))
    methods_by_table = {table: set(reserved_methods) for table in KEY_COLUMNS}
    for table in (table for table in benchmark_tables if "method" in KEY_COLUMNS[table]):
        methods = database.sql(f"select distinct method from summary_{table}").fetchall()
        methods_by_table[table.removeprefix("selection_")] |= {method for (method,) in methods}
    entries, directories = split_entries(source.submissions, notes)
    groups = read_submission_groups(database, source, entries, directories, methods_by_table, notes)
    accepted_files: list[str] = []
    for index, group in enumerate(groups):
        schema, file_names = f"submission_{index}", format_name_list(group.parts.file_names, 3)
        database.execute(f"create schema {schema}; set search_path = '{schema},main'")
        try:
            with prefix_query_errors(file_names):
                _define_accepted_view(database, group, source, notes)
        except InputError as error:
            notes.add_problem(None, file_names, f"{REJECTED}: {str(error).removeprefix(f'{file_names}: ')}")
            continue
        finally:
            database.execute("reset search_path")
        accepted_files += group.parts.file_names
        yield group.table, f"from {schema}.accepted"
    record_submissions(directories, accepted_files, notes)


def _define_accepted_view(
    database: duckdb.DuckDBPyConnection, group: SubmissionGroup, source: ScoreTables, notes: Rows
) -> None:
    """Define `accepted`: the group's validated rows for the benchmark's models, in the benchmark's letter case."""
    table = group.table
    _define_views(database, {table: group.parts}, "benchmark_models", notes)
    query = _build_validated_queries(database, table, group.parts.values, source, True, notes)[table]
    models = f"(select distinct target, model from summary_{table})"
    unknown_query = f"select count(*) from {models} anti join benchmark_models using (target, model)"
    (unknown_count,) = database.sql(unknown_query).fetchall()[0]
    if unknown_count == database.sql(f"select count(*) from {models}").fetchall()[0][0]:
        raise InputError(
            f"none of its targets and models is in the data set: {describe_unknown_names(database, models)}"
        )
    if unknown_count:
        description = describe_unknown_names(database, models)
        note = f"{unknown_count} model(s) are not in the data set, and are not used: {description}"
        notes.add_notes(None, format_name_list(group.short_names, 3), [note])
        order = ", ".join(KEY_COLUMNS[table])
        query = f"from ({query}) semi join benchmark_models using (target, model) order by {order}"
    # Tables of residues may be larger than the memory.
    database.execute(f"create {'view' if 'residue' in KEY_COLUMNS[table] else 'table'} accepted as {query}")


def _get_residue_keys(table_names: Collection[str]) -> dict[str, list[str]]:
    return {table: KEY_COLUMNS[table][:-1] for table in table_names if "residue" in KEY_COLUMNS[table]}


def _define_views(
    database: duckdb.DuckDBPyConnection, input_tables: Mapping[str, TableParts], known_models: str, notes: Rows
) -> None:
    """Define each table and its summary as the union of their parts, with normalized names and one residue axis.

    The letter case in the table `known_models` has precedence.
    """
    for table, parts in input_tables.items():
        database.execute(f"create view raw_{table} as {' union all by name '.join(parts.queries)}")
        database.execute(f"create view raw_summary_{table} as {' union all by name '.join(parts.summary_queries)}")
    key_columns = {known_models: KEY_COLUMNS["labels"]} | {
        f"raw_summary_{table}": KEY_COLUMNS[table] for table in input_tables
    }
    notes.add_notes(None, "names", list(normalize_name_case(database, key_columns)))
    has_replacements = database.sql("select exists (from name_replacements)").fetchall()[0][0]

    def build_rows_sql(name: str, table: str) -> str:
        return build_renamed_sql(f"raw_{name}", KEY_COLUMNS[table]) if has_replacements else f"from raw_{name}"

    for table in input_tables:
        database.execute(f"create view summary_{table} as {build_rows_sql(f'summary_{table}', table)}")
    residue_keys = _get_residue_keys(input_tables)
    has_chains = create_chain_starts(database, residue_keys)
    for table in input_tables:
        is_renumbered = has_chains and table in residue_keys
        rows = build_renumbered_sql(build_rows_sql(table, table)) if is_renumbered else build_rows_sql(table, table)
        # A join does not preserve the row order.
        order = f" order by {', '.join(KEY_COLUMNS[table])}" if has_replacements or is_renumbered else ""
        database.execute(f"create view {table} as {rows}{order}")


def _stream_query(database: duckdb.DuckDBPyConnection, query: str) -> pa.RecordBatchReader:
    """Stream the rows of `query`. It runs on the first read, so only one table is in memory at a time."""

    def iter_batches() -> Iterator[pa.RecordBatch]:
        yield from database.sql(query).to_arrow_reader(500_000)

    return pa.RecordBatchReader.from_batches(database.sql(f"{query} limit 0").to_arrow_table().schema, iter_batches())


def _build_validated_queries(
    database: duckdb.DuckDBPyConnection,
    table: str,
    values: list[str],
    source: ScoreTables,
    has_labels: bool,
    notes: Rows,
) -> dict[str, str]:
    """Validate `table`, and build a query for each stored table that it supplies."""
    keys = KEY_COLUMNS[table]
    if table == "target_facts":
        facts = {name: f"max({name})" for name in database.table(table).columns} | {"target": "target"}
        return {table: _build_select_query(table, facts, f"{table} group by target order by target")}
    unique_rows = _deduplicate_rows(database, table, keys)
    expressions = dict(zip(keys, keys, strict=True)) | {"source": "'tables'"}
    if table == "selection_predictions":
        expressions["rank"] = "rank() over (partition by method, target order by rank)"
        return {table: f"{_build_select_query(table, expressions, unique_rows)} order by method, target, rank, model"}
    for name in values:
        is_known = name in list_built_in_scores(MODEL) if table == "features" else name in SCHEMAS[table].names
        if is_known and not (table == "features" and has_labels):
            expressions[name], changes = build_rescaled_sql(database, table, keys, name, source.unbounded)
            notes.add_notes(None, table, changes)
    if table == "features":
        label_columns = _find_labels_among_features(values, source)
        custom_labels = [name for name in label_columns if name not in BUILT_IN_SCORES]
        if custom_labels:
            notes.add_notes(None, table, [f"these columns are true scores, not features: {', '.join(custom_labels)}"])
        queries = {
            "features": _build_features_query(unique_rows, [name for name in values if name not in label_columns])
        }
        return (
            queries
            if has_labels
            else queries | {"labels": _build_select_query("labels", expressions, unique_rows, custom_labels)}
        )
    lddt_methods = ", ".join(map(quote_literal, ["", *(name.lower() for name in source.lddt_methods)]))
    expressions["estimates"] = f"if(lower(method) in ({lddt_methods}), 'lddt', null)"
    return {
        table: _build_select_query(
            table, expressions, unique_rows, [name for name in values if name not in expressions]
        )
    }


def _build_models_query(database: duckdb.DuckDBPyConnection, table: str) -> str:
    """Build the query for `models`. The predictor comes from the labels, or from the name as in `infer_predictor`."""
    stem = f"regexp_replace(model, {quote_literal(MODEL_NUMBER)}, '')"
    is_numbered = f"bool_or(regexp_matches(model, '_[01]$')) over (partition by {stem})"
    predictor = f"if(regexp_matches(model, {quote_literal(VERSION_SUFFIX + '$')}) and not {is_numbered}, model, {stem})"
    predictor = f"coalesce(nullif(regexp_extract(model, {quote_literal(CASP_MODEL_PATTERN)}, 1), ''), {predictor})"
    if "predictor" in database.table(table).columns:
        predictor = f"coalesce(predictor, {predictor})"
    expressions = {"target": "target", "model": "model", "status": "'ok'", "predictor": "predictor"}
    models = f"(select distinct target, model, {predictor} as predictor from {table})"
    return _build_select_query(
        "models", expressions, f"(from {models} anti join stored_models using (target, model) order by all)"
    )


def _deduplicate_rows(database: duckdb.DuckDBPyConnection, table: str, keys: list[str]) -> str:
    """Build a FROM item with one row per key. Raises if the rows of a key differ."""
    key_list = ", ".join(keys)
    if not _has_duplicate_keys(database, table, keys):
        return table
    unique_rows = f"(select distinct * from {table} order by {key_list})"
    if conflicts := database.sql(
        f"select {key_list} from {unique_rows} group by all having count(*) > 1 limit 1"
    ).fetchall():
        raise InputError(f"{', '.join(map(str, conflicts[0]))} appears twice with different values")
    return unique_rows


def _has_duplicate_keys(database: duckdb.DuckDBPyConnection, table: str, keys: list[str]) -> bool:
    if "residue" in keys:
        duplicates_query = build_duplicate_residues_sql(keys[:-1], f"summary_{table}")
    else:
        # Distinct hashes prove distinct keys, in a tenth of the time and memory of grouping by the names.
        hashes = database.sql(f"select hash({', '.join(keys)}) as value from {table}").fetchnumpy()["value"]
        if np.diff(np.sort(hashes)).all():
            return False
        duplicates_query = f"select 1 from {table} group by {', '.join(keys)} having count(*) > 1"
    return bool(database.sql(f"select exists ({duplicates_query})").fetchall()[0][0])


def _build_select_query(
    table: str, expressions: Mapping[str, str], source: str, extra_columns: Sequence[str] = ()
) -> str:
    cells = [
        f"({expressions.get(field.name, 'null')})::{get_sql_type(field)} as {field.name}" for field in SCHEMAS[table]
    ]
    return f"select {', '.join([*cells, *map(quote_identifier, extra_columns)])} from {source}"


def _find_labels_among_features(columns: Sequence[str], source: ScoreTables) -> list[str]:
    """Find the columns that are true scores, which must never be features."""
    labels = {*BUILT_IN_SCORES, *source.label_columns, *map(normalize_score_name, source.label_columns)}
    estimates = set(map(normalize_score_name, source.method_columns))
    return [name for name in columns if name in labels or (resembles_true_score(name) and name not in estimates)]


def _build_features_query(source: str, features: list[str]) -> str:
    """Build the query that unpivots one column per feature into one row per feature."""
    if not features:
        raise InputError("it has no column of features")
    column_list = ", ".join(map(quote_identifier, features))
    unpivot_query = (
        f"unpivot (select target, model, {column_list} from {source}) on {column_list} into name feature value value"
    )
    return f"select target, model, feature, value from ({unpivot_query})"
