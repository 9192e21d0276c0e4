import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from harness.report.figures import draw_figures
from tests.support.data import require_program

SVG = "{http://www.w3.org/2000/svg}"
TABLE = pd.DataFrame(
    {
        "method": ["inverted", "unranked", "Zoë Ψ"],
        "ranked": [True, False, True],
        "pearson": [-0.25, 0.9, 0.5],
        "pearson_low": [-0.5, np.nan, 0.25],
        "pearson_high": [0.1, np.nan, 0.75],
    }
)


def test_bars_and_intervals_lie_at_their_values_on_the_axis():
    root = ElementTree.fromstring(draw_figures({"global": TABLE}, {})["global.svg"])
    texts = {text.text: (float(text.get("x")), float(text.get("y"))) for text in root.iter(f"{SVG}text")}
    assert sorted(TABLE["method"], key=lambda name: texts[name][1]) == ["Zoë Ψ", "inverted", "unranked"]
    assert texts["−0.5"][0] < texts["0"][0]

    def read_extents(group_id):
        paths = (path.get("d", "") for path in root.find(f".//{SVG}g[@id='{group_id}']"))
        pixels = [np.array(re.findall(r"[ML] (\S+)", path), float) for path in paths if path]
        return (np.array([(x.min(), x.max()) for x in pixels]) - texts["0"][0]) / (texts["1"][0] - texts["0"][0])

    assert read_extents("PolyCollection_1") == pytest.approx(np.array([[0, 0.5], [-0.25, 0], [0, 0.9]]), abs=1e-4)
    assert read_extents("LineCollection_1") == pytest.approx(np.array([[0.25, 0.75], [-0.5, 0.1]]), abs=1e-4)


def test_a_pdf_embeds_its_font_and_keeps_names_as_text(tmp_path):
    (path := tmp_path / "global.pdf").write_bytes(draw_figures({"global": TABLE}, {})["global.pdf"])
    assert "Zoë Ψ" in subprocess.check_output([require_program("pdftotext"), path, "-"], text=True)
    fonts = subprocess.check_output([require_program("pdffonts"), path], text=True)
    assert set(re.findall(r"\+(\S+) +(.+?) +Identity-H +(\w+)", fonts)) == {("DejaVuSans", "CID TrueType", "yes")}
