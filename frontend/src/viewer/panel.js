// The panel around the viewer: its controls, legend and downloads.

import { createButton, createCheckbox, createMenu } from "../components/controls.js";
import { createNote, createPanel, createToolbar } from "../components/layout.js";
import { createElement, saveFile } from "../core/dom.js";
import { formatFileName } from "../core/format.js";
import { scheduleTask } from "../core/scheduler.js";
import { getFlag, getPreference, navigateTo } from "../core/state.js";
import { markRanges, toRange } from "../structure/ranges.js";
import { createLegend } from "./legend.js";
import { formatPdb } from "./pdb.js";
import { buildScene } from "./scene.js";
import { formatChimeraxScript, formatPymolScript } from "./scripts.js";
import { viewer } from "./viewer.js";

function createDownloadButtons(model, scheme, schemes) {
  const stem = formatFileName([model.target, model.name]);
  const files = { model: `${stem}.pdb`, native: model.native && `${stem}_native.pdb` };
  const scriptScheme = scheme.values && scheme;
  const bfactorScheme = scriptScheme ?? schemes.find((candidate) => candidate.values);
  return createElement(
    "div",
    { class: "downloads" },
    "Download",
    createButton("save-model", "Model", () => saveFile(files.model, formatPdb(model.structure, bfactorScheme))),
    model.native && createButton("save-native", "Native", () => saveFile(files.native, formatPdb(model.native))),
    createButton("save-pymol", "PyMOL", () => saveFile(`${stem}.pml`, formatPymolScript(files, scriptScheme))),
    createButton("save-chimerax", "ChimeraX", () => saveFile(`${stem}.cxc`, formatChimeraxScript(files, scriptScheme))),
    createButton("save-image", "PNG", () => viewer.saveImage(`${stem}.png`)),
  );
}

function markPickedResidue(model, index, event) {
  const anchor = event.shiftKey ? model.markedRanges[0]?.[0] : undefined;
  markRanges([anchor ? [anchor, index + 1].sort((a, b) => a - b) : toRange(index)]);
}

/**
 * Create the panel of `model`, and schedule its drawing. The first of `schemes` is the default.
 *
 * `isolatedChains` and `stickIndices` are as in `buildScene`. `note` is an element to show below the legend.
 */
export function createViewerPanel(title, columnCount, model, options) {
  const { isolatedChains = null, stickIndices = new Set(), showsNativeByDefault = true } = options;
  const schemes = new Map(options.schemes.filter(Boolean).map((scheme) => [scheme.name, scheme]));
  const scheme = schemes.get(getPreference("colour", [...schemes.keys()]));
  const showsNative = Boolean(model.native) && getFlag("native", showsNativeByDefault);
  const settings = { scheme, isolatedChains, stickIndices, showsNative, showsSideChains: getFlag("side-chains") };
  const scene = buildScene(model, settings);
  viewer.element.classList.add("stale");
  viewer.onPick = (index, event) => markPickedResidue(model, index, event);
  scheduleTask(viewer.element, () => viewer.showScene(scene), { isLast: true });
  const getLabel = (name) => schemes.get(name).title;
  return createPanel(
    title,
    columnCount,
    createToolbar(
      isolatedChains && createButton("show-all-chains", "Show all chains", () => navigateTo({ isolate: null })),
      createMenu("Colour", "colour", [...schemes.keys()], scheme.name, { getLabel }),
      model.native && createCheckbox("Native", "native", showsNative),
      createCheckbox("Side chains", "side-chains", settings.showsSideChains),
      createButton("reset-viewer", "Reset view", () => viewer.fitCamera()),
    ),
    viewer.element,
    createLegend(model, scene, settings),
    !model.structure.isSuperposed && createNote("This model could not be superposed, so it is in its file's frame."),
    options.note,
    createDownloadButtons(model, scheme, [...schemes.values()]),
  );
}
