// The selection, which is kept in the fragment of the URL.

/** The options that the current view resolved. Every link keeps them, so that a default does not change unasked. */
let resolvedOptions = {};
let notices = [];

const OPTION_NOUNS = { other: "method", rival: "predictor", score: "measure", kind: "leaderboard", view: "tab" };

/** The changes that reset what depends on the target. */
export const TARGET_RESETS = { model: null, residues: null, zoom: null, interface: null, isolate: null };

export const getParameter = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

export function resetResolvedOptions() {
  resolvedOptions = {};
  notices = [];
}

export const getNotices = () => notices;
export const addNotice = (text) => notices.push(text);

export function setResolvedOption(name, value) {
  resolvedOptions[name] = value;
}

/** Format the fragment of the current selection with `changes`, in which null removes a parameter. */
export function formatFragment(changes) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries({ ...resolvedOptions, ...changes })) {
    if (value === null) parameters.delete(name);
    else parameters.set(name, value);
  }
  return `#${parameters}`;
}

/** Apply `changes` to the selection, which renders the view again. */
export function navigateTo(changes) {
  location.hash = formatFragment(changes);
}

/** Record `changes` without rendering, for a component that updates itself. */
export function recordChanges(changes) {
  const wasRendered = document.body.dataset.rendered === location.hash;
  history.replaceState(null, "", formatFragment(changes));
  if (wasRendered) document.body.dataset.rendered = location.hash;
}

/** Get the parameter `name` if it is one of `options`. Otherwise return `fallback`, with a notice if it was set. */
export function resolveOption(name, options, fallback = options[0]) {
  const requested = getParameter(name);
  const value = options.includes(requested) ? requested : fallback;
  if (requested !== null && requested !== value) {
    const substitution = value === undefined ? "" : `, so the page shows “${value}”`;
    addNotice(`There is no ${OPTION_NOUNS[name] ?? name} “${requested}” here${substitution}.`);
  }
  if (value !== undefined) setResolvedOption(name, value);
  return value;
}

/** Get a display preference that applies across views, or `fallback` where it is not one of `options`. */
export function getPreference(name, options, fallback = options[0]) {
  return options.includes(getParameter(name)) ? getParameter(name) : fallback;
}

export const getFlag = (name, fallback = false) => getPreference(name, ["0", "1"], fallback ? "1" : "0") === "1";
