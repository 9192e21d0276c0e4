"""The ingest stage for ProteinNet: records to targets and natives, and their predictions to models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.errors import InputError
from harness.io import proteinnet
from harness.io.entries import OK, ModelEntry
from harness.io.files import File, MemoryFile
from harness.io.structures import read_chains
from harness.io.tertiary import is_tertiary, read_tertiary
from harness.pipeline.steps.results import UnitResults
from harness.protein.layout import Layout
from harness.protein.matching import match_to_layout, to_matched_structure
from harness.protein.placement import MatchRules
from harness.sources.base import ProteinNetRecords
from harness.store import decoding
from harness.store.cache import StoredStep
from harness.store.encoding import add_inputs, add_models, add_native, add_target
from harness.store.rows import Rows
from harness.target.models import MatchedModels


def ingest_records(results: UnitResults, batch: ProteinNetRecords, rules: MatchRules) -> None:
    """Store a batch of ProteinNet records, and its predictions as models."""
    results.run_step("ingest", "records", _encode_records, replace(batch, predictions=()))
    if batch.predictions:
        tables = results.select_tables("targets", "chains")
        results.run_step("ingest", "models", _encode_predictions, batch.predictions, tables, rules)


def _encode_records(batch: ProteinNetRecords) -> Rows:
    rows = Rows()
    add_inputs(rows, None, [MemoryFile(batch.name, b"".join(batch.records))])
    for raw_record in batch.records:
        try:
            record = proteinnet.parse_record(raw_record)
        except InputError as error:
            add_target(rows, proteinnet.parse_record_id(raw_record), str(error))
            continue
        add_target(
            rows, record.id, OK, Layout.from_sequences([record.sequence]), record.category, batch.split or record.split
        )
        mask = None if record.mask is None else np.where(record.mask, b"+", b"-").tobytes().decode()
        profile = {
            "profile": record.profile,
            "profile_rows": None if record.profile is None else record.profile.shape[1],
        }
        rows.add("proteinnet", target=record.id, mask=mask, secondary=record.secondary, **profile)
        if record.native:
            add_native(rows, record.id, to_matched_structure(record.native, matching="numbering"), batch.name)
        else:
            rows.add_problem(record.id, "native", "the record has no coordinates")
    return rows


def _encode_predictions(
    predictions: Sequence[tuple[str, str, File]], tables: Sequence[StoredStep], rules: MatchRules
) -> Rows:
    rows, layouts = Rows(), decoding.read_layouts(tables)
    files: dict[str, dict[str, list[File]]] = {}
    for target, predictor, file in predictions:
        files.setdefault(target, {}).setdefault(predictor, []).append(file)
    for target in filter(layouts.__contains__, files):
        layout, entries, structures = layouts[target], [], {}
        for predictor, (file, *duplicate_files) in sorted(files[target].items()):
            add_inputs(rows, target, [file])
            status = OK
            try:
                if duplicate_files:
                    raise InputError(f"both {file.name} and {duplicate_files[0].name} predict this target; remove one")
                if is_tertiary(file.name):
                    structures[predictor] = to_matched_structure(read_tertiary(file, layout.sequence))
                else:
                    structures[predictor] = match_to_layout(layout, read_chains(file), rules)
            except InputError as error:
                status = str(error)
            entries.append(
                ModelEntry(
                    predictor, file.name, status=status, notes=structures[predictor].notes if status == OK else ()
                )
            )
        add_models(
            rows, target, MatchedModels(layout, entries, structures), {name: name for name in files[target]}, "auto"
        )
    return rows
