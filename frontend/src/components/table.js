// A table that sorts, searches and pages through all of its rows, without rendering the view again.

import { computeExtent } from "../core/arrays.js";
import { createElement, preserveViewport, saveFile, setChildren } from "../core/dom.js";
import { formatCount, formatFileName } from "../core/format.js";
import { getFlag, getParameter, recordChanges } from "../core/state.js";
import { filterRows, formatCsv, parseNumberCell, sortRows } from "./columns.js";
import { createButton, createCheckbox, createLink } from "./controls.js";
import { createDisclosure, createEmptyMessage, createToolbar } from "./layout.js";

const MIN_SEARCHABLE_ROWS = 4;
const MIN_INTERVAL_WIDTH_PX = 125;
const MAX_COLUMNS_WITH_PLOT = 10;
const MAX_UNBROKEN_NAME_LENGTH = 28;
const MARK_CLASSES = { "*": "best", "=": "tied" };
const DOWNLOAD_LABELS = { csv: "CSV", tex: "LaTeX", "no-intervals.tex": "LaTeX, no intervals" };

/** Get the column that the table `id` is sorted by, if any, and the direction. */
export function getSortOrder(id, columns) {
  const [title, direction] = (getParameter(`sort-${id}`) ?? "").split(/\|(?=\w+$)/);
  return { column: columns.find((column) => column.title === title), direction };
}

const hasIntervals = (column) => Boolean(column.values) && column.cells.some((cell) => cell.endsWith("]"));

/** Let a long name wrap after its separators, so that the other columns fit. */
function insertWordBreaks(name) {
  if (name.length <= MAX_UNBROKEN_NAME_LENGTH) return name;
  return name.split(/(?<=[_/])/).map((part) => [part, createElement("wbr")]);
}

function createTextCell(column, row) {
  const text = column.cells[row];
  const changes = column.getChanges?.(row);
  const subtitle = column.getSubtitle?.(row);
  const content = changes && text ? createLink(insertWordBreaks(text), changes) : text;
  return createElement("td", { class: "text" }, content, subtitle && createElement("small", {}, subtitle));
}

function createNumberCell(column, row, showsIntervals) {
  const { number, mark, interval } = parseNumberCell(column.cells[row]);
  const classes = ["number", MARK_CLASSES[mark], column.isImputed?.(row) && "imputed"].filter(Boolean);
  return createElement(
    "td",
    { class: classes.join(" "), "aria-description": !showsIntervals && interval && `95% interval ${interval}` },
    createElement("span", {}, number),
    showsIntervals && interval && createElement("small", {}, interval),
  );
}

/** Return a function that creates the cell in which a row's value and interval are drawn on a common axis. */
function createIntervalPlotter(column) {
  const intervals = column.cells.map((cell) => parseNumberCell(cell).interval?.slice(1, -1).split(",").map(Number));
  const [minimum, maximum] = computeExtent([...intervals.flat(), ...column.values]);
  const toPercent = (value) => `${(100 * (value - minimum)) / (maximum - minimum || 1)}%`;
  return (row) => {
    const value = column.values[row];
    const [low, high] = intervals[row] ?? [value, value];
    const style = `--low:${toPercent(low)};--value:${toPercent(value)};--high:${toPercent(high)}`;
    const markClass = MARK_CLASSES[parseNumberCell(column.cells[row]).mark];
    const bar = Number.isFinite(value) && createElement("div", { class: markClass, style });
    return createElement("td", { class: "interval-plot", "aria-hidden": "true" }, bar);
  };
}

class Table {
  #pageIndex = null;
  #content = createElement("div");

  constructor(id, columns, options) {
    const { fileName = [id], files = {}, currentRow = -1, pageSize = 50, rankedBy, isSearchable = true } = options;
    Object.assign(this, { id, columns, fileName, files, currentRow, pageSize });
    this.intervalColumns = columns.filter(hasIntervals);
    const canPlot = columns[0].name === "place" && columns.length <= MAX_COLUMNS_WITH_PLOT;
    this.plottedColumn = canPlot && this.intervalColumns.find((column) => column.name === rankedBy);
    this.isSearchable =
      isSearchable && columns[0].cells.length >= MIN_SEARCHABLE_ROWS && columns.some((column) => !column.values);
  }

