"""Calls from a user's program that uses worker processes or Hydra itself."""

import multiprocessing

import hydra
import pandas as pd
import pytest
from hydra.core.hydra_config import HydraConfig

import harness
from harness.pipeline.processes import ProcessPool, get_max_process_count
from tests.support.data import SAMPLE


@pytest.fixture(scope="module")
def worker_pool():
    """Uses the default start method, which since Python 3.14 pickles everything that a worker receives."""
    with multiprocessing.Pool(1) as worker_pool:
        yield worker_pool


@pytest.mark.parametrize("target", ["1ADZ", "1HPV-dimer"])
def test_used_scorer_gives_the_same_table_in_a_worker(worker_pool, target):
    scorer, models = harness.Scorer(SAMPLE / target / "native.pdb.xz"), SAMPLE / target / "models.tar.xz"
    expected = scorer.compare(models)
    pd.testing.assert_frame_equal(worker_pool.apply(scorer.compare, (models,)), expected)


def test_run_in_a_pool_worker_starts_no_processes(worker_pool):
    assert worker_pool.apply(get_max_process_count) == 1
    with pytest.raises(harness.InputError, match=r"executor\.processes=true"):
        worker_pool.apply(ProcessPool)


def test_run_restores_the_hydra_state_of_its_caller(tmp_path, monkeypatch):
    (tmp_path / "training.yaml").write_text("learning_rate: 0.5\n")
    monkeypatch.setattr(HydraConfig.instance(), "cfg", None)
    with hydra.initialize_config_dir(str(tmp_path), job_name="training", version_base="1.2"):
        HydraConfig.instance().set_config(hydra.compose("training", return_hydra_config=True))
        harness.run(stage="ingest", targets=["1ADZ"], out=tmp_path / "out")
        assert HydraConfig.get().job.name == "training"
        config = hydra.compose("training", return_hydra_config=True)
        assert (config.learning_rate, config.hydra.runtime.version_base) == (0.5, "1.2")
