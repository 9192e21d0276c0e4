"""Figures for papers, as SVG and PDF. The same table gives the same bytes."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from harness.evaluation.measures import MEASURES
from harness.report.figure_files import Files, open_figure, save_figure
from harness.report.layout import SETTING_PREFIX, get_table_layout, select_displayed_measures
from harness.report.text import replace_control_characters

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
"""Okabe and Ito's colour-blind-safe palette."""
FIGURES = {
    "global": ("global", ("loss", "diff", "pearson")),
    "interface": ("interface", ("loss", "diff", "pearson")),
    "local": ("local", ("pcc", "ase", "ase_avg")),
    "local_auc": ("local", ("auc_r", "auc_m", "auc_t")),
    "predictors": ("predictors", ("lddt_top", "tm_score_top", "dockq_top")),
    "accuracy": ("accuracy", ("gdt_mean", "tm_mean", "drmsd_mean")),
}
"""By file name: the leaderboard and each panel's measure. Global, local and AUC are QDistance's Figures 4, 2, 3."""
_CALIBRATION_FIGURE = "dockq_calibration"
_MAX_BARS = 40
_UNRANKED_COLOUR = "#cccccc"


def _format_creator(provenance: Mapping[str, Any] | None) -> str | None:
    if not provenance:
        return None
    return f"protein-qa-harness {provenance['version']}; inputs {provenance['inputs_sha256'][:12]}"


def _wrap_footnote(provenance: Mapping[str, Any] | None, panel_count: int) -> list[str]:
    if not provenance:
        return []
    footnote = f"{provenance['note']} Protocol: {provenance['protocol']}.".strip()
    return textwrap.wrap(replace_control_characters(footnote), 60 * panel_count)


@contextmanager
def _open_panels(
    panel_count: int, height: float, files: Files, provenance: Mapping[str, Any] | None
) -> Iterator[Sequence[Any]]:
    """Create a row of axes, `height` inches high. When the context ends, the figure is added to `files`."""
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    with open_figure(3.8 * panel_count, height) as figure:
        yield figure.subplots(1, panel_count, squeeze=False)[0]
        if lines := _wrap_footnote(provenance, panel_count):
            figure.supxlabel("\n".join(lines), size=8)
        # Laid out once, for both formats.
        ConstrainedLayoutEngine().execute(figure)
        files |= save_figure(figure, _format_creator(provenance))


def get_figure_caption(name: str) -> str:
    """Get the caption of the figure with the file stem `name`."""
    if name == _CALIBRATION_FIGURE:
        return (
            "The fraction of models with DockQ ≥ 0.23, against their estimated probability of that. "
            "Vertical lines are 95% confidence intervals; the diagonal is perfect calibration."
        )
    if name not in FIGURES:
        return "Each measure against the swept setting. Lines are 95% confidence intervals."
    leaderboard_name, measures = FIGURES[name]
    titles = ", ".join(MEASURES[measure].heading for measure in measures)
    return (
        f"{get_table_layout(leaderboard_name).title}, best first: {titles}, where measured. "
        "Lines are 95% confidence intervals; grey is unranked."
    )


def _format_axis_title(measure: str) -> str:
    return f"{MEASURES[measure].heading}, {'lower' if MEASURES[measure].lower_is_better else 'higher'} is better"


def _truncate_label(name: object) -> str:
    text = replace_control_characters(name)
    return text if len(text) <= 30 else f"{text[:29]}…"


def draw_figures(tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any]) -> dict[str, bytes]:
    """Draw each of `FIGURES` as sorted bars with confidence intervals, by file name. Unranked methods are grey."""
    figure_files = Files()
    for name, (leaderboard_name, panel_measures) in FIGURES.items():
        table = tables.get(leaderboard_name, pd.DataFrame())
        if leaderboard_name == "predictors" and len(table):
            table = table.assign(method=table["predictor"], ranked=True)
        if leaderboard_name == "accuracy" and len(table):
            table = table[table["class"] == "all"].assign(method=table["predictor"], ranked=table["coverage"] == 1)
        if not (
            measures := [measure for measure in panel_measures if measure in table and table[measure].notna().any()]
        ):
            continue
        files = _plot_bars(table, measures, provenance)
        figure_files |= {name + suffix: content for suffix, content in files.items()}
    if _CALIBRATION_FIGURE in tables:
        files = _plot_calibration(tables[_CALIBRATION_FIGURE], provenance)
        figure_files |= {_CALIBRATION_FIGURE + suffix: content for suffix, content in files.items()}
    return figure_files


