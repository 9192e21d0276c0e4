"""Panels of horizontal bars with confidence intervals.

Every run draws several, and Matplotlib's axes and automatic layout would take most of the report stage's time. So the
bars, lines and labels are positioned directly on the figure, in points from its top left corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from harness.report.figure_files import FONT_SIZE, Files, get_font_path, open_figure, save_figure

_POINTS_PER_INCH = 72
_PANEL_WIDTH, _MIN_PLOT_WIDTH, _ROW_HEIGHT, _LINE_HEIGHT = 274, 170, 16, 12
_MARGIN, _TICK_LENGTH, _TITLE_HEIGHT, _AXIS_HEIGHT = 10, 3.5, 24, 38
_BAR_FRACTION = 0.8


@dataclass(frozen=True)
class BarPanel:
    """One panel. Its N bars are in order from the top."""

    title: str
    axis_title: str
    labels: Sequence[str]
    colours: Sequence[str]
    values: np.ndarray  # (N,)
    intervals: np.ndarray  # (N, 2), or NaN


class _Canvas:
    """Draws on a figure, with y pointing down."""

    def __init__(self, figure: Figure, font_path: Path) -> None:
        self._figure, self._font_path = figure, font_path
        to_inches = Affine2D().scale(1 / _POINTS_PER_INCH, -1 / _POINTS_PER_INCH).translate(0, figure.get_figheight())
        self._transform = to_inches + figure.dpi_scale_trans

    def add_text(self, x: float, baseline: float, text: str, alignment: str, size: float = FONT_SIZE) -> None:
        font = _create_font(self._font_path, size)
        self._figure.text(x, baseline, text, ha=alignment, fontproperties=font, transform=self._transform)

    def add_lines(self, segments: Sequence[Any], width: float) -> None:
        self._figure.add_artist(LineCollection(segments, colors="black", linewidths=width, transform=self._transform))

    def add_polygons(self, corners: Sequence[Any], colours: Sequence[str]) -> None:
        self._figure.add_artist(PolyCollection(corners, facecolors=colours, linewidths=0, transform=self._transform))


def _create_font(path: Path, size: float = FONT_SIZE) -> FontProperties:
    return FontProperties(fname=path, size=size)


def draw_bar_figure(panels: Sequence[BarPanel], footnote_lines: Sequence[str], creator: str | None) -> Files:
    """Draw `panels` side by side, above `footnote_lines`."""
    texts = [text for panel in panels for text in (panel.title, panel.axis_title, *panel.labels)]
    font_path = get_font_path("".join([*texts, *footnote_lines, "\N{MINUS SIGN}"]))
    plot_bottom = _TITLE_HEIGHT + _ROW_HEIGHT * max(len(panel.labels) for panel in panels)
    height = plot_bottom + _AXIS_HEIGHT + _LINE_HEIGHT * len(footnote_lines)
    with open_figure(1, height / _POINTS_PER_INCH) as figure:
        font, labels = _create_font(font_path), {label for panel in panels for label in panel.labels}
        label_width = max(text_to_path.get_text_width_height_descent(label, font, False)[0] for label in labels)
        plot_offset = _MARGIN + label_width + 2 * _TICK_LENGTH
        panel_width = max(_PANEL_WIDTH, plot_offset + _MIN_PLOT_WIDTH + 2 * _MARGIN)
        figure.set_figwidth(panel_width * len(panels) / _POINTS_PER_INCH)
        canvas = _Canvas(figure, font_path)
        for index, panel in enumerate(panels):
            left, right = index * panel_width + plot_offset, (index + 1) * panel_width - 2 * _MARGIN
            _draw_panel(canvas, panel, left, right, plot_bottom)
        for index, line in enumerate(footnote_lines):
            baseline = plot_bottom + _AXIS_HEIGHT + _LINE_HEIGHT * (index + 0.5)
            canvas.add_text(panel_width * len(panels) / 2, baseline, line, "center", FONT_SIZE - 1)
        return save_figure(figure, creator)


def _draw_panel(canvas: _Canvas, panel: BarPanel, left: float, right: float, bottom: float) -> None:
    extent = np.ma.masked_invalid([0, *panel.values, *panel.intervals.ravel()])
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(extent.min(), extent.max() if extent.any() else 1)

    def to_x(values: Any) -> np.ndarray:
        return np.interp(values, (ticks[0], ticks[-1]), (left, right))

    row_height = (bottom - _TITLE_HEIGHT) / len(panel.labels)
    rows, half_bar = _TITLE_HEIGHT + row_height * (np.arange(len(panel.labels)) + 0.5), row_height * _BAR_FRACTION / 2
    bars = [
        [(to_x(0), y - half_bar), (x, y - half_bar), (x, y + half_bar), (to_x(0), y + half_bar)]
        for x, y in zip(to_x(panel.values), rows, strict=True)
    ]
    canvas.add_polygons(bars, panel.colours)
    canvas.add_lines([[(low, y), (high, y)] for (low, high), y in zip(to_x(panel.intervals), rows, strict=True)], 1)
    frame = [(left, _TITLE_HEIGHT), (left, bottom), (right, bottom)]
    x_ticks = [[(x, bottom), (x, bottom + _TICK_LENGTH)] for x in to_x(ticks)]
    canvas.add_lines([frame, *x_ticks, *([(left - _TICK_LENGTH, y), (left, y)] for y in rows)], 0.8)

    canvas.add_text(left, _TITLE_HEIGHT - 2 * _TICK_LENGTH, panel.title, "left", FONT_SIZE + 2)
    for label, y in zip(panel.labels, rows, strict=True):
        canvas.add_text(left - 2 * _TICK_LENGTH, y + FONT_SIZE / 3, label, "right")
    for tick, x in zip(ticks, to_x(ticks), strict=True):
        canvas.add_text(x, bottom + _TICK_LENGTH + _LINE_HEIGHT, f"{tick:zg}".replace("-", "\N{MINUS SIGN}"), "center")
    canvas.add_text((left + right) / 2, bottom + 2 * _TICK_LENGTH + 2 * _LINE_HEIGHT, panel.axis_title, "center")
