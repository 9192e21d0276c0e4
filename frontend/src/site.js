// The entry point of a benchmark's page on a site of leaderboards.

import { startApp } from "./app.js";
import { preloadCharts } from "./components/chart.js";
import { summary } from "./core/data.js";
import { methodsView, predictorsView } from "./views/comparison.js";
import { entrantsView } from "./views/entrants.js";
import { leaderboardsView } from "./views/leaderboards.js";

const hasCharts = Object.keys(summary.comparisons).length > 0;
startApp([leaderboardsView, methodsView, predictorsView, entrantsView], hasCharts ? [preloadCharts] : []);

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = async () => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    // A page that is served over plain HTTP has no clipboard, and leaves the text selected.
    await navigator.clipboard?.writeText(source.textContent);
  };
}
