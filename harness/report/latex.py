"""Tables as LaTeX. Files and pages all get theirs from here."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.report.captions import INTERVALS_NOTE
from harness.report.text import (
    MARKED_COLUMNS,
    align_columns,
    format_columns,
    parse_marked_cell,
    replace_control_characters,
)

_SYMBOLS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"Å": r"\AA{}", "≥": r"$\geq$", "≤": r"$\leq$", "°": r"$^\circ$", "ω": r"$\omega$"},
    **{"×": r"$\times$", "±": r"$\pm$", "φ": r"$\phi$", "ψ": r"$\psi$", "−": "$-$", "–": "--"},
}
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9 .,()-]*")
_SUPPORTED_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿÀÁÂÃÄÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝß"
_LINES_PER_PAGE, _NOTE_CHARACTERS_PER_LINE = 50, 95
_MAX_WIDTH, _CHARACTER_WIDTH, _INTERVAL_CHARACTER_WIDTH, _COLUMN_PADDING = 430, 4.4, 3.5, 6
"""In points, at `footnotesize`. A block of that width shrinks to 80% in the 345 pt of the class `article`."""
_MAX_CELL_CHARACTERS, _MAX_KEY_COLUMNS = 32, 3
NO_INTERVALS_SUFFIX = ".no-intervals.tex"


def escape_latex(text: str) -> str:
    """Escape `text`. Letters that pdfLaTeX's default fonts lack become code points, so that it always compiles."""
    if _PLAIN_TEXT.fullmatch(text):
        return text
    return "".join(
        _SYMBOLS.get(letter)
        or (letter if letter.isascii() or letter in _SUPPORTED_LETTERS else f"(U+{ord(letter):04X})")
        for letter in replace_control_characters(text)
    )


@dataclass(frozen=True)
class _Column:
    header: str
    cells: list[list[str]]  # the lines of each row
    is_numeric: bool
    width: float  # estimated, in points


def _format_number(text: str) -> str:
    return escape_latex(text).replace("-", "$-$")


def _build_column(title: str, texts: list[str], is_numeric: bool, is_marked: bool, intervals: bool) -> _Column:
    """Typeset a column. An interval goes under its value, and a long text or heading on several lines."""
    cells, width = [], 0.0
    for text in texts:
        if is_marked:
            value, mark, interval = parse_marked_cell(text)
            number, interval = _format_number(value), interval if intervals else ""
            lines = [{"*": rf"\textbf{{{number}}}", "=": f"{number}$^=$"}.get(mark, number)]
            if interval:
                lines.append(rf"{{\scriptsize {_format_number(interval)}}}")
            width = max(width, _CHARACTER_WIDTH * len(value + mark), _INTERVAL_CHARACTER_WIDTH * len(interval))
        else:
            parts = [text] if len(text) <= _MAX_CELL_CHARACTERS else textwrap.wrap(text, _MAX_CELL_CHARACTERS) or [""]
            lines = list(map(escape_latex, parts))
            width = max(width, _CHARACTER_WIDTH * max(map(len, parts)))
        cells.append(lines)
    title_lines = textwrap.wrap(title, max(8, int(width / _CHARACTER_WIDTH)), break_long_words=False) or [""]
    header = r"\\".join(map(escape_latex, title_lines))
    if len(title_lines) > 1:
        header = rf"\shortstack[{'r' if is_numeric else 'l'}]{{{header}}}"
    width = max(width, _CHARACTER_WIDTH * max(map(len, title_lines)))
    return _Column(header, cells, is_numeric, width + _COLUMN_PADDING)


