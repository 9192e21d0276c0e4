import io
import json
import subprocess

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

from harness.report import latex, text
from tests.support.data import require_program

NAMES = [
    "<img src=x onerror=alert(1)>",
    "a|b *c* _d_ `e` [f](g) &amp;",
    r"\input{x} 50% $y^2$ #1 ~",
    "=1+1",
    "[1] Zoë 模型",
]
TABLE = pd.DataFrame({"method": NAMES, "score": [-1.5, 2, 3, 4, None]})


def test_markdown_renders_names_literally():
    tokens = MarkdownIt().enable("table").parse(text.to_markdown(TABLE))
    cells = [token.children for token in tokens if token.type == "inline"][2::2]
    assert [[(child.type, child.content) for child in cell] for cell in cells] == [[("text", name)] for name in NAMES]


def test_csv_escapes_formulas_and_preserves_numbers():
    actual = pd.read_csv(io.StringIO(text.to_csv(TABLE)))
    assert (actual["method"][3], actual["score"][0]) == ("'=1+1", -1.5)


def test_latex_compiles(tmp_path):
    body = latex.to_latex(TABLE, "Diff: 100 × (a − b) ≥ 3.8 Å, 50% & more")
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    result = subprocess.run(
        [require_program("pdflatex"), "-halt-on-error", "a.tex"],
        cwd=tmp_path,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert result.returncode == 0, result.stdout[-800:]
    assert r"100 $\times$ (a $-$ b)" in body


def test_terminal_text_has_no_control_characters():
    assert "\x1b" not in text.to_terminal_text(pd.DataFrame({"model": ["\x1b[2J"]}))


def test_plain_columns_and_a_dataframe_give_the_same_text():
    columns = {"model": np.array(["=a", None], object), "score": np.array([0.1234567, np.nan], np.float32)}
    columns |= {"p_value": np.array([1.234e-30, np.inf]), "rank": np.array([2, None], object)}
    frame = pd.DataFrame(columns).astype({"model": "str", "rank": "Int64"})
    for write in text.FORMATS.values():
        assert write(columns) == write(frame)
    assert text.to_csv(frame) == "model,score,p_value,rank\n'=a,0.123457,1.23e-30,2\n,,inf,\n"
    assert json.loads(text.to_json(frame)) == [
        {"model": "=a", "score": 0.123457, "p_value": 1.23e-30, "rank": 2},
        dict.fromkeys(columns),
    ]
