"""The input files of an external program, and the placeholders that name them."""

import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from harness.errors import InputError
from harness.io.files import write_file
from harness.io.writing import write_structure
from harness.protein.confidence import PLDDT_SCALES, SIDECAR_SCORES
from harness.protein.layout import Layout
from harness.protein.pool import Pool
from harness.protein.structure import Structure

PLACEHOLDER = re.compile(r"\{(model|models|list|pae|sequence|output)\}")
PATHS_PLACEHOLDER = "{paths}"
"""A whole argument, which expands to one argument per model."""
_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits
CHAIN_NAMES = {
    "pdb": tuple(_LETTERS),
    "cif": (*_LETTERS, *(first + second for first in _LETTERS for second in _LETTERS)),
}
"""The chain names that each structure format is written with, in the order of the target's chains."""


@dataclass
class InputFiles:
    """The files of one call of a program, in a temporary `directory`."""

    directory: Path
    structure_format: str
    is_per_model: bool

    def __post_init__(self) -> None:
        self.model_paths: dict[int, Path] = {}
        """The structure files written so far, by the model's index in the pool."""
        self.paths = {
            "models": self.directory / "models",
            "list": self.directory / "list.txt",
            "pae": self.directory / "pae",
            "sequence": self.directory / "target.fasta",
            "output": self.directory / "output",
        }
        """The value of each placeholder."""

    def write_files(self, pool: Pool, indices: Iterable[int], with_pae: bool) -> dict[str, str]:
        """Write the models at `indices`. Returns, by name, why a model was left out."""
        failures = {}
        for index in indices:
            try:
                self._write_model(pool, index, with_pae)
            except InputError as error:
                failures[pool.names[index]] = str(error)
        write_file(self.paths["list"], "".join(f"{path}\n" for path in self.model_paths.values()))
        sequences = (f">target\n{chain.sequence.upper()}\n" for chain in pool.layout.chains)
        write_file(self.paths["sequence"], "".join(sequences))
        return failures

    def expand_placeholders(self, text: str) -> str:
        """Replace each placeholder in `text` with its path."""
        return PLACEHOLDER.sub(lambda match: str(self.paths[match[1]]), text)

    def expand_arguments(self, arguments: Sequence[str]) -> list[str]:
        """Replace the placeholders in `arguments`, including `{paths}`."""
        expanded: list[str] = []
        for argument in arguments:
            if argument == PATHS_PLACEHOLDER:
                expanded += map(str, self.model_paths.values())
            else:
                expanded.append(self.expand_placeholders(argument))
        return expanded

    def find_residue_index(self, layout: Layout, chain: str, number: str) -> int | None:
        """Find the index in `layout` of a residue of the written files, or None. An assembly's needs a `chain`."""
        chain_names = CHAIN_NAMES[self.structure_format][: len(layout.chains)]
        if layout.is_assembly and chain not in chain_names:
            return None
        index = chain_names.index(chain) if layout.is_assembly else 0
        is_valid = number.isdigit() and 1 <= int(number) <= len(layout.chains[index])
        return layout.starts[index] + int(number) - 1 if is_valid else None

    def _write_model(self, pool: Pool, index: int, with_pae: bool) -> None:
        # A file is named by its index, so that user-supplied model names never reach a command line.
        stem, suffix = f"model{index + 1:05}", f".{self.structure_format}"
        structure = Structure(pool.sequence, pool.coordinates[index], pool.bfactors[index])
        text = write_structure(structure, suffix, layout=pool.layout, names=CHAIN_NAMES[self.structure_format])
        model_path, pae_path = self.paths["models"] / f"{stem}{suffix}", self.paths["pae"] / f"{stem}.json"
        if with_pae:
            write_file(pae_path, _encode_pae(pool, index, structure.present))
        write_file(model_path, text)
        self.model_paths[index] = model_path
        if self.is_per_model:
            self.paths |= {"model": model_path, "pae": pae_path}


def _encode_pae(pool: Pool, index: int, is_present: np.ndarray) -> bytes:
    """Encode a model's PAE as ColabFold's JSON, with one row per residue of its structure file."""
    if (pae := pool.pae(index)) is None:
        raise InputError("it has no PAE, which the command takes as {pae}")
    pae = pae[np.ix_(is_present, is_present)].astype(float).round(2)
    document = {"pae": pae.tolist(), "max_pae": float(np.nanmax(pae))}
    scores = {name: float(values[index]) for name, values in pool.confidence.items() if np.isfinite(values[index])}
    if "plddt" in scores:
        plddt = pool.bfactors[index, is_present].astype(float) * 100 / PLDDT_SCALES[pool.bfactor_units[index]]
        document["plddt"] = plddt.round(2).tolist()
    return msgspec.json.encode(document | {name: scores[name] for name in SIDECAR_SCORES if name in scores})
