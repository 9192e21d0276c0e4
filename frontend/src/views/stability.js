// PRRGNVis's stability level: the backbone's torsions in a model and in its native.

import { createChart } from "../components/chart.js";
import { createTextColumn } from "../components/columns.js";
import { createMenu } from "../components/controls.js";
import { createEmptyPanel, createNote, createPanel } from "../components/layout.js";
import { createRangeButton, loadTarget, renderAgainstNative } from "../components/model-controls.js";
import { createStripChart, listStripRows } from "../components/strip-chart.js";
import { createTable } from "../components/table.js";
import { createRange, getColumn } from "../core/arrays.js";
import { BLUE, RED } from "../core/colours.js";
import { summary } from "../core/data.js";
import { createElement } from "../core/dom.js";
import { formatCount, formatNumber, formatPercent } from "../core/format.js";
import { superposedTargets } from "../core/run.js";
import { resolveOption } from "../core/state.js";
import { ALLOWED, buildRamachandranFigure, CELL_DEGREES, FAVOURED, OUTLIER } from "../panels/ramachandran.js";
import { BY_CONTACTS } from "../structure/model.js";
import { markRanges, toRange } from "../structure/ranges.js";

// The rarest is drawn last, and so lies on top.
const REGIONS = [
  { name: "favoured", colour: BLUE, code: FAVOURED },
  { name: "allowed", colour: "#f0d264", code: ALLOWED },
  { name: "outlier", colour: RED, code: OUTLIER },
];
const MAX_UNSAMPLED_RESIDUES = 1500;
const MAX_CIS_OMEGA = 30;
const MARKING_HINT = "Click a point or an outlier, or drag along the residues, to mark them.";
const NARROW_WIDTH_PX = 600;

/** List the residues that have a Ramachandran region. `role` is "model" or "native"; indices are the model's. */
function listRatedResidues(model, role) {
  const getSeries = (name) => model.getSeries(role === "native" ? `native_${name}` : name) ?? [];
  const [phi, psi, omega, regions] = ["phi", "psi", "omega", "region"].map(getSeries);
  const { sequence, residueClasses, length } = model.details;
  const isCisProline = (index) => sequence[index] === "P" && Math.abs(omega[index]) <= MAX_CIS_OMEGA;
  const formatLabel = (index) =>
    role === "native" ? model.native.formatResidue(model.nativeIndices[index]) : model.structure.formatResidue(index);
  return createRange(length)
    .filter((index) => Number.isFinite(regions[index]) && (role === "model" || model.nativeIndices[index] >= 0))
    .map((index) => ({
      index,
      phi: phi[index],
      psi: psi[index],
      region: Math.round(regions[index]),
      label: formatLabel(index),
      residueClass: isCisProline(index) ? "cis-proline" : summary.ramachandran.classes[residueClasses[index]],
    }));
}

function createChecksTable(model, pointsByRole) {
  const formatBoth = (formatPoints) =>
    [pointsByRole.model, pointsByRole.native].map((points) => (points.length > 0 ? formatPoints(points) : "not rated"));
  const countPoints = (points, regions) => points.filter((point) => regions.includes(point.region)).length;
  const formatFractions = (regions) =>
    formatBoth((points) => formatPercent(countPoints(points, regions) / points.length));
  const formatScore = (value, unit) => (Number.isFinite(value) ? formatNumber(value, 1) + unit : "not rated");
  const rows = [
    ["Residues rated", String(pointsByRole.model.length), String(pointsByRole.native.length), ""],
    ["Outliers", ...formatBoth((points) => String(countPoints(points, [OUTLIER]))), "0"],
    ["Favoured", ...formatFractions([FAVOURED]), ">\u00a098%"],
    ["Favoured or allowed", ...formatFractions([FAVOURED, ALLOWED]), ">\u00a090%"],
    ["Mean ω off planar", formatScore(model.scores.omega_departure, "°"), "", "0°"],
    ["Largest deviation", formatScore(model.scores.largest_distance, " Å"), "", "≤\u00a013.5\u00a0Å"],
  ];
  const columns = Object.entries({
    Check: "A check of the backbone's geometry.",
    Model: "Its value for the model.",
    Native: "Its value for the native.",
    Goal: "The value of a plausible structure.",
  }).map(([title, definition], column) => createTextColumn(title, definition, getColumn(rows, column)));
  return createTable("checks", columns, { fileName: [model.target, model.name, "checks"], isSearchable: false });
}

function createOutlierList(role, points) {
  const outliers = points.filter((point) => point.region === OUTLIER);
  const sentence =
    points.length > 0
      ? `The ${role} has ${formatCount(outliers.length, "outlier")}.`
      : `The ${role} is not rated: torsions need a protein's N, CA and C atoms.`;
  const buttons = outliers.map(({ label, index }) => createRangeButton(label, toRange(index)));
  const list = createElement("div", { class: "scroll chips", id: `scroll-outliers-${role}` }, buttons);
  return createElement("div", { id: `outliers-${role}` }, createNote(sentence), list);
}

function createRamachandranPanel(model, pointsByRole) {
  const options = ["all", ...summary.ramachandran.classes];
  const option = resolveOption("residue-class", options);
  const isNarrow = innerWidth < NARROW_WIDTH_PX;
  const [classes, columnCount] = option === "all" ? [options.slice(1), isNarrow ? 2 : 3] : [[option], 1];
  const isSubsampled = model.details.length > MAX_UNSAMPLED_RESIDUES;
  const chart = createChart("ramachandran", {
    key: [model.target, model.name, option, model.markedRanges],
    zoomKey: [model.target, option],
    height: isNarrow && columnCount === 1 ? 380 : 600,
    fileName: [model.target, model.name, "ramachandran", option],
    buildFigure: () => buildRamachandranFigure(model, pointsByRole, classes, columnCount, isSubsampled),
    onClick: ({ customdata }) => markRanges([toRange(customdata)]),
  });
  const note = createNote(
    "Blue is favoured and yellow allowed, by our refit of MolProbity's regions. ",
    "Both structures are rated on the native's residues.",
    isSubsampled && ` One point is drawn for each square of ${CELL_DEGREES}°, and every outlier.`,
  );
  const getLabel = (name) => (name === "all" ? "all residues" : name);
  const menu = createMenu("Ramachandran plot of ", "residue-class", options, option, { getLabel });
  return createPanel(menu, 7, chart, note);
}

function createPanels(model) {
  const pointsByRole = { native: listRatedResidues(model, "native"), model: listRatedResidues(model, "model") };
  if (pointsByRole.model.length + pointsByRole.native.length === 0) {
    const reason = "Torsions need a protein's N, CA and C atoms on the native's residues. Neither structure has them.";
    return createEmptyPanel("Ramachandran plot", 12, reason);
  }
  const outlierLists = ["model", "native"].map((role) => createOutlierList(role, pointsByRole[role]));
  const rows = listStripRows(model, "region");
  const fileName = [model.target, model.name, "regions"];
  return [
    createRamachandranPanel(model, pointsByRole),
    createPanel("Checks", 5, createChecksTable(model, pointsByRole), outlierLists),
    createPanel("Region of each residue", 12, createStripChart("regions", model, REGIONS, rows, { fileName })),
  ];
}

export const stabilityView = {
  name: "stability",
  title: "Stability",
  listsModels: true,
  isAvailable: superposedTargets.length > 0,
  load: () => loadTarget(superposedTargets),
  render: (data) => renderAgainstNative(data, BY_CONTACTS, createPanels, { hint: MARKING_HINT }),
};
