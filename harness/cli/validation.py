"""`harness validate`."""

import json
from argparse import Namespace

from harness.api.validating import validate
from harness.pipeline.validation import ERROR, WARNING
from harness.report import text


def run_validate_command(arguments: Namespace) -> int:
    """Run `harness validate`, and return its exit status."""
    result = validate(arguments.benchmark, arguments.submission, *arguments.settings)
    error_count, warning_count = (int((result.findings["level"] == level).sum()) for level in (ERROR, WARNING))
    is_valid = result.is_valid and not (arguments.strict and warning_count)
    if arguments.format == "json":
        tables = {name: json.loads(text.to_json(table)) for name, table in vars(result).items()}
        print(json.dumps({"is_valid": is_valid, **tables}, indent=1, ensure_ascii=False))
    elif arguments.format == "csv":
        print(text.to_csv(result.findings), end="")
    else:
        for finding in result.findings.itertuples(index=False):
            print(text.replace_control_characters(": ".join(finding)))
        verdict = "valid" if is_valid else "not valid"
        print(f"The submission is {verdict}: {error_count} error(s), {warning_count} warning(s).")
    return int(not is_valid)
