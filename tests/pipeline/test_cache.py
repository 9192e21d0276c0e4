"""Cache invalidation, recovery from failures, and equal results from all executors."""

import errno
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import harness
from harness.pipeline.steps import results
from harness.store import cache
from tests.pipeline.datasets import add_dimer, read_leaderboards, write_small_dataset
from tests.support.data import HARNESS

DATASET_SETTINGS = ("dataset=folder", "dataset.path=data")


def list_cache_entries(out="out"):
    return {path.parent for path in Path(out).glob("store/*/*/receipt.json")}


@pytest.fixture
def dataset(tmp_path):
    return write_small_dataset(tmp_path / "data")


@pytest.fixture
def rerun(cli, dataset):
    """Run once, and return a function that runs again and lists the recomputed tables."""
    assert cli("evaluate", *DATASET_SETTINGS).status == 0

    def list_recomputed_tables(*settings):
        before = list_cache_entries()
        assert cli("evaluate", *DATASET_SETTINGS, *settings).status == 0
        table_names = [path.stem for directory in list_cache_entries() - before for path in directory.glob("*.parquet")]
        return sorted(
            name for name in table_names if name in ("structures", "labels", "distograms", "pairs", "predictions")
        )

    return list_recomputed_tables


def test_a_second_run_computes_nothing_and_another_directory_gets_the_same_bytes(cli, dataset):
    cli("run", *DATASET_SETTINGS)
    assert " 0 results computed" in cli("run", *DATASET_SETTINGS).err
    cli("run", *DATASET_SETTINGS, "out=other", "workers=1")
    assert read_leaderboards() == read_leaderboards("other")
    assert Path("out/report.html").read_bytes() == Path("other/report.html").read_bytes()


def test_only_what_depends_on_a_change_is_recomputed(rerun, dataset, monkeypatch):
    assert rerun("method.qdistance.top_fraction=0.5") == ["predictions"] * 2
    assert rerun("evaluate.truth=lddt") == []
    (dataset / "1ADZ/native.pdb").write_bytes((dataset / "1ADZ/models/esm8M_1.pdb").read_bytes())
    assert rerun() == ["labels"]
    (dataset / "2SDF/distances.npz").unlink()
    assert rerun() == ["predictions"]
    with (dataset / "1ADZ/models/esm8M_1.pdb").open("a") as model:
        model.write("REMARK the same atoms\n")
    assert rerun() == ["structures"]
    version = results.compute_code_version
    monkeypatch.setattr(
        results,
        "compute_code_version",
        lambda module: version(module) + ("edited" if module.endswith(".label") else ""),
    )
    assert rerun() == ["labels"] * 2


def test_removed_inputs_leave_no_row(rerun, dataset):
    (dataset / "1ADZ/models/esm8M_1.pdb").unlink()
    (dataset / "2SDF").rename(dataset.parent / "removed")
    rerun()
    for table in ("models", "labels", "predictions", "residue_predictions", "features"):
        assert harness.sql("out", f"select distinct target, model from {table}").shape[0] == 3


def test_damaged_files_are_rebuilt(rerun, cli):
    expected = read_leaderboards()
    first, second = Path("out").glob("store/label/*/labels.parquet")
    first.write_bytes(first.read_bytes()[:-20])
    second.write_bytes(second.read_bytes().replace(b"esm", b"ESM"))
    next(Path("out").glob("store/predict/*/predictions.parquet")).unlink()
    assert "running the command again" in cli("sql", "out", "from labels").err
    assert " 3 results computed" in cli("evaluate", *DATASET_SETTINGS).err
    assert read_leaderboards() == expected


