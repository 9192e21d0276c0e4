// Plotly's charts. A chart keeps its element between selections, and is drawn again only if its key changes.

import plotlySource from "plotly.js-cartesian-dist-min" with { type: "text" };
import { GREY } from "../core/colours.js";
import { createElement, runLibrary } from "../core/dom.js";
import { escapeMarkup, formatFileName } from "../core/format.js";
import { scheduleTask, yieldToBrowser } from "../core/scheduler.js";
import { createButton } from "./controls.js";
import { createToolbar } from "./layout.js";

const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false };
const BASE_LAYOUT = {
  margin: { l: 56, r: 16, t: 28, b: 46 },
  font: { family: "system-ui, sans-serif", size: 12, color: "#3d4a5c" },
  legend: { orientation: "h", y: 1.01, yanchor: "bottom", bgcolor: "rgba(0,0,0,0)" },
  hovermode: "closest",
};
const charts = new Map();

function loadPlotly() {
  if (!globalThis.Plotly) runLibrary(plotlySource);
  return globalThis.Plotly;
}

/** Initialize Plotly, and run its drawing code once. */
export async function preloadCharts() {
  const Plotly = loadPlotly();
  const element = createElement("div");
  await yieldToBrowser();
  await Plotly.newPlot(element, [{ y: [0, 1] }, { type: "heatmap", z: [[0]] }], { showlegend: true }, CONFIG);
  Plotly.purge(element);
}

export function createAxis(title, properties = {}) {
  // Otherwise Plotly measures each label to rotate or hide it, and each measurement forces a layout of the page.
  const labels = { tickangle: 0, ticklabeloverflow: "allow" };
  return {
    title: { text: title, standoff: 6 },
    type: "linear",
    zeroline: false,
    gridcolor: "#edf0f4",
    ...labels,
    ...properties,
  };
}

/** Create an axis at the right, over the first y axis. */
export function createSecondAxis(title, properties) {
  const placement = { overlaying: "y", side: "right" };
  return createAxis(title, { ...placement, showgrid: false, tickmode: "auto", fixedrange: true, ...properties });
}

/** Create the properties of a heat map whose cells name their column as `text` and their row as `customdata`. */
export function createPairLabels(names) {
  const labels = names.map(escapeMarkup);
  return { text: labels.map(() => labels), customdata: labels.map((label) => Array(labels.length).fill(label)) };
}

/** Create a heat map's scale from `zmin` to `zmax`. The second of three `colours` lies at the fraction `middle`. */
export function createColourScale(colours, zmin, zmax, middle = 0.5) {
  return { colorscale: [0, middle, 1].map((stop, index) => [stop, colours[index]]), zmin, zmax };
}

export function createDiagonal(start, end) {
  const line = { color: GREY, dash: "dot", width: 1 };
  return { type: "line", x0: start, y0: start, x1: end, y1: end, layer: "below", line };
}

async function* drawChart(chart, { key, zoomKey = key, buildFigure, shapes = [], onClick }) {
  const { element } = chart;
  const Plotly = loadPlotly();
  const { clientWidth: width, clientHeight: height } = element;
  const figureKey = JSON.stringify([key, width]);
  const shapesKey = JSON.stringify(shapes);
  if (figureKey !== chart.figureKey) {
    const { traces, layout } = buildFigure(width);
    yield;
    const uirevision = JSON.stringify(zoomKey);
    chart.resetRanges = Object.fromEntries(
      Object.entries(layout)
        .filter(([name]) => /^[xy]axis/.test(name))
        .map(([name, { range }]) => (range ? [`${name}.range`, [...range]] : [`${name}.autorange`, true])),
    );
    await Plotly.react(element, traces, { ...BASE_LAYOUT, width, height, uirevision, shapes, ...layout }, CONFIG);
  } else if (shapesKey !== chart.shapesKey) {
    await Plotly.relayout(element, { shapes });
  }
  Object.assign(chart, { figureKey, shapesKey });
  element.removeAllListeners("plotly_click");
  if (onClick) element.on("plotly_click", ({ points }) => onClick(points[0]));
  element.removeAllListeners("plotly_doubleclick");
  element.on("plotly_doubleclick", () => resetZoom(chart));
  element.classList.remove("stale");
}

const resetZoom = (chart) => loadPlotly().relayout(chart.element, structuredClone(chart.resetRanges));

/**
 * Create a chart with its toolbar, and schedule its drawing.
 *
 * `options.key` identifies the data, and `buildFigure` returns its `traces` and `layout` for a width in px. The user's
 * zoom lasts until `zoomKey` changes. `fileName` has the parts of its download's name. `onMount` receives the
 * element. With `isSquare`, a narrow panel reduces the `height`.
 */
export function createChart(id, options) {
  if (!charts.has(id)) charts.set(id, { element: createElement("div", { id, class: "chart" }) });
  const chart = charts.get(id);
  const { height, fileName, isZoomable = true, isSquare = false } = options;
  const { element } = chart;
  element.style.height = `${height}px`;
  element.classList.add("stale");
  element.classList.toggle("square", isSquare);
  options.onMount?.(element);
  scheduleTask(element, () => drawChart(chart, options));
  const download = () => {
    const size = { width: element.clientWidth, height: element.clientHeight };
    loadPlotly().downloadImage(element, { format: "svg", filename: formatFileName(fileName), ...size });
  };
  const resetButton = createButton(`reset-${id}`, "Reset zoom", () => resetZoom(chart));
  resetButton.setAttribute("aria-description", "Drag on the chart to zoom in.");
  return [createToolbar(isZoomable && resetButton, createButton(`save-${id}`, "SVG", download)), element];
}
