import json
import subprocess
import sys

import gemmi
import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import rdMolAlign

import harness
from harness.geometry import cheapest_mapping
from harness.io.files import DiskFile
from harness.io.natives import read_native
from harness.io.structures import read_models
from tests.support.data import SAMPLE, build_tarball, make_rotation
from tests.support.entries import declare_assembly, write_entry
from tests.support.ligands import (
    build_complex,
    build_ligand,
    build_residue,
    get_position,
    move_ligand,
    shuffle_atoms,
    write_complex,
    write_sdf,
)

IBUPROFEN, PALMITATE = "CC(C)Cc1ccc(cc1)C(C)C(=O)O", "CCCCCCCCCCCCCCCC(=O)O"
SCORES = ["ligand_rmsd", "lddt_pli", "lddt_lp", "ligand_success"]
SHIFT = np.array([0.3, 0, 0.4])
"""0.5 Å long."""


@pytest.fixture
def compare_ligands(tmp_path):
    def compare(native_ligands, model_ligands, suffix=".pdb", per_ligand=True, **options):
        native = write_complex(tmp_path / f"native{suffix}", native_ligands)
        model = write_complex(tmp_path / f"model{suffix}", model_ligands)
        return harness.compare(native, model, per_ligand=per_ligand, **options)

    return compare


def remove_atoms(molecule, indices):
    molecule = Chem.RWMol(molecule)
    for index in sorted(indices, reverse=True):
        molecule.RemoveAtom(index)
    return molecule.GetMol()


def test_scores_equal_openstructures_on_7fwf(shared):
    poses = shared / "ligand-poses"
    table = harness.compare(poses / "natives/7fwf-assembly1.cif.xz", poses / "protenix", per_ligand=True)
    table, expected = table.set_index(["model", "label_chain"]), pd.read_csv(poses / "openstructure.csv")
    assert len(expected) == 2 * len(table) == 40
    for row in expected.itertuples():
        actual = table.loc[row.model, row.native_ligand.partition(".")[0]]
        assert actual[row.score] == pytest.approx(row.value, abs=2e-4)
        if row.score == "ligand_rmsd":
            assert actual.lddt_lp == pytest.approx(row.lddt_lp, abs=2e-4)
            assert actual.model_ligand.partition(":")[0] == row.model_ligand.partition(".")[0]


@pytest.mark.parametrize(("target", "peppr_rmsd"), [("1B56", 1.961), ("1LN1", 0.959), ("2E3N", 3.39), ("3AKN", 0.542)])
def test_rmsd_of_a_raw_entry_equals_pepprs(shared, target, peppr_rmsd):
    poses = shared / "ligand-poses"
    scores = harness.Scorer(poses / f"natives/{target}.cif.xz")(poses / f"boltz/{target}_model_0.cif.xz")
    assert scores["ligand_rmsd"] == pytest.approx(peppr_rmsd, abs=0.001)


@pytest.mark.parametrize(
    ("archive", "expected"),
    [
        ("af3_local_mpro_ligand", [("LIG_B", "ligand", 35)]),
        ("chai1_prot_dna_ligand", [("LIG", "ligand", 19)]),
        ("af3_server_aurka_tpx2", [("ATP", "ligand", 31), ("MG", "ion", 1), ("MG", "ion", 1)]),
    ],
)
def test_predictors_ligands_are_read(shared, archive, expected):
    entry = read_models([DiskFile(shared / "predictor-outputs" / f"{archive}.tar.xz")])[0]
    assert [(ligand.name, ligand.category, len(ligand.elements)) for ligand in entry.ligands] == expected


def test_an_attached_glycan_is_one_ligand(shared):
    ligands = read_native(DiskFile(shared / "assembly-cases/dockq_6qwn/native.cif.gz")).ligands
    assert [(ligand.name, ligand.category) for ligand in ligands] == [("NAG-NAG", "glycan"), ("NAG-NAG-BMA", "glycan")]
    # A tree of n rings has n - 1 more bonds than atoms.
    assert [len(ligand.bonds) - len(ligand.elements) for ligand in ligands] == [1, 2]


