"""`executor=slurm`, with mock Slurm commands that run each job's script on this machine."""

import os
import re
import socket
import ssl
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from harness.pipeline import slurm, tls
from tests.pipeline.datasets import read_leaderboards
from tests.support.data import HARNESS

pytest.importorskip("dask_jobqueue")

ARGUMENTS = ("evaluate", "dataset=folder", "dataset.path=data")
SLURM_SETTINGS = ("executor=slurm", "executor.jobs=1", "executor.slurm.cores=2", "+executor.slurm.interface=lo")
START_JOB = 'cp "$1" job.sh; setsid bash job.sh >job.log 2>&1 </dev/null & echo $! | tee -a ids | tee queue'


@pytest.fixture
def install_commands(cli, dataset, tmp_path, monkeypatch):
    """Return a function that puts mock commands on PATH, given as shell scripts by name."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_MIN_POLL_SECONDS", 0.05)

    def write_scripts(**scripts):
        for name, text in ({"squeue": "cat queue", "scancel": "true"} | scripts).items():
            (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
            (tmp_path / name).chmod(0o755)

    return write_scripts


def test_a_job_that_ends_is_replaced_and_the_tables_equal_the_local_ones(cli, install_commands):
    """The first job leaves the queue without a worker, and the first `squeue` times out."""
    install_commands(
        sbatch=f"if [ -e ids ]; then {START_JOB}; else echo 1 | tee ids; touch queue; fi",
        squeue="[ -e polled ] || { touch polled; exit 1; }; cat queue",
        # Only a job in the queue has a process group. Job 1 has none, and `kill -1` would signal every process.
        scancel='grep -qx "$1" queue && kill -- "-$1" && rm queue',
    )
    no_dashboard = "+executor.slurm.worker_extra_args=[--no-dashboard]"
    command = [HARNESS, *ARGUMENTS, *SLURM_SETTINGS, no_dashboard, "out=other"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "cannot list Slurm's jobs" in result.stderr
    assert "Slurm job 1 ended" in result.stderr
    assert len(Path("ids").read_text().split()) == 2
    assert not Path("queue").exists()
    script = Path("job.sh").read_text()
    assert re.search(r"#SBATCH --cpus-per-task=2.*tls://127\.0\.0\.1", script, re.DOTALL)
    assert Path(re.search(r"--tls-key (\S+)", script)[1]).is_relative_to(os.environ["HARNESS_CACHE"])
    assert cli(*ARGUMENTS).status == 0
    assert read_leaderboards("other") == read_leaderboards() != {}


def test_jobs_that_keep_failing_stop_the_run(cli, install_commands):
    install_commands(sbatch="echo >> ids; wc -l < ids", squeue="true")
    result = cli(*ARGUMENTS, *SLURM_SETTINGS)
    assert result.status == 2
    assert "Slurm jobs 1, 2, 3 ended before the next task was complete" in result.err


def test_a_rejected_job_stops_the_run_and_cancels_the_earlier_ones(cli, install_commands):
    install_commands(
        sbatch="[ -e queue ] && { echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; }; echo 7 | tee queue",
        scancel='echo "$1" > cancelled',
    )
    result = cli(*ARGUMENTS, *SLURM_SETTINGS, "executor.jobs=2")
    assert result.status == 2
    assert "a job was rejected: sbatch: error: QOSMaxSubmitJobPerUserLimit" in result.err
    assert Path("cancelled").read_text() == "7\n"


@pytest.mark.parametrize(
    ("setting", "message"),
    [("+executor.slurm.partition=cpu", "keyword argument 'partition'"), ("executor.jobs=0", "jobs must be >= 1")],
)
def test_an_invalid_setting_is_named(cli, install_commands, setting, message):
    install_commands(sbatch="exit 1")
    result = cli(*ARGUMENTS, *SLURM_SETTINGS, setting)
    assert (result.status, message in result.err) == (2, True)


def test_a_machine_without_slurm_is_reported(cli, dataset, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = cli(*ARGUMENTS, *SLURM_SETTINGS)
    assert (result.status, "needs sbatch on PATH" in result.err) == (2, True)


def test_scheduler_options_do_not_enable_the_dashboard(install_commands):
    install_commands(sbatch="exit 1")
    settings = {"cores": 1, "memory": "1GB", "scheduler_options": {"host": "127.0.0.1"}}
    with slurm.start_scheduler(settings, {"dashboard": False, "dashboard_address": "127.0.0.1:0"}) as cluster:
        assert (cluster.scheduler.ip, cluster.scheduler.http_server.address) == ("127.0.0.1", "127.0.0.1")


def test_worker_arguments_of_dasks_configuration_reach_the_job(install_commands):
    import dask.config

    install_commands(sbatch="exit 1")
    settings, options = {"cores": 1, "memory": "1GB", "interface": "lo"}, {"dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"jobqueue.slurm.worker-extra-args": ["--lifetime", "1h"]}),
        slurm.start_scheduler(settings, options) as cluster,
    ):
        assert "--preload harness.pipeline.tls --lifetime 1h" in cluster.job_script()


@pytest.mark.parametrize("operation", ["recv", "send"])
def test_a_broken_tls_connection_does_not_affect_another(operation):
    from distributed import Security

    tls.dask_setup()
    security = Security.temporary()
    server_context = security.get_listen_args("scheduler")["ssl_context"]
    client_context = security.get_connection_args("client")["ssl_context"]

    def connect_pair():
        client = executor.submit(client_context.wrap_socket, socket.create_connection(listener.getsockname()))
        return server_context.wrap_socket(listener.accept()[0], server_side=True), client.result()

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as executor:
        (healthy, healthy_peer), (broken, broken_peer) = connect_pair(), connect_pair()
    with healthy, healthy_peer, broken:
        # A linger time of 0 resets the connection, as when a job is killed.
        broken_peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        broken_peer.close()
        for _ in range(3):
            with suppress(OSError):
                broken.recv(1) if operation == "recv" else broken.send(b"x")
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv(1)
