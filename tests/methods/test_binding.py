"""pDockQ without a PAE, and chains that are not bound."""

import numpy as np
import pytest

import harness
from harness.protein.structure import compute_beta_carbons
from tests.support.assemblies import build_atom_lines, read_protease_dimer, write_lines
from tests.support.outputs import write_colabfold_job


@pytest.mark.parametrize("scale", [1, 0.01])
def test_pdockq_follows_from_the_contacts_and_bfactors_alone(tmp_path, scale):
    sequence, first, second = read_protease_dimer()
    plddt = 70.0 + np.arange(99) % 20
    lines = [
        build_atom_lines(sequence, atoms, name, bfactors=scale * plddt) for name, atoms in (("A", first), ("B", second))
    ]
    path = write_lines(tmp_path / "design.pdb", lines[0] + lines[1])
    distances = np.linalg.norm(
        compute_beta_carbons(sequence, first)[:, None] - compute_beta_carbons(sequence, second), axis=2
    )
    is_contact = distances <= 8
    mean = np.concatenate([plddt[is_contact.any(axis=1)], plddt[is_contact.any(axis=0)]]).mean()
    expected = 0.724 / (1 + np.exp(-0.052 * (mean * np.log10(is_contact.sum()) - 152.611))) + 0.018
    assert harness.assess(path, method="pdockq")["score"][0] == pytest.approx(expected, abs=1e-5)
    assert "two chains and a pLDDT" in harness.assess(path, method="pdockq", bfactor="none")["status"][0]


def test_a_distant_chain_is_reported_and_sets_the_interface_scores(tmp_path):
    sequence, first, second = read_protease_dimer()
    directory, pae = tmp_path / "in/T/models", np.full((248, 248), 30.0)
    pae[:198, :198] = pae[198:, 198:] = 3
    write_colabfold_job(
        directory, "job", [[(sequence, first), (sequence, second), (sequence[:50], first[:50] + 150)]], pae
    )
    table = harness.assess(directory)
    assert "chain C is not bound" in table["notes"][0]
    assert "chain C is not bound" in table.attrs["verdict"]
    assert table[["ipsae", "pdockq", "pdockq2", "lis"]].to_numpy().tolist() == [[0] * 4]
    assert table["interface_score"][0] < 0.5
    assert harness.assess(tmp_path, per_target=True)["reliability"][0] != "reliable"
    run = harness.run(dataset="folder", path=tmp_path / "in", methods=[], out=tmp_path / "out", stage="ingest")
    assert "chain C is not bound" in harness.sql(run, "from notes").to_csv()
    assert harness.sql(run, "select ipsae, pdockq from models").to_numpy().tolist() == [[0, 0]]
