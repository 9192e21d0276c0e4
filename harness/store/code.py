"""A checksum of code: a module, every module that it imports at any depth, and the files that they name.

Imports are read from the source, so one inside a function counts before it has run. An installed library counts by its
version. A module of this package counts by its syntax tree, so its comments and docstrings change no cache key.
"""

import ast
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

from harness.io.files import DiskFile, is_library_path, list_files_recursively, write_file
from harness.resources import DATA_DIRECTORY, PACKAGE_DIRECTORY, get_cache_directory

# Parsing only the import statements takes a tenth of the time.
_IMPORT = re.compile(r"(?:^|[:;])[ \t]*((?:from +[.\w]+ +)?import +(?:\([^)]*\)|(?:[^\n#;\\]|\\\n)+))", re.MULTILINE)
_STRING_LITERAL = re.compile(r"""["']([^"'\n{}]{1,250})["']""")
_MAX_PATH_LITERALS = 4
"""Number of string literals that may be joined to one path, as in `directory / "weights" / "model.h5"`."""
_LIBRARIES_WITHOUT_EFFECT = {"filelock", "loky", "platformdirs", "pooch", "psutil", "requests", "rich", "urllib3"}
"""Libraries whose version changes no result."""
_DISTRIBUTION_NAMES = {"Bio": "biopython", "hydra": "hydra-core", "sklearn": "scikit-learn", "yaml": "pyyaml"}
_DISTRIBUTION_NAMES |= {"google": "protobuf"}
"""Dependencies whose import name differs. Searching all distributions for them would slow every start."""


@dataclass(frozen=True)
class _ModuleSummary:
    checksum: str
    imports: tuple[str, ...]
    texts: tuple[str, ...]


def compute_code_version(*modules: str) -> str:
    """Hash `modules`, with everything that they import and the files that they name."""
    internal_modules = tuple(module for module in modules if _is_internal(module))
    checksums = {"": _compute_internal_version(internal_modules)}
    _collect_checksums(
        [(name, path) for name in modules if name not in internal_modules if (path := _find_module_file(name))],
        checksums,
    )
    return _combine_checksums(checksums)


def list_source_files(*modules: str) -> set[Path]:
    """List the files of a user's `modules`, and of all that they import, which `compute_code_version` hashes."""
    return _collect_checksums(
        [(name, path) for name in modules if not _is_internal(name) and (path := _find_module_file(name))], {}
    )


def get_target_version(target: str) -> str:
    """Get the version of the library that defines the dotted name `target`, or else a hash of its module."""
    package = target.partition(".")[0]
    if package in sys.stdlib_module_names:
        return ""
    if not _is_internal(package) and (file := _find_module_file(package)) and is_library_path(file):
        return _get_library_version(package)
    return compute_code_version(target.rpartition(".")[0] or target)


def compute_script_version(path: Path) -> str:
    """Hash a Python script, with the modules in its directory that it imports."""
    checksums: dict[str, str] = {}
    _collect_checksums([("__main__", path)], checksums, path.parent)
    return _combine_checksums(checksums)


@cache
def _compute_internal_version(modules: tuple[str, ...]) -> str:
    checksums: dict[str, str] = {}
    _collect_checksums([(name, path) for name in modules if (path := _find_module_file(name))], checksums)
    return _combine_checksums(checksums)


def _combine_checksums(checksums: dict[str, str]) -> str:
    return hashlib.sha256(repr(sorted(checksums.items())).encode()).hexdigest()


def _is_internal(module: str) -> bool:
    return module.partition(".")[0] == "harness"


def _collect_checksums(
    pending: list[tuple[str, Path]], checksums: dict[str, str], directory: Path | None = None
) -> set[Path]:
    """Add to `checksums` each imported module, and each file that one names. Returns the modules' paths."""
    paths = set()
    root_packages = {name.partition(".")[0] for name, _ in pending}
    visited = {name for name, _ in pending}
    while pending:
        name, path = pending.pop()
        summary = _summarize_module(name, path, is_loaded=directory is None)
        paths.add(path)
        checksums[name] = summary.checksum
        checksums |= {f"{name} {text}": checksum for text, checksum in _iter_named_files(name, path, summary.texts)}
        for imported in set(summary.imports) - visited:
            visited.add(imported)
            package = imported.partition(".")[0]
            if package in sys.stdlib_module_names:
                continue
            if _is_internal(name) and not _is_internal(imported):
                if package not in _LIBRARIES_WITHOUT_EFFECT:
                    checksums[package] = _get_distribution_version(_DISTRIBUTION_NAMES.get(package, package))
                continue
            if not (file := _find_module_file(imported, directory)):
                continue
            if package in root_packages or _is_internal(package) or not is_library_path(file):
                pending.append((imported, file))
            elif imported == package:
                checksums[package] = _get_library_version(package)
    return paths


def _find_module_file(module: str, directory: Path | None = None) -> Path | None:
    """Find the source file of `module` without importing it; None if it is not a module."""
    package, *submodules = module.split(".")
    if _is_internal(module):
        return _find_internal_file(module)
    if directory and (sibling_file := _find_source_file(directory.joinpath(package, *submodules))):
        return sibling_file
    if loaded_path := getattr(sys.modules.get(module), "__file__", None):
        return Path(loaded_path)
    try:
        spec = find_spec(package)
    except ImportError, ValueError:
        return None
    if spec and not submodules and spec.origin and spec.has_location:
        return Path(spec.origin)
    locations = (spec and spec.submodule_search_locations) or ()
    return next(filter(None, (_find_source_file(Path(location, *submodules)) for location in locations)), None)


