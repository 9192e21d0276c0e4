"""Success per interface, clusters, target lists and filters."""

import lzma
import shutil
import tarfile
from pathlib import Path

import gemmi
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import harness
from harness.errors import InputError
from harness.io.files import DiskFile
from harness.io.natives import read_native
from harness.io.release_dates import read_release_date
from harness.io.target_lists import TargetLists
from tests.support.assemblies import read_protease_dimer, write_chains
from tests.support.data import make_memory_file, make_rotation, read_archive

TABLE = "predictors_by_interface_type"


def write_moved_model(content, path, moved_chains=(), removed_chains=()):
    """Write the first model of an mmCIF file, with some chains 200 Å away and others absent."""
    structure = gemmi.make_structure_from_block(gemmi.cif.read_string(content).sole_block())
    for name in removed_chains:
        structure[0].remove_chain(name)
    for name in moved_chains:
        for atom in (atom for residue in structure[0][name] for atom in residue):
            atom.pos += gemmi.Position(200, 0, 0)
    path.parent.mkdir(parents=True, exist_ok=True)
    structure.make_mmcif_document().write_file(str(path))


def run_predictors(root, predictors, **selection):
    paths = [root / name for name in predictors]
    settings = {"out": root / "out", "stage": "evaluate", "workers": 1, "evaluate": {"resamples": 50}}
    return harness.run(dataset="predictions", path=paths, natives=root / "natives", select=selection, **settings)


