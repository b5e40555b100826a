// The page /incidents: the list of incidents. The URL's query string stores its filters.

import {
  createField,
  createFieldGrid,
  createInput,
  createLinkButton,
  createSelect,
} from "../components/controls.js";
import { createCoverageWarning } from "../components/coverage_warning.js";
import { createIncidentItem } from "../components/incident_summary.js";
import { createList } from "../components/list.js";
import {
  createCollapsibleCard,
  createElement,
  createPageHeading,
  createRow,
  setChildren,
} from "../dom.js";
import { formatCount, toIsoTimestamp } from "../format.js";

const DECISION_LABELS = {
  "": "All",
  none: "Undecided",
  confirmed: "Confirmed",
  dismissed: "Dismissed",
};

const needsReview = (incident) => !incident.acknowledged_at && !incident.silent;

export function renderIncidentsPage(page) {
  const filterForm = createFilterForm(
    Object.fromEntries(new URLSearchParams(location.search)),
    applyFilters,
  );
  const readFilters = () =>
    Object.fromEntries([...new FormData(filterForm)].filter(([, value]) => value));
  const screenReaderStatus = createElement("p", { class: "visually-hidden", role: "status" });

  const incidentList = createList(page, "incidents", {
    getQuery() {
      const filters = readFilters();
      return {
        ...filters,
        since: toIsoTimestamp(filters.since),
        until: toIsoTimestamp(filters.until),
      };
    },
    getEmptyText: () =>
      Object.keys(readFilters()).length
        ? "No incident matches the filters."
        : "There are no incidents. A possible fight appears here within seconds.",
    renderItem: createIncidentItem,
    onItemsChanged(incidents) {
      const unreviewedCount = incidents.filter(needsReview).length;
      const titlePrefix = unreviewedCount ? `(${unreviewedCount}) ` : "";
      if (!page.signal.aborted) document.title = `${titlePrefix}Incidents · Upstander`;
      setChildren(screenReaderStatus, `${formatCount(unreviewedCount, "incident")} to review`);
    },
  });

  function applyFilters() {
    history.replaceState(null, "", `/incidents?${new URLSearchParams(readFilters())}`);
    incidentList.reloadFirstPage();
  }

  return [
    createPageHeading("Incidents", createLinkButton("Report a missed fight", "/incidents/report")),
    createCoverageWarning(page),
    filterForm,
    screenReaderStatus,
    incidentList,
    page.hasRole("admin") &&
      createRow(createLinkButton("Export decisions", "/v1/decisions/export", { download: true })),
  ];
}

function createFilterForm({ search, since, until, decision }, onInput) {
  const advancedFilters = createCollapsibleCard(
    "Narrow by time or decision",
    createFieldGrid(
      createField("From", createInput("since", { type: "datetime-local", value: since })),
      createField("Until", createInput("until", { type: "datetime-local", value: until })),
      createField("Decision", createSelect("decision", DECISION_LABELS, decision)),
    ),
  );
  advancedFilters.open = Boolean(since || until || decision);
  return createElement(
    "form",
    { role: "search", onsubmit: (event) => event.preventDefault(), oninput: onInput },
    createField(
      "Camera, location or group",
      createInput("search", { type: "search", value: search, maxlength: 200 }),
    ),
    advancedFilters,
  );
}
