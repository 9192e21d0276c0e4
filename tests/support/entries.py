"""wwPDB-style entries for tests, and models built from their assemblies by gemmi."""

import string

import gemmi
import numpy as np


def declare_assembly(structure, name, chain_names, operators):
    """Add an assembly whose (4, 4) `operators` apply to every subchain of the named chains."""
    generator, assembly = gemmi.Assembly.Gen(), gemmi.Assembly(name)
    generator.chains = list(chain_names)
    generator.subchains = [part.subchain_id() for chain in chain_names for part in structure[0][chain].subchains()]
    for index, matrix in enumerate(operators, start=1):
        operator = gemmi.Assembly.Operator()
        operator.name = f"{name}{index}"
        operator.transform.mat.fromlist(matrix[:3, :3].tolist())
        operator.transform.vec.fromlist(matrix[:3, 3].tolist())
        generator.operators.append(operator)
    assembly.generators.append(generator)
    structure.assemblies.append(assembly)


def write_entry(structure, path):
    if path.suffix == ".cif":
        structure.make_mmcif_document().write_file(str(path))
    else:
        structure.write_pdb(str(path))
    return path


def build_assembly_chains(structure, assembly):
    """Return the polymer chains of a gemmi assembly."""
    model = gemmi.make_assembly(assembly, structure[0], gemmi.HowToNameCopiedChain.AddNumber)
    model.remove_alternative_conformations()
    model.remove_ligands_and_waters()
    return [chain.clone() for chain in model if len(chain) > 1]


def write_model(chains, path, seed, is_fused=False):
    """Write gemmi chains in a random order under new ids, or as one chain with consecutive residue numbers."""
    random = np.random.default_rng(seed)
    structure, model, residue_number = gemmi.Structure(), gemmi.Model(1), 0
    names = random.permutation(list(string.ascii_letters + string.digits))
    for name, index in zip(names, random.permutation(len(chains)), strict=False):
        if not (is_fused and len(model)):
            model.add_chain(gemmi.Chain(name))
        for residue in chains[index]:
            residue_number += 1
            added_residue = model[len(model) - 1].add_residue(residue)
            added_residue.subchain = model[len(model) - 1].name
            if is_fused:
                added_residue.seqid = gemmi.SeqId(residue_number, " ")
    structure.add_model(model)
    return write_entry(structure, path)
