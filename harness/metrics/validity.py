"""The physical validity of ligand poses, by PoseBusters."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from harness.geometry.ligand_graphs import AtomMappings, build_molecule
from harness.metrics.base import LIGAND, MODEL, Metric, Score, ScoreValues
from harness.metrics.batch import ModelBatch
from harness.protein.chemistry import ATOM_NAMES, THREE_LETTER
from harness.protein.ligand import ADDITIVE, GLYCAN, ION, Ligand, select_near_box
from harness.target.reference.ligand_poses import LigandPose
from harness.target.reference.pairing import PairedModel

_ENVIRONMENT_RADIUS = 10.0
_GEOMETRY_CHECKS = ("bond_lengths", "bond_angles", "internal_", "flatness")
_CLASH_CHECKS = ("distance", "volume_overlap")
_VALENCES = {"B": 3, "N": 3, "O": 2}

_declare_score = partial(Score, levels=(MODEL, LIGAND), is_headline=False)


class ValidityMetric(Metric):
    """Each score is 1 if the pose passes all its checks, and 0 if it fails one or the model lacks the ligand."""

    scores = (
        _declare_score("pb_valid", "PoseBusters validity"),
        _declare_score("pb_chemistry", "PoseBusters: chemistry and stereochemistry"),
        _declare_score("pb_geometry", "PoseBusters: internal geometry"),
        _declare_score("pb_contacts", "PoseBusters: distances to other molecules"),
    )

    def compute(self, batch: ModelBatch) -> ScoreValues:
        """Check each pose of the category `ligand`. NaN if neither the model nor the native gives its bond orders."""
        values = np.full((*batch.get_shape(LIGAND), len(self.scores)), np.nan)
        for rows, paired, poses in zip(values, batch.paired.values(), batch.ligand_poses, strict=True):
            for row, native, pose in zip(rows, batch.ligands, poses, strict=True):
                if native.category not in (ION, ADDITIVE, GLYCAN):
                    row[:] = _check_pose(native, pose, paired)
        per_ligand = {score.name: values[..., index] for index, score in enumerate(self.scores)}
        return {MODEL: {name: batch.average_ligands(array) for name, array in per_ligand.items()}, LIGAND: per_ligand}


def _check_pose(native: Ligand, pose: LigandPose, paired: PairedModel) -> float | list[bool]:
    if not (pose.model_ligand and pose.mappings):
        return 0
    model, is_complete = pose.model_ligand, pose.coverage == 1
    if is_complete:
        atoms = _select_mapping(native, model, pose.mappings)
        if model.bond_orders is None:
            model = replace(model, bonds=atoms[native.bonds], bond_orders=native.bond_orders)
        elif native.bond_orders is None:
            native = replace(native, bonds=np.argsort(atoms)[model.bonds], bond_orders=model.bond_orders)
    if model.bond_orders is None:
        return np.nan
    environment = _build_environment(paired, pose.model_ligand)
    buster = _load_buster("redock" if is_complete else "dock")
    table = buster.bust(_to_rdkit(model), _to_rdkit(native) if is_complete else None, environment)
    passed = {"chemistry": True, "geometry": True, "contacts": True}
    for name, result in table.iloc[0].items():
        if not name.startswith("rmsd"):
            is_geometry, is_clash = (any(map(name.__contains__, words)) for words in (_GEOMETRY_CHECKS, _CLASH_CHECKS))
            # A check that could not be run has no Boolean result, and is a failure.
            passed["geometry" if is_geometry else "contacts" if is_clash else "chemistry"] &= str(result) == "True"
    return [all(passed.values()), *passed.values()]


@cache
def _load_buster(config: str) -> Any:
    from posebusters import PoseBusters

    return PoseBusters(config)


def _select_mapping(native: Ligand, model: Ligand, mappings: AtomMappings) -> np.ndarray:
    """Select the (n,) mapping that best preserves bond lengths: a graph does not tell phenyl from cyclohexyl."""

    def sum_bond_lengths(ligand: Ligand) -> np.ndarray:
        lengths = np.linalg.norm(np.subtract(*ligand.coordinates[ligand.bonds.T]), axis=1)
        return np.bincount(ligand.bonds.ravel(), np.repeat(lengths, 2), len(ligand.elements))

    costs = np.subtract.outer(sum_bond_lengths(native), sum_bond_lengths(model)) ** 2
    candidates = mappings.list_candidates(costs)
    return candidates[costs[np.arange(len(costs)), candidates].sum(axis=1).argmin()]


def _to_rdkit(ligand: Ligand) -> Any:
    """Build a molecule with a conformer. Only the charges that a valence forces are set, as in a nitro group."""
    from rdkit import Chem, rdBase

    molecule = build_molecule(ligand.elements, ligand.bonds, ligand.bond_orders)
    for atom in molecule.GetAtoms():
        valence = sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())
        is_aromatic = any(bond.GetBondType() == Chem.BondType.AROMATIC for bond in atom.GetBonds())
        if not is_aromatic and valence == _VALENCES.get(atom.GetSymbol(), -1) + 1:
            atom.SetFormalCharge(-1 if atom.GetSymbol() == "B" else 1)
            oxygens = [bond.GetOtherAtom(atom) for bond in atom.GetBonds() if bond.GetBondTypeAsDouble() == 1]
            for oxygen in [other for other in oxygens if other.GetSymbol() == "O" and other.GetDegree() == 1][:1]:
                oxygen.SetFormalCharge(-1)
    _add_conformer(molecule, ligand.coordinates)
    with rdBase.BlockLogs():
        # PoseBusters reports a molecule that cannot be sanitized as a failed check.
        Chem.SanitizeMol(molecule, catchErrors=True)
        Chem.AssignStereochemistryFrom3D(molecule)
    return molecule.GetMol()


def _add_conformer(molecule: Any, coordinates: np.ndarray) -> None:
    from rdkit import Chem

    conformer = Chem.Conformer(len(coordinates))
    conformer.SetPositions(coordinates.astype(float))
    molecule.AddConformer(conformer)


def _build_environment(paired: PairedModel, ligand: Ligand) -> Any:
    """Build a molecule without bonds of the model's polymer atoms near `ligand`, and of its other ligands."""
    from rdkit import Chem

    model = paired.model
    mask = select_near_box(model.coordinates, ligand.coordinates, _ENVIRONMENT_RADIUS)
    # PoseBusters passes a ligand that is far from the protein only if it is given no protein atom.
    mask[0] = np.isfinite(model.coordinates[0, :, 0])
    atoms, points = [], [model.coordinates[mask]]
    for residue, slot in np.argwhere(mask).tolist():
        letter = model.sequence[residue]
        atoms.append((ATOM_NAMES[letter][slot][0], THREE_LETTER.get(letter, letter.upper()), False))
    for other in paired.ligands:
        if other is not ligand:
            atoms += [(element, other.name, True) for element in other.elements]
            points.append(other.coordinates)
    molecule = build_molecule(tuple(element for element, _, _ in atoms), np.empty((0, 2), int))
    for atom, (element, residue_name, is_hetero) in zip(molecule.GetAtoms(), atoms, strict=True):
        atom.SetMonomerInfo(Chem.AtomPDBResidueInfo(element, residueName=residue_name, isHeteroAtom=is_hetero))
    _add_conformer(molecule, np.concatenate(points))
    molecule.UpdatePropertyCache(strict=False)
    return molecule.GetMol()
