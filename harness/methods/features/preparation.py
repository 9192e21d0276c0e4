"""Optional preparation of a model before the potentials: side chains by FASPR, minimisation by OpenMM."""

import io
import subprocess
from importlib.util import find_spec
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.geometry.torsions import add_oxygens, find_chain_breaks
from harness.io.files import MemoryFile
from harness.io.structures import read_chains
from harness.io.writing import write_structure
from harness.protein.chemistry import ATOM_NAMES, CA, CB, UNKNOWN, C, O, encode_sequence
from harness.protein.matching import match_sequence
from harness.protein.structure import Structure

_MAX_ITERATIONS = 200
_RESTRAINT_CONSTANT = 1000.0  # kJ/mol/nm²


def require_packages(faspr: bool, openmm: bool) -> None:
    """Raise `InputError` unless the packages for the requested steps are installed."""
    if (faspr and not find_spec("pyfaspr")) or (openmm and not find_spec("openmm")):
        raise InputError(
            "side_chains=faspr and minimise=true need the sidechains extra; "
            "in the project directory, run: pip install '.[sidechains]'"
        )


def _format_pdb(sequence: str, model: np.ndarray) -> str:
    return write_structure(Structure(sequence, model, np.zeros(len(model))), ".pdb")


def _parse_pdb(sequence: str, text: str) -> np.ndarray:
    return match_sequence(sequence, read_chains(MemoryFile("prepared.pdb", text.encode()))).coordinates


def repack_side_chains(sequence: str, model: np.ndarray) -> np.ndarray:
    """Rebuild with FASPR the side chain of each residue of the (L, 14, 3) model that has a complete backbone."""
    from pyfaspr import run_FASPR

    model = add_oxygens(model)
    has_backbone = np.isfinite(model[:, :CB, 0]).all(axis=1) & (encode_sequence(sequence) != UNKNOWN)
    if has_backbone.sum() < 3:
        raise InputError("FASPR needs a backbone")
    centre = model[has_backbone, CA].mean(axis=0)
    backbone = np.where(has_backbone[:, None, None] & (np.arange(model.shape[1]) < CB)[:, None], model - centre, np.nan)
    try:
        packed = _parse_pdb(sequence, run_FASPR(_format_pdb(sequence, backbone))) + centre
    except (OSError, RuntimeError, ValueError, subprocess.SubprocessError) as error:
        raise InputError(f"FASPR failed ({_get_first_line(error)})") from None
    return np.where(has_backbone[:, None, None], packed, model)


def minimize_energy(sequence: str, model: np.ndarray) -> np.ndarray:
    """Minimize the (L, 14, 3) model for 200 steps under ff14SB in vacuum, with the heavy atoms restrained."""
    import openmm
    from openmm import app, unit

    present = np.flatnonzero(np.isfinite(model[:, CA, 0]))
    atom_counts = np.isfinite(model[present, :, 0]).sum(axis=1)
    is_complete = (atom_counts == [len(ATOM_NAMES[sequence[i]]) for i in present]).all() and "X" not in sequence
    if not is_complete or (np.diff(present) > 1).any() or find_chain_breaks(model).any():
        raise InputError("OpenMM needs an unbroken chain with all its atoms")
    centre = model[present, CA].mean(axis=0)
    structure = app.PDBFile(io.StringIO(_format_pdb(sequence, model - centre)))
    modeller = app.Modeller(structure.topology, structure.positions)
    _add_terminal_oxygen(modeller, model[present[-1]] - centre)
    force_field, platform = app.ForceField("amber14/protein.ff14SB.xml"), openmm.Platform.getPlatformByName("CPU")
    try:
        modeller.addHydrogens(force_field, platform=platform)
        system = force_field.createSystem(modeller.topology, nonbondedMethod=app.CutoffNonPeriodic)
        restraints = openmm.CustomExternalForce(f"{_RESTRAINT_CONSTANT / 2} * ((x - x0)^2 + (y - y0)^2 + (z - z0)^2)")
        for name in ("x0", "y0", "z0"):
            restraints.addPerParticleParameter(name)
        for atom in modeller.topology.atoms():
            if atom.element != app.element.hydrogen:
                restraints.addParticle(atom.index, modeller.positions[atom.index].value_in_unit(unit.nanometer))
        system.addForce(restraints)
        context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, {"Threads": "1"})
        context.setPositions(modeller.positions)
        openmm.LocalEnergyMinimizer.minimize(context, maxIterations=_MAX_ITERATIONS)
        text = io.StringIO()
        app.PDBFile.writeFile(modeller.topology, context.getState(getPositions=True).getPositions(), text, keepIds=True)
        return _parse_pdb(sequence, text.getvalue()) + centre
    except (ValueError, openmm.OpenMMException) as error:
        raise InputError(f"OpenMM failed ({_get_first_line(error)})") from None


def _get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]


def _add_terminal_oxygen(modeller: Any, residue: np.ndarray) -> None:
    from openmm import Vec3, app, unit

    last_residue = list(modeller.topology.residues())[-1]
    carbon = next(atom for atom in last_residue.atoms() if atom.name == "C")
    modeller.topology.addBond(carbon, modeller.topology.addAtom("OXT", app.element.oxygen, last_residue))
    direction = sum((residue[C] - residue[slot]) / np.linalg.norm(residue[C] - residue[slot]) for slot in (CA, O))
    position = residue[C] + 1.25 * direction / np.linalg.norm(direction)
    modeller.positions.append(Vec3(*(position / 10).tolist()) * unit.nanometer)
