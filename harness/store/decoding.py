"""Conversion of stored tables to domain objects. `encoding` is the inverse."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.geometry.rotation import POSE_COLUMNS
from harness.io.entries import OK, ModelEntry
from harness.io.pair_confidence import ScoresByChainPair
from harness.protein.chemistry import PROTEIN_SLOT_COUNT, encode_sequence, get_slot_count, resize_slots
from harness.protein.confidence import SELF_REPORTED_SCORES
from harness.protein.distogram import Distogram
from harness.protein.interface_estimates import DOCKQ_COLUMNS, InterfaceEstimate
from harness.protein.layout import Entity, Layout
from harness.protein.ligand import Ligand
from harness.protein.matching import MatchedStructure, to_matched_structure
from harness.protein.pair_scores import PairScores, PairValues
from harness.protein.pool import Profile
from harness.protein.structure import Chain, ExtraAtom, Structure
from harness.store.cache import StoredStep, read_table
from harness.store.ligand_rows import decode_ligand
from harness.store.rows import find_model_indices, group_rows, to_row_arrays
from harness.store.schemas import SCHEMAS
from harness.target.models import MatchedModels

Steps = Sequence[StoredStep]


def read_layouts(steps: Steps) -> dict[str, Layout]:
    """Read the layout of each target whose status is OK."""
    statuses = read_table("targets", steps, ["target", "status"]).to_pylist()
    entities: dict[str, list[Entity]] = {row["target"]: [] for row in statuses if row["status"] == OK}
    for row in read_table("chains", steps, ["target", "sequence", "polymer"]).to_pylist():
        entities.get(row["target"], []).append(Entity.from_sequence(row["sequence"], row["polymer"]))
    return {target: Layout.from_entities(chains) for target, chains in entities.items()}


def read_matched_models(steps: Steps, layouts_by_target: dict[str, Layout]) -> dict[str, MatchedModels]:
    """Read the models of each target. `layouts_by_target` must have each target with stored structures."""
    model_rows: dict[str, dict[str, dict[str, Any]]] = {}
    for row in read_table("models", steps).to_pylist():
        model_rows.setdefault(row["target"], {})[row["model"]] = row
    ligands: defaultdict[tuple[str, str], list[Ligand]] = defaultdict(list)
    for row in read_table("ligands", steps).to_pylist():
        ligands[row["target"], row["model"]].append(decode_ligand(row))
    pair_scores: defaultdict[tuple[str, str], dict[str, ScoresByChainPair]] = defaultdict(dict)
    for row in read_table("pair_confidence", steps).to_pylist():
        values = pair_scores[row["target"], row["model"]].setdefault(row["score"], {})
        values[row["first_chain"], row["second_chain"]] = row["value"]
    chain_rows, models_by_target = dict(group_rows(read_table("model_chains", steps))), {}
    for target, rows in group_rows(read_table("structures", steps)):
        entries = [
            ModelEntry(
                name,
                row["file"],
                status=row["status"],
                bfactor_sign=row["bfactor_sign"],
                rank=row["rank"],
                ligands=tuple(ligands.get((target, name), ())),
                pair_scores=pair_scores.get((target, name), {}),
                self_reported_scores={
                    column: row[column] for column in SELF_REPORTED_SCORES[1:] if row[column] is not None
                },
            )
            for name, row in model_rows[target].items()
        ]
        models_by_target[target] = MatchedModels(
            layouts_by_target[target], entries, decode_structures(rows, layouts_by_target[target], model_rows[target])
        )
        if target in chain_rows:
            models_by_target[target] = _attach_model_chains(models_by_target[target], chain_rows[target])
    for target, rows in group_rows(read_table("extra_atoms", steps)):
        models_by_target[target] = _attach_extra_atoms(models_by_target[target], rows)
    for row in read_table("model_sequences", steps).to_pylist():
        by_name = models_by_target[row["target"]].structures
        by_name[row["model"]] = replace(by_name[row["model"]], model_sequence=row["sequence"])
    return models_by_target


def _attach_extra_atoms(matched: MatchedModels, rows: pa.Table) -> MatchedModels:
    atoms: defaultdict[tuple[str, str | None], list[ExtraAtom]] = defaultdict(list)
    for row in rows.to_pylist():
        position = np.array([row["x"], row["y"], row["z"]], np.float32)
        atoms[row["model"], row["chain"]].append(ExtraAtom(row["residue"] - 1, row["atom"], position))
    entries = [
        replace(
            entry,
            chains=tuple(replace(chain, extra_atoms=tuple(atoms[entry.name, chain.name])) for chain in entry.chains),
        )
        for entry in matched.entries
    ]
    structures = {
        name: replace(structure, extra_atoms=tuple(atoms[name, None])) for name, structure in matched.structures.items()
    }
    return replace(matched, entries=entries, structures=structures)


def decode_structures(
    rows: pa.Table, layout: Layout, model_rows: Mapping[str, Mapping[str, Any]]
) -> dict[str, MatchedStructure]:
    """Decode one target's rows of the table "structures". `model_rows` has each model's row of the table "models"."""
    names, arrays = rows["model"].to_pylist(), (to_row_arrays(rows[name]) for name in ("coordinates", "bfactors"))
    structures = []
    for name, flat_coordinates, bfactors in zip(names, *arrays, strict=True):
        structure = Structure(layout.sequence, flat_coordinates.reshape(-1, layout.slot_count, 3), bfactors)
        chains = tuple(model_rows[name]["chain"].split())
        structures.append(to_matched_structure(structure, chains, model_rows[name]["matching"]))
    return dict(zip(names, _attach_numbering(structures, rows), strict=True))


def _attach_numbering(structures: Sequence[MatchedStructure], rows: pa.Table) -> list[MatchedStructure]:
    """Give each of `structures` the residue numbers and insertion codes in its row."""
    columns = to_row_arrays(rows["numbers"]), rows["insertion_codes"].to_pylist()
    return [
        replace(structure, numbers=numbers.astype(int) if len(numbers) else None, insertion_codes=codes)
        for structure, numbers, codes in zip(structures, *columns, strict=True)
    ]


def _attach_model_chains(matched: MatchedModels, rows: pa.Table) -> MatchedModels:
    residue_types, chains = encode_sequence(matched.sequence), dict[str, list[Chain]]()
    ids = {name: np.full(len(residue_types), -1) for name in matched.structures}
    texts = (rows[name].to_pylist() for name in ("model", "chain", "sequence"))
    series = (to_row_arrays(rows[name]) for name in ("numbers", "residues", "other_coordinates", "other_bfactors"))
    for model, name, sequence, numbers, residues, other_coordinates, other_bfactors in zip(
        *texts, *series, strict=True
    ):
        residue_indices, slots = residues.astype(int) - 1, get_slot_count(sequence)
        coordinates, bfactors = (
            np.empty((len(residue_indices), slots, 3), np.float32),
            np.empty(len(residue_indices), np.float32),
        )
        model_chains = chains.setdefault(model, [])
        residue_ids = np.arange(len(residue_indices)) + (model_chains[-1].ids[-1] + 1 if model_chains else 0)
        if structure := matched.structures.get(model):
            coordinates[:], bfactors[:] = (
                resize_slots(structure.coordinates[residue_indices], slots),
                structure.bfactors[residue_indices],
            )
            ids[model][residue_indices[residue_indices >= 0]] = residue_ids[residue_indices >= 0]
        unmatched_mask = (residue_indices < 0) | (residue_types[residue_indices] != encode_sequence(sequence))
        coordinates[unmatched_mask], bfactors[unmatched_mask] = other_coordinates.reshape(-1, slots, 3), other_bfactors
        model_chains.append(Chain(name, sequence, numbers.astype(np.int64), coordinates, bfactors, residue_ids))
    entries = [replace(entry, chains=tuple(chains.get(entry.name, ()))) for entry in matched.entries]
    structures = {name: replace(structure, ids=ids[name]) for name, structure in matched.structures.items()}
    return MatchedModels(matched.layout, entries, structures, is_inferred=True)


def read_feature_models(steps: Steps) -> dict[str, MatchedModels]:
    """Read the models that the table "features" names. They have no coordinates."""
    empty_structure, models_by_target = (
        to_matched_structure(Structure("", np.empty((0, PROTEIN_SLOT_COUNT, 3), np.float32), np.empty(0, np.float32))),
        {},
    )
    for target, rows in group_rows(read_table("features", steps, ["target", "model"])):
        names = sorted(rows["model"].unique().to_pylist())
        models_by_target[target] = MatchedModels(
            Layout((), ()), [ModelEntry(name, "") for name in names], dict.fromkeys(names, empty_structure)
        )
    return models_by_target


def read_stored_natives(steps: Steps, layouts_by_target: dict[str, Layout]) -> dict[str, MatchedStructure]:
    """Read the native structure of each target."""
    table, natives_by_target = read_table("natives", steps, ["target", "chain", "coordinates"]), {}
    for target, chain, flat_coordinates in zip(
        *(column.to_pylist() for column in table.columns[:2]), to_row_arrays(table["coordinates"]), strict=True
    ):
        coordinates = flat_coordinates.reshape(-1, layouts_by_target[target].slot_count, 3)
        structure = Structure(
            layouts_by_target[target].sequence, coordinates, np.full(len(coordinates), np.nan, np.float32)
        )
        natives_by_target[target] = to_matched_structure(structure, tuple(chain.split()))
    return natives_by_target


def decode_natives(rows: pa.Table, layout: Layout) -> list[MatchedStructure]:
    """Decode one target's rows of the tables "natives" and "other_natives"."""
    natives, bfactors = [], np.full(len(layout.sequence), np.nan, np.float32)
    for chain, flat_coordinates in zip(rows["chain"].to_pylist(), to_row_arrays(rows["coordinates"]), strict=True):
        structure = Structure(layout.sequence, flat_coordinates.reshape(-1, layout.slot_count, 3), bfactors)
        natives.append(to_matched_structure(structure, tuple(chain.split())))
    return _attach_numbering(natives, rows)


