// A category for each residue of the native and of the model, as coloured runs.

import { LIGHT_GREY } from "../core/colours.js";
import { escapeMarkup, NOT_SCORED } from "../core/format.js";
import { BY_CONTACTS } from "../structure/model.js";
import { createAxis } from "./chart.js";
import { createResidueChart } from "./residue-chart.js";

/** Describe the rows of a strip chart of the series `name`, for the native and the model. */
export function listStripRows(model, name) {
  const nativeIndices = model.mapToNative(BY_CONTACTS);
  const formatNativeRange = (range) => model.formatNativeRange(range, nativeIndices);
  return [
    { title: "native", codes: model.getSeries(`native_${name}`), formatRange: formatNativeRange },
    { title: "model", codes: model.getSeries(name), formatRange: (range) => model.formatRange(range) },
  ];
}

/**
 * Create a row of coloured runs for each entry of `rows`, which has a `title`, `codes` and `formatRange`.
 *
 * Each of `categories` has a `name`, a `colour` and a `code`. An outline keeps one residue among thousands visible.
 */
export function createStripChart(id, model, categories, rows, options) {
  const buildFigure = () => {
    const traces = [{ name: NOT_SCORED, colour: LIGHT_GREY }, ...categories].map(({ name, colour }) => ({
      type: "bar",
      orientation: "h",
      name,
      x: [],
      y: [],
      base: [],
      hovertext: [],
      hoverinfo: "text+name",
      marker: { color: colour, line: { color: colour, width: 1 } },
    }));
    const [first, last] = model.visibleRange;
    for (const { title, codes, formatRange } of rows) {
      const getTrace = (index) => traces[1 + categories.findIndex(({ code }) => code === Math.round(codes?.[index]))];
      for (let start = first - 1, end = first; start < last; end++) {
        if (end < last && getTrace(end) === getTrace(start)) continue;
        const hovertext = escapeMarkup(`${title}: ${formatRange([start + 1, end])}`);
        const run = { x: end - start, y: title, base: start + 0.5, hovertext };
        for (const [name, value] of Object.entries(run)) getTrace(start)[name].push(value);
        start = end;
      }
    }
    const categoryarray = rows.map((row) => row.title);
    const yaxis = createAxis("", {
      showgrid: false,
      fixedrange: true,
      ticklabelstandoff: 6,
      type: "category",
      categoryarray,
    });
    return { traces, layout: { yaxis, barmode: "overlay", showlegend: true } };
  };
  return createResidueChart(id, model, { buildFigure, height: 150, ...options });
}
