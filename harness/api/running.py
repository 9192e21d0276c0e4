"""The Python interface of the pipeline."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError, check_choice, suggest_choice
from harness.pipeline.launch import start_jobs
from harness.pipeline.overrides import format_override
from harness.pipeline.plan import make_plan
from harness.pipeline.run import run_stages
from harness.pipeline.steps.results import STAGES

_DATASET_KEYWORDS = ("path", "natives", "predictions", "targets")


@dataclass(frozen=True, repr=False)
class Run(Mapping[str, pd.DataFrame]):
    """A finished run's tables by name, such as `run["global"]`. Also a path-like object for its output directory."""

    out: Path
    tables: dict[str, pd.DataFrame]
    problems: pd.DataFrame  # the inputs that could not be used
    notes: pd.DataFrame  # what was omitted, inferred or selected

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise KeyError(f"the run has no table {name}; {suggest_choice(str(name), self.tables)}")
        return self.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __fspath__(self) -> str:
        return os.fspath(self.out)

    def __repr__(self) -> str:
        return f"<run in {self.out}, with {len(self.problems)} input(s) not used; tables: {', '.join(self.tables)}>"


def run(*overrides: str, stage: str = "report", **settings: Any) -> Run:
    """Run the pipeline like `harness run`, up to `stage`. Settings are keywords, dicts, or overrides as in a shell.

    `run(dataset="folder", path="pools", methods=["consensus"], evaluate={"truth": "lddt"})`
    """
    check_choice("stage", stage, STAGES)
    if {"-m", "--multirun", "--cfg", "-c"} & set(overrides):
        raise InputError("harness.run makes one run; for a sweep, call it in a loop with one `store`")

    def run_job(config: dict[str, Any], job_number: int | None) -> Run:
        plan = make_plan(config, will_refit=stage == "train")
        summary = run_stages(plan, stage)
        if summary.failure:
            reasons = (f"; {item}: {reason}" for _, item, reason in summary.problems.head(3).itertuples(index=False))
            raise InputError(summary.failure + "".join(reasons))
        return Run(plan.out, summary.tables, summary.problems, summary.notes)

    return start_jobs(run_job, "run" if stage == "report" else stage, build_overrides(overrides, settings))[0]


def build_overrides(overrides: Sequence[str], settings: Mapping[str, Any]) -> list[str]:
    """Return `overrides`, followed by an override for each of the keyword arguments `settings`."""
    full_settings = {
        f"dataset.{key}" if key in _DATASET_KEYWORDS else key.replace("__", "."): value
        for key, value in settings.items()
    }
    return [*overrides, *_iterate_overrides(full_settings)]


def _iterate_overrides(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and prefix + key not in (
            "dataset.path",
            "dataset.bfactor",
            "dataset.predictions",
        ):
            yield from _iterate_overrides(value, f"{prefix}{key}.")
        else:
            yield format_override("dataset" if prefix + key == "dataset.name" else prefix + key, value)
