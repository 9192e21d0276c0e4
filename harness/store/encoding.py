"""Conversion of domain objects to rows of the stored tables. `decoding` is the inverse."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from harness.geometry.rotation import POSE_COLUMNS
from harness.io.casp_qa import SubmissionPredictions
from harness.io.entries import OK
from harness.io.files import File
from harness.protein.chemistry import encode_sequence
from harness.protein.confidence import BfactorUnits, compute_mean_plddt, get_declared_unit, resolve_bfactor_unit
from harness.protein.distogram import Distogram
from harness.protein.interface_estimates import DOCKQ_COLUMNS, iterate_interface_rows
from harness.protein.layout import Layout
from harness.protein.matching import MatchedStructure
from harness.protein.pair_scores import PairScores
from harness.protein.pool import Estimates, Pool, Profile
from harness.protein.structure import ExtraAtom
from harness.store.ligand_rows import add_ligands
from harness.store.rows import DictionaryColumn, Rows
from harness.store.schemas import SCHEMAS
from harness.target.models import MatchedModels


def add_inputs(rows: Rows, target: str | None, files: Iterable[File | None]) -> None:
    """Add the name and checksum of each of `files` to `inputs`."""
    for file in filter(None, files):
        rows.add("inputs", target=target, file=PurePosixPath(file.name).name, sha256=file.compute_checksum())


def add_target(
    rows: Rows,
    name: str,
    status: str,
    layout: Layout | None = None,
    category: str | None = None,
    split: str | None = None,
    **flags: bool,
) -> None:
    """Add a target and its chains, and a problem if `status` is not OK."""
    sequence = layout.sequence or None if layout else None
    metadata = {"class": category, "split": split, "length": sequence and len(sequence), "is_inferred": False} | flags
    rows.add("targets", target=name, status=status, sequence=sequence, **metadata)
    if status != OK:
        rows.add_problem(name, "target", status)
    if layout:
        rows.extend(
            "chains",
            len(layout.chains),
            target=name,
            chain=layout.names,
            entity=[entity + 1 for entity in layout.entity_of_chain],
            polymer=[entity.polymer for entity in layout.chains],
            first_residue=(layout.starts[:-1] + 1).tolist(),
            last_residue=layout.starts[1:].tolist(),
            sequence=[entity.sequence for entity in layout.chains],
        )


def add_models(
    rows: Rows, target: str, matched: MatchedModels, predictors: Mapping[str, str], declared_units: BfactorUnits
) -> None:
    """Add a target's models and their coordinates, and a problem for each model that is not matched."""
    for entry in matched.entries:
        match_columns: dict[str, object] = {}
        if structure := matched.structures.get(entry.name):
            match_columns = {"chain": " ".join(structure.chains), "matching": structure.matching}
            match_columns["coverage"] = structure.present.mean()
            unit = resolve_bfactor_unit(
                get_declared_unit(declared_units, entry.name), entry.bfactor_sign, structure.bfactors
            )
            match_columns["plddt"] = compute_mean_plddt(structure.bfactors, unit)
        else:
            rows.add_problem(target, entry.name, entry.status)
        name_columns = {"target": target, "model": entry.name, "predictor": predictors[entry.name], "file": entry.file}
        rows.add(
            "models",
            status=entry.status,
            bfactor_sign=entry.bfactor_sign,
            rank=entry.rank,
            **name_columns,
            **match_columns,
            **entry.self_reported_scores,
        )
        rows.add_notes(target, entry.name, entry.notes)
        for score, values in entry.pair_scores.items():
            for (first, second), value in values.items():
                columns = {"score": score, "first_chain": first, "second_chain": second, "value": value}
                rows.add("pair_confidence", target=target, model=entry.name, **columns)
        add_ligands(rows, "ligands", entry.ligands, target=target, model=entry.name)
    names, arrays = list(matched.structures), {"coordinates": matched.coordinates, "bfactors": matched.bfactors}
    if any(structure.numbers is not None for structure in matched.structures.values()):
        residues = np.arange(len(matched.sequence))
        arrays["numbers"] = np.array(
            [structure.get_residue_numbers(matched.layout, residues) for structure in matched.structures.values()]
        )
    codes = [structure.insertion_codes for structure in matched.structures.values()]
    rows.extend("structures", len(names), target=target, model=names, insertion_codes=codes, **arrays)
    for name, structure in matched.structures.items():
        _add_extra_atoms(rows, target, name, None, structure.extra_atoms)
        if structure.model_sequence:
            rows.add("model_sequences", target=target, model=name, sequence=structure.model_sequence)
    if matched.is_inferred:
        _add_model_chains(rows, target, matched)


