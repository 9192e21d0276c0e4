"""The command `datasets`."""

import sys
from argparse import Namespace

import numpy as np

from harness.api.datasets import tabulate_benchmarks
from harness.report.text import FORMATS


def run_datasets_command(arguments: Namespace) -> int:
    """Run `harness datasets`, and return its exit status."""
    table = tabulate_benchmarks()
    if arguments.format == "table":
        table["size"] = np.array([None if size is None else f"{size:,.0f} MB" for size in table["size"]], object)
    sys.stdout.write(FORMATS[arguments.format](table))
    return 0
