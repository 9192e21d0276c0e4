"""Training examples from the store: each labelled target's pool, with its true scores at every level."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from harness.methods.base import Example, Learner
from harness.metrics.base import INTERFACE, MODEL
from harness.metrics.selection import list_built_in_scores
from harness.pipeline.steps.stored import StoredUnit
from harness.store import decoding
from harness.store.rows import group_rows
from harness.store.schemas import SCHEMAS
from harness.target.models import MatchedModels
from harness.target.pools import build_pool

LABEL_TABLES = ("labels", "interface_labels", "residue_labels", "targets", "target_facts")


def iterate_examples(unit: StoredUnit, method: Learner) -> Iterator[Example]:
    """Yield an example for each target of `unit` that `method` can assess."""
    labels, interface_labels, residue_labels = (
        dict(group_rows(unit.results.read_rows(table))) for table in ("labels", "interface_labels", "residue_labels")
    )
    splits = {row["target"]: row["split"] for row in unit.results.read_rows("targets", ["target", "split"]).to_pylist()}
    for inputs, features in unit.select_method_inputs(method).iterate_with_features():
        target, models = inputs.name, inputs.models
        if target not in labels or method.find_unsupported_reason(models):
            continue
        pool = replace(build_pool(inputs, method.needs), features=features)
        scores = decoding.decode_labels(labels[target], pool.names, _list_score_columns(labels[target], MODEL))
        per_residue, per_interface = {}, dict[str, np.ndarray]()
        if pool.sequence and target in residue_labels:
            indices, columns = slice(None) if inputs.domain is None else inputs.domain, ("distance", "lddt")
            arrays = decoding.decode_labels(residue_labels[target], pool.names, columns, len(models.sequence))
            per_residue = {name: values[:, indices] for name, values in arrays.items()}
        if target in interface_labels:
            per_interface = _decode_interface_labels(interface_labels[target], models)
        yield Example(pool, scores, per_residue, splits.get(target) or "", per_interface)


def _list_score_columns(rows: pa.Table, level: str) -> Sequence[str]:
    """List the built-in scores of `level` that `rows` has, and its custom ones."""
    standard = SCHEMAS["labels" if level == MODEL else "interface_labels"].names
    built_in = list_built_in_scores(level)
    return [
        field.name
        for field in rows.schema
        if field.name in built_in or (field.name not in standard and pa.types.is_floating(field.type))
    ]


def _decode_interface_labels(rows: pa.Table, models: MatchedModels) -> dict[str, np.ndarray]:
    """Decode each score as (N, chains, chains), by the model's chains that stand for the native's interface."""
    model_indices, chain_count = (
        {name: index for index, name in enumerate(models.structures)},
        len(models.layout.chains),
    )
    columns = _list_score_columns(rows, INTERFACE)
    scores = np.full((len(columns), len(model_indices), chain_count, chain_count), np.nan, np.float32)
    for row in rows.to_pylist():
        if structure := models.structures.get(row["model"]):
            first, second = (
                [index for index, name in enumerate(structure.chains) if name in side.split(",")]
                for side in row["model_chains"].partition(":")[::2]
            )
            values = np.array([row[name] for name in columns], float)[:, None, None]
            for cells in (np.ix_(first, second), np.ix_(second, first)):
                scores[:, model_indices[row["model"]], *cells] = values
    return dict(zip(columns, scores, strict=True))
