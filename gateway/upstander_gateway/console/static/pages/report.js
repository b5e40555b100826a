// The page /incidents/report: report a fight that the detector missed.

import { uploadForm } from "../api.js";
import {
  createField,
  createFieldGrid,
  createForm,
  createInput,
  createSubmitButton,
  createUploadProgressBar,
} from "../components/controls.js";
import { createCard, createElement, createMutedText, createPageHeading } from "../dom.js";
import { toIsoTimestamp } from "../format.js";
import { navigateTo } from "../navigation.js";

const createSecondsInput = (name) => createInput(name, { type: "number", min: 0, step: "any" });

export function renderReportPage() {
  const progressBar = createUploadProgressBar();

  async function submitReport(values) {
    const fields = { ...values, recorded_at: toIsoTimestamp(values.recorded_at) };
    const incident = await uploadForm("incidents", fields, progressBar);
    navigateTo(`/incidents/${incident.id}`);
  }

  const reportForm = createForm(
    submitReport,
    createField("Recording", createInput("file", { type: "file", required: true })),
    createFieldGrid(
      createField("Camera", createInput("camera", { maxlength: 200 })),
      createField(
        "The recording begins at",
        createInput("recorded_at", { type: "datetime-local" }),
      ),
    ),
    createFieldGrid(
      createField(
        "The fight starts at second",
        createSecondsInput("start_s"),
        "Leave both fields empty if the fight lasts for the whole recording.",
      ),
      createField("It ends at second", createSecondsInput("end_s")),
    ),
    createField("Note", createElement("textarea", { name: "note", rows: 3, maxlength: 4000 })),
    progressBar,
    createSubmitButton("Report"),
  );
  const explanation = createMutedText(
    "The report is stored as a confirmed incident, and can be used for training. Nobody is alerted.",
  );
  return [createPageHeading("Report a missed fight"), createCard(null, explanation, reportForm)];
}
