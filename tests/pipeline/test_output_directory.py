"""Concurrent runs and failed writes in one output directory."""

import errno
import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import harness
from harness.io import outputs
from harness.io.files import WriteError, translate_read_errors, write_atomically
from harness.pipeline import run as pipeline

TABLE_SETTINGS = ("dataset=tables", "dataset.path=scores.csv")
RUN_WITH_FILE_SIZE_LIMIT = """
import resource, sys
from harness.cli.main import main
import harness.cli.pipeline
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
main()
"""


@pytest.fixture
def score_table(cli):
    Path("scores.csv").write_text("target,model,gdt_ts,mine\nT1,a,0.9,0.8\nT1,b,0.5,0.4\nT2,a,0.4,0.7\nT2,b,0.6,0.1\n")


def test_a_run_waits_for_the_lock_and_reads_what_its_holder_wrote(cli, score_table, monkeypatch):
    is_waiting, is_locked = threading.Event(), threading.Event()

    def write_other_run():
        with outputs.lock_directory(Path("out")):
            is_locked.set()
            is_waiting.wait(60)
            outputs.OutputDirectory(Path("out")).write({"catalogue.json": json.dumps({"format": 2, "stages": {}})})

    monkeypatch.setattr(outputs, "_SILENT_WAIT_SECONDS", 0)
    monkeypatch.setattr(outputs.log, "info", lambda message: "waiting for another" in message and is_waiting.set())
    other_run = threading.Thread(target=write_other_run)
    other_run.start()
    is_locked.wait(60)
    result = cli("evaluate", *TABLE_SETTINGS)
    other_run.join()
    assert (result.status, is_waiting.is_set()) == (0, True)
    assert "another run finished in out during this one" in result.err
    assert len(harness.sql("out", "from labels")) == 4


def test_an_identical_concurrent_run_gets_no_note(cli, score_table, monkeypatch):
    evaluate = pipeline.evaluate_run

    def evaluate_after_other_run(*arguments):
        monkeypatch.setattr(pipeline, "evaluate_run", evaluate)
        harness.run(*TABLE_SETTINGS, stage="evaluate")
        return evaluate(*arguments)

    monkeypatch.setattr(pipeline, "evaluate_run", evaluate_after_other_run)
    result = cli("evaluate", *TABLE_SETTINGS)
    assert (result.status, "another run" in result.err) == (0, False)


def test_a_file_size_limit_names_the_file(cli, score_table):
    command = [sys.executable, "-c", RUN_WITH_FILE_SIZE_LIMIT, "evaluate", *TABLE_SETTINGS]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.search(r"^harness: .*out/store/ingest/\w+/\w+\.parquet: File too large\n\Z", result.stderr, re.MULTILINE)
    assert cli("evaluate", *TABLE_SETTINGS).status == 0


def test_a_full_disk_is_not_reported_as_a_damaged_input(tmp_path):
    with (
        pytest.raises(WriteError) as exception_info,
        translate_read_errors(),
        write_atomically(tmp_path / "table.parquet"),
    ):
        raise OSError(errno.ENOSPC, "Error writing bytes to file")
    assert (exception_info.value.filename, exception_info.value.strerror) == (
        str(tmp_path / "table.parquet"),
        "No space left on device",
    )


def test_a_truncated_manifest_line_does_not_corrupt_the_next_entry(tmp_path):
    outputs.OutputDirectory(tmp_path).write({"first.csv": "1"})
    with (tmp_path / outputs.OUTPUT_MANIFEST).open("a") as manifest:
        manifest.write('0123 "')
    outputs.OutputDirectory(tmp_path).write({"second.csv": "2"})
    assert all(map(outputs.OutputDirectory(tmp_path).is_managed_file, ["first.csv", "second.csv"]))
