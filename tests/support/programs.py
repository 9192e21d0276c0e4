"""Fake external programs."""

import json
import sys
from pathlib import Path

_PREAMBLE = """import json, os, sys
from pathlib import Path
get_option = lambda name: sys.argv[sys.argv.index(name) + 1]
"""


def write_python_program(path, source=""):
    """Write an executable Python script, in which `get_option(name)` returns the argument after `name`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable} -S\n{_PREAMBLE}{source}\n")
    path.chmod(0o755)
    return path


def create_environment(directory, programs, marker="pyvenv.cfg"):
    """Create a fake venv, or with marker="conda-meta/history" a conda prefix. `programs` maps names to source code."""
    for name, source in programs.items():
        write_python_program(directory / "bin" / name, source)
    (directory / marker).parent.mkdir(parents=True, exist_ok=True)
    (directory / marker).touch()
    return directory


def write_command_yaml(path, **settings):
    Path(path).write_text(json.dumps({"_target_": "harness.methods.command.Command", **settings}))
    return str(path)
