// Slow drawing runs in steps after the view is mounted, so that the page stays responsive.

const TIME_SLICE_MS = 25;
let queue = [];

/** Queue an async generator function that draws in `element`. It yields wherever it may be paused or cancelled. */
export function scheduleTask(element, task, { isLast = false } = {}) {
  queue.push({ element, task, isLast });
}

function isInViewport(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** Remove the queued tasks. Returns those of the `visible` elements and of the `offscreen` ones, each in order. */
export function takeTasks() {
  const tasks = { visible: [], offscreen: [] };
  for (const { element, task } of queue.toSorted((a, b) => a.isLast - b.isLast)) {
    tasks[isInViewport(element) ? "visible" : "offscreen"].push(task);
  }
  queue = [];
  return tasks;
}

export const yieldToBrowser = () => new Promise((resolve) => setTimeout(resolve));

/** Run `tasks` until they end or `signal` aborts. */
export async function runTasks(tasks, signal) {
  let sliceStart = -Infinity;
  for (const task of tasks) {
    const steps = task();
    do {
      if (performance.now() - sliceStart > TIME_SLICE_MS) {
        await yieldToBrowser();
        sliceStart = performance.now();
      }
      if (signal.aborted) return;
    } while (!(await steps.next()).done);
  }
}
