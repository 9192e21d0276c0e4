"""Simulated protein-ligand complexes, and peppr as a reference."""

import lzma
from functools import cache

import gemmi
import numpy as np
from rdkit import Chem
from rdkit.Chem import AllChem

from tests.support.data import SAMPLE
from tests.support.entries import write_entry


@cache
def _read_protease():
    return gemmi.read_pdb_string(lzma.decompress((SAMPLE / "1HPV-dimer" / "native.pdb.xz").read_bytes()))


def get_position(chain, number, atom):
    """Get the position of an atom of HIV protease."""
    return np.array(_read_protease()[0][chain][str(number)][0][atom][0].pos.tolist())


def move_ligand(molecule, offset):
    molecule = Chem.Mol(molecule)
    molecule.GetConformer().SetPositions(molecule.GetConformer().GetPositions() + offset)
    return molecule


def shuffle_atoms(molecule, seed):
    return Chem.RenumberAtoms(molecule, np.random.default_rng(seed).permutation(molecule.GetNumAtoms()).tolist())


def build_ligand(smiles, seed=1, centre=None):
    """Embed a conformer with its atoms in a random order, by default in the active site of HIV protease."""
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    assert AllChem.EmbedMolecule(molecule, randomSeed=seed, useRandomCoords=True, useBasicKnowledge=False) == 0
    molecule = Chem.RemoveHs(molecule)
    if centre is None:
        centre = np.mean([get_position(chain, *atom) for chain in "AB" for atom in ((25, "CG"), (50, "CA"))], axis=0)
    return shuffle_atoms(move_ligand(molecule, centre - molecule.GetConformer().GetPositions().mean(axis=0)), seed)


def build_residue(molecule, name, number, altloc="\0"):
    residue = gemmi.Residue()
    residue.name, residue.seqid, residue.het_flag = name, gemmi.SeqId(number, " "), "H"
    for source, point in zip(molecule.GetAtoms(), molecule.GetConformer().GetPositions(), strict=True):
        atom = gemmi.Atom()
        atom.name, atom.element = (
            f"{source.GetSymbol()}{source.GetIdx() + 1}".upper(),
            gemmi.Element(source.GetSymbol()),
        )
        atom.pos, atom.altloc = gemmi.Position(*point), altloc
        residue.add_atom(atom)
    return residue


def build_complex(ligands, chains="AB"):
    """Build HIV protease with `ligands` in chain A: gemmi residues, or RDKit molecules, which are named LIG."""
    structure = _read_protease().clone()
    for name in set("AB") - set(chains):
        structure[0].remove_chain(name)
    for number, ligand in enumerate(ligands, start=201):
        residue = ligand if isinstance(ligand, gemmi.Residue) else build_residue(ligand, "LIG", number)
        structure[0][0].add_residue(residue)
    structure.add_entity_types(overwrite=True)
    structure.assign_subchains(force=True)
    structure.setup_entities()
    return structure


def write_complex(path, ligands, chains="AB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_entry(build_complex(ligands, chains), path)


def write_sdf(path, molecules):
    with Chem.SDWriter(path) as writer:
        for molecule in molecules:
            writer.write(molecule)
    return path
