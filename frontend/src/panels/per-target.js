// An entrant's values on each target.

import { createNumberColumn, createTextColumn } from "../components/columns.js";
import { createPanel } from "../components/layout.js";
import { createTable } from "../components/table.js";
import { getColumn, selectRows } from "../core/arrays.js";
import { summary } from "../core/data.js";
import { tablesByName } from "../core/run.js";

export const IMPUTED_DEFINITION =
  "Missing predictions. The values of such a row follow from the protocol's rule for those, and are in italics.";
export const TARGET_DEFINITION = "The protein or complex that was predicted.";

export function formatImputed({ imputed }) {
  if (imputed === 0) return "";
  return imputed === 1 ? "no prediction" : `${Math.min(99, Math.ceil(100 * imputed))}% missing`;
}

/** Create a panel with an entrant's measures on each target of the leaderboard `kind`, if it has any. */
export function createPerTargetPanel(kind, name) {
  const comparison = summary.comparisons[kind];
  const rows = selectRows(comparison.byTarget, "method", name);
  if (rows.length === 0) return null;
  const shownNames = getColumn(tablesByName.get(kind).columns, "name");
  const createMeasureColumn = (measure) => {
    const { title, definition } = summary.measures[measure];
    return createNumberColumn(title, definition, getColumn(rows, measure), { isImputed: (row) => rows[row].imputed });
  };
  const columns = [
    createTextColumn("Target", TARGET_DEFINITION, getColumn(rows, "target")),
    ...shownNames.filter((measure) => comparison.measures.includes(measure)).map(createMeasureColumn),
    rows.some((row) => row.imputed) && createTextColumn("Imputed", IMPUTED_DEFINITION, rows.map(formatImputed)),
  ];
  const table = createTable(`targets-${kind}`, columns, { fileName: [name, kind, "targets"], pageSize: 20 });
  return createPanel(`${comparison.title} on each target`, 12, table);
}