def _add_extra_atoms(rows: Rows, target: str, model: str, chain: str | None, atoms: Sequence[ExtraAtom]) -> None:
    """Add `atoms`, with residues numbered along `chain` in `model_chains`, or along the target if it is None."""
    # Only a native's truncated residues are scored.
    if atoms := [atom for atom in atoms if not atom.residue_offset]:
        residue_indices, names, positions, _ = zip(*atoms, strict=True)
        columns = dict(zip("xyz", np.transpose(positions), strict=True), residue=np.add(residue_indices, 1), atom=names)
        rows.extend("extra_atoms", len(atoms), target=target, model=model, chain=chain, **columns)


def _add_model_chains(rows: Rows, target: str, matched: MatchedModels) -> None:
    """Add each model's chains as parsed, so that its labels do not depend on a sequence inferred from other models.

    Atoms are stored only for the residues that `structures` does not hold completely.
    """
    residue_types = encode_sequence(matched.sequence)
    for entry in matched.entries:
        structure = matched.structures.get(entry.name)
        for chain in entry.chains:
            positions = structure.find_residue_indices(chain.ids) if structure else np.full(len(chain.ids), -1)
            unmatched_mask = (positions < 0) | (residue_types[positions] != encode_sequence(chain.sequence))
            arrays = {"numbers": chain.numbers, "residues": positions + 1}
            arrays |= {
                "other_coordinates": chain.coordinates[unmatched_mask],
                "other_bfactors": chain.bfactors[unmatched_mask],
            }
            rows.add(
                "model_chains", target=target, model=entry.name, chain=chain.name, sequence=chain.sequence, **arrays
            )
            _add_extra_atoms(rows, target, entry.name, chain.name, chain.extra_atoms)


def encode_aligned_errors(target: str, model: str, pae: np.ndarray) -> pa.RecordBatch:
    """Encode the (L, L) `pae`, in Å, as one row in eighths of an Å, with 255 where the model lacks a residue."""
    eighths = np.nan_to_num((8 * pae).round().clip(0, 254), nan=255).astype(np.uint8).ravel()
    row = [[target], [model], pa.ListArray.from_arrays([0, len(eighths)], eighths)]
    return pa.record_batch(row, schema=SCHEMAS["aligned_errors"])


def add_native(rows: Rows, target: str, native: MatchedStructure, file: str, table: str = "natives") -> None:
    """Add a native structure to `table`."""
    match_columns = {
        "chain": " ".join(native.chains),
        "matching": native.matching,
        "residues": int(native.present.sum()),
        "insertion_codes": native.insertion_codes,
    }
    rows.add(table, target=target, file=file, coordinates=native.coordinates, numbers=native.numbers, **match_columns)


def add_distogram(rows: Rows, target: str, distogram: Distogram, source: str) -> None:
    """Add one row of `distograms` per residue."""
    length = len(distogram)
    arrays = {"edges": np.tile(distogram.edges, (length, 1)), "probabilities": distogram.probabilities}
    rows.extend("distograms", length, target=target, source=source, residue=np.arange(1, length + 1), **arrays)


def add_references(rows: Rows, target: str, names: Sequence[str], coordinates: np.ndarray, source: str) -> None:
    """Add reference models with (N, L, slots, 3) `coordinates` in Å."""
    rows.extend("reference_models", len(names), target=target, model=names, source=source, coordinates=coordinates)


def add_profile(rows: Rows, target: str, profile: Profile, length: int) -> None:
    """Add the predicted secondary structure and burial of `length` residues."""
    columns = {"residue": np.arange(1, length + 1), "state": profile.states, "buried": profile.buried}
    rows.extend("profiles", length, target=target, **columns)


