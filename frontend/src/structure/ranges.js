// A range is [first, last]: inclusive 1-based positions along all of a target's chains.

import { addNotice, getParameter, navigateTo, setResolvedOption } from "../core/state.js";

export const formatRangeParameter = (ranges) => ranges.map((range) => range.join("-")).join(",");

/** Parse the parameter `name` as ranges within `length`. An invalid one is dropped, with a notice. */
export function parseRangeParameter(name, length) {
  const text = getParameter(name);
  if (text === null) return [];
  const ranges = text.split(",").map((part) => part.split("-").map(Number));
  const isValid = (range) =>
    range.length === 2 && range.every(Number.isInteger) && range[0] >= 1 && range[0] <= range[1] && range[1] <= length;
  if (ranges.every(isValid)) return mergeRanges(ranges);
  addNotice(`This target has no residues “${text}”.`);
  setResolvedOption(name, null);
  return [];
}

function mergeRanges(ranges) {
  const merged = [];
  for (const [first, last] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (first <= merged.at(-1)?.[1]) merged.at(-1)[1] = Math.max(merged.at(-1)[1], last);
    else merged.push([first, last]);
  }
  return merged;
}

export const markRanges = (ranges, changes = {}) =>
  navigateTo({ residues: formatRangeParameter(mergeRanges(ranges)), ...changes });

/** Get the range of the one residue at the 0-based `index`. */
export const toRange = (index) => [index + 1, index + 1];
