// Status badges for incidents, cameras and analyses.

import { createBadge } from "../dom.js";
import { capitalizeText } from "../format.js";

// The label and severity for each value of an analysis's `scene`.
const SCENE_BADGES = {
  violence: ["Possible fight", "critical"],
  play: ["Looks like play", "warning"],
  argument: ["Raised voices", "warning"],
  calm: ["Calm", "success"],
};

export const createIncidentBadges = (incident) => [
  incident.status === "open" && createBadge("Going on", "critical"),
  incident.silent && incident.source === "camera" && createBadge("Trial"),
  incident.held && createBadge("Held"),
  createReviewBadge(incident),
];

function createReviewBadge({ decision, acknowledged_at, silent }) {
  if (decision)
    return createBadge(capitalizeText(decision), decision === "confirmed" ? "warning" : "");
  if (acknowledged_at) return createBadge("Acknowledged");
  return createBadge("Needs review", silent ? "" : "critical");
}

export const createCameraBadges = (camera) => [
  camera.trial && createBadge("Trial"),
  camera.snoozed_until
    ? createBadge("Snoozed", "warning")
    : !camera.armed && createBadge("Outside its hours"),
  createConnectionBadge(camera),
];

function createConnectionBadge({ status, fault }) {
  if (status === "offline") return createBadge("Offline", "critical");
  if (fault) return createBadge("No picture", "warning");
  return createBadge(capitalizeText(status), status === "online" ? "success" : "");
}

export function createAnalysisBadge({ status, scene }) {
  if (status === "failed") return createBadge("Failed", "warning");
  if (status !== "done") return createBadge("Analysing");
  return createBadge(...(SCENE_BADGES[scene] ?? ["Sound alone"]));
}
