"""An experimental structure: the chains of a file's first model, and the biological assemblies that it declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from harness import limits
from harness.errors import InputError, prefix_errors
from harness.io import assemblies as declarations
from harness.io.assemblies import Assembly, AssemblyParsers, Generator
from harness.io.atoms import Atoms
from harness.io.chain_ids import ChainIdTable
from harness.io.chains import build_chains, describe_omitted_residues
from harness.io.files import File, read_bytes
from harness.io.ligands import extract_ligands
from harness.io.sdf import merge_sdf_ligands
from harness.io.structures import find_model_readers
from harness.protein.ligand import Ligand
from harness.protein.structure import Chain


@dataclass(frozen=True)
class Native:
    """An experimental structure, with its biological assemblies."""

    chains: Sequence[Chain]
    notes: Sequence[str] = ()
    assemblies: Mapping[str, Assembly] = field(default_factory=dict)  # by id; each is within the size limits
    assembly_errors: Mapping[str, str] = field(default_factory=dict)  # why each other declared one cannot be built
    ligands: Sequence[Ligand] = ()
    chain_id_table: ChainIdTable | None = field(default=None, compare=False)

    def list_chain_ids(self, chain: Chain) -> list[str]:
        """List the ids by which a target list refers to `chain`, which is deposited or of one of the assemblies."""
        return self.chain_id_table.list_ids(chain) if self.chain_id_table else [chain.name]

    def select_assembly(self, name: str) -> Native:
        """Return the native with the chains of assembly `name` in place of the deposited ones."""
        if name in self.assembly_errors:
            raise InputError(f"the native's {self.assembly_errors[name]}")
        if name not in self.assemblies:
            available_names = f"only {', '.join(self.assemblies)}" if self.assemblies else "nor any other"
            raise InputError(f"the native declares no assembly {name}, {available_names}")
        assembly = self.assemblies[name]
        chains = [chain for _, chain in assembly.build_chains(self.chains)]
        ligands = assembly.build_ligands(self.ligands, self.chains)
        return replace(self, chains=chains, assemblies={}, assembly_errors={}, ligands=ligands)

    def with_sdf_ligands(self, files: Sequence[File]) -> Native:
        """Return the native with the ligands of the SDF `files`."""
        ligands, notes = merge_sdf_ligands(self.ligands, files) if files else (self.ligands, ())
        return replace(self, ligands=ligands, notes=(*self.notes, *notes))


def read_native(file: File) -> Native:
    """Read a PDB, mmCIF or BinaryCIF file."""
    content = read_bytes(file)
    readers, block = find_model_readers(content)
    atoms = readers[0]()
    if block and atoms.label_chain_ids is not None:
        return build_native(atoms, declarations.find_mmcif_assemblies(block.categories, atoms.label_chain_ids))
    native = build_native(atoms, declarations.find_remark_350_assemblies(content, atoms))
    if len(readers) == 1:
        return native
    try:
        other_readers = [partial(lambda read: build_chains(read()), read) for read in readers[1:]]
        chains = declarations.merge_symmetry_copies(native.chains, other_readers)
    except InputError as error:
        return replace(native, notes=(*native.notes, f"only the first MODEL is used: {error}"))
    if chains is None:
        return native
    atom_mask = np.ones(max(chain.ids[-1] for chain in chains) + 1, bool)
    name = file.name.lower().partition(".pdb")[2].partition(".")[0] or "1"
    ligands = list(native.ligands)
    for number, read in enumerate(readers[1:], start=2):
        copies, _ = extract_ligands(atoms := read(), build_chains(atoms))
        ligands += [replace(copy, chain=f"{copy.chain}{number}") for copy in copies if not copy.overlaps_any(ligands)]
    # The only generator applies to every row.
    ligands = [replace(ligand, row=0) for ligand in ligands]
    return Native(chains, native.notes, {name: Assembly([Generator(atom_mask, np.eye(4)[None])])}, ligands=ligands)


def build_native(atoms: Atoms, parsers: AssemblyParsers) -> Native:
    """Build a native from its atoms. An assembly that cannot be built is reported in the notes."""
    chains, assemblies, errors = build_chains(atoms), {}, {}
    for name, parse_assembly in parsers.items():
        try:
            with prefix_errors(f"assembly {name} cannot be built"):
                assembly = parse_assembly()
                copy_counts = assembly.count_copies(chains)
                limits.CHAINS.check_value(copy_counts.sum())
                limits.RESIDUES.check_value(copy_counts @ [len(chain.sequence) for chain in chains])
                if not copy_counts.any():
                    raise InputError("it has no protein or nucleic acid chain")
            assemblies[name] = assembly
        except InputError as error:
            errors[name] = str(error)
    ligands, ligand_notes = extract_ligands(atoms, chains)
    notes = (*describe_omitted_residues(atoms, chains), *ligand_notes, *errors.values())
    return Native(chains, notes, assemblies, errors, ligands, ChainIdTable.from_atoms(atoms))
