import { createElement } from "../core/dom.js";

export const createNote = (...content) => createElement("p", { class: "note" }, content);

export const createEmptyMessage = (text) => createElement("p", { class: "empty" }, text);

export const createToolbar = (...content) => createElement("div", { class: "tools" }, content);

/** Create a panel that spans `columnCount` of the grid's 12 columns. */
export function createPanel(title, columnCount, ...content) {
  return createElement("section", { class: `panel span-${columnCount}` }, createElement("h2", {}, title), content);
}

export const createEmptyPanel = (title, columnCount, reason) =>
  createPanel(title, columnCount, createEmptyMessage(reason));

export const createDisclosure = (title, ...content) =>
  createElement("details", {}, createElement("summary", {}, title), content);

/** Create a row of labelled values from [label, text] pairs. */
export function createStatistics(pairs) {
  const items = pairs.map(([label, text]) =>
    createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, text)),
  );
  return createElement("dl", { class: "statistics" }, items);
}

/** Create the content of a view: a row of controls over a grid of panels. */
export const createPage = (controls, ...panels) => [
  createElement("div", { class: "controls" }, controls),
  createElement("div", { class: "grid" }, panels),
];