@pytest.mark.parametrize("suffix", [".pdb", ".cif"])
def test_scores_depend_on_neither_names_nor_order_nor_frame(tmp_path, suffix):
    ligand = build_ligand(IBUPROFEN)
    native = write_complex(tmp_path / f"native{suffix}", [build_residue(ligand, "IBP", 301)])
    model = build_complex([shuffle_atoms(move_ligand(ligand, SHIFT), 5)])
    model[0].transform_pos_and_adp(gemmi.Transform(gemmi.Mat33(make_rotation(1).tolist()), gemmi.Vec3(30, 0, 0)))
    row = harness.compare(native, write_entry(model, tmp_path / f"model{suffix}"), per_ligand=True).iloc[0]
    assert (row.ligand, row.model_ligand, row.atoms) == ("A:IBP:301", "A:LIG:201", 15)
    # No distance changes by more than the shift, which is lDDT's smallest tolerance.
    assert row[SCORES].tolist() == pytest.approx([0.5, 1, 1, 1], abs=0.002)


def test_lddt_pli_of_an_ion_equals_a_direct_count(compare_ligands, tmp_path):
    ion = build_ligand("[Zn+2]", centre=get_position("A", 80, "O") + 2)
    moved = move_ligand(ion, [1.5, 0, 0])
    row = compare_ligands([build_residue(ion, "ZN", 201)], [moved]).iloc[0]
    points = np.array([site.atom.pos.tolist() for site in build_complex([])[0].all()])
    before, after = (np.linalg.norm(points - m.GetConformer().GetPositions(), axis=1) for m in (ion, moved))
    errors = np.abs(after - before)[before <= 6]
    assert row.category == "ion" and row.ligand_rmsd == pytest.approx(1.5, abs=0.001)
    assert row.lddt_pli == pytest.approx(np.mean([errors <= limit for limit in (0.5, 1, 2, 4)]), abs=0.01)


@pytest.mark.parametrize("smiles", [IBUPROFEN, "FC(F)(F)C(F)(F)c1cc(cc(c1)C(C)(C)C)C(F)(F)F", "C1CC2CCC1CC2"])
def test_rmsd_equals_rdkits(compare_ligands, smiles):
    native, model = build_ligand(smiles, 1), build_ligand(smiles, 2)
    expected = rdMolAlign.CalcRMS(model, native)
    assert compare_ligands([native], [model]).ligand_rmsd[0] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("removed_count", [0, 3])
@pytest.mark.parametrize("smiles", ["c1ccccc1C(c1ccccc1)(C(F)(F)F)C1CC1", "C12C3C4C1C5C2C3C45", "c1ccc2ccccc2c1"])
def test_the_cheapest_mapping_equals_the_best_of_all(smiles, removed_count):
    model = Chem.MolFromSmiles(smiles)
    for bond in model.GetBonds():
        bond.SetBondType(Chem.BondType.SINGLE)
    native = remove_atoms(model, range(model.GetNumAtoms() - removed_count, model.GetNumAtoms()))
    mappings = np.array(model.GetSubstructMatches(native, uniquify=False, maxMatches=10**6))
    graphs = [[[other.GetIdx() for other in atom.GetNeighbors()] for atom in m.GetAtoms()] for m in (native, model)]
    is_allowed = np.equal.outer(*([atom.GetSymbol() for atom in m.GetAtoms()] for m in (native, model)))
    results = []
    for seed in range(5):
        costs = np.where(is_allowed, np.random.default_rng(seed).random(is_allowed.shape), np.inf)
        if (actual := cheapest_mapping.find_cheapest_mapping(*graphs, costs)) is not None:
            totals = costs[np.arange(len(costs)), mappings].sum(axis=1)
            results.append(actual.tolist() == mappings[totals.argmin()].tolist())
    assert all(results) and (removed_count or len(results) == 5)


