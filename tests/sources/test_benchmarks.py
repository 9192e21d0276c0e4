"""Benchmarks from manifests, against git repositories that the tests create."""

import hashlib
import logging
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import yaml

from harness.errors import InputError
from harness.progress import configure_logging
from harness.sources.benchmarks import repositories
from harness.sources.benchmarks.base import FileTree
from harness.sources.benchmarks.manifest import list_benchmarks, load_manifest
from harness.sources.benchmarks.repositories import GitCommit
from harness.sources.benchmarks.source import Benchmark
from tests.support.data import build_tarball
from tests.support.server import serve_files

TARGETS = ["T1v1", "T2", "T3"]
# `good` selects the best model of each target, and `bad` the one that is worse by 0.6.
TABLE = "name,tm,007_SCORE,008_SCORE\na.pdb,0.9,0.8,0.1\nb.pdb,0.6,0.5,0.2\nc.pdb,0.3,0.2,0.7\n"
FILES = {f"scores/{target}.csv": TABLE for target in TARGETS} | {"groups.json": '{"007": "good"}', "unused.txt": "x"}
LAYOUT = {
    "kind": "scores",
    "path": "data/scores/{target}.csv",
    "columns": {"name": "model", "tm": "tm_score"},
    "labels": ["tm_score"],
    "scores": "{method}_SCORE",
    "method_names_file": "data/groups.json",
    "method_names": {"008": "bad"},
}


def run_git(directory, *arguments, stdin=b""):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", "-C", directory, *identity, *arguments], input=stdin).decode().strip()


