// PRRGNVis's difference level: where one model departs from its native.

import { createAxis, createColourScale } from "../components/chart.js";
import { createEmptyPanel, createNote, createPanel } from "../components/layout.js";
import { createRangeButton, loadTarget, renderAgainstNative } from "../components/model-controls.js";
import { createResidueAxis } from "../components/residue-axis.js";
import { createResidueChart, createResidueLine, LINE_LAYOUT } from "../components/residue-chart.js";
import { createResidueMap } from "../components/residue-map.js";
import { createStripChart, listStripRows } from "../components/strip-chart.js";
import { createRange, hasFiniteValue } from "../core/arrays.js";
import { BLUE, GREEN, GREY, PINK } from "../core/colours.js";
import { escapeMarkup, formatNumber, formatPercent } from "../core/format.js";
import { superposedTargets } from "../core/run.js";
import { BY_CONTACTS, BY_SUPERPOSITION } from "../structure/model.js";
import { computeDistance } from "../structure/vectors.js";
import { CHAIN_SCHEME, createConfidenceSchemes, createTrueSchemes } from "../viewer/colouring.js";
import { createViewerPanel } from "../viewer/panel.js";

const SECONDARY_STATES = [
  { name: "coil", colour: "#f3e3bd", code: 0 },
  { name: "helix", colour: PINK, code: 1 },
  { name: "strand", colour: GREEN, code: 2 },
];
// Trans peptides lie at ±180°, so ω is drawn from −90° to 270°.
const TRACKS = [
  { name: "distance", title: "Deviation<br>(Å)" },
  { name: "phi", title: "φ (°)", minAngle: -180, tickvals: [-120, 0, 120] },
  { name: "psi", title: "ψ (°)", minAngle: -180, tickvals: [-120, 0, 120] },
  { name: "omega", title: "ω (°)", minAngle: -90, tickvals: [0, 180] },
  { name: "running_drmsd", title: "Running<br>dRMSD (Å)" },
];
const DISTANCE_SCALE = createColourScale(["#08306b", "#6baed6", "#f7fbff"], 0, 40);
const DIFFERENCE_SCALE = createColourScale(["#2166ac", "#ffffff", "#b2182b"], -15, 15);

function buildTrackFigure(model, width) {
  const xaxis = createResidueAxis(model, width, { anchor: `y${TRACKS.length}` });
  const layout = { ...LINE_LAYOUT, xaxis, margin: { l: 70, r: 16, t: 28, b: 46 } };
  // The native's torsions are stored along the mapping by contacts.
  const formatNative = (index) => (index < 0 ? "" : escapeMarkup(model.native.formatResidue(index)));
  const nativeLabels = Array.from(model.mapToNative(BY_CONTACTS), formatNative);
  const traces = TRACKS.flatMap(({ name, title, minAngle, tickvals }, track) => {
    const suffix = track === 0 ? "" : track + 1;
    const scale = tickvals ? { range: [minAngle - 15, minAngle + 375], tickvals } : { rangemode: "tozero" };
    const domain = [0.82 - 0.205 * track, 1 - 0.205 * track];
    layout[`yaxis${suffix}`] = createAxis(title, { ...scale, domain, fixedrange: true });
    const createLine = (seriesName, role, colour, labels) => {
      const values = (model.getSeries(seriesName) ?? []).map((value) => (value < minAngle ? value + 360 : value));
      const properties = { labels, yaxis: `y${suffix}`, legendgroup: role, showlegend: track === 1 };
      return createResidueLine(model, values, role, colour, properties);
    };
    const modelLine = createLine(name, "model", BLUE, model.hoverLabels);
    return tickvals ? [createLine(`native_${name}`, "native", GREY, nativeLabels), modelLine] : [modelLine];
  });
  return { traces, layout };
}

function createTrackPanel(model) {
  const fileName = [model.target, model.name, "torsions"];
  const segmentButtons = model.listRows(model.details.segments).map((segment) => {
    const range = [segment.first_residue, segment.last_residue];
    return createRangeButton(`${model.formatRange(range)} (${formatNumber(segment.mean_distance, 1)} Å)`, range);
  });
  return createPanel(
    "Along the chain",
    5,
    createResidueChart("tracks", model, {
      height: 500,
      fileName,
      buildFigure: (width) => buildTrackFigure(model, width),
    }),
    createNote(
      segmentButtons.length > 0
        ? ["Largest deviations: ", segmentButtons]
        : "No three residues in a row are 3.8 Å off.",
      !hasFiniteValue(model.getSeries("phi")) && " The model has no N and C atoms, and so no torsions.",
    ),
  );
}

function createMapPanels(model) {
  const { structure, native, nativeIndices } = model;
  const getPredicted = (row, column) => computeDistance(structure.trace[row], structure.trace[column]);
  const getTrue = (row, column) =>
    computeDistance(native.trace[nativeIndices[row]], native.trace[nativeIndices[column]]);
  const maps = [
    ["predicted", "Predicted CA distances", getPredicted, DISTANCE_SCALE],
    ["true", "True CA distances", getTrue, DISTANCE_SCALE],
    ["difference", "Predicted − true", (...pair) => getPredicted(...pair) - getTrue(...pair), DIFFERENCE_SCALE],
  ];
  return maps.map(([name, title, getValue, scale]) => {
    const options = { getValue, scale, height: 350, fileName: [model.target, model.name, name, "distances"] };
    const note = name === "difference" && createNote("Grey: a residue is absent from one of the structures.");
    return createPanel(title, 4, createResidueMap(`map-${name}`, model, options), note);
  });
}

function createSecondaryPanel(model) {
  const rows = listStripRows(model, "secondary");
  const differences = createRange(model.details.length)
    .map((index) => Math.round(rows[0].codes?.[index]) - Math.round(rows[1].codes?.[index]))
    .filter(Number.isFinite);
  if (differences.length === 0) {
    const reason = "It is assigned from a protein's N, CA and C atoms, which the model or the native lacks.";
    return createEmptyPanel("Secondary structure", 12, reason);
  }
  const agreement = differences.filter((difference) => difference === 0).length / differences.length;
  const fileName = [model.target, model.name, "secondary_structure"];
  const chart = createStripChart("secondary", model, SECONDARY_STATES, rows, { fileName });
  return createPanel(`Secondary structure: ${formatPercent(agreement)} of residues agree`, 12, chart);
}

export const differenceView = {
  name: "difference",
  title: "Difference",
  listsModels: true,
  isAvailable: superposedTargets.length > 0,
  load: () => loadTarget(superposedTargets),
  render: (data) =>
    renderAgainstNative(data, BY_SUPERPOSITION, (model) => [
      createViewerPanel("Superposed", 7, model, {
        schemes: [...createTrueSchemes(model), ...createConfidenceSchemes(model), CHAIN_SCHEME],
      }),
      createTrackPanel(model),
      createMapPanels(model),
      createSecondaryPanel(model),
    ]),
};