def test_a_ligand_with_trillions_of_symmetries_is_scored_exactly(compare_ligands):
    ligand = build_ligand("C" + "(COC(C(F)(F)F)(C(F)(F)F)C(F)(F)F)" * 4)
    row = compare_ligands([ligand], [shuffle_atoms(move_ligand(ligand, SHIFT), 2)]).iloc[0]
    assert row[SCORES].tolist() == pytest.approx([0.5, 1, 1, 1], abs=0.002)


def test_a_collapsed_pose_is_scored_in_bounded_steps(compare_ligands, monkeypatch):
    monkeypatch.setattr(cheapest_mapping, "_MAX_STEPS", 2000)
    ligand = build_ligand(IBUPROFEN)
    collapsed, points = Chem.Mol(ligand), ligand.GetConformer().GetPositions()
    collapsed.GetConformer().SetPositions(np.tile(points.mean(axis=0), (len(points), 1)))
    radius_of_gyration = np.sqrt(points.var(axis=0).sum())
    assert compare_ligands([ligand], [collapsed]).ligand_rmsd[0] == pytest.approx(radius_of_gyration, abs=0.002)
    assert "upper bound" in compare_ligands([ligand], [collapsed], per_ligand=False).notes[0]
    assert "upper bound" not in compare_ligands([ligand], [ligand], per_ligand=False).to_csv()


def test_a_native_that_lacks_atoms_is_scored_on_those_it_has(compare_ligands):
    ligand = build_ligand(PALMITATE)
    tail = ligand.GetSubstructMatch(Chem.MolFromSmarts("[CH3]CCCCC"))
    # It lacks its last three atoms, or three in the middle, which leaves two fragments.
    for removed in (tail[:3], tail[3:]):
        row = compare_ligands([remove_atoms(ligand, removed)], [move_ligand(ligand, SHIFT)]).iloc[0]
        assert [row.atoms, row.coverage, row.ligand_rmsd] == pytest.approx([15, 15 / 18, 0.5], abs=0.002)


def test_a_stretched_bond_does_not_hide_a_ligand(compare_ligands):
    ligand = build_ligand(IBUPROFEN)
    distorted, points = Chem.Mol(ligand), ligand.GetConformer().GetPositions()
    methyl, carbon = ligand.GetSubstructMatch(Chem.MolFromSmarts("[CH3]C"))
    for length, name in ((2.1, "LIG"), (4.0, "IBP")):
        moved = points.copy()
        bond = points[methyl] - points[carbon]
        moved[methyl] = points[carbon] + length * bond / np.linalg.norm(bond)
        distorted.GetConformer().SetPositions(moved)
        row = compare_ligands([build_residue(ligand, "IBP", 1)], [build_residue(distorted, name, 1)]).iloc[0]
        assert row.ligand_rmsd == pytest.approx((length - np.linalg.norm(bond)) / 15**0.5, abs=0.002)


@pytest.mark.parametrize("model_smiles", [[], ["CCCCc1ccc(cc1)C(C)C(=O)O"], ["CC(C)Cc1ccc(cc1)C(C)C(=O)N"]])
def test_a_missing_or_different_ligand_is_a_failure(compare_ligands, model_smiles):
    native, model = [build_ligand(IBUPROFEN)], list(map(build_ligand, model_smiles))
    row = compare_ligands(native, model).iloc[0]
    assert row.status == "missing from the model" and pd.isna(row.model_ligand)
    np.testing.assert_equal(row[SCORES].tolist(), [np.nan, 0, np.nan, 0])
    row = compare_ligands(native, model, per_ligand=False, metrics="lddt_pli").iloc[0]
    assert row.lddt_pli == 0 and "ligand A:LIG:201: missing from the model" in row.notes


