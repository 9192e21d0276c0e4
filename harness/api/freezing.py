"""Packing a run into one file that others can add methods to, and verifying such a file."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.errors import InputError, format_name_list, prefix_errors
from harness.evaluation import leaderboards
from harness.evaluation.measures import MEASURES
from harness.evaluation.predictors import compute_predictor_tables
from harness.evaluation.protocol import Protocol, get_protocol_settings
from harness.io.files import escape_file_name, require_existing_path
from harness.io.frozen import Manifest, extract_frozen_tables, read_manifest, write_frozen
from harness.io.inputs import PathLike
from harness.io.outputs import validate_output_path
from harness.io.writing import write_structure
from harness.methods.folds import assign_folds, group_targets
from harness.pipeline.blinding import (
    BLIND_COLUMNS,
    BLIND_PROTOCOL_SETTINGS,
    TRUTH_SETTINGS,
    build_blind_query,
    find_label_features,
)
from harness.pipeline.configuration import parse_settings
from harness.pipeline.steps.ingest_frozen import ingest_frozen
from harness.pipeline.steps.results import UnitResults
from harness.pipeline.summary import get_software_versions
from harness.progress import log
from harness.sources.base import FrozenPart
from harness.sources.frozen import Frozen
from harness.store import decoding
from harness.store.cache import Store, write_table
from harness.store.catalogue import CATALOGUE_FILE, Catalogue, open_run, read_catalogue
from harness.store.database import quote_literal
from harness.store.freezing import (
    INPUT_TABLES,
    RESULT_TABLES,
    copy_table,
    open_frozen_tables,
    partition_targets,
    remove_directories,
)
from harness.store.migrations.statistics_1 import (
    COUNT_SUCCESS_BY_MODEL,
    RANK_MODELS_BY_NAME,
    STATISTICS_VERSION,
    drop_version_1_statistics,
)
from harness.store.schemas import SCHEMAS
from harness.store.target_relations import RELATION_COLUMNS, decode_families, decode_sequences

_LEADERBOARD_PREFIX = "leaderboard_"
_TOLERANCE = 1e-6
_MAX_NAMES = 12


def freeze(out: PathLike, file: PathLike, *, blind: bool = False) -> str:
    """Pack the run in `out` into `file`, and return the benchmark's hash.

    A `blind` file has no native, no label and no method's estimates: an organiser distributes it to participants.
    """
    out = require_existing_path(Path(out))
    with open_run(out) as database, TemporaryDirectory() as temp_directory:
        catalogue = read_catalogue(out)
        assert catalogue
        run_files = [out / CATALOGUE_FILE, *(path for paths in catalogue.files.values() for path in paths)]
        path = validate_output_path(Path(file), run_files)
        protocol = replace(parse_settings(Protocol, get_protocol_settings(catalogue.settings), "evaluate"), queries={})
        manifest = _build_manifest(database, catalogue, replace(protocol, methods=None), blind)
        _register_folds(database, manifest.folds)
        queries = _build_blind_queries(database, protocol) if blind else _build_full_queries(database, protocol)
        files = {
            name: Path(temp_directory, f"{name}.parquet") for name in queries if _has_rows(database, queries[name])
        }
        checksums = {name: copy_table(database, name, queries[name], table_path) for name, table_path in files.items()}
        for name, table in ({} if blind else _compute_leaderboards(files, protocol)).items():
            files[name] = Path(temp_directory, f"{name}.parquet")
            checksums[name] = write_table(files[name], pa.Table.from_pandas(table, preserve_index=False))
        manifest = replace(manifest, tables=checksums)
        write_frozen(path, manifest, files)
    if protocol.missing == "common" or protocol.models == "answered":
        log.warning(
            f"note: under the protocol {protocol.description}, a new method can change the other methods' results"
        )
    return manifest.checksum


def _build_manifest(
    database: duckdb.DuckDBPyConnection, catalogue: Catalogue, protocol: Protocol, blind: bool
) -> Manifest:
    settings, dataset = catalogue.settings, catalogue.settings.get("dataset", {})
    if not _has_rows(database, "from models" if blind else "from labels"):
        raise InputError(
            f"the run in {catalogue.out} has no {'models' if blind else 'labels; only --blind needs none'}"
        )
    evaluation = {"method_code": catalogue.provenance.get("method_code", {}), "statistics_version": STATISTICS_VERSION}
    return Manifest(
        is_blind=blind,
        protocol={name: getattr(protocol, name) for name in BLIND_PROTOCOL_SETTINGS} if blind else asdict(protocol),
        folds=count if isinstance(count := settings.get("train", {}).get("folds"), int) else 5,
        bfactor=catalogue.provenance.get("bfactor") or dataset.get("bfactor", "plddt"),
        match=settings.get("match", "sequence"),
        identity=settings.get("identity"),
        note=remove_directories(dataset.get("note", "")),
        parts=partition_targets(database),
        # The run's other settings contain local paths, so they are omitted.
        provenance=get_software_versions() | ({} if blind else evaluation),
    )


def _has_rows(database: duckdb.DuckDBPyConnection, query: str) -> bool:
    return bool(database.sql(f"select exists ({query})").fetchall()[0][0])


def _register_folds(database: duckdb.DuckDBPyConnection, fold_count: int) -> None:
    """Define the table `folds` with the folds that cross-validation uses, numbered from 1."""
    tables = {
        name: database.sql(f"select {', '.join(columns)} from {name}").to_arrow_table()
        for name, columns in RELATION_COLUMNS.items()
    }
    sequences = decode_sequences(tables["models"], tables["targets"], tables["domains"])
    folds = assign_folds(group_targets(sequences, decode_families(tables["target_facts"])), fold_count)
    fold_numbers = pa.array([index + 1 for index in folds.values()], pa.int32())
    database.execute("drop view if exists folds")
    database.register("folds", pa.table({"target": list(folds), "fold": fold_numbers}))


def _build_full_queries(database: duckdb.DuckDBPyConnection, protocol: Protocol) -> dict[str, str]:
    """Build the query of each table of a full benchmark, with the predictions of the protocol's methods only."""
    queries = {name: f"from {name}" for name in (*INPUT_TABLES, *RESULT_TABLES)}
    # Features are computed again from the structures, where there are any.
    if not _has_rows(database, "from structures"):
        queries["features"] = "from features"
    if protocol.methods is not None:
        methods = ", ".join(map(quote_literal, ["", *protocol.methods]))
        queries |= {
            name: f"from {name} where method in ({methods})"
            for name in RESULT_TABLES
            if "method" in SCHEMAS[name].names
        }
    return queries


