"""Multi-chain test structures."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from harness.io.files import DiskFile
from harness.io.structures import read_chains
from tests.support.data import SAMPLE, format_structure

DIMER = SAMPLE / "1HPV-dimer"


@cache
def read_protease_dimer():
    """Return the sequence of HIV protease and the coordinates of its two chains."""
    first, second = read_chains(DiskFile(DIMER / "native.pdb.xz"))
    return first.sequence, first.coordinates, second.coordinates


def build_atom_lines(sequence, coordinates, chain="A", **options):
    lines = format_structure(sequence, coordinates, **options).splitlines()
    return [f"{line[:20]}{chain:>2}{line[22:]}" for line in lines if line.startswith("ATOM")]


def write_lines(path, lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n")
    return Path(path)


def write_chains(path, chains):
    """`chains` maps each id to a sequence and its coordinates."""
    return write_lines(
        path, [line for name, chain in chains.items() for line in (*build_atom_lines(*chain, name), "TER")]
    )


def build_ring(sequence, coordinates, copies, spacing=19):
    """Arrange copies of a chain around an axis, with their centres `spacing` Å apart."""
    centered = coordinates - np.nanmean(coordinates[:, 1], axis=0) + [spacing / 2 / np.sin(np.pi / copies), 0, 0]
    rotations = Rotation.from_euler("z", np.arange(copies)[:, None] * 2 * np.pi / copies).as_matrix()
    return [(sequence, (centered @ rotation.T).astype(np.float32)) for rotation in rotations]


def perturb_chains(chains, size, seed):
    """Apply a random rigid transformation to each chain, of about `size` Å."""
    random, perturbed = np.random.default_rng(seed), []
    for sequence, coordinates in chains:
        centre = np.nanmean(coordinates[:, 1], axis=0)
        rotation = Rotation.from_rotvec(random.normal(size=3) * size / 15).as_matrix()
        perturbed.append((sequence, (coordinates - centre) @ rotation.T + centre + random.normal(size=3) * size))
    return perturbed
