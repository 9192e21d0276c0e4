"""Small datasets for tests whose subject is the pipeline, not the scores."""

import shutil
from pathlib import Path

from harness.io.files import write_file
from tests.support.assemblies import DIMER
from tests.support.data import read_archive, unpack_sample


def write_small_dataset(directory):
    """Write the two shortest monomers of the sample, with four models each."""
    unpack_sample(directory, ["1ADZ", "2SDF"])
    for path in directory.glob("*/models/*_[34].pdb"):
        path.unlink()
    return directory


def add_dimer(directory):
    """Add the target `dimer`, with three models."""
    shutil.copytree(DIMER, directory / "dimer", ignore=shutil.ignore_patterns("models.*"))
    for name, content in list(read_archive(DIMER / "models.tar.xz").items())[:3]:
        write_file(directory / "dimer/models" / name, content)


def read_leaderboards(out="out"):
    return {path.name: path.read_bytes() for path in Path(out, "leaderboards").iterdir()}
