"""The date on which the wwPDB first released an entry."""

import re
from datetime import date

from harness.errors import InputError
from harness.io import mmcif
from harness.io.files import File, read_bytes

_DATE_TAGS = ("_pdbx_audit_revision_history.revision_date", "_database_PDB_rev.date")
_FIRST_REVISION = re.compile(rb"^REVDAT   1   (\d\d)-([A-Z]{3})-(\d\d)", re.MULTILINE)
_MONTHS = b"JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
_FIRST_YEAR = 1971
"""The PDB format has two digits for the year, and no entry is older."""


def parse_date(name: str, text: object) -> date:
    """Parse the setting or column `name` as YYYY-MM-DD."""
    try:
        return date.fromisoformat(str(text))
    except ValueError:
        raise InputError(f"{name} must be a date as YYYY-MM-DD, got {text!r}") from None


def read_release_date(file: File) -> date | None:
    """Read the date of the first revision of a PDB, mmCIF or BinaryCIF file; None if it lists none."""
    content = read_bytes(file)
    if mmcif.is_mmcif(content):
        blocks = mmcif.read_blocks(content)
        cells = [
            cell.strip("'\"") for block in blocks for tag in _DATE_TAGS for cell in block.categories.find_values(tag)
        ]
        return min((parse_date("a revision's date", cell) for cell in cells if cell not in ("?", ".")), default=None)
    if not (match := _FIRST_REVISION.search(content)) or match[2] not in _MONTHS:
        return None
    year = _FIRST_YEAR + (int(match[3]) - _FIRST_YEAR) % 100
    return parse_date("REVDAT", f"{year}-{_MONTHS.index(match[2]) + 1:02}-{match[1].decode()}")