def create_repository(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    run_git(directory, "init", "-q")
    run_git(directory, "config", "uploadpack.allowFilter", "true")
    run_git(directory, "add", ".")
    run_git(directory, "commit", "-qm", "Add data")
    return run_git(directory, "rev-parse", "HEAD")


@pytest.fixture
def commit(tmp_path):
    return create_repository(tmp_path / "remote", FILES)


@pytest.fixture
def write_manifest(tmp_path, commit):
    def write_file(**overrides):
        manifest = {"title": "Test", "licence": "MIT", "citation": "None", "truth": "tm_score", "size_mb": 8}
        manifest |= {"sources": {"data": {"repository": "remote", "commit": commit}}, "layouts": [LAYOUT]}
        (path := tmp_path / "my set (1).yaml").write_text(yaml.safe_dump(manifest | overrides))
        return str(path)

    return write_file


def read_tables(manifest, **settings):
    (unit,) = Benchmark(manifest=manifest, **settings).iter_units()
    return {role: pd.read_csv(path) for role, path in unit.files}


def list_cached_files(cache):
    return sorted(path.name for path in cache.glob("benchmarks/*/files/**/*") if path.is_file())


def test_submission_is_ranked_beside_published_methods_and_resumes_offline(cli, write_manifest, tmp_path):
    manifest = write_manifest(
        protocol="p3cmqa", defaults={"dataset": {"unbounded": ["bad"]}}, target_aliases={"T1": "T1v1"}
    )
    rows = [
        f"{target},{model},{score}" for target in ("T1", "T2", "T3") for model, score in zip("abc", "120", strict=True)
    ]
    Path("mine.csv").write_text("\n".join(["target,model,score", *rows]))
    result = cli("evaluate", f"dataset={manifest}", "dataset.predictions=mine.csv", "dataset.unbounded=[mine]")
    assert result.status == 0, result.err
    assert "downloading 4 files (about 8.0 MB)" in result.err
    assert "Protocol: p3cmqa-paper-1, with truth=tm_score." in result.out
    table = pd.read_csv("out/leaderboards/global.csv").set_index("method")
    assert table["diff"].to_dict() == pytest.approx({"good": 0, "mine": 30, "bad": 60})
    assert table["coverage"].tolist() == [1, 1, 1]
    assert table["loss"].dropna().to_dict() == pytest.approx({"good": 10})

    (tmp_path / "remote").rename(tmp_path / "unreachable")
    result = cli("evaluate", "protocol=harness")
    assert "Protocol: harness-2, with truth=tm_score." in result.out
    assert "mine" in result.out
    assert "downloading" not in result.err


def test_user_settings_override_the_defaults_of_a_shipped_manifest(cli):
    def read_settings(*overrides):
        return yaml.safe_load(cli("run", "dataset=casp13_scores", *overrides, "--cfg", "job").out)["evaluate"]

    defaults = read_settings()
    assert (defaults["name"], defaults["failed_labels"]) == ("p3cmqa-paper-1", "keep")
    settings = read_settings("protocol=harness", "evaluate.truth=lddt")
    assert (settings["name"], settings["failed_labels"], settings["truth"]) == ("harness-2", "missing", "lddt")
    assert "did you mean casp15_scores?" in cli("run", "dataset=casp15_score").err


def test_methods_are_refused_without_coordinates(cli, write_manifest, user_cache):
    result = cli("evaluate", f"dataset={write_manifest()}", "methods=[consensus]")
    assert result.status == 2
    assert "has no coordinates, so it takes only dataset.predictions" in result.err
    assert list_cached_files(user_cache) == []


def test_only_the_files_of_the_selected_targets_are_downloaded(write_manifest, user_cache, capsys):
    configure_logging(logging.INFO)
    manifest = write_manifest(splits={"test": ["T2", "T3"]}, families={"kinase": ["T1v1", "T2"]})
    tables = read_tables(manifest, targets=["T2"])
    assert list_cached_files(user_cache) == ["T2.csv", "groups.json"]
    assert "(about 4.0 MB)" in capsys.readouterr().err
    assert tables["labels"].to_numpy().tolist() == [["T2", "a.pdb", 0.9], ["T2", "b.pdb", 0.6], ["T2", "c.pdb", 0.3]]
    assert tables["targets"].to_numpy().tolist() == [["T2", "kinase"]]
    assert set(read_tables(manifest, split="test")["labels"]["target"]) == {"T2", "T3"}
    assert list_cached_files(user_cache) == ["T2.csv", "T3.csv", "groups.json"]


def test_one_table_with_interface_scores_exclusions_and_classes(write_manifest, tmp_path):
    table = (
        "trg,model,lddt,a_S,a_Q,b_Q\nT1.pdb,x,0.5,0.1,0.2,0.3\nT1.pdb,y,0.6,,,\nT1.pdb,z,0,1,1,1\nT2.pdb,x,0,1,1,1\n"
    )
    commit = create_repository(tmp_path / "other", {"all.csv": table, "domains.csv": "target,kind\nT1,TBM\nT1,FM\n"})
    scores = {"kind": "scores", "path": "data/all.csv", "columns": {"trg": "target"}, "labels": ["lddt"]}
    scores |= {"scores": "{method}_S", "interface_scores": "{method}_Q"}
    scores |= {"excluded_targets": ["T2"], "excluded_models": ["z"]}
    classes = {"kind": "targets", "path": "data/domains.csv", "columns": {"kind": "class"}}
    tables = read_tables(
        write_manifest(sources={"data": {"repository": "other", "commit": commit}}, layouts=[scores, classes])
    )
    assert tables["labels"].to_csv(index=False).split() == ["target,model,lddt", "T1,x,0.5", "T1,y,0.6"]
    assert tables["predictions"].to_csv(index=False).split()[1:] == ["a,T1,x,0.1,0.2", "b,T1,x,,0.3"]
    assert tables["targets"].to_numpy().tolist() == [["T1", "FM + TBM"]]


def test_pinned_commit_is_read_after_the_repository_changes(write_manifest, tmp_path, user_cache):
    run_git(tmp_path / "remote", "rm", "-rq", "scores")
    run_git(tmp_path / "remote", "commit", "-qm", "Delete the tables")
    manifest = write_manifest()
    assert len(read_tables(manifest)["labels"]) == 9
    next(user_cache.glob("benchmarks/*/files/scores/T2.csv")).write_text(TABLE.replace("0.9", "0.1"))
    assert read_tables(manifest, targets=["T2"])["labels"]["tm_score"].tolist() == [0.9, 0.6, 0.3]


def test_interrupted_download_resumes(tmp_path, monkeypatch, user_cache):
    files = {f"{index}.txt": f"content {index}\n" for index in range(5)}
    commit = create_repository(tmp_path / "remote", files)
    blob = run_git(tmp_path / "remote", "rev-parse", "HEAD:3.txt")
    object_path = tmp_path / "remote/.git/objects" / blob[:2] / blob[2:]
    object_path.rename(tmp_path / "object")
    monkeypatch.setattr(repositories, "FILES_PER_REQUEST", 2)

    def fetch_files():
        tree = FileTree("test", {"data": GitCommit(str(tmp_path / "remote"), commit)})
        return {path.name: path.read_text() for path in tree.fetch_files(tree.paths).values()}

    with pytest.raises(InputError, match=r"cannot download .* run again to resume"):
        fetch_files()
    assert list_cached_files(user_cache) == ["0.txt", "1.txt"]
    (tmp_path / "object").rename(object_path)
    # The first batch is no longer available, so it cannot be downloaded again.
    blob = run_git(tmp_path / "remote", "rev-parse", "HEAD:0.txt")
    (tmp_path / "remote/.git/objects" / blob[:2] / blob[2:]).rename(tmp_path / "object")
    assert fetch_files() == files


def test_simultaneous_runs_read_the_same_tables(write_manifest):
    manifest = write_manifest()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(read_tables, [manifest] * 3))
    assert [len(tables["predictions"]) for tables in results] == [18] * 3


