// A table of the run, with links from its names to the other views.

import { hasView } from "../app.js";
import { createNote, createPanel } from "../components/layout.js";
import { createTable, getSortOrder } from "../components/table.js";
import { summary } from "../core/data.js";
import { formatByline } from "../core/format.js";
import { entrantsByName, findColumn, getDifferenceChanges, methodNames, modelsByTarget } from "../core/run.js";
import { TARGET_RESETS } from "../core/state.js";

/** Get the changes that compare the entrant `name`, by the column that `table` is sorted by. */
export function getComparisonChanges(table, columnName, name) {
  const kind = Object.keys(summary.comparisons).findLast((candidate) => table.name.startsWith(candidate));
  const sortedName = getSortOrder(table.name, table.columns).column?.name;
  const measure = [sortedName, table.rankedBy].find((key) => summary.comparisons[kind]?.measures.includes(key)) ?? null;
  if (columnName === "method") {
    const methodKind = kind === "predictors" ? null : kind;
    return (
      methodNames.includes(name) && { view: "methods", kind: methodKind ?? null, measure, method: name, other: null }
    );
  }
  if (!summary.comparisons.predictors?.entrants.includes(name)) return null;
  if (kind === "predictors" && hasView("predictors")) {
    return { view: "predictors", predictor: name, score: measure, rival: null, model: null };
  }
  return hasView("accuracy") && { view: "accuracy", predictor: name, class: null, band: null, model: null };
}

function getTargetChanges(table, row, target) {
  const getCell = (name) => findColumn(table, name)?.cells[row] ?? null;
  const method = getCell("method");
  const predictor = getCell("predictor");
  if (hasView("models") && methodNames.includes(method) && modelsByTarget.has(target)) {
    return { ...TARGET_RESETS, view: "models", target, method, predictor: null };
  }
  return getDifferenceChanges(target, { predictor });
}

/** Add the links, the entrants' details and the marks of imputed values to a column of `table`. */
function decorateColumn(table, column) {
  const { name, cells } = column;
  if (name === "target") return { ...column, getChanges: (row) => getTargetChanges(table, row, cells[row]) };
  if (name === "method" || name === "predictor") {
    const getChanges = (row) =>
      entrantsByName.has(cells[row])
        ? { view: "entrants", entrant: cells[row] }
        : getComparisonChanges(table, name, cells[row]);
    const getSubtitle = (row) => table.columns[0].name === "place" && formatByline(entrantsByName.get(cells[row]));
    return { ...column, getChanges, getSubtitle };
  }
  const imputedCells = findColumn(table, "imputed")?.cells;
  return imputedCells && "lowerIsBetter" in column ? { ...column, isImputed: (row) => imputedCells[row] } : column;
}

export function createLeaderboardPanel(table) {
  const columns = table.columns.map((column) => decorateColumn(table, column));
  const { name, files, rankedBy } = table;
  const notes = table.notes.filter((text) => text !== summary.provenance?.note);
  return createPanel(table.title, 12, createTable(name, columns, { files, rankedBy }), createNote(notes.join(" ")));
}
