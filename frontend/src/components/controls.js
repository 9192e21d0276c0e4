import { createElement } from "../core/dom.js";
import { formatFragment, navigateTo } from "../core/state.js";

export const createButton = (id, text, onclick) => createElement("button", { id, name: id, onclick }, text);

/** Create a link that applies `changes` to the selection. */
export function createLink(content, changes, attributes = {}) {
  // A table records its order without rendering the view, so the target is refreshed on use.
  const onclick = (event) => event.currentTarget.setAttribute("href", formatFragment(changes));
  return createElement("a", { href: formatFragment(changes), onclick, ...attributes }, content);
}

/** Create a menu for the parameter `name`. `getChanges` gives further changes for a newly selected option. */
export function createMenu(title, name, options, value, { getLabel = String, getChanges = () => ({}) } = {}) {
  const onchange = ({ target }) => navigateTo({ ...getChanges(target.value), [name]: target.value });
  const items = options.map((option) => new Option(getLabel(option), option, false, option === value));
  return createElement("label", {}, title, createElement("select", { name, onchange }, items));
}

/** Create a checkbox for the parameter `name`. By default a change renders the view again. */
export function createCheckbox(title, name, isChecked, applyChanges = navigateTo) {
  const onchange = ({ target }) => applyChanges({ [name]: target.checked ? "1" : "0" });
  const input = createElement("input", { type: "checkbox", name, checked: isChecked, onchange });
  return createElement("label", { class: "checkbox" }, input, title);
}
