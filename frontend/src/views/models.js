// One target's estimates against the truth, down to the residues of one model.

import { createAxis, createChart, createDiagonal } from "../components/chart.js";
import { createNumberColumn, createScoreColumns, createTextColumn } from "../components/columns.js";
import { createMenu } from "../components/controls.js";
import { createEmptyPanel, createNote, createPage, createPanel } from "../components/layout.js";
import { createResidueControls, createTargetMenu, loadTarget, resolveModelName } from "../components/model-controls.js";
import { createResidueChart, createResidueLine, LINE_LAYOUT } from "../components/residue-chart.js";
import { createTable } from "../components/table.js";
import { getColumn, hasFiniteValue } from "../core/arrays.js";
import { BLACK, BLUE, ORANGE } from "../core/colours.js";
import { MISSING_PAYLOAD, summary } from "../core/data.js";
import { escapeMarkup } from "../core/format.js";
import { unpackFloat32 } from "../core/packing.js";
import { hasDetails, labelledTargets, listTrueScores, methodNames, modelsByTarget } from "../core/run.js";
import { navigateTo, resolveOption } from "../core/state.js";
import { BY_CONTACTS, BY_SUPERPOSITION, Model } from "../structure/model.js";
import { CHAIN_SCHEME, createConfidenceSchemes, createEstimateScheme, createTrueSchemes } from "../viewer/colouring.js";
import { createViewerPanel } from "../viewer/panel.js";

const SCORES_TITLE = "Estimated against true score";

/** List the labelled models of `target`, each with the `estimate` of `method`. */
function listEstimatedModels(target, method) {
  const packed = summary.scores.find((entry) => entry.method === method)?.scores;
  const estimates = packed ? unpackFloat32(packed) : [];
  return (modelsByTarget.get(target) ?? []).map((model) => ({ ...model, estimate: estimates[model.index] ?? NaN }));
}

function createScoresPanel(columnCount, { target, method, name }, scoredModels, topModel) {
  const { title, isFraction, unit } = summary.truth;
  if (scoredModels.length === 0) {
    const reason = `No model of ${target} has both a global score by ${method} and a true ${title}.`;
    return createEmptyPanel(SCORES_TITLE, columnCount, reason);
  }
  const isBounded = scoredModels.every(({ estimate }) => estimate >= 0 && estimate <= 1);
  const createTrace = (traceName, members, marker) => ({
    name: traceName,
    x: getColumn(members, "truth"),
    y: getColumn(members, "estimate"),
    customdata: getColumn(members, "model"),
    text: members.map(({ model }) => escapeMarkup(model)),
    mode: "markers",
    marker,
    hovertemplate: "%{text}<br>true %{x:.3f}, estimated %{y:.3f}<extra></extra>",
  });
  const buildFigure = () => ({
    traces: [
      createTrace("models", scoredModels, { color: BLUE, size: 7, opacity: 0.6 }),
      createTrace(
        "selected",
        scoredModels.filter(({ model }) => model === name),
        { color: ORANGE, size: 12 },
      ),
      createTrace("top-ranked", [topModel], { color: BLACK, size: 16, symbol: "diamond-open" }),
    ],
    layout: {
      xaxis: createAxis(
        escapeMarkup(`True ${title}${unit ? ` (${unit})` : ""}`),
        isFraction ? { range: [0, 1.02] } : {},
      ),
      yaxis: createAxis("Estimate", isBounded ? { range: [0, 1.02] } : {}),
    },
  });
  const chart = createChart("scores", {
    key: [target, method, name],
    zoomKey: [target, method],
    height: 520,
    fileName: [target, method, "estimates"],
    shapes: isFraction && isBounded ? [createDiagonal(0, 1)] : [],
    buildFigure,
    onClick: (point) => navigateTo({ model: point.customdata }),
  });
  return createPanel(SCORES_TITLE, columnCount, chart, createNote("Click a model to select it, or drag to zoom."));
}

