// An incident's title, list item and details.

import { createDescriptionList, createElement } from "../dom.js";
import {
  computeElapsedSeconds,
  formatDateTime,
  formatDuration,
  formatPercent,
  joinNonEmpty,
} from "../format.js";
import { createIncidentBadges } from "./badges.js";
import { createListItem } from "./list.js";

const SOURCE_LABELS = {
  camera: "Live camera",
  upload: "Uploaded clip",
  reported: "Reported by staff",
};

export const getIncidentTitle = (incident) => incident.camera ?? SOURCE_LABELS[incident.source];

export function createIncidentItem(incident) {
  const detail = joinNonEmpty(
    formatDateTime(incident.started_at),
    incident.location,
    incident.camera && incident.source !== "camera" && SOURCE_LABELS[incident.source],
    incident.probability && formatPercent(incident.probability),
  );
  return createListItem(
    getIncidentTitle(incident),
    `/incidents/${incident.id}`,
    detail,
    createIncidentBadges(incident),
  );
}

export const createIncidentDetails = (incident) =>
  createDescriptionList({
    Began: formatDateTime(incident.started_at),
    Lasted:
      incident.status === "closed" &&
      formatDuration(computeElapsedSeconds(incident.started_at, incident.ended_at)),
    Probability: incident.probability && formatPercent(incident.probability),
    From: incident.analysis_id
      ? createElement("a", { href: `/clips/${incident.analysis_id}` }, SOURCE_LABELS.upload)
      : SOURCE_LABELS[incident.source],
    Group: incident.group,
    Answered:
      incident.acknowledged_at &&
      joinNonEmpty(incident.acknowledged_by, formatDateTime(incident.acknowledged_at)),
    "Decided by": incident.decided_by,
  });
