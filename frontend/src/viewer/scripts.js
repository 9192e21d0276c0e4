// Scripts for PyMOL and ChimeraX that open and colour the downloaded PDB files.

import { CONFIDENCE_BANDS, ERROR_COLOURS, MAX_ERROR } from "./colouring.js";
import { getBfactorScale } from "./pdb.js";

/** List the colour of each band of `scheme`, with its lower bound as a B-factor, from the lowest. */
const listBands = (scheme) =>
  CONFIDENCE_BANDS.toReversed().map(({ minimum, colour }) => [minimum * getBfactorScale(scheme), colour]);

/** `files` has the names of the `model` and the optional `native`. Without `scheme`, chains get colours. */
export function formatPymolScript(files, scheme) {
  const toPymolColour = (colour) => colour.replace("#", "0x");
  const lines = [`load ${files.model}, predicted`];
  if (files.native) lines.push(`load ${files.native}, native`, "color gray60, native");
  lines.push("dss", "as cartoon", "show sticks, organic", "show spheres, inorganic");
  if (!scheme) lines.push('util.cbc("predicted")');
  else if (scheme.kind === "distance") {
    lines.push(`spectrum b, ${ERROR_COLOURS.map(toPymolColour).join(" ")}, predicted, 0, ${MAX_ERROR}`);
  } else {
    for (const [bound, colour] of listBands(scheme)) {
      lines.push(`color ${toPymolColour(colour)}, predicted and not b < ${bound}`);
    }
  }
  if (scheme) lines.push("color gray90, predicted and polymer and b < 0");
  return [...lines, "color green, predicted and organic", "orient", ""].join("\n");
}

export function formatChimeraxScript(files, scheme) {
  const lines = [`open ${files.model}`];
  if (files.native) lines.push(`open ${files.native}`, "color #2 gray");
  lines.push("dssp", "hide atoms", "cartoon", "show ligand", "show ions");
  if (!scheme) lines.push("color #1 bychain");
  else if (scheme.kind === "distance") {
    lines.push(`color byattribute a:bfactor #1 palette ${ERROR_COLOURS.join(":")} range 0,${MAX_ERROR}`);
  } else {
    for (const [bound, colour] of listBands(scheme)) lines.push(`color #1 & @@bfactor>=${bound} ${colour}`);
  }
  if (scheme) lines.push("color #1 & @@bfactor<0 lightgray");
  return [...lines, "view", ""].join("\n");
}
