"""Simulated output of structure predictors."""

import json

import numpy as np

from tests.support.assemblies import build_atom_lines, write_lines


def write_colabfold_job(directory, job, models, pae=3.0, plddt=90.0):
    """`models` are lists of (sequence, coordinates), best ranked first."""
    for rank, chains in enumerate(models, start=1):
        run, length = (
            f"rank_{rank:03}_alphafold2_ptm_model_{6 - rank}_seed_000",
            sum(len(sequence) for sequence, _ in chains),
        )
        lines = [
            line
            for name, (sequence, atoms) in zip("ABCDEFGH", chains, strict=False)
            for line in build_atom_lines(
                sequence, atoms, name, bfactors=plddt - rank + np.arange(len(sequence)) % 3 - 1
            )
        ]
        write_lines(directory / f"{job}_unrelaxed_{run}.pdb", lines)
        scores = {"pae": np.full((length, length), pae).tolist(), "ptm": 1 - rank / 10}
        (directory / f"{job}_scores_{run}.json").write_text(
            json.dumps(scores | {"iptm": 0.8} if chains[1:] else scores)
        )
    (directory / "config.json").write_text("{}")
    (directory / "log.txt").write_text("Running colabfold\n")
