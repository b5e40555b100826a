// An editor for a camera's ignore zones, which are drawn on a snapshot by pointer or keyboard.
// A zone is a polygon of [x, y] vertices, as fractions of the frame's width and height.

import { createElement, createHint, createRow, createSvgElement, setChildren } from "../dom.js";

const DIRECTIONS_BY_KEY = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const CURSOR_STEPS_PER_AXIS = 40;
const MIN_VERTICES = 3;

/** Round a coordinate, and snap it to the frame's edge if it is near or beyond that edge. */
function snapCoordinate(fraction) {
  if (fraction < 0.02) return 0;
  if (fraction > 0.98) return 1;
  return Math.round(fraction * 1000) / 1000;
}

const createPointMarkers = (points, className) =>
  createSvgElement("path", {
    class: className,
    d: points.map(([x, y]) => `M${x} ${y}h0`).join(""),
  });

export function createZoneEditor(camera) {
  const zones = [...camera.ignore_zones];
  // The vertices of the zone that is being drawn.
  const draftVertices = [];
  let cursor = [0.5, 0.5];

  function handleClick({ clientX, clientY }) {
    const { left, top, width, height } = overlay.getBoundingClientRect();
    draftVertices.push([(clientX - left) / width, (clientY - top) / height].map(snapCoordinate));
    renderEditor();
  }

  function handleKeyDown(event) {
    const direction = DIRECTIONS_BY_KEY[event.key];
    if (!direction && event.key !== "Enter") return;
    event.preventDefault();
    if (direction) {
      cursor = cursor.map((coordinate, axis) =>
        snapCoordinate(coordinate + direction[axis] / CURSOR_STEPS_PER_AXIS),
      );
    } else {
      draftVertices.push(cursor);
    }
    renderEditor();
  }

  const overlay = createSvgElement("svg", {
    viewBox: "0 0 1 1",
    preserveAspectRatio: "none",
    tabindex: 0,
    role: "application",
    "aria-label": "The camera's snapshot. Arrow keys move the cursor, and Enter adds a corner.",
    onclick: handleClick,
    onkeydown: handleKeyDown,
  });
  const hint = createHint("Fetching a snapshot…");
  const snapshot = createElement("img", {
    src: `/v1/cameras/${camera.id}/snapshot`,
    alt: "",
    hidden: true,
    onload: () => {
      snapshot.hidden = false;
      container.classList.remove("no-snapshot");
      setChildren(
        hint,
        "Click the corners of an area to ignore, such as a clock, a screen, a road or a tree. Nothing in a zone raises an alert.",
      );
    },
    onerror: () =>
      setChildren(
        hint,
        "The camera is not sending video, so the zones are shown without a snapshot.",
      ),
  });
  const container = createElement(
    "div",
    { class: "media-container zone-editor no-snapshot" },
    snapshot,
    overlay,
  );
  const toolbar = createRow();

  function createToolButton(label, disabled, applyEdit) {
    function handleToolClick() {
      applyEdit();
      renderEditor();
    }
    return createElement(
      "button",
      { type: "button", "data-key": label, disabled, onclick: handleToolClick },
      label,
    );
  }

  function renderEditor() {
    setChildren(
      overlay,
      zones.map((zone) => createSvgElement("polygon", { points: zone.join(" ") })),
      createSvgElement("polyline", { points: draftVertices.join(" ") }),
      createPointMarkers(draftVertices),
      createPointMarkers([cursor], "cursor"),
    );
    setChildren(
      toolbar,
      createToolButton("Finish zone", draftVertices.length < MIN_VERTICES, () =>
        zones.push(draftVertices.splice(0)),
      ),
      createToolButton("Undo corner", !draftVertices.length, () => draftVertices.pop()),
      zones.map((_, index) =>
        createToolButton(`Remove zone ${index + 1}`, false, () => zones.splice(index, 1)),
      ),
    );
  }

  /** Return the zones, including a valid draft for which the user did not press "Finish zone". */
  const getValue = () => (draftVertices.length < MIN_VERTICES ? zones : [...zones, draftVertices]);

  renderEditor();
  return { element: [hint, container, toolbar], getValue };
}