def test_each_copy_is_assigned_once_and_additives_are_set_apart(compare_ligands):
    centres = [get_position(chain, number, "CA") + 3 for chain in "AB" for number in (7, 41, 61)]
    copies = [build_ligand("c1ccccc1O", centre=centre) for centre in centres]
    glycerol = build_residue(build_ligand("OCC(O)CO"), "GOL", 300)
    model = [move_ligand(copy, SHIFT) for copy in copies[:0:-1]]
    table = compare_ligands([*copies, glycerol], model)
    assert table.model_ligand.fillna("").tolist() == ["", *(f"A:LIG:{number}" for number in range(205, 200, -1)), ""]
    assert table.category.tolist() == ["ligand"] * 6 + ["additive"]
    assert compare_ligands([*copies, glycerol], model, per_ligand=False).ligand_success[0] == pytest.approx(5 / 6)


def test_a_site_may_be_on_another_copy_of_its_chain(tmp_path):
    ligand = build_ligand(IBUPROFEN, centre=get_position("A", 41, "CA") + 3)
    native, model = build_complex([ligand]), build_complex([ligand])
    fit = gemmi.calculate_superposition(
        model[0]["B"].get_polymer(), model[0]["A"].get_polymer(), gemmi.PolymerType.PeptideL, gemmi.SupSelect.CaP
    )
    for atom in model[0]["A"]["201"][0]:
        atom.pos = gemmi.Position(fit.transform.apply(atom.pos))
    paths = write_entry(native, tmp_path / "native.pdb"), write_entry(model, tmp_path / "model.pdb")
    row = harness.compare(*paths).iloc[0]
    assert row.chains == "A:A B:B" and row.ligand_rmsd < 1


@pytest.mark.parametrize("suffix", [".pdb", ".cif"])
def test_an_assembly_has_a_copy_of_each_ligand(tmp_path, suffix):
    ligand = build_ligand(IBUPROFEN, centre=get_position("A", 41, "CA") + 3)
    native, dimer = build_complex([ligand], "A"), build_complex([])[0]
    fit = gemmi.calculate_superposition(
        dimer["B"].get_polymer(), dimer["A"].get_polymer(), gemmi.PolymerType.PeptideL, gemmi.SupSelect.CaP
    )
    operator = np.column_stack([fit.transform.mat.tolist(), fit.transform.vec.tolist()])
    declare_assembly(native, "1", "A", [np.eye(4), operator])
    model = write_complex(tmp_path / "model.pdb", [ligand])
    table = harness.compare(write_entry(native, tmp_path / f"native{suffix}"), model, per_ligand=True)
    assert table.ligand.tolist() == ["A1:LIG:201", "A2:LIG:201"] and sorted(table.ligand_success) == [0, 1]
    assert table.label_chain[1] == (f"{table.label_chain[0]}-2" if suffix == ".cif" else "")


def test_the_ligand_of_another_chain_is_left_out_with_a_note(tmp_path):
    ligands = [build_ligand(IBUPROFEN, centre=get_position(chain, 41, "CA") + 3) for chain in "AB"]
    native = write_complex(tmp_path / "native.pdb", ligands)
    row = harness.compare(native, write_complex(tmp_path / "model.pdb", ligands[:1], "A")).iloc[0]
    assert row.ligand_success == 1 and "ligand A:LIG:202: not bound to the scored chains" in row.notes


def test_hydrogens_and_later_alternate_locations_are_ignored(compare_ligands):
    ligand = build_ligand(IBUPROFEN)
    native = build_residue(Chem.AddHs(ligand, addCoords=True), "IBP", 201, "A")
    for atom in build_residue(move_ligand(ligand, 1), "IBP", 201, "B"):
        native.add_atom(atom)
    other_compound = build_residue(move_ligand(ligand, 0.2), "XYZ", 202, "C")
    table = compare_ligands([native, other_compound], [ligand])
    assert table[["atoms", "ligand_rmsd"]].values.tolist() == [[15, pytest.approx(0, abs=0.001)]]


