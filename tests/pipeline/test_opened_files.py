"""A cached result depends on the files that its method opens, and on the versions of libraries."""

import json
import os
import shutil
import sys
import uuid
from pathlib import Path

import pytest

import harness
from harness import limits
from harness.errors import InputError
from harness.io.files import write_file
from harness.io.opened_files import record_opened_files
from harness.resources import PACKAGE_DIRECTORY
from harness.store import code
from harness.store.keys import compute_settings_key
from tests.support.data import unpack_sample

# The path is computed, so no scan of the source can find it.
PRELUDE = """
import functools, multiprocessing, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
import numpy as np
from harness.methods.features.base import FeatureGroup
from harness.methods.base import Learner, Method
from harness.protein.pool import Estimates

PATH = Path(__file__).parent / "sthgiew"[::-1] / "txt.w"[::-1]

def read_value():
    return float(PATH.read_text())

def get_estimates(pool, value):
    return Estimates(np.full(len(pool.names), float(value)))
"""
METHOD = """
{top_level}
class Mine(Method):
    needs = frozenset()
    def __init__(self):
        {constructor}
    def predict(self, pool):
        return get_estimates(pool, {value})
"""
LEARNER = """
class Mine(Learner):
    needs = frozenset()
    def digest(self, example):
        return 0
    def fit(self, digests):
        return dict(value=read_value())
    def predict_with(self, pool, weights):
        return get_estimates(pool, weights["value"])
"""
FEATURE_GROUP = """
@dataclass
class Group(FeatureGroup):
    needs = frozenset()
    def compute(self, pool):
        return dict(x=np.full(len(pool.names), read_value()))

class Mine(Method):
    needs = frozenset()
    features = dict(group=Group())
    def predict(self, pool):
        return Estimates(pool.features["x"])
"""
PROCESS_POOL_READER = """
def read_in_pool(start_method):
    with multiprocessing.get_context(start_method).Pool(1) as workers:
        return workers.apply(Path.read_text, [PATH])
"""


def format_method(value, top_level="", constructor="pass"):
    return METHOD.format(value=value, top_level=top_level, constructor=constructor)


@pytest.fixture
def module_name(cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write_file(Path("tables/labels.csv"), "target,model,gdt_ts\nT1,a,0.5\nT2,a,0.5\nT3,a,0.5\n")
    write_file(Path("tables/features.csv"), "target,model,x\nT1,a,1\nT2,a,2\nT3,a,3\n")
    return f"method_{uuid.uuid4().hex}"


def predict(cli, module_name, *settings):
    """Run as a new process would, with the method's module not imported yet. Returns scores and the computed count."""
    sys.modules.pop(module_name, None)
    method = [f"+method.mine._target_={module_name}.Mine", "methods=[mine]"]
    result = cli("predict", *method, *(settings or ["dataset=tables", "dataset.path=tables"]))
    assert result.status == 0, result.err
    scores = harness.sql("out", "select distinct target, score from predictions order by all")["score"].tolist()
    return scores, int(result.err.partition(" results computed")[0].split()[-1])


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(format_method("read_value()"), id="predict"),
        pytest.param(format_method("VALUE", top_level="VALUE = read_value()"), id="import"),
        pytest.param(format_method("self.value", constructor="self.value = read_value()"), id="constructor"),
        pytest.param(format_method("ThreadPoolExecutor().submit(np.loadtxt, PATH).result()"), id="thread"),
        pytest.param(format_method("subprocess.check_output(['cat', PATH])"), id="subprocess"),
        pytest.param(format_method("read_in_pool('spawn')", top_level=PROCESS_POOL_READER), id="process pool"),
        pytest.param(LEARNER, id="fit"),
    ],
)
def test_an_edit_to_an_opened_file_recomputes_the_result(cli, module_name, source):
    write_file(Path(f"{module_name}.py"), PRELUDE + source)
    python_path = os.environ.get("PYTHONPATH")
    for value in (0.25, 0.75):
        write_file(Path("weights/w.txt"), str(value))
        assert predict(cli, module_name)[0] == [value] * 3
    assert predict(cli, module_name) == ([0.75] * 3, 0)
    assert os.environ.get("PYTHONPATH") == python_path


@pytest.mark.parametrize(
    ("source", "processes"),
    [
        pytest.param(format_method("load()", top_level="load = functools.cache(read_value)"), False, id="read once"),
        pytest.param(format_method("read_value()"), True, id="worker processes"),
        pytest.param(FEATURE_GROUP, False, id="feature group"),
    ],
)
def test_every_target_depends_on_a_shared_file(cli, module_name, source, processes):
    write_file(Path(f"{module_name}.py"), PRELUDE + source)
    unpack_sample(Path("data"), ["1ADZ", "2SDF"])
    for native in Path("data").glob("*/native.pdb"):
        native.unlink()
    settings = "dataset=folder", "dataset.path=data", f"executor.processes={processes}", "workers=1"
    for value in (0.25, 0.75):
        write_file(Path("weights/w.txt"), str(value))
        assert predict(cli, module_name, *settings)[0] == [value] * 2


def test_a_copy_of_a_project_depends_on_the_copied_files(cli, module_name, monkeypatch, tmp_path_factory):
    write_file(Path(f"{module_name}.py"), PRELUDE + format_method("read_value()"))
    write_file(Path("weights/w.txt"), "0.25")
    predict(cli, module_name)
    monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path_factory.mktemp("copy") / "project"))
    monkeypatch.syspath_prepend(Path.cwd())
    write_file(Path("weights/w.txt"), "0.75")
    assert predict(cli, module_name)[0] == [0.75] * 3


