"""Every dependency of a result is in its cache key."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.io.files import write_file
from harness.store import code
from tests.support.data import HARNESS, SAMPLE

SINGLE_TARGET_SETTINGS = ("dataset=folder", "dataset.path=data/2SDF")
METHOD = """
import numpy as np
from harness.methods.base import Method
from harness.protein.pool import Estimates

class Mine(Method):
    needs = frozenset()
    def __init__(self, table):
        self.table = table
    def predict(self, pool):
        import os
        from mine.inner import VALUE
        return Estimates(np.full(len(pool.names), VALUE + float(open(os.path.expanduser(self.table)).read())))
"""
PREDICTOR = """
import numpy as np
from harness.pretrained.distances import Distances
from harness.protein.distogram import Distogram

class Mine(Distances):
    def __init__(self, step, **kwargs):
        super().__init__(**kwargs)
        self._step = step
    def predict(self, sequence, msa):
        indices = np.arange(len(sequence))
        return Distogram.from_distances(self._step * np.abs(indices - indices[:, None]))
"""


def run_harness(*arguments):
    environment = os.environ | {"HOME": str(Path.cwd()), "PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run([HARNESS, *arguments], check=True, capture_output=True, env=environment)


def test_an_edit_to_an_imported_module_or_a_named_file(cli, dataset):
    write_file(Path("plugin.py"), METHOD)
    scores = []
    for value, offset in ((0.1, 0), (0.2, 0), (0.2, 0.5)):
        write_file(Path("mine/inner.py"), f"VALUE = {value}")
        write_file(Path("offset.txt"), str(offset))
        run_harness(
            "predict",
            *SINGLE_TARGET_SETTINGS,
            "+method.mine={_target_:plugin.Mine,table:'~/offset.txt'}",
            "methods=[mine]",
        )
        scores.append(harness.sql("out", "from predictions")["score"][0])
    assert scores == pytest.approx([0.1, 0.2, 0.7])


def test_a_changed_setting_of_a_distance_predictor_in_a_new_directory(cli, dataset, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write_file(Path("custom_distances.py"), PREDICTOR)
    settings = ["distances._target_=custom_distances.Mine", "distances.replace_given=true", "distances.fold=false"]
    for step in (3, 4):
        assert (
            cli("distances", *SINGLE_TARGET_SETTINGS, *settings, f"+distances.step={step}", f"out=out{step}").status
            == 0
        )
    first, second = (np.load(f"out{step}/predicted/2SDF/distances.npz")["dist"] for step in (3, 4))
    assert not np.array_equal(first, second)


def test_a_commands_failure_is_retried_and_its_success_is_cached(cli, dataset, tmp_path):
    script = f"import os, sys; os.path.exists({str(tmp_path / 'licence')!r}) or sys.exit('no licence'); print(0.5)"
    settings = {"_target_": "harness.methods.command.Command", "score": "(0.5)"}
    write_file(
        Path("mine/method/m.yaml"), json.dumps(settings | {"command": [sys.executable, "-c", script, "{model}"]})
    )
    arguments = ["predict", *SINGLE_TARGET_SETTINGS, "--config-dir", "mine", "+method@method.m=m", "methods=[m]"]
    assert "no licence" in cli(*arguments).err
    Path("licence").touch()
    cli(*arguments)
    assert harness.sql("out", "from predictions")["score"].tolist() == [0.5] * 8
    assert " 0 results computed" in cli(*arguments).err


PARTLY_FAILING_SCRIPT = """
import pathlib, sys, zlib
root, checksum = pathlib.Path(sys.argv[1]), zlib.crc32(pathlib.Path(sys.argv[2]).read_bytes())
with (root / "calls").open("a") as calls:
    print(checksum, file=calls)
if checksum % 2 and not (root / "fixed").exists():
    sys.exit("an odd model")
print("score", checksum % 100 / 100, "residue 3", checksum % 7)
"""


def test_a_command_is_run_again_only_on_the_models_that_it_failed_on(cli, dataset, tmp_path):
    settings = {"_target_": "harness.methods.command.Command", "score": r"score (\S+)", "residue": r"residue (3) (\d)"}
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.argv.insert(1, {str(tmp_path)!r})\n{PARTLY_FAILING_SCRIPT}",
        "{model}",
    ]
    Path("m.yaml").write_text(json.dumps(settings | {"command": command}))

    def run_evaluation(out="out"):
        Path("calls").write_text("")
        stderr = cli("evaluate", *SINGLE_TARGET_SETTINGS, "methods=[m.yaml]", f"out={out}").err
        tables = [harness.sql(out, f"from {name}").to_csv() for name in ("predictions", "residue_predictions")]
        return sorted(map(int, Path("calls").read_text().split())), tables, stderr

    all_checksums, first_tables, _ = run_evaluation()
    odd_checksums = [checksum for checksum in all_checksums if checksum % 2]
    assert 0 < len(odd_checksums) < len(all_checksums) == 8
    calls, second_tables, stderr = run_evaluation()
    assert (calls, second_tables) == (odd_checksums, first_tables)
    assert "an odd model" in stderr
    assert " 1 results computed" in stderr
    Path("fixed").touch()
    assert run_evaluation()[:2] == (odd_checksums, run_evaluation("fresh")[1])
    assert run_evaluation()[0] == []


def test_built_in_keys_follow_the_imports(monkeypatch):
    module_names = []
    summarize_module = code._summarize_module
    monkeypatch.setattr(
        code,
        "_summarize_module",
        lambda name, *args, **kwargs: module_names.append(name) or summarize_module(name, *args, **kwargs),
    )
    code._compute_internal_version.__wrapped__(("harness.pipeline.steps.label",))
    assert {"harness.geometry.simd", "harness.protein.alignment", "harness.io.residue_names"} <= set(module_names)
    assert not any(name.startswith(("harness.report", "harness.evaluation", "harness.cli")) for name in module_names)


@pytest.mark.parametrize(
    ("method", "setting", "value"),
    [
        ("qdistance_plus", "temperature", 1),
        ("qdistance_plus", "ranking", 0),
        ("qdistance", "features.A.pairs", "all"),
    ],
)
def test_weights_refuse_settings_that_they_were_not_fitted_with(cli, method, setting, value):
    with pytest.raises(harness.InputError, match=f"fitted with {setting}="):
        harness.assess(SAMPLE / "2SDF/models.tar.xz", method=method, settings={setting: value})
    assert "fitted with" in cli("run", f"methods=[{method}]", f"++method.{method}.{setting}={value}").err


def test_a_failure_of_faspr_is_reported(cli, dataset, monkeypatch):
    pyfaspr = pytest.importorskip("pyfaspr")

    def raise_error(text):
        raise RuntimeError("out of rotamers")

    monkeypatch.setattr(pyfaspr, "run_FASPR", raise_error)
    settings = ["method.qdistance.features.B.side_chains=faspr", "method.qdistance.weights=cross_validate"]
    assert (
        "FASPR failed (out of rotamers)"
        in cli("features", *SINGLE_TARGET_SETTINGS, "methods=[qdistance]", *settings).err
    )
