import gzip

import gemmi
import numpy as np
import pytest

import harness
from harness.io.files import write_file
from tests.support.assemblies import perturb_chains, read_protease_dimer, write_chains
from tests.support.data import build_tarball, compute_scores, format_structure, read_archive
from tests.support.server import serve_files

WEEKS = ("2020.06.20", "2020.06.27", "2020.07.04")


@pytest.fixture(scope="module")
def archives(pool, native):
    """Server 29 gives the true lDDT, server 33 the true error, and server 8 scores where errors are declared."""
    residues = compute_scores(pool.sequence, native.coordinates, pool.coordinates, per_residue=True)
    truth = {name: residues[name].to_numpy().reshape(pool.bfactors.shape) for name in ("lddt", "distance")}
    target, estimation, modeling = format_structure(pool.sequence, native.coordinates), {}, {}
    for week in WEEKS:
        modeling[f"modeling/{week}/1HPV_A/target.pdb"] = target
        for row in (0, 1, 5):
            model, directory = pool.coordinates[row], f"quality_estimation/{week}/1HPV_A_{row + 20}_1"
            estimation |= {
                f"{directory}/target.pdb": target,
                f"{directory}/model.pdb": format_structure(pool.sequence, model),
                f"{directory}/lddt.json": "{}",
            }
            errors = np.where(np.arange(99) == 4, -1, truth["distance"][row])
            for server, values in ((29, truth["lddt"][row]), (33, errors), (8, truth["lddt"][row])):
                estimation[f"{directory}/servers/server{server}/qe_pred-1.pdb"] = format_structure(
                    pool.sequence, model, values
                )
            plddt = format_structure(pool.sequence, model, 100 * truth["lddt"][row])
            modeling[f"modeling/{week}/1HPV_A/servers/server{row}/model-1/model-1.pdb"] = plddt
    files_by_category = {"quality_estimation": estimation, "modeling": modeling}
    return {
        f"static/downloads/{kind}/1-month/raw_targets-1-month.public.tar.gz": build_tarball(files)
        for kind, files in files_by_category.items()
    }


def test_servers_are_methods_over_a_range_of_weeks(cli, archives):
    with serve_files(archives) as site:
        settings = ["dataset=cameo", f"dataset.mirror={site.address}", "dataset.first_week=2020-06-27", "methods=[]"]
        assert "+dataset.server_units.server8" in cli("evaluate", *settings).err
        leaderboard = harness.evaluate("out", "local").set_index("method")
        assert leaderboard["targets"].to_dict() == {"QMEANDisCo 3": 2, "ProQ3D": 2}
        assert leaderboard.loc["QMEANDisCo 3", "auc_r"] > 0.999
        assert leaderboard.loc["ProQ3D", "ase"] > 99  # One residue in 99 has no estimate.
        assert harness.sql("out", "from residue_predictions where method = 'ProQ3D' and residue = 5").empty
        cli("evaluate", *settings, "+dataset.server_units.server8=fraction")
        assert harness.evaluate("out", "local").set_index("method").loc["ProQ2", "auc_r"] > 0.999


def test_modeling_archive_on_disk(cli, archives, tmp_path):
    (tmp_path / "mine.tar.gz").write_bytes(next(content for path, content in archives.items() if "modeling" in path))
    cli("evaluate", "dataset=cameo", "dataset.category=modeling", "dataset.path=mine.tar.gz", "methods=[confidence]")
    assert harness.evaluate("out", "local")[["targets", "models", "auc_r"]].round(3).to_numpy().tolist() == [[3, 9, 1]]
    assert sorted(harness.evaluate("out", "accuracy")["predictor"]) == ["server0", "server1", "server5"]


def test_a_server_of_unknown_unit_is_not_assumed_to_predict_errors(cli, archives, tmp_path):
    (tmp_path / "old.tar.gz").write_bytes(next(content for path, content in archives.items() if "quality" in path))
    for path, content in read_archive(tmp_path / "old.tar.gz").items():
        write_file(tmp_path / "old" / path.replace("server33", "server16"), content)
    settings = ["evaluate", "dataset=cameo", "dataset.path=old", "methods=[]"]
    assert "+dataset.server_units.server16" in cli(*settings).err
    assert "EQuant 2" not in set(harness.evaluate("out", "local")["method"])
    cli(*settings, "+dataset.server_units.server16=error")
    assert harness.evaluate("out", "local").set_index("method").loc["EQuant 2", "ase"] > 99


def test_a_discontinued_category_is_reported(cli):
    with serve_files({}) as site:
        called = cli("run", "dataset=cameo", f"dataset.mirror={site.address}")
    assert called.status == 2
    assert "has ended" in called.err
    assert "dataset.path" in called.err


def test_current_complexes_are_scored_against_their_best_biounit(cli, tmp_path):
    sequence, first, second = read_protease_dimer()
    dimer = [(sequence, first), (sequence, second)]
    other, root = perturb_chains(dimer, 6, 1), tmp_path / "cameo/2026-06-20_00000082"
    files = {"biounit/01/reference": dimer[:1], "biounit/02/reference": dimer, "biounit/03/reference": other}
    files |= {"993/1/model-1": dimer, "993/2/model-2": other, "mine/1/model-1": perturb_chains(dimer, 20, 2)}
    for path, chains in files.items():
        structure = gemmi.read_structure(str(write_chains("x.pdb", dict(zip("AB", chains, strict=False)))))
        content = structure.make_mmcif_document().as_string().encode()
        if path.startswith("biounit"):
            write_file(root / f"{path}.cif.gz", gzip.compress(content))
        else:
            write_file(root / f"{path}.cif", content)
    assert cli("evaluate", "dataset=cameo", "dataset.path=cameo", "methods=[consensus]").status == 0
    labels = harness.sql("out", "from labels").set_index("model")
    assert labels["native"].str.extract(r"biounit/(\d+)")[0][["server993_1", "server993_2"]].tolist() == ["02", "03"]
    assert labels["dockq"][["server993_1", "server993_2"]].tolist() == pytest.approx([1, 1], abs=1e-3)
    # Scoring against the monomer would overestimate a wrongly docked dimer.
    assert labels["dockq"]["mine_1"] < 0.3
    assert harness.evaluate("out", "predictors")["predictor"].tolist() == ["server993", "mine"]
