"""When the local executor switches from threads to processes."""

import os
import time
from unittest import mock

import psutil
import pytest

from harness.errors import InputError
from harness.parallel import set_workers
from harness.pipeline import executors
from harness.pipeline.executors import Local, map_in_order
from harness.pipeline.launch import start_jobs
from harness.pipeline.plan import make_plan


@pytest.fixture(autouse=True)
def two_workers():
    set_workers(2)
    yield
    set_workers(None)


def test_a_long_queue_moves_to_processes_in_order_and_a_killed_worker_is_an_error(monkeypatch):
    monkeypatch.setattr(executors, "_MIN_BUSY_SECONDS", 0)
    parent_pid, worker_pids = os.getpid(), []

    def get_worker_pid(number):
        time.sleep(0.02)
        return number, os.getpid()

    with Local().start_workers() as (submit, max_pending):
        for number, pid in map_in_order(submit, max_pending, get_worker_pid, range(5000)):
            assert number == len(worker_pids)
            worker_pids.append(pid)
            if pid != parent_pid:
                break
        assert worker_pids[0] == parent_pid
        assert worker_pids[-1] != parent_pid
        with pytest.raises(InputError, match="a worker process was killed"):
            submit(lambda _: os._exit(1), None).result()
    assert not psutil.pid_exists(worker_pids[-1])


def test_a_few_targets_stay_in_threads(monkeypatch):
    monkeypatch.setattr(executors, "_MIN_BUSY_SECONDS", 0)
    monkeypatch.setattr(executors, "ProcessPool", None)
    with Local().start_workers() as (submit, max_pending):
        for step in (lambda number: number + 1, lambda number: 1 + number):
            assert list(map_in_order(submit, max_pending, step, range(7))) == list(range(1, 8))


def test_threads_are_the_fallback_if_no_process_can_be_started(monkeypatch):
    monkeypatch.setattr(executors, "_MIN_BUSY_SECONDS", 0)
    monkeypatch.setattr(executors, "ProcessPool", mock.Mock(side_effect=OSError("no semaphores")))
    with Local().start_workers() as (submit, max_pending):
        assert list(map_in_order(submit, max_pending, lambda number: time.sleep(0.01) or number, range(30))) == list(
            range(30)
        )
    assert executors.ProcessPool.call_count == 1


@pytest.mark.parametrize(
    ("settings", "processes"),
    [
        ([], "auto"),
        (["methods=[qdistance_plus,regressor]"], "auto"),
        (["methods=[voromqa]"], False),
        (["methods=[mine.yaml]"], False),
        (["methods=[mine.yaml]", "executor.processes=true"], True),
    ],
)
def test_custom_classes_and_external_programs_use_processes_only_on_request(tmp_path, monkeypatch, settings, processes):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("_target_: heavy_method.Heavy")
    (tmp_path / "heavy_method.py").write_text(
        "from harness.methods.consensus import Consensus\nclass Heavy(Consensus): pass"
    )
    (plan,) = start_jobs(lambda config, _: make_plan(config), "run", settings)
    assert plan.executor.processes == processes
