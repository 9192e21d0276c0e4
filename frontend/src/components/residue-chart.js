// Charts along a model's residues. A drag marks residues, and all of these charts share one zoom.

import { createRange } from "../core/arrays.js";
import { markRanges } from "../structure/ranges.js";
import { createChart } from "./chart.js";
import { enableDragSelection } from "./drag-selection.js";
import { createChainBoundaries, createRangeShapes, createResidueAxis } from "./residue-axis.js";

/** Create a chart whose x axis is the residues of `model`. `key` identifies any data besides the model. */
export function createResidueChart(id, model, { key, buildFigure, isBox = false, onSelect = markRanges, ...options }) {
  return createChart(id, {
    key: [model.target, model.name, model.visibleRange, key],
    isZoomable: false,
    shapes: [
      ...createRangeShapes(model.markedRanges),
      ...(isBox ? createRangeShapes(model.markedRanges, "y") : []),
      ...createChainBoundaries(model),
    ],
    buildFigure(width) {
      const { traces, layout } = buildFigure(width);
      return { traces, layout: { xaxis: createResidueAxis(model, width), dragmode: false, ...layout } };
    },
    onMount: (element) => enableDragSelection(element, model, isBox, onSelect),
    ...options,
  });
}

/** Create a line through the visible part of `values`, which has a number for each residue. */
export function createResidueLine(model, values, name, color, { labels = model.hoverLabels, ...properties } = {}) {
  const [first, last] = model.visibleRange;
  return {
    name,
    x: createRange(last - first + 1, first),
    y: values.slice(first - 1, last),
    text: labels.slice(first - 1, last),
    mode: "lines",
    line: { color, width: 1.5 },
    hovertemplate: "%{text}: %{y:.2f}",
    ...properties,
  };
}

/** The layout of a chart of lines. */
export const LINE_LAYOUT = { hoverdistance: 40, showlegend: true };
