"""`harness rgn`: a Hydra job that trains the network and predicts with it."""

from argparse import Namespace
from typing import Any

import pandas as pd

from harness.parallel import set_workers
from harness.pipeline.hydra_jobs import run_hydra
from harness.pretrained.distances import require_networks
from harness.report.figures import plot_training_curve
from harness.report.text import to_csv


def run_rgn_command(arguments: Namespace) -> int:
    """Run `harness rgn`, and return its exit status."""
    require_networks()
    run_hydra(_run_job, "rgn", arguments.overrides)
    return 0


def _run_job(config: dict[str, Any], variant: int | None) -> None:
    from harness.pretrained.rgn.training import RgnJob, RgnSettings

    set_workers(config["workers"])
    RgnJob(RgnSettings(**config), _render_curve).run()


def _render_curve(curve: pd.DataFrame, is_final: bool) -> dict[str, str]:
    return {"curve.csv": to_csv(curve)} | ({"curve.svg": plot_training_curve(curve)} if is_final else {})
