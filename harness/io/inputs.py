"""Conversion of the Python interface's inputs: paths, arrays and other libraries' structures."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness import limits
from harness.errors import InputError, prefix_errors
from harness.io import objects
from harness.io.assemblies import find_gemmi_assemblies
from harness.io.entries import ModelEntry
from harness.io.fasta import build_sequence_layout, read_composition, split_chains
from harness.io.files import DiskFile, list_files_recursively, require_existing_path
from harness.io.natives import Native, build_native, read_native
from harness.io.sdf import add_sdf_siblings
from harness.io.structures import read_models
from harness.protein.chemistry import CA, HAS_ATOM, PROTEIN_SLOT_COUNT, encode_sequence, get_slot_count, resize_slots
from harness.protein.layout import Layout
from harness.protein.structure import Chain

PathLike = str | os.PathLike[str]
Model = Any
"""A path; a Biopython, gemmi or biotite structure; or coordinates in Å, alone or as (coordinates, mask).

Coordinates are an array or tensor of (L, 3) CA atoms, of (L, 3 to 5, 3) backbones, or in atom14 or atom37 form.
"""
Models = Model | Iterable[Model] | Mapping[str, Model]
"""One model, a directory or archive, a list, a stack of coordinates, or a dict whose keys name the models."""


def parse_composition(sequence: PathLike | None) -> list[str] | None:
    """Parse the sequence of each chain from a FASTA path, or from a string with colons between chains."""
    if sequence is None:
        return None
    if not isinstance(sequence, str | os.PathLike):
        raise InputError(f"sequence must be a string or the path of a FASTA file, got {type(sequence).__name__}")
    if isinstance(sequence, str) and re.fullmatch("[A-Z]+(:[A-Z]+)*", sequence) and not os.path.exists(sequence):  # noqa: PTH110
        return split_chains(sequence)
    file = DiskFile(require_existing_path(Path(sequence)))
    with prefix_errors(file.name):
        return read_composition(file)


def build_unknown_layout(residue_count: int) -> Layout:
    """Build a single-chain layout of unknown residues, for an array without a sequence."""
    return Layout.from_sequences(["X" * residue_count])


def to_coordinate_array(model: Model, mask: Any = None) -> np.ndarray | None:
    """Convert coordinates in Å to float32 (..., 3), with NaN where masked. Returns None for any other kind of model."""
    if objects.is_array(model) or objects.is_masked_pair(model):
        array = objects.to_array(model, mask)
        if array.ndim < 2 or array.shape[-1] != 3 or not array.size:
            raise InputError(
                f"coordinates must have a shape such as (L, 3), (L, 14, 3) or (L, 37, 3), got {array.shape}"
            )
        return array
    if mask is not None:
        raise InputError("mask applies to a single coordinate array; pass several as (coordinates, mask) tuples")
    return None


def _build_type_error(description: str, value: object) -> InputError:
    return InputError(
        f"{description} must be a path, an array or tensor of coordinates, or a Biopython, gemmi or biotite structure, "
        f"got {type(value).__name__}"
    )


def load_native(native: Model, composition: Sequence[str] | None) -> Native:
    """Load a native from a path, a structure object or an array that `to_coordinate_array` returned."""
    if isinstance(native, str | os.PathLike):
        file = DiskFile(require_existing_path(Path(native)))
        with prefix_errors(file.name):
            return read_native(file).with_sdf_ligands(add_sdf_siblings([file])[1:])
    if not isinstance(native, np.ndarray) and not objects.is_structure(native):
        raise _build_type_error("the native", native)
    with prefix_errors("native"):
        if isinstance(native, np.ndarray):
            return Native(
                build_chains_from_array(
                    native, build_sequence_layout(composition, ()) if composition else build_unknown_layout(len(native))
                )
            )
        if not (models := objects.convert_structure(native)):
            raise InputError("the structure has no atoms")
        return build_native(
            models[0], find_gemmi_assemblies(native, models[0]) if hasattr(native, "assemblies") else {}
        )


def load_model_entries(
    models: Models, array_layouts: Sequence[Layout] = (), keep_atoms: bool = False, with_confidence: bool = False
) -> list[ModelEntry]:
    """Load models. An array's rows are the residues of the first of `array_layouts` with that length.

    Without `array_layouts`, the first array determines the length.
    """
    named_models = list(_iter_named_models(models, [len(layout.sequence) for layout in array_layouts]))
    limits.MODELS.check_value(len(named_models))
    paths = [require_existing_path(Path(model)) for name, model in named_models if name is None]
    files = list(dict.fromkeys(file for path in paths for file in list_files_recursively(path)))
    entries = read_models(add_sdf_siblings(files), keep_atoms, with_confidence)
    for name, model in named_models:
        if isinstance(model, np.ndarray):
            array_layouts = array_layouts or [build_unknown_layout(len(model))]
        if name is not None:
            entries += _load_entries(name, model, array_layouts, keep_atoms, with_confidence)
    if not entries:
        raise InputError(f"no models in {', '.join(map(str, paths)) or 'the input'}")
    if len({entry.name for entry in entries}) < len(entries):
        raise InputError("two models have the same name; name them with the keys of a dict")
    return entries


def _iter_named_models(models: Models, lengths: Sequence[int]) -> Iterator[tuple[str | None, Model]]:
    """Yield each model with its name. The name is None for a path without a key, whose files name the models."""
    if (array := to_coordinate_array(models)) is not None:
        has_atoms = array.ndim == 3 and array.shape[1] in objects.ATOM_COUNTS
        is_single_model = len(array) in lengths or (
            not lengths and (array.shape[1] <= PROTEIN_SLOT_COUNT or _is_single_chain(array))
        )
        models = [array] if array.ndim == 2 or (has_atoms and is_single_model) else list(array)
    elif isinstance(models, str | os.PathLike) or objects.is_structure(models):
        models = [models]
    elif not isinstance(models, Iterable) or isinstance(models, bytes) or hasattr(models, "iloc"):
        raise _build_type_error("a model", models)
    keyed_models = models.items() if isinstance(models, Mapping) else ((None, model) for model in models)
    for number, (key, model) in enumerate(keyed_models, start=1):
        is_path, array = isinstance(model, str | os.PathLike), to_coordinate_array(model)
        if array is None and not is_path and not objects.is_structure(model):
            raise _build_type_error("a model", model)
        yield (None if is_path else f"model_{number}") if key is None else str(key), model if array is None else array


def _is_single_chain(array: np.ndarray) -> bool:
    """Tell one chain from a stack of CA traces: adjacent atoms are 1.5 Å apart in a residue, and 3.8 Å in a trace."""
    return bool(np.ma.median(np.ma.masked_invalid(np.linalg.norm(array[:, 0] - array[:, 1], axis=1))) < 2.5)


def _load_entries(
    name: str, model: Model, array_layouts: Sequence[Layout], keep_atoms: bool, with_confidence: bool
) -> list[ModelEntry]:
    if isinstance(model, str | os.PathLike):
        files = add_sdf_siblings(list_files_recursively(require_existing_path(Path(model))))
        entries = read_models(files, keep_atoms, with_confidence)
        return [replace(entry, name=name if len(entries) == 1 else f"{name}/{entry.name}") for entry in entries]
    models = [] if isinstance(model, np.ndarray) else objects.convert_structure(model)
    try:
        if isinstance(model, np.ndarray):
            layout = next((layout for layout in array_layouts if len(layout.sequence) == len(model)), array_layouts[0])
            return [ModelEntry(name, "", tuple(build_chains_from_array(model, layout)))]
        names = [name] if len(models) == 1 else [f"{name}_{number + 1}" for number in range(len(models))]
        return [
            ModelEntry.from_atoms(entry_name, entry_name, atoms, keep_atoms)
            for entry_name, atoms in zip(names, models, strict=True)
        ]
    except InputError as error:
        return [ModelEntry(name, "", status=str(error))]


def build_array_layouts(composition: Sequence[str] | None) -> list[Layout]:
    """Build the `array_layouts` for `load_model_entries`: the layout of `composition`, if there is one."""
    return [build_sequence_layout(composition, ())] if composition else []


def build_chains_from_array(array: np.ndarray, layout: Layout) -> list[Chain]:
    """Build the chains of `layout` from (L, 3) or (L, atoms, 3) coordinates in Å."""
    sequence = layout.sequence
    if array.ndim > 3 or (array.ndim == 3 and array.shape[1] not in objects.ATOM_COUNTS):
        raise InputError(f"coordinates must have a shape such as (L, 3), (L, 14, 3) or (L, 37, 3), got {array.shape}")
    if array.ndim == 3 and array.shape[1] >= PROTEIN_SLOT_COUNT and not sequence.strip("X"):
        raise InputError("all-atom coordinates need the sequence")
    if array.ndim == 3 and layout.slot_count > PROTEIN_SLOT_COUNT and array.shape[1] != layout.slot_count:
        raise InputError(
            f"coordinates with nucleotides must have shape (L, 3) or (L, {layout.slot_count}, 3), got {array.shape}"
        )
    if len(array) != len(sequence):
        raise InputError(f"it has {len(array)} residues, not {len(sequence)}; mark absent ones with NaN or a mask")
    coordinates = objects.to_slot_coordinates(array, sequence, layout.slot_count)
    # Many programs leave zeros where there is no atom. Only one real atom can lie at the origin.
    squared_norms = np.einsum("ijk,ijk->ij", coordinates, coordinates)
    is_atom = HAS_ATOM[encode_sequence(sequence), : layout.slot_count] & ~np.isnan(squared_norms)
    is_at_origin = is_atom & (squared_norms == 0)
    is_atom &= ~(is_at_origin & (is_at_origin.sum() > 1))
    coordinates[~is_atom] = np.nan
    is_present = is_atom[:, CA]
    if not is_present.any():
        raise InputError("it has no CA atom")
    limits.COORDINATE.check_value(np.sqrt(squared_norms[is_atom].max()))
    chains = []
    for index, (name, entity) in enumerate(zip(layout.names, layout.chains, strict=True)):
        rows = layout.get_residue_slice(index)
        atoms = resize_slots(coordinates[rows], get_slot_count(entity.sequence))
        bfactors = np.full(len(entity), np.nan, np.float32)
        chain = Chain(name, entity.sequence, entity.numbers, atoms, bfactors, np.arange(rows.start, rows.stop))
        if is_present[rows].any():
            chains.append(chain if is_present[rows].all() else chain.select_residues(is_present[rows]))
    return chains