def read_domain_indices(steps: Steps) -> dict[str, np.ndarray]:
    """Read the zero-based residue indices of each target's domain."""
    return {
        target: np.concatenate([np.arange(row["first_residue"] - 1, row["last_residue"]) for row in rows.to_pylist()])
        for target, rows in group_rows(read_table("domains", steps))
    }


def read_pair_scores(steps: Steps, layouts_by_target: dict[str, Layout]) -> dict[str, PairScores]:
    """Read the pairwise model scores of each target."""
    columns = ["gdt_ts", "tm_score", *POSE_COLUMNS]
    assembly_columns = (
        ["qs_best", "chain_order"] if any(layout.is_assembly for layout in layouts_by_target.values()) else []
    )
    scores, pairs_by_target, start = read_table("pairs", steps, columns + assembly_columns), {}, 0
    for target, rows in group_rows(read_table("pair_slots", steps)):
        distinct_count = len(rows["slot"].unique())
        target_scores = scores.slice(start, distinct_count * (distinct_count - 1) // 2)
        pairs_by_target[target], start = (
            decode_pair_scores(rows, target_scores, layouts_by_target[target]),
            start + len(target_scores),
        )
    return pairs_by_target


def decode_pair_scores(slots: pa.Table, rows: pa.Table | None, layout: Layout) -> PairScores:
    """Decode one target's rows of the tables "pair_slots" and "pairs"."""
    rows = SCHEMAS["pairs"].empty_table() if rows is None else rows
    gdt_ts, tm_score, *pose = (rows[name].to_numpy() for name in ("gdt_ts", "tm_score", *POSE_COLUMNS))
    values = PairValues(gdt_ts, tm_score, np.column_stack(pose))
    if layout.is_assembly:
        orders = np.array(to_row_arrays(rows["chain_order"]), np.int32).reshape(len(rows), len(layout.chains))
        values = values._replace(qs_best=rows["qs_best"].to_numpy(), orders=orders)
    return PairScores(slots["slot"].to_numpy().astype(np.int64), slots["coverage"].to_numpy(), values)


def read_distograms(steps: Steps) -> dict[str, Distogram]:
    """Read the distogram of each target."""
    distograms_by_target = {}
    for target, rows in group_rows(read_table("distograms", steps)):
        probabilities = np.stack(to_row_arrays(rows["probabilities"])).reshape(len(rows), len(rows), -1)
        distograms_by_target[target] = Distogram(probabilities, to_row_arrays(rows["edges"])[0].astype(float))
    return distograms_by_target


def read_reference_models(steps: Steps, layouts_by_target: dict[str, Layout]) -> dict[tuple[str, str], np.ndarray]:
    """Read the (N, L, slots, 3) coordinates in Å of the reference models, by target and source."""
    return {
        (target, source): np.stack(to_row_arrays(rows["coordinates"])).reshape(
            len(rows), -1, layouts_by_target[target].slot_count, 3
        )
        for target, target_rows in group_rows(read_table("reference_models", steps))
        for source, rows in group_rows(target_rows, "source")
    }


def read_aligned_errors(steps: Steps) -> dict[tuple[str, str], np.ndarray]:
    """Read the quantized (L * L,) PAE arrays by target and model. `decode_aligned_errors` decodes one."""
    table = read_table("aligned_errors", steps)
    return dict(
        zip(
            zip(table["target"].to_pylist(), table["model"].to_pylist(), strict=True),
            to_row_arrays(table["eighths"]),
            strict=True,
        )
    )


def decode_aligned_errors(eighths: np.ndarray) -> np.ndarray:
    """Convert (L * L,) PAE values in eighths of an Å to an (L, L) array in Å, with NaN for 255."""
    return np.where(eighths == 255, np.nan, eighths / np.float32(8)).reshape(round(len(eighths) ** 0.5), -1)


def read_profiles(steps: Steps) -> dict[str, Profile]:
    """Read the predicted secondary structure and burial of each target."""
    return {
        target: Profile(*(None if rows[name].null_count else rows[name].to_numpy() for name in ("state", "buried")))
        for target, rows in group_rows(read_table("profiles", steps))
    }


def decode_features(
    names: Sequence[str], per_model: pa.Table | None, per_residue: pa.Table | None
) -> dict[str, np.ndarray]:
    """Decode features as (N,) or (N, L) arrays in the order of `names`.

    Of two rows for one feature and model the later is used, so that a user's table overrides computed values.
    """
    values_by_feature = {}
    if per_model:
        for name, rows in group_rows(per_model, "feature"):
            values_by_feature[name] = np.full(len(names), np.nan)
            values_by_feature[name][find_model_indices(rows, names)] = rows["value"].to_numpy()
    if per_residue:
        for name, rows in group_rows(per_residue, "feature"):
            values_by_feature[name] = np.stack(to_row_arrays(rows["series"][-len(names) :]))
    return values_by_feature


def decode_labels(
    rows: pa.Table, names: Sequence[str], columns: Sequence[str], length: int = 0
) -> dict[str, np.ndarray]:
    """Decode labels as (N,) arrays in the order of `names`, or residue labels as (N, `length`) arrays."""
    model_indices = find_model_indices(rows, names)
    indices: tuple[np.ndarray, ...] = (model_indices[model_indices >= 0],)
    if "residue" in rows.column_names:
        indices += (rows["residue"].to_numpy()[model_indices >= 0] - 1,)
    values_by_column = {name: np.full((len(names), length)[: len(indices)], np.nan) for name in columns}
    for name, values in values_by_column.items():
        values[indices] = rows[name].to_numpy()[model_indices >= 0]
    return values_by_column


def decode_dockq_estimates(
    rows: pa.Table, structures: Mapping[str, MatchedStructure]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Decode one method's rows of `dockq_estimates` as the (N,) `DOCKQ_COLUMNS`, and `Estimates.interfaces`."""
    is_model_row, by_model = rows["interface"].is_null(), {name: list[InterfaceEstimate]() for name in structures}
    for row in rows.filter(pc.invert(is_model_row)).to_pylist():
        chains = structures[row["model"]].chains
        first, second = (tuple(map(chains.index, side.split(","))) for side in row["interface"].split(":"))
        values = tuple(row[name] for name in DOCKQ_COLUMNS)
        by_model[row["model"]].append(InterfaceEstimate((first, second), row["contacts"], values))
    interfaces = np.fromiter(map(tuple, by_model.values()), object, len(by_model))
    return decode_labels(rows.filter(is_model_row), list(structures), DOCKQ_COLUMNS), interfaces
