"""Fetch the experimental chains that `make tables` and `make heads` fit on: `python fetch_chains.py DIRECTORY`.

Writes crystals.tar (205 PDB entries at 1.6 Å or better), and short-chains-training.txt and short-chains-validation.txt
(2,004 and 200 chains of 20 to 100 residues) in ProteinNet's text format.
"""

import sys
import tarfile
from pathlib import Path

import numpy as np

from harness.io.proteinnet import Record, format_record
from harness.protein.structure import Structure
from harness.sources.benchmarks.base import FileTree
from harness.sources.benchmarks.repositories import GitCommit

SOURCES = {
    "mypmfs": GitCommit("https://github.com/bibip-impmc/mypmfs", "873825c98a043ce7953190d6e27ee45fb55e6d4f"),
    "cgdms": GitCommit("https://github.com/psipred/cgdms", "9cf98b3f1578366719c3ea2d41f3dc4fc4290542"),
}


def write_crystals(tree: FileTree, output_path: Path) -> None:
    """Write the PDB entries as an archive, in which chains.txt lists the chains to use."""
    member_names = {path: Path(path).name for path in tree.paths if path.startswith("mypmfs/example/dataset/")}
    member_names["mypmfs/example/list1.txt"] = "chains.txt"
    with tarfile.open(output_path, "w") as archive:
        for path, local_path in tree.fetch_files(member_names).items():
            archive.add(local_path, member_names[path])


def read_record(path: Path) -> Record:
    """Read a cgdms chain as a ProteinNet record.

    The file has the sequence, the secondary structure, and a row per residue with N, CA, C and the side chain in Å.
    """
    sequence, secondary_structure, *rows = path.read_text().splitlines()
    backbone = np.loadtxt(rows)[:, :9].reshape(-1, 3, 3)
    native = Structure(sequence, backbone, np.full(len(sequence), np.nan))
    return Record(path.stem, sequence, None, secondary_structure.replace("C", "L"), None, native)


def write_short_chains(tree: FileTree, list_path: str, output_path: Path) -> None:
    """Write the chains that the file `list_path` names as ProteinNet records."""
    names = tree.fetch_files([list_path])[list_path].read_text().split()
    paths = tree.fetch_files(f"cgdms/cgdms/protein_data/train_val/{name}.txt" for name in names)
    output_path.write_text("".join(format_record(read_record(path)) for path in paths.values()))


if __name__ == "__main__":
    output_directory, file_tree = Path(sys.argv[1]), FileTree("chains", SOURCES)
    output_directory.mkdir(parents=True, exist_ok=True)
    write_crystals(file_tree, output_directory / "crystals.tar")
    write_short_chains(file_tree, "cgdms/cgdms/datasets/train.txt", output_directory / "short-chains-training.txt")
    write_short_chains(file_tree, "cgdms/cgdms/datasets/val.txt", output_directory / "short-chains-validation.txt")
