// What the viewer shows of a model and its native, independent of the library that draws it.

import { MARK } from "../core/colours.js";
import { computeDistance } from "../structure/vectors.js";
import { buildChainAtoms, buildLigandAtoms } from "./atoms.js";
import {
  formatSchemeValue,
  getResidueColour,
  LIGAND_COLOUR,
  MARKED_NATIVE_COLOUR,
  NATIVE_COLOUR,
  parseColour,
} from "./colouring.js";

const LIGAND_SITE_RADIUS = 7;
const MAX_MARKED_SIDE_CHAINS = 60;

/** List the ligands of `structure` with the residues of `indices` around them. With `isPartial`, only bound ones. */
function findLigandSites(structure, indices, isPartial) {
  const points = structure.ligands.length > 0 ? indices.map((index) => structure.getContactAtom(index)) : [];
  const sites = structure.ligands.map((ligand) => {
    const { positions } = ligand;
    const maxDistance = LIGAND_SITE_RADIUS + Math.max(...positions.map((atom) => computeDistance(atom, positions[0])));
    const isNear = (point) =>
      computeDistance(point, positions[0]) < maxDistance &&
      positions.some((atom) => computeDistance(point, atom) < LIGAND_SITE_RADIUS);
    return { ligand, indices: indices.filter((_, offset) => isNear(points[offset])) };
  });
  return sites.filter((site) => !isPartial || site.indices.length > 0);
}

/**
 * Describe the visible `chains` of one structure as parts, each of which is rebuilt only if its key changes.
 *
 * A part has a `key`, `buildAtoms`, and `targets` for picking: each has a `position` and an `index`, with the
 * functions `formatLabel` and `toModelIndex` of that index.
 */
function describeStructure(structure, chains, style) {
  const { isThin, isPartial, getColour, isFaded, hasSticks, formatLabel, toModelIndex } = style;
  const indicesByChain = chains.map((chain) => structure.listResidues(chain).filter((index) => structure.trace[index]));
  const sites = findLigandSites(structure, indicesByChain.flat(), isPartial);
  const siteIndices = new Set(isThin ? [] : sites.flatMap((site) => site.indices));
  const chainParts = indicesByChain.map((indices, offset) => {
    const residues = indices.map((index) => ({
      index,
      colour: getColour(index),
      isFaded: isFaded(index),
      hasSticks: hasSticks(index) || siteIndices.has(index),
    }));
    const styleKey = residues.map((residue) => residue.colour * 2 + residue.hasSticks);
    return {
      key: `${structure.id} ${chains[offset]} ${styleKey}`,
      buildAtoms: () => buildChainAtoms(structure, residues, isThin),
      targets: indices.map((index) => ({ position: structure.trace[index], index, formatLabel, toModelIndex })),
    };
  });
  const ligandParts = sites.map(({ ligand }) => {
    const label = `${isThin ? "native " : ""}${ligand.chain} ${ligand.number} ${ligand.name}`;
    return {
      key: `${structure.id} ligand ${structure.ligands.indexOf(ligand)}`,
      buildAtoms: () => buildLigandAtoms(ligand, parseColour(isThin ? NATIVE_COLOUR : LIGAND_COLOUR), isThin),
      targets: ligand.positions.map((position) => ({ position, formatLabel: () => label, toModelIndex: () => -1 })),
      ligand,
    };
  });
  return [...chainParts, ...ligandParts];
}

function describeNative(model, { chains, isPartial, hasMarkedSticks }) {
  const { native, nativeIndices, structure } = model;
  const modelIndices = new Int32Array(native.length).fill(-1);
  nativeIndices.forEach((nativeIndex, index) => {
    if (nativeIndex >= 0) modelIndices[nativeIndex] = index;
  });
  const isVisible = (chain) => !isPartial || chains.includes(structure.chainOf[modelIndices[native.starts[chain]]]);
  const isMarked = (index) => model.isMarked(modelIndices[index]);
  return describeStructure(native, native.listChains().filter(isVisible), {
    isThin: true,
    isPartial,
    getColour: (index) => parseColour(isMarked(index) ? MARKED_NATIVE_COLOUR : NATIVE_COLOUR),
    isFaded: () => false,
    hasSticks: (index) => hasMarkedSticks && isMarked(index),
    formatLabel: (index) => `native ${native.formatResidue(index)}`,
    toModelIndex: (index) => modelIndices[index],
  });
}

/**
 * Build the scene. `isolatedChains` restricts it to those chains of the model, and their partners in the native.
 *
 * The residues in the set `stickIndices` show their side chains, as do marked ones and those around a ligand.
 */
export function buildScene(model, { scheme, isolatedChains, stickIndices, showsNative, showsSideChains }) {
  const { structure } = model;
  const chains = isolatedChains ?? structure.listChains();
  const isPartial = Boolean(isolatedChains);
  const markedCount = model.markedRanges.reduce((count, [first, last]) => count + last - first + 1, 0);
  const hasMarkedSticks = markedCount <= MAX_MARKED_SIDE_CHAINS;
  const formatValue = (index) => (scheme.values ? `: ${formatSchemeValue(scheme, scheme.values[index])}` : "");
  const modelParts = describeStructure(structure, chains, {
    isThin: false,
    isPartial,
    getColour: (index) => (model.isMarked(index) ? parseColour(MARK) : getResidueColour(model, scheme, index)),
    isFaded: (index) => !model.isScored(index),
    hasSticks: (index) => showsSideChains || stickIndices.has(index) || (hasMarkedSticks && model.isMarked(index)),
    formatLabel: (index) => model.formatResidue(index) + formatValue(index),
    toModelIndex: (index) => index,
  });
  const nativeParts = showsNative ? describeNative(model, { chains, isPartial, hasMarkedSticks }) : [];
  const listTargets = (parts) => parts.flatMap((part) => (part.ligand ? [] : part.targets));
  const modelTargets = listTargets(modelParts);
  const scoredTargets = modelTargets.filter(({ index }) => model.isScored(index));
  // The camera fits the scored residues, so that a domain fills the view.
  const fittedTargets = [...(scoredTargets.length > 0 ? scoredTargets : modelTargets), ...listTargets(nativeParts)];
  return {
    parts: [...modelParts, ...nativeParts],
    residueCount: modelTargets.length,
    fittedPoints: fittedTargets.map((target) => target.position),
    hasUnscored: modelTargets.some(({ index }) => !model.isScored(index) || Number.isNaN(scheme.values?.[index])),
    ligands: modelParts.flatMap((part) => part.ligand ?? []),
    orientationKey: JSON.stringify([model.target, isolatedChains]),
    fitKey: JSON.stringify([model.target, isolatedChains, model.name]),
  };
}
