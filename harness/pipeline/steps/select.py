"""The settings under `select`: target lists, and filters by release date and by homology to a training set."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness.errors import InputError, check_fraction, prefix_errors
from harness.io.fasta import read_unchecked_sequences
from harness.io.files import DiskFile, File, get_base_name, list_files_recursively, require_existing_path
from harness.io.names import to_name_list
from harness.io.natives import Native, read_native
from harness.io.release_dates import parse_date, read_release_date
from harness.io.target_lists import INTERFACE, ListedTarget, TargetLists, get_assembly_suffix
from harness.pipeline.steps.results import UnitResults
from harness.protein.clustering import find_homolog, is_seen_in_training
from harness.protein.interface_types import Molecule, classify_interface
from harness.store.cache import read_table
from harness.store.encoding import add_inputs
from harness.store.rows import Rows
from harness.target.files import TargetFiles
from harness.target.listed_items import list_molecules, resolve_item
from harness.target.loading import TargetSettings
from harness.target.reference.options import ScoringOptions

_UNLISTED_REASON = "select.lists does not name it"


@dataclass(frozen=True)
class TrainingSequences:
    """A FASTA file, which each process parses once."""

    file: DiskFile = field(compare=False)
    checksum: str


@dataclass(frozen=True)
class Filters:
    """The conditions that a target's native must meet. Both dates are exclusive, as YYYY-MM-DD."""

    released_after: str | None = None
    released_before: str | None = None
    training: TrainingSequences | None = None
    min_identity: float | None = None


@dataclass(frozen=True)
class Selection:
    """The validated settings under `select`."""

    lists: TargetLists | None
    filters: Filters
    files: Sequence[File]

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], scoring: ScoringOptions) -> Selection | None:
        """Read the files that `settings` name. Returns None if they select everything."""
        check_fraction("select.identity", settings["identity"])
        after, before = (
            None if settings[name] is None else parse_date(f"select.{name}", settings[name]).isoformat()
            for name in ("released_after", "released_before")
        )
        with prefix_errors("select.lists"):
            files = [file for path in to_name_list(settings["lists"]) for file in _list_csv_files(path)]
            lists = TargetLists(files) if files else None
            if lists and (scoring.chains is not None or scoring.partners is not None):
                raise InputError("label.chains and label.partners apply to every target; use the list's columns")
            for target in lists or ():
                with prefix_errors(target.name):
                    ScoringOptions(partners=target.partners)
        training = None
        if settings["training_sequences"] is not None:
            with prefix_errors("select.training_sequences"):
                files.append(DiskFile(require_existing_path(str(settings["training_sequences"]))))
                training = TrainingSequences(files[-1], files[-1].compute_checksum())
                _read_training_sequences(training)
        filters = Filters(after, before, training, settings["identity"] if training else None)
        return cls(lists, filters, files) if lists or filters != Filters() else None


def _list_csv_files(path: str) -> list[DiskFile]:
    root = require_existing_path(Path(path))
    files = [
        file
        for file in list_files_recursively(root)
        if not root.is_dir() or get_base_name(file.name).endswith((".csv", ".tsv"))
    ]
    if not files:
        raise InputError(f"{root} holds no CSV file")
    return files


