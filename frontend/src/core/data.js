// The data that harness/report embeds in the page.

import { createCache } from "./cache.js";
import { createElement } from "./dom.js";

export const summary = {
  tables: [],
  mainTables: [],
  comparisons: {},
  scores: [],
  trueScores: [],
  targetPayloads: [],
  unusedModels: [],
  unlistedTargets: [],
  entrants: [],
  ...JSON.parse(document.getElementById("summary").textContent),
};

export const MISSING_PAYLOAD = "This part is stored in the directory report_files/, which is not beside the page.";

const MAX_CACHED_PAYLOADS = 3;
const getCachedPayload = createCache(MAX_CACHED_PAYLOADS);
const pendingResolvers = new Map();

// A page on disk may not fetch a file, but it may run a script that calls this.
globalThis.receivePayload = (id, payload) => pendingResolvers.get(id)?.(payload);

function readPayload(id) {
  const inlineElement = document.getElementById(`payload-${id}`);
  if (inlineElement) return JSON.parse(inlineElement.textContent);
  const { promise, resolve } = Promise.withResolvers();
  const script = createElement("script", { src: `report_files/${id}.js`, onerror: () => resolve(null) });
  pendingResolvers.set(id, resolve);
  document.head.append(script);
  return promise.finally(() => {
    pendingResolvers.delete(id);
    script.remove();
  });
}

/** Load a JSON document that is parsed on demand. Resolves to null if its file is missing. */
export const loadPayload = async (id) => getCachedPayload(id, () => readPayload(id));
