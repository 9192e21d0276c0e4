"""Inputs that several tests need."""

import io
import lzma
import shutil
import sys
import tarfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.geometry.pairs import score_pairs
from harness.io.distances import read_distances
from harness.io.fasta import read_composition
from harness.io.files import DiskFile, MemoryFile, iter_archive_members
from harness.io.structures import read_chains, read_models
from harness.io.writing import write_structure
from harness.protein.matching import match_sequence
from harness.protein.pool import Pool
from harness.protein.structure import Structure
from harness.target.models import match_models

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"
SAMPLE = ROOT / "datasets" / "sample"
SAMPLE_MONOMERS = ("1ADZ", "1CRJ", "1HPV", "2SDF", "5EEP")
HARNESS = str(Path(sys.executable).with_name("harness"))


def require_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@cache
def read_pool(directory):
    fasta = directory / "sequence.fasta"
    composition = read_composition(DiskFile(fasta)) if fasta.exists() else None
    matched = match_models(read_models([DiskFile(directory / "models.tar.xz")]), composition)
    distances = next(directory.glob("distances.*"), None)
    distogram = distances and read_distances(DiskFile(distances), matched.sequence)
    coordinates = matched.coordinates
    pairs = score_pairs(coordinates) if len(coordinates) < 20 else None
    names = tuple(matched.structures)
    return Pool(
        directory.name, matched.sequence, names, coordinates, matched.bfactors, distogram=distogram, pairs=pairs
    )


def read_matched_native(directory):
    return match_sequence(read_pool(directory).sequence, read_chains(DiskFile(next(directory.glob("native.*")))))


def compute_scores(sequence, native, models, **options):
    return harness.compare(native, models, sequence=sequence, **options)


def to_residue_coordinates(traces):
    """Expand CA traces to (..., L, 14, 3) coordinates."""
    coordinates = np.full((*np.shape(traces)[:-1], 14, 3), np.nan, np.float32)
    coordinates[..., 1, :] = traces
    return coordinates


def read_sample_native(name):
    return read_matched_native(SAMPLE / name)


def format_structure(sequence, coordinates, bfactors=None, numbers=None, suffix=".pdb"):
    bfactors = np.zeros(len(sequence)) if bfactors is None else bfactors
    return write_structure(Structure(sequence, coordinates, bfactors), suffix, numbers)


def make_memory_file(content, name="model.pdb"):
    return MemoryFile(name, content.encode() if isinstance(content, str) else content)


@cache
def read_archive(archive):
    return {member.name: member.content for member in iter_archive_members(DiskFile(archive))}


def build_tarball(files, mode="w:gz"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode, **({"compresslevel": 1} if mode == "w:gz" else {})) as archive:
        for name, text in files.items():
            text = text.encode() if isinstance(text, str) else text
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    return content.getvalue()


def unpack_sample(root, targets):
    for target in targets:
        (root / target / "models").mkdir(parents=True)
        for name, content in read_archive(SAMPLE / target / "models.tar.xz").items():
            (root / target / "models" / name).write_bytes(content)
        (root / target / "native.pdb").write_bytes(lzma.decompress((SAMPLE / target / "native.pdb.xz").read_bytes()))
        for name in ("sequence.fasta", "distances.npz"):
            shutil.copy(SAMPLE / target / name, root / target)
    return root


def make_rotation(seed):
    from scipy.spatial.transform import Rotation

    return Rotation.random(rng=seed).as_matrix()


def make_random_walk(length, seed):
    """Return a random CA trace."""
    steps = np.random.default_rng(seed).normal(size=(length, 3))
    return (3.8 * steps / np.linalg.norm(steps, axis=1, keepdims=True)).cumsum(axis=0)


def snapshot_directory(directory):
    """Return the content of every file under `directory`."""
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}
