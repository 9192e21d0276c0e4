"""The sheets of an Excel workbook, as text."""

import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from harness import limits
from harness.errors import InputError
from harness.io.files import translate_read_errors


def is_workbook(path: Path) -> bool:
    """Check whether `path` has the suffix of an Excel workbook."""
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_sheets(path: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each sheet's name and cells, with no header row. A formula gives its saved value."""
    with translate_read_errors(), zipfile.ZipFile(path) as archive:
        limits.FILE_BYTES.check_value(sum(entry.file_size for entry in archive.infolist()))
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
    except Exception as error:  # openpyxl propagates any exception of its XML parser.
        raise InputError(f"not an Excel workbook, or damaged ({error})") from None
    yield from sheets.items()
