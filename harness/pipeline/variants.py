"""Execution of a sweep's variants: sequentially, or concurrently if each is fast."""

import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.pipeline.executors import Local, map_in_order
from harness.pipeline.plan import Plan
from harness.pipeline.processes import get_max_process_count
from harness.pipeline.run import RunSummary, run_stages

_MAX_FAST_VARIANT_SECONDS = 3
"""A variant that finishes within this time runs mostly Python code, on one core, and needs little memory."""
_MIN_REMAINING_SECONDS = 6


@dataclass(frozen=True)
class VariantResult:
    """The result of one variant of a sweep."""

    number: int
    out: Path  # the output directory of the sweep
    summary: RunSummary


@dataclass(frozen=True)
class PlannedVariant:
    """A variant of a sweep that is validated but has not run yet."""

    number: int
    plan: Plan
    last_stage: str

    def run_variant(self) -> VariantResult:
        """Run the variant without figures or report. All variants share one store."""
        plan = replace(self.plan, out=self.plan.out / "sweep" / str(self.number))
        stage = "evaluate" if self.last_stage == "report" else self.last_stage
        return VariantResult(self.number, self.plan.out, run_stages(plan, stage, minimal_output=True))


def run_variants(variants: Sequence[PlannedVariant]) -> Iterator[VariantResult]:
    """Run `variants`, and yield their results in order."""
    for _, group in itertools.groupby(variants, _get_group_key):
        queue = deque(group)
        while queue:
            start_time = time.monotonic()
            yield queue.popleft().run_variant()
            elapsed_seconds = time.monotonic() - start_time
            should_parallelize = (
                elapsed_seconds < _MAX_FAST_VARIANT_SECONDS and elapsed_seconds * len(queue) > _MIN_REMAINING_SECONDS
            )
            if (
                should_parallelize
                and get_max_process_count() > 1
                and all(variant.plan.executor == Local() for variant in queue)
            ):
                yield from _run_concurrently(queue)
                break


def _get_group_key(variant: PlannedVariant) -> object:
    """Return what the stages before predict depend on. Concurrent variants would each recompute those stages."""
    plan = variant.plan
    methods = [(named_method.method.all_needs, named_method.method.feature_groups) for named_method in plan.methods]
    return {name: value for name, value in plan.config.items() if name not in ("method", "evaluate")}, methods


def _run_concurrently(variants: Sequence[PlannedVariant]) -> Iterator[VariantResult]:
    serial_variants = (
        replace(variant, plan=replace(variant.plan, executor=Local(processes=False), workers=1)) for variant in variants
    )
    with Local(processes=True).start_workers() as (submit, max_pending):
        yield from map_in_order(submit, max_pending, PlannedVariant.run_variant, serial_variants)
