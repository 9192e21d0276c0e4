"""A page in headless Chromium. Records errors, dialogs and network requests."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

from tests.support.data import require_program

# Chromium's default without a GPU: SwiftShader draws only WebGL. With --use-angle it composites the page too, slowly.
FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-quic"]
# Playwright's default of 30 s is too short for software rendering on a loaded machine.
TIMEOUT_MS = 120_000
VIEWPORT = {"width": 1280, "height": 800}
MARKUP_NAME = "<img src=x onerror=alert(1)><b>$x$ =1"

_TABLE_SCRIPT = """id => [...document.getElementById(id).rows].map(row =>
    [...row.querySelectorAll(":scope > :not([aria-hidden])")].map(cell => cell.firstChild?.textContent ?? ""))"""
_ATOMS_SCRIPT = """() => JSON.stringify(document.getElementById("viewer").glViewer.selectedAtoms({}).map(atom => ({
    index: atom.resi,
    name: atom.atom,
    residue: atom.resn,
    is_ligand: atom.hetflag,
    is_native: atom.style.cartoon?.width !== undefined,
    colour: "#" + (atom.style.cartoon ?? atom.style.stick).color.toString(16).padStart(6, "0"),
    opacity: atom.style.cartoon?.opacity,
    has_stick: "stick" in atom.style,
})))"""
# The library's own projection, which is independent of the one that the page picks and fits with.
_PROJECTION_SCRIPT = """() => {
    const {glViewer} = document.getElementById("viewer");
    const atoms = glViewer.selectedAtoms({atom: "CA"}).filter(atom => atom.style.cartoon?.opacity === 1);
    return glViewer.modelToScreen(atoms).map(({x, y}, i) => ({index: atoms[i].resi, x: x - scrollX, y: y - scrollY}));
}"""


def read_summary(path):
    """Read the data that a page embeds."""
    return json.loads(re.search(r'id="summary">(.*?)</script>', Path(path).read_text())[1])


class Report:
    def __init__(self, page):
        self.page, self.errors = page, []
        page.set_default_timeout(TIMEOUT_MS)
        page.add_init_script("onerror = onunhandledrejection = () => { window.hasFailed = true; };")
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("dialog", lambda dialog: self.errors.append("a dialog opened"))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "blob:")) or self.errors.append(request.url),
        )

    def wait_until_rendered(self):
        script = "() => window.hasFailed || document.body.dataset.rendered === location.hash"
        self.page.wait_for_function(script, polling=50)
        assert self.errors == []

    def open(self, path, fragment=""):
        """Open `path`. If it is open already, only the selection changes."""
        self.page.goto(f"{Path(path).resolve().as_uri()}#{fragment}")
        self.wait_until_rendered()

    @contextmanager
    def expect_navigation(self):
        previous_hash = self.page.evaluate("location.hash")
        yield self.page
        self.page.wait_for_function("before => location.hash !== before", arg=previous_hash, polling=50)
        self.wait_until_rendered()

    def click(self, selector):
        with self.expect_navigation() as page:
            page.locator(selector).first.click()

    def select_option(self, name, value):
        with self.expect_navigation() as page:
            page.select_option(f"select[name={name}]", value)

    def get_selection(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))

    def read_text(self, selector="main"):
        return self.page.inner_text(selector)

    def read_table(self, table_id):
        """Read the visible page of a table as text, without intervals and subtitles."""
        header, *rows = self.page.evaluate(_TABLE_SCRIPT, table_id)
        return pd.DataFrame(rows, columns=header)

    def read_traces(self, chart, *fields):
        script = "([id, fields]) => document.getElementById(id).data.map(trace => fields.map(name => trace[name]))"
        return self.page.evaluate(script, [chart, fields])

    def read_axis(self, chart, name="xaxis"):
        return self.page.evaluate("([id, name]) => document.getElementById(id).layout[name]", [chart, name])

    def read_atoms(self):
        """Read the atoms that the viewer shows. `index` counts residues from 0 along the target."""
        return pd.DataFrame(json.loads(self.page.evaluate(_ATOMS_SCRIPT)))

    def read_camera(self):
        return self.page.evaluate("document.getElementById('viewer').glViewer.getView()")

    def project_trace(self):
        """Get the screen position in pixels of each CA atom that is not faded."""
        self.page.locator("#viewer").scroll_into_view_if_needed()
        return pd.DataFrame(self.page.evaluate(_PROJECTION_SCRIPT))

    def download_file(self, selector, directory):
        with self.page.expect_download() as download:
            self.page.click(selector)
        download.value.save_as(path := Path(directory) / download.value.suggested_filename)
        return path

    def get_screen_position(self, chart, x, y):
        """Convert a point on the chart's first axes to screen coordinates in pixels."""
        self.page.locator(f"#{chart}").scroll_into_view_if_needed()
        return self.page.evaluate(
            """([id, x, y]) => {
                const chart = document.getElementById(id);
                const {xaxis, yaxis} = chart._fullLayout, box = chart.getBoundingClientRect();
                return [box.left + xaxis._offset + xaxis.d2p(x), box.top + yaxis._offset + yaxis.d2p(y)];
            }""",
            [chart, x, y],
        )

    def click_point(self, chart, trace, index):
        x, y = (values[index] for values in self.read_traces(chart, "x", "y")[trace])
        with self.expect_navigation() as page:
            page.mouse.move(*self.get_screen_position(chart, x, y), steps=2)
            page.wait_for_selector(f"#{chart} .hoverlayer > *", state="attached")
            page.mouse.down()
            page.mouse.up()

    def drag_mouse(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def drag_on_chart(self, chart, start, end):
        self.drag_mouse(self.get_screen_position(chart, *start), self.get_screen_position(chart, *end))

    def mark_by_dragging(self, chart, start, end):
        with self.expect_navigation():
            self.drag_on_chart(chart, start, end)


@contextmanager
def launch_browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=require_program("chromium"), args=FLAGS)
        yield Report(browser.new_page(viewport=VIEWPORT))
        browser.close()
