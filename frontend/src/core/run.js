// The targets, models and methods of a run.

import { getColumn, listDistinct, toRows } from "./arrays.js";
import { loadPayload, summary } from "./data.js";
import { TARGET_RESETS } from "./state.js";

const payloadIds = new Map(summary.targetPayloads);
for (const target of summary.unlistedTargets) payloadIds.delete(target);

/** The labelled models, each with its true scores. */
export const models = toRows(summary.models).map((model, index) => Object.assign(model, { index }));
export const modelsByTarget = Map.groupBy(models, (model) => model.target);

export const hasDetails = (target) => payloadIds.has(target);

/** Load the residues and structures of `target`. Resolves to null if it has none, or their file is missing. */
export const loadDetails = async (target) => (hasDetails(target) ? loadPayload(payloadIds.get(target)) : null);

const canBeUnlabelled = models.length > 0 || summary.tables.length === 0;
export const unlabelledTargets = [...payloadIds.keys()].filter((name) => canBeUnlabelled && !modelsByTarget.has(name));
export const labelledTargets = [
  ...new Set([...modelsByTarget.keys(), ...payloadIds.keys()]).difference(new Set(unlabelledTargets)),
];

/** The targets with coordinates of both a model and the native. */
export const superposedTargets = listDistinct(
  getColumn(
    models.filter((model) => model.mirrored !== null && hasDetails(model.target)),
    "target",
  ),
);

const superposedTargetSet = new Set(superposedTargets);

/** Get the changes that open `target` in the view Difference, or false if it has no structures. */
export const getDifferenceChanges = (target, changes = {}) =>
  superposedTargetSet.has(target) && { ...TARGET_RESETS, view: "difference", target, ...changes };

/** The leaderboards of QA methods that have values per target. */
export const methodKinds = Object.keys(summary.comparisons).filter((kind) => kind !== "predictors");
export const methodNames = listDistinct(methodKinds.flatMap((kind) => summary.comparisons[kind].entrants));

/** List the declared true scores of `level` that are keys of `row`. */
export const listTrueScores = (level, row) =>
  summary.trueScores.filter((score) => score.levels.includes(level) && score.name in row);

export const tablesByName = new Map(summary.tables.map((table) => [table.name, table]));
export const entrantsByName = new Map(summary.entrants.map((entrant) => [entrant.name, entrant]));

/** Find the column `name` of one of the run's tables. */
export const findColumn = (table, name) => table?.columns?.find((column) => column.name === name);
