"""A blind file holds no label and nothing derived from a native. No frozen file holds an absolute path."""

import io
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.pipeline.blinding import BLIND_COLUMNS
from harness.store.freezing import INPUT_TABLES, RESULT_TABLES, copy_table
from harness.store.schemas import SCHEMAS


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        tables = {name: pd.read_parquet(io.BytesIO(archive.read(f"{name}.parquet"))) for name in manifest["tables"]}
    return manifest, tables


def get_all_text(path):
    manifest, tables = read_members(path)
    return json.dumps(manifest) + "".join(table.select_dtypes("str").to_csv() for table in tables.values())


@settings(max_examples=8)
@given(
    seed=st.integers(0, 2**32 - 1),
    truth=st.sampled_from(["cad", "My Score", "gdt_ts"]),
    copy_name=st.sampled_from([None, "cad", "quality", "lddt"]),
    scale=st.sampled_from([1, 100, -1]),
)
def test_no_label_value_appears_in_a_blind_file(seed, truth, copy_name, scale):
    rng = np.random.default_rng(seed)
    keys = pd.DataFrame([(f"T{i}", f"m{j}") for i in range(3) for j in range(5)], columns=["target", "model"])
    labels = keys.assign(**{name: rng.random(15) for name in (truth, "second label")})
    features = keys.assign(energy=rng.random(15), length=7, **{copy_name or truth: scale * labels[truth]})
    features["renamed"] = labels["second label"]
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        labels.to_csv(root / "labels.csv", index=False)
        features.loc[labels[truth].argsort()].to_csv(root / "features.csv", index=False)
        harness.run(dataset="tables", path=root, evaluate={"truth": truth}, out=root / "out", stage="ingest")
        harness.freeze(root / "out", root / "blind.zip", blind=True)
        _, tables = read_members(root / "blind.zip")
    numbers = np.concatenate([table.select_dtypes("number").to_numpy(float).ravel() for table in tables.values()])
    assert not np.isclose(numbers[:, None], labels.iloc[:, 2:].to_numpy().ravel(), rtol=1e-7).any()
    assert set(tables["features"]["feature"]) == {"energy", "length"}
    assert tables["features"].query("feature == 'energy'")["value"].tolist() == pytest.approx(features["energy"])


def test_a_blind_file_does_not_depend_on_the_natives_or_the_location(cli, dataset):
    (dataset / "1HPV").rename(dataset / "1HPV-D1")
    (dataset / "1ADZ/domain.txt").write_text("5-40")
    (dataset / "2SDF/models/broken.pdb").write_text("no atoms")
    other_dataset = shutil.copytree(dataset, dataset.parent / "private directory")
    for root, first_residue, category in ((dataset, 11, "easy"), (other_dataset, 21, "hard")):
        (root / "targets.csv").write_text(f"target,class\n2SDF,{category}\n")
        native = root / "1HPV-D1/native.pdb"
        atoms = [line for line in native.read_text().splitlines() if line.startswith("ATOM")]
        native.write_text("\n".join(line for line in atoms if int(line[22:26]) >= first_residue))
    (other_dataset / "2SDF/native.pdb").write_text("damaged")
    for root, name in ((dataset, "first"), (other_dataset, "second")):
        harness.run(dataset="folder", path=root, out=name, methods=["consensus"], stage="evaluate")
        assert "domain ranges of 1HPV-D1 may" in cli("freeze", name, "-o", f"{name}.zip", "--blind").err
    assert Path("first.zip").read_bytes() == Path("second.zip").read_bytes()
    assert read_members("first.zip")[1]["domains"].to_numpy().tolist() == [["1ADZ", 5, 40, False]]

    harness.freeze("second", "full.zip")
    assert "private directory" in harness.sql("second", "from natives")["file"][0]
    assert "private directory" not in get_all_text("full.zip")
    assert dataset.parent.name not in get_all_text("full.zip")
    assert harness.verify("full.zip")["matches"].all()


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("/home/a b/x.pdb: damaged", "x.pdb: damaged"),
        (r"both C:\data\x.pdb and \\host\share\y.pdb exist", "both x.pdb and y.pdb exist"),
        ("cannot open '/scratch/run:1/a/w.txt'", "cannot open 'w.txt'"),
        ("af3/seed-1/m is 3 / 4 of a/b", "af3/seed-1/m is 3 / 4 of a/b"),
    ],
)
def test_absolute_paths_in_messages_become_file_names(tmp_path, reason, expected):
    database = duckdb.connect()
    database.execute("create table problems as select 'T1' as target, 'x' as item, ? as reason", [reason])
    copy_table(database, "problems", "from problems", tmp_path / "problems.parquet")
    assert pd.read_parquet(tmp_path / "problems.parquet")["reason"][0] == expected


def test_a_frozen_path_keeps_cameos_model_number(tmp_path):
    database = duckdb.connect()
    database.execute("create table models as select '/data/server1/2/model-2.cif/name' as file, 'ok' as status")
    copy_table(database, "models", "from models", tmp_path / "models.parquet")
    assert pd.read_parquet(tmp_path / "models.parquet")["file"][0] == "./model-2.cif/name"


def test_every_stored_table_is_frozen_or_known_to_be_recomputed():
    recomputed = {"pairs", "pair_slots", "residue_features", "weights", "coefficients", "proteinnet"}
    assert SCHEMAS.keys() - {*INPUT_TABLES, *RESULT_TABLES, "features"} == recomputed
    assert BLIND_COLUMNS.keys() == {*INPUT_TABLES, "features"}


def test_the_allow_list_names_only_stored_columns():
    assert all(set(columns) <= set(SCHEMAS[table].names) for table, columns in BLIND_COLUMNS.items())
