// PRRGNVis's accuracy level: chains by TM-score band, and ranked by GDT_TS.

import { createAxis, createChart, createSecondAxis } from "../components/chart.js";
import { createScoreColumns, createTextColumn } from "../components/columns.js";
import { createMenu } from "../components/controls.js";
import { createEmptyPanel, createNote, createPage, createPanel } from "../components/layout.js";
import { createTable } from "../components/table.js";
import { createRange, getColumn, listDistinct } from "../core/arrays.js";
import { BLACK, RED, SKY } from "../core/colours.js";
import { summary } from "../core/data.js";
import { escapeMarkup, formatCount } from "../core/format.js";
import { findColumn, getDifferenceChanges, listTrueScores, models, tablesByName } from "../core/run.js";
import { navigateTo, resolveOption } from "../core/state.js";

const TM_BANDS = [
  { name: "under 0.17", limit: 0.17, colour: "#b2182b" },
  { name: "0.17 to 0.3", limit: 0.3, colour: "#ef8a62" },
  { name: "0.3 to 0.5", limit: 0.5, colour: "#f7e8b0" },
  { name: "0.5 to 0.6", limit: 0.6, colour: "#d1e5f0" },
  { name: "0.6 to 0.8", limit: 0.8, colour: "#67a9cf" },
  { name: "0.8 or more", limit: Infinity, colour: "#2166ac" },
];
const BAND_OPTIONS = ["all", ...getColumn(TM_BANDS, "name")];
const MAX_BAR_COUNT = 150;
const MAX_LABELLED_COUNT = 60;

const topModels = models.filter((model) => model.is_first && model.tm_score !== null);

const getBandName = (chain) => TM_BANDS.find((band) => chain.tm_score < band.limit).name;

const getChainChanges = ({ target, model }) => getDifferenceChanges(target, { model });

/** Combine a predictor's top models of one target. Tied ones are averaged, as in the accuracy leaderboard. */
function averageTiedModels(tiedModels) {
  if (tiedModels.length === 1) return tiedModels[0];
  const means = listTrueScores("model", summary.models).map(({ name }) => {
    const values = getColumn(tiedModels, name).filter(Number.isFinite);
    return [name, values.reduce((total, value) => total + value, 0) / values.length];
  });
  const mirrored = tiedModels.every((model) => model.mirrored);
  return { ...tiedModels[0], ...Object.fromEntries(means), mirrored, tiedCount: tiedModels.length };
}

function createBandPanel(chains, { predictor, category, bandName }) {
  const bands = TM_BANDS.map((band) => ({
    ...band,
    count: chains.filter((chain) => getBandName(chain) === band.name).length,
  })).filter((band) => band.count > 0);
  const title = "Chains by TM-score";
  if (bands.length === 0) return createEmptyPanel(title, 4, `${predictor} has no chain of the class ${category}.`);
  const pie = {
    type: "pie",
    sort: false,
    direction: "clockwise",
    hole: 0.5,
    textinfo: "value",
    labels: getColumn(bands, "name"),
    values: getColumn(bands, "count"),
    pull: bands.map((band) => (band.name === bandName ? 0.12 : 0)),
    marker: { colors: getColumn(bands, "colour"), line: { color: "#fff", width: 1 } },
  };
  const legend = { orientation: "h", y: -0.04, itemclick: false, itemdoubleclick: false };
  const chart = createChart("bands", {
    key: [predictor, category, bandName],
    height: 440,
    fileName: [predictor, "tm_score_bands"],
    isZoomable: false,
    buildFigure: () => ({
      traces: [pie],
      layout: { showlegend: true, legend, margin: { l: 16, r: 16, t: 24, b: 16 } },
    }),
    onClick: ({ label }) => navigateTo({ band: label === bandName ? null : label }),
  });
  return createPanel(title, 4, chart, createNote("Click a slice to filter the chains, and again to see all."));
}

