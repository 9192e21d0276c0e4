"""Output directories of structure predictors."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import harness
from tests.support.assemblies import read_protease_dimer
from tests.support.data import format_structure, read_archive
from tests.support.outputs import write_colabfold_job

MODEL_COUNTS = {
    "af2_multimer_ranked": 3,
    "af3_local_mpro_ligand": 1,
    "af3_server_aurka_tpx2": 1,
    "af3_server_prot_dna_zn": 5,
    "afdb": 3,
    "barnase_barstar": 5,
    "chai1_prot_dna_ligand": 2,
    "pdl1_binder": 9,
    "protenix_8e3r": 2,
}


def get_archive_path(shared, name):
    return shared / "predictor-outputs" / f"{name}.tar.xz"


def extract_archive(shared, name, directory):
    for path, content in read_archive(get_archive_path(shared, name)).items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content)
    return next(directory.iterdir())


@pytest.mark.parametrize("name", MODEL_COUNTS)
def test_each_model_is_read_once_with_its_rank_and_confidence(shared, cli, name):
    result = cli("assess", get_archive_path(shared, name), "--format", "csv")
    assert result.status == 0
    assert result.table["status"].tolist() == ["ok"] * MODEL_COUNTS[name]
    assert result.table["rank"].notna().all()
    assert result.table["plddt"].between(0.5, 1).all()


@pytest.mark.parametrize(
    ("name", "reference_name", "model"),
    [
        ("af3_server_aurka_tpx2", "model_0", "model_0"),
        ("pdl1_binder", "boltz/pdl1_binder_model_0", "pdl1_binder_model_0"),
        ("pdl1_binder", "seed_000", "rank_001"),
        ("pdl1_binder", "af3_local/pdl1_binder_model", "sample-0"),
    ],
)
def test_interface_confidence_agrees_with_ipsae_py(shared, name, reference_name, model):
    text = next(
        content
        for path, content in read_archive(get_archive_path(shared, name)).items()
        if path.endswith(f"{reference_name}_10_10.txt")
    )
    header, *rows = (line.split() for line in text.decode().splitlines() if line.strip())
    expected = pd.DataFrame(rows, columns=header).set_index("Type").loc["max"]
    table = harness.assess(get_archive_path(shared, name), method="confidence")
    actual = table[table["model"].str.contains(model)].squeeze()
    for score in ("ipSAE", "pDockQ", "pDockQ2", "LIS"):
        assert actual[score.lower()] == pytest.approx(float(expected[score]), abs=0.005)


def test_a_directory_a_zip_and_one_file_give_the_same_scores(shared, tmp_path):
    directory = extract_archive(shared, "af3_server_prot_dna_zn", tmp_path / "in")
    with zipfile.ZipFile(tmp_path / "fold.zip", "w") as zip_file:
        for path in directory.iterdir():
            zip_file.write(path, path.name)
    table = harness.assess(directory, method="confidence")
    pd.testing.assert_frame_equal(table, harness.assess(tmp_path / "fold.zip", method="confidence"))
    single_row = harness.assess(next(directory.glob("*model_3.cif")), method="confidence").squeeze()
    summary = json.loads(next(directory.glob("*summary_confidences_3.json")).read_text())
    assert (single_row["ptm"], single_row["iptm"], single_row["rank"]) == (summary["ptm"], summary["iptm"], 4)
    assert single_row["ipsae"] == table["ipsae"][3]
    assert harness.compare(next(directory.glob("*model_0.cif")), directory)["status"].tolist() == ["ok"] * 5
    assert len(harness.compare_all_pairs(directory)) == 10


def test_alphafold2_ranks_come_from_ranking_debug(shared):
    files = read_archive(get_archive_path(shared, "af2_multimer_ranked"))
    order = json.loads(next(content for path, content in files.items() if "ranking_debug" in path))["order"]
    table = harness.assess(get_archive_path(shared, "af2_multimer_ranked"), method="confidence").set_index("model")
    assert table["rank"]["ranked_0"] == 1
    for key in ("model_1_multimer_v3_pred_0", "model_2_multimer_v3_pred_0"):
        assert table["rank"][f"unrelaxed_{key}"] == order.index(key) + 1


def test_hand_computed_scores_of_a_uniform_pae(tmp_path):
    sequence, first, second = read_protease_dimer()
    write_colabfold_job(tmp_path, "job", [[(sequence, first), (sequence, second)]], pae=3.0)
    row = harness.assess(tmp_path, method="lis").squeeze()
    scale = 1.24 * (99 - 15) ** (1 / 3) - 1.8
    assert row["score"] == row["lis"] == pytest.approx(0.75)
    assert row["ipsae"] == pytest.approx(1 / (1 + (3 / scale) ** 2), abs=1e-6)


@pytest.mark.parametrize("corrupt_json", ['{"pae": [[1, 2], [3', '{"pae": [[1, 2], [3, 4]]}', '{"pae": "none"}'])
def test_a_corrupt_score_file_loses_only_its_scores(tmp_path, corrupt_json):
    sequence, first, second = read_protease_dimer()
    write_colabfold_job(tmp_path, "job", [[(sequence, first), (sequence, second)]] * 2)
    next(tmp_path.glob("*scores_rank_002*")).write_text(corrupt_json)
    table = harness.assess(tmp_path, method="confidence")
    assert table["status"].tolist() == ["ok", "ok"]
    assert table["ipsae"].notna().tolist() == [True, False]
    assert "not all used" in table["notes"][1]


def test_jobs_of_one_directory_are_assessed_separately(tmp_path, native):
    sequence, first, _ = read_protease_dimer()
    write_colabfold_job(tmp_path, "long", [[(sequence, first)]] * 2)
    write_colabfold_job(tmp_path, "short", [[(sequence[:50], first[:50])]])
    assert harness.assess(tmp_path, method="confidence")["target"].tolist() == ["long", "long", "short"]


def test_the_bfactor_unit_is_detected_per_model(tmp_path, native):
    length = len(native.sequence)
    ramp = np.abs(np.linspace(-1, 1, length)) ** 4
    for name, values in {"a": 95 - 40 * ramp, "b": 0.95 - 0.4 * ramp, "c": 0.5 + 6 * ramp, "d": 4 + 8 * ramp}.items():
        (tmp_path / f"{name}.pdb").write_text(format_structure(native.sequence, native.coordinates, values))
    table = harness.assess(tmp_path, method="confidence")
    assert table["score"][:2].tolist() == pytest.approx([0.95 - 0.4 * ramp.mean()] * 2, abs=1e-3)
    assert table["score"][2] == pytest.approx(np.mean(1 / (1 + ((0.5 + 6 * ramp) / 3.8) ** 2)), abs=1e-3)
    assert "--bfactor" in table["status"][3]


def test_alphafold3_and_robetta_share_a_pool(shared):
    for directory in sorted(filter(lambda path: path.is_dir(), (shared / "af3-rosettafold").iterdir()))[::6]:
        table = harness.assess(directory / "models.tar.xz", method="confidence")
        assert (table["status"] == "ok").all()
        has_plddt = table.reindex(columns=["plddt"])["plddt"].notna()
        assert (has_plddt == table["model"].str.startswith("AlphaFold3")).all()
