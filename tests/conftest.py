import io
import os
from dataclasses import dataclass

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from harness.cli.main import run_command_line
from tests.support import data

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, suppress_health_check=HealthCheck)
settings.load_profile("quick")

NO_REFERENCE_DATA = "../shared/data is absent"


def is_skip_allowed(report):
    """A hosted runner cannot have the reference data. Every other skip is still a failure there."""
    return os.environ.get("REFERENCE_DATA") == "optional" and NO_REFERENCE_DATA in str(report.longrepr)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI") and not is_skip_allowed(report):
        report.outcome, report.longrepr = "failed", f"no test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def user_cache(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("HARNESS_CACHE", str(directory))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return directory


@pytest.fixture(scope="session")
def shared():
    if not data.SHARED.is_dir():
        pytest.skip(NO_REFERENCE_DATA)
    return data.SHARED


@pytest.fixture
def find_pool_directory(request):
    """Find a target in the embedded sample, or else among the CASP pools of the reference data."""

    def find_directory(target):
        is_embedded = target in data.SAMPLE_MONOMERS
        return (data.SAMPLE if is_embedded else request.getfixturevalue("shared") / "casp-pools") / target

    return find_directory


@pytest.fixture(scope="session")
def native():
    return data.read_sample_native("1HPV")


@pytest.fixture(scope="session")
def pool():
    return data.read_pool(data.SAMPLE / "1HPV")


@pytest.fixture
def dataset(tmp_path):
    """Three targets of the sample, as plain files that a test may change."""
    return data.unpack_sample(tmp_path / "data", ["1ADZ", "1HPV", "2SDF"])


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_cli(*arguments):
        capsys.readouterr()
        try:
            status = run_command_line([str(argument) for argument in arguments])
        except SystemExit as exit_request:
            status = exit_request.code
        return CommandResult(status, *capsys.readouterr())

    return run_cli
