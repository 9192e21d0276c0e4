// The Ramachandran plot, with one subplot for each class of residue.

import { createAxis } from "../components/chart.js";
import { getColumn } from "../core/arrays.js";
import { BLACK, BLUE, GREY, MARK, RED } from "../core/colours.js";
import { summary } from "../core/data.js";
import { createElement } from "../core/dom.js";
import { escapeMarkup } from "../core/format.js";

export const [OUTLIER, ALLOWED, FAVOURED] = [0, 1, 2];
export const CELL_DEGREES = 5;
const GRID_SIZE = 180;
const REGION_PIXELS = [
  [255, 255, 255, 255],
  [252, 244, 212, 255],
  [205, 228, 243, 255],
];
const MARKERS = {
  native: { symbol: "diamond-open", color: "#4a5666", size: 5 },
  model: { symbol: "circle", color: BLUE, size: 5 },
  "outlier of the native": { symbol: "cross-thin-open", color: BLACK, size: 9, line: { width: 2 } },
  "outlier of the model": { symbol: "x", color: RED, size: 9 },
  marked: { symbol: "circle-open", color: MARK, size: 15, line: { width: 2 } },
};
const backgroundUrls = new Map();

function getBackgroundUrl(residueClass) {
  if (!backgroundUrls.has(residueClass)) {
    const { regions, classes } = summary.ramachandran;
    const grid = regions[classes.indexOf(residueClass)];
    const pixels = new ImageData(GRID_SIZE, GRID_SIZE);
    for (let cell = 0; cell < GRID_SIZE ** 2; cell++) {
      const x = Math.floor(cell / GRID_SIZE);
      const y = GRID_SIZE - 1 - (cell % GRID_SIZE);
      pixels.data.set(REGION_PIXELS[grid[cell]], 4 * (GRID_SIZE * y + x));
    }
    const canvas = createElement("canvas", { width: GRID_SIZE, height: GRID_SIZE });
    canvas.getContext("2d", { willReadFrequently: true }).putImageData(pixels, 0, 0);
    backgroundUrls.set(residueClass, canvas.toDataURL());
  }
  return backgroundUrls.get(residueClass);
}

/** Keep one of the points in each cell of CELL_DEGREES. */
function subsamplePoints(points) {
  const getCell = ({ phi, psi }) => 1000 * Math.round(phi / CELL_DEGREES) + Math.round(psi / CELL_DEGREES);
  return [...new Map(points.map((point) => [getCell(point), point])).values()];
}

/** Group the points of one class by the name of their marker. */
function groupPoints(model, pointsByRole, residueClass, isSubsampled) {
  const groups = Object.fromEntries(Object.keys(MARKERS).map((name) => [name, []]));
  for (const [role, allPoints] of Object.entries(pointsByRole)) {
    const points = allPoints.filter((point) => point.residueClass === residueClass);
    const inliers = points.filter((point) => point.region !== OUTLIER);
    const markedPoints = points.filter((point) => model.isMarked(point.index));
    groups[role] = isSubsampled ? subsamplePoints(inliers) : inliers;
    groups[`outlier of the ${role}`] = points.filter((point) => point.region === OUTLIER);
    groups.marked.push(...(isSubsampled ? subsamplePoints(markedPoints) : markedPoints));
  }
  return Object.entries(groups).filter(([, points]) => points.length > 0);
}

/** Build the figure. `pointsByRole` has the rated residues of the `model` and the `native`. */
export function buildRamachandranFigure(model, pointsByRole, classes, columnCount, isSubsampled) {
  const rowCount = Math.ceil(classes.length / columnCount);
  const legend = { orientation: "h", y: 1, yref: "container", yanchor: "top" };
  const layout = { images: [], annotations: [], showlegend: true, legend, margin: { l: 52, r: 8, t: 56, b: 46 } };
  const legendNames = new Set();
  const traces = classes.flatMap((residueClass, index) => {
    const suffix = index === 0 ? "" : index + 1;
    const column = index % columnCount;
    const row = Math.floor(index / columnCount);
    const xref = `x${suffix}`;
    const yref = `y${suffix}`;
    const isLastRow = row === rowCount - 1;
    const frame = { showgrid: false, showline: true, mirror: true, linecolor: GREY, nticks: 5 };
    layout[`xaxis${suffix}`] = createAxis(isLastRow ? "φ (°)" : "", {
      ...frame,
      range: [-180, 180],
      anchor: yref,
      showticklabels: isLastRow,
      domain: [column / columnCount, (column + 0.95) / columnCount],
    });
    layout[`yaxis${suffix}`] = createAxis(column === 0 ? "ψ (°)" : "", {
      ...frame,
      range: [-180, 180],
      anchor: xref,
      showticklabels: column === 0,
      domain: [1 - (row + 1) / rowCount, 1 - (row + (row === 0 ? 0 : 0.1)) / rowCount],
    });
    const placement = { x: -180, y: 180, sizex: 360, sizey: 360, sizing: "stretch", layer: "below" };
    layout.images.push({ source: getBackgroundUrl(residueClass), xref, yref, ...placement });
    const titlePosition = { xref: `${xref} domain`, yref: `${yref} domain`, x: 0.5, y: 1, yanchor: "bottom" };
    layout.annotations.push({ text: residueClass, showarrow: false, ...titlePosition });
    return groupPoints(model, pointsByRole, residueClass, isSubsampled).map(([name, points]) => {
      const showlegend = !legendNames.has(name);
      legendNames.add(name);
      return {
        name,
        legendgroup: name,
        showlegend,
        xaxis: xref,
        yaxis: yref,
        mode: "markers",
        marker: MARKERS[name],
        // An outlier at ±180° stays whole. Unclipped points are slower to draw, and the others are many.
        cliponaxis: name in pointsByRole,
        x: getColumn(points, "phi"),
        y: getColumn(points, "psi"),
        customdata: getColumn(points, "index"),
        text: points.map((point) => escapeMarkup(point.label)),
        hovertemplate: "%{text}: %{x:.0f}°, %{y:.0f}°",
      };
    });
  });
  return { traces, layout };
}
