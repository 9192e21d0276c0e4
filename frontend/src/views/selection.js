// Targets without a native: which model to take, and why.

import { createAxis, createChart, createColourScale, createPairLabels, createSecondAxis } from "../components/chart.js";
import { createNumberColumn, createTextColumn } from "../components/columns.js";
import { createMenu } from "../components/controls.js";
import { createEmptyPanel, createNote, createPage, createPanel } from "../components/layout.js";
import {
  createRangeButton,
  createResidueControls,
  createTargetMenu,
  loadTarget,
} from "../components/model-controls.js";
import { createResidueChart, createResidueLine, LINE_LAYOUT } from "../components/residue-chart.js";
import { createResidueMap } from "../components/residue-map.js";
import { createTable } from "../components/table.js";
import { computeExtent, createRange, getColumn, hasFiniteValue } from "../core/arrays.js";
import { BLUE, GREEN, ORANGE, RED } from "../core/colours.js";
import { MISSING_PAYLOAD, summary } from "../core/data.js";
import { createElement } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { unpackMatrix, unpackRow } from "../core/packing.js";
import { unlabelledTargets } from "../core/run.js";
import { getFlag, navigateTo, resolveOption } from "../core/state.js";
import { Model } from "../structure/model.js";
import { markRanges } from "../structure/ranges.js";
import { CHAIN_SCHEME, createConfidenceSchemes, createEstimateScheme } from "../viewer/colouring.js";
import { createViewerPanel } from "../viewer/panel.js";

const DEFAULT_METHOD = "qdistance_plus";
const RATING_CLASSES = { reliable: "reliable", doubtful: "doubtful", "probably wrong": "wrong" };
const MAX_PAE_SIDE = 250;
const PAE_SCALE = createColourScale(["#00441b", "#74c476", "#f7fcf5"], 0, 30, 0.4);
const ESTIMATE_COLUMNS = [
  ["score", "Estimate", "The method's estimate of the model's global score."],
  ["score_low", "From", "The lower end of the estimate's 95% interval."],
  ["score_high", "To", "The upper end of the estimate's 95% interval."],
  ["interface_score", "Interface", "The method's estimate for the model's interfaces."],
];
const SELF_REPORTED_COLUMNS = [
  ["plddt", "pLDDT", "The predictor's own estimate of lDDT, averaged over residues."],
  ["ptm", "pTM", "The predictor's own estimate of the TM-score."],
  ["iptm", "ipTM", "The predictor's own estimate of the TM-score between chains."],
  ["ipsae", "ipSAE", "An interface score computed from the predicted aligned error."],
];

function createVerdictPanel(model, verdict) {
  const { target, details } = model;
  const bestModel = verdict.model === null ? model : new Model(target, details, verdict.model);
  const createMarkButton = (range) => createRangeButton(bestModel.formatRange(range), range, { model: verdict.model });
  const panel = createPanel(
    "Verdict",
    12,
    createElement("p", { class: "headline" }, verdict.sentences[0]),
    createElement("p", {}, verdict.sentences.slice(1).join(" ")),
    verdict.distrusted.length > 0 && createNote("Mark unreliable residues: ", verdict.distrusted.map(createMarkButton)),
    summary.unusedModels.map((text) => createNote(`Not used: ${text}`)),
  );
  panel.classList.add("verdict", RATING_CLASSES[verdict.rating] ?? "unrated");
  return panel;
}

function createModelListPanel(model, verdict) {
  const [{ details }, { order, rating }] = [model, verdict];
  const sortValues = (values) => order.map((row) => values[row]);
  const getSelfReported = (name) => sortValues(getColumn(details.selfReported, name));
  const names = sortValues(details.models);
  const bestRemark = (rating ?? "reliable") === "reliable" ? "take" : `best, ${rating}`;
  const getRemark = (name) => (name === verdict.model ? bestRemark : verdict.ties.includes(name) ? "tied" : "");
  const columns = [
    createTextColumn("Model", "The name of the model.", names, { getChanges: (row) => ({ model: names[row] }) }),
    createTextColumn("Verdict", "The recommended model, and those that are tied with it.", names.map(getRemark)),
    ...ESTIMATE_COLUMNS.map(([name, ...texts]) => createNumberColumn(...texts, sortValues(verdict[name]))),
    ...SELF_REPORTED_COLUMNS.map(([name, ...texts]) => createNumberColumn(...texts, getSelfReported(name))),
    createNumberColumn("Predictor's rank", "The rank that its predictor gave it.", getSelfReported("rank"), {
      decimals: 0,
    }),
  ];
  const fileName = [model.target, verdict.method, "estimates"];
  const table = createTable("estimates", columns, { fileName, currentRow: order.indexOf(model.row), pageSize: 15 });
  const limit = `The page has the best ${names.length} of ${formatCount(details.poolSize, "model")}.`;
  const note = names.length < details.poolSize && createNote(limit);
  return createPanel(`The models in order, by ${verdict.method}`, 8, table, note);
}

function createConfidencePanel(model, method, estimates) {
  const title = `Along ${model.name}`;
  const lines = [
    [estimates?.kind === "distance" ? estimates.values : null, "estimated error", RED, {}],
    [model.getSeries("self_reported_error"), "self-reported error", ORANGE, {}],
    [estimates?.kind === "lddt" ? estimates.values : null, "estimated lDDT", GREEN, { yaxis: "y2" }],
    [model.getSeries("plddt"), "pLDDT", BLUE, { yaxis: "y2" }],
  ].filter(([values]) => hasFiniteValue(values));
  if (lines.length === 0) {
    return createEmptyPanel(title, 12, "The method estimates no residues, and the model reports no confidence.");
  }
  const layout = {
    ...LINE_LAYOUT,
    yaxis: createAxis("Error (Å)", { rangemode: "tozero", fixedrange: true }),
    yaxis2: createSecondAxis("lDDT, pLDDT", { range: [0, 1.02] }),
    margin: { l: 56, r: 56, t: 28, b: 46 },
  };
  const chart = createResidueChart("confidence", model, {
    key: method,
    height: 250,
    fileName: [model.target, model.name, "confidence"],
    buildFigure: () => ({ traces: lines.map((line) => createResidueLine(model, ...line)), layout }),
  });
  return createPanel(title, 12, chart);
}

