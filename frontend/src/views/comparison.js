// One method or predictor against another, target by target.

import { hasView } from "../app.js";
import { createMenu } from "../components/controls.js";
import { createPage } from "../components/layout.js";
import { summary } from "../core/data.js";
import { getDifferenceChanges, methodKinds, methodNames, tablesByName } from "../core/run.js";
import { getParameter, resolveOption, TARGET_RESETS } from "../core/state.js";
import { createLeaderboardPanel } from "../panels/leaderboard.js";
import { createPairPanels } from "../panels/pair.js";
import { createRocPanel } from "../panels/roc.js";

/** Resolve two entrants, and create their menus. Selecting the other menu's entrant swaps the two. */
function resolvePair(title, parameters, options) {
  const first = resolveOption(parameters[0], options);
  const second = resolveOption(parameters[1], options, options.find((name) => name !== first) ?? first);
  const names = [first, second];
  const menus = [title, "against"].map((label, side) => {
    const getSwap = (name) => (name === names[1 - side] ? { [parameters[1 - side]]: names[side] } : {});
    const getChanges = (name) => ({ ...getSwap(name), ...(parameters[0] === "predictor" && { model: null }) });
    return createMenu(label, parameters[side], options, names[side], { getChanges });
  });
  return { names, menus };
}

function resolveMeasure(parameter, { measures, rankedBy }) {
  const measure = resolveOption(parameter, measures, measures.includes(rankedBy) ? rankedBy : measures[0]);
  const getLabel = (name) => summary.measures[name].title;
  return { measure, measureMenu: createMenu("by", parameter, measures, measure, { getLabel }) };
}

export const methodsView = {
  name: "methods",
  title: "Compare methods",
  isAvailable: methodNames.length > 0,
  render() {
    const { names, menus } = resolvePair("Method", ["method", "other"], methodNames);
    const hasMeasure = (kind) => summary.comparisons[kind].measures.includes(getParameter("measure"));
    const kind = resolveOption("kind", methodKinds, methodKinds.find(hasMeasure) ?? methodKinds[0]);
    const { measure, measureMenu } = resolveMeasure("measure", summary.comparisons[kind]);
    const kindMenu = createMenu("on", "kind", methodKinds, kind, {
      getLabel: (name) => summary.comparisons[name].title,
      getChanges: () => ({ measure: null }),
    });
    const getTargetChanges = (target) =>
      hasView("models") && { ...TARGET_RESETS, view: "models", target, predictor: null };
    return createPage(
      [menus, methodKinds.length > 1 && kindMenu, measureMenu],
      createPairPanels(kind, measure, names, getTargetChanges),
      createRocPanel(kind === "interface_residues" ? kind : "local", names),
    );
  },
};

export const predictorsView = {
  name: "predictors",
  title: "Compare predictors",
  isAvailable: summary.comparisons.predictors?.entrants.length > 1,
  render() {
    const comparison = summary.comparisons.predictors;
    const { names, menus } = resolvePair("Predictor", ["predictor", "rival"], comparison.entrants);
    const { measure, measureMenu } = resolveMeasure("score", comparison);
    const table = tablesByName.get("predictors");
    return createPage(
      [menus, measureMenu],
      createPairPanels("predictors", measure, names, getDifferenceChanges),
      table.columns && createLeaderboardPanel(table),
    );
  },
};
