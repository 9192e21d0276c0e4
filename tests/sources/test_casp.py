"""Real files, repacked in the Prediction Center's layouts and served on loopback."""

import gzip
from functools import cache

import pandas as pd
import pytest

import harness
from harness.sources.public import read_manifest
from tests.support.data import SHARED, build_tarball, read_archive
from tests.support.server import serve_files

AREA = "download_area/CASP13"
TARGETS = ("T0953s1", "T0967")
# As on the real site, one has a public native and the other only a result table.
PUBLIC = ("T0953s1",)
DOMAINS = """<html><table><tr><th>#</th><th>Target</th><th>Domains</th><th>Classification</th></tr>
<tr><td>1.</td><td><a href="x">T0953s1</a></td><td>T0953s1-D1: 6-72</td><td>FM</td></tr>
<tr><td>2.</td><td>T0967</td><td>T0967-D1:&nbsp;1-20, 31-79</td><td>TBM-easy</td></tr></table></html>"""
GROUPS = (
    "<html><table><tr><td>Group Name</td><td>Group #</td></tr><tr><td>Oracle &amp; Co</td><td>901</td></tr></table>"
)


def read_models(target):
    return dict(sorted(read_archive(SHARED / "casp-pools" / target / "models.tar.xz").items())[:12])


def read_official_scores():
    return pd.read_csv(SHARED / "casp-pools/official.csv").set_index(["target", "model"])


def format_submission(target, stage=2, numbered=True):
    """Use the official GDT_TS as the estimate. `numbered` names the models by group number."""
    numbers = pd.read_csv(SHARED / "casp13-scores/groups.csv", dtype=str).set_index("name")["group"]
    length, truth, lines = {"T0953s1": 72, "T0967": 81}[target], read_official_scores(), []
    for model in read_models(target):
        server, rank = model.rsplit("_TS", 1)
        name = f"{target}TS{numbers[server]}_{rank}" if numbered else model
        lines.append(f"{name} {truth.gdt_ts[target, model] if stage == 2 else 0.5} " + "2.5 " * length)
    return "\n".join(["PFRMAT QA", f"TARGET {target}", f"MODEL {stage}", "QMODE 2", *lines, "END"])


@cache
def build_site_files():
    pools = SHARED / "casp-pools"
    sequences = {target: (pools / target / "sequence.fasta").read_text().split()[-1] for target in TARGETS}
    results = read_archive(SHARED / "formats/casp-tables.tar.xz")
    natives = {f"{target}.pdb": gzip.decompress((pools / target / "native.pdb.gz").read_bytes()) for target in PUBLIC}
    files = {
        "sequences/casp13.seq.txt": (
            f">H0953 Adhesin, subunit 1, 72 residues\n{sequences['T0953s1']}\n\n>T0967 MamB\n{sequences['T0967']}\n"
            ">T0968s1 no native\nMKTAYIAKQR\n"
        ).encode(),
        "targets/casp13.targets.T.4public.tar.gz": build_tarball(natives),
        "predictions/QA/QA1.all.tar.gz": build_tarball({f"{t}/{t}QA901_1": format_submission(t, 1) for t in TARGETS}),
        "predictions/QA/QA2.T095_.tar.gz": build_tarball(
            {"T0953s1/T0953s1QA901_2": format_submission("T0953s1"), "T0953s1QA902_2": "junk"}
        ),
        "predictions/QA/QA2.T096_.tar.gz": build_tarball({"T0967/T0967QA901_2": format_submission("T0967")}),
        "results/tables/casp13.res_tables.T.tar.gz": build_tarball(
            {f"{t}-D1.txt": results[f"CASP13/{t}-D1.txt"] for t in TARGETS}
        ),
    }
    for target in TARGETS:
        models = {f"{target}/{name}": content for name, content in read_models(target).items()}
        files[f"server_predictions/{target}.stage2.3D.srv.tar.gz"] = build_tarball(models)
        files[f"server_predictions/{target}.stage1.3D.srv.tar.gz"] = build_tarball(dict(list(models.items())[:5]))
    pages = {"casp13/domains_summary.cgi": DOMAINS.encode(), "casp13/docs.cgi?view=groupsbyname": GROUPS.encode()}
    return {f"{AREA}/{path}": content for path, content in files.items()} | pages


@pytest.fixture
def site(shared):
    with serve_files(dict(build_site_files())) as server:
        yield server


def run_casp(cli, site, *settings, edition=13, stage="evaluate"):
    result = cli(
        stage,
        f"dataset=casp{edition}",
        f"dataset.mirror={site.address}",
        "dataset.retries=0",
        "methods=[consensus]",
        *settings,
    )
    assert result.status == 0, result.err
    return result


def query_rows(query):
    return harness.sql("out", query).to_numpy().tolist()


