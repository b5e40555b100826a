// The page /clips/ID: the progress and result of one upload's analysis.

import { getResource } from "../api.js";
import { createAnalysisBadge } from "../components/badges.js";
import { createDeleteButton, createStatusLine } from "../components/controls.js";
import { createIncidentItem } from "../components/incident_summary.js";
import { createList } from "../components/list.js";
import { createTimeline } from "../components/timeline.js";
import { createUploadPlayer } from "../components/upload_player.js";
import {
  createCard,
  createDescriptionList,
  createElement,
  createMessage,
  createMutedText,
  createPageHeading,
  createRow,
  createStack,
  setChildren,
} from "../dom.js";
import {
  capitalizeText,
  formatDateTime,
  formatDuration,
  formatPercent,
  joinNonEmpty,
} from "../format.js";
import { startPolling } from "../navigation.js";

const POLL_INTERVAL_MS = 700;

const hasEnded = ({ status }) => status === "done" || status === "failed";

export async function renderAnalysisPage(page) {
  const path = `analyses/${page.id}`;
  const badgeRow = createRow();
  const content = createStack();
  const statusLine = createStatusLine();
  const deleteButton = createDeleteButton("Delete clip", statusLine, {
    path,
    redirectPath: "/clips",
    confirmation: "Permanently delete this clip and its analysis?",
  });
  let analysis;

  async function refreshAnalysis() {
    if (analysis && hasEnded(analysis)) return;
    analysis = await getResource(path);
    setChildren(badgeRow, createAnalysisBadge(analysis));
    setChildren(content, renderAnalysis(page, analysis));
  }

  await refreshAnalysis();
  startPolling(
    page,
    refreshAnalysis,
    (error) => hasEnded(analysis) || statusLine.showRefreshError(error),
    POLL_INTERVAL_MS,
  );
  return [
    createPageHeading(analysis.file ?? "Unnamed clip", badgeRow),
    createMutedText(
      joinNonEmpty(analysis.camera, `Uploaded ${formatDateTime(analysis.created_at)}`),
    ),
    content,
    createRow(deleteButton),
    statusLine,
  ];
}

function renderAnalysis(page, analysis) {
  if (!hasEnded(analysis)) {
    const progressBar = createElement("progress", {
      value: analysis.progress || null,
      "aria-label": "Analysis",
    });
    return createCard("Analysing…", progressBar);
  }
  if (analysis.error) return createMessage(analysis.error.message, "critical");
  const timeline = createTimeline(analysis, (timeS) => player.seekTo(timeS));
  const player = createUploadPlayer(page, analysis, timeline.setPlayhead);
  return [
    analysis.warnings.map((warning) => createMessage(warning.message, "warning")),
    createElement(
      "div",
      { class: "columns" },
      createStack(player.element, createCard(null, timeline.element)),
      createStack(
        createProbabilityCard(analysis, player.seekTo),
        analysis.violent && page.hasRole("reviewer") && createIncidentsCard(page, analysis),
      ),
    ),
  ];
}

function createProbabilityCard({ probability, evidence, segments }, seekTo) {
  const probabilities = createDescriptionList({
    Overall: probability === null ? "No verdict" : formatPercent(probability),
    Picture: formatEvidence(evidence.video),
    Sound: formatEvidence(evidence.audio),
  });
  const segmentButtons = segments.map(({ start_s, end_s }) =>
    createElement(
      "button",
      { onclick: () => seekTo(start_s) },
      `Go to ${formatDuration(start_s)}–${formatDuration(end_s)}`,
    ),
  );
  return createCard("Probability of a fight", probabilities, createRow(segmentButtons));
}

const formatEvidence = ({ status, probability }) =>
  probability === null ? capitalizeText(status) : formatPercent(probability);

function createIncidentsCard(page, analysis) {
  const incidentList = createList(page, "incidents", {
    getQuery: () => ({ analysis_id: analysis.id }),
    getEmptyText: () => "No incident is stored for this clip.",
    renderItem: createIncidentItem,
  });
  return createCard("Incidents", incidentList);
}
