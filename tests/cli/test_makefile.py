"""The Makefile's choice of interpreter, with fake interpreters that install nothing."""

import shutil
import subprocess

import pytest

from tests.support.data import ROOT, require_program

FAKE_PYTHON = """#!/bin/sh
{guard}
case "$1 $2" in
"--version ") echo "Python {version}.1" ;;
"-m venv")
    rm -rf "$4" && mkdir -p "$4/bin" && touch "$4/pyvenv.cfg"
    printf '#!/bin/sh\\n[ "$1" = -m ] || echo Python {version}.1\\n' > "$4/bin/python"
    printf '#!/bin/sh\\necho installed\\n' > "$4/bin/pip"
    printf '#!/bin/sh\\necho ran on {version}\\n' > "$4/bin/harness"
    chmod +x "$4"/bin/*
    cp "$4/bin/python" "$4/bin/python{version}" ;;
esac
"""
BROKEN_SHIM = "exit 127"
SHIM_WITHOUT_PROJECT_VERSION = "[ -e .python-version ] && exit 1"


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "my project"
    shutil.copytree(ROOT / "scripts", project / "scripts")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, project)
    (project / ".python-version").write_text("3.14\n")
    for directory in ("shims", "user bin", "tools"):
        (project / directory).mkdir()
    for name in ("sh", "sed", "tr", "dirname", "rm", "mkdir", "touch", "chmod", "cp"):
        (project / "tools" / name).symlink_to(require_program(name))
    return project


def add_interpreter(project, path, version, guard=""):
    (project / path).write_text(FAKE_PYTHON.format(version=version, guard=guard))
    (project / path).chmod(0o755)


def run_make(project, *variables):
    search_path = ":".join(str(project / directory) for directory in ("shims", "user bin", "tools"))
    command = [require_program("make"), "--silent", "run", *variables]
    return subprocess.run(command, cwd=project, env={"PATH": search_path}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("interpreters", "expected_version"),
    [
        ([("shims/python3", "3.15"), ("user bin/python3.14", "3.14")], "3.14"),
        ([("shims/python3.14", "3.14", BROKEN_SHIM), ("user bin/python3.14", "3.14")], "3.14"),
        ([("shims/python3.14", "3.14", BROKEN_SHIM), ("shims/python3", "3.15")], "3.15"),
        ([("shims/python3", "3.15", SHIM_WITHOUT_PROJECT_VERSION), ("user bin/python3", "3.9")], "3.15"),
    ],
)
def test_named_version_is_preferred_and_a_newer_python3_is_the_fallback(project, interpreters, expected_version):
    for interpreter in interpreters:
        add_interpreter(project, *interpreter)
    assert run_make(project).stdout == f"installed\nran on {expected_version}\n"


def test_venv_is_recreated_only_if_its_interpreter_differs_or_is_broken(project):
    add_interpreter(project, "user bin/python3", "3.15")
    assert run_make(project).stdout == "installed\nran on 3.15\n"
    assert run_make(project).stdout == "ran on 3.15\n"

    add_interpreter(project, "user bin/python3.14", "3.14")
    assert run_make(project).stdout == "installed\nran on 3.14\n"
    (project / ".venv/bin/python").unlink()
    assert run_make(project).stdout == "installed\nran on 3.14\n"

    (project / "user bin/python3.14").unlink()
    assert run_make(project).stdout == "ran on 3.14\n"
    assert run_make(project, "PYTHON=python3").stdout == "installed\nran on 3.15\n"


@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [((), "pyenv install 3.14"), (("PYTHON=python3",), "PYTHON=python3 is not"), (("PYTHON=absent",), "PYTHON=absent")],
)
def test_unusable_interpreter_is_reported_and_the_venv_is_preserved(project, variables, expected_message):
    add_interpreter(project, "user bin/python3", "3.9")
    (project / ".venv").mkdir()
    (project / ".venv/pyvenv.cfg").touch()
    result = run_make(project, *variables)
    assert result.returncode != 0
    assert expected_message in result.stderr
    assert (project / ".venv/pyvenv.cfg").exists()