@pytest.mark.parametrize("marker", ["store/format.json", "catalogue.json"])
def test_a_newer_store_is_refused_untouched(cli, dataset, marker):
    assert cli("ingest", *DATASET_SETTINGS).status == 0
    Path("out", marker).write_text(json.dumps({"format": cache.FORMAT_VERSION + 1}))
    before = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")}
    result = cli("run", *DATASET_SETTINGS)
    assert (result.status, "upgrade" in result.err) == (2, True)
    assert before == {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")}


def test_a_run_resumes_after_a_full_disk(rerun, cli, monkeypatch):
    write, calls = pq.ParquetWriter.write, iter(range(1000))

    def write_until_full(writer, batch):
        if next(calls) > 20:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(writer, batch)

    with monkeypatch.context() as patch:
        patch.setattr(pq.ParquetWriter, "write", write_until_full)
        result = cli("evaluate", *DATASET_SETTINGS, "out=other")
    assert result.status == 1
    assert re.fullmatch(r"harness: .*other/store/\w+/\w+/\w+\.parquet: No space left on device\n", result.err)
    cli("evaluate", *DATASET_SETTINGS, "out=other")
    assert read_leaderboards("other") == read_leaderboards()


RUN_AND_SIGNAL_AT_STAGE = """
import os, signal, sys
from harness.cli.main import main
from harness.store import cache
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with SIGINT ignored.
write, stage, name = cache.write_table, sys.argv.pop(1), sys.argv.pop(1)
def write_and_signal(path, content):
    digest = write(path, content)
    if path.parts[-3] == stage:
        os.kill(os.getpid(), getattr(signal, name))
    return digest
cache.write_table = write_and_signal
main()
"""


def test_killed_at_each_stage_and_interrupted(cli, dataset):
    cli("run", *DATASET_SETTINGS)
    for stage in results.STAGES:
        signal_name = "SIGINT" if stage == "distances" else "SIGKILL"
        command = [
            sys.executable,
            "-c",
            RUN_AND_SIGNAL_AT_STAGE,
            stage,
            signal_name,
            "run",
            *DATASET_SETTINGS,
            "out=other",
            "workers=1",
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == (130 if signal_name == "SIGINT" else -signal.SIGKILL), result.stderr
        assert "Traceback" not in result.stderr
    assert int(re.search(r"(\d+) reused", cli("run", *DATASET_SETTINGS, "out=other").err)[1]) > 20
    assert read_leaderboards("other") == read_leaderboards()


def test_a_second_interrupt_during_cleanup_gives_no_traceback():
    script = """
import atexit, signal
from harness.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
atexit.register(signal.raise_signal, signal.SIGINT)
main.run_command_line = lambda _: signal.raise_signal(signal.SIGINT)
main.main()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "harness: interrupted; what was finished is kept\n")


def test_local_evaluation_is_recomputed_only_for_relevant_changes(cli, dataset):
    def count_local_evaluations(*settings):
        before = set(Path("out").glob("store/evaluate/*/leaderboard_bins.parquet"))
        assert cli("evaluate", *DATASET_SETTINGS, *settings).status == 0
        return len(set(Path("out").glob("store/evaluate/*/leaderboard_bins.parquet")) - before)

    assert count_local_evaluations("methods=[consensus]") == 1
    assert count_local_evaluations("methods=[consensus,qdistance]") == 1
    assert count_local_evaluations("evaluate.local_rank_by=auc_r") == 0
    assert count_local_evaluations("evaluate.good_lddt=0.5") == 2
    changed_settings = "evaluate.good_lddt=0.5", "method.qdistance.local_fraction=1"
    assert count_local_evaluations(*changed_settings) == 1
    cli("evaluate", *DATASET_SETTINGS, *changed_settings, "out=other")
    assert read_leaderboards("other") == read_leaderboards()


def test_two_runs_share_a_store(rerun):
    commands = [[HARNESS, "evaluate", *DATASET_SETTINGS, f"out={name}", "store=shared"] for name in "ab"]
    processes = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands
    ]
    assert [process.wait() for process in processes] == [0, 0]
    assert read_leaderboards("a") == read_leaderboards("b") == read_leaderboards()


def test_dask_gives_the_local_tables(rerun, cli):
    pytest.importorskip("distributed")
    add_dimer(Path("data"))
    rerun()
    subprocess.run(
        [HARNESS, "evaluate", *DATASET_SETTINGS, "executor=dask", "workers=2", "out=other"],
        check=True,
        capture_output=True,
    )
    assert read_leaderboards("other") == read_leaderboards()


def test_worker_processes_give_the_same_bytes_as_threads(cli, dataset):
    add_dimer(Path("data"))
    arguments = "run", *DATASET_SETTINGS, "methods=[qdistance,qdistance_plus]"
    result = cli(*arguments, "executor.processes=true", "workers=2")
    assert result.err == cli(*arguments, "executor.processes=false", "out=other").err.replace("other", "out")
    assert {path.name for path in list_cache_entries("other")} == {path.name for path in list_cache_entries()}
    assert read_leaderboards("other") == read_leaderboards()
    assert Path("other/report.html").read_bytes() == Path("out/report.html").read_bytes()


def test_a_run_on_an_external_scheduler_recovers_from_killed_workers(rerun):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        command = [
            HARNESS,
            "evaluate",
            *DATASET_SETTINGS,
            "executor=dask",
            f"executor.scheduler='{cluster.scheduler_address}'",
            "out=other",
        ]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not list_cache_entries("other") and process.poll() is None:
            time.sleep(0.01)
        for worker in list(cluster.workers.values()):
            os.kill(worker.pid, signal.SIGKILL)
        assert process.wait(120) == 0
    assert read_leaderboards("other") == read_leaderboards()
