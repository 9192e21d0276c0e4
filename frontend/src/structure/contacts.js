// The contacts across an interface, in a model and in its native.

import { getColumn } from "../core/arrays.js";
import { BY_CONTACTS } from "./model.js";
import { computeDistance } from "./vectors.js";

/** Each has the `cutoff` in Å between any two of the atoms that `listPositions` gives for a residue. */
const ALL_ATOM_CRITERION = {
  description: "Residues with any atoms within 5 Å, as for fnat and ICS.",
  cutoff: 5,
  listPositions: (structure, index) => getColumn(structure.listAtoms(index), "position"),
};
const BACKBONE_CRITERION = {
  description: "A structure has no side chains, so these are CB or CA atoms within 8 Å.",
  cutoff: 8,
  listPositions: (structure, index) => [structure.getContactAtom(index)].filter(Boolean),
};

/** List the model's residue indices on each side of the native's interface `name`, such as "A:B" or "H,L:A". */
export function listSideResidues(model, name) {
  const partners = model.mapChainsToNative(BY_CONTACTS);
  const findChain = (chainName) => partners.indexOf(model.native.chainNames.indexOf(chainName));
  const listResidues = (chain) => (chain < 0 ? [] : model.structure.listResidues(chain));
  const isNativeChain = (chainName) => model.native.chainNames.includes(chainName);
  const isMapped = (index) => model.nativeIndices[index] >= 0;
  return name
    .split(":")
    .map((side) => side.split(",").filter(isNativeChain).map(findChain).flatMap(listResidues).filter(isMapped));
}

/** Return a function that checks whether the residues at two offsets along `sides` are in contact in `structure`. */
function createContactTest(structure, sides, { cutoff, listPositions }) {
  const describeResidue = (index) => {
    const positions = listPositions(structure, index);
    const radius = Math.max(...positions.map((position) => computeDistance(position, positions[0])));
    return { positions, radius };
  };
  const [firstSide, secondSide] = sides.map((indices) => indices.map(describeResidue));
  return (x, y) => {
    const first = firstSide[x];
    const second = secondSide[y];
    return (
      computeDistance(first.positions[0], second.positions[0]) < first.radius + second.radius + cutoff &&
      first.positions.some((atom) => second.positions.some((other) => computeDistance(atom, other) < cutoff))
    );
  };
}

/**
 * Find the `contacts` in either structure, with a `description` of their criterion.
 *
 * Each has a `type`, the `offsets` along the sides, and the model's residue `indices`.
 */
export function findContacts({ structure, native, nativeIndices }, sides) {
  const criterion = structure.hasSideChains() && native.hasSideChains() ? ALL_ATOM_CRITERION : BACKBONE_CRITERION;
  const nativeSides = sides.map((indices) => indices.map((index) => nativeIndices[index]));
  const isModelContact = createContactTest(structure, sides, criterion);
  const isNativeContact = createContactTest(native, nativeSides, criterion);
  const isScored = (x, y) => native.hasResidue(nativeSides[0][x]) && native.hasResidue(nativeSides[1][y]);
  const contacts = [];
  for (let x = 0; x < sides[0].length; x++) {
    for (let y = 0; y < sides[1].length; y++) {
      const isInModel = isModelContact(x, y);
      let type = null;
      if (isNativeContact(x, y)) type = isInModel ? "shared" : "missed";
      else if (isInModel) type = isScored(x, y) ? "extra" : "unscored";
      if (type) contacts.push({ type, offsets: [x, y], indices: [sides[0][x], sides[1][y]] });
    }
  }
  return { contacts, description: criterion.description };
}
