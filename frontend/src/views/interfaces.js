// An assembly's chains and interfaces, and its contacts against the native's.

import { createAxis, createChart } from "../components/chart.js";
import { createNumberColumn, createScoreColumns, createTextColumn } from "../components/columns.js";
import { createMenu } from "../components/controls.js";
import { createEmptyPanel, createNote, createPanel } from "../components/layout.js";
import { loadTarget, renderAgainstNative } from "../components/model-controls.js";
import { formatTicks, selectTicks } from "../components/residue-axis.js";
import { createTable } from "../components/table.js";
import { getColumn, listDistinct } from "../core/arrays.js";
import { BLACK, BLUE, GREY, MARK, RED } from "../core/colours.js";
import { escapeMarkup, NOT_SCORED } from "../core/format.js";
import { listTrueScores, modelsByTarget, superposedTargets } from "../core/run.js";
import { getFlag, getPreference } from "../core/state.js";
import { findContacts, listSideResidues } from "../structure/contacts.js";
import { BY_CONTACTS } from "../structure/model.js";
import { markRanges, toRange } from "../structure/ranges.js";
import { CHAIN_SCHEME, createConfidenceSchemes, createTrueSchemes } from "../viewer/colouring.js";
import { createViewerPanel } from "../viewer/panel.js";
import { viewer } from "../viewer/viewer.js";

const MARKING_HINT = "Click a contact, or the structure, to mark residues.";
const CONTACTS_DEFINITION = "Number of contacts in the native. The chart uses rounded coordinates, and may differ.";
const CONTACT_TYPES = {
  shared: { name: "in both", color: BLUE, symbol: "circle" },
  missed: { name: "only in the native", color: BLACK, symbol: "circle-open" },
  extra: { name: "only in the model", color: RED, symbol: "x" },
  unscored: { name: NOT_SCORED, color: GREY, symbol: "square-open" },
};

const isAssemblyModel = (model) => Number.isFinite(model.dockq) || model.chains?.includes(" ");
const assemblyTargets = superposedTargets.filter((target) => modelsByTarget.get(target).some(isAssemblyModel));

function buildContactFigure(model, name, sides, contacts, width) {
  const createTrace = (traceName, members, marker) => ({
    name: traceName,
    x: members.map(({ offsets }) => offsets[0]),
    y: members.map(({ offsets }) => offsets[1]),
    customdata: getColumn(members, "indices"),
    text: members.map(({ indices }) => indices.map((index) => escapeMarkup(model.formatResidue(index))).join("<br>")),
    mode: "markers",
    marker,
    hoverinfo: "text",
  });
  const traces = Object.entries(CONTACT_TYPES).map(([type, { name: typeName, ...marker }]) => {
    const members = contacts.filter((contact) => contact.type === type);
    return createTrace(`${typeName} (${members.length})`, members, { ...marker, size: 7 });
  });
  const markedContacts = contacts.filter(({ indices }) => indices.every((index) => model.isMarked(index)));
  traces.push(
    createTrace("marked", markedContacts, { color: MARK, symbol: "circle-open", size: 16, line: { width: 2 } }),
  );
  const [xaxis, yaxis] = sides.map((indices, side) => {
    const ticks = selectTicks(
      model.native,
      indices.map((index) => model.nativeIndices[index]),
      width,
    );
    const title = escapeMarkup(`Residue of the native's ${name.split(":")[side]}`);
    return createAxis(title, { range: [-1, indices.length], ...formatTicks(ticks, 0) });
  });
  return { traces, layout: { xaxis, yaxis, showlegend: true, margin: { l: 68, r: 16, t: 48, b: 46 } } };
}

function createContactPanel(model, names, name, sides, { contacts, description }) {
  const menu = createMenu("Contacts of ", "interface", names, name, { getChanges: () => ({ isolate: "1" }) });
  const missingSides = name.split(":").filter((_, side) => sides[side].length === 0);
  if (missingSides.length > 0) {
    const reason = `The model has no chain for the native's ${missingSides.join(" or ")}, so it misses every contact.`;
    return createEmptyPanel(menu, 5, reason);
  }
  const chart = createChart("contacts", {
    key: [model.target, model.name, name, model.markedRanges],
    zoomKey: [model.target, name],
    height: 520,
    fileName: [model.target, model.name, name, "contacts"],
    buildFigure: (width) => buildContactFigure(model, name, sides, contacts, width),
    onClick: ({ customdata }) => markRanges(customdata.map(toRange)),
  });
  return createPanel(menu, 5, chart, createNote(`${description} Click one to mark it.`));
}