def test_groups_enter_the_leaderboard_and_targets_without_natives_are_listed(cli, site):
    result = run_casp(cli, site)
    assert "T0968s1: target: it has no public native and no official result table" in result.err
    requested_paths = [path for path in site.requests if "predictions/" in path]
    assert len(requested_paths) == 4
    assert result.err.startswith(
        "CASP13: 2 of 3 targets can be labelled, 1 from natives and 1 from official tables; "
        f"{sum(len(site.files[path]) for path in requested_paths) / 1e6:.1f} MB to download in 4 file(s)"
    )
    assert "CASP's own scores" in result.out
    assert query_rows("select distinct target, source from labels order by all") == [
        ["T0953s1", "harness"],
        ["T0967", "official T0967-D1.txt"],
    ]
    leaderboard = pd.read_csv("out/leaderboards/global.csv").set_index("method")
    assert leaderboard["targets"].to_dict() == {"Oracle & Co": 2, "consensus": 2}
    assert leaderboard.loc["Oracle & Co", "loss"] < 1
    assert query_rows("select target, class from targets where status = 'ok'") == [
        ["T0953s1", "FM"],
        ["T0967", "TBM-easy"],
    ]
    assert query_rows("select count(*) from problems where item like '%QA902_2'") == [[1]]
    request_count = site.requests.total()
    assert " 0 results computed" in run_casp(cli, site).err
    assert site.requests.total() == request_count


def test_official_labels_record_their_source(cli, site):
    run_casp(cli, site, "dataset.labels=official")
    assert query_rows("select distinct source from labels order by all") == [[f"official {t}-D1.txt"] for t in TARGETS]
    assert query_rows("select loss from leaderboard_global where method = 'Oracle & Co'") == [[0]]


def test_only_what_is_needed_is_fetched(cli, site):
    run_casp(cli, site, "dataset.labels=ours", stage="label")
    assert not [path for path in site.requests if "T096" in path or "results" in path]


def test_domains_and_stage_1_with_a_user_supplied_native(cli, site, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/t0967.pdb.gz").write_bytes((SHARED / "casp-pools/T0967/native.pdb.gz").read_bytes())
    run_casp(cli, site, "dataset.natives=mine", "dataset.unit=domains", "dataset.stage=1", "dataset.targets=[T0967]")
    assert query_rows("select target, residues from natives") == [["T0967-D1", 69]]
    assert query_rows("select count(*), max(score) from predictions where method = 'Oracle & Co'") == [[5, 0.5]]


def test_anonymous_stage_1_models_are_matched_to_their_official_labels(cli, site):
    models = dict(list(read_models("T0967").items())[:5])
    anonymous = {f"T0967/server{number:02}_TS1": content for number, content in enumerate(models.values(), start=1)}
    site.files[f"{AREA}/server_predictions/T0967.stage1.3D.srv.tar.gz"] = build_tarball(anonymous)
    run_casp(cli, site, "dataset.labels=official", "dataset.stage=1", "dataset.targets=[T0967]")
    expected = [read_official_scores().gdt_ts["T0967", name] for name in models]
    assert [value for (value,) in query_rows("select gdt_ts from labels order by model")] == pytest.approx(expected)
    assert query_rows("select method, models from leaderboard_global") == [["consensus", 5]]


@pytest.mark.parametrize("fault", [404, "truncated", "error page"])
def test_one_failed_download_skips_one_target_until_the_next_run(cli, site, fault):
    site.faults[f"{AREA}/server_predictions/T0967.stage2.3D.srv.tar.gz"] = [fault]
    assert "T0967: target: http://127.0.0.1" in run_casp(cli, site, stage="label").err
    assert query_rows("select distinct target from labels") == [["T0953s1"]]
    run_casp(cli, site, stage="label")
    assert query_rows("select count(distinct target) from labels") == [[2]]


def test_a_copy_on_disk_needs_no_site(cli, site, tmp_path):
    for path, content in site.files.items():
        if path.startswith(AREA):
            (tmp_path / "copy").mkdir(exist_ok=True)
            (tmp_path / "copy" / path.rpartition("/")[2]).write_bytes(content)
    run_casp(cli, site, "dataset.path=copy")
    assert not site.requests
    assert query_rows("select method, targets from leaderboard_global order by all") == [["QA901", 2], ["consensus", 2]]


@pytest.mark.parametrize("edition", [8, 9, 10, 11, 12, 14])
def test_each_editions_manifest(cli, site, edition):
    """One real pool, under a name of that edition."""
    manifest, area = read_manifest(f"casp{edition}"), f"download_area/CASP{edition}"
    name, stage = f"T{manifest['targets'][0]:04}", ".stage2" if edition >= 10 else ""
    qa = next(iter(manifest["submissions"]))
    native = gzip.decompress((SHARED / "casp-pools/T0967/native.pdb.gz").read_bytes())
    site.files |= {
        f"{area}/{manifest['natives']['targets']}": build_tarball({f"{name}.pdb": native}),
        f"{area}/server_predictions/{name}{stage}.3D.srv.tar.gz": build_tarball(read_models("T0967")),
        f"{area}/{qa}": b'<html><a href="QA.tar.gz">',
        f"{area}/{qa}{'QA.tar.gz' if qa.endswith('/') else ''}": build_tarball(
            {f"{name}QA007_2": format_submission("T0967", numbered=False)}
        ),
    }
    run_casp(cli, site, f"dataset.targets=[{name}]", edition=edition, stage="predict")
    query = "select method, count(gdt_ts) from predictions join labels using (target, model) group by all order by all"
    assert query_rows(query) == [["QA007", 12], ["consensus", 12]]