function createPaePanel(model, pae) {
  const rows = [];
  const getValue = (row, column) => {
    rows[row] ??= unpackRow(pae, row / pae.step);
    return rows[row][column / pae.step];
  };
  const map = createResidueMap("pae", model, {
    getValue,
    scale: PAE_SCALE,
    storedStep: pae.step,
    maxSide: MAX_PAE_SIDE,
    height: 500,
    fileName: [model.target, model.name, "pae"],
    onSelect: (ranges) => markRanges(ranges, { isolate: model.isAssembly ? "1" : null }),
  });
  const note = createNote(
    "The expected error of the residue on the x axis, with the model aligned on the residue on the y axis. ",
    `Drag a box to mark those residues${model.isAssembly ? " and show their chains" : ""}.`,
  );
  return createPanel("Predicted aligned error", 5, map, note);
}

function buildSimilarityFigure(model, indices, names) {
  const matrix = unpackMatrix(model.details.similarity);
  const ranks = createRange(indices.length, 1);
  const heatmap = {
    type: "heatmap",
    x: ranks,
    y: ranks,
    z: indices.map((row) => indices.map((column) => matrix[row][column])),
    colorscale: "Cividis",
    zmin: Math.min(0.8, computeExtent(matrix.flat())[0]),
    zmax: 1,
    colorbar: {
      thickness: 10,
      outlinewidth: 0,
      title: { text: model.isAssembly ? "TM-score" : "GDT_TS", side: "right" },
    },
    ...createPairLabels(names),
    hovertemplate: "%{customdata} and %{text}: %{z:.3f}<extra></extra>",
  };
  const ticks = indices.length <= 12 && { dtick: 1 };
  const layout = {
    xaxis: createAxis("Models, best first", ticks),
    yaxis: createAxis("", { range: [indices.length + 0.5, 0.5], ...ticks }),
    margin: { l: 40, r: 16, t: 8, b: 46 },
  };
  return { traces: [heatmap], layout };
}

function createSimilarityPanel(model, verdict) {
  const title = "Which models agree";
  const { similarity, models } = model.details;
  if (models.length === 1) return createEmptyPanel(title, 4, "There is only one model.");
  if (!similarity) return createEmptyPanel(title, 4, "No method of this run compares the models.");
  const names = verdict.order.map((row) => models[row]);
  const chart = createChart("similarity", {
    key: [model.target, verdict.method],
    height: 320,
    fileName: [model.target, "agreement"],
    buildFigure: () => buildSimilarityFigure(model, verdict.order, names),
    onClick: ({ y }) => navigateTo({ model: names[y - 1] }),
  });
  return createPanel(title, 4, chart, createNote("Click a row to select that model."));
}

/** List the chains with marked residues, if the user asked to see only those. */
function listIsolatedChains(model) {
  const { structure, markedRanges } = model;
  if (!getFlag("isolate") || markedRanges.length === 0) return null;
  const { starts } = structure;
  const isMarked = (chain) => markedRanges.some(([first, last]) => last > starts[chain] && first <= starts[chain + 1]);
  return structure.listChains().filter(isMarked);
}

export const selectionView = {
  name: "selection",
  title: "Model selection",
  isAvailable: unlabelledTargets.length > 0,
  isIsolated: true,
  load: () => loadTarget(unlabelledTargets),
  render({ target, details }) {
    const targetMenu = unlabelledTargets.length > 1 && createTargetMenu(unlabelledTargets, target);
    if (!details?.verdicts?.length) {
      const reason = details ? "No method gave an estimate for this target." : MISSING_PAYLOAD;
      return createPage([targetMenu], createEmptyPanel("No estimates", 12, reason));
    }
    const methods = getColumn(details.verdicts, "method");
    const method = resolveOption("method", methods, methods.includes(DEFAULT_METHOD) ? DEFAULT_METHOD : methods[0]);
    const verdict = details.verdicts[methods.indexOf(method)];
    const names = verdict.order.map((row) => details.models[row]);
    const model = new Model(target, details, resolveOption("model", names));
    const estimates = model.getEstimates(method);
    const pae = details.pae.find((entry) => entry.model === model.name);
    const schemes = [createEstimateScheme(estimates), ...createConfidenceSchemes(model), CHAIN_SCHEME];
    const missingPaeReason = "This model came with none, is not among the best 25, or no method of the run reads it.";
    return createPage(
      [
        targetMenu,
        methods.length > 1 && createMenu("Method", "method", methods, method),
        createMenu("Model", "model", names, model.name),
        createResidueControls(model),
      ],
      createVerdictPanel(model, verdict),
      createViewerPanel("Structure", pae ? 7 : 12, model, { schemes, isolatedChains: listIsolatedChains(model) }),
      pae && createPaePanel(model, pae),
      createConfidencePanel(model, method, estimates),
      createModelListPanel(model, verdict),
      createSimilarityPanel(model, verdict),
      !pae && createEmptyPanel("Predicted aligned error", 12, missingPaeReason),
    );
  },
};