@cache
def _find_internal_file(module: str) -> Path | None:
    return _find_source_file(PACKAGE_DIRECTORY.joinpath(*module.split(".")[1:]))


def _find_source_file(stem: Path) -> Path | None:
    return next((path for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py") if path.is_file()), None)


_summary_cache: dict[Path, tuple[object, _ModuleSummary]] = {}


def _summarize_module(module: str, path: Path, is_loaded: bool) -> _ModuleSummary:
    """Summarize a module. An imported one is read once, as an edit has no effect until it is imported again."""
    spec = "internal" if _is_internal(module) else is_loaded and getattr(sys.modules.get(module), "__spec__", None)
    if spec and path in _summary_cache and _summary_cache[path][0] is spec:
        return _summary_cache[path][1]
    content = path.read_bytes()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    if _is_internal(module):
        summary = _summarize_syntax_tree(path, content, package)
    else:
        summary = _summarize_source(
            content, content.decode("utf-8", "replace") if path.suffix == ".py" else "", package
        )
    _summary_cache[path] = spec, summary
    return summary


def _summarize_source(content: bytes, text: str, package: str) -> _ModuleSummary:
    imports, texts = (
        tuple(sorted(set(names))) for names in (_iter_imports(text, package), _STRING_LITERAL.findall(text))
    )
    return _ModuleSummary(hashlib.sha256(content).hexdigest(), imports, texts)


def _summarize_syntax_tree(path: Path, content: bytes, package: str) -> _ModuleSummary:
    """Summarize a module without its comments, docstrings and layout.

    Parsing all modules takes about a second, so the summary is cached beside the bytecode, or in the user's cache.
    """
    directory = (
        path.parent / "__pycache__" if os.access(path.parent, os.W_OK) else get_cache_directory() / "sources" / package
    )
    cache_file = directory / f"{path.stem}.{sys.implementation.cache_tag}.summary.json"
    content_hash = hashlib.sha256(content + _read_this_module()).hexdigest()
    with suppress(OSError, ValueError, KeyError):
        fields = json.loads(cache_file.read_bytes())[content_hash]
        return _ModuleSummary(fields["checksum"], tuple(fields["imports"]), tuple(fields["texts"]))
    text = _normalize_source(content)
    summary = _summarize_source(text.encode(), text, package)
    with suppress(OSError):  # Like bytecode, it only saves time.
        write_file(cache_file, json.dumps({content_hash: asdict(summary)}))
    return summary


@cache
def _read_this_module() -> bytes:
    return Path(__file__).read_bytes()


def _normalize_source(content: bytes) -> str:
    """Print the syntax tree of a module without the statements that are only a string.

    >>> _normalize_source(b"def get_one():  # a comment\\n    'A docstring.'\\n    return (1)")
    'def get_one():\\n    return 1'
    """
    tree = ast.parse(content)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)] or [ast.Pass()]
    return ast.unparse(tree)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _iter_imports(text: str, package: str) -> Iterator[str]:
    """Yield each imported name that may be a module, and its parent packages."""
    for statement in _IMPORT.findall(text):
        try:
            node = ast.parse(statement).body[0]
            assert isinstance(node, ast.Import | ast.ImportFrom)
            names = [alias.name for alias in node.names]
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{base}.{name}" for name in names]
        except SyntaxError, ImportError:
            continue  # The match was in a comment or a string.
        for name in names:
            parts = name.split(".")
            # The package `harness` names the entire public API, but imports it lazily.
            first = 2 if _is_internal(name) and len(parts) > 1 and _find_internal_file(".".join(parts[:2])) else 1
            yield from (".".join(parts[:size]) for size in range(first, len(parts) + 1))


def _iter_named_files(module: str, path: Path, texts: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if _is_internal(module):
        package_data = _find_package_data(path.parent)
        yield from ((text, _hash_package_data(package_data[text])) for text in texts if text in package_data)
        return
    for base in ("", path.parent):
        candidates = {text: os.path.join(base, os.path.expanduser(text)) for text in texts}  # noqa: PTH111, PTH118
        for _ in range(_MAX_PATH_LITERALS):
            directories = {}
            for name, candidate in candidates.items():
                if os.path.isfile(candidate):  # noqa: PTH113 - Path raises on text that is no path
                    yield name, DiskFile(Path(candidate)).compute_checksum()
                elif name.strip("./\\") and os.path.isdir(candidate):  # noqa: PTH112
                    directories[name] = candidate
            candidates = {
                f"{name}/{text}": f"{directory}/{text}"
                for name, directory in directories.items()
                for text in texts
                if text.strip("./\\")
            }


@cache
def _find_package_data(directory: Path) -> dict[str, Path]:
    """Map names to the data that a module in `directory` may read: fitted tables, and SQL or template directories."""
    directories = (path for path in directory.iterdir() if path.is_dir() and path.name != "__pycache__")
    data_directories = [path for path in directories if not any(path.glob("*.py*"))]
    return {
        path.stem: path
        for path in (*DATA_DIRECTORY.glob("*.npz"), *(data_directories if directory != PACKAGE_DIRECTORY else ()))
    }


@cache
def _hash_package_data(path: Path) -> str:
    return " ".join(file.compute_checksum() for file in list_files_recursively(path))


def _get_library_version(package: str) -> str:
    """Get the version of whichever distributions provide the import name `package`."""
    version = _get_distribution_version(_DISTRIBUTION_NAMES.get(package, package))
    return version or " ".join(map(_get_distribution_version, sorted(_map_packages().get(package, ()))))


_map_packages = cache(metadata.packages_distributions)


@cache
def _get_distribution_version(name: str) -> str:
    """Get the installed version; "" if there is none. It is cached, as an upgrade changes no loaded module."""
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return ""
