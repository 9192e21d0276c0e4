"""The environment variables that activate a venv or a conda prefix."""

import os
from collections.abc import Mapping
from pathlib import Path

from harness.errors import InputError

_EXECUTABLE_DIRECTORIES = ("", "Scripts", "Library/bin") if os.name == "nt" else ("bin",)


def build_variables(environment: str | None, variables: Mapping[str, object]) -> dict[str, str]:
    """Build the variables to add to the inherited ones: `variables`, with the prefix `environment` first on PATH."""
    if not isinstance(variables, Mapping):
        raise InputError(f"variables must be a mapping of names to values, got {variables!r}")
    for name, value in variables.items():
        if not isinstance(value, str | int | float) or isinstance(value, bool):
            raise InputError(f"variables.{name} must be a string or a number, got {value!r}")
    result = {str(name): os.path.expanduser(str(value)) for name, value in variables.items()}  # noqa: PTH111 - any text
    if not environment:
        return result
    prefix = Path(str(environment)).expanduser().absolute()
    if (prefix / "pyvenv.cfg").is_file():
        activation = {"VIRTUAL_ENV": str(prefix)}
    elif (prefix / "conda-meta").is_dir():
        activation = {"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": prefix.name}
    else:
        raise InputError(
            f"environment must be the directory of a venv or a conda prefix; {prefix} has no pyvenv.cfg or conda-meta"
        )
    directories = [str(prefix / name) for name in _EXECUTABLE_DIRECTORIES]
    search_path = os.pathsep.join([*directories, *os.get_exec_path(os.environ | result)])
    return activation | result | {"PATH": search_path}
