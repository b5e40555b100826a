// A warning that camera coverage is degraded. Without it, an empty incident list would suggest that
// there are no fights, when in fact no video is being analysed.

import { getResource } from "../api.js";
import { createElement, setChildren } from "../dom.js";
import { startPolling } from "../navigation.js";

const POLL_INTERVAL_MS = 5000;

export function createCoverageWarning(page) {
  const element = createElement("p", { class: "message critical", role: "alert" });

  async function refreshCoverage() {
    const coverage = await getResource("coverage");
    const text = coverage.status === "ok" ? "" : coverage.message;
    if (text !== element.textContent) setChildren(element, text);
  }

  // The list on the same page already reports failed requests.
  const ignoreError = () => {};
  refreshCoverage().catch(ignoreError);
  startPolling(page, refreshCoverage, ignoreError, POLL_INTERVAL_MS);
  return element;
}
