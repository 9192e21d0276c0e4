// A superposed structure as a PDB file.

import { add } from "../structure/vectors.js";

const NO_VALUE = -1;
const CHAIN_IDS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"];
const UNITS = { distance: "in angstroms", lddt: "from 0 to 1", plddt: "from 0 to 100" };

export const getBfactorScale = (scheme) => (scheme.kind === "plddt" ? 100 : 1);

/** Map each chain name to a PDB id: itself where the format can hold it, and otherwise an unused one. */
function assignChainIds(names) {
  const isValid = (name) => /^[A-Za-z0-9]{1,2}$/.test(name);
  const candidates = [...CHAIN_IDS, ...CHAIN_IDS.flatMap((first) => CHAIN_IDS.map((second) => first + second))];
  const unusedIds = candidates.filter((id) => !names.includes(id));
  const getId = (name) => (isValid(name) ? name : name === "_" ? "" : unusedIds.shift());
  return new Map([...new Set(names)].map((name) => [name, getId(name)]));
}

/** Format a residue number in four columns, as hybrid-36 beyond 9999. */
const formatResidueNumber = (number) =>
  (number > 9999 ? (number - 10000 + 10 * 36 ** 3).toString(36).toUpperCase() : String(number)).padStart(4);

/** Format `structure` as a PDB file with its own chains and numbers. `scheme` gives the B-factors, if any. */
export function formatPdb(structure, scheme) {
  const chains = structure.listChains();
  const names = [...chains.map((chain) => structure.chainNames[chain]), ...structure.ligands.map(({ chain }) => chain)];
  const chainIds = assignChainIds(names);
  const lines = [...chainIds]
    .filter(([name, id]) => id && name !== id)
    .map(([name, id]) => `REMARK  99 CHAIN ${id} IS CHAIN ${name} OF THE INPUT.`);
  if (scheme)
    lines.push(`REMARK  99 B-FACTORS: ${scheme.title} ${UNITS[scheme.kind]}; ${NO_VALUE} IF NONE.`.toUpperCase());
  let serial = 0;
  const addAtom = (record, { name, element, position }, residueName, chainName, number, value) => {
    serial = (serial + 1) % 100_000;
    const atomName = (name.length < 4 && element.length === 1 ? ` ${name}` : name).slice(0, 4).padEnd(4);
    const residue = `${residueName.slice(0, 3).padStart(3)}${chainIds.get(chainName).padStart(2)}${number}`;
    const point = add(position, structure.centre).map((coordinate) => coordinate.toFixed(3).slice(0, 8).padStart(8));
    const bfactor = (Number.isFinite(value) ? Math.min(999, value) : NO_VALUE).toFixed(2).padStart(6);
    const suffix = `  1.00${bfactor}${element.toUpperCase().padStart(12)}`;
    lines.push(`${record}${String(serial).padStart(5)} ${atomName} ${residue}   ${point.join("")}${suffix}`);
  };
  for (const chain of chains) {
    for (const index of structure.listResidues(chain)) {
      const number = formatResidueNumber(structure.numbers[index]) + structure.getInsertionCode(index).padEnd(1);
      const value = scheme ? scheme.values[index] * getBfactorScale(scheme) : 0;
      for (const atom of structure.listAtoms(index)) {
        addAtom("ATOM  ", atom, structure.getResidueName(index), structure.chainNames[chain], number, value);
      }
    }
    lines.push("TER");
  }
  for (const ligand of structure.ligands) {
    const [, digits, code] = ligand.number.match(/^(-?\d*)(.?)/);
    const number = formatResidueNumber(Number(digits)) + code.padEnd(1);
    ligand.positions.forEach((position, index) => {
      const atom = { name: ligand.atomNames[index], element: ligand.elements[index], position };
      addAtom("HETATM", atom, ligand.name, ligand.chain, number, scheme ? NaN : 0);
    });
  }
  return [...lines, "END", ""].join("\n");
}
