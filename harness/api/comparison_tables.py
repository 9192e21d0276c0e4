"""The tables that `compare` returns, built from batches of labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.api.columns import Columns, build_model_table, build_residue_table, concatenate_tables, to_string_array
from harness.errors import InputError
from harness.io.entries import ModelEntry
from harness.metrics.base import CHAIN, INTERFACE, LIGAND, MODEL, RESIDUE
from harness.metrics.batch import ModelBatch
from harness.metrics.labels import Labels
from harness.metrics.selection import MetricSelection
from harness.protein.structure import Chain

_KEY_COLUMNS = {
    CHAIN: ["model", "chain", "model_chain", "superposed_chain"],
    INTERFACE: ["model", "interface", "model_chains", "contacts"],
    LIGAND: [
        *("model", "ligand", "name", "category", "chain", "number", "label_chain", "site_chains", "atoms"),
        *("model_ligand", "coverage", "status"),
    ],
    RESIDUE: ["model", "residue", "amino_acid"],
}


@dataclass(frozen=True)
class Comparison:
    """The result of a comparison as plain columns, since pandas is slow to import."""

    models: Columns  # every model, with its status
    rows: Columns  # the requested level: those models, or their chains, interfaces, residues or pairs
    has_assembly: bool = False


def select_level(**flags: bool) -> str:
    """Select the level of the rows. `flags` has each `per_LEVEL` option by its level, and at most one may be set."""
    levels = [level for level, is_set in flags.items() if is_set]
    if len(levels) > 1:
        raise InputError(f"per_{levels[0]} and per_{levels[1]} are both set; use one")
    return levels[0] if levels else MODEL


def tabulate_labels(
    batches: Iterable[Labels],
    pairing_failures: Mapping[str, str],
    entries: Sequence[ModelEntry],
    selection: MetricSelection,
    level: str,
    native_notes: Sequence[str],
) -> Comparison:
    """Build the table of `level`, and a table with the status and notes of each of `entries`."""
    parts, notes, failures, has_assembly = [], dict[str, tuple[str, ...]](), dict(pairing_failures), False
    for labels in batches:
        parts.append(_tabulate_batch(labels, selection, level))
        notes |= {name: paired_model.notes for name, paired_model in labels.batch.paired.items()}
        if any(score.needs_ligand for score in selection.scores) and level in (MODEL, LIGAND):
            notes |= {name: notes[name] + ligand_notes for name, ligand_notes in labels.describe_ligands().items()}
        failures |= labels.failures
        has_assembly |= labels.batch.layout.is_assembly
    shared_notes = tuple(f"native: {note}" for note in native_notes)
    entries = [
        replace(
            entry,
            status=failures.get(entry.name, entry.status),
            notes=shared_notes + entry.notes + notes.get(entry.name, ()),
        )
        for entry in entries
    ]
    names = _list_columns(selection, level, is_assembly=level == INTERFACE)
    if level == MODEL:
        columns = concatenate_tables(
            parts or [dict.fromkeys(names, np.empty(0)) | dict.fromkeys(["chains", "model"], to_string_array([]))]
        )
        table = build_model_table(entries, columns.pop("model").tolist(), columns)
        return Comparison(table, table, has_assembly)
    empty_columns = [*_KEY_COLUMNS[level], *names, *(["dockq_class"] if "dockq" in names else [])]
    if level == INTERFACE:
        empty_columns.append("interface_type")
    rows = concatenate_tables(
        [part for part in parts if part and len(part["model"])] or [dict.fromkeys(empty_columns, to_string_array([]))]
    )
    order = np.argsort(rows["model"], kind="stable")
    return Comparison(
        build_model_table(entries, [], {}), {name: values[order] for name, values in rows.items()}, has_assembly
    )


def _list_columns(selection: MetricSelection, level: str, is_assembly: bool) -> list[str]:
    """List the scores to show: all that were named, and of the default ones those that apply."""
    return [
        score.name
        for score in selection.scores
        if level in score.levels
        and (
            score.name in selection.explicit_names
            or ((is_assembly or not score.needs_interface) and not (score.is_component and level == MODEL))
        )
    ]


def _tabulate_batch(labels: Labels, selection: MetricSelection, level: str) -> Columns:
    if level == LIGAND:
        return labels.tabulate_ligands()
    if level in (CHAIN, INTERFACE):
        return labels.tabulate_chains() if level == CHAIN else labels.tabulate_interfaces()
    batch, layout = labels.batch, labels.batch.layout
    scores = {name: labels.values[level][name] for name in _list_columns(selection, level, layout.is_assembly)}
    if level == MODEL:
        # The default scores of interfaces follow the chain mapping, so that the single-chain columns come first.
        leading_scores = {name: scores[name] for name in _list_columns(selection, level, is_assembly=False)}
        for score in selection.scores:
            if score.needs_ligand and score.name not in selection.explicit_names:
                del leading_scores[score.name]
        mappings = to_string_array([paired_model.chains for paired_model in batch.paired.values()])
        return leading_scores | {"chains": mappings} | scores | {"model": to_string_array(batch.names)}
    reference = batch.reference
    columns = {"chain": np.array(reference.names, object)[layout.chain_of_residue]} if layout.is_assembly else {}
    columns |= {"residue": reference.numbers, "amino_acid": to_string_array(reference.sequence), **scores}
    columns |= _identify_residues(batch)
    order = np.argsort(reference.ranks[layout.chain_of_residue], kind="stable")
    mask = np.tile(reference.present[order], (len(batch.names), 1))
    return build_residue_table(batch.names, mask, {name: values[..., order] for name, values in columns.items()})


def _identify_residues(batch: ModelBatch) -> Columns:
    """Build the columns that name each residue as the files do: (L,) for the native, and (N, L) for the models."""
    fields = {"native": _look_up_residues(batch.reference.chains, batch.reference.ids)}
    mappings = {"model": batch.by_contacts}
    if batch.layout.is_assembly:
        mappings["superposed"] = batch.by_superposition
    for prefix, aligned in mappings.items():
        chain_lists = ([copy.chain for copy in paired.model.copies] for paired in batch.paired.values())
        fields[prefix] = np.stack(list(map(_look_up_residues, chain_lists, aligned.ids, strict=True)), axis=1)
    columns: Columns = {}
    for prefix, (chains, numbers, codes) in fields.items():
        columns |= {f"{prefix}_chain": chains, f"{prefix}_residue": numbers}
        if codes.astype(bool).any():
            columns[f"{prefix}_insertion_code"] = codes
    return columns


def _look_up_residues(chains: Sequence[Chain], ids: np.ndarray) -> np.ndarray:
    """Look up the (3, L) chain names, numbers and insertion codes of the residue `ids`. All are None for the id -1."""
    fields = np.full((3, max(chain.ids.max() for chain in chains) + 2), None)
    for chain in chains:
        for row, values in zip(fields, (chain.name, chain.get_file_numbers(), chain.insertion_codes), strict=True):
            row[chain.ids] = values
    return fields[:, ids]
