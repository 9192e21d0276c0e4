"""Structure files that are derived from a benchmark's on each read: one chain of a file, or two files joined."""

import hashlib
import io
from dataclasses import dataclass
from typing import IO

import gemmi

from harness.errors import InputError
from harness.io.files import File, read_bytes
from harness.io.structures import strip_structure_suffix


@dataclass(frozen=True)
class _DerivedFile:
    source: File

    @property
    def name(self) -> str:
        return f"{strip_structure_suffix(self.source.name)}.cif"


@dataclass(frozen=True)
class ChainFile(_DerivedFile):
    """A `File` in mmCIF with only the chain `chain_id` of the PDB or mmCIF file `source`."""

    chain_id: str

    def open(self) -> IO[bytes]:
        structure = _read_structure(self.source)
        for model in structure:
            for chain_id in {chain.name for chain in model} - {self.chain_id}:
                model.remove_chain(chain_id)
        if not any(map(len, structure)):
            raise InputError(f"it has no chain {self.chain_id}")
        return _open_as_mmcif(structure)

    def compute_checksum(self) -> str:
        return hashlib.sha256(f"{self.source.compute_checksum()} {self.chain_id}".encode()).hexdigest()


@dataclass(frozen=True)
class JoinedFile(_DerivedFile):
    """A `File` in mmCIF with the chains of the first model of `source` and of `partner`, renamed from A."""

    partner: File

    def open(self) -> IO[bytes]:
        joined, model = gemmi.Structure(), gemmi.Model(1)
        for file in (self.source, self.partner):
            structure = _read_structure(file)
            if not any(map(len, structure)):
                raise InputError(f"{file.name} has no atoms")
            for chain in structure[0]:
                chain.name = "A"
                for residue in chain:
                    residue.subchain = ""
                model.add_chain(chain, unique_name=True)
        joined.add_model(model)
        return _open_as_mmcif(joined)

    def compute_checksum(self) -> str:
        checksums = " ".join(file.compute_checksum() for file in (self.source, self.partner))
        return hashlib.sha256(checksums.encode()).hexdigest()


def _read_structure(file: File) -> gemmi.Structure:
    return gemmi.read_structure_string(read_bytes(file), format=gemmi.CoorFormat.Detect)


def _open_as_mmcif(structure: gemmi.Structure) -> IO[bytes]:
    structure.setup_entities()
    return io.BytesIO(structure.make_mmcif_document().as_string().encode())