function buildRankingFigure(chains) {
  const ranks = createRange(chains.length, 1);
  const isSparse = chains.length <= MAX_BAR_COUNT;
  const createTrace = (name, column, properties) => ({
    name,
    x: ranks,
    y: getColumn(chains, column),
    hovertemplate: "%{y:.3f}",
    mode: isSparse ? "lines+markers" : "lines",
    ...properties,
  });
  // Hundreds of bars are slow to draw, and look the same as one stepped area.
  const area = { fill: "tozeroy", line: { shape: "hvh", color: SKY, width: 0.5 } };
  const width = isSparse ? 2 : 1;
  const traces = [
    createTrace("GDT_TS", "gdt_ts", {
      ...(isSparse ? { type: "bar", marker: { color: SKY } } : area),
      customdata: chains.map((chain) => escapeMarkup(chain.target) + (chain.mirrored ? " (mirror image)" : "")),
      hovertemplate: "%{y:.3f}  %{customdata}",
    }),
    createTrace("TM-score", "tm_score", { line: { color: BLACK, width } }),
    createTrace("dRMSD", "drmsd", {
      yaxis: "y2",
      line: { color: RED, width, dash: isSparse ? "dot" : "solid" },
      marker: { symbol: "square" },
    }),
  ];
  const ticktext = chains.map((chain) => escapeMarkup(chain.target));
  const ticks = chains.length <= MAX_LABELLED_COUNT && {
    tickvals: ranks,
    ticktext,
    tickangle: "auto",
    automargin: true,
  };
  const layout = {
    xaxis: createAxis(ticks ? "Chain" : "Rank of the chain", { ...ticks, range: [0.4, chains.length + 0.6] }),
    yaxis: createAxis("GDT_TS and TM-score", { range: [0, 1.03], fixedrange: true }),
    yaxis2: createSecondAxis("dRMSD (Å)", { rangemode: "tozero" }),
    hovermode: "x unified",
    margin: { l: 56, r: 56, t: 28, b: 46 },
  };
  return { traces, layout };
}

function createRankingPanels(chains, selection) {
  const { predictor } = selection;
  if (chains.length === 0) return createEmptyPanel("0 chains", 8, `${predictor} has no such chain.`);
  const chart = createChart("ranking", {
    key: selection,
    height: 440,
    fileName: [predictor, "chains_by_gdt_ts"],
    buildFigure: () => buildRankingFigure(chains),
    onClick: ({ x }) => getChainChanges(chains[x - 1]) && navigateTo(getChainChanges(chains[x - 1])),
  });
  const modelNames = chains.map(({ tiedCount, model }) => (tiedCount ? `mean of ${tiedCount} tied models` : model));
  const classes = getColumn(chains, "class");
  const columns = [
    createTextColumn("Target", "The protein that was predicted.", getColumn(chains, "target"), {
      getChanges: (row) => getChainChanges(chains[row]),
    }),
    createTextColumn("Model", "The predictor's top-ranked model.", modelNames),
    classes.some(Boolean) && createTextColumn("Class", "The class of the target.", classes),
    ...createScoreColumns(listTrueScores("model", summary.models), chains, { marksBest: false }),
  ];
  const note = createNote(
    "Click a chain to see where it differs from the native.",
    chains.some((chain) => chain.tiedCount) &&
      " Models that tie for first are averaged, and a click opens one of them.",
  );
  return [
    createPanel(`${formatCount(chains.length, "chain")}, ranked by GDT_TS`, 8, chart, note),
    createPanel("Chains", 12, createTable("chains", columns, { fileName: [predictor, "chains"] })),
  ];
}

export const accuracyView = {
  name: "accuracy",
  title: "Accuracy",
  listsModels: true,
  isAvailable: topModels.length > 0,
  render() {
    const rankedNames = findColumn(tablesByName.get("accuracy"), "predictor")?.cells ?? [];
    const predictors = listDistinct([...rankedNames, ...getColumn(topModels, "predictor")]);
    const categories = ["all", ...listDistinct(getColumn(topModels, "class").filter(Boolean)).sort()];
    const selection = {
      predictor: resolveOption("predictor", predictors),
      category: resolveOption("class", categories),
      bandName: resolveOption("band", BAND_OPTIONS),
    };
    const { predictor, category, bandName } = selection;
    const isSelected = (model) => model.predictor === predictor && (category === "all" || model.class === category);
    const chains = [...Map.groupBy(topModels.filter(isSelected), (model) => model.target).values()].map(
      averageTiedModels,
    );
    const bandChains = chains.filter((chain) => bandName === "all" || getBandName(chain) === bandName);
    return createPage(
      [
        createMenu("Predictor", "predictor", predictors, predictor, { getChanges: () => ({ model: null }) }),
        createMenu("Class", "class", categories, category),
        createMenu("TM-score", "band", BAND_OPTIONS, bandName),
      ],
      createBandPanel(chains, selection),
      createRankingPanels(
        bandChains.sort((a, b) => b.gdt_ts - a.gdt_ts),
        selection,
      ),
    );
  },
};