def _split_columns(columns: list[_Column]) -> list[list[_Column]]:
    """Split `columns` into blocks of similar width that fit the page. Each repeats the columns that name a row."""
    key_count = 1 + max((i for i, column in enumerate(columns[:_MAX_KEY_COLUMNS]) if not column.is_numeric), default=0)
    keys, others = columns[:key_count], columns[key_count:]
    widths = np.array([column.width for column in others])
    free_width = max(_MAX_WIDTH - sum(column.width for column in keys), _MAX_WIDTH / 4)
    if widths.sum() <= free_width:
        return [columns]
    block_count = np.ceil(widths.sum() / (0.9 * free_width))
    block_indices = (widths.cumsum() - widths / 2) * block_count // widths.sum()
    return [keys + [others[i] for i in np.flatnonzero(block_indices == block)] for block in np.unique(block_indices)]


def _align_lines(lines: list[list[str]], is_numeric: list[bool]) -> list[Sequence[str]]:
    return align_columns(list(map(list, zip(*lines, strict=True))), is_numeric) if lines else []


def _split_pages(block: list[_Column], note_line_count: int) -> list[list[str]]:
    """Typeset the header and the rows of `block` as pages. The last one leaves room for the notes."""
    pages: list[list[list[str]]] = [[]]
    rows = list(zip(*(column.cells for column in block), strict=True))
    line_counts = [max(map(len, row)) for row in rows]
    # Pages are of similar length, so that the last does not hold a single row.
    total_count = max(1, sum(line_counts) + note_line_count)
    target_count = total_count / np.ceil(total_count / _LINES_PER_PAGE)
    for index, (row, line_count) in enumerate(zip(rows, line_counts, strict=True)):
        reserved_count = note_line_count if index == len(rows) - 1 else 0
        is_full = len(pages[-1]) >= target_count or len(pages[-1]) + line_count + reserved_count > _LINES_PER_PAGE
        if pages[-1] and is_full:
            pages.append([])
        pages[-1] += ([lines[i] if i < len(lines) else "" for lines in row] for i in range(line_count))
    header, is_numeric = " & ".join(column.header for column in block), [column.is_numeric for column in block]
    return [
        [
            rf"\begin{{tabular}}{{{''.join('r' if is_right_aligned else 'l' for is_right_aligned in is_numeric)}}}",
            *(r"\toprule", header + r" \\", r"\midrule"),
            *(" & ".join(line) + r" \\" for line in _align_lines(page, is_numeric)),
            *(r"\bottomrule", r"\end{tabular}}"),
        ]
        for page in pages
    ]


def to_latex(
    table: pd.DataFrame, caption: str, label: str = "table", notes: Sequence[str] = (), intervals: bool = True
) -> str:
    """Format `table` within the text width. A wide or long one continues in further floats, to stay legible."""
    marked_columns = table.attrs.get(MARKED_COLUMNS, ())
    columns = [
        _build_column(title, texts, is_numeric, name in marked_columns, intervals)
        for name, (title, *texts), is_numeric in zip(table, *format_columns(table), strict=True)
    ]
    footnote, blocks = " ".join(map(escape_latex, notes)), _split_columns(columns)
    pages = [
        page
        for block in blocks
        for page in _split_pages(block, len(footnote) // _NOTE_CHARACTERS_PER_LINE if block is blocks[-1] else 0)
    ]
    first_caption = rf"\caption{{{escape_latex(caption)}}}\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', label)}}}"
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for page in pages:
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            first_caption if page is pages[0] else r"\addtocounter{table}{-1}\caption[]{Continued.}",
            r"\footnotesize\setlength{\tabcolsep}{3pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *page,
        ]
        if footnote and page is pages[-1]:
            lines.append(rf"\par\smallskip{{\scriptsize\raggedright {footnote}\par}}")
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def render_latex_files(name: str, title: str, table: pd.DataFrame, notes: Sequence[str]) -> dict[str, str]:
    """Render a formatted table as LaTeX, by file name. One with confidence intervals also gets a file without."""
    files = {f"{name}.tex": to_latex(table, f"{title}.", name, notes)}
    other_notes = [note for note in notes if not note.startswith(INTERVALS_NOTE)]
    if len(other_notes) < len(notes):
        files[name + NO_INTERVALS_SUFFIX] = to_latex(table, f"{title}.", name, other_notes, intervals=False)
    return files
