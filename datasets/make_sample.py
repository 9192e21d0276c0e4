"""Make datasets/sample: python datasets/make_sample.py [chains] [dimer]

Needs the networks and sidechains extras, and Debian's theseus-examples, pymol-data and tm-align.
"""

import io
import lzma
import sys
import tarfile
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from harness.io.distances import write_npz
from harness.io.files import DiskFile, write_file
from harness.io.structures import read_chains
from harness.io.writing import write_structure
from harness.methods.features.preparation import repack_side_chains
from harness.pretrained.distances import Esm
from harness.pretrained.folding.minimization import fold_models
from harness.protein.distogram import Distogram
from harness.protein.structure import Structure

NATIVES = {
    "1ADZ": "/usr/share/doc/theseus/examples/1adz.pdb.gz",
    "1CRJ": "/usr/share/doc/theseus/examples/cytochromes/d1crj__.pdb.gz",
    "1HPV": "/usr/share/pymol/data/tut/1hpv.pdb",
    "2SDF": "/usr/share/doc/theseus/examples/2sdf.pdb.gz",
    "5EEP": "/usr/share/doc/tm-align/examples/5eep.pdb.gz",
}
PREDICTORS = {"esm8M": "facebook/esm2_t6_8M_UR50D", "esm650M": "facebook/esm2_t33_650M_UR50D"}
SAMPLE = Path(__file__).parent / "sample"


def format_pdb(sequence: str, coordinates: np.ndarray) -> bytes:
    return write_structure(Structure(sequence, coordinates, np.zeros(len(sequence))), ".pdb").encode()


def build_archive(files: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    return lzma.compress(content.getvalue())


def make_chains() -> None:
    """Write real chains, with models and distances predicted from their sequences alone."""
    chains = {name: read_chains(DiskFile(Path(path)))[0] for name, path in NATIVES.items()}
    models: dict[str, dict[str, bytes]] = {name: {} for name in chains}
    for predictor, model in PREDICTORS.items():
        for name, chain in chains.items():
            distogram = Esm(model=model).predict(chain.sequence, None)
            for rank, backbone in enumerate(fold_models(chain.sequence, distogram, 4), start=1):
                models[name][f"{predictor}_{rank}.pdb"] = format_pdb(
                    chain.sequence, repack_side_chains(chain.sequence, backbone)
                )
            # Rounded to reduce the file size. The last predictor's distances overwrite the others.
            rounded = Distogram(distogram.probabilities.round(2).astype(np.float16), distogram.edges)
            write_file(SAMPLE / name / "distances.npz", write_npz(rounded))
    for name, chain in chains.items():
        write_file(SAMPLE / name / "native.pdb.xz", lzma.compress(format_pdb(chain.sequence, chain.coordinates)))
        write_file(SAMPLE / name / "sequence.fasta", f">{name}\n{chain.sequence}\n")
        write_file(SAMPLE / name / "models.tar.xz", build_archive(models[name]))


def format_dimer(sequence: str, first: np.ndarray, second: np.ndarray) -> bytes:
    chain_a, chain_b = (format_pdb(sequence, coordinates) for coordinates in (first, second))
    return chain_a[: chain_a.rindex(b"END")] + chain_b.replace(b" A ", b" B ")


def make_dimer() -> None:
    """Write a real dimer with simulated models: both chains are deformed, and the second is rotated and shifted."""
    first, second = read_chains(DiskFile(Path(NATIVES["1HPV"])))
    random, models = np.random.default_rng(0), {}

    def deform_chain(coordinates: np.ndarray, amplitude: float) -> np.ndarray:
        displacements = gaussian_filter1d(random.normal(size=(len(coordinates), 1, 3)), 4, axis=0)
        return coordinates + amplitude * displacements / displacements.std()

    centre = second.coordinates[:, 1].mean(axis=0)
    separation = (centre - first.coordinates[:, 1].mean(axis=0)) / 20
    for rank, amplitude in enumerate((0.3, 0.6, 1, 1.5, 2.5, 4), start=1):
        rotation = Rotation.from_rotvec(random.normal(size=3) * amplitude**2, degrees=True).as_matrix()
        moved = (second.coordinates - centre) @ rotation.T + centre + amplitude * separation
        chains = [deform_chain(first.coordinates, amplitude / 2), deform_chain(moved, amplitude / 2)]
        # A predictor does not know which copy the native calls A.
        models[f"simulated_{rank}.pdb"] = format_dimer(first.sequence, *chains[:: (-1) ** rank])
    directory = SAMPLE / "1HPV-dimer"
    write_file(
        directory / "native.pdb.xz", lzma.compress(format_dimer(first.sequence, first.coordinates, second.coordinates))
    )
    write_file(directory / "sequence.fasta", f">A\n{first.sequence}\n>B\n{second.sequence}\n")
    write_file(directory / "models.tar.xz", build_archive(models))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["chains", "dimer"]:
        {"chains": make_chains, "dimer": make_dimer}[part]()
