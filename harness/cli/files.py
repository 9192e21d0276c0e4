"""The commands that take plain paths. Each imports its modules lazily, since start-up dominates a small job."""

import os
import sys
import textwrap
from argparse import Namespace
from pathlib import Path
from typing import Any

from harness.api.columns import NOTES_COLUMN
from harness.errors import InputError
from harness.progress import log
from harness.report.text import FORMATS, Table, replace_control_characters


def _print_table(table: Table, output_format: str) -> None:
    sys.stdout.write(FORMATS[output_format](table))
    sys.stdout.flush()


def _report_status(models: Table, log_failures: bool) -> int:
    """Log the notes, and return 1 if a model was not scored. Set `log_failures` if no status column is printed."""
    failures = [
        (name, status) for name, status in zip(models["model"], models["status"], strict=True) if status != "ok"
    ]
    if log_failures:
        for name, status in failures:
            log.warning(f"{name}: {status}")
    models_by_note: dict[str, list[str]] = {}
    for model, notes in zip(models["model"], models.get(NOTES_COLUMN, ()), strict=False):
        for note in filter(None, notes.split("; ")):
            models_by_note.setdefault(note, []).append(model)
    for note, names in models_by_note.items():
        prefix = f"{names[0]} and {len(names) - 1} more: " if len(names) > 3 else f"{', '.join(names)}: "
        log.warning(f"note: {'' if note.startswith('native: ') else prefix}{note}")
    return int(len(failures) > 0)


def _print_models(table: Table, output_format: str) -> None:
    """Print `table`, in the terminal format without its long text columns, which go to standard error anyway."""
    _print_table(
        {
            name: values
            for name, values in table.items()
            if output_format != "table" or name not in ("basis", NOTES_COLUMN)
        },
        output_format,
    )


def run_compare_command(arguments: Namespace) -> int:
    """Run `harness compare`, and return its exit status."""
    from harness.api.comparing import Scorer, compute_pairwise_scores
    from harness.api.comparison_tables import select_level
    from harness.parallel import set_workers

    set_workers(arguments.workers)
    native, *models = arguments.paths
    level = select_level(
        residue=arguments.per_residue,
        chain=arguments.per_chain,
        interface=arguments.per_interface,
        ligand=arguments.per_ligand,
    )
    if arguments.all_pairs:
        if level != "model":
            raise InputError(f"--all-pairs has no --per-{level} form")
        if arguments.chains or arguments.partners or arguments.assembly or arguments.metrics != "default":
            raise InputError("--chains, --partners, --assembly and --metrics need a native, and --all-pairs has none")
        comparison = compute_pairwise_scores(arguments.paths, arguments.sequence, arguments.match, arguments.identity)
    elif models:
        options = ("metrics", "sequence", "chains", "partners", "assembly", "match", "identity", "drmsd_atoms")
        comparison = Scorer(native, **{name: getattr(arguments, name) for name in options}).tabulate_scores(
            models, level
        )
    else:
        raise InputError("give a native and at least one model, or --all-pairs")
    _print_models(comparison.rows, arguments.format)
    if level == "interface" and not len(comparison.rows["model"]) and not comparison.has_assembly:
        log.warning("note: only one chain was scored, so there is no interface")
    if level == "ligand" and not len(comparison.rows["model"]):
        log.warning("note: the scored chains of the native have no ligand")
    return _report_status(comparison.models, comparison.rows is not comparison.models)


def run_assess_command(arguments: Namespace) -> int:
    """Run `harness assess`, and return its exit status."""
    from harness.api.assessing import (
        AssessOptions,
        assess_models,
        format_verdicts,
        list_input_files,
        render_report,
        tabulate_assessments,
    )
    from harness.api.comparison_tables import select_level
    from harness.io.files import write_file
    from harness.io.outputs import OutputDirectory, validate_output_path
    from harness.parallel import set_workers

    set_workers(arguments.workers)
    path_options = ("sequence", "distances", "msa", "references")
    options = (*path_options, "method", "predict_distances", "profiles", "bfactor", "match", "identity", "partners")
    level = select_level(residue=arguments.per_residue, interface=arguments.per_interface, target=arguments.per_target)
    inputs = {name: getattr(arguments, name) for name in options}
    settings, output_directory = dict(map(_parse_setting, arguments.set)), arguments.write_structures
    input_paths = [*arguments.models, *filter(None, (getattr(arguments, name) for name in path_options))]
    input_files = (
        list_input_files([path for path in input_paths if os.path.lexists(path)])
        if output_directory or arguments.report
        else []
    )
    report = arguments.report and validate_output_path(Path(arguments.report), input_files)
    assessments = assess_models(
        arguments.models, AssessOptions(settings=settings, **inputs), keep_atoms=bool(output_directory)
    )
    models = tabulate_assessments(assessments, "model")
    if arguments.format == "casp":
        for assessment in assessments:
            sys.stdout.write(assessment.to_submission(assessment.target or arguments.target, arguments.author))
    else:
        _print_models(models if level == "model" else tabulate_assessments(assessments, level), arguments.format)
    if output_directory:
        files = {
            name: text
            for assessment in assessments
            for name, text in assessment.iterate_structure_files(f".{arguments.structure_format}")
        }
        OutputDirectory(Path(output_directory), input_files, is_user_directory=True).write(files)
    status = _report_status(models, level != "model" or arguments.format == "casp")
    lines = [
        line
        for paragraph in format_verdicts(assessments).split("\n\n")
        for line in (
            "",
            *textwrap.wrap(replace_control_characters(paragraph), 110, break_on_hyphens=False, break_long_words=False),
        )
    ]
    # With a machine-readable format, the verdict goes to standard error.
    if level != "target":
        print("\n".join(lines), file=sys.stdout if arguments.format == "table" else sys.stderr)
    if report:
        write_file(report, render_report(assessments, arguments.bfactor))
        log.info(f"the report is {report}")
    return status


def _parse_setting(text: str) -> tuple[str, Any]:
    import yaml

    key, separator, value = text.partition("=")
    if not separator:
        raise InputError(f"--set takes KEY=VALUE, got {text!r}")
    try:
        return key, yaml.safe_load(value)
    except yaml.YAMLError:
        return key, value


def run_sql_command(arguments: Namespace) -> int:
    """Run `harness sql`, and return its exit status."""
    from harness.api.querying import sql

    _print_table(sql(arguments.out, arguments.query), arguments.format)
    return 0
