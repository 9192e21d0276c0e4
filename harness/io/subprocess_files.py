"""The files that a subprocess reads: traced if it is Python, otherwise inferred from its arguments and scripts."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.io.files import write_file

_SITECUSTOMIZE = """
import os, sys

directory = os.path.dirname(os.path.abspath(__file__))
if hasattr(sys, "addaudithook"):
    from _json import encode_basestring_ascii as quote

    def log_access(event, arguments, standard_library=os.path.dirname(os.__file__) + os.sep):
        if event not in ("open", "os.listdir", "os.scandir", "sqlite3.connect") or isinstance(arguments[0], int):
            return
        try:
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            if "importlib" in sys._getframe(1).f_globals.get("__name__", ""):
                if event != "open" or "-packages" + os.sep in path:
                    return
            if not path.startswith(standard_library) or "-packages" + os.sep in path:
                modified = os.stat(path).st_mtime_ns if os.path.exists(path) else "null"
                line = "[%s, %d, %s]\\n" % (quote(path), arguments[2] if event == "open" else 0, modified)
                if not path.startswith(directory):
                    descriptor = os.open(os.path.join(directory, "log"), os.O_WRONLY | os.O_APPEND)
                    os.write(descriptor, line.encode())
                    os.close(descriptor)
        except (OSError, ValueError, TypeError):
            pass  # A process may outlive the log.

    sys.addaudithook(log_access)

sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != directory]
this_module = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = this_module
"""
"""Runs at the start of any version of Python, and then imports the `sitecustomize` module that it hides."""
_SHELL_VARIABLE, _PATH_TOKEN = re.compile(r"\$\w+"), re.compile(r"[\w./\\~+@-]+")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".csh", ".pl", ".r", ".rb", ".jl", ".js", ".m", ".bat", ".cmd", ".ps1")
_MAX_SCRIPT_BYTES = 1_000_000

type FileAccess = tuple[str, int, int | None]
"""An absolute path, the flags of `os.open`, and its modification time in ns; None if it did not exist."""


def get_modification_time(path: str) -> int | None:
    """Get the modification time of `path` in ns, or None if it does not exist."""
    try:
        return Path(path).stat().st_mtime_ns
    except OSError, ValueError:
        return None


class SubprocessLog:
    """A temporary directory that, on the `PYTHONPATH`, makes every Python process log the files that it opens."""

    def __init__(self) -> None:
        self.directory = TemporaryDirectory(prefix="harness-trace-", ignore_cleanup_errors=True)
        self.path = Path(self.directory.name, "log")
        write_file(self.path.with_name("sitecustomize.py"), _SITECUSTOMIZE)
        write_file(self.path, "")

    def extend_python_path(self, python_path: str | None) -> str:
        """Put the directory in front of `python_path`."""
        return os.pathsep.join(filter(None, [self.directory.name, python_path]))

    def append(self, access: FileAccess) -> None:
        """Log an access as a traced process does."""
        with self.path.open("a", encoding="ascii") as log:
            log.write(json.dumps(access) + "\n")

    def read(self, offset: int = 0) -> list[FileAccess]:
        """Read the distinct accesses from the byte `offset` on."""
        with self.path.open("rb") as log:
            log.seek(offset)
            return [tuple(json.loads(line)) for line in dict.fromkeys(log) if line.endswith(b"\n")]


def find_named_files(arguments: Sequence[str], working_directory: Path) -> set[str]:
    """Find the existing files that a command line names, itself or through its scripts at any depth."""
    texts = [(" ".join(arguments), working_directory)]
    candidates = [shutil.which(arguments[0]) or arguments[0], *arguments[1:]]
    paths = set[str]()
    while texts:
        text, script_directory = texts.pop()
        for path in _resolve_tokens(
            [*candidates, *_PATH_TOKEN.findall(_SHELL_VARIABLE.sub(" ", text))], working_directory, script_directory
        ):
            if path not in paths:
                paths.add(path)
                texts.append((_read_script(Path(path)), Path(path).parent))
        candidates = []
    return paths


def _resolve_tokens(tokens: Sequence[str], working_directory: Path, script_directory: Path) -> Iterator[str]:
    """Yield the files that `tokens` name. `$DIRECTORY/name` leaves `/name`, which is also tried next to the script."""
    for token in set(tokens):
        for path in (working_directory / os.path.expanduser(token), script_directory / token.lstrip("/\\")):  # noqa: PTH111
            if os.path.isfile(path):  # noqa: PTH113
                yield str(path.absolute())


def _read_script(path: Path) -> str:
    """Read a script without its comment lines. Returns "" for any other file, and for Python, which is traced."""
    if not os.access(path, os.R_OK) or path.stat().st_size > _MAX_SCRIPT_BYTES:
        return ""
    lines = path.read_text("utf-8", "replace").splitlines() or [""]
    is_script = path.suffix.lower() in _SCRIPT_SUFFIXES or (lines[0].startswith("#!") and "python" not in lines[0])
    return "\n".join(line for line in lines if not line.lstrip().startswith("#")) if is_script else ""
