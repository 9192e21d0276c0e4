// A model or a native along the target's residues, with the chain names and numbers of its own file.

import { createRange } from "../core/arrays.js";
import { summary } from "../core/data.js";
import { unpackRow } from "../core/packing.js";
import { add, computeDistance, normalize, scale, subtract } from "./vectors.js";

const NO_CHAIN = "-";
const BLANK_CHAIN = "_";
const [N, CA, C, O, CB] = [0, 1, 2, 3, 4];
const RIBOSE_OXYGEN = 10;
const MAX_PEPTIDE_BOND_LENGTH = 2;
const CARBONYL_BOND_LENGTH = 1.23;

export class Structure {
  /** `packed` is from harness/report/structures.py. Without it, there are only positions along the sequence. */
  constructor(id, details, packed, row) {
    const { starts, sequence } = details;
    Object.assign(this, { id, starts, sequence, length: details.length, centre: details.centre });
    this.isAssembly = starts.length > 2;
    this.hasAtoms = Boolean(packed);
    const createName = (chain) => (this.isAssembly ? String(chain + 1) : BLANK_CHAIN);
    this.chainNames = packed?.chainNames[row] ?? createRange(starts.length - 1).map(createName);
    this.chainOf = new Int32Array(this.length);
    for (let chain = 1; chain < starts.length - 1; chain++) this.chainOf.fill(chain, starts[chain], starts[chain + 1]);
    this.#assignNumbers(packed?.numberRuns[row] ?? []);
    if (packed) this.#unpackAtoms(packed, row);
  }

  #assignNumbers(runs) {
    const { starts, chainOf } = this;
    this.numbers = chainOf.map((chain, index) => index - starts[chain] + 1);
    runs.forEach(([runStart, number], run) => {
      const chain = chainOf[runStart];
      const nextStart = runs[run + 1]?.[0] ?? this.length;
      // A residue that the file lacks continues the numbers of its neighbours.
      const start = chainOf[runs[run - 1]?.[0]] === chain ? runStart : starts[chain];
      const end = Math.min(nextStart, starts[chain + 1]);
      for (let index = start; index < end; index++) this.numbers[index] = number + index - runStart;
    });
  }

  #unpackAtoms(packed, row) {
    this.coordinates = unpackRow(packed.atoms, row);
    this.secondary = packed.secondary[row];
    this.isSuperposed = packed.isSuperposed[row];
    this.ligands = packed.ligands[row];
    this.insertionCodes = packed.insertionCodes[row];
    this.atomStarts = new Int32Array(this.length + 1);
    for (let index = 0; index < this.length; index++) {
      const atomCount = Math.min(packed.slotCount, this.#getAtomNames(index).length);
      this.atomStarts[index + 1] = this.atomStarts[index] + atomCount;
    }
    /** Each residue's CA or C3' atom, or null. */
    this.trace = createRange(this.length).map((index) => this.getAtom(index, CA));
  }

  #getAtomNames(index) {
    return summary.atomNames[this.sequence[index]] ?? summary.atomNames.X;
  }

  /** Get the position in Å of a residue's atom, or null if it is absent. */
  getAtom(index, slot) {
    const atom = this.atomStarts[index] + slot;
    const isPresent = atom < this.atomStarts[index + 1] && !Number.isNaN(this.coordinates[3 * atom]);
    return isPresent ? this.coordinates.slice(3 * atom, 3 * atom + 3) : null;
  }

  /** Get a residue's CB atom, or its trace atom if it has none. */
  getContactAtom(index) {
    return (!this.isNucleotide(index) && this.getAtom(index, CB)) || this.trace[index];
  }

  /** Place the carbonyl oxygen in the plane of the peptide bond. Viewers need it to orient a cartoon. */
  #inferOxygen(index) {
    const carbon = this.getAtom(index, C);
    const nextNitrogen = this.getAtom(index + 1, N);
    if (!this.trace[index] || !(computeDistance(carbon, nextNitrogen) < MAX_PEPTIDE_BOND_LENGTH)) return null;
    const bisector = add(normalize(subtract(carbon, this.trace[index])), normalize(subtract(carbon, nextNitrogen)));
    return add(carbon, scale(normalize(bisector), CARBONYL_BOND_LENGTH));
  }

  /** List the `name`, `element` and `position` of a residue's atoms. */
  listAtoms(index, { isBackboneOnly = false } = {}) {
    const names = this.#getAtomNames(index);
    const isProtein = !this.isNucleotide(index);
    const atoms = [];
    for (let slot = 0; slot < (isBackboneOnly && isProtein ? CB : names.length); slot++) {
      const position = this.getAtom(index, slot) ?? (isProtein && slot === O && this.#inferOxygen(index));
      if (position) atoms.push({ name: names[slot], element: names[slot][0], position });
    }
    return atoms;
  }

  listResidues(chain) {
    return createRange(this.starts[chain + 1] - this.starts[chain], this.starts[chain]);
  }

  listChains() {
    return createRange(this.chainNames.length).filter((chain) => this.chainNames[chain] !== NO_CHAIN);
  }

  hasChainOf(index) {
    return this.chainNames[this.chainOf[index]] !== NO_CHAIN;
  }

  hasResidue(index) {
    return index >= 0 && (!this.hasAtoms || this.trace[index] !== null);
  }

  hasSideChains() {
    return this.trace.some((_, index) => this.getAtom(index, CB + 1) !== null);
  }

  isNucleotide(index) {
    return this.sequence[index] >= "a";
  }

  getResidueName(index) {
    const letter = this.sequence[index] ?? "";
    if (!this.isNucleotide(index)) return summary.residueNames[letter] ?? "";
    return (this.hasAtoms && !this.getAtom(index, RIBOSE_OXYGEN) ? "D" : "") + letter.toUpperCase();
  }

  getInsertionCode(index) {
    return this.insertionCodes?.[index].trim() ?? "";
  }

  #formatNumber(index) {
    return `${this.numbers[index]}${this.getInsertionCode(index)}`;
  }

  /** Format a residue's chain and number, such as "X 44". */
  formatPosition(index) {
    const chainName = this.chainNames[this.chainOf[index]];
    if (chainName === NO_CHAIN) return `missing chain ${this.#formatNumber(index)}`;
    return chainName === BLANK_CHAIN ? this.#formatNumber(index) : `${chainName} ${this.#formatNumber(index)}`;
  }

  /** Format a residue, such as "X 44 VAL". */
  formatResidue(index) {
    return `${this.formatPosition(index)} ${this.getResidueName(index)}`.trim();
  }

  /** Format the residues from `firstIndex` to `lastIndex`, such as "X 44–52". */
  formatSpan(firstIndex, lastIndex) {
    if (firstIndex === lastIndex) return this.formatPosition(firstIndex);
    const isOneChain = this.chainOf[firstIndex] === this.chainOf[lastIndex];
    const end = isOneChain ? this.#formatNumber(lastIndex) : this.formatPosition(lastIndex);
    return `${this.formatPosition(firstIndex)}–${end}`;
  }

  get axisTitle() {
    if (!this.hasAtoms) return "Position in the sequence";
    if (this.isAssembly) return "Chain and residue of the model";
    return this.chainNames[0] === BLANK_CHAIN ? "Residue of the model" : `Residue of chain ${this.chainNames[0]}`;
  }
}
