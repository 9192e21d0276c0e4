from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.io.files import write_file
from harness.io.tertiary import write_tertiary
from tests.support.data import build_tarball, format_structure, make_rotation, read_sample_native
from tests.support.records import format_record
from tests.support.server import serve_files

IDS = {"TBM#A": "1HPV", "TBM#B": "2SDF", "FM#C": "1ADZ"}


@pytest.fixture
def analysis_run(cli, tmp_path):
    """Masked residues have invalid coordinates. Predictions: the native, its mirror image, residues 21-30 shifted."""
    records = []
    for name, entry in IDS.items():
        native = read_sample_native(entry)
        backbone, corrupted = native.coordinates[:, :3], native.coordinates[:, :3].copy()
        corrupted[:4] = 777
        records.append(format_record(name, native.sequence, corrupted, "-" * 4 + "+" * (len(corrupted) - 4)))
        write_file(tmp_path / f"p/same/{name}.tertiary", write_tertiary((backbone - backbone[0, 0]) @ make_rotation(0)))
        write_file(tmp_path / f"p/mirror/{name}.tertiary", write_tertiary(-backbone))
        bent = native.coordinates.copy()
        bent[20:30, :, 0] += 20
        write_file(tmp_path / f"p/bent/{name.partition('#')[2]}.pdb", format_structure(native.sequence, bent))
    write_file(tmp_path / "p/same/FM#Z.tertiary", "")
    write_file(tmp_path / "testing", "".join(records))
    result = cli("evaluate", "dataset=proteinnet", "dataset.path=testing", "dataset.predictions=p")
    assert result.status == 0
    assert "FM#Z.tertiary: no record has its id" in result.err


def test_the_accuracy_table(analysis_run):
    table = pd.read_csv("out/leaderboards/accuracy.csv").set_index(["predictor", "class"])
    assert table.loc["same", "chains"].to_dict() == {"all": 3, "FM": 1, "TBM": 2}
    assert table.loc[("same", "all"), ["drmsd_share", "tm_share", "gdt_mean", "mirrored_share"]].tolist() == [
        1,
        1,
        1,
        0,
    ]
    mirror = table.loc["mirror", "all"]
    assert (mirror.drmsd_mean < 0.001, mirror.tm_mean < 0.45, mirror.mirrored_share) == (True, True, 1)
    assert table.loc[("bent", "FM"), "gdt_mean"] == pytest.approx(57 / 67, abs=1e-5)
    stability = pd.read_csv("out/leaderboards/stability.csv").query("`class` == 'all'").set_index("predictor")
    assert stability.favoured["mirror"] < 0.4 < 0.7 < stability.favoured["(native)"]


def test_differences_per_residue(analysis_run):
    segments = harness.sql(
        "out", "select distinct model, first_residue, last_residue from segments where model != 'mirror'"
    )
    assert segments.to_numpy().tolist() == [["bent", 21, 30]]
    rows = harness.sql("out", "from differences where target = 'TBM#A' and model = 'mirror' order by residue")
    assert rows.distance.isna().tolist() == [True] * 4 + [False] * 95
    np.testing.assert_allclose(rows.phi[6:], -rows.native_phi[6:], atol=0.05)
    np.testing.assert_allclose(
        np.cos(np.radians(rows.delta_psi[6:-1])), np.cos(np.radians(2 * rows.psi[6:-1])), atol=1e-3
    )
    assert rows.delta_psi.abs().max() <= 180


@pytest.mark.parametrize(("split", "expected"), [("null", ["testing"]), ("all", ["testing", "training", "validation"])])
def test_a_published_archive_yields_the_requested_split_and_thinning(cli, native, split, expected):
    members = {"testing": "FM#T1", "validation": "30#1", "training_30": "1ABC_1_A", "training_90": "2ABC_1_A"}
    files = {
        f"casp7/{name}": format_record(key, native.sequence, native.coordinates[:, :3]) for name, key in members.items()
    }
    with serve_files({"human_readable/casp7.tar.gz": build_tarball(files)}) as site:
        cli(
            "ingest",
            "dataset=proteinnet",
            "dataset.edition=7",
            f"dataset.mirror={site.address}",
            f"dataset.split={split}",
        )
    assert sorted(harness.sql("out", "from targets")["split"]) == expected


def test_hundreds_of_chains_in_one_batch(cli, native):
    backbone = native.coordinates[:12, :3]
    write_file(Path("many"), "".join(format_record(f"{n}_1_A", native.sequence[:12], backbone) for n in range(300)))
    for n in range(300):
        write_file(Path(f"rgn/{n}_1_A.tertiary"), write_tertiary(backbone))
    cli("evaluate", "dataset=proteinnet", "dataset.path=many", "dataset.predictions=rgn")
    assert harness.evaluate("out", "accuracy")[["chains", "gdt_mean"]].to_numpy().tolist() == [[300, 1]]


def test_every_real_record(cli, shared):
    assert cli("ingest", "dataset=proteinnet", f"dataset.path={shared / 'proteinnet'}", "dataset.split=all").status == 0
    counts = "select count(*), count(residues), count(profile) from targets "
    counts += "join proteinnet using (target) left join natives using (target)"
    assert harness.sql("out", counts).to_numpy().tolist() == [[2221, 2220, 17]]


def test_masked_residues_are_excluded_from_geometry_checks(cli, native):
    backbone = native.coordinates[:, :3].copy()
    Path("records").write_text(format_record("TBM#A", native.sequence, backbone, "-" * 30 + "+" * 69))
    backbone[:30] += np.random.default_rng(0).normal(0, 1, (30, 3, 3))
    write_file(Path("rgn/TBM#A.tertiary"), write_tertiary(backbone))
    cli("evaluate", "dataset=proteinnet", "dataset.path=records", "dataset.predictions=rgn")
    checks = harness.sql("out", "select residues, favoured, outliers, twisted, breaks from geometry")
    assert (len(checks), len(checks.drop_duplicates()), checks["residues"][0]) == (2, 1, 69)
