// The pages /cameras/new and /cameras/ID: one camera's health, snooze, trial and settings.

import { getResource, patchResource, postResource } from "../api.js";
import { createCameraBadges } from "../components/badges.js";
import { createCameraForm } from "../components/camera_form.js";
import {
  createActionButton,
  createDeleteButton,
  createField,
  createForm,
  createInput,
  createStatusLine,
} from "../components/controls.js";
import {
  createCard,
  createDescriptionList,
  createElement,
  createHint,
  createMessage,
  createPageHeading,
  createRow,
  createStack,
  setChildren,
} from "../dom.js";
import { formatCount, formatDateTime } from "../format.js";
import { navigateTo, startPolling } from "../navigation.js";

const SNOOZE_MINUTES_BY_LABEL = { "15 minutes": 15, "1 hour": 60, "1 day": 1440 };
const WINDOW_DURATION_S = 2;
const MIN_RELIABLE_TRIAL_DAYS = 3;

export function renderNewCameraPage(page) {
  const addCamera = (fields) =>
    postResource("cameras", fields).then(({ id }) => navigateTo(`/cameras/${id}`));
  return [
    createPageHeading("Add a camera"),
    createCard(null, createCameraForm(page, {}, addCamera)),
  ];
}

export async function renderCameraPage(page) {
  const path = `cameras/${page.id}`;
  const headingContainer = createElement("div");
  const healthContainer = createStack();
  const snoozeRow = createRow();
  const snoozeStatus = createStatusLine();
  const refreshStatus = createStatusLine();
  const trialCard = createTrialCard(path);

  function createSnoozeButton(label, minutes, attributes) {
    const snoozeCamera = () => postResource(`${path}/snooze`, { minutes }).then(showCamera);
    return createActionButton(label, snoozeStatus, snoozeCamera, attributes);
  }

  function showCamera(camera) {
    if (page.signal.aborted) return;
    setChildren(headingContainer, createPageHeading(camera.name, createCameraBadges(camera)));
    setChildren(healthContainer, renderHealth(camera));
    setChildren(
      snoozeRow,
      camera.snoozed_until
        ? createSnoozeButton("End the snooze", 0, { class: "primary" })
        : Object.entries(SNOOZE_MINUTES_BY_LABEL).map(([label, minutes]) =>
            createSnoozeButton(label, minutes),
          ),
    );
    trialCard.hidden = !camera.trial;
  }

  async function saveCamera(fields) {
    showCamera(await patchResource(path, fields));
    return "Saved.";
  }

  const camera = await getResource(path);
  showCamera(camera);
  startPolling(page, () => getResource(path).then(showCamera), refreshStatus.showRefreshError);
  return [
    headingContainer,
    refreshStatus,
    createElement(
      "div",
      { class: "columns" },
      createCard("Health", healthContainer),
      createCard(
        "Snooze",
        createHint("A snoozed camera sends no alerts."),
        snoozeRow,
        snoozeStatus,
      ),
    ),
    trialCard,
    page.hasRole("admin") && renderSettings(page, camera, saveCamera),
  ];
}

function renderHealth(camera) {
  const droppedS = WINDOW_DURATION_S * camera.windows_dropped;
  return [
    camera.fault && createMessage(camera.fault.message, "critical"),
    createDescriptionList({
      "Last picture": camera.seen_at ? formatDateTime(camera.seen_at) : "None yet",
      Location: camera.location,
      Group: camera.group,
      Missed: droppedS > 0 && `${droppedS} s of motion were not analysed`,
      "Snoozed until": camera.snoozed_until && formatDateTime(camera.snoozed_until),
    }),
  ];
}

function renderSettings(page, camera, saveCamera) {
  if (camera.from_settings)
    return createMessage("This camera is defined in the server's settings. Change it there.");
  const statusLine = createStatusLine();
  const deleteButton = createDeleteButton("Remove camera", statusLine, {
    path: `cameras/${camera.id}`,
    redirectPath: "/cameras",
    confirmation: "Stop monitoring this camera? Its incidents are kept.",
  });
  return [
    createCard("Settings", createCameraForm(page, camera, saveCamera)),
    createRow(deleteButton),
    statusLine,
  ];
}

function createTrialCard(cameraPath) {
  const reportRegion = createElement("div", { role: "status" });

  async function showTrialReport({ alerts_per_day }) {
    const report = await getResource(`${cameraPath}/trial`, { alerts_per_day });
    const caveat = report.watched_days < MIN_RELIABLE_TRIAL_DAYS ? ", too few to rely on" : "";
    setChildren(
      reportRegion,
      createDescriptionList({
        Watched: `${report.watched_days.toFixed(2)} days${caveat}`,
        "Would have sent": `${formatCount(report.alerts, "alert")} at the threshold ${report.threshold}`,
        Proposed: report.proposed_threshold
          ? `The threshold ${report.proposed_threshold}`
          : "Nothing yet",
      }),
    );
  }

  const trialForm = createForm(
    showTrialReport,
    createField(
      "Alerts a day that you would accept from this camera",
      createInput("alerts_per_day", {
        type: "number",
        min: 0.01,
        step: "any",
        value: 1,
        required: true,
      }),
    ),
    createRow(createElement("button", {}, "Propose a threshold")),
  );
  return createCard("Silent trial", trialForm, reportRegion);
}
