"""PSBench from a directory, and from a Dataverse server on loopback."""

import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest

from harness.errors import InputError
from harness.sources.base import Problem
from harness.sources.benchmarks.psbench import PSBench
from tests.support.data import SAMPLE, build_tarball, read_archive
from tests.support.server import serve_files

SUBSET = "CASP16_inhouse_TOP5_dataset"
LISTING_PATH = "api/datasets/:persistentId/?persistentId=doi:10.7910/DVN/75SZ1U"
LABELS = "model_name,tmscore_mmalign,tmscore_usalign\na.pdb,0.9,0.2\nb.pdb,0.6,0.7\nc.pdb,0.3,0.1\n"


@pytest.fixture(autouse=True)
def block_remote_repositories(monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_methods_are_ranked_against_given_labels_beside_published_and_submitted_estimates(cli):
    models = list(dict(read_archive(SAMPLE / "1HPV/models.tar.xz")).values())
    files = {f"{SUBSET}/Predicted_Models/H1/{name}.pdb": model for name, model in zip("abcd", models, strict=False)}
    files[f"{SUBSET}/Fasta/H1.fasta"] = (SAMPLE / "1HPV/sequence.fasta").read_bytes()
    files[f"{SUBSET}/Quality_Scores/H1_quality_scores.csv"] = LABELS
    files[f"Predictions/{SUBSET}/H1.csv"] = "model,GATE\na.pdb,0.9\nb.pdb,0.5\nc.pdb,0.1\n"
    write_files(Path("PSBench"), files)
    write_files(Path("mine"), {"H1.csv": "model,EMA1\na.pdb,0.1\nb.pdb,0.5\nc.pdb,0.9\n"})
    settings = "dataset.path=PSBench", "dataset.predictions=mine", "methods=[consensus]", "workers=1"
    result = cli("evaluate", "dataset=psbench", *settings, "evaluate.truth=tmscore_usalign")
    assert result.status == 0, result.err
    table = pd.read_csv("out/leaderboards/global.csv").set_index("method")
    assert table["coverage"].to_dict() == {"GATE": 1, "EMA1": 1, "consensus": 1}
    assert table.loc[["GATE", "EMA1"], "diff"].tolist() == pytest.approx([50, 60])
    assert cli("sql", "out", "select model from models order by 1", "--format", "csv").out.split()[1:] == list("abc")
    assert cli("sql", "out", "from problems", "--format", "csv").table.empty


def test_subset_is_required_among_several(tmp_path):
    write_files(tmp_path, {f"{name}/Quality_Scores/H1_quality_scores.csv": LABELS for name in ("first", "second")})
    with pytest.raises(InputError, match=r"set dataset\.subset to one of first, second"):
        PSBench(manifest="psbench", path=str(tmp_path))
    source = PSBench(manifest="psbench", path=str(tmp_path), subset="second")
    source.has_methods = True
    with pytest.raises(InputError, match="second has no Predicted_Models/"):
        list(source.iter_units())


def test_doi_is_downloaded_once_and_unreachable_published_estimates_are_reported():
    archive = build_tarball({f"{SUBSET}/Quality_Scores/H1_quality_scores.csv": LABELS.encode()})
    checksum = {"type": "MD5", "value": hashlib.md5(archive).hexdigest()}
    files = [
        {"dataFile": {"id": index, "filename": f"{name}.tar.gz", "filesize": len(archive), "checksum": checksum}}
        for index, name in enumerate(["CASP16_inhouse_dataset", SUBSET])
    ]
    listing = json.dumps({"status": "OK", "data": {"latestVersion": {"files": files}}}).encode()

    def list_units(**settings):
        return list(PSBench(manifest="psbench", mirror=site.address, **settings).iter_units())

    with serve_files({LISTING_PATH: listing, "api/access/datafile/1": archive}) as site:
        problem, tables = list_units()
        assert list_units(path="doi:10.7910/DVN/75SZ1U")[1] == tables
        with pytest.raises(InputError, match="has no archive of CASP99; its archives are CASP16_inhouse_TOP5"):
            list_units(subset="CASP99")
    assert site.requests == {LISTING_PATH: 1, "api/access/datafile/1": 1}
    ((role, path),) = tables.files
    assert (role, pd.read_csv(path).iloc[0].tolist()) == ("labels", ["H1", "a.pdb", 0.9, 0.2])
    assert isinstance(problem, Problem)
    assert "cannot download https://github.com/BioinfoMachineLearning/PSBench" in problem.reason
