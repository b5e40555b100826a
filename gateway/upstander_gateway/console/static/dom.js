// DOM element builders. Strings become text nodes, so user input is never parsed as HTML.

/** An attribute named `onEVENT` adds a listener. One that is null or false is omitted. */
function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, children);
}

export const createElement = (tag, attributes = {}, ...children) =>
  initializeElement(document.createElement(tag), attributes, children);

export const createSvgElement = (tag, attributes = {}, ...children) =>
  initializeElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );

/**
 * Replace the children of `element`. Nested arrays are flattened, and falsy values other than 0 are
 * skipped. If the focused control has a `data-key`, the new control with that key gets the focus.
 */
export function setChildren(element, ...children) {
  const focusedKey = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focusedKey) element.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`)?.focus();
  return element;
}

export const createRow = (...children) => createElement("div", { class: "row" }, children);
export const createStack = (...children) => createElement("div", { class: "stack" }, children);
export const createPlaceholder = (text) => createElement("p", { class: "placeholder" }, text);
export const createMutedText = (text) => createElement("p", { class: "muted" }, text);
export const createHint = (text) => createElement("small", {}, text);

/** Create a container whose changes a screen reader announces. */
export const createLiveRegion = () => createElement("div", { class: "stack", role: "status" });

// `severity` is a CSS class: "success", "warning", "critical", or "" for neutral.
export const createBadge = (text, severity = "") =>
  createElement("span", { class: `badge ${severity}` }, text);
export const createMessage = (text, severity = "") =>
  createElement("p", { class: `message ${severity}` }, text);

export const createCard = (title, ...children) =>
  createElement("section", { class: "card" }, title && createElement("h2", {}, title), children);

export const createCollapsibleCard = (title, ...children) =>
  createElement("details", { class: "card" }, createElement("summary", {}, title), children);

/** Create the page's heading with `trailingElements` beside it, and set the document's title. */
export function createPageHeading(title, ...trailingElements) {
  document.title = `${title} · Upstander`;
  return createElement(
    "div",
    { class: "row space-between" },
    createElement("h1", {}, title),
    createRow(trailingElements),
  );
}

/** Create a <dl> from an object that maps terms to values. Empty values are skipped. */
export function createDescriptionList(valuesByTerm) {
  const entries = Object.entries(valuesByTerm).map(
    ([term, value]) => value && [createElement("dt", {}, term), createElement("dd", {}, value)],
  );
  return createElement("dl", {}, entries);
}
