// A chart of the video, audio and fused probabilities over time, which is also a seek bar.

import { createElement, createSvgElement } from "../dom.js";
import { formatDuration } from "../format.js";
import { VIOLENCE_THRESHOLD } from "./player.js";

// These are in SVG user units. The unit of the x axis is one second.
const TRACK_HEIGHT = 10;
const TRACK_GAP = 1.5;
const CHART_HEIGHT = 3 * TRACK_HEIGHT + 2 * TRACK_GAP;
const MISSING_AUDIO_LABELS = {
  absent: "none",
  silent: "silent",
  disabled: "off",
  failed: "failed",
};

/** Create the chart. A click or a key press calls `onSeek` with a time in seconds. */
export function createTimeline({ duration_s: durationS, evidence: { video, audio } }, onSeek) {
  const videoWindows = video.windows ?? [];
  const audioLabel =
    audio.status in MISSING_AUDIO_LABELS ? `Sound: ${MISSING_AUDIO_LABELS[audio.status]}` : "Sound";
  const windowsByLabel = {
    Picture: videoWindows,
    [audioLabel]: audio.windows ?? [],
    Together: videoWindows.map((window) => ({ ...window, probability: window.fused_probability })),
  };
  const tracks = Object.values(windowsByLabel).map((windows, index) =>
    createTrack(windows, index * (TRACK_HEIGHT + TRACK_GAP), durationS),
  );
  const playhead = createSvgElement("line", { class: "playhead", y2: CHART_HEIGHT });
  const clampTime = (timeS) => Math.min(durationS, Math.max(0, timeS));
  let currentTimeS = 0;

  function handleClick({ clientX }) {
    const { left, width } = chart.getBoundingClientRect();
    onSeek(clampTime((durationS * (clientX - left)) / width));
  }

  function handleKeyDown(event) {
    const stepS = Math.max(1, durationS / 100);
    const targetS = {
      ArrowLeft: currentTimeS - stepS,
      ArrowRight: currentTimeS + stepS,
      Home: 0,
      End: durationS,
    }[event.key];
    if (targetS === undefined) return;
    event.preventDefault();
    onSeek(clampTime(targetS));
  }

  function setPlayhead(timeS) {
    currentTimeS = timeS;
    for (const attribute of ["x1", "x2"]) playhead.setAttribute(attribute, timeS);
    chart.setAttribute("aria-valuenow", Math.round(timeS));
    chart.setAttribute("aria-valuetext", formatDuration(timeS));
  }

  const chart = createSvgElement(
    "svg",
    {
      viewBox: `0 0 ${durationS} ${CHART_HEIGHT}`,
      preserveAspectRatio: "none",
      tabindex: 0,
      role: "slider",
      "aria-label": "Position in the clip",
      "aria-valuemin": 0,
      "aria-valuemax": durationS,
      onclick: handleClick,
      onkeydown: handleKeyDown,
    },
    tracks,
    playhead,
  );
  setPlayhead(0);

  const trackLabels = Object.keys(windowsByLabel).map((label) => createElement("span", {}, label));
  const axisLabels = [0, durationS].map((timeS) =>
    createElement("span", {}, formatDuration(timeS)),
  );
  const element = createElement(
    "div",
    { class: "timeline" },
    createElement("div", { class: "track-labels" }, trackLabels),
    chart,
    createElement("div", { class: "time-axis row space-between" }, axisLabels),
  );
  return { element, setPlayhead };
}

function createTrack(windows, top, durationS) {
  // In a long recording, a window is narrower than a pixel. Bars therefore have a minimum width,
  // and the highest probabilities are drawn last so that they stay visible.
  const bars = windows
    .toSorted((first, second) => first.probability - second.probability)
    .map(({ start_s, end_s, probability }) =>
      createSvgElement("rect", {
        class: probability >= VIOLENCE_THRESHOLD ? "bar violent" : "bar",
        x: start_s,
        width: Math.max(end_s - start_s, durationS / 400),
        y: top + TRACK_HEIGHT * (1 - probability),
        height: TRACK_HEIGHT * probability,
      }),
    );
  const thresholdY = top + TRACK_HEIGHT * (1 - VIOLENCE_THRESHOLD);
  return createSvgElement(
    "g",
    {},
    createSvgElement("rect", { class: "track", y: top, width: durationS, height: TRACK_HEIGHT }),
    bars,
    createSvgElement("line", { x2: durationS, y1: thresholdY, y2: thresholdY }),
  );
}
