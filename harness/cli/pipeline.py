"""The commands that take Hydra overrides."""

import itertools
import shlex
import textwrap
from argparse import Namespace
from functools import partial
from typing import Any

import pandas as pd

from harness.evaluation.predictors import PREDICTOR_TABLES
from harness.pipeline.hydra_jobs import has_custom_launcher
from harness.pipeline.launch import start_jobs
from harness.pipeline.plan import Plan, make_plan
from harness.pipeline.run import RunSummary, run_stages
from harness.pipeline.sweeps import write_sweep
from harness.pipeline.variants import PlannedVariant, VariantResult, run_variants
from harness.progress import log
from harness.report import text
from harness.report.captions import NESTED_ESTIMATE_NOTE, build_table_notes
from harness.report.layout import HAS_NESTED, LAYOUTS, MAIN_TABLES, format_leaderboard, get_table_layout
from harness.sources.predictions import Predictions

_MAX_MESSAGE_KINDS, _MAX_MESSAGES_PER_KIND = 12, 3


def run_pipeline_command(arguments: Namespace) -> int:
    """Run `harness run` or one of its stages, and return the exit status."""
    stage = "report" if arguments.command == "run" else arguments.command
    results = start_jobs(partial(_run_job, stage), arguments.command, arguments.overrides)
    planned = [result for result in results if isinstance(result, PlannedVariant)]
    variants = [result for result in results if isinstance(result, VariantResult)] + list(
        map(_log_variant, run_variants(planned))
    )
    if variants:
        if all(variant.summary.failure for variant in variants):
            log.error(f"harness: {variants[0].summary.failure}")
            return 1
        for name, table in write_sweep(variants).items():
            print(f"{LAYOUTS[name].title}\n\n{text.to_terminal_text(table)}")
            if table.attrs[HAS_NESTED]:
                print(f"{textwrap.fill(NESTED_ESTIMATE_NOTE, 110)}\n")
        log.info(f"the sweep's tables and plots are in {variants[0].out / 'leaderboards'}")
    return max((status for status in results if isinstance(status, int)), default=0)


def _run_job(stage: str, config: dict[str, Any], variant_number: int | None) -> int | VariantResult | PlannedVariant:
    plan = make_plan(config, will_refit=stage == "train")
    if variant_number is None:
        return _print_summary(run_stages(plan, stage), plan, stage)
    # With a local launcher, every variant's settings are checked before any is run.
    planned = PlannedVariant(variant_number, plan, stage)
    return _log_variant(planned.run_variant()) if has_custom_launcher() else planned


def _log_variant(variant: VariantResult) -> VariantResult:
    counts = "{computed} results computed, {reused} reused".format(**variant.summary.counts)
    log.info(f"variant {variant.number}: {variant.summary.failure or counts}")
    return variant


def _print_summary(summary: RunSummary, plan: Plan, stage: str) -> int:
    table_names = [
        name for name in summary.tables if (name in MAIN_TABLES or name.startswith("query_")) and not summary.failure
    ]
    # If QA methods are evaluated, the tables of the structure predictors are not printed.
    method_tables = [name for name in table_names if not name.startswith(PREDICTOR_TABLES)]
    if isinstance(plan.source, Predictions):
        method_tables = [name for name in table_names if name not in ("accuracy", "stability")]
    printed_notes: set[str] = set()
    for name in method_tables or table_names:
        table = summary.tables[name]
        formatted = format_leaderboard(name, table, summary.provenance, intervals=False)
        print(f"{get_table_layout(name).title}\n\n{text.to_terminal_text(formatted)}")
        for sentence in build_table_notes(name, table, summary.provenance):
            # A repeated note is printed once, but each table names its protocol.
            if sentence not in printed_notes or sentence.startswith("Protocol"):
                print(textwrap.fill(text.replace_control_characters(sentence), 110))
            printed_notes.add(sentence)
        print(flush=True)
    for prefix, name, rows in (("note", "notes", summary.notes), ("not used", "problems", summary.problems)):
        if _log_by_kind(prefix, rows) < len(rows) and summary.is_recorded:
            log.warning(f"all {len(rows)}: harness sql {shlex.quote(str(plan.out))} 'from {name}'")
    log.info(
        "{targets} targets, {models} models; {computed} results computed, {reused} reused".format(**summary.counts)
    )
    if summary.failure:
        earlier_tables_note = "" if summary.is_recorded else f"; the earlier tables in {plan.out} are unchanged"
        log.error(f"harness: {summary.failure}{earlier_tables_note}")
        return 1
    if table_names:
        if plan.methods and "global" not in summary.tables:
            log.warning(
                f"no leaderboard of global quality: no model has both an estimate and a true {plan.protocol.truth}"
            )
        report_note = f", and the report is {plan.out / 'report.html'}" if stage == "report" else ""
        log.info(f"leaderboards are in {plan.out / 'leaderboards'}{report_note}")
    return 0


def _log_by_kind(prefix: str, rows: pd.DataFrame) -> int:
    """Log the first few (target, item, message) rows of each kind of message, and return their count."""
    kinds = (
        rows.groupby(rows.iloc[:, 2].str.replace(r"[-\d.]*\d|: .*", "", regex=True), sort=False) if len(rows) else []
    )
    logged_count = 0
    for _, group in itertools.islice(kinds, _MAX_MESSAGE_KINDS):
        for target, item, reason in group.head(_MAX_MESSAGES_PER_KIND).itertuples(index=False):
            log.warning(f"{prefix}: {f'{target}: ' if isinstance(target, str) else ''}{item}: {reason}")
            logged_count += 1
        if len(group) > _MAX_MESSAGES_PER_KIND:
            log.warning(f"  and {len(group) - _MAX_MESSAGES_PER_KIND} more like these")
    return logged_count