function createPoolPanel({ target, method, name }, pool) {
  const { title, isFraction, name: truthName } = summary.truth;
  const errors = pool.map(({ estimate, truth }) => (isFraction && truth !== null ? estimate - truth : NaN));
  const scores = listTrueScores("model", summary.models);
  const truthScore = { ...scores.find((score) => score.name === truthName), name: "truth", title };
  const names = getColumn(pool, "model");
  const columns = [
    createTextColumn("Model", "The name of the model.", names, { getChanges: (row) => ({ model: names[row] }) }),
    createNumberColumn("Estimate", `The global score by ${method}.`, getColumn(pool, "estimate")),
    ...createScoreColumns([truthScore], pool),
    createNumberColumn("Estimate − true", `The estimate minus the true ${title}.`, errors),
    createNumberColumn("Absolute error", "The absolute value of that difference.", errors.map(Math.abs)),
    ...createScoreColumns(
      scores.filter((score) => score.name !== truthName),
      pool,
    ),
  ];
  const options = { fileName: [target, method, "models"], currentRow: names.indexOf(name), pageSize: 25 };
  return createPanel(`The models of ${target}`, 12, createTable("pool", columns, options));
}

function createResiduePanel(model, method, estimates, kind) {
  const trueValues = model.getSeries(kind);
  const lines = [
    [trueValues, "true", BLACK],
    [estimates?.values, "estimated", ORANGE],
  ].filter(([values]) => hasFiniteValue(values));
  const yaxis = createAxis(kind === "distance" ? "Error (Å)" : "lDDT", { rangemode: "tozero", fixedrange: true });
  const chart = createResidueChart("errors", model, {
    key: method,
    height: 240,
    fileName: [model.target, model.name, method, "residues"],
    buildFigure: () => ({
      traces: lines.map((line) => createResidueLine(model, ...line)),
      layout: { ...LINE_LAYOUT, yaxis },
    }),
  });
  const remarks = [
    !hasFiniteValue(trueValues) && `The labels have no ${kind === "lddt" ? "lDDT" : "distances"} for its residues. `,
    !estimates && `${method} estimates none of its residues. `,
  ];
  return createPanel(`Along ${model.name}`, 12, chart, createNote(remarks, "A gap in a line is an unscored residue."));
}

/** Create the model, with the chain mapping of the true values that the method's estimates are compared with. */
function createModel({ target, method, name }, details) {
  const model = new Model(target, details, name);
  const estimates = model.getEstimates(method);
  const kind = estimates?.kind ?? (details.series.distance ? "distance" : "lddt");
  if (model.native) model.nativeIndices = model.mapToNative(kind === "lddt" ? BY_CONTACTS : BY_SUPERPOSITION);
  return { model, estimates, kind };
}

export const modelsView = {
  name: "models",
  title: "Models",
  listsModels: true,
  isAvailable: methodNames.length > 0 && labelledTargets.length > 0,
  load: () => loadTarget(labelledTargets),
  render({ target, details }) {
    const method = resolveOption("method", methodNames);
    const pool = listEstimatedModels(target, method);
    const scoredModels = pool.filter(({ estimate, truth }) => Number.isFinite(estimate) && truth !== null);
    const topModel = scoredModels.toSorted((a, b) => b.estimate - a.estimate)[0];
    const names = pool.length > 0 ? getColumn(pool, "model") : (details?.models ?? []);
    const selection = { target, method, name: resolveModelName(target, names, topModel?.model ?? names[0]) };
    const { model, estimates, kind } = details?.models.includes(selection.name) ? createModel(selection, details) : {};
    const hasStructure = model?.structure.hasAtoms;
    const missingResiduesReason =
      hasDetails(target) && !details ? MISSING_PAYLOAD : "The data set has no true scores of this model's residues.";
    const listSchemes = () => [
      ...createTrueSchemes(model),
      createEstimateScheme(estimates),
      ...createConfidenceSchemes(model),
      CHAIN_SCHEME,
    ];
    return createPage(
      [
        createMenu("Method", "method", methodNames, method),
        createTargetMenu(labelledTargets, target, { predictor: null }),
        createMenu("Model", "model", names, selection.name),
        model && createResidueControls(model),
      ],
      hasStructure && createViewerPanel("Structure", 7, model, { schemes: listSchemes(), showsNativeByDefault: false }),
      createScoresPanel(hasStructure ? 5 : 12, selection, scoredModels, topModel),
      model
        ? createResiduePanel(model, method, estimates, kind)
        : createEmptyPanel("Residues", 12, missingResiduesReason),
      model && !hasStructure && createEmptyPanel("Structure", 12, "The data set has no coordinates of the native."),
      pool.length > 0 && createPoolPanel(selection, pool),
    );
  },
};
