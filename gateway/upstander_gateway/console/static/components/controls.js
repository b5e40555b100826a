// Form fields, forms and buttons, with their busy and error states.

import { deleteResource } from "../api.js";
import { createElement, createHint, createRow, setChildren } from "../dom.js";
import { navigateTo } from "../navigation.js";

let fieldCount = 0;

/** Wrap `control` with its label and an optional hint. */
export function createField(label, control, hint) {
  control.id = `field-${++fieldCount}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return createElement(
    "div",
    { class: "field" },
    createElement("label", { for: control.id }, label),
    control,
    hint && createElement("small", { id: `${control.id}-hint` }, hint),
  );
}

export const createFieldGrid = (...fields) => createElement("div", { class: "field-grid" }, fields);

export const createFieldset = (legend, ...children) =>
  createElement("fieldset", {}, createElement("legend", {}, legend), children);

export const createInput = (name, attributes = {}) =>
  createElement("input", { name, ...attributes });

export function createSelect(name, labelsByValue, selectedValue) {
  const options = Object.entries(labelsByValue).map(([value, label]) =>
    createElement("option", { value, selected: value === selectedValue }, label),
  );
  return createElement("select", { name }, options);
}

export const createCheckbox = (label, attributes, hint) =>
  createElement(
    "label",
    { class: "checkbox" },
    createElement("input", { type: "checkbox", ...attributes }),
    createElement("span", {}, label, hint && createHint(hint)),
  );

export const createUploadProgressBar = () =>
  createElement("progress", { hidden: true, "aria-label": "Upload" });

export const createSubmitButton = (label) =>
  createRow(createElement("button", { class: "primary" }, label));

export const createLinkButton = (label, href, attributes) =>
  createElement("a", { class: "button", href, ...attributes }, label);

/**
 * Create an element that shows the result of the last action. It has two extra methods:
 * `showMessage(text, severity)`, and `showRefreshError(error)`, which clears it if `error` is null.
 */
export function createStatusLine() {
  const element = createElement("p", { class: "message", role: "status" });
  element.showMessage = (text, severity = "success") => {
    element.className = `message ${severity}`;
    setChildren(element, text);
  };
  element.showRefreshError = (error) =>
    element.showMessage(error && `${error.message} This page is not up to date.`, "critical");
  return element;
}

/**
 * Run `action` unless `control` is already busy. `statusLine` shows the action's error, or its
 * result if that is a string.
 */
export async function runAction(control, statusLine, action) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  statusLine.showMessage("");
  try {
    const result = await action();
    if (typeof result === "string") statusLine.showMessage(result);
  } catch (error) {
    statusLine.showMessage(error.message, "critical");
  }
  control.ariaBusy = "false";
  if (statusLine.textContent) statusLine.scrollIntoView({ block: "nearest" });
}

/** Create a form that runs `onSubmit(values, formElement, formData)` through `runAction`. */
export function createForm(onSubmit, ...children) {
  const statusLine = createStatusLine();
  const formElement = createElement("form", {}, children, statusLine);
  formElement.addEventListener("submit", (event) => {
    event.preventDefault();
    const formData = new FormData(formElement);
    runAction(event.submitter ?? formElement, statusLine, () =>
      onSubmit(Object.fromEntries(formData), formElement, formData),
    );
  });
  return formElement;
}

/** Create a button that runs `action`. If `confirmation` is set, the user must first accept it. */
export function createActionButton(
  label,
  statusLine,
  action,
  { confirmation, ...attributes } = {},
) {
  function handleClick({ currentTarget }) {
    if (!confirmation || confirm(confirmation)) runAction(currentTarget, statusLine, action);
  }
  return createElement(
    "button",
    { type: "button", "data-key": label, onclick: handleClick, ...attributes },
    label,
  );
}

/** Create a button that deletes the API resource at `path`, then navigates to `redirectPath`. */
export function createDeleteButton(label, statusLine, { path, redirectPath, confirmation }) {
  const deleteAndRedirect = () => deleteResource(path).then(() => navigateTo(redirectPath));
  return createActionButton(label, statusLine, deleteAndRedirect, {
    class: "danger",
    confirmation,
  });
}
