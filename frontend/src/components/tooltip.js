import { createElement } from "../core/dom.js";

const MARGIN_PX = 8;

/** Show an element's `aria-description` while it is hovered or focused. */
export function enableTooltips() {
  const tooltip = createElement("div", { id: "tooltip", role: "tooltip", hidden: true });
  document.body.append(tooltip);
  const updateTooltip = ({ target }) => {
    const anchor = target.closest?.("[aria-description]");
    tooltip.hidden = !anchor;
    if (!anchor) return;
    tooltip.textContent = anchor.getAttribute("aria-description");
    const { left, width, bottom } = anchor.getBoundingClientRect();
    const maxLeft = document.documentElement.clientWidth - tooltip.offsetWidth - MARGIN_PX;
    tooltip.style.left = `${Math.max(MARGIN_PX, Math.min(left + (width - tooltip.offsetWidth) / 2, maxLeft))}px`;
    tooltip.style.top = `${bottom + MARGIN_PX}px`;
  };
  for (const type of ["pointerover", "focusin", "scroll", "hashchange"]) addEventListener(type, updateTooltip);
}
