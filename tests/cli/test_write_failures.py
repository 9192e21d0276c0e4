import errno
import os
import subprocess

import duckdb
import numba
import pytest

from harness import kernels
from harness.cli import main
from tests.support.data import HARNESS, SAMPLE


@pytest.mark.parametrize("options", [[], ["--per-residue"]], ids=["buffered", "larger than the buffer"])
def test_full_standard_output_is_named(options):
    command = [HARNESS, "compare", SAMPLE / "1ADZ/native.pdb.xz", SAMPLE / "1ADZ/models.tar.xz", *options]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with open("/dev/full", "w") as device:  # noqa: PTH123
        result = subprocess.run(command, stdout=device, stderr=subprocess.PIPE, text=True, env=environment)
    assert result.returncode == 1
    assert result.stderr.endswith("harness: standard output: No space left on device\n")


def test_database_io_error_is_one_line(cli, monkeypatch):
    def fail_to_spill(arguments):
        raise duckdb.IOException("IO Error: Could not write file spill.tmp")

    monkeypatch.setattr(main, "parse_arguments", fail_to_spill)
    result = cli("sql")
    assert (result.status, result.err) == (1, "harness: IO Error: Could not write file spill.tmp\n")


def test_failed_save_of_a_kernel_names_the_cache_file(tmp_path, monkeypatch):
    def fail_to_save(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "_save_data", fail_to_save)
    with pytest.raises(OSError, match=str(tmp_path)):
        kernels.kernel(lambda number: number + 1)(1)