def write_list(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def get_reasons(run):
    return {(row.target, row.item): row.reason for row in run["predictors_left_out"].itertuples()}


@pytest.fixture
def foldbench(shared, tmp_path):
    """FoldBench's examples, with Protenix's top-ranked models. The predictor `moved` has no ligand target."""
    (tmp_path / "natives").mkdir()
    for entry in ("8tuz", "8e3r"):
        case, name = shared / "assembly-cases" / entry, f"{entry}-assembly1_seed_42_sample_0_postprocessed.cif"
        shutil.copy(case / "native.cif.gz", tmp_path / f"natives/{entry}-assembly1.cif.gz")
        content = read_archive(case / "models.tar.xz")[name]
        write_moved_model(content, tmp_path / "protenix" / name)
        write_moved_model(content, tmp_path / "moved" / name, ["C0"])
    shutil.copy(shared / "ligand-poses/natives/7fwf-assembly1.cif.xz", tmp_path / "natives")
    shutil.copytree(shared / "ligand-poses/protenix", tmp_path / "protenix/7fwf")
    return tmp_path


@pytest.fixture
def entries(shared, tmp_path):
    """Unmodified wwPDB entries as natives, and each as its own model."""
    files = read_archive(shared / "formats/structures.tar.xz")
    for directory in ("natives", "copy"):
        (tmp_path / directory).mkdir()
        for name in ("1LCD.cif", "1A8O.cif", "8U77.cif"):
            (tmp_path / directory / name).write_bytes(files[name])
    # Of an NMR ensemble, only the first model is the native.
    structure = gemmi.read_structure(str(tmp_path / "copy/1LCD.cif"))
    del structure[1:]
    structure.make_mmcif_document().write_file(str(tmp_path / "copy/1LCD.cif"))
    return tmp_path


def test_a_missed_antigen_or_dna_partner_fails_in_every_table(foldbench):
    run = run_predictors(foldbench, ["protenix", "moved"])
    mean_dockq = run["predictors_by_target"].set_index(["predictor", "target"])["dockq_top"]["moved"].dropna()
    assert (mean_dockq > 0.23).all()
    for name in ("predictors", "predictors_by_target"):
        rates = run[name].set_index("predictor").filter(regex="dockq_(acceptable|medium|high)_(top|best)$")
        assert np.nanmax(rates.loc["moved"]) == 0, name
    assert run["predictors"].set_index("predictor").loc["protenix", "dockq_acceptable_top"] == 1
    table = run[TABLE].set_index(["predictor", "interface_type"])
    expected = {"antibody_antigen": 0, "protein_dna": 0, "protein_ligand": 0, "nucleic_acid": 1, "antibody_internal": 1}
    assert table["success_top"]["moved"].to_dict() == table["success_best"]["moved"].to_dict() == expected
    assert table["success_top"]["protenix"].to_dict() == dict.fromkeys(expected, 1)
    # 7FWF's three molecules of DMSO are additives.
    assert table.loc["protenix", ["interfaces", "clusters"]].values.tolist() == [[2, 1], [2, 1], [1, 1], [1, 1], [1, 1]]
    rows = harness.compare(
        foldbench / "natives/8tuz-assembly1.cif.gz", next(foldbench.glob("moved/8tuz*")), per_interface=True
    )
    assert rows["interface_type"].tolist() == ["antibody_internal", "antibody_antigen", "antibody_antigen"]


def test_foldbenchs_example_summary_is_reproduced(foldbench):
    (foldbench / "lists").mkdir()
    rows = {
        "antibody_antigen": "8tuz-assembly1,A,C",
        "protein_dna": "8e3r-assembly1,A,C",
        "protein_ligand": "7fwf-assembly1,A,D",
    }
    for name, row in rows.items():
        write_list(foldbench / f"lists/interface_{name}.csv", "pdb_id,interface_chain_id_1,interface_chain_id_2", row)
    table = run_predictors(foldbench, ["protenix"], lists=foldbench / "lists")[TABLE].set_index("interface_type")
    assert table[["interfaces", "success_top"]].values.tolist() == [[1, 1]] * 3
    assert table.loc["protein_ligand", ["lddt_lp_top", "lddt_pli_top"]].tolist() == pytest.approx(
        [0.96, 0.92], abs=0.005
    )
    assert table.loc["protein_dna", ["irmsd_top", "lrmsd_top"]].tolist() == pytest.approx([1.44, 3.52], abs=0.005)
    assert table.loc["antibody_antigen", ["irmsd_top", "lddt_top"]].tolist() == pytest.approx([1.48, 0.91], abs=0.005)
    # OpenStructure pairs one serine differently, and checks the stereochemistry of DNA: see docs/interface-types.md.
    assert table.loc["antibody_antigen", "lrmsd_top"] == pytest.approx(12.56, abs=0.02)
    assert table.loc["protein_dna", "lddt_top"] == pytest.approx(0.88, abs=0.03)


def test_foldbenchs_published_lists_are_read_whole(shared):
    archive = shared / "formats/foldbench-target-lists.tar.xz"
    items = [item for target in TargetLists([DiskFile(archive)]) for item in target.items]
    with tarfile.open(archive) as files:
        expected = {Path(file.name).name: len(pd.read_csv(files.extractfile(file))) for file in files if file.isfile()}
    assert pd.Series([item.list_name for item in items]).value_counts().to_dict() == expected
    assert (len(items), sum(item.level == "ligand" for item in items)) == (1823, 558)


def test_foldbenchs_ids_select_the_chains_of_unmodified_entries(entries):
    """1LCD's labels A, B and C are the author's B, C and A. 1A8O deposits one chain of a dimer."""
    pairs = write_list(
        entries / "pairs.csv",
        "pdb_id,interface_chain_id_1,interface_chain_id_2",
        *("1lcd-assembly1,A,C", "1lcd-assembly1,A,Z", "1a8o-assembly1,A,A-2", "9zzz-assembly1,A,B"),
    )
    chains = write_list(entries / "chains.csv", "pdb_id,chain_id", "1lcd-assembly1,C")
    run = run_predictors(entries, ["copy"], lists=[pairs, chains])
    rows = run["predictors_by_interface"].set_index("target")[["interface", "interface_type", "dockq_top"]]
    # The model of 1A8O is a monomer, and so fails on the listed interface.
    assert rows.T.to_dict("list") == {
        "1A8O": ["A:A-2", "protein_protein", 0],
        "1LCD": ["A:C", "protein_dna", pytest.approx(1, abs=1e-4)],
    }
    assert run["predictors_by_chain_type"][["chain_type", "chains", "lddt_top"]].values.tolist() == [["protein", 1, 1]]
    assert get_reasons(run) == {
        ("1LCD", "A:Z"): "the native has no polymer chain with the label id Z, only A, B, C",
        ("8U77", "target"): "select.lists does not name it",
        ("9zzz-assembly1", "target"): "it is listed, but the data set has no such target",
    }
    assert set(run.problems["target"]) == {"1LCD", "8U77", "9zzz-assembly1"}

    dimer = read_native(DiskFile(entries / "natives/1A8O.cif")).select_assembly("1").chains
    write_chains(
        entries / "dimer/1a8o.pdb", {name: (c.sequence, c.coordinates) for name, c in zip("XY", dimer, strict=True)}
    )
    rows = run_predictors(entries, ["dimer"], lists=pairs)["predictors_by_interface"].set_index("target")
    assert rows["success_top"].to_dict() == {"1A8O": 1, "1LCD": 0}


def test_a_list_gives_a_target_its_partners_and_date(entries):
    path = write_list(entries / "list.csv", "target,partners,release_date", "1LCD,A:BC,", "1A8O,,", "8U77,,2024-01-01")
    run = run_predictors(entries, ["copy"], lists=path, released_after="1994-01-30", released_before="1998-10-14")
    assert run["predictors_by_interface"][["interface", "interface_type"]].values.tolist() == [["A:B,C", "protein_dna"]]
    assert get_reasons(run) == {
        ("1A8O", "target"): "released on 1998-10-14, not before 1998-10-14",
        ("8U77", "target"): "released on 2024-01-01, not before 1998-10-14",
    }


def test_filters_drop_targets_from_every_table(entries):
    repressor = read_native(DiskFile(entries / "natives/1LCD.cif")).chains[2].sequence
    training = write_list(entries / "training.fasta", ">lac repressor", repressor[:20] + "AAA" + repressor[23:])
    run = run_predictors(entries, ["copy"], training_sequences=training, released_after="1990-01-01")
    assert run["predictors_by_target"]["target"].tolist() == ["1A8O"]
    reasons = get_reasons(run)
    assert reasons["1LCD", "target"].startswith("homologous to the training sequences lac (9")
    assert reasons["8U77", "target"].startswith("its native has no release date")


def test_a_new_antigen_is_judged_although_its_antibody_was_in_training(foldbench):
    heavy, light, _ = read_native(DiskFile(foldbench / "natives/8tuz-assembly1.cif.gz")).chains
    training = write_list(foldbench / "training.fasta", ">heavy", heavy.sequence, ">light", light.sequence)
    for name in ("8e3r-assembly1.cif.gz", "7fwf-assembly1.cif.xz"):
        (foldbench / "natives" / name).unlink()
    run = run_predictors(foldbench, ["moved"], training_sequences=training)
    assert run["predictors_by_interface"]["interface"].tolist() == ["H:A", "L:A"]
    assert get_reasons(run) == {("8tuz-assembly1", "H:L"): "homologous to the training sequences heavy, light"}


def test_release_dates_agree_between_formats(shared):
    files = read_archive(shared / "formats/structures.tar.xz")
    dates = {
        name: str(read_release_date(make_memory_file(files[name]))) for name in ("1A8O.cif", "1A8O.pdb", "2XHE.pdb")
    }
    assert dates == {"1A8O.cif": "1998-10-14", "1A8O.pdb": "1998-10-14", "2XHE.pdb": "2011-06-29"}
    content = lzma.decompress((shared / "ligand-poses/natives/8GYN.cif.xz").read_bytes())
    assert str(read_release_date(make_memory_file(content))) == "2023-04-19"


def test_each_cluster_weighs_once_in_means_intervals_and_tests(tmp_path):
    """Seven unrelated dimers, the first of which is three targets. `narrow` gets only that one right."""
    sequence, first, second = read_protease_dimer()
    backbones = [np.where(np.arange(14)[:, None] < 4, chain, np.nan) for chain in (first, second)]
    for index, family in enumerate([0, 0, 0, 1, 2, 3, 4, 5, 6]):
        letters = "".join(np.random.default_rng(family).permutation(list(sequence)))
        native = {",": (letters, backbones[0]), ":": (letters, backbones[1])}
        failure = native | {":": (letters, backbones[1] + 100)}
        for directory, chains in (("natives", native), ("broad", native), ("narrow", failure if family else native)):
            write_chains(tmp_path / directory / f"T{index}.pdb", chains)
    run = run_predictors(tmp_path, ["broad", "narrow"])
    row = run[TABLE].set_index("predictor").loc["narrow"]
    assert row[["interfaces", "clusters", "success_top"]].tolist() == [9, 7, pytest.approx(1 / 7)]
    assert row[["success_top_low", "success_top_high"]].tolist() == pytest.approx(stats.binomtest(1, 7).proportion_ci())
    test = run[f"{TABLE}_tests"].set_index("measure").loc["success_top"]
    assert test[["clusters", "difference", "p_value"]].tolist() == pytest.approx([7, 6 / 7, 2 / 2**6])


def test_models_of_different_copies_share_an_interface_and_a_list_selects_one_copy(tmp_path):
    sequence, first, second = read_protease_dimer()
    shifted = second + np.float32([0, 0, 1])
    copies = {"A": first, "B": second, "C": first + 100, "D": shifted + 100}
    write_chains(tmp_path / "natives/T.pdb", {name: (sequence, chain) for name, chain in copies.items()})
    for predictor, partner in (("ab", second), ("cd", shifted)):
        write_chains(tmp_path / predictor / "T.pdb", {"A": (sequence, first), "B": (sequence, partner)})
    rows = run_predictors(tmp_path, ["ab", "cd"])["predictors_by_interface"]
    assert rows["dockq_top"].tolist() == pytest.approx([1, 1], abs=1e-3)
    path = write_list(tmp_path / "list.csv", "target,interface", "T,D:C")
    scores = run_predictors(tmp_path, ["ab", "cd"], lists=path)["predictors_by_interface"].set_index("predictor")[
        "dockq_top"
    ]
    assert scores["ab"] < 0.99 < scores["cd"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["name,chain", "T,A"], "must have the column target"),
        (["target,partner", "T,A:B"], "there is no column partner; did you mean partners"),
        (["target,interface", "T,AB"], "line 2: interface must be two chains"),
        (["target,partners", "T,H,L:A"], "line 2 has 3 cells; expected 2"),
        (["target,partners", "T,A:B", "t,A:C"], "line 3: t has two values of partners"),
        (["target,partners,chain", "T,A:B,A"], "has partners"),
        (["target,release_date", "T,1/2/2023"], "must be a date as YYYY-MM-DD"),
        (["target"], "no list has a row"),
    ],
)
def test_a_malformed_list_is_refused(lines, message):
    with pytest.raises(InputError, match=message):
        TargetLists([make_memory_file("\n".join(lines), "list.csv")])


def test_binder_rmsd_superposes_the_target_even_if_it_is_smaller(tmp_path):
    sequence, binder, target = read_protease_dimer()
    centre, rotation = np.nanmean(binder[:, 1], axis=0), make_rotation(0)
    moved = (binder - centre) @ rotation.T + centre
    expected = np.sqrt(np.square(moved[:, 1] - binder[:, 1]).sum(axis=1).mean())
    short = "".join(np.random.default_rng(0).permutation(list(sequence[:40])))
    backbone = np.where(np.arange(14)[:, None] < 4, target[:40], np.nan)
    design = write_chains(tmp_path / "design.pdb", {"A": (sequence, binder), "B": (short, backbone)})
    frame = make_rotation(1)
    model = write_chains(
        tmp_path / "model.pdb", {"X": (short, backbone @ frame + 7), "Y": (sequence, moved @ frame + 7)}
    )
    scores = harness.compare(design, model, metrics="binder_rmsd,lrmsd", partners="A:B").iloc[0]
    assert scores["binder_rmsd"] == pytest.approx(expected, abs=0.01)
    assert abs(scores["lrmsd"] - expected) > 1
    with pytest.raises(InputError, match="binder_rmsd needs partners"):
        harness.compare(design, model, metrics="binder_rmsd")
