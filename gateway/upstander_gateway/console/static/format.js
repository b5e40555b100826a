// Formatting of numbers, times and text for display.

const DATE_TIME_FORMAT = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "medium",
});

export const formatDateTime = (timestamp) => DATE_TIME_FORMAT.format(new Date(timestamp));
export const formatPercent = (fraction) =>
  fraction > 0.995 ? "over 99%" : `${Math.round(100 * fraction)}%`;
export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const capitalizeText = (text) => text[0].toUpperCase() + text.slice(1);
export const joinNonEmpty = (...texts) => texts.filter(Boolean).join(" · ");
export const computeElapsedSeconds = (start, end) => (new Date(end) - new Date(start)) / 1000;

/** Convert the value of a datetime-local input, which is in the browser's time zone, to UTC. */
export const toIsoTimestamp = (localTime) => localTime && new Date(localTime).toISOString();

/** Format `seconds` as M:SS. */
export function formatDuration(seconds) {
  const wholeSeconds = Math.round(seconds);
  return `${Math.floor(wholeSeconds / 60)}:${String(wholeSeconds % 60).padStart(2, "0")}`;
}
