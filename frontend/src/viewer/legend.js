// The key of the viewer's colours.

import { MARK } from "../core/colours.js";
import { createElement } from "../core/dom.js";
import { NOT_SCORED } from "../core/format.js";
import { isIon } from "./atoms.js";
import {
  CONFIDENCE_BANDS,
  ERROR_COLOURS,
  getChainColour,
  ION_COLOUR,
  LIGAND_COLOUR,
  MARKED_NATIVE_COLOUR,
  MAX_ERROR,
  NATIVE_COLOUR,
  UNSCORED_COLOUR,
} from "./colouring.js";

const createSwatch = (colour, label) =>
  createElement("span", {}, createElement("span", { class: "swatch", style: `background:${colour}` }), label);

/** Create the entries of the legend that explain `scheme` on the visible `chains` of `structure`. */
function createSchemeLegend(scheme, structure, chains) {
  if (scheme.kind === "chain") {
    return chains.map((chain) => createSwatch(getChainColour(chain), structure.chainNames[chain]));
  }
  if (scheme.kind === "distance") {
    const style = `background:linear-gradient(to right,${ERROR_COLOURS})`;
    return createElement("span", {}, "0", createElement("span", { class: "gradient", style }), `≥ ${MAX_ERROR} Å`);
  }
  const formatBound = (value) => (scheme.kind === "plddt" ? Math.round(100 * value) : value);
  return CONFIDENCE_BANDS.map(({ minimum, colour }, band) => {
    const low = formatBound(minimum);
    const high = formatBound(CONFIDENCE_BANDS[band - 1]?.minimum);
    if (band === 0) return createSwatch(colour, `≥ ${low}`);
    return createSwatch(colour, minimum === 0 ? `< ${high}` : `${low}–${high}`);
  });
}

/** Create the legend of the result of `buildScene`, given the same settings. */
export function createLegend(model, scene, { scheme, isolatedChains, showsNative }) {
  const { structure } = model;
  const chains = structure.listChains().filter((chain) => isolatedChains?.includes(chain) ?? true);
  const isMarked = model.markedRanges.length > 0;
  return createElement(
    "div",
    { class: "viewer-legend" },
    createElement("strong", {}, scheme.title),
    createSchemeLegend(scheme, structure, chains),
    scene.hasUnscored && createSwatch(UNSCORED_COLOUR, `faded: ${NOT_SCORED}`),
    !scene.ligands.every(isIon) && createSwatch(LIGAND_COLOUR, "ligand"),
    scene.ligands.some(isIon) && createSwatch(ION_COLOUR, "ion"),
    showsNative && createSwatch(NATIVE_COLOUR, "native"),
    isMarked && createSwatch(MARK, "marked"),
    isMarked && showsNative && createSwatch(MARKED_NATIVE_COLOUR, "marked in the native"),
  );
}
