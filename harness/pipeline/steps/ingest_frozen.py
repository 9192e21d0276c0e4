"""The ingest stage for a frozen benchmark, whose labels and distances are precomputed."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import InputError
from harness.pipeline.steps.results import UnitResults
from harness.sources.base import FrozenPart
from harness.store import decoding
from harness.store.freezing import AUXILIARY_TABLES, INPUT_TABLES, RESULT_TABLES, read_target_range
from harness.store.rows import Rows
from harness.store.schemas import SCHEMAS


def ingest_frozen(results: UnitResults, part: FrozenPart) -> None:
    """Store the tables of one part of a frozen benchmark, and check that they are consistent."""
    ingest_table_names = [
        table for table in (*INPUT_TABLES, *RESULT_TABLES, "features") if table not in AUXILIARY_TABLES
    ]
    for stage, tables in (("ingest", ingest_table_names), ("distances", AUXILIARY_TABLES)):
        results.run_step(stage, "frozen", _read_tables, part, tables)
    if results.steps["ingest", "frozen"].is_computed:
        _check_consistency(results, part)


def _read_tables(part: FrozenPart, names: Collection[str]) -> dict[str, pa.Table]:
    """Read the part's rows. Earlier releases froze a custom truth among the features, where a learner would use it."""
    tables = read_target_range(
        part.files, names, (part.first_target, part.last_target), part.is_first, part.requested_targets
    )
    if "features" in tables and "labels" in tables:
        custom_labels = set(tables["labels"].column_names) - set(SCHEMAS["labels"].names)
        if leaked_labels := sorted(custom_labels & set(tables["features"]["feature"].unique().to_pylist())):
            tables["features"] = tables["features"].filter(~pc.field("feature").isin(leaked_labels))
            rows = Rows()
            rows.add_notes(
                None, "features", [f"these columns are true scores, not features: {', '.join(leaked_labels)}"]
            )
            tables["notes"] = pa.concat_tables(
                [tables.get("notes", SCHEMAS["notes"].empty_table()), rows.to_tables()["notes"]]
            )
    return tables


def _check_consistency(results: UnitResults, part: FrozenPart) -> None:
    ingest_steps, distance_steps = results.get_steps("ingest"), results.get_steps("distances")
    try:
        layouts = decoding.read_layouts(ingest_steps)
        for matched_models in decoding.read_matched_models(ingest_steps, layouts).values():
            _ = matched_models.coordinates, matched_models.bfactors
        decoding.read_reference_models(distance_steps, layouts), decoding.read_distograms(distance_steps)
    except ValueError, LookupError, AttributeError, TypeError:
        raise InputError(f"the frozen file's tables are inconsistent for the targets {part.name}") from None
