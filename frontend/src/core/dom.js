/** Create an element. An attribute `on…` is an event handler. Falsy attributes and children are omitted. */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value) element.setAttribute(name, value);
  }
  return setChildren(element, children);
}

export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/**
 * Run the `source` of a library that defines a global.
 *
 * A library is bundled as text, so that the browser parses it once, and only after the first table is shown.
 */
export function runLibrary(source) {
  document.head.appendChild(createElement("script", {}, source)).remove();
}

const OBJECT_URL_LIFETIME_MS = 60_000;

/** Download `content`, a string or a Blob, as the file `name`. */
export function saveFile(name, content) {
  const url = URL.createObjectURL(new Blob([content]));
  createElement("a", { download: name, href: url }).click();
  setTimeout(() => URL.revokeObjectURL(url), OBJECT_URL_LIFETIME_MS);
}

/** Run `replaceContent`, and then restore the scroll position and the keyboard focus. */
export function preserveViewport(replaceContent) {
  const left = scrollX;
  const top = scrollY;
  const focusedName = document.activeElement?.getAttribute("name");
  const offsets = [...document.querySelectorAll(".scroll[id]")].map((box) => [box.id, box.scrollLeft, box.scrollTop]);
  const main = document.getElementById("view");
  main.style.minHeight = "";
  replaceContent();
  // Shorter content must not shrink the page so far that it cannot scroll to `top`.
  const missingHeight = top + innerHeight - document.body.offsetHeight;
  if (top > 0 && missingHeight > 0) main.style.minHeight = `${main.offsetHeight + missingHeight}px`;
  for (const [id, ...offset] of offsets) document.getElementById(id)?.scrollTo(...offset);
  scrollTo(left, top);
  if (focusedName) document.getElementsByName(focusedName)[0]?.focus({ preventScroll: true });
}