def test_bonded_residues_match_one_residue_and_a_covalent_ligand_is_kept(compare_ligands):
    ligand = build_ligand("OCC1OC(OC2C(O)C(O)COC2CO)C(O)C(O)C1O")
    ring = ligand.GetSubstructMatch(Chem.MolFromSmarts("[OH][CH2]C1OC(O[#6])C([OH])C([OH])C1[OH]"))
    first = set(ring) - set(ring[5:7])
    parts = remove_atoms(ligand, first), remove_atoms(ligand, set(range(ligand.GetNumAtoms())) - first)
    row = compare_ligands([build_residue(part, "GLC", number) for number, part in enumerate(parts, 201)], [ligand])
    assert row[["name", "ligand_rmsd"]].values.tolist() == [["GLC-GLC", pytest.approx(0, abs=0.001)]]
    adduct = build_ligand(IBUPROFEN)
    adduct = move_ligand(adduct, get_position("A", 67, "SG") + 1 - adduct.GetConformer().GetPositions()[0])
    assert compare_ligands([adduct], [move_ligand(adduct, SHIFT)]).ligand_rmsd.tolist() == [
        pytest.approx(0.5, abs=0.002)
    ]


def test_ligands_may_be_sdf_files_beside_the_protein(tmp_path):
    ligand = build_ligand(IBUPROFEN)
    native = write_complex(tmp_path / "1abc_protein.pdb", [])
    write_sdf(tmp_path / "1abc_ligand.sdf", [Chem.AddHs(ligand, addCoords=True)])
    model = write_complex(tmp_path / "named/model.pdb", [])
    write_sdf(tmp_path / "named/model.sdf", [move_ligand(ligand, SHIFT), ligand])
    row = harness.compare(native, model).iloc[0]
    assert row.ligand_rmsd == pytest.approx(0.5, abs=0.001) and "1 molecule(s) of model.sdf are left out" in row.notes

    files = {"receptor.pdb": model.read_bytes(), "broken.sdf": b"not\nan\nSDF\nfile\n$$$$\n"}
    for rank in (1, 2):
        files[f"rank{rank}.sdf"] = write_sdf(tmp_path / "pose.sdf", [move_ligand(ligand, rank * SHIFT)]).read_bytes()
    (tmp_path / "poses.tar.gz").write_bytes(build_tarball(files))
    table = harness.compare(native, tmp_path / "poses.tar.gz").set_index("model")
    assert table.ligand_rmsd[["rank1", "rank2"]].tolist() == pytest.approx([0.5, 1], abs=0.001)
    assert table.status["broken"] == "broken.sdf: record 1 is not valid SDF"


def test_a_malformed_ligand_does_not_fail_its_model(tmp_path):
    path = write_complex(tmp_path / "model.pdb", [build_ligand(IBUPROFEN)])
    lines = [f"{line[:30]}********{line[38:]}" if "HETATM" in line else line for line in path.read_text().splitlines()]
    path.write_text("\n".join(lines))
    row = harness.compare(path, path).iloc[0]
    assert row.lddt == 1 and "the ligand LIG is not read: a coordinate is not a number" in row.notes


def test_proteins_are_compared_without_ligand_columns_or_chemistry_libraries(tmp_path):
    native = write_complex(tmp_path / "native.pdb", [build_ligand(IBUPROFEN)])
    model = SAMPLE / "1HPV-dimer" / "native.pdb.xz"
    code = (
        "import json, sys; from harness.api.comparing import Scorer; "
        "rows = Scorer(sys.argv[1]).tabulate_scores(sys.argv[2], 'model').rows; "
        "print(json.dumps([*rows, *sys.modules]))"
    )
    names = json.loads(subprocess.run([sys.executable, "-c", code, native, model], capture_output=True).stdout)
    assert "dockq" in names and not {*SCORES, "rdkit", "posebusters", "voronotalt"} & set(names)


