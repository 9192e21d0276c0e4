"""`harness freeze` and `harness verify`."""

from argparse import Namespace

from harness.api import freezing
from harness.io.files import require_existing_path
from harness.io.frozen import ChecksumMismatchError, read_manifest
from harness.progress import log
from harness.report.text import to_terminal_text


def run_freeze_command(arguments: Namespace) -> int:
    """Run `harness freeze`, and return its exit status."""
    print(freezing.freeze(arguments.out, arguments.output, blind=arguments.blind))
    log.info(f"wrote {arguments.output}; publish the hash above beside its tables")
    return 0


def run_verify_command(arguments: Namespace) -> int:
    """Run `harness verify`, and return its exit status."""
    try:
        tables = freezing.verify(arguments.file)
    except ChecksumMismatchError as error:
        print(f"The tables do not match: {error}")
        return 1
    manifest = read_manifest(require_existing_path(arguments.file))
    print(f"Benchmark {manifest.checksum}")
    if tables.empty:
        print(f"The file is intact. It {'is blind, so it has' if manifest.is_blind else 'has'} no tables to recompute.")
        return 0
    print(to_terminal_text(tables.assign(matches=tables["matches"].map({True: "yes", False: "no"}))), end="")
    print("The tables match." if tables["matches"].all() else "The tables do not match.")
    return int(not tables["matches"].all())
