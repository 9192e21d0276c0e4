"""Saves a Matplotlib figure as SVG and PDF. Matplotlib is imported on first use, since that takes half a second."""

import atexit
import io
import shutil
import string
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Files = dict[str, bytes]
"""The content of a figure by file suffix."""
FONT_SIZE = 9
_FONT_FILE = "fonts/ttf/DejaVuSans.ttf"
_STYLE = {
    "svg.hashsalt": "harness",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Journals reject the default, Type 3.
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def open_figure(width: float, height: float) -> Iterator[Figure]:
    """Create a figure of this size in inches. The harness's style applies within the context."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The text stays text, so the viewer's fonts draw the letters that Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph")
        yield Figure((width, height))


def save_figure(figure: Figure, creator: str | None) -> Files:
    """Save `figure` in both formats, within the context of `open_figure`. The same figure gives the same bytes."""
    files = Files()
    for file_format, date_key in (("svg", "Date"), ("pdf", "CreationDate")):
        figure.savefig(content := io.BytesIO(), format=file_format, metadata={date_key: None, "Creator": creator})
        files[f".{file_format}"] = content.getvalue()
    return files


def get_font_path(text: str) -> Path:
    """Get a font file with the characters of `text`, which a PDF embeds faster than the complete font."""
    return _write_font_subset(frozenset(text + string.printable))


@cache
def _write_font_subset(characters: frozenset[str]) -> Path:
    """Write `characters` of Matplotlib's default font to a file that is deleted when the process ends."""
    import matplotlib
    from fontTools import subset

    options = subset.Options(hinting=False, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(characters))
    path = Path(tempfile.mkdtemp(), "font.ttf")
    atexit.register(shutil.rmtree, path.parent)
    with subset.load_font(Path(matplotlib.get_data_path(), _FONT_FILE), options, dontLoadGlyphNames=True) as font:
        subsetter.subset(font)
        font.save(path)
    return path
