// The columns of a table, without its display.
//
// A column has a `title`, a `definition` and the text of its `cells`; `values` if it is numeric; and `lowerIsBetter` if
// it is a measure. `getChanges`, `getSubtitle` and `isImputed` are optional functions of a row index.

import { computeExtent, createRange, getColumn, hasFiniteValue } from "../core/arrays.js";

const collator = new Intl.Collator("en", { numeric: true });

export function createTextColumn(title, definition, cells, properties = {}) {
  return { title, definition, cells: cells.map((cell) => cell ?? ""), ...properties };
}

/** Create a numeric column, or return null if it has no value. With `lowerIsBetter`, its best value is marked. */
export function createNumberColumn(title, definition, values, { decimals = 3, ...properties } = {}) {
  if (!hasFiniteValue(values)) return null;
  const [minimum, maximum] = computeExtent(values);
  const hasBest = properties.lowerIsBetter !== undefined && minimum < maximum;
  const best = hasBest ? (properties.lowerIsBetter ? minimum : maximum) : NaN;
  const formatCell = (value) => (Number.isFinite(value) ? value.toFixed(decimals) + (value === best ? "*" : "") : "");
  return { title, definition, values, cells: values.map(formatCell), ...properties };
}

/** Create a column for each of the declared true `scores` of `rows`. */
export function createScoreColumns(scores, rows, { marksBest = true } = {}) {
  return scores.map(({ name, title, lowerIsBetter }) => {
    const definition = `The true ${title}, against the native. ${lowerIsBetter ? "Lower" : "Higher"} is better.`;
    return createNumberColumn(title, definition, getColumn(rows, name), marksBest ? { lowerIsBetter } : {});
  });
}

/** Split a cell such as "8.57* [7.20, 9.91]". */
export function parseNumberCell(text) {
  const [, number, mark, interval] = text.match(/^(.*?)([*=]?)(?: (\[.*))?$/);
  return { number, mark, interval };
}

/** List the indices of the rows in which a text column contains each word of `query`. */
export function filterRows(columns, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const textColumns = columns.filter((column) => !column.values);
  const hasWord = (row, word) => textColumns.some((column) => column.cells[row].toLowerCase().includes(word));
  return createRange(columns[0].cells.length).filter((row) => words.every((word) => hasWord(row, word)));
}

function computeTextRanks(cells) {
  // "under 150" sorts before "150 to 299".
  const normalizeText = (text) => text.replace(/^under (?=\d)/, "0 ");
  const texts = [...new Set(cells)]
    .filter(Boolean)
    .sort((a, b) => collator.compare(normalizeText(a), normalizeText(b)));
  const ranks = new Map(texts.map((text, rank) => [text, rank]));
  return cells.map((text) => ranks.get(text));
}

/** Sort the indices `rows` by `column`. Empty cells come last in either direction. */
export function sortRows(rows, column, isDescending) {
  const keys = column.values ?? computeTextRanks(column.cells);
  const sign = isDescending ? -1 : 1;
  const filledRows = rows.filter((row) => Number.isFinite(keys[row])).sort((a, b) => sign * (keys[a] - keys[b]));
  return filledRows.concat(rows.filter((row) => !Number.isFinite(keys[row])));
}

export function formatCsv(columns, rows) {
  // An apostrophe keeps a spreadsheet from running a name as a formula.
  const quoteText = (text) => `"${text.replace(/^(?=[-=+@\t\r])/, "'").replaceAll('"', '""')}"`;
  const formatValue = (value) => (Number.isFinite(value) ? Number(value.toPrecision(9)) : "");
  const formatCell = (column, row) => (column.values ? formatValue(column.values[row]) : quoteText(column.cells[row]));
  const header = columns.map((column) => quoteText(column.title));
  const lines = [header, ...rows.map((row) => columns.map((column) => formatCell(column, row)))];
  return lines.map((cells) => `${cells.join(",")}\n`).join("");
}
