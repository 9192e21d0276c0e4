// Selects residues by a drag on a chart.

import { createElement } from "../core/dom.js";

/** Call `onSelect` with the data ranges of a dragged box: along x and, with `isBox`, along y. */
export function enableDragSelection(element, model, isBox, onSelect) {
  const toOffset = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  const toRange = (name, corners) => {
    // Plotly has no public conversion from pixels to data.
    const axis = element._fullLayout[`${name}axis`];
    const [first, last] = model.visibleRange;
    const positions = corners.map((corner) => Math.round(axis.p2d(corner[name] - axis._offset)));
    return positions.map((position) => Math.max(first, Math.min(last, position))).sort((a, b) => a - b);
  };
  element.onpointerdown = (downEvent) => {
    if (downEvent.button !== 0 || !downEvent.target.closest(".draglayer")) return;
    const start = toOffset(downEvent);
    const controller = new AbortController();
    const box = element.appendChild(createElement("div", { class: "drag-box" }));
    const resizeBox = (event) => {
      const { x, y } = toOffset(event);
      Object.assign(box.style, { left: `${Math.min(x, start.x)}px`, width: `${Math.abs(x - start.x)}px` });
      if (isBox) Object.assign(box.style, { top: `${Math.min(y, start.y)}px`, height: `${Math.abs(y - start.y)}px` });
    };
    const finishDrag = (event) => {
      controller.abort();
      box.remove();
      if (event.type !== "pointerup") return;
      onSelect((isBox ? ["x", "y"] : ["x"]).map((name) => toRange(name, [start, toOffset(event)])));
    };
    addEventListener("pointermove", resizeBox, { signal: controller.signal });
    for (const type of ["pointerup", "pointercancel"])
      addEventListener(type, finishDrag, { signal: controller.signal });
  };
}
