// An axis along a model's residues. Its coordinate is the 1-based position; its ticks have the file's numbers.

import { createRange } from "../core/arrays.js";
import { GREY, MARK } from "../core/colours.js";
import { escapeMarkup } from "../core/format.js";
import { createAxis } from "./chart.js";

const TICK_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000];
const MARGINS_PX = 110;
const NUMBER_TICK_WIDTH_PX = 56;
const CHAIN_TICK_WIDTH_PX = 18;
const MAX_NUMBER_TICKS = 12;

/** Select a tick in the middle of each chain that is at least `minSpacing` residues from the previous tick. */
function selectChainTicks(structure, offsetsByChain, minSpacing) {
  const ticks = [];
  for (const [chain, offsets] of offsetsByChain) {
    const middle = offsets[offsets.length >> 1];
    if (ticks.length === 0 || middle - ticks.at(-1)[0] >= minSpacing) ticks.push([middle, structure.chainNames[chain]]);
  }
  return ticks;
}

/** Select ticks among the residue `indices` of `structure` that fit a chart of `width` px, as [offset, label] pairs. */
export function selectTicks(structure, indices, width) {
  const axisWidth = Math.max(NUMBER_TICK_WIDTH_PX, width - MARGINS_PX);
  const maxCount = Math.min(MAX_NUMBER_TICKS, axisWidth / NUMBER_TICK_WIDTH_PX);
  const offsetsByChain = Map.groupBy(createRange(indices.length), (offset) => structure.chainOf[indices[offset]]);
  if (offsetsByChain.size > Math.max(1, maxCount / 2)) {
    return selectChainTicks(structure, offsetsByChain, (indices.length * CHAIN_TICK_WIDTH_PX) / axisWidth);
  }
  const step = TICK_STEPS.find((candidate) => candidate * maxCount >= indices.length) ?? indices.length;
  const ticks = [];
  indices.forEach((index, offset) => {
    const isSpaced = ticks.length === 0 || offset - ticks.at(-1)[0] >= 0.8 * step;
    if (!isSpaced || structure.numbers[index] % step !== 0 || !structure.hasChainOf(index)) return;
    ticks.push([offset, structure.isAssembly ? structure.formatPosition(index) : String(structure.numbers[index])]);
  });
  return ticks;
}

/** Convert the result of `selectTicks` to properties of an axis on which the offset 0 lies at `start`. */
export const formatTicks = (ticks, start) => ({
  tickvals: ticks.map(([offset]) => start + offset),
  ticktext: ticks.map(([, label]) => escapeMarkup(label)),
});

export function createResidueAxis(model, width, properties = {}) {
  const { structure } = model;
  const [first, last] = model.visibleRange;
  const ticks = selectTicks(structure, createRange(last - first + 1, first - 1), width);
  return createAxis(escapeMarkup(structure.axisTitle), {
    range: [first - 0.5, last + 0.5],
    showgrid: false,
    fixedrange: true,
    ...formatTicks(ticks, first),
    ...properties,
  });
}

/** Create a shape for each of `ranges`, across the whole plot. `axis` is "x" or "y". */
export function createRangeShapes(ranges, axis = "x") {
  const otherAxis = axis === "x" ? "y" : "x";
  return ranges.map(([first, last]) => ({
    type: "rect",
    name: "mark",
    [`${axis}0`]: first - 0.5,
    [`${axis}1`]: last + 0.5,
    [`${otherAxis}ref`]: "paper",
    [`${otherAxis}0`]: 0,
    [`${otherAxis}1`]: 1,
    fillcolor: `${MARK}1a`,
    line: { color: MARK, width: 1 },
  }));
}

/** Create the lines between the visible chains. They are one shape, since Plotly is slow to draw many. */
export function createChainBoundaries(model) {
  const [first, last] = model.visibleRange;
  const starts = model.details.starts.filter((start) => start >= first && start < last);
  const path = starts.map((start) => `M${start + 0.5},0V1`).join("");
  return path ? [{ type: "path", path, yref: "paper", line: { color: `${GREY}99`, width: 1, dash: "dot" } }] : [];
}
