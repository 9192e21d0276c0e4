import lzma
import subprocess

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

import harness
from harness.errors import InputError
from harness.metrics import selection
from tests.support.data import SAMPLE, read_archive, require_program
from tests.support.ligands import build_ligand, get_position, move_ligand, write_complex, write_sdf

DIMER = SAMPLE / "1HPV-dimer"
VALIDITY_SCORES = ["pb_valid", "pb_chemistry", "pb_geometry", "pb_contacts"]


def extract_model(archive, prefix, path):
    path.write_bytes(next(content for name, content in read_archive(archive).items() if prefix in name))
    return path


def test_interface_residue_scores_equal_casp15s(shared, tmp_path):
    directory = shared / "casp15-assemblies/H1106"
    official = pd.read_csv(shared / "assembly-scores/casp15-residue-sample.csv.xz", nrows=68).set_index(
        ["chain", "res"]
    )
    model = extract_model(directory / "models.tar.xz", official.model.iloc[0], tmp_path / "model.pdb")
    table = harness.compare(
        next(directory.glob("native.*")), model, metrics="patch_qs,patch_dockq,cad_score", per_residue=True
    )
    assert table.patch_qs.count() == official.patch_qs.count() == 54
    table = table.set_index(["model_chain", "model_residue"]).reindex(official.index)
    np.testing.assert_allclose(table[["patch_qs", "patch_dockq"]], official[["patch_qs", "patch_dockq"]], atol=0.0006)
    np.testing.assert_allclose(table.cad_score, official.cad, atol=0.02)


def test_cad_score_is_close_to_voronotas(tmp_path):
    program, native = require_program("voronota-cadscore"), tmp_path / "native.pdb"
    native.write_bytes(lzma.decompress((DIMER / "native.pdb.xz").read_bytes()))
    model = extract_model(DIMER / "models.tar.xz", "simulated_2", tmp_path / "m.pdb")
    # The sheet of both chains' termini is enough, and Voronota takes seconds for the whole dimer.
    for path in (native, model):
        lines = [line for line in path.read_text().splitlines() if line.startswith("ATOM")]
        path.write_text("".join(f"{line}\n" for line in lines if not 5 < int(line[22:26]) < 94))
    for options in ([], ["--contacts-query-inter-chain"]):
        command = [program, "-t", native, "-m", model, *options]
        expected = float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[4])
        actual = harness.compare(native, model, metrics="cad_score", per_interface=bool(options)).cad_score[0]
        assert expected < 0.98 and actual == pytest.approx(expected, abs=0.01)


def test_a_patch_score_is_the_truth_of_interface_residues(cli, tmp_path):
    table = harness.compare(DIMER / "native.pdb.xz", DIMER / "models.tar.xz", metrics="patch_dockq", per_residue=True)
    lines = ["PFRMAT QA", "TARGET 1HPV-dimer", "AUTHOR oracle", "MODEL 1", "QMODE 2"]
    for model, rows in table.dropna(subset="patch_dockq").groupby("model"):
        sites = (f"{row.model_chain}{row.model_residue}:{row.patch_dockq:.4f}" for row in rows.itertuples())
        lines.append(f"{model} 0.5 0.5 {' '.join(sites)}")
    (tmp_path / "oracle.qa").write_text("\n".join([*lines, "END", ""]))
    options = "dataset.targets=[1HPV-dimer]", "methods=[]", "dataset.predictions=oracle.qa", "workers=1"
    result = cli("evaluate", *options, "evaluate.interface_residue_truth=patch_dockq")
    assert result.status == 0 and "Against the PatchDockQ" in result.out
    assert harness.sql("out", "from leaderboard_interface_residues").pcc_t[0] == pytest.approx(1, abs=1e-4)


def test_posebusters_finds_each_kind_of_defect(tmp_path):
    ligand = Chem.AddHs(build_ligand("C[C@H](N)CO"), addCoords=True)
    AllChem.MMFFOptimizeMolecule(ligand)
    ligand = Chem.RemoveHs(ligand)
    points = ligand.GetConformer().GetPositions()
    mirrored, compressed = Chem.Mol(ligand), Chem.Mol(ligand)
    mirrored.GetConformer().SetPositions(2 * points.mean(axis=0) - points)
    compressed.GetConformer().SetPositions(points.mean(axis=0) + 0.7 * (points - points.mean(axis=0)))
    clashing = move_ligand(ligand, get_position("A", 25, "CA") - points.mean(axis=0))
    native = write_complex(tmp_path / "native.pdb", [])
    write_sdf(tmp_path / "native.sdf", [ligand])
    poses = {"valid": [ligand], "mirrored": [mirrored], "compressed": [compressed], "clashing": [clashing], "apo": []}
    models = {name: write_complex(tmp_path / f"{name}.pdb", ligands) for name, ligands in poses.items()}
    table = harness.compare(native, models, metrics=VALIDITY_SCORES).set_index("model")[VALIDITY_SCORES]
    assert table.loc[["valid", "mirrored", "clashing", "apo"]].values.tolist() == [
        [1, 1, 1, 1],
        [0, 0, 1, 1],
        [0, 1, 1, 0],
        [0] * 4,
    ]
    assert table.pb_geometry["compressed"] == 0
    # Neither PDB file has bond orders.
    assert harness.compare(models["valid"], models["valid"], metrics="pb_valid").pb_valid.isna().all()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(selection, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"cad_score needs the cad extra.*\.\[cad\]"):
        selection.select_metrics(["cad_score"])
