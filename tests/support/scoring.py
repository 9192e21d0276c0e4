"""One model scored along each route: `compare` or a run, with or without a sequence file."""

from pathlib import Path

import harness
from tests.support.assemblies import write_lines

ROUTES = ["compare", "compare with sequence", "run", "run with sequence"]


def score_interfaces(cli, route, native_lines, model_lines, sequences):
    """Return the rows per interface. `sequences` are the records of the sequence file, if `route` has one."""
    native, model = write_lines("data/T/native.pdb", native_lines), write_lines("data/T/models/m.pdb", model_lines)
    sequence_path = Path("data/T/sequence.fasta") if route.endswith("sequence") else None
    if sequence_path:
        sequence_path.write_text("".join(f">{index}\n{sequence}\n" for index, sequence in enumerate(sequences)))
    if route.startswith("compare"):
        return harness.compare(native, model, sequence=sequence_path, per_interface=True)
    assert cli("label", "dataset=folder", "dataset.path=data").status == 0
    assert harness.sql("out", "from targets")["is_inferred"].tolist() == [sequence_path is None]
    return harness.sql("out", "from interface_labels order by interface")
