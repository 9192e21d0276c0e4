"""For any mutation of a file, a reader returns or raises a one-line `InputError`."""

import io

import numpy as np
import pytest

from harness.errors import InputError
from harness.io import casp_qa, casp_tables, proteinnet
from harness.io.distances import read_distances
from harness.io.fasta import read_composition
from harness.io.msa import read_msa
from harness.io.profiles import read_profile
from harness.io.structures import read_models
from harness.io.tertiary import read_tertiary, write_tertiary
from harness.target.models import match_models
from tests.io.test_proteinnet import RECORD
from tests.io.test_sequences_and_distances import make_npz_file, make_trrosetta_distogram
from tests.support.data import build_tarball, format_structure, make_memory_file, read_sample_native

MUTATION_TOKENS = [
    b"\n",
    b" ",
    b"-",
    b"9999999999",
    b"nan",
    b"1e999",
    b"\xff",
    b"\0",
    b"END\n",
    b"MODEL",
    b",",
    b'"',
    b"?",
    b"X",
    b">",
]


def read_structures(file):
    entries = match_models(read_models([file]), None).entries
    if failures := [entry.status for entry in entries if entry.status != "ok"]:
        raise InputError(failures[0])
    return entries


def build_cases():
    native = read_sample_native("2SDF")
    sequence, coordinates = native.sequence[:6], native.coordinates[:6]
    return {
        "a.pdb": (format_structure(sequence, coordinates), read_structures),
        "a.cif": (format_structure(sequence, coordinates, suffix=".cif"), read_structures),
        "a.tar.gz": (build_tarball({"a.pdb": format_structure(sequence, coordinates)}), read_structures),
        "a.tar": (build_tarball({"a.pdb": format_structure(sequence, coordinates)}, "w")[:5120], read_structures),
        "a.fasta": (">a\nMKTAYI\n", read_composition),
        "a.a3m": (">q\nMKTA\n>h\nMaK-A\n", read_msa),
        "a.qa": (
            "PFRMAT QA\nMODEL 2\nQMODE 2\na 0.5 1 2\n3\nb X 4 5 6\nEND\n",
            lambda file: [
                casp_qa.extract_predictions(submission, None) for submission in casp_qa.read_submissions(file)
            ],
        ),
        "a.rr": ("RMODE 1\nACDE\n1 3 0 8 0.5\n1 4 0 8 0.2\n", read_distances),
        "a.txt": ("0 5 9 8\n5 0 6 7\n9 6 0 4\n8 7 4 0\n", read_distances),
        "a.npz": (make_npz_file(dist=make_trrosetta_distogram()).content, read_distances),
        "a.ss2": ("1 M C 1 0 0\n2 K H 0 1 0\n", lambda file: read_profile(file, "MK")),
        "a.tertiary": (write_tertiary(coordinates[:2, :3]), lambda file: read_tertiary(file, None)),
        "records": (
            RECORD,
            lambda file: list(map(proteinnet.parse_record, proteinnet.split_records(io.BytesIO(file.content)))),
        ),
        "results": ("# Model GDT_TS LDDT\n\n1 T0001TS001_1 50.0 N/A\n", casp_tables.read_results),
        "domains": ('target,domains,class\nT0001,"T0001-D1: 1-5,9-12",fm\n', casp_tables.read_domains),
        "groups": ("group,name\n004,YASARA\n", casp_tables.read_groups),
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", build_cases())
def test_mutations(name):
    valid_content, read_file = build_cases()[name]
    random, rejected_count = np.random.default_rng(0), 0
    assert read_file(make_memory_file(valid_content, name)) is not None
    for _ in range(400):
        content = bytearray(make_memory_file(valid_content).content)
        for start in random.integers(len(content), size=random.integers(1, 4)):
            content[start : start + random.choice([0, 1, 8, 10**6], p=[0.3, 0.4, 0.25, 0.05])] = MUTATION_TOKENS[
                random.integers(len(MUTATION_TOKENS))
            ]
        try:
            read_file(make_memory_file(bytes(content), name))
        except InputError as error:
            assert "\n" not in str(error)
            assert len(str(error)) > 10
            rejected_count += 1
    assert rejected_count > 10
