// The page /clips: the upload drop zone and the list of analyses.

import { uploadForm } from "../api.js";
import { createAnalysisBadge } from "../components/badges.js";
import {
  createField,
  createInput,
  createStatusLine,
  createUploadProgressBar,
  runAction,
} from "../components/controls.js";
import { createList, createListItem } from "../components/list.js";
import { createElement, createMutedText, createPageHeading } from "../dom.js";
import { formatDateTime, formatDuration, joinNonEmpty } from "../format.js";
import { navigateTo } from "../navigation.js";

export function renderClipsPage(page) {
  const statusLine = createStatusLine();
  const progressBar = createUploadProgressBar();
  const cameraInput = createInput("camera", { maxlength: 200 });
  const fileInput = createInput("file", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange: () => startUpload([...fileInput.files]),
  });
  const chooseButton = createElement(
    "button",
    { class: "primary", onclick: () => fileInput.click() },
    "Choose a clip",
  );
  const analysisList = createList(page, "analyses", {
    getEmptyText: () => "No clips yet.",
    renderItem: createAnalysisItem,
  });

  async function uploadFiles(files) {
    fileInput.value = "";
    for (const file of files) {
      const fields = { file, camera: cameraInput.value.trim() };
      const analysis = await uploadForm("analyses", fields, progressBar).catch((error) =>
        Promise.reject(new Error(`${file.name}: ${error.message}`)),
      );
      if (files.length === 1 && !page.signal.aborted) navigateTo(`/clips/${analysis.id}`);
      else analysisList.reloadFirstPage();
    }
  }

  const startUpload = (files) => runAction(chooseButton, statusLine, () => uploadFiles(files));

  const dropZone = createElement(
    "section",
    {
      class: "card drop-zone",
      ondragover: () => dropZone.classList.add("drag-over"),
      ondragleave: () => dropZone.classList.remove("drag-over"),
      ondrop: (event) => {
        dropZone.classList.remove("drag-over");
        startUpload([...event.dataTransfer.files]);
      },
    },
    createElement("h2", {}, "Drop a clip here"),
    createMutedText("If the analysis finds a possible fight, staff are alerted."),
    createField("Camera (optional)", cameraInput),
    chooseButton,
    fileInput,
    progressBar,
    statusLine,
  );

  return [createPageHeading("Clips"), dropZone, analysisList];
}

function createAnalysisItem(analysis) {
  const detail = joinNonEmpty(
    formatDateTime(analysis.created_at),
    analysis.camera,
    analysis.duration_s && formatDuration(analysis.duration_s),
  );
  return createListItem(
    analysis.file ?? "Unnamed clip",
    `/clips/${analysis.id}`,
    detail,
    createAnalysisBadge(analysis),
  );
}