def _plot_bars(table: pd.DataFrame, measures: Sequence[str], provenance: Mapping[str, Any]) -> Files:
    """Plot a panel for each of `measures`, with the best ranked method at the top."""
    from harness.report.bar_figure import BarPanel, draw_bar_figure

    panels = []
    for letter, measure in zip("ABC", measures, strict=False):
        rows = table[["method", "ranked", measure, f"{measure}_low", f"{measure}_high"]].dropna(subset=measure)
        title = f"{letter} (the best {_MAX_BARS} of {len(rows)})" if len(rows) > _MAX_BARS else letter
        rows = rows.sort_values(["ranked", measure], ascending=[False, MEASURES[measure].lower_is_better])[:_MAX_BARS]
        labels, values = list(map(_truncate_label, rows["method"])), rows.iloc[:, 2:].to_numpy(float)
        colours = [COLOURS[4] if is_ranked else _UNRANKED_COLOUR for is_ranked in rows["ranked"]]
        panels.append(BarPanel(title, _format_axis_title(measure), labels, colours, values[:, 0], values[:, 1:]))
    return draw_bar_figure(panels, _wrap_footnote(provenance, len(panels)), _format_creator(provenance))


def _plot_calibration(table: pd.DataFrame, provenance: Mapping[str, Any]) -> Files:
    """Plot a reliability diagram for each source, with a curve for each method and predictor."""
    files, sources = Files(), table.groupby("source")
    with _open_panels(len(sources), 4.2, files, provenance) as panels:
        for axes, (source, source_rows) in zip(panels, sources, strict=True):
            axes.plot([0, 1], [0, 1], color=COLOURS[-1], linestyle="--", linewidth=1)
            for index, (names, rows) in enumerate(source_rows.groupby(["method", "predictor"])):
                colour, label = COLOURS[index % len(COLOURS)], " " + ": ".join(map(_truncate_label, names))
                axes.plot(rows["mean_probability"], rows["acceptable"], "o-", color=colour, markersize=4, label=label)
                axes.vlines(
                    rows["mean_probability"], rows["acceptable_low"], rows["acceptable_high"], colour, alpha=0.4
                )
            axes.set(xlabel="Estimated probability", ylabel="Fraction acceptable", title=_truncate_label(source))
            axes.legend(frameon=False, loc="lower right", fontsize=7)
    return files


def plot_sweep(leaderboard_name: str, table: pd.DataFrame, provenance: Mapping[str, Any]) -> Files:
    """Plot each measure against the swept setting, or against the variants if several settings were swept."""
    measures = select_displayed_measures(leaderboard_name, table, provenance) or ["targets"]
    settings = [column for column in table if column.startswith(SETTING_PREFIX)] or ["variant"]
    is_curve = len(settings) == 1 and pd.api.types.is_any_real_numeric_dtype(table[settings[0]])
    table = table[table["class"] == "all"].rename(columns={"predictor": "method"}) if "class" in table else table
    files = Files()
    with _open_panels(len(measures[:3]), 3.4, files, provenance) as panels:
        for axes, measure in zip(panels, measures, strict=False):
            for index, (method, rows) in enumerate(table.groupby("method")):
                if rows["variant"].isna().all():
                    style = {
                        "color": COLOURS[index % len(COLOURS)],
                        "linestyle": "--",
                        "label": f" {_truncate_label(method)}",
                    }
                    axes.axhline(rows[measure].iloc[0], **style)
                    continue
                rows = rows.sort_values(settings[0] if is_curve else "variant")
                x_values, colour = (
                    rows[settings[0] if is_curve else "variant"].astype(float),
                    COLOURS[index % len(COLOURS)],
                )
                axes.plot(
                    x_values,
                    rows[measure],
                    "o-" if is_curve else "o",
                    color=colour,
                    markersize=4,
                    label=f" {_truncate_label(method)}",
                )
                if measure in MEASURES:
                    axes.vlines(x_values, rows[f"{measure}_low"], rows[f"{measure}_high"], color=colour, alpha=0.3)
            if not is_curve:
                variants = table.dropna(subset="variant").drop_duplicates("variant")
                labels = [", ".join(map(_truncate_label, row)) for row in variants[settings].to_numpy()]
                axes.set_xticks(variants["variant"].astype(int), labels, rotation=45, ha="right")
            axes.set_xlabel("\n".join(name.removeprefix(SETTING_PREFIX) for name in settings))
            axes.set_ylabel(_format_axis_title(measure) if measure in MEASURES else measure)
        panels[0].legend(frameon=False)
    return files


def plot_training_curve(curve: pd.DataFrame) -> str:
    """Plot dRMSD and the torsion loss against the epoch, as SVG."""
    files = Files()
    with _open_panels(2, 3, files, None) as panels:
        for axes, (suffix, title) in zip(
            panels, (("drmsd", "dRMSD (Å)"), ("torsion_loss", "1 − cos(torsion error)")), strict=True
        ):
            for colour, split in zip(COLOURS, ("training", "validation"), strict=False):
                axes.plot(curve["epoch"], curve.reindex(columns=[f"{split}_{suffix}"]), color=colour, label=split)
            axes.set(xlabel="Epoch", ylabel=title)
        panels[0].legend(frameon=False)
    return files[".svg"].decode()
