// The page /incidents/ID: one incident's clip, details and review controls.

import { getResource, patchResource } from "../api.js";
import { createIncidentBadges } from "../components/badges.js";
import {
  createActionButton,
  createDeleteButton,
  createField,
  createForm,
  createLinkButton,
  createStatusLine,
} from "../components/controls.js";
import { createIncidentPlayer } from "../components/incident_player.js";
import { createIncidentDetails, getIncidentTitle } from "../components/incident_summary.js";
import { createList } from "../components/list.js";
import { createViewingItem } from "../components/viewing_item.js";
import {
  createCard,
  createCollapsibleCard,
  createElement,
  createHint,
  createPageHeading,
  createRow,
  createStack,
  setChildren,
} from "../dom.js";
import { formatDateTime, joinNonEmpty } from "../format.js";
import { startPolling } from "../navigation.js";

const POLL_INTERVAL_MS = 2000;

export async function renderIncidentPage(page) {
  const path = `incidents/${page.id}`;
  const badgeRow = createRow();
  const reviewRow = createElement("div", { class: "row review-actions" });
  const toolbar = createRow();
  const detailsContainer = createElement("div");
  const noteList = createElement("ul", { class: "list" });
  const actionStatus = createStatusLine();
  const refreshStatus = createStatusLine();
  const player = createIncidentPlayer(page);
  let renderedJson;
  let latestRequestId = 0;

  async function applyResponse(responsePromise) {
    const requestId = ++latestRequestId;
    const incident = await responsePromise;
    // A poll that started before a review has stale data, which would undo the review on the page.
    if (requestId === latestRequestId && JSON.stringify(incident) !== renderedJson)
      showIncident(incident);
    return incident;
  }

  const refreshIncident = () => applyResponse(getResource(path));
  const submitReview = (changes) => applyResponse(patchResource(path, changes));
  const createReviewButton = (label, changes, attributes) =>
    createActionButton(label, actionStatus, () => submitReview(changes), attributes);

  /** Create a toggle button: pressing it again clears the decision. */
  function createDecisionButton(incident, label, decision) {
    const isPressed = incident.decision === decision;
    return createReviewButton(
      label,
      { decision: isPressed ? null : decision },
      { "aria-pressed": String(isPressed) },
    );
  }

  function showIncident(incident) {
    renderedJson = JSON.stringify(incident);
    const hasSnapshot = incident.clip_sha256 && incident.footage !== "deleted";
    setChildren(badgeRow, createIncidentBadges(incident));
    setChildren(
      reviewRow,
      !incident.acknowledged_at &&
        createReviewButton("I am on it", { acknowledged: true }, { class: "primary" }),
      createDecisionButton(incident, "It is a fight", "confirmed"),
      createDecisionButton(incident, "Not a fight", "dismissed"),
    );
    setChildren(
      toolbar,
      createReviewButton(
        incident.held ? "Release hold" : "Hold footage",
        { held: !incident.held },
        { "data-key": "hold" },
      ),
      createLinkButton("Export", `/v1/${path}/export`, { download: true }),
      hasSnapshot && createLinkButton("Snapshot", `/v1/${path}/snapshot`, { target: "_blank" }),
      page.hasRole("admin") &&
        createDeleteButton("Delete", actionStatus, {
          path,
          redirectPath: "/incidents",
          confirmation: "Permanently delete this incident and its footage?",
        }),
    );
    setChildren(detailsContainer, createIncidentDetails(incident));
    setChildren(noteList, incident.notes.map(createNoteItem));
    player.showIncident(incident);
  }

  const incident = await refreshIncident();
  startPolling(page, refreshIncident, refreshStatus.showRefreshError, POLL_INTERVAL_MS);
  const viewingList = createList(page, `${path}/viewings`, {
    getEmptyText: () => "Nobody has viewed the footage yet.",
    renderItem: createViewingItem,
  });
  return [
    createPageHeading(joinNonEmpty(getIncidentTitle(incident), incident.location), badgeRow),
    refreshStatus,
    createElement(
      "div",
      { class: "columns" },
      createStack(
        player.element,
        reviewRow,
        actionStatus,
        createHint("An alert is not proof of a fight. Watch the clip before anyone acts."),
      ),
      createStack(
        createCard("Details", detailsContainer, toolbar),
        createCard("Notes", noteList, createNoteForm(submitReview)),
        createCollapsibleCard("Who has seen it", viewingList),
      ),
    ),
  ];
}

function createNoteItem(note) {
  const byline = createHint(joinNonEmpty(note.author, formatDateTime(note.created_at)));
  return createElement("li", {}, createElement("p", { class: "note" }, note.text, byline));
}

function createNoteForm(submitReview) {
  const saveNote = ({ note }, formElement) =>
    submitReview({ note }).then(() => formElement.reset());
  return createForm(
    saveNote,
    createField(
      "Add a note",
      createElement("textarea", { name: "note", rows: 2, required: true, maxlength: 4000 }),
    ),
    createRow(createElement("button", {}, "Save note")),
  );
}