def add_pairs(rows: Rows, target: str, models: Sequence[str], pairs: PairScores) -> None:
    """Add the slot of each model, and the scores of each pair of distinct models."""
    constant_columns = {"target": target}
    rows.extend("pair_slots", len(models), model=models, slot=pairs.slots, coverage=pairs.coverage, **constant_columns)
    distinct_models = [models[first] for first in np.unique(pairs.slots, return_index=True)[1]]
    first, second = np.triu_indices(len(distinct_models), 1)
    names = {"model_a": DictionaryColumn(distinct_models, first), "model_b": DictionaryColumn(distinct_models, second)}
    assert pairs.triangle
    scores = {name: getattr(pairs.triangle, name) for name in ("gdt_ts", "tm_score", "qs_best")}
    poses = dict(zip(POSE_COLUMNS, pairs.triangle.poses.T, strict=True))
    rows.extend("pairs", len(first), chain_order=pairs.triangle.orders, **constant_columns, **names, **scores, **poses)


def add_features(rows: Rows, pool: Pool, features: Mapping[str, np.ndarray]) -> None:
    """Add per-model (N,) and per-residue (N, L) features."""
    for name, values in features.items():
        table, column = ("features", "value") if values.ndim == 1 else ("residue_features", "series")
        rows.extend(table, len(values), target=pool.target, model=pool.names, feature=name, **{column: values})


def add_estimates(
    rows: Rows, method: str, target: str, names: Sequence[str], estimates: Estimates, truth: str | None
) -> None:
    """Add a method's global and per-residue estimates, and a problem for each model that it failed on."""
    constant_columns = {"method": method, "target": target}
    metadata = {
        "estimates": estimates.truth or truth,
        "basis": estimates.basis or None,
        "interface_score": estimates.interface_score,
        **{name: values for name, values in estimates.extras.items() if name not in DOCKQ_COLUMNS},
    }
    rows.extend("predictions", len(names), model=list(names), score=estimates.score, **constant_columns, **metadata)
    residue_scores = {"distance": estimates.distance, "lddt": estimates.lddt}
    if finite_masks := [np.isfinite(values) for values in residue_scores.values() if values is not None]:
        rows.extend_residues(
            "residue_predictions", names, np.any(finite_masks, axis=0), residue_scores, **constant_columns
        )
    for model, reason in estimates.failures.items():
        rows.add_problem(target, f"{method}: {model}", reason)


def add_dockq_estimates(
    rows: Rows, method: str, target: str, structures: Mapping[str, MatchedStructure], estimates: Estimates
) -> None:
    """Add a row for each model, with no `interface`, and one for each of its interfaces."""
    if not estimates.extras.keys() >= set(DOCKQ_COLUMNS):
        return
    columns = {name: estimates.extras[name] for name in DOCKQ_COLUMNS}
    rows.extend("dockq_estimates", len(structures), method=method, target=target, model=list(structures), **columns)
    for row in iterate_interface_rows(structures, estimates.interfaces):
        rows.add("dockq_estimates", method=method, target=target, **row)


def add_sites(
    rows: Rows, table: str, column: str, values: Mapping[str, Mapping[str, float]], **other_columns: object
) -> None:
    """Add per-site scores to `table`. `values` maps each model to its interface residues, named as in its file."""
    sizes = [len(site_scores) for site_scores in values.values()]
    models = DictionaryColumn(list(values), np.repeat(np.arange(len(sizes)), sizes))
    numbers = np.array([value for site_scores in values.values() for value in site_scores.values()], float)
    sites = [site for site_scores in values.values() for site in site_scores]
    rows.extend(table, len(sites), model=models, site=sites, **{column: numbers}, **other_columns)


def add_casp_predictions(rows: Rows, method: str, target: str, submission: SubmissionPredictions) -> None:
    """Add the estimates and interface residue confidences of a CASP QA submission."""
    add_estimates(rows, method, target, submission.models, submission.estimates, None)
    add_sites(
        rows,
        "interface_residue_predictions",
        "confidence",
        submission.interface_confidences,
        method=method,
        target=target,
    )
