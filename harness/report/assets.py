"""The HTML templates, and the bundle that the package's build makes of `frontend/`."""

from functools import cache
from pathlib import Path

import jinja2

from harness.errors import InputError

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("harness.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_BUNDLE_DIRECTORY = Path(__file__).parent / "bundle"


@cache
def read_bundle_file(name: str) -> str:
    """Read the file `name` of the built front end."""
    path = _BUNDLE_DIRECTORY / name
    if not path.is_file():
        raise InputError(f"the front end is not built, so {path} is missing; `pip install -e .` builds it")
    return path.read_text("utf-8")


def escape_json_for_script(content: bytes) -> str:
    """Escape JSON so that it cannot close its script element."""
    return content.replace(b"<", rb"\u003c").decode()
