import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from harness import sql
from tests.support.data import ROOT


def run_command(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr[-2000:]
    return result


def list_installed_files(package):
    return {path for path in package.rglob("*") if "__pycache__" not in path.parts}


@pytest.mark.skipif(not os.environ.get("CI"), reason="builds a fresh environment, which takes minutes; set CI=true")
def test_a_wheel_and_a_git_url_run_with_no_extras_and_no_compiler(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Only the first command compiles the libraries.
    run_command(sys.executable, "-m", "venv", tmp_path / "env")
    pip, harness = tmp_path / "env/bin/pip", tmp_path / "env/bin/harness"
    run_command(pip, "wheel", "--no-deps", "-w", tmp_path, ROOT)
    install = sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--python", tmp_path / "env"
    run_command(*install, "-c", "constraints.txt", *tmp_path.glob("*.whl"), cwd=ROOT)
    # A published wheel is tagged manylinux; one that had to be compiled is tagged linux.
    wheels = list(tmp_path.glob("env/lib/*/site-packages/*.dist-info/WHEEL"))
    assert wheels
    assert [wheel.parent.name for wheel in wheels if "-linux_" in wheel.read_text()] == []
    first_run = run_command(harness, "run", "out=wheel", cwd=tmp_path)
    assert "compiling" not in first_run.stderr, "run `make kernel-signatures`"
    assert "3dmol" in (tmp_path / "wheel/report.html").read_text()
    result = subprocess.run([harness, "run", "distances=esm"], capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, "pip install '.[networks]'" in result.stderr) == (2, True)

    package = next(tmp_path.glob("env/lib/*/site-packages/harness"))
    wheel_files = list_installed_files(package)
    run_command(*install, "--no-deps", "--reinstall", f"git+file://{ROOT}")
    assert list_installed_files(package) == wheel_files
    # Root may write anywhere, so a file where each __pycache__ would go simulates a read-only install.
    for directory in [path.parent for path in package.rglob("__init__.py")]:
        shutil.rmtree(directory / "__pycache__", ignore_errors=True)
        (directory / "__pycache__").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "home")}
    # A kernel that was not precompiled goes to the fallback cache directory.
    next(package.glob("precompiled/drmsd.*")).unlink()
    command = harness, "label", "dataset.targets=[2SDF]"
    assert "compiling" in run_command(*command, "out=git", cwd=tmp_path, env=environment).stderr
    assert "compiling" not in run_command(*command, "out=again", cwd=tmp_path, env=environment).stderr
    query = "from labels where target = '2SDF' order by all"
    actual, expected = (sql(tmp_path / name, query) for name in ("git", "wheel"))
    assert len(actual) == 8
    pd.testing.assert_frame_equal(actual, expected)
