// The entry point of report.html.

import { startApp } from "./app.js";
import { preloadCharts } from "./components/chart.js";
import { summary } from "./core/data.js";
import { preloadViewer } from "./viewer/viewer.js";
import { accuracyView } from "./views/accuracy.js";
import { methodsView, predictorsView } from "./views/comparison.js";
import { differenceView } from "./views/difference.js";
import { interfacesView } from "./views/interfaces.js";
import { leaderboardsView } from "./views/leaderboards.js";
import { modelsView } from "./views/models.js";
import { selectionView } from "./views/selection.js";
import { stabilityView } from "./views/stability.js";

const views = [
  leaderboardsView,
  methodsView,
  predictorsView,
  modelsView,
  interfacesView,
  accuracyView,
  differenceView,
  stabilityView,
  selectionView,
];
startApp(views, summary.targetPayloads.length > 0 ? [preloadCharts, preloadViewer] : [preloadCharts]);
