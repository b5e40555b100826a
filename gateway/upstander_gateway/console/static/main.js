// The router: renders the page for the current URL, or the sign-in form if there is no session.
//
// Each page function takes a `page` context and returns the page's elements, or a promise of them:
//   id       the resource id in the URL, if there is one
//   signal   an AbortSignal that fires when the user leaves the page
//   hasRole  a function that tells whether the user has a role, or a higher one
//   session  the response of GET /v1/session

import { deleteResource, getResource } from "./api.js";
import {
  createElement,
  createMessage,
  createPageHeading,
  createPlaceholder,
  createRow,
  setChildren,
} from "./dom.js";
import { navigateTo } from "./navigation.js";
import { renderAlertsPage } from "./pages/alerts.js";
import { renderAnalysisPage } from "./pages/analysis.js";
import { renderCameraPage, renderNewCameraPage } from "./pages/camera.js";
import { renderCamerasPage } from "./pages/cameras.js";
import { renderClipsPage } from "./pages/clips.js";
import { renderIncidentPage } from "./pages/incident.js";
import { renderIncidentsPage } from "./pages/incidents.js";
import { renderKeysPage } from "./pages/keys.js";
import { renderReportPage } from "./pages/report.js";
import { renderSignInPage } from "./pages/sign_in.js";
import { renderViewingsPage } from "./pages/viewings.js";
import { renderWebhookPage } from "./pages/webhook.js";

// In ascending order of permissions.
const ROLES = ["uploader", "reviewer", "admin"];
const SECTIONS = {
  incidents: {
    title: "Incidents",
    minRole: "reviewer",
    renderList: renderIncidentsPage,
    renderDetail: renderIncidentPage,
  },
  clips: {
    title: "Clips",
    minRole: "uploader",
    renderList: renderClipsPage,
    renderDetail: renderAnalysisPage,
  },
  cameras: {
    title: "Cameras",
    minRole: "reviewer",
    renderList: renderCamerasPage,
    renderDetail: renderCameraPage,
  },
  alerts: {
    title: "Alerts",
    minRole: "admin",
    renderList: renderAlertsPage,
    renderDetail: renderWebhookPage,
  },
  keys: { title: "Keys", minRole: "admin", renderList: renderKeysPage },
  viewings: { title: "Viewings", minRole: "admin", renderList: renderViewingsPage },
};
const FORM_PAGES = { "/incidents/report": renderReportPage, "/cameras/new": renderNewCameraPage };

const mainElement = document.querySelector("main");
let session = null;
let pageAbortController = new AbortController();

const hasRole = (minRole) => ROLES.indexOf(session?.role) >= ROLES.indexOf(minRole);

async function showCurrentPage() {
  pageAbortController.abort();
  pageAbortController = new AbortController();
  const { signal } = pageAbortController;
  setChildren(mainElement, createPlaceholder("Loading…"));
  const content = await renderCurrentRoute(signal).catch(renderErrorPage);
  if (signal.aborted) return;
  setChildren(mainElement, content);
  (mainElement.querySelector("[autofocus]") ?? mainElement).focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function renderCurrentRoute(signal) {
  session ??= await getResource("session").catch((error) =>
    error.status === 401 ? null : Promise.reject(error),
  );
  const [, sectionInUrl, id] = location.pathname.split("/");
  const sectionName = sectionInUrl || (hasRole("reviewer") ? "incidents" : "clips");
  updateHeader(sectionName);
  // The URL does not change, so the requested page is shown after the sign-in.
  if (!session) return renderSignInPage(showCurrentPage);
  const section = SECTIONS[sectionName];
  if (!hasRole(section.minRole)) {
    return [
      createPageHeading(section.title),
      createMessage(`This page needs a key with the role ${section.minRole}.`, "warning"),
    ];
  }
  const renderPage =
    FORM_PAGES[location.pathname] ?? ((id && section.renderDetail) || section.renderList);
  return renderPage({ id, signal, hasRole, session });
}

function renderErrorPage(error) {
  const isNotFound = error.status === 404;
  return [
    createPageHeading(isNotFound ? "Not found" : "This page could not be loaded"),
    createMessage(error.message, "critical"),
    !isNotFound && createRow(createElement("button", { onclick: showCurrentPage }, "Try again")),
  ];
}

function updateHeader(currentSectionName) {
  const links = Object.entries(SECTIONS).map(([name, { title, minRole }]) => {
    const attributes = { href: `/${name}`, "aria-current": name === currentSectionName && "page" };
    return hasRole(minRole) && createElement("a", attributes, title);
  });
  setChildren(document.querySelector("nav"), links);
  setChildren(
    document.querySelector("#account"),
    session && [
      createElement("span", {}, session.name),
      createElement("button", { onclick: signOut }, "Sign out"),
    ],
  );
}

function signOut() {
  deleteResource("session").then(clearSession, (error) => {
    if (error.status === 401) clearSession();
    else alert(`You are still signed in. ${error.message}`);
  });
}

function clearSession() {
  session = null;
  showCurrentPage();
}

/** Follow a link without a page load. API links and clicks with a modifier key keep the default. */
function handleLinkClick(event) {
  const link = event.target.closest("a");
  const hasModifierKey = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || hasModifierKey || link.pathname.startsWith("/v1/")) return;
  event.preventDefault();
  if (link.hash) mainElement.focus();
  else navigateTo(link.href);
}

addEventListener("signedout", () => session && clearSession());
addEventListener("popstate", showCurrentPage);
addEventListener("click", handleLinkClick);
// By default, the browser navigates to a file that is dropped outside the drop zone.
for (const eventType of ["dragover", "drop"]) {
  addEventListener(eventType, (event) => event.target.type === "file" || event.preventDefault());
}
showCurrentPage();
