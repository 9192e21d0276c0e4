"""A tokenizer for the atom table of mmCIF files whose cells are all simple tokens.

A general parser makes a Python string of each cell, which takes several times as long as scoring the model.
"""

import re

import numpy as np

from harness.kernels import kernel

_HEADER = re.compile(rb"\nloop_\s+((?:_atom_site\.\S+\s+)+)")
_LOOP_END = re.compile(rb"\n(?:[#_;]|(?i:loop_|data_|save_))")
_SPACE, _SINGLE_QUOTE, _DOUBLE_QUOTE, _INAPPLICABLE, _UNKNOWN, _COMMENT, _TAG = b" '\".?#_"
_MAX_CELL_WIDTH = 40


class AtomSiteTable:
    """The `_atom_site` loop. `remainder` is the content of the file without it. Created by `tokenize_atom_sites`."""

    def __init__(
        self, names: list[str], text: np.ndarray, starts: np.ndarray, sizes: np.ndarray, remainder: bytes
    ) -> None:
        self.names, self.remainder = names, remainder
        self._text = text
        self._starts, self._sizes = starts.reshape(-1, len(names)), sizes.reshape(-1, len(names))

    def get_column(self, name: str) -> np.ndarray:
        """Get a column as (atoms,) byte strings, with a space for an absent value."""
        starts, sizes = (array[:, self.names.index(name)].copy() for array in (self._starts, self._sizes))
        width = max(sizes.max(), 1)
        cells = np.empty((len(starts), width), np.uint8)
        _copy_cells(self._text, starts, sizes, cells)
        return cells.view(f"S{width}")[:, 0]


def tokenize_atom_sites(content: bytes) -> AtomSiteTable | None:
    """Tokenize the atom table. Returns None unless every cell is one short token, optionally quoted."""
    if not (header := _HEADER.search(content)):
        return None
    loop_end = _LOOP_END.search(content, header.end() - 1)
    end = loop_end.start() if loop_end else len(content)
    names = [tag.partition(b".")[2].decode("ascii", "replace").lower() for tag in header[1].split()]
    text = np.frombuffer(b" " + content[header.end() : end] + b" " * _MAX_CELL_WIDTH, np.uint8)
    starts, sizes = np.empty(len(text) // 2, np.intp), np.empty(len(text) // 2, np.uint8)
    count = _find_cells(text, starts, sizes)
    if count <= 0 or count % len(names) or len(set(names)) < len(names) or text.max() > ord("~"):
        return None
    return AtomSiteTable(names, text, starts[:count], sizes[:count], content[: header.start()] + content[end:])


@kernel
def _find_cells(text: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> int:
    """Fill each cell's start and size, without its quotes. A null has size 0. `text` starts and ends with a space.

    Returns the number of cells, or -1 if one is not a simple token.
    """
    count = 0
    for index in range(1, len(text)):  # Without a branch, since the lengths of the tokens are unpredictable.
        starts[np.uintp(count)] = index
        count += (text[np.uintp(index)] > _SPACE) & (text[np.uintp(index - 1)] <= _SPACE)
    for cell in range(count):
        start, end = starts[cell], starts[cell + 1] if cell + 1 < count else len(text)
        while text[np.uintp(end - 1)] <= _SPACE:
            end -= 1
        first, size = text[np.uintp(start)], end - start
        if size > _MAX_CELL_WIDTH or first in (_COMMENT, _TAG):
            return -1
        if first in (_SINGLE_QUOTE, _DOUBLE_QUOTE):
            if size == 1 or text[end - 1] != first:
                return -1
            starts[cell], size = start + 1, size - 2
        elif size == 1 and first in (_INAPPLICABLE, _UNKNOWN):
            size = 0
        sizes[cell] = size
    return count


@kernel
def _copy_cells(text: np.ndarray, starts: np.ndarray, sizes: np.ndarray, cells: np.ndarray) -> None:
    for row in range(len(cells)):
        for offset in range(cells.shape[1]):
            cells[row, offset] = text[np.uintp(starts[row] + offset)] * (offset < sizes[row])
        if sizes[row] == 0:
            cells[row, 0] = _SPACE
