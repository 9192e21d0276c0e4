// A heat map of a model's residues against themselves.

import { createRange } from "../core/arrays.js";
import { LIGHT_GREY } from "../core/colours.js";
import { createPairLabels } from "./chart.js";
import { createNote } from "./layout.js";
import { createResidueAxis } from "./residue-axis.js";
import { createResidueChart } from "./residue-chart.js";

const MAX_MAP_SIDE = 160;

/**
 * Create a square map of the visible residues against themselves, with a note if it is subsampled.
 *
 * `getValue` takes two residue indices, which are multiples of `storedStep`.
 */
export function createResidueMap(id, model, { getValue, scale, storedStep = 1, maxSide = MAX_MAP_SIDE, ...options }) {
  const [first, last] = model.visibleRange;
  const step = storedStep * Math.ceil((last - first + 1) / storedStep / maxSide);
  const start = storedStep * Math.floor((first - 1) / storedStep);
  const indices = createRange(Math.ceil((last - start) / step)).map((offset) => start + offset * step);
  const buildFigure = (width) => {
    const positions = indices.map((index) => index + 1);
    const heatmap = {
      type: "heatmap",
      x: positions,
      y: positions,
      z: indices.map((row) => indices.map((column) => getValue(row, column))),
      ...scale,
      ...createPairLabels(indices.map((index) => model.structure.formatPosition(index))),
      colorbar: { thickness: 10, outlinewidth: 0, title: { text: "Å" } },
      zsmooth: "fast",
      hoverongaps: false,
      hovertemplate: "%{text} and %{customdata}: %{z:.1f} Å<extra></extra>",
    };
    const layout = {
      yaxis: createResidueAxis(model, width, { range: [last + 0.5, first - 0.5], title: null }),
      plot_bgcolor: LIGHT_GREY,
      margin: { l: 48, r: 60, t: 8, b: 46, autoexpand: false },
    };
    return { traces: [heatmap], layout };
  };
  const hint = step > storedStep ? " Zoom to marked residues to see more." : "";
  return [
    createResidueChart(id, model, { buildFigure, isBox: true, isSquare: true, ...options }),
    step > 1 && createNote(`Subsampled: 1 residue in ${step} is drawn.${hint}`),
  ];
}
