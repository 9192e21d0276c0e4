"""`harness fit`: make the tables and weights that ship in `harness/data`."""

from argparse import Namespace
from importlib import import_module
from itertools import filterfalse
from pathlib import Path

from harness.io.files import list_files_recursively, require_existing_path
from harness.io.outputs import validate_output_path
from harness.pretrained.corpus import read_corpus
from harness.pretrained.saving import save_arrays
from harness.progress import log
from harness.sources.benchmark_lists import is_benchmark_entry

_TRAINING_MODULES = {
    "potentials": "harness.pretrained.potentials.training",
    "profile": "harness.pretrained.profile.training",
    "ramachandran": "harness.pretrained.ramachandran",
    "sequence-fit": "harness.pretrained.sequence_fit.training",
}


def run_fit_command(arguments: Namespace) -> int:
    """Run `harness fit`, and return its exit status."""
    inputs = [
        file.path
        for path in (*arguments.chains, *filterfalse(is_benchmark_entry, arguments.exclude))
        for file in list_files_recursively(require_existing_path(path))
    ]
    output = validate_output_path(Path(arguments.output), inputs)
    corpus = read_corpus(arguments.chains, arguments.exclude)
    provenance = {
        "made_by": f"harness fit {arguments.component}",
        "fitted_on": [Path(path).name for path in arguments.chains],
        "without_relatives_of": [Path(path).name for path in arguments.exclude],
        "chains": len(corpus),
    }
    if arguments.component == "esm-head":
        from harness.pretrained.esm import training

        arrays = training.fit_parameters(corpus, arguments.model, arguments.steps, arguments.bfloat16)
        provenance |= {"model": arguments.model, "steps": arguments.steps, "bfloat16": arguments.bfloat16}
    else:
        arrays = import_module(_TRAINING_MODULES[arguments.component]).fit_parameters(corpus)
    save_arrays(output, arrays, provenance)
    log.info(f"wrote {arguments.output}, from {len(corpus)} chains")
    return 0
