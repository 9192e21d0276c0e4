"""Kernels are compiled once, and later commands only load them."""

import subprocess
import sys

import numba

from harness import kernels
from tests.support.assemblies import DIMER

_CALL = """
import pathlib, sys
import numpy as np
from harness import kernels
kernels.PRECOMPILED_DIRECTORY = pathlib.Path(sys.argv[1])
from harness.geometry import neighbours
result = neighbours.find_neighbours(np.array([[0, 0, 0], [0, 3, 4]]), np.array([0, 1]), 6)
print(result[2], len(neighbours._fill_tiles.stats.cache_hits), "scipy.linalg" in sys.modules)
"""


def test_a_cached_or_precompiled_kernel_loads_without_the_compiler(tmp_path, monkeypatch):
    def call_kernel(cache_name, precompiled_directory):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / cache_name))
        return subprocess.check_output([sys.executable, "-c", _CALL, precompiled_directory], text=True).split()

    assert call_kernel("cache", tmp_path)[:2] == ["[5.]", "0"]
    assert call_kernel("cache", tmp_path) == ["[5.]", "1", "False"]
    assert call_kernel("empty", next((tmp_path / "cache").iterdir())) == ["[5.]", "1", "False"]


def test_a_changed_constant_or_another_signature_never_loads_an_earlier_version(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    integer_kernel, float_kernel = kernels.kernel(_double_number), kernels.kernel(_double_number)
    assert (integer_kernel(2), float_kernel(0.25)) == (4, 0.5)
    reloaded_kernel = kernels.kernel(_double_number)
    assert (reloaded_kernel(0.25), reloaded_kernel(2), len(reloaded_kernel.stats.cache_hits)) == (0.5, 4, 2)
    monkeypatch.setattr(kernels, "_hash_sources", lambda path: "changed")
    updated_kernel = kernels.kernel(_double_number)
    assert (updated_kernel(2), len(updated_kernel.stats.cache_hits)) == (4, 0)


def test_a_kernels_version_covers_the_modules_that_it_imports_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "_PACKAGE", tmp_path)
    (tmp_path / "package").mkdir()
    sources = {
        "kernel.py": "from harness.package import (\n    helpers,\n)\n",
        "package/helpers.py": "from harness.constants import CUTOFF\n",
        "constants.py": "CUTOFF = 4\n",
        "package/unrelated.py": "",
    }

    def hash_after_editing(edited_name):
        for name, source in sources.items():
            (tmp_path / name).write_text(source + ("EDITED = True\n" if name == edited_name else ""))
        return kernels._hash_sources.__wrapped__(tmp_path / "kernel.py")

    assert [hash_after_editing(name) != hash_after_editing(None) for name in sources] == [True, True, True, False]


def _double_number(number):
    return 2 * number


def test_compare_starts_without_the_libraries_of_a_run():
    script = "import sys; from harness.cli.main import run_command_line as run; run(sys.argv[1:]); print(*sys.modules)"
    files = [DIMER / "native.pdb.xz", DIMER / "models.tar.xz"]
    output = subprocess.check_output([sys.executable, "-c", script, "compare", *files, "--format", "csv"], text=True)
    assert output.startswith("model,status")
    assert not {"pandas", "pyarrow", "duckdb", "hydra"} & set(output.split())
