// The leaderboards, and every table behind them.

import { createLink, createMenu } from "../components/controls.js";
import { createDisclosure, createEmptyPanel, createPage, createPanel } from "../components/layout.js";
import { loadPayload, MISSING_PAYLOAD, summary } from "../core/data.js";
import { createElement } from "../core/dom.js";
import { tablesByName } from "../core/run.js";
import { resolveOption } from "../core/state.js";
import { createLeaderboardPanel } from "../panels/leaderboard.js";

function createTableNavigation(name) {
  const createPill = (candidate) => {
    const attributes = { class: "pill", name: `table-${candidate}`, "aria-current": candidate === name && "true" };
    return createLink(tablesByName.get(candidate).title, { table: candidate }, attributes);
  };
  const getLabel = (candidate) => tablesByName.get(candidate).title;
  const hasMore = summary.mainTables.length < tablesByName.size;
  return [
    tablesByName.size > 1 && createElement("div", { class: "pills" }, summary.mainTables.map(createPill)),
    hasMore && createMenu("All tables", "table", [...tablesByName.keys()], name, { getLabel }),
  ];
}

export const leaderboardsView = {
  name: "leaderboards",
  title: "Leaderboards",
  isAvailable: summary.tables.length > 0,
  async load() {
    const names = [...tablesByName.keys()];
    const table = tablesByName.get(resolveOption("table", names, summary.mainTables[0] ?? names[0]));
    return { ...table, columns: table.columns ?? (await loadPayload(table.payloadId)) };
  },
  render(table) {
    const { provenance } = summary;
    const settings = provenance && createElement("pre", {}, JSON.stringify(provenance, null, 2));
    return createPage(
      createTableNavigation(table.name),
      table.columns ? createLeaderboardPanel(table) : createEmptyPanel(table.title, 12, MISSING_PAYLOAD),
      provenance &&
        createPanel("Provenance", 12, createDisclosure("Version, settings, and excluded targets", settings)),
    );
  },
};
