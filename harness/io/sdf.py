"""Ligands in SDF files, and which structure file each belongs to."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from harness import limits
from harness.errors import InputError, prefix_errors
from harness.io.files import DiskFile, File, get_base_name, read_text
from harness.io.ligands import validate_ligand_coordinates
from harness.protein.ligand import Ligand, classify_ligand

_PROTEIN_SUFFIX = re.compile(r"(^|[_-])(protein|receptor)$", re.IGNORECASE)
_LIGAND_SUFFIX = re.compile(r"(^|[_-])ligands?([_-]?\d+)?$", re.IGNORECASE)


def is_sdf(file_name: str) -> bool:
    """Check by its name whether a file is an SDF file, compressed or not."""
    return ".sdf" in file_name.lower() and get_base_name(file_name).lower().endswith(".sdf")


def _get_stem(file_name: str) -> str:
    return os.path.splitext(get_base_name(file_name))[0]  # noqa: PTH122 - Path is slow for 10,000 models


def add_sdf_siblings(files: Sequence[File]) -> tuple[File, ...]:
    """Add NAME.sdf, NAME_ligand.sdf and NAME_ligands.sdf, if they are on disk beside NAME.pdb or NAME_protein.pdb."""
    siblings = []
    for file in files:
        if isinstance(file, DiskFile) and not is_sdf(file.path.name):
            stem = _get_stem(file.path.name)
            prefix = f"{_PROTEIN_SUFFIX.sub('', stem)}_".removeprefix("_")
            directory = os.path.dirname(file.path)  # noqa: PTH120
            names = (f"{stem}.sdf", f"{prefix}ligand.sdf", f"{prefix}ligands.sdf")
            paths = (os.path.join(directory, name) for name in names)  # noqa: PTH118
            siblings += [DiskFile(Path(path)) for path in paths if os.path.isfile(path)]  # noqa: PTH113
    return (*files, *(file for file in dict.fromkeys(siblings) if file not in files))


def assign_sdf_files(structure_names: Iterable[str], sdf_files: Sequence[File]) -> list[tuple[File, list[str], bool]]:
    """List each SDF file with the structure files of its directory that it belongs to, and whether its name says so.

    A file whose name fits none belongs to the only structure of its directory, if there is only one.
    """
    names_by_directory: dict[PurePosixPath, list[str]] = {}
    names_by_stem: dict[tuple[PurePosixPath, str], list[str]] = {}
    for name in dict.fromkeys(structure_names):
        directory, stem = PurePosixPath(name).parent, _get_stem(name)
        names_by_directory.setdefault(directory, []).append(name)
        for key in {stem, _PROTEIN_SUFFIX.sub("", stem)}:
            names_by_stem.setdefault((directory, key), []).append(name)
    assignments = []
    for file in sdf_files:
        directory, stem = PurePosixPath(file.name).parent, _get_stem(file.name)
        owners = names_by_stem.get((directory, stem)) or names_by_stem.get((directory, _LIGAND_SUFFIX.sub("", stem)))
        neighbours = names_by_directory.get(directory, [])
        assignments.append((file, owners or (neighbours if len(neighbours) == 1 else []), bool(owners)))
    return assignments


def merge_sdf_ligands(ligands: Sequence[Ligand], files: Sequence[File]) -> tuple[tuple[Ligand, ...], tuple[str, ...]]:
    """Add the molecules of `files` to a structure's `ligands`, of which they replace those that they overlap.

    Of two molecules in the files that overlap, such as two poses, the first is kept. Also returns notes.
    """
    added, notes = list[Ligand](), list[str]()
    for file in files:
        file_name, skipped_count = PurePosixPath(file.name).name, 0
        with prefix_errors(file_name):
            for ligand in read_sdf(file):
                if ligand.overlaps_any(added):
                    skipped_count += 1
                else:
                    added.append(ligand)
        if skipped_count:
            notes.append(f"{skipped_count} molecule(s) of {file_name} are left out, since they overlap an earlier one")
    return (*(ligand for ligand in ligands if not ligand.overlaps_any(added)), *added), tuple(notes)


def read_sdf(file: File) -> list[Ligand]:
    """Read the heavy atoms of each connected molecule. Its chain is the file's stem, and its number counts from 1."""
    from rdkit import Chem, rdBase

    supplier, ligands = Chem.SDMolSupplier(), list[Ligand]()
    with rdBase.BlockLogs():
        supplier.SetData(read_text(file), sanitize=False, removeHs=False, strictParsing=False)
        limits.LIGANDS.check_value(len(supplier))
        for record_number, record in enumerate(supplier, start=1):
            if record is None:
                raise InputError(f"record {record_number} is not valid SDF")
            title = record.GetProp("_Name").strip()
            name = title if re.fullmatch("[A-Z0-9]{1,5}", title) else "LIG"
            for molecule in Chem.GetMolFrags(record, asMols=True, sanitizeFrags=False):
                if not (heavy_atoms := [atom for atom in molecule.GetAtoms() if atom.GetAtomicNum() > 1]):
                    continue
                indices = {atom.GetIdx(): index for index, atom in enumerate(heavy_atoms)}
                coordinates = molecule.GetConformer().GetPositions()[list(indices)].astype(np.float32)
                validate_ligand_coordinates(coordinates)
                orders = {
                    (indices[bond.GetBeginAtomIdx()], indices[bond.GetEndAtomIdx()]): bond.GetBondTypeAsDouble()
                    for bond in molecule.GetBonds()
                    if bond.GetBeginAtomIdx() in indices and bond.GetEndAtomIdx() in indices
                }
                elements = tuple(atom.GetSymbol() for atom in heavy_atoms)
                ligands.append(
                    Ligand(
                        name,
                        _get_stem(file.name),
                        str(len(ligands) + 1),
                        "",
                        classify_ligand(name, len(elements)),
                        tuple(f"{element.upper()}{number}" for number, element in enumerate(elements, start=1)),
                        elements,
                        coordinates,
                        np.array(list(orders), int).reshape(-1, 2),
                        np.array(list(orders.values()), np.float32),
                    )
                )
    if not ligands:
        raise InputError("it has no molecule")
    return ligands
