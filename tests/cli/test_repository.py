import subprocess

import yaml

import harness
from tests.support.data import ROOT


def test_command_and_citation_give_the_package_version(cli):
    assert cli("--version").out == f"{harness.__version__}\n"
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == harness.__version__


def test_workflow_uses_the_project_python_version():
    workflow = yaml.safe_load((ROOT / ".github/workflows/test.yml").read_text())
    version = (ROOT / ".python-version").read_text().strip()
    assert workflow["jobs"]["test"]["container"].startswith(f"python:{version}-")


def test_no_tracked_file_is_generated_or_has_a_conflict_marker():
    commands = ["ls-files", "--cached", "--ignored", "--exclude-standard"], ["grep", "-lE", "^(<{7}|>{7}) "]
    results = [subprocess.run(["git", *command], cwd=ROOT, capture_output=True, text=True) for command in commands]
    assert [result.stdout + result.stderr for result in results] == ["", ""]
