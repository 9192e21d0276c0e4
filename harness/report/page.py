"""report.html: one page that opens from disk, with no server and no network."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from harness.io.outputs import OutputDirectory
from harness.protein.chemistry import ATOM_NAMES, THREE_LETTER
from harness.report.assets import TEMPLATES, escape_json_for_script, read_bundle_file
from harness.report.tables import MAX_TYPESET_ROWS

REPORT_FILE = "report.html"
_PAYLOAD_DIRECTORY = "report_files/"
_MAX_INLINE_BYTES = 8_000_000


def _hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def is_report_file(name: str) -> bool:
    """Check whether the output file `name` belongs to the report."""
    return name == REPORT_FILE or name.startswith(_PAYLOAD_DIRECTORY)


class _Payloads:
    """JSON documents that the page parses on demand. Each is inline, or in a script beside the page."""

    def __init__(self, writer: OutputDirectory | None = None) -> None:
        """Initialize an empty set. With a `writer`, the documents become files."""
        self.inline: dict[str, str] = {}
        self.file_names: set[str] = set()
        self._writer = writer

    def add_document(self, content: bytes) -> str:
        """Add `content`, and return the id under which the page loads it."""
        payload_id = _hash_content(content)
        if self._writer:
            self.file_names.add(name := f"{_PAYLOAD_DIRECTORY}{payload_id}.js")
            self._writer.write({name: b"receivePayload(%b, %b);\n" % (json.dumps(payload_id).encode(), content)})
        else:
            self.inline[payload_id] = escape_json_for_script(content)
        return payload_id


def _render_html(summary: Mapping[str, Any], details: Iterable[tuple[str, bytes]], payloads: _Payloads) -> str:
    tables = [
        table
        if len(table["columns"][0]["cells"]) <= MAX_TYPESET_ROWS
        else table | {"columns": None, "payloadId": payloads.add_document(msgspec.json.encode(table["columns"]))}
        for table in summary.get("tables", ())
    ]
    data = {
        **summary,
        "tables": tables,
        "targetPayloads": [(target, payloads.add_document(content)) for target, content in details],
        "residueNames": THREE_LETTER,
        "atomNames": ATOM_NAMES,
    }
    return TEMPLATES.get_template("report.html").render(
        title=summary["title"],
        note=summary.get("provenance", {}).get("note"),
        style=read_bundle_file("style.css"),
        script=read_bundle_file("report.js"),
        summary=escape_json_for_script(msgspec.json.encode(data)),
        payloads=payloads.inline,
    )


def render_page(summary: Mapping[str, Any], details: Mapping[str, bytes]) -> str:
    """Render the report as one file. `details` has the JSON of each target."""
    return _render_html(summary, details.items(), _Payloads())


def write_page(
    out: OutputDirectory, summary: Mapping[str, Any], details: Iterable[tuple[str, bytes]], size: int
) -> None:
    """Write the report. If `size` (bytes of `details`) is large, each target goes in a file that loads on demand."""
    payloads = _Payloads(out if size > _MAX_INLINE_BYTES else None)
    out.write({REPORT_FILE: _render_html(summary, details, payloads)})
    out.remove_outdated_files(lambda name: name.startswith(_PAYLOAD_DIRECTORY) and name not in payloads.file_names)