def _build_blind_queries(database: duckdb.DuckDBPyConnection, protocol: Protocol) -> dict[str, str]:
    """Build the query of each table of a blind benchmark, and report the features and domains that are withheld."""
    queries = {name: build_blind_query(name, ()) for name in BLIND_COLUMNS if name != "features"}
    if not _has_rows(database, "from structures"):
        truths = [truth for name in TRUTH_SETTINGS if (truth := getattr(protocol, name))]
        if label_features := find_label_features(database, truths):
            log.warning(
                f"note: these features are labels, and are left out: {format_name_list(label_features, _MAX_NAMES)}"
            )
        queries["features"] = build_blind_query("features", label_features)
    withheld_rows = database.sql("select distinct target from domains where is_from_native is not false order by all")
    if targets := [target for (target,) in withheld_rows.fetchall()]:
        log.warning(
            f"note: the domain ranges of {format_name_list(targets, _MAX_NAMES)} may come from the native, and are "
            "left out; to include them, give each target a sequence file and a domain.txt, and repeat the run"
        )
    return queries


def _compute_leaderboards(
    files: dict[str, Path], protocol: Protocol, is_version_1: bool = False
) -> dict[str, pd.DataFrame]:
    with open_frozen_tables(files) as database:
        if is_version_1:
            database.execute(RANK_MODELS_BY_NAME)
        tables = leaderboards.compute_leaderboards(database, protocol)
        if is_version_1:
            database.execute(COUNT_SUCCESS_BY_MODEL)
        tables |= compute_predictor_tables(database, protocol)
    return {_LEADERBOARD_PREFIX + name: table for name, table in tables.items()}


