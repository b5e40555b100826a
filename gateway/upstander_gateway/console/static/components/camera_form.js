// The form that adds a camera or edits its settings.

import {
  createCheckbox,
  createField,
  createFieldGrid,
  createFieldset,
  createForm,
  createInput,
  createSelect,
  createSubmitButton,
} from "./controls.js";
import { createScheduleEditor } from "./schedule_editor.js";
import { createZoneEditor } from "./zone_editor.js";

const SENSITIVITY_LABELS = {
  low: "Low: fewest false alerts",
  normal: "Normal",
  high: "High: fewest missed fights",
};
// The options for `calm_sound_means_play`. The empty value stands for null.
const PLAY_OPTION_LABELS = {
  "": "As in the site's settings",
  true: "Play, with no alert",
  false: "A possible fight",
};

/** Create the form. `camera` is {} for a new camera. `saveCamera` gets the API request body. */
export function createCameraForm(page, camera, saveCamera) {
  const scheduleEditor = createScheduleEditor(camera.schedule, page.session.timezone);
  const zoneEditor = camera.id && createZoneEditor(camera);
  const createTextInput = (name, attributes) =>
    createInput(name, { value: camera[name], maxlength: 200, ...attributes });

  const buildRequestBody = (values) => ({
    name: values.name.trim(),
    url: values.url,
    sensitivity: values.sensitivity,
    location: values.location.trim() || null,
    group: values.group.trim() || null,
    threshold: values.threshold ? Number(values.threshold) : null,
    calm_sound_means_play: values.play ? values.play === "true" : null,
    sound: "sound" in values,
    trial: "trial" in values,
    schedule: scheduleEditor.getValue(),
    ignore_zones: zoneEditor?.getValue(),
  });

  return createForm(
    (values) => saveCamera(buildRequestBody(values)),
    createFieldGrid(
      createField("Name", createTextInput("name", { required: true })),
      createField("Location", createTextInput("location"), "Alerts include the location."),
      createField("Group", createTextInput("group"), "The group decides who is alerted."),
    ),
    createField(
      "Address",
      createTextInput("url", {
        required: true,
        maxlength: 2000,
        autocomplete: "off",
        spellcheck: "false",
        autocapitalize: "none",
      }),
      camera.id
        ? "The password is hidden. To change any part, type the whole address."
        : "For example, rtsp://user:password@10.0.0.20/stream2. A stream of 640 × 360 is enough.",
    ),
    createFieldGrid(
      createField(
        "Sensitivity",
        createSelect("sensitivity", SENSITIVITY_LABELS, camera.sensitivity ?? "normal"),
      ),
      createField(
        "Own threshold",
        createInput("threshold", {
          type: "number",
          min: 0.5,
          max: 1,
          step: "any",
          value: camera.threshold,
        }),
        "A threshold from 0.5 to 1 overrides the sensitivity.",
      ),
      createField(
        "Rough picture, calm sound",
        createSelect("play", PLAY_OPTION_LABELS, String(camera.calm_sound_means_play ?? "")),
        "This needs audio. Outside a gym, choosing Play can hide a quiet assault.",
      ),
    ),
    createFieldset(
      "Options",
      createCheckbox(
        "Silent trial",
        { name: "trial", checked: camera.trial },
        "The camera alerts nobody, and counts the alerts that it would have sent.",
      ),
      createCheckbox(
        "Use sound",
        { name: "sound", checked: camera.sound },
        "Audio is then analysed, and stored in clips. This may need consent.",
      ),
    ),
    createFieldset("Schedule", scheduleEditor.element),
    zoneEditor && createFieldset("Zones to ignore", zoneEditor.element),
    createSubmitButton(camera.id ? "Save" : "Add camera"),
  );
}
