// Plays an incident's clip, which the server replaces with longer versions as the incident grows.

import { createMessage, createStack, setChildren } from "../dom.js";
import { computeElapsedSeconds } from "../format.js";
import { createPlayer } from "./player.js";

const MESSAGES_BY_FOOTAGE_STATUS = {
  pending: "The clip is being prepared. It will appear here in a moment.",
  partial: "The clip is still being recorded.",
  lost: "No clip could be extracted.",
  deleted: "The footage has been deleted.",
};

/** Create the player. Call `showIncident` with each new version of the incident. */
export function createIncidentPlayer(page) {
  let incident;
  // The box and probability of the incident's peak, and its time in the clip.
  let peakWindow;
  let loadedSha256;
  const findWindow = (timeS) => (Math.abs(timeS - peakWindow.timeS) <= 1 ? peakWindow : undefined);
  const { video, element: playerElement } = createPlayer(page, findWindow);
  const messageContainer = createStack();

  /** Load the latest version of the clip at the same position, unless the old one is playing. */
  function loadLatestClip() {
    const isPlaying = !video.paused && !video.error;
    if (playerElement.hidden || loadedSha256 === incident.clip_sha256 || isPlaying) return;
    const positionS = video.currentTime;
    video.autoplay = !loadedSha256 || video.ended || Boolean(video.error);
    loadedSha256 = incident.clip_sha256;
    video.src = `/v1/incidents/${incident.id}/clip?version=${loadedSha256}#t=${positionS}`;
  }

  function handlePlaybackError() {
    loadLatestClip();
    if (!video.error) return;
    const text = "The clip could not be played. Reload the page, or export the incident.";
    setChildren(messageContainer, createMessage(text, "critical"));
  }

  function showIncident(latestIncident) {
    incident = latestIncident;
    const { box, probability, footage } = incident;
    peakWindow = {
      box,
      probability,
      timeS: computeElapsedSeconds(incident.clip_started_at, incident.peak_at),
    };
    playerElement.hidden = !["partial", "ready"].includes(footage);
    const text = [MESSAGES_BY_FOOTAGE_STATUS[footage], incident.footage_note]
      .filter(Boolean)
      .join(" ");
    setChildren(messageContainer, text && createMessage(text, footage === "lost" ? "warning" : ""));
    loadLatestClip();
  }

  video.addEventListener("ended", loadLatestClip);
  video.addEventListener("error", handlePlaybackError);
  return { element: [playerElement, messageContainer], showIncident };
}
