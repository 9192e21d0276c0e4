"""Ahead-of-time compilation of the common kernels: `python -m scripts.precompile {record | compile DIRECTORY}`.

`record` rewrites kernel_signatures.json from the calls that the sample makes. The build runs `compile`.
"""

import json
import os
import pkgutil
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from numba import types
from numba.extending import is_jitted

from harness.kernels import compile_to_file

SIGNATURES_PATH = Path(__file__).with_name("kernel_signatures.json")
MAX_PROCESS_COUNT = 6


def encode_type(numba_type: Any) -> Any:
    """Encode a numba type as JSON: a tuple as its class and members, and any other as "NAME [NDIM [readonly]]"."""
    if isinstance(numba_type, types.BaseTuple):
        tuple_class = getattr(numba_type, "instance_class", tuple)
        return [f"{tuple_class.__module__}:{tuple_class.__name__}", *map(encode_type, numba_type.types)]
    if isinstance(numba_type, types.Array):
        return f"{numba_type.dtype} {numba_type.ndim}" + ("" if numba_type.mutable else " readonly")
    return str(numba_type)


def decode_type(encoded: Any) -> Any:
    """Invert `encode_type`. Arrays are C-contiguous."""
    if isinstance(encoded, list):
        return types.BaseTuple.from_types(list(map(decode_type, encoded[1:])), pkgutil.resolve_name(encoded[0]))
    name, *array_fields = encoded.split()
    scalar_type = types.boolean if name == "bool" else getattr(types, name)
    if not array_fields:
        return scalar_type
    return types.Array(scalar_type, int(array_fields[0]), "C", readonly="readonly" in array_fields)


def list_called_signatures() -> list[list[Any]]:
    """List the name and argument types of each kernel that this process has loaded."""
    return [
        [f"{module_name}:{name}", *map(encode_type, signature)]
        for module_name, module in sorted(sys.modules.items())
        if module_name.startswith("harness.")
        for name, value in sorted(vars(module).items())
        if is_jitted(value) and value.__module__ == module_name
        for signature in value.signatures
    ]


def record_signatures() -> None:
    """Run the sample, then compare and assess a mutant in mmCIF format, whose sequence must be aligned."""
    import harness
    from harness.cli.main import run_command_line
    from harness.resources import DATASETS_DIRECTORY

    native = next((DATASETS_DIRECTORY / "sample/1HPV").glob("native.*"))
    with tempfile.TemporaryDirectory() as directory:
        harness.run("workers=1", out=f"{directory}/out")
        run_command_line(["convert", str(native), "-o", f"{directory}/native.cif"])
        mutant_path = Path(directory, "mutant.cif")
        mutant_path.write_text(Path(directory, "native.cif").read_text().replace("TRP", "PHE"))
        harness.compare(f"{directory}/native.cif", mutant_path)
        harness.assess(mutant_path)
    SIGNATURES_PATH.write_text("[\n" + ",\n".join(map(json.dumps, list_called_signatures())) + "\n]\n")


def compile_signature(entry: list[Any]) -> Path:
    """Compile one entry of kernel_signatures.json, and return the compiled file."""
    return compile_to_file(pkgutil.resolve_name(entry[0]), tuple(map(decode_type, entry[1:])))


def compile_signatures(output_directory: Path) -> None:
    """Compile the recorded signatures in parallel, into `output_directory`."""
    output_directory.mkdir(parents=True)
    with ProcessPoolExecutor(min(os.process_cpu_count() or 1, MAX_PROCESS_COUNT)) as executor:
        for path in executor.map(compile_signature, json.loads(SIGNATURES_PATH.read_text())):
            shutil.copy(path, output_directory)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["record"]:
            record_signatures()
        case ["compile", directory]:
            compile_signatures(Path(directory))
        case _:
            sys.exit(__doc__)
