// Renders the view that the URL names.
//
// A view has a `name`, a `title`, `isAvailable` and `render`. An optional async `load` fetches what `render` receives.
// `listsModels` is set if it shows labelled models, and `isIsolated` if it shares no target with the other views.

import { createLink } from "./components/controls.js";
import { createEmptyMessage } from "./components/layout.js";
import { enableTooltips } from "./components/tooltip.js";
import { summary } from "./core/data.js";
import { createElement, preserveViewport, setChildren } from "./core/dom.js";
import { formatCount } from "./core/format.js";
import { runTasks, takeTasks, yieldToBrowser } from "./core/scheduler.js";
import { addNotice, getNotices, resetResolvedOptions, resolveOption, TARGET_RESETS } from "./core/state.js";

const RESIZE_DELAY_MS = 200;
let views = [];
let currentView = null;
let controller = new AbortController();

export const hasView = (name) => views.some((view) => view.name === name);

function createTab(view) {
  // The targets without a native are in no other view, so no selection crosses that boundary.
  const resets = view.isIsolated === currentView.isIsolated ? {} : { ...TARGET_RESETS, target: null, method: null };
  const attributes = { name: `tab-${view.name}`, "aria-current": view === currentView && "page" };
  return createLink(view.title, { view: view.name, isolate: null, entrant: null, ...resets }, attributes);
}

function mountContent(content) {
  const unlistedCount = summary.unlistedTargets.length;
  if (unlistedCount > 0 && currentView.listsModels) {
    addNotice(`To bound its size, the page omits the models of the last ${formatCount(unlistedCount, "target")}.`);
  }
  const notices = getNotices().map((text) => createElement("p", { class: "banner", role: "status" }, text));
  setChildren(document.getElementById("tabs"), views.map(createTab));
  setChildren(document.getElementById("view"), notices, content);
}

/** Render the selection. Its three stages are recorded as performance measures, which the benchmark reads. */
async function renderView() {
  const start = performance.now();
  controller.abort();
  controller = new AbortController();
  const { signal } = controller;
  delete document.body.dataset.rendered;
  resetResolvedOptions();
  const name = resolveOption(
    "view",
    views.map((view) => view.name),
  );
  const view = views.find((candidate) => candidate.name === name);
  const data = await view.load?.();
  if (signal.aborted) return;
  const isSameView = view === currentView || currentView === null;
  currentView = view;
  preserveViewport(() => mountContent(view.render(data)));
  if (!isSameView) {
    document.getElementById("view").style.minHeight = "";
    document.getElementById("tabs").scrollIntoView({ block: "nearest" });
  }
  const tasks = takeTasks();
  performance.measure("mounted", { start });
  await runTasks(tasks.visible, signal);
  performance.measure("visible", { start });
  await runTasks(tasks.offscreen, signal);
  performance.measure("rendered", { start });
  if (!signal.aborted) document.body.dataset.rendered = location.hash;
}

function renderOnResize() {
  let [timeout, width] = [0, innerWidth];
  addEventListener("resize", () => {
    if (width === innerWidth) return;
    width = innerWidth;
    clearTimeout(timeout);
    timeout = setTimeout(renderView, RESIZE_DELAY_MS);
  });
}

/** Render the page, and then call each of `preloaders`, so that no click waits for a library to initialize. */
export async function startApp(allViews, preloaders) {
  views = allViews.filter((view) => view.isAvailable);
  if (views.length === 0) {
    setChildren(document.getElementById("view"), createEmptyMessage("There are no results."));
    return;
  }
  enableTooltips();
  addEventListener("hashchange", renderView);
  renderOnResize();
  await renderView();
  for (const preload of preloaders) {
    await new Promise(requestAnimationFrame);
    await yieldToBrowser();
    await preload();
  }
  performance.mark("preloaded");
  document.body.dataset.preloaded = "true";
}