  get #query() {
    return (this.isSearchable && getParameter(`search-${this.id}`)) || "";
  }

  /** By default intervals are shown where they fit, and otherwise in a tooltip. */
  get #showsIntervals() {
    return getFlag("intervals", this.intervalColumns.length * MIN_INTERVAL_WIDTH_PX < innerWidth - 200);
  }

  #listRows() {
    const { column, direction } = getSortOrder(this.id, this.columns);
    const rows = filterRows(this.columns, this.#query);
    return column ? sortRows(rows, column, direction === "descending") : rows;
  }

  #applyChanges(changes, pageIndex) {
    recordChanges(changes);
    this.#pageIndex = pageIndex;
    preserveViewport(() => this.#renderContent());
  }

  #createHeader(column) {
    const order = getSortOrder(this.id, this.columns);
    const isSorted = order.column === column;
    const isNextDescending = isSorted ? order.direction !== "descending" : column.lowerIsBetter === false;
    const changes = { [`sort-${this.id}`]: `${column.title}|${isNextDescending ? "descending" : "ascending"}` };
    const attributes = { name: `sort-${this.id}-${column.title}`, "aria-description": column.definition };
    const button = createElement(
      "button",
      { ...attributes, onclick: () => this.#applyChanges(changes, 0) },
      column.title,
    );
    const headerAttributes = {
      class: column.values && "number",
      scope: "col",
      "aria-sort": isSorted && order.direction,
    };
    return [
      createElement("th", headerAttributes, button),
      column === this.plottedColumn && createElement("td", { class: "interval-plot", "aria-hidden": "true" }),
    ];
  }

  #createPager(rowCount, start) {
    const end = Math.min(rowCount, start + this.pageSize);
    const createPageButton = (text, step, isDisabled) => {
      const onclick = () => this.#applyChanges({}, this.#pageIndex + step);
      return createElement("button", { name: `${text}-${this.id}`, disabled: isDisabled, onclick }, text);
    };
    return createElement(
      "div",
      { class: "pager" },
      `${start + 1}–${end} of ${formatCount(rowCount, "row")}`,
      createPageButton("Previous", -1, start === 0),
      createPageButton("Next", 1, end === rowCount),
    );
  }

  #renderContent() {
    const rows = this.#listRows();
    const showsIntervals = this.#showsIntervals;
    this.#pageIndex ??= Math.floor(Math.max(0, rows.indexOf(this.currentRow)) / this.pageSize);
    const start = this.#pageIndex * this.pageSize;
    const createPlotCell = this.plottedColumn && createIntervalPlotter(this.plottedColumn);
    const createCells = (row) =>
      this.columns.map((column) => [
        column.values ? createNumberCell(column, row, showsIntervals) : createTextCell(column, row),
        column === this.plottedColumn && createPlotCell(row),
      ]);
    const body = rows
      .slice(start, start + this.pageSize)
      .map((row) => createElement("tr", { "aria-current": row === this.currentRow && "true" }, createCells(row)));
    const header = createElement(
      "tr",
      {},
      this.columns.map((column) => this.#createHeader(column)),
    );
    const table = createElement(
      "table",
      { id: this.id, class: this.columns.length > 12 && "dense" },
      createElement("thead", {}, header),
      createElement("tbody", {}, body),
    );
    setChildren(
      this.#content,
      createElement("div", { class: "scroll", id: `scroll-${this.id}` }, table),
      rows.length === 0 && this.#query && createEmptyMessage("No row matches the search."),
      rows.length > this.pageSize && this.#createPager(rows.length, start),
    );
  }

  #createDownloadButtons() {
    const csvName = `${formatFileName(this.fileName)}.csv`;
    return Object.entries({ [csvName]: null, ...this.files }).map(([name, content]) => {
      const suffix = Object.keys(DOWNLOAD_LABELS).findLast((candidate) => name.endsWith(`.${candidate}`));
      const download = () => saveFile(name, content ?? formatCsv(this.columns, this.#listRows()));
      return createButton(`save-${this.id}-${suffix.replace(".", "-")}`, DOWNLOAD_LABELS[suffix], download);
    });
  }

  render() {
    const searchBox = createElement("input", {
      type: "search",
      name: `search-${this.id}`,
      placeholder: "Search",
      "aria-label": "Search the table",
      value: this.#query,
      oninput: ({ target }) => this.#applyChanges({ [target.name]: target.value || null }, 0),
    });
    const toggleIntervals = (changes) => this.#applyChanges(changes, this.#pageIndex);
    const definitions = this.columns.map(({ title, definition }) => [
      createElement("dt", {}, title),
      createElement("dd", {}, definition),
    ]);
    this.#renderContent();
    return [
      createToolbar(
        this.isSearchable && searchBox,
        this.intervalColumns.length > 0 &&
          createCheckbox("Intervals", "intervals", this.#showsIntervals, toggleIntervals),
        this.#createDownloadButtons(),
      ),
      this.#content,
      createDisclosure("Definitions", createElement("dl", { class: "definitions" }, definitions)),
    ];
  }
}

/** Create a table with its toolbar. Falsy columns are omitted. `options.files` has ready downloads by file name. */
export const createTable = (id, columns, options = {}) => new Table(id, columns.filter(Boolean), options).render();
