// Converts chains and ligands to the styled atoms of 3Dmol.js.

import { computeDistance } from "../structure/vectors.js";
import { ION_COLOUR, parseColour } from "./colouring.js";

const MAX_TRACE_STEP = { protein: 4.3, nucleotide: 8.5 };
const MAX_BOND_LENGTH = 1.95;
const SECONDARY_CODES = "chs";
const ELEMENT_COLOURS = { N: 0x3050f8, O: 0xf02020, S: 0xe6c628, P: 0xff8000, F: 0x70c0c0, Cl: 0x1fc01f, Br: 0xa62929 };
const FADED_OPACITY = 0.5;
const BACKBONE_ATOMS = new Set(["N", "C", "O"]);

function createAtom({ name, element, position: [x, y, z] }, properties) {
  return { atom: name, elem: element, x, y, z, bonds: [], ...properties };
}

function connectAtoms(atoms, first, second) {
  atoms[first].bonds.push(second);
  atoms[second].bonds.push(first);
}

function connectNearbyAtoms(atoms, indices) {
  const positions = indices.map((index) => [atoms[index].x, atoms[index].y, atoms[index].z]);
  for (let first = 0; first < indices.length; first++) {
    for (let second = 0; second < first; second++) {
      const isBonded = computeDistance(positions[first], positions[second]) < MAX_BOND_LENGTH;
      if (isBonded) connectAtoms(atoms, indices[first], indices[second]);
    }
  }
}

/** Build a chain, as a tube if `isThin`. Each of `residues` has an `index`, a `colour`, `isFaded` and `hasSticks`. */
export function buildChainAtoms(structure, residues, isThin) {
  const countAtoms = ({ index }) => structure.listAtoms(index, { isBackboneOnly: true }).length;
  const isTrace = residues.slice(0, 10).every((residue) => countAtoms(residue) < 3);
  const ribbon = isThin ? { width: 0.25, thickness: 0.25 } : { arrows: true };
  const shape = isTrace ? { style: "trace", thickness: isThin ? 0.2 : 0.45 } : ribbon;
  const atoms = [];
  let [segment, previous] = [0, -1];
  for (const { index, colour, isFaded, hasSticks } of residues) {
    const isNucleotide = structure.isNucleotide(index);
    const step = computeDistance(structure.trace[previous], structure.trace[index]);
    if (!(step < MAX_TRACE_STEP[isNucleotide ? "nucleotide" : "protein"])) segment++;
    previous = index;
    const cartoon = { ...shape, color: colour, opacity: isFaded ? FADED_OPACITY : 1 };
    const properties = {
      chain: "A",
      reschain: segment,
      resi: index,
      hetflag: false,
      // The cartoon knows only the standard bases.
      resn: structure.getResidueName(index).replace(/^D?N$/, "A"),
      ss: isThin ? "c" : SECONDARY_CODES[structure.secondary[index]],
    };
    const stickIndices = [];
    for (const atom of structure.listAtoms(index, { isBackboneOnly: !hasSticks })) {
      const style = { cartoon };
      const isProlineNitrogen = atom.name === "N" && properties.resn === "PRO";
      if (hasSticks && (!BACKBONE_ATOMS.has(atom.name) || isProlineNitrogen)) {
        style.stick = { radius: isThin ? 0.12 : 0.2, color: ELEMENT_COLOURS[atom.element] ?? colour };
        stickIndices.push(atoms.length);
      }
      // A trace of nucleotides is drawn through atoms named P.
      if (isTrace && isNucleotide) atom.name = atom.name === "C3'" ? "P" : "";
      atoms.push(createAtom(atom, { ...properties, style }));
    }
    connectNearbyAtoms(atoms, stickIndices);
  }
  return atoms;
}

export const isIon = (ligand) => ligand.elements.length === 1;

/** Build a ligand as balls and sticks, or an ion as a sphere. */
export function buildLigandAtoms(ligand, carbonColour, isThin) {
  const atoms = ligand.elements.map((element, index) => {
    const color =
      (!isIon(ligand) && ELEMENT_COLOURS[element]) ||
      (element === "C" || isThin ? carbonColour : parseColour(ION_COLOUR));
    const radius = (isIon(ligand) ? 1.2 : 0.4) * (isThin ? 0.6 : 1);
    const style = { stick: { radius: isThin ? 0.14 : 0.25, color }, sphere: { radius, color } };
    const position = ligand.positions[index];
    return createAtom({ name: ligand.atomNames[index], element, position }, { hetflag: true, style });
  });
  for (const [first, second] of ligand.bonds) connectAtoms(atoms, first, second);
  return atoms;
}