def test_a_run_ranks_by_a_ligand_score_and_follows_its_sdf_files(cli, tmp_path):
    ligand, directory = build_ligand(IBUPROFEN), tmp_path / "data" / "T1"
    write_complex(directory / "native.pdb", [])
    write_sdf(directory / "native.sdf", [ligand])
    for name, ligands in {"apo": [], "far": [move_ligand(ligand, 6 * SHIFT)], "near": [ligand]}.items():
        write_complex(directory / "models" / f"{name}.pdb", ligands)
    (tmp_path / "mine.csv").write_text("target,model,score\nT1,apo,0.9\nT1,far,0.5\nT1,near,0.1\n")
    options = "dataset=folder", "dataset.path=data", "methods=[]", "dataset.predictions=mine.csv", "workers=1"

    def query_rows(query, out="out"):
        return harness.sql(out, query).values.tolist()

    assert cli("evaluate", *options, "evaluate.truth=lddt_pli").status == 0
    labels_query = "select model, ligand_success, round(ligand_rmsd, 2)::text from ligand_labels order by model"
    assert str(query_rows(labels_query)) == str([["apo", 0.0, np.nan], ["far", 0.0, "3.0"], ["near", 1.0, "0.0"]])
    # The top model lacks the ligand, so its lDDT-PLI is 0, and the best is 1.
    assert query_rows("select diff from leaderboard_global") == [[100]]

    write_sdf(directory / "native.sdf", [move_ligand(ligand, 6 * SHIFT)])
    assert cli("evaluate", *options, "evaluate.truth=ligand_rmsd").status == 0
    assert query_rows("select diff from leaderboard_global") == [[pytest.approx(20, abs=0.01)]]
    assert query_rows("select model from labels where ligand_success = 1") == [["far"]]

    assert cli("freeze", "out", "-o", "frozen.zip").status == 0
    frozen_options = "dataset=frozen", "dataset.path=frozen.zip", "methods=[]", "workers=1", "out=thawed"
    assert cli("ingest", *frozen_options).status == 0
    for table in ("ligands", "native_ligands", "ligand_labels"):
        query = f"select count(*), max(ligand), max(target) from {table}"
        assert query_rows(query, "thawed") == query_rows(query) != [[0, None, None]]


def test_a_predictors_poses_are_scored_against_the_natives_sdf_file(cli, tmp_path):
    ligand = build_ligand(IBUPROFEN)
    for path in ("natives/1abc.pdb", "natives/2xyz.pdb", "docking/1abc/receptor.pdb"):
        write_complex(tmp_path / path, [])
    write_sdf(tmp_path / "natives/1abc_ligand.sdf", [ligand])
    for rank in (1, 2):
        write_sdf(tmp_path / f"docking/1abc/rank{rank}.sdf", [move_ligand(ligand, rank * SHIFT)])
    assert (
        cli("label", "dataset=predictions", "dataset.path=[docking]", "dataset.natives=natives", "workers=1").status
        == 0
    )
    rows = harness.sql("out", "select model, round(ligand_rmsd, 2) from ligand_labels order by model").values.tolist()
    assert rows == [["docking/rank1", 0.5], ["docking/rank2", 1]]


def test_the_command_prints_a_row_per_ligand(cli, tmp_path):
    ligand = build_ligand(IBUPROFEN)
    native = write_complex(tmp_path / "native.pdb", [ligand])
    model = write_complex(tmp_path / "model.pdb", [move_ligand(ligand, SHIFT)])
    table = cli("compare", native, model, "--per-ligand", "--format", "csv").table
    assert table[["ligand", "ligand_rmsd"]].values.tolist() == [["A:LIG:201", pytest.approx(0.5, abs=0.001)]]
    assert "no ligand" in cli("compare", write_complex(tmp_path / "apo.pdb", []), model, "--per-ligand").err
