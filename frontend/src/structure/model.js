// The one model that a view shows: its series, its native, and the residues that the user marked.

import { createRange, hasFiniteValue, selectRows } from "../core/arrays.js";
import { createCache } from "../core/cache.js";
import { escapeMarkup } from "../core/format.js";
import { unpackRow } from "../core/packing.js";
import { modelsByTarget } from "../core/run.js";
import { parseRangeParameter } from "./ranges.js";
import { Structure } from "./structure.js";

// An assembly has two chain mappings. Each is a column of its chain scores.
export const BY_CONTACTS = "model_chain";
export const BY_SUPERPOSITION = "superposed_chain";

const MAX_CACHED_STRUCTURES = 8;
const getCachedStructure = createCache(MAX_CACHED_STRUCTURES);

function getStructure(target, details, role, row) {
  const id = JSON.stringify([target, role, row]);
  return getCachedStructure(id, () => new Structure(id, details, details[role], row));
}

export class Model {
  #series = new Map();
  #hoverLabels = null;

  /** `mapping` is the chain mapping by which the view pairs the model's residues with the native's. */
  constructor(target, details, name, mapping = BY_SUPERPOSITION) {
    const row = details.models.indexOf(name);
    Object.assign(this, { target, details, name, row });
    this.scores = modelsByTarget.get(target)?.find((model) => model.model === name) ?? {};
    this.structure = getStructure(target, details, "structures", row);
    this.isAssembly = this.structure.isAssembly;
    this.native = details.natives && getStructure(target, details, "natives", details.nativeIndices[row]);
    this.nativeIndices = this.native && this.mapToNative(mapping);
    this.markedRanges = parseRangeParameter("residues", details.length);
    this.visibleRange = parseRangeParameter("zoom", details.length)[0] ?? this.#findDefaultRange();
  }

  /** Get this model's value for each residue, or null if the target lacks the series. */
  getSeries(name) {
    if (!this.#series.has(name)) this.#series.set(name, unpackRow(this.details.series[name], this.row));
    return this.#series.get(name);
  }

  /** Get the per-residue estimates of `method`, as `values` of a `kind`: "distance" or "lddt". Null if it has none. */
  getEstimates(method) {
    const entry = this.details.estimates.find((candidate) => candidate.method === method);
    const estimates = ["distance", "lddt"].map((kind) => ({ kind, values: unpackRow(entry?.[kind], this.row) }));
    return estimates.find(({ values }) => hasFiniteValue(values)) ?? null;
  }

  /** List this model's rows of a table that is stored by column. */
  listRows(columns) {
    return selectRows(columns, "model", this.name);
  }

  isScored(index) {
    if (this.details.verdicts) return true;
    return Number.isFinite(this.getSeries("distance")?.[index]) || Number.isFinite(this.getSeries("lddt")?.[index]);
  }

  isMarked(index) {
    return this.markedRanges.some(([first, last]) => index + 1 >= first && index + 1 <= last);
  }

  /** A domain that is a small part of the sequence fills the charts by default. */
  #findDefaultRange() {
    const { length } = this.details;
    const scoredIndices = createRange(length).filter((index) => this.isScored(index));
    const range = [scoredIndices[0] + 1, scoredIndices.at(-1) + 1];
    return range[1] - range[0] < 0.75 * length ? range : [1, length];
  }

  /** Get the index of the native's chain for each of the model's, or -1. */
  mapChainsToNative(mapping) {
    const { structure, native } = this;
    if (!this.isAssembly) return [0];
    const chainRows = this.listRows(this.details.chainScores);
    const partners = Array(structure.chainNames.length).fill(-1);
    for (const chain of structure.listChains()) {
      const row = chainRows.find((candidate) => candidate[mapping] === structure.chainNames[chain]);
      partners[chain] = native.chainNames.indexOf(row?.chain);
    }
    // The native's chains that the model lacks take the free positions of their sequence.
    const getSequence = (chain) => structure.sequence.slice(structure.starts[chain], structure.starts[chain + 1]);
    partners.forEach((partner, chain) => {
      if (partner >= 0 || structure.hasChainOf(structure.starts[chain])) return;
      const isFreeCopy = (other) => !partners.includes(other) && getSequence(other) === getSequence(chain);
      partners[chain] = native.listChains().find(isFreeCopy) ?? -1;
    });
    return partners;
  }

  /** Get the index of the native's residue for each of the model's, or -1. */
  mapToNative(mapping) {
    const { starts, chainOf } = this.structure;
    const partners = this.mapChainsToNative(mapping);
    return chainOf.map((chain, index) => {
      const nativeIndex = starts[partners[chain]] + index - starts[chain];
      return nativeIndex < starts[partners[chain] + 1] ? nativeIndex : -1;
    });
  }

  /** Name a residue as the model's file does, with the native's name for it where that differs. */
  formatResidue(index) {
    const { structure, native } = this;
    const nativeIndex = this.nativeIndices?.[index];
    if (!native?.hasResidue(nativeIndex)) return structure.formatResidue(index);
    if (!structure.hasResidue(index)) return `native ${native.formatResidue(nativeIndex)}, not in the model`;
    const nativePosition = native.formatPosition(nativeIndex);
    const suffix = nativePosition === structure.formatPosition(index) ? "" : ` (native ${nativePosition})`;
    return structure.formatResidue(index) + suffix;
  }

  formatRange([first, last]) {
    const isOnlyInNative = !this.structure.hasChainOf(first - 1) && this.nativeIndices?.[first - 1] >= 0;
    if (!isOnlyInNative) return this.structure.formatSpan(first - 1, last - 1);
    return `native ${this.formatNativeRange([first, last], this.nativeIndices)}`;
  }

  /** Format the native's residues that `nativeIndices` pairs with a range of the model's. */
  formatNativeRange([first, last], nativeIndices) {
    const indices = nativeIndices.slice(first - 1, last).filter((index) => this.native.hasResidue(index));
    return indices.length > 0 ? this.native.formatSpan(indices[0], indices.at(-1)) : "absent";
  }

  /** The result of `formatResidue` for each residue, escaped for Plotly. */
  get hoverLabels() {
    this.#hoverLabels ??= createRange(this.details.length).map((index) => escapeMarkup(this.formatResidue(index)));
    return this.#hoverLabels;
  }
}
