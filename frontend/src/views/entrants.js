// A site's entrants: who they are, and each one's rows of every table.

import { createTextColumn } from "../components/columns.js";
import { createLink, createMenu } from "../components/controls.js";
import { createNote, createPage, createPanel } from "../components/layout.js";
import { createTable } from "../components/table.js";
import { findIndices, getColumn } from "../core/arrays.js";
import { summary } from "../core/data.js";
import { createElement } from "../core/dom.js";
import { formatByline } from "../core/format.js";
import { entrantsByName, findColumn } from "../core/run.js";
import { getParameter, resolveOption } from "../core/state.js";
import { getComparisonChanges } from "../panels/leaderboard.js";
import { createPerTargetPanel } from "../panels/per-target.js";

function createListPanel() {
  const names = getColumn(summary.entrants, "name");
  const getChanges = (row) => ({ entrant: names[row] });
  const detailColumns = [
    createTextColumn("Description", "What the entrant is.", getColumn(summary.entrants, "description")),
    createTextColumn("Authors", "Who made it.", getColumn(summary.entrants, "authors")),
    createTextColumn("Date", "When it was published or submitted.", getColumn(summary.entrants, "date")),
  ];
  const columns = [
    createTextColumn("Entrant", "The name in the tables.", names, { getChanges }),
    ...detailColumns.filter((column) => column.cells.some(Boolean)),
  ];
  return createPanel("Entrants", 12, createTable("entrants", columns));
}

function createProfilePanel(entrant) {
  const { name, description, link } = entrant;
  const byline = formatByline(entrant);
  return createPanel(
    name,
    12,
    description && createElement("p", {}, description),
    byline && createNote(byline),
    link && createNote(createElement("a", { id: "entrant-link", href: link, rel: "nofollow noreferrer" }, link)),
    !description && !byline && !link && createNote("The site has no details of this entrant."),
  );
}

/** Create a panel with the rows of `table` that belong to the entrant `name`, if it has any. */
function createRowsPanel(table, name) {
  const nameColumn = findColumn(table, "method") ?? findColumn(table, "predictor");
  const rows = findIndices(nameColumn?.cells, name);
  if (rows.length === 0) return null;
  const selectCells = (values) => values && rows.map((row) => values[row]);
  const columns = table.columns.map((column) => ({
    ...column,
    cells: selectCells(column.cells),
    values: selectCells(column.values),
  }));
  const changes = table.name in summary.comparisons && getComparisonChanges(table, nameColumn.name, name);
  return createPanel(
    table.title,
    12,
    createTable(`entrant-${table.name}`, columns, { fileName: [name, table.name] }),
    changes && createNote(createLink("Compare with another entrant, target by target", changes)),
  );
}

export const entrantsView = {
  name: "entrants",
  title: "Entrants",
  isAvailable: summary.entrants.length > 0,
  render() {
    if (getParameter("entrant") === null) return createPage([], createListPanel());
    const names = [...entrantsByName.keys()];
    const name = resolveOption("entrant", names);
    return createPage(
      [createMenu("Entrant", "entrant", names, name)],
      createProfilePanel(entrantsByName.get(name)),
      summary.tables.map((table) => createRowsPanel(table, name)),
      Object.keys(summary.comparisons).map((kind) => createPerTargetPanel(kind, name)),
    );
  },
};