def verify(file: PathLike) -> pd.DataFrame:
    """Recompute a frozen benchmark's tables from its labels and estimates: a row for each, with whether it `matches`.

    Raises if the file has been changed since it was frozen.
    """
    path = require_existing_path(Path(file))
    manifest = read_manifest(path)
    is_version_1 = isinstance(manifest.provenance, dict) and "statistics_version" not in manifest.provenance
    with TemporaryDirectory() as temp_directory:
        files = extract_frozen_tables(path, manifest, Path(temp_directory))
        with prefix_errors(path):
            protocol = replace(parse_settings(Protocol, manifest.protocol, "evaluate"), queries={})
            computed_tables = {} if manifest.is_blind else _compute_leaderboards(files, protocol, is_version_1)
            try:
                stored_tables = {
                    name: pq.read_table(table_path).to_pandas()
                    for name, table_path in files.items()
                    if name.startswith(_LEADERBOARD_PREFIX)
                }
            except pa.ArrowException, ValueError, TypeError:
                raise InputError("one of its leaderboards cannot be read") from None
    if stored_tables and is_version_1:
        log.warning(
            "note: an earlier release froze this file; its tests, marks, ranks, and intervals of proportions and of "
            "the accuracy and stability tables are not verified"
        )
        is_proportion = {name: measure.is_proportion for name, measure in MEASURES.items()}
        stored_tables, computed_tables = (
            drop_version_1_statistics(tables, is_proportion) for tables in (stored_tables, computed_tables)
        )
    names = sorted(computed_tables.keys() | stored_tables.keys())
    differences = [_describe_difference(stored_tables.get(name), computed_tables.get(name)) for name in names]
    columns = {
        "table": [name.removeprefix(_LEADERBOARD_PREFIX) for name in names],
        "matches": [not difference for difference in differences],
    }
    return pd.DataFrame(columns | {"difference": differences})


def _describe_difference(stored_table: pd.DataFrame | None, computed_table: pd.DataFrame | None) -> str:
    """Describe the first difference between the tables. Empty if there is none."""
    if stored_table is None or computed_table is None:
        return "missing from the file" if stored_table is None else "cannot be recomputed from the file's data"
    if len(stored_table) != len(computed_table):
        return f"has {len(stored_table)} rows; recomputed {len(computed_table)}"
    for column in stored_table:
        if column not in computed_table:
            return f"the recomputed table has no column {column}"
        computed_values, stored_values = computed_table[column].reset_index(drop=True), stored_table[column]
        if all(pd.api.types.is_float_dtype(values) for values in (computed_values, stored_values)):
            is_different = ~np.isclose(computed_values, stored_values, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
        else:
            is_different = (
                computed_values.astype("str").fillna("") != stored_values.astype("str").fillna("")
            ).to_numpy()
        if is_different.any():
            row = int(is_different.argmax())
            return (
                f"{column} of {computed_table.iloc[row, 0]} is {stored_values.iloc[row]}; "
                f"recomputed {computed_values.iloc[row]}"
            )
    return ""


def iterate_model_files(file: Path, suffix: str) -> Iterator[tuple[str, str]]:
    """Yield the path and text of each sequence and model of a frozen benchmark, in the `dataset=folder` layout."""
    with TemporaryDirectory() as temp_directory:
        for part in Frozen(path=str(file)).iter_units():
            assert isinstance(part, FrozenPart)
            ingest_frozen(results := UnitResults(Store(Path(temp_directory)), part.name), part)
            ingest_steps = results.get_steps("ingest")
            for target, matched_models in decoding.read_matched_models(
                ingest_steps, decoding.read_layouts(ingest_steps)
            ).items():
                layout, directory = matched_models.layout, escape_file_name(target)
                records = zip(layout.names, layout.chains, strict=True)
                yield (
                    f"{directory}/sequence.fasta",
                    "".join(f">{name}\n{chain.sequence.upper()}\n" for name, chain in records),
                )
                for name, structure in matched_models.structures.items():
                    yield (
                        f"{directory}/models/{escape_file_name(name)}{suffix}",
                        write_structure(structure, suffix, layout=layout),
                    )
