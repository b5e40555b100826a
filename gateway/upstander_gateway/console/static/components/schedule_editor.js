// An editor for the weekly time ranges in which a camera is monitored.

import { createElement, createHint, createRow, createStack } from "../dom.js";
import { capitalizeText } from "../format.js";
import { createCheckbox, createField, createFieldGrid } from "./controls.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const DEFAULT_TIME_RANGE = { days: DAYS.slice(0, 5), start: "07:00", end: "17:00" };

/** Create the editor. `schedule` and the result of `getValue` are null for all hours. */
export function createScheduleEditor(schedule, timezone) {
  const rangeContainer = createStack((schedule ?? [DEFAULT_TIME_RANGE]).map(createTimeRangeEditor));
  const addTimeRange = () => rangeContainer.append(createTimeRangeEditor(DEFAULT_TIME_RANGE));
  const schedulePanel = createStack(
    createHint(
      `Times are in ${timezone ?? "the server's time zone"}. A range may continue past midnight.`,
    ),
    rangeContainer,
    createRow(createElement("button", { type: "button", onclick: addTimeRange }, "Add hours")),
  );
  schedulePanel.hidden = !schedule;
  const allHoursCheckbox = createCheckbox("Watch at all hours", {
    checked: !schedule,
    onchange: ({ target }) => (schedulePanel.hidden = target.checked),
  });
  const getValue = () =>
    schedulePanel.hidden ? null : [...rangeContainer.children].map((editor) => editor.getValue());
  return { element: [allHoursCheckbox, schedulePanel], getValue };
}

function createTimeRangeEditor({ days, start, end }) {
  const startInput = createTimeInput(start);
  const endInput = createTimeInput(end);
  const element = createElement(
    "div",
    { class: "card" },
    createRow(
      DAYS.map((day) =>
        createCheckbox(capitalizeText(day), { value: day, checked: days.includes(day) }),
      ),
    ),
    createFieldGrid(createField("From", startInput), createField("Until", endInput)),
    createRow(
      createElement(
        "button",
        { type: "button", onclick: () => element.remove() },
        "Remove these hours",
      ),
    ),
  );
  element.getValue = () => ({
    days: [...element.querySelectorAll(":checked")].map((checkbox) => checkbox.value),
    start: startInput.value,
    end: endInput.value,
  });
  return element;
}

/** Create a time input. It accepts only HH:MM below 24:00, so 7:00 and 24:00 are converted. */
function createTimeInput(time) {
  const value = time.padStart(5, "0").replace("24:", "00:");
  return createElement("input", { type: "time", required: true, value });
}