@lru_cache(maxsize=1)
def _read_training_sequences(training: TrainingSequences) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the distinct sequences, and the name of each."""
    names_by_sequence = read_unchecked_sequences(training.file)
    return tuple(names_by_sequence), tuple(names_by_sequence.values())


def apply_selection(
    results: UnitResults, files: TargetFiles, settings: TargetSettings, selection: Selection
) -> tuple[TargetFiles, TargetSettings]:
    """Return the target as skipped if it is not selected, and otherwise with the scoring options of its list."""
    listed = selection.lists.find_target(files.name) if selection.lists else None
    if selection.lists and not listed:
        results.run_step("ingest", "selection", _encode_unlisted_target, files.name)
        return _skip_target(files, _UNLISTED_REASON), settings
    if files.skipped and not files.counts_unpredicted:
        return files, settings
    inputs = files.name, files.native, listed, settings.scoring.assembly, selection.filters
    step = results.run_step("ingest", "selection", _select_target, *inputs)
    (decision,) = read_table("target_selections", [step]).to_pylist()
    if decision["reason"]:
        return _skip_target(files, decision["reason"]), settings
    if not listed:
        return files, settings
    chain_ids = " ".join(filter(None, read_table("listed_items", [step])["chain_ids"].to_pylist())).split()
    scoring = replace(
        settings.scoring,
        partners=listed.partners,
        assembly=decision["assembly"],
        listed_chains=tuple(sorted(set(chain_ids))),
    )
    return files, replace(settings, scoring=scoring)


def _skip_target(files: TargetFiles, reason: str) -> TargetFiles:
    return TargetFiles(files.name, category=files.category, split=files.split, skipped=f"not selected: {reason}")


def _encode_unlisted_target(name: str) -> Rows:
    rows = Rows()
    rows.add("target_selections", target=name, reason=_UNLISTED_REASON)
    return rows


def _select_target(
    name: str, file: File | None, listed: ListedTarget | None, assembly: str | int | None, filters: Filters
) -> Rows:
    rows, release_date, reason = Rows(), None, None
    try:
        if not file:
            raise InputError("it has no native")
        if filters.released_after or filters.released_before:
            listed_date = listed and listed.release_date
            release_date = parse_date("release_date", listed_date) if listed_date else read_release_date(file)
            _check_release_date(release_date, filters)
        if listed or filters.training:
            native = read_native(file)
            if listed:
                # A native that is an assembly file already declares no assembly.
                named_assembly = (
                    get_assembly_suffix(listed.name) if native.assemblies or native.assembly_errors else None
                )
                assembly = listed.assembly or named_assembly or assembly
            native = native if assembly is None else native.select_assembly(str(assembly))
            molecules = _add_listed_items(rows, name, listed, native) if listed else list_molecules(native)
            if filters.training:
                _check_homology(rows, name, list_molecules(native) | molecules, molecules.keys(), filters)
    except InputError as error:
        reason = str(error)
    rows.add(
        "target_selections",
        target=name,
        listed_as=listed and listed.name,
        assembly=None if assembly is None else str(assembly),
        release_date=release_date and release_date.isoformat(),
        reason=reason,
    )
    return rows


def _check_release_date(release_date: date | None, filters: Filters) -> None:
    if not release_date:
        raise InputError("its native has no release date; give one in the column release_date of select.lists")
    if filters.released_after and release_date.isoformat() <= filters.released_after:
        raise InputError(f"released on {release_date}, not after {filters.released_after}")
    if filters.released_before and release_date.isoformat() >= filters.released_before:
        raise InputError(f"released on {release_date}, not before {filters.released_before}")


def _add_listed_items(rows: Rows, target: str, listed: ListedTarget, native: Native) -> dict[str, Molecule]:
    """Add a row for each item. Returns the molecules that are judged, by chain id."""
    molecules, failures = dict[str, Molecule](), []
    for item in listed.items:
        cells = {"target": target, "list": item.list_name, "item": item.name, "level": item.level}
        try:
            resolved = resolve_item(item, native)
        except InputError as error:
            rows.add("listed_items", **cells, reason=str(error))
            rows.add_problem(target, f"{item.name} of {item.list_name}", error)
            failures.append(item)
            continue
        sides, ligand = list(resolved.molecules.values()), resolved.ligand
        molecules |= resolved.molecules or list_molecules(native)
        inferred_type = classify_interface(sides[:1], sides[1:]) if item.level == INTERFACE else item.interface_type
        if item.interface_type not in (None, inferred_type):
            note = f"counted as the list's {item.interface_type}; by its molecules it is {inferred_type}"
            rows.add_notes(target, item.name, [note])
        rows.add(
            "listed_items",
            **cells,
            interface_type=item.interface_type or inferred_type,
            chain_ids=" ".join(resolved.molecules),
            molecule_types=" ".join(molecule.type for molecule in sides),
            sequences=" ".join(molecule.sequence for molecule in sides),
            ligand=ligand and (ligand.label_chain or ligand.id),
            ligand_name=ligand and ligand.name,
        )
    if len(failures) == len(listed.items):
        raise InputError("its native has none of the listed items")
    return molecules


def _check_homology(
    rows: Rows, target: str, molecules: Mapping[str, Molecule], judged_ids: Collection[str], filters: Filters
) -> None:
    """Add the homolog of each chain. Raises if the chains of `judged_ids` were all seen in training."""
    assert filters.training and filters.min_identity is not None
    (sequences, names), descriptions = _read_training_sequences(filters.training), {}
    homologs = {
        molecule: find_homolog(molecule, sequences, filters.min_identity) for molecule in set(molecules.values())
    }
    for chain_id, molecule in molecules.items():
        if homolog := homologs[molecule]:
            rows.add(
                "training_homologs", target=target, chain_id=chain_id, homolog=names[homolog[0]], identity=homolog[1]
            )
            descriptions[chain_id] = f"{names[homolog[0]]} ({homolog[1]:.0%} identical)"
    if is_seen_in_training([molecules[key] for key in judged_ids], [key in descriptions for key in judged_ids]):
        homolog_names = dict.fromkeys(descriptions[key] for key in judged_ids if key in descriptions)
        raise InputError(f"homologous to the training sequences {', '.join(homolog_names)}")


def store_selection_inputs(run_results: UnitResults, selection: Selection, target_names: Collection[str]) -> None:
    """Store the checksums of the selection's files, and the listed targets that are not among `target_names`."""
    lists = selection.lists
    matched_names = {listed.name for name in target_names if lists and (listed := lists.find_target(name))}
    absent_targets = [listed for listed in lists or () if listed.name not in matched_names]
    run_results.run_step("ingest", "selection inputs", _encode_selection_inputs, selection.files, absent_targets)


def _encode_selection_inputs(files: Sequence[File], absent_targets: Sequence[ListedTarget]) -> Rows:
    rows, reason = Rows(), "it is listed, but the data set has no such target"
    add_inputs(rows, None, files)
    for listed in absent_targets:
        rows.add_problem(listed.name, "target", reason)
        rows.add("target_selections", target=listed.name, listed_as=listed.name, reason=reason)
    return rows
