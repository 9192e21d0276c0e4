"""Reference implementations that scores are compared with."""

import json
import re
import subprocess

import pytest

from tests.support.data import require_program

_OPENSTRUCTURE = """
import json, sys
from ost import io
from ost.mol import alg
def read(path):
    return io.LoadPDB(path, fault_tolerant=True).Select("peptide=true and ele!=H and aname!=OXT")
distances = alg.CreateDistanceList(read(sys.argv[1]), 15)
print(json.dumps([alg.LDDTHA(read(path), distances) for path in sys.argv[2:]]))
"""


def run_tmscore(model, native):
    output = subprocess.run(
        [require_program("TMscore"), model, native], capture_output=True, text=True, check=True
    ).stdout
    labels = {"tm_score": "TM-score ", "gdt_ts": "GDT-TS-score", "rmsd": "common residues"}
    return {name: float(re.search(label + r" *= *([\d.]+)", output)[1]) for name, label in labels.items()}


def run_openstructure_lddt(native, models):
    if subprocess.run([require_program("/usr/bin/python3"), "-c", "import ost"], capture_output=True).returncode:
        pytest.skip("python3-ost is not installed")
    result = subprocess.run(
        ["/usr/bin/python3", "-c", _OPENSTRUCTURE, native, *models], capture_output=True, check=True
    )
    return json.loads(result.stdout.splitlines()[-1])
