// Client-side navigation, and polling that stops when the user leaves the page.

export function navigateTo(path) {
  history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Call `refresh` every `intervalMs` until `page.signal` aborts. After each call, `onSettled` gets
 * the error, or null on success.
 */
export function startPolling(page, refresh, onSettled, intervalMs = 3000) {
  async function pollOnce() {
    if (page.signal.aborted) return;
    await refresh().then(() => onSettled(null), onSettled);
    setTimeout(pollOnce, intervalMs);
  }
  setTimeout(pollOnce, intervalMs);
}
