// Two entrants' values on each target, with their paired test.

import { createAxis, createChart, createDiagonal } from "../components/chart.js";
import { createNumberColumn, createTextColumn } from "../components/columns.js";
import { createEmptyMessage, createNote, createPanel } from "../components/layout.js";
import { createTable } from "../components/table.js";
import { computeExtent, getColumn, listDistinct, selectRows } from "../core/arrays.js";
import { BLUE, ORANGE } from "../core/colours.js";
import { summary } from "../core/data.js";
import { createElement } from "../core/dom.js";
import { escapeMarkup, formatCount, formatNumber } from "../core/format.js";
import { navigateTo } from "../core/state.js";
import { formatImputed, IMPUTED_DEFINITION, TARGET_DEFINITION } from "./per-target.js";

function describeTest({ tests }, measure, names) {
  const { title, lowerIsBetter } = summary.measures[measure];
  const isPair = (row) => names.includes(tests.method[row]) && names.includes(tests.other[row]);
  const row = tests.measure?.findIndex((name, index) => name === measure && isPair(index)) ?? -1;
  if (row < 0) {
    return [
      `There is no paired test of ${title} between these two. A test needs two ranked entrants with this measure;`,
      "of over 30 entrants, only the pairs with the best are listed.",
    ].join(" ");
  }
  const difference = tests.difference[row];
  const pValue = tests.p_corrected[row];
  const betterName = difference < 0 === lowerIsBetter ? tests.method[row] : tests.other[row];
  const differenceText =
    difference === 0 ? "the two are equal" : `${betterName} is ahead by ${formatNumber(Math.abs(difference))}`;
  const pText = pValue < 0.001 ? "p < 0.001" : `p = ${formatNumber(pValue)}`;
  const conclusion = `The difference is ${tests.significant[row] ? "" : "not "}significant (corrected ${pText}).`;
  return `By ${title}, ${differenceText} over ${formatCount(tests.targets[row], "target")}. ${conclusion}`;
}

/** Pair the values of two entrants on each target that both have. */
function pairTargets(rowsByEntrant, measure, names) {
  const secondRows = new Map(rowsByEntrant[1].map((row) => [row.target, row]));
  return rowsByEntrant[0]
    .filter(({ target }) => secondRows.has(target))
    .map((firstRow) => {
      const rows = [firstRow, secondRows.get(firstRow.target)];
      const remarks = rows.map((row, side) => row.imputed > 0 && `${names[side]}: ${formatImputed(row)}`);
      return {
        target: firstRow.target,
        values: getColumn(rows, measure),
        imputed: getColumn(rows, "imputed"),
        remark: listDistinct(remarks.filter(Boolean)).join("; "),
      };
    });
}

function buildScatterFigure(pairs, title, names) {
  const groups = [
    ["predicted by both", { color: BLUE, symbol: "circle" }, (imputed) => imputed === 0],
    ["partly imputed", { color: BLUE, symbol: "circle-open" }, (imputed) => imputed > 0 && imputed < 1],
    ["imputed: no prediction", { color: ORANGE, symbol: "x" }, (imputed) => imputed === 1],
  ];
  const traces = groups.map(([name, marker, isMember]) => {
    const members = pairs.filter((pair) => isMember(Math.max(...pair.imputed)));
    return {
      name,
      x: members.map((pair) => pair.values[0]),
      y: members.map((pair) => pair.values[1]),
      customdata: getColumn(members, "target"),
      text: members.map((pair) => [pair.target, pair.remark].filter(Boolean).map(escapeMarkup).join("<br>")),
      mode: "markers",
      marker: { ...marker, size: 9, opacity: 0.8 },
      hovertemplate: "%{text}<br>%{x:.3f}, %{y:.3f}<extra></extra>",
    };
  });
  const [xaxis, yaxis] = names.map((name) => createAxis(escapeMarkup(`${title} of ${name}`)));
  const layout = { xaxis, yaxis, showlegend: pairs.some((pair) => pair.remark) };
  return { traces: traces.filter((trace) => trace.x.length > 0), layout };
}

function createPairTable(pairs, measure, names, getTargetChanges) {
  const { title, definition } = summary.measures[measure];
  const createValueColumn = (name, side) =>
    createNumberColumn(
      name,
      `${title}: ${definition}`,
      pairs.map((pair) => pair.values[side]),
      {
        isImputed: (row) => pairs[row].imputed[side],
      },
    );
  const differences = pairs.map(({ values }) => values[0] - values[1]);
  const columns = [
    createTextColumn("Target", TARGET_DEFINITION, getColumn(pairs, "target"), {
      getChanges: (row) => getTargetChanges(pairs[row].target),
    }),
    ...listDistinct(names).map(createValueColumn),
    createNumberColumn("Difference", `${names[0]} minus ${names[1]}.`, differences, {
      isImputed: (row) => pairs[row].remark,
    }),
    pairs.some((pair) => pair.remark) && createTextColumn("Imputed", IMPUTED_DEFINITION, getColumn(pairs, "remark")),
  ];
  return createTable("targets", columns, { fileName: [names[0], "against", names[1], measure], pageSize: 14 });
}

/** Create the panels that compare two entrants. `getTargetChanges` gives a target's link, or a falsy value. */
export function createPairPanels(kind, measure, names, getTargetChanges) {
  const comparison = summary.comparisons[kind];
  const { title, lowerIsBetter } = summary.measures[measure];
  const conclusion = createElement("p", { id: "conclusion" }, describeTest(comparison, measure, names));
  const hasValue = (row) => Number.isFinite(row[measure]);
  const rowsByEntrant = names.map((name) => selectRows(comparison.byTarget, "method", name).filter(hasValue));
  const pairs = pairTargets(rowsByEntrant, measure, names);
  if (pairs.length === 0) {
    const missingNames = listDistinct(names.filter((_, side) => rowsByEntrant[side].length === 0)).join(" and ");
    let reason = missingNames ? `There is no ${title} on any target for ${missingNames}.` : "The two share no target.";
    if (!(measure in comparison.byTarget)) reason = `${title} is computed over all targets, so it has no value on one.`;
    return createPanel(`${title} on each target`, 12, conclusion, createEmptyMessage(reason));
  }
  const chart = createChart("comparison", {
    key: [kind, measure, names],
    height: 460,
    fileName: [names[0], "against", names[1], measure],
    shapes: [createDiagonal(...computeExtent(pairs.flatMap((pair) => pair.values)))],
    buildFigure: () => buildScatterFigure(pairs, title, names),
    onClick: ({ customdata: target }) => getTargetChanges(target) && navigateTo(getTargetChanges(target)),
  });
  const hint = `${lowerIsBetter ? "Above" : "Below"} the line, ${names[0]} is better.`;
  return [
    createPanel(`${title} on each target`, 6, chart, conclusion, createNote(hint)),
    createPanel("Targets", 6, createPairTable(pairs, measure, names, getTargetChanges)),
  ];
}
