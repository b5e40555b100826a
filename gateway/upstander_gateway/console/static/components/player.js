// A video element with an overlay that shows the current window's bounding box.

import { createElement, createSvgElement, setChildren } from "../dom.js";

export const VIOLENCE_THRESHOLD = 0.5;

/**
 * Create the player. `findWindow` maps a playback time in seconds to an object with `box` and
 * `probability`, or to undefined. The optional `onTimeUpdate` gets that time at each redraw.
 */
export function createPlayer(page, findWindow, onTimeUpdate) {
  const video = createElement("video", { controls: true, playsinline: true, autoplay: true });
  const overlay = createSvgElement("svg", { "aria-hidden": "true" });
  video.muted = true;
  let drawnWindow;

  function drawOverlay() {
    const { videoWidth: width, videoHeight: height, currentTime } = video;
    const currentWindow = width ? findWindow(currentTime) : undefined;
    onTimeUpdate?.(currentTime);
    if (currentWindow === drawnWindow) return;
    drawnWindow = currentWindow;
    const [left, top, right, bottom] = currentWindow?.box ?? [];
    overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    setChildren(
      overlay,
      currentWindow?.box &&
        createSvgElement("rect", {
          class: currentWindow.probability >= VIOLENCE_THRESHOLD && "violent",
          x: left * width,
          y: top * height,
          width: (right - left) * width,
          height: (bottom - top) * height,
        }),
    );
  }

  function animateOverlay() {
    drawOverlay();
    if (!video.paused) requestAnimationFrame(animateOverlay);
  }

  video.addEventListener("play", animateOverlay);
  for (const eventType of ["loadedmetadata", "seeking"])
    video.addEventListener(eventType, drawOverlay);
  page.signal.addEventListener("abort", () => video.pause());
  return { video, element: createElement("div", { class: "media-container" }, video, overlay) };
}