function createInterfacePanel(model, rows, name) {
  const names = getColumn(rows, "interface");
  const types = getColumn(rows, "interface_type");
  const columns = [
    createTextColumn("Native", "The chains of the native on each side.", names, {
      getChanges: (row) => ({ interface: names[row], isolate: "1" }),
    }),
    createTextColumn("Model", "The model's chains that are mapped to them.", getColumn(rows, "model_chains")),
    types.some(Boolean) && createTextColumn("Type", "The kinds of molecule on each side.", types),
    createNumberColumn("Contacts", CONTACTS_DEFINITION, getColumn(rows, "contacts"), { decimals: 0 }),
    createTextColumn("Class", "The quality class of the interface's DockQ.", getColumn(rows, "dockq_class")),
    ...createScoreColumns(listTrueScores("interface", rows[0]), rows, { marksBest: false }),
  ];
  const fileName = [model.target, model.name, "interfaces"];
  const table = createTable("interface-scores", columns, { fileName, currentRow: names.indexOf(name), pageSize: 15 });
  const panel = createPanel("Interfaces", 12, table);
  // The table is below the viewer, which shows the effect of a click.
  panel.onclick = ({ target }) => target.closest("a") && viewer.element.scrollIntoView({ block: "nearest" });
  return panel;
}

function createChainPanel(model) {
  const rows = model.listRows(model.details.chainScores);
  const columns = [
    createTextColumn("Native", "The chain of the native.", getColumn(rows, "chain")),
    createTextColumn(
      "Model",
      "Its partner under the mapping that best keeps contacts.",
      getColumn(rows, "model_chain"),
    ),
    createTextColumn("Superposed with", "Its partner under the lowest RMSD.", getColumn(rows, "superposed_chain")),
    ...createScoreColumns(listTrueScores("chain", rows[0] ?? {}), rows, { marksBest: false }),
  ];
  const table = createTable("chain-scores", columns, { fileName: [model.target, model.name, "chains"], pageSize: 15 });
  return createPanel("Chains, each scored on its own", 12, table);
}

function createMappingNote(model) {
  if (model.listRows(model.details.chainScores).every((row) => row.model_chain === row.superposed_chain)) return null;
  return createNote(
    "This model's two chain mappings differ. Here chains are paired by contacts, as in the interface scores, ",
    "so a chain and its partner may lie apart in the superposition.",
  );
}

function createPanels(model) {
  const rows = model.listRows(model.details.interfaces);
  const schemes = [CHAIN_SCHEME, ...createTrueSchemes(model), ...createConfidenceSchemes(model)];
  if (rows.length === 0) {
    const emptyPanel = createEmptyPanel("Interfaces", 5, "No two of the native's scored chains touch.");
    return [createViewerPanel("Superposed", 7, model, { schemes }), emptyPanel, createChainPanel(model)];
  }
  const names = getColumn(rows, "interface");
  const name = getPreference("interface", names);
  const sides = listSideResidues(model, name);
  const contactMap = findContacts(model, sides);
  const isolation = getFlag("isolate") &&
    sides.flat().length > 0 && {
      isolatedChains: listDistinct(sides.flat().map((index) => model.structure.chainOf[index])),
      stickIndices: new Set(contactMap.contacts.flatMap(({ type, indices }) => (type === "missed" ? [] : indices))),
    };
  return [
    createViewerPanel(isolation ? `Interface ${name}` : "Superposed", 7, model, {
      schemes,
      ...isolation,
      note: createMappingNote(model),
    }),
    createContactPanel(model, names, name, sides, contactMap),
    createInterfacePanel(model, rows, name),
    createChainPanel(model),
  ];
}

export const interfacesView = {
  name: "interfaces",
  title: "Interfaces",
  listsModels: true,
  isAvailable: assemblyTargets.length > 0,
  load: () => loadTarget(assemblyTargets),
  render: (data) => renderAgainstNative(data, BY_CONTACTS, createPanels, { hint: MARKING_HINT, isZoomable: false }),
};
