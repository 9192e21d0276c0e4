// The colour schemes of a structure. A scheme has a `name`, a `title`, a `kind`, and `values` per residue.

import { hasFiniteValue } from "../core/arrays.js";
import { formatNumber, NOT_SCORED } from "../core/format.js";

export const NATIVE_COLOUR = "#c4ccd6";
export const MARKED_NATIVE_COLOUR = "#6b1672";
export const LIGAND_COLOUR = "#3fb63f";
export const ION_COLOUR = "#7d80b0";
export const UNSCORED_COLOUR = "#e6e8eb";
const FADED_WEIGHT = 0.6;

/** AlphaFold's bands of pLDDT. */
export const CONFIDENCE_BANDS = [
  { minimum: 0.9, colour: "#0053d6" },
  { minimum: 0.7, colour: "#65cbf3" },
  { minimum: 0.5, colour: "#ffdb13" },
  { minimum: 0, colour: "#ff7d45" },
];
export const MAX_ERROR = 10;
/** Evenly spaced from 0 to MAX_ERROR. */
export const ERROR_COLOURS = ["#3380d6", "#86c5ea", "#f3d77a", "#ef8a62", "#b2182b"];
const CHAIN_COLOURS = [
  "#3d9be9",
  "#ffb52e",
  "#2cc79c",
  "#f9763d",
  "#a4dcff",
  "#c79f5c",
  "#f5e642",
  "#6f7fe8",
  "#a3e07c",
  "#ffb0b0",
];

export const CHAIN_SCHEME = { name: "chain", title: "Chain", kind: "chain" };

export const parseColour = (text) => Number.parseInt(text.slice(1), 16);

function mixColours(first, second, weight) {
  const mixChannel = (shift) => ((first >> shift) & 255) * (1 - weight) + ((second >> shift) & 255) * weight;
  return (mixChannel(16) << 16) | (mixChannel(8) << 8) | mixChannel(0);
}

export const getChainColour = (chain) => CHAIN_COLOURS[chain % CHAIN_COLOURS.length];

/** Create a scheme of `kind` "distance", "lddt" or "plddt". Returns null if there is no value. */
const createScheme = (name, title, kind, values) => (hasFiniteValue(values) ? { name, title, kind, values } : null);

export const createConfidenceSchemes = (model) => [
  createScheme("plddt", "pLDDT", "plddt", model.getSeries("plddt")),
  createScheme("self-reported", "Self-reported error", "distance", model.getSeries("self_reported_error")),
];

export const createTrueSchemes = (model) => [
  createScheme("error", "True error", "distance", model.getSeries("distance")),
  createScheme("lddt", "True lDDT", "lddt", model.getSeries("lddt")),
];

export function createEstimateScheme(estimates) {
  const title = estimates?.kind === "distance" ? "Estimated error" : "Estimated lDDT";
  return estimates && createScheme("estimate", title, estimates.kind, estimates.values);
}

function getValueColour(kind, value) {
  if (!Number.isFinite(value)) return parseColour(UNSCORED_COLOUR);
  if (kind !== "distance") {
    return parseColour((CONFIDENCE_BANDS.find((band) => value >= band.minimum) ?? CONFIDENCE_BANDS.at(-1)).colour);
  }
  const position = Math.max(0, Math.min(1, value / MAX_ERROR)) * (ERROR_COLOURS.length - 1);
  const stop = Math.min(Math.floor(position), ERROR_COLOURS.length - 2);
  return mixColours(parseColour(ERROR_COLOURS[stop]), parseColour(ERROR_COLOURS[stop + 1]), position - stop);
}

/** Get a residue's colour as 0xRRGGBB. One that is not scored is faded. */
export function getResidueColour(model, scheme, index) {
  const colour = scheme.values
    ? getValueColour(scheme.kind, scheme.values[index])
    : parseColour(getChainColour(model.structure.chainOf[index]));
  return model.isScored(index) ? colour : mixColours(colour, parseColour(UNSCORED_COLOUR), FADED_WEIGHT);
}

export function formatSchemeValue({ title, kind }, value) {
  if (!Number.isFinite(value)) return NOT_SCORED;
  if (kind === "plddt") return `${title} ${formatNumber(100 * value, 1)}`;
  return `${title} ${formatNumber(value, 2)}${kind === "distance" ? " Å" : ""}`;
}
