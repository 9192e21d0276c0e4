// The controls of the views that show one model.

import { MISSING_PAYLOAD } from "../core/data.js";
import { createElement } from "../core/dom.js";
import { formatNumber } from "../core/format.js";
import { loadDetails, modelsByTarget } from "../core/run.js";
import { addNotice, getParameter, navigateTo, resolveOption, setResolvedOption, TARGET_RESETS } from "../core/state.js";
import { Model } from "../structure/model.js";
import { formatRangeParameter, markRanges } from "../structure/ranges.js";
import { createButton, createMenu } from "./controls.js";
import { createEmptyPanel, createPage, createStatistics } from "./layout.js";

const MARKING_HINT = "Drag along residues, or click the structure, to mark them and zoom to them.";

/** Resolve the target, and load its details. The default is one that the selected predictor has a model of. */
export async function loadTarget(targets) {
  const predictor = getParameter("predictor");
  const hasPredictor = (name) => modelsByTarget.get(name)?.some((model) => model.predictor === predictor);
  const target = resolveOption("target", targets, targets.find(hasPredictor) ?? targets[0]);
  return { targets, target, details: await loadDetails(target) };
}

/** Resolve the model's name. The default is the selected predictor's first, and the predictor follows the model. */
export function resolveModelName(target, names, fallback = names[0]) {
  const pool = modelsByTarget.get(target) ?? [];
  const predictor = getParameter("predictor");
  const firstModel = pool.find(
    (model) => model.predictor === predictor && model.is_first && names.includes(model.model),
  );
  if (predictor !== null && !firstModel && getParameter("model") === null) {
    addNotice(`${predictor} has no model of ${target}.`);
  }
  const name = resolveOption("model", names, firstModel?.model ?? fallback);
  const labelledModel = pool.find((model) => model.model === name && model.tm_score !== null);
  setResolvedOption("predictor", labelledModel?.predictor ?? null);
  return name;
}

export const createTargetMenu = (targets, target, resets = {}) =>
  createMenu("Target", "target", targets, target, { getChanges: () => ({ ...TARGET_RESETS, ...resets }) });

/** Create a button that marks `range`, and applies further `changes`. */
export const createRangeButton = (text, range, changes) =>
  createElement("button", { class: "chip", onclick: () => markRanges([range], changes) }, text);

/** Create the controls of the marked residues, and of the zoom of the charts along the residues. */
export function createResidueControls(model, { hint = MARKING_HINT, isZoomable = true } = {}) {
  const { markedRanges, visibleRange, details } = model;
  const isMarked = markedRanges.length > 0;
  const zoomTo = (range) => navigateTo({ zoom: formatRangeParameter([range]) });
  const clearMarks = () => navigateTo({ residues: null, isolate: null });
  const markedText = markedRanges.map((range) => model.formatRange(range)).join(", ");
  const isZoomed = visibleRange[0] > 1 || visibleRange[1] < details.length;
  return createElement(
    "div",
    { class: "residue-controls" },
    isMarked
      ? [
          createButton("clear-marks", `Marked: ${markedText} ✕`, clearMarks),
          isZoomable &&
            createButton("zoom-in", "Zoom to marked", () => zoomTo([markedRanges[0][0], markedRanges.at(-1)[1]])),
        ]
      : createElement("span", {}, hint),
    isZoomable &&
      isZoomed && [
        createElement("span", {}, `Charts show ${model.formatRange(visibleRange)}.`),
        createButton("zoom-out", "Show all residues", () => zoomTo([1, details.length])),
      ],
  );
}

function createScoreSummary(model) {
  const { scores, isAssembly } = model;
  const pairs = [
    ["lDDT", formatNumber(scores.lddt)],
    ["GDT_TS", formatNumber(scores.gdt_ts)],
    ["TM-score", formatNumber(scores.tm_score)],
    isAssembly ? ["DockQ", formatNumber(scores.dockq)] : ["dRMSD", `${formatNumber(scores.drmsd, 2)} Å`],
    scores.mirrored && ["Chirality", "mirror image fits better"],
  ];
  return createStatistics(pairs.filter(Boolean));
}

/** Render a view of one model against its native. `createPanels` receives the Model. */
export function renderAgainstNative({ targets, target, details }, mapping, createPanels, controlOptions) {
  const targetMenu = createTargetMenu(targets, target);
  if (!details?.natives) {
    const reason = details ? "The native's sequence differs from that of most models." : MISSING_PAYLOAD;
    return createPage([targetMenu], createEmptyPanel("No structures", 12, reason));
  }
  const model = new Model(target, details, resolveModelName(target, details.models), mapping);
  const controls = [targetMenu, createMenu("Model", "model", details.models, model.name), createScoreSummary(model)];
  return createPage([controls, createResidueControls(model, controlOptions)], createPanels(model));
}