def test_inputs_are_shared_files_listings_and_per_target_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("shared", "scores/T1.csv", "scores/T2.csv", "models/first"):
        write_file(Path(name), "1")
    packages = frozenset({tmp_path.name})
    with record_opened_files(packages, "T1"):
        Path("shared").read_text()
        Path("scores/T1.csv").read_text()
    with record_opened_files(packages, "T2") as recording:
        Path("scores/T2.csv").read_text()
        Path("scratch").write_text("1")
        Path("scratch").read_text()
        list(Path("models").glob("*"))
        with pytest.raises(FileNotFoundError):
            Path("optional").read_text()
    assert set(recording.inputs) == {str(tmp_path / name) for name in ("shared", "scores/T2.csv", "models", "optional")}


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        (f"#!{sys.executable}\nprint(open('txt.w/sthgiew'[::-1]).read())\nopen('calls', 'a').write('x')", {}),
        ('#!/bin/sh\nLOG=calls\necho >> $LOG\ncat "$(dirname "$0")/weights/w.txt"', {}),
        ("#!/bin/sh\ncat weig*/*", {"inputs": ["weights"]}),
    ],
    ids=["python", "shell", "declared"],
)
def test_an_edit_to_a_file_that_a_command_reads_recomputes_the_result(cli, script, settings):
    unpack_sample(Path("data"), ["2SDF"])
    for path in [Path("data/2SDF/native.pdb"), *sorted(Path("data/2SDF/models").iterdir())[1:]]:
        path.unlink()
    write_file(Path("rate"), script)
    Path("rate").chmod(0o755)
    method = {"_target_": "harness.methods.command.Command", "command": ["./rate", "{model}"], "score": r"(0\.\d+)"}
    write_file(Path("rate.yaml"), json.dumps(method | settings))
    arguments = "predict", "dataset=folder", "dataset.path=data", "methods=[rate.yaml]"
    for value in (0.25, 0.125):
        write_file(Path("weights/w.txt"), str(value))
        cli(*arguments)
        assert harness.sql("out", "from predictions")["score"].tolist() == [value]
    assert " 0 results computed" in cli(*arguments).err


def test_a_file_that_the_source_names_in_parts_is_in_the_key(tmp_path):
    """Compiled code may open it, which no audit hook sees."""
    write_file(tmp_path / "script.py", "path = Path(__file__).parent / 'weights' / 'w.h5'")
    before = code.compute_script_version(tmp_path / "script.py")
    write_file(tmp_path / "weights/w.h5", "1")
    assert code.compute_script_version(tmp_path / "script.py") != before


@pytest.mark.parametrize(
    ("library", "is_relevant"), [("numpy", True), ("gemmi", True), ("biopython", True), ("rich", False)]
)
def test_a_library_upgrade_changes_the_keys_of_built_in_steps(monkeypatch, library, is_relevant):
    modules, get_version = ("harness.pipeline.steps.train",), code._get_distribution_version
    before = code._compute_internal_version.__wrapped__(modules)
    monkeypatch.setattr(code, "_get_distribution_version", lambda name: "99" if name == library else get_version(name))
    assert (code._compute_internal_version.__wrapped__(modules) != before) == is_relevant


def test_the_code_of_a_nested_target_is_in_the_key(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    keys = set()
    for slope in (1, 2):
        write_file(tmp_path / "nested_estimator.py", f"SLOPE = {slope}")
        keys.add(compute_settings_key({"estimator": {"_target_": "nested_estimator.Estimator"}}))
    assert len(keys) == 2


def test_only_the_syntax_tree_of_built_in_source_is_in_a_key(tmp_path):
    def summarize_source(source):
        return code._summarize_syntax_tree(tmp_path / "errors.py", source.encode(), "harness")

    source = (PACKAGE_DIRECTORY / "errors.py").read_text("utf-8")
    commented_source = "# import harness.report, 'potentials'\n\n" + source.replace('"""', '"""More. ', 1)
    assert summarize_source(source) == summarize_source(source) == summarize_source(commented_source)
    assert summarize_source(source.replace("did you mean", "# did you mean")) != summarize_source(source)


def test_the_cache_of_syntax_trees_is_not_taken_for_shipped_data(tmp_path):
    write_file(tmp_path / "sql/query.sql", "select 1")
    code._summarize_syntax_tree(tmp_path / "module.py", b"", "harness")
    assert (tmp_path / "__pycache__").is_dir()
    assert [name for name, path in code._find_package_data(tmp_path).items() if path.parent == tmp_path] == ["sql"]


def test_key_covers_every_file_of_a_directory_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DIRECTORY_FILES", limits.Limit(3, limits.DIRECTORY_FILES.unit))
    for name in ("a", "b", "c"):
        write_file(tmp_path / name / "weights", "1")
    key = compute_settings_key({"folder": str(tmp_path)})
    write_file(tmp_path / "c/weights", "22")
    assert compute_settings_key({"folder": str(tmp_path)}) != key
    write_file(tmp_path / "d/weights", "1")
    with pytest.raises(InputError, match="over the limit of 3 files in a directory"):
        compute_settings_key({"folder": str(tmp_path)})