def test_links_are_skipped_and_unusual_paths_stay_inside_the_cache(tmp_path, commit, user_cache):
    def write_tree(*entries):
        listing = "".join(f"{entry}\0" for entry in entries).encode()
        return run_git(tmp_path / "remote", "mktree", "-z", stdin=listing)

    lower, upper = (run_git(tmp_path / "remote", "hash-object", "-w", "--stdin", stdin=text) for text in (b"a", b"A"))
    subtree = write_tree(f"100644 blob {lower}\toutside")
    names = ["a.txt", "-x *\n.txt"]
    root = write_tree(
        *(f"100644 blob {lower}\t{name}" for name in names),
        f"100644 blob {upper}\tA.txt",
        f"120000 blob {lower}\tlink",
        f"040000 tree {subtree}\t..",
    )
    commit = run_git(tmp_path / "remote", "commit-tree", root, "-m", "Add unusual paths")
    tree = FileTree("test", {"data": GitCommit(str(tmp_path / "remote"), commit)})
    files = tree.fetch_files(tree.paths)
    expected = {f"data/{name}": "a" for name in [*names, "../outside"]} | {"data/A.txt": "A"}
    assert {name: path.read_text() for name, path in files.items()} == expected
    assert all(path.resolve().is_relative_to(user_cache / "benchmarks" / commit) for path in files.values())
    assert files["data/../outside"].parent.name == "%2E."
    assert len({str(path).casefold() for path in files.values()}) == 4


def test_missing_git_or_repository_is_named_and_a_local_copy_needs_neither(write_manifest, tmp_path, monkeypatch):
    manifest = write_manifest()
    shutil.move(tmp_path / "remote", tmp_path / "copy")
    with pytest.raises(InputError, match=r"cannot download .*remote at [0-9a-f]{12} \(git fetch: fatal: "):
        read_tables(manifest)
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    with pytest.raises(InputError, match="git is needed to download"):
        read_tables(manifest)
    assert len(read_tables(manifest, path=str(tmp_path / "copy"))["labels"]) == 9
    assert "data from an unverified copy" in Benchmark(manifest=manifest, path=str(tmp_path / "copy")).note


def test_archive_is_verified_and_extracted_once(write_manifest):
    content = build_tarball({name: text.encode() for name, text in FILES.items()})
    with serve_files({"set.tgz": content}) as site:
        source = {"archive": f"{site.address}/set.tgz", "checksum": f"sha256:{hashlib.sha256(content).hexdigest()}"}
        manifest = write_manifest(sources={"data": source})
        assert len(read_tables(manifest)["labels"]) == 9
    assert len(read_tables(manifest)["labels"]) == 9


def test_archive_with_another_checksum_is_refused(write_manifest, monkeypatch):
    monkeypatch.setattr("harness.sources.transfers.time.sleep", lambda seconds: None)
    with serve_files({"set.tgz": build_tarball({"a": b"a"})}) as site:
        manifest = write_manifest(
            sources={"data": {"archive": f"{site.address}/set.tgz", "checksum": "md5:" + "0" * 32}}
        )
        with pytest.raises(InputError, match=r"expected 0{32}"):
            read_tables(manifest)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"license": "MIT"}, "there is no key license; did you mean licence"),
        ({"target_count": "many"}, "Expected `int | null`, got `str` - at `target_count`"),
        ({"protocol": "casp99"}, "protocol cannot be 'casp99'"),
        ({"defaults": {"out": "elsewhere"}}, "there is no key defaults.out"),
        ({"sources": {"data": {"repository": "remote", "commit": "main"}}}, "sources.data: commit must be 40"),
        ({"sources": {"data": {"repository": "remote"}}}, "expected repository and commit"),
        ({"families": {"a": ["T2"], "b": ["T2"]}}, "families lists the target T2 twice"),
        ({"splits": {"test": ["T9"]}}, "splits lists T9, which no layout has"),
        ({"layouts": [LAYOUT | {"kind": "score"}]}, "layouts[0]: kind cannot be 'score'; did you mean scores?"),
        ({"layouts": [LAYOUT | {"label": []}]}, "layouts[0]: there is no key label"),
        ({"layouts": [LAYOUT | {"path": "data/{target}.tsv"}]}, "layouts[0] matches no file"),
        ({"layouts": [LAYOUT | {"labels": ["lddt"]}]}, "data/scores/T1v1.csv: it has no column lddt"),
        ({"layouts": [LAYOUT | {"labels": []}]}, "no layout has labels or coordinates"),
    ],
)
def test_invalid_manifest_is_refused(write_manifest, overrides, message):
    with pytest.raises(InputError) as error:
        read_tables(write_manifest(**overrides))
    assert message in str(error.value)


def test_every_shipped_manifest_is_valid_and_listed(cli):
    table = cli("datasets", "--format", "csv").table.set_index("name")
    assert list(table) == ["targets", "models", "has_coordinates", "truth", "size", "licence", "citation"]
    assert table.notna().all(axis=None)
    assert table.loc["casp15_scores", :"truth"].tolist() == [40, 10472, False, "tm_score"]
    for name in list_benchmarks():
        layouts = load_manifest(name).build_layouts()
        assert table.loc[name, "has_coordinates"] == any(layout.has_coordinates for layout in layouts)
